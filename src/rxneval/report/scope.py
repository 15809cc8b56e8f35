"""Describing what a table or a chart covers, so that it makes sense outside the report."""

from collections.abc import Iterable, Sequence
from typing import Any

from rxneval.qa.sets.questions import LANGUAGE_NAMES
from rxneval.report.labels import HASH_CHARACTERS, data_name, exam_settings
from rxneval.report.runs import TASK_NAMES, Run
from rxneval.runs.records import RunInfo
from rxneval.support.progress import printable
from rxneval.support.wording import listed


def describe_scope(runs: Iterable[Run[Any]], language: str | None = None) -> str:
    """Name the benchmark, the set, the parts of it that the runs took, and their languages."""
    parts: dict[str, dict[str, None]] = {}
    for info in (run.info for run in runs):
        kind = {"unknown": "user-supplied"}.get(data_name(info), data_name(info))
        data_hash = info.hashes.get("data", "")[:HASH_CHARACTERS]
        taken = _reactions(info) if info.task == "ts" else _questions(info, language)
        parts.setdefault(f"{TASK_NAMES[info.task]}, {kind} set ({data_hash})", {})[taken] = None
    return printable(
        ". ".join(f"{name}: {_each_part([*descriptions])}" for name, descriptions in parts.items())
    )


def _each_part(taken: Sequence[str]) -> str:
    return taken[0] if len(taken) == 1 else f"some runs took {'; others took '.join(taken)}"


def is_limited(info: RunInfo) -> bool:
    """Whether `--limit` or `--shard` may have cut a TSBench run, whose set's size is not stored."""
    limits = [invocation.options.get("limit") for invocation in info.invocations[-1:]]
    return info.shard is not None or any(
        isinstance(limit, int) and limit <= len(info.items) for limit in limits
    )


def _reactions(info: RunInfo) -> str:
    count, subset = len(info.items), info.settings.get("subset")
    noun = "reactions" if count > 1 else "reaction"
    if subset:
        noun = f"{subset} {noun}"
    if is_limited(info):
        amount = "only"
    elif subset:
        amount = "only its"
    else:
        amount = "all"
    parts = [f"{amount} {count:,} {noun}"]
    if info.exam is None and (criterion := exam_settings(info).get("criterion")):
        parts.append(f"criterion {criterion}")
    parts.append(f"exam {info.exam or f'version {info.exam_version}'}")
    return ", ".join(parts)


def _questions(info: RunInfo, language: str | None) -> str:
    asked = [item.groups["language"] for item in info.items]
    shown = [code for code in LANGUAGE_NAMES if code in asked and language in (None, code)]
    count = max(asked.count(code) for code in shown)
    size = info.data.size if info.data else None
    if count == size:
        amount = f"all {count:,}"
    elif size:
        amount = f"{count:,} of {size:,}"
    else:
        amount = str(count)
    return f"{amount} questions in {listed(LANGUAGE_NAMES[code] for code in shown)}"
