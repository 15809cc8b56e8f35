"""The dataset card of an exported set, in Hugging Face's form."""

from collections import Counter
from collections.abc import Iterable, Sequence

import yaml

from rxneval.qa.sets.layout import QUESTION_FILES
from rxneval.qa.sets.questions import Question
from rxneval.support.wording import markdown_text

_CARD = """\
---
{header}---

# Questions on chemical reactions, built from articles

Made with `rxneval qa build`, `review` and `export`, after the construction of RxnBench
(arXiv 2512.23565) and in its layout. It is not RxnBench, and its scores are not comparable.

```sh
{commands}
```

## Questions

Counts are for one language. Row *n* is the same question in each.

{types}

{keys}

## Who wrote and checked them

{authors}

Each row's `extra` gives `written_by`, `model`, `reviewed`, `edited` and `reviewers`. The key of a
question that no person reviewed may be wrong. A model may find its own questions easier.

## Sources and licence

Licence of the questions: {licence}. The figures and PDFs remain under their articles' own terms.
Check those before you share this folder.

{sources}
"""


def dataset_card(questions: Sequence[Question], licence: str) -> str:
    languages = list(dict.fromkeys(question.language for question in questions))
    rows = [question for question in questions if question.language == languages[0]]
    tasks = list(dict.fromkeys(question.task for question in rows))
    configs = [
        {
            "config_name": task,
            "data_files": [{"split": x, "path": QUESTION_FILES[task].format(x)} for x in languages],
        }
        for task in tasks
    ]
    header = {"language": languages, "tags": ["chemistry"], "configs": configs}
    only = f" --lang {languages[0]}" if len(languages) == 1 else ""
    authors = (
        (q.extra["model"] or "a person", _yes(q.extra["edited"]), _yes(q.extra["reviewed"]))
        for q in rows
    )
    return _CARD.format(
        header=yaml.safe_dump(header | ({"license": licence} if licence else {})),
        commands="\n".join(
            f"rxneval run {t} --data .{only} --model MODEL --out DIR" for t in tasks
        ),
        types=_table(["task", "type"], ((q.task, q.question_type) for q in rows)),
        keys=_table(["task", "right option"], ((q.task, x) for q in rows for x in q.key)),
        authors=_table(["written by", "edited by a person", "reviewed by a person"], authors),
        licence=markdown_text(licence) or "not stated",
        sources=_table(["DOI", "title"], ((q.source.doi, q.source.title) for q in rows)),
    )


def _yes(value: object) -> str:
    return "yes" if value else "no"


def _table(headings: Sequence[str], rows: Iterable[tuple[object, ...]]) -> str:
    counted = sorted(
        Counter(tuple(markdown_text(str(cell)) for cell in row) for row in rows).items()
    )
    lines = [[*headings, "questions"], ["---"] * (len(headings) + 1)]
    lines += [[*row, str(count)] for row, count in counted]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
