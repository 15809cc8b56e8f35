"""What a table or a chart is about, so that it still says so once it has left the report."""

from collections.abc import Iterable, Sequence
from typing import Any

from rxneval.qa.sets.questions import LANGUAGE_NAMES
from rxneval.report.labels import HASH_CHARACTERS, controls, data_name
from rxneval.report.runs import TASK_NAMES, Run
from rxneval.runs.records import RunInfo
from rxneval.support.progress import printable
from rxneval.support.wording import listed


def describe_scope(runs: Iterable[Run[Any]], language: str | None = None) -> str:
    """Name the benchmark, the set, the parts of it that the runs took, and their languages."""
    parts: dict[str, dict[str, None]] = {}
    for info in (run.info for run in runs):
        kind = {"unknown": "user-supplied"}.get(data_name(info), data_name(info))
        mark = info.hashes.get("data", "")[:HASH_CHARACTERS]
        taken = _reactions(info) if info.task == "ts" else _questions(info, language)
        parts.setdefault(f"{TASK_NAMES[info.task]}, {kind} set ({mark})", {})[taken] = None
    return printable(". ".join(f"{name}: {_each_part([*own])}" for name, own in parts.items()))


def _each_part(taken: Sequence[str]) -> str:
    return taken[0] if len(taken) == 1 else f"some runs took {'; others took '.join(taken)}"


def is_limited(info: RunInfo) -> bool:
    """Whether `--limit` or `--shard` may have cut a TSBench run, whose set's size is not stored."""
    limits = [each.options.get("limit") for each in info.invocations[-1:]]
    return info.shard is not None or any(
        isinstance(limit, int) and limit <= len(info.items) for limit in limits
    )


def _reactions(info: RunInfo) -> str:
    count, subset = len(info.items), info.settings.get("subset")
    noun = f"{subset or ''} reaction{'s' * (count > 1)}".strip()
    amount = "only" if is_limited(info) else "only its" if subset else "all"
    parts = [f"{amount} {count:,} {noun}"]
    if info.exam is None and (criterion := controls(info).get("criterion")):
        parts.append(f"criterion {criterion}")
    parts.append(f"exam {info.exam or f'version {info.exam_version}'}")
    return ", ".join(parts)


def _questions(info: RunInfo, language: str | None) -> str:
    asked = [item.groups["language"] for item in info.items]
    shown = [each for each in LANGUAGE_NAMES if each in asked and language in (None, each)]
    count, size = max(map(asked.count, shown)), info.data.size if info.data else None
    amount = f"all {count:,}" if count == size else f"{count:,} of {size:,}" if size else count
    return f"{amount} questions in {listed(LANGUAGE_NAMES[each] for each in shown)}"
