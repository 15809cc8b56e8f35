"""Fetching the official questions. They are CC BY-NC-SA 4.0, so they are never shipped."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

from rxneval.errors import UnfinishedError
from rxneval.qa.sets.layout import SetInfo
from rxneval.qa.sets.loader import QuestionSet, load_set
from rxneval.qa.sets.questions import QaTask

REPOSITORIES = {"sfqa": "UniParser/RxnBench", "fdqa": "UniParser/RxnBench-Doc"}
LICENCE = "CC BY-NC-SA 4.0"
_FILES = {"sfqa": ["data/en-*", "data/zh-*"], "fdqa": ["rxnbench_doc.*.jsonl", "images.zip"]}
_SFQA_TYPE_SIZES = [59, 134, 216, 252, 296, 568]
_FDQA_SIZE = 540
_FDQA_ARTICLES = 108


def download_official(task: QaTask, revision: str | None = None) -> QuestionSet:
    """Return the set at a commit, or at the newest. The Hugging Face cache serves it offline."""
    from huggingface_hub import snapshot_download

    repository = REPOSITORIES[task]
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # one message is enough
    try:
        folder = Path(
            snapshot_download(
                repository, repo_type="dataset", revision=revision, allow_patterns=_FILES[task]
            )
        )
    except Exception as error:  # the hub's errors and its HTTP library's share no base
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise UnfinishedError(
            f"The official questions could not be downloaded from {repository} on Hugging Face: "
            f"{cause}\nWith no network, use --data generated, or --data DIR for a copy."
        ) from error
    provenance = {"repository": repository, "revision": folder.name}
    info = SetInfo(kind="official", licence=LICENCE, provenance=dict(provenance))
    return replace(load_set(folder, task), info=info)


def label_if_official(questions: QuestionSet) -> QuestionSet:
    """Label a folder that does not say what it is as official, if it has the paper's counts."""
    rows = questions.in_language(questions.questions[0].language)
    if questions.task == "sfqa":
        matches = sorted(Counter(q.question_type for q in rows).values()) == _SFQA_TYPE_SIZES
    else:
        matches = (len(rows), len({q.cluster for q in rows})) == (_FDQA_SIZE, _FDQA_ARTICLES)
    if questions.info.kind != "unknown" or not matches:
        return questions
    info = SetInfo(kind="official", licence=LICENCE, provenance={"recognised_by": "its counts"})
    return replace(questions, info=info)
