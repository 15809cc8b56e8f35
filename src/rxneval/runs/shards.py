"""Splitting a run over several machines, and merging its shards into one folder."""

import re
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rxneval.errors import InputError
from rxneval.models.usage import total_usage
from rxneval.runs.folder import INFO_FILE, RESULTS_FILE, read_info
from rxneval.runs.records import Item, RunInfo, Shard
from rxneval.runs.resume import differences_between, score_affecting_versions
from rxneval.support.journal import repair_last_line
from rxneval.support.output import claim_folder

MAX_SHARDS = 10_000
_JOURNALS = RESULTS_FILE, "calls.jsonl"
_FOLDERS = "structures", "figures", "checkpoints", "held_replies", "logs"


def parse_shard(text: object) -> tuple[int, int] | None:
    """Read "K/N" as the shard's number, from 1, and the count of shards."""
    if text is None:
        return None
    if match := re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", str(text)):
        number, count = map(int, match.groups())
        if 1 <= number <= count <= MAX_SHARDS:
            return number, count
    raise InputError(
        f"--shard is K/N, such as 1/3, with K from 1 to N and N at most {MAX_SHARDS:,}. "
        f"It is not {str(text)[:40]!r}."
    )


def items_of_shard(items: Sequence[Item], number: int, count: int) -> list[Item]:
    """Return every `count`th item of each language, so that a higher --limit moves no item."""
    counts: Counter[str | None] = Counter()
    selected = []
    for item in items:
        language = item.groups.get("language")
        if counts[language] % count == number - 1:
            selected.append(item)
        counts[language] += 1
    return selected


def as_shard(info: RunInfo, number: int, count: int) -> RunInfo:
    """Return one shard of a planned run."""
    items = items_of_shard(info.items, number, count)
    if not items:
        raise InputError(f"Shard {number}/{count} is empty: the run has more shards than items.")
    shard = Shard(number=number, count=count, all_items=info.items)
    return info.model_copy(update={"items": tuple(items), "shard": shard})


def merge_shards(folders: Sequence[Path], out: Path) -> list[int]:
    """Write the shards of one run as the whole run, and return the numbers of those missing.

    The shards are left as they are. In `out`, only an earlier, unchanged merge is replaced.
    Raises `InputError` if the folders are not shards of one run.
    """
    shards = _checked_shards(folders)
    for path in folders:
        if out.resolve().is_relative_to(path.resolve()):
            raise InputError(f"--out must not be inside the shard {path}.")
    infos = [info for _, info in shards.values()]
    names = INFO_FILE, *_JOURNALS, "checkpoints/*"
    with claim_folder(out, "merged-run", names) as output, output.replacing() as merged:
        for path, _ in shards.values():
            _add_files(path, merged)
        text = _merged_info(infos).model_dump_json(indent=2) + "\n"
        (merged / INFO_FILE).write_text(text, encoding="utf-8")
    assert infos[0].shard is not None
    return [number for number in range(1, infos[0].shard.count + 1) if number not in shards]


def _checked_shards(folders: Sequence[Path]) -> dict[int, tuple[Path, RunInfo]]:
    """Return each shard's folder and `run.json`, in the order of their numbers."""
    if not folders:
        raise InputError("Name the folders of the shards.")
    shards: dict[int, tuple[Path, RunInfo]] = {}
    first = read_info(folders[0])
    for path in folders:
        info = read_info(path)
        if info.shard is None:
            raise InputError(f"{path} is not a shard: it was run without --shard.")
        if differences := _differences(first, info):
            raise InputError(
                f"{folders[0]} and {path} are not shards of one run: {'; '.join(differences)}."
            )
        number = info.shard.number
        if number in shards:
            raise InputError(f"{shards[number][0]} and {path} are both shard {number}.")
        shards[number] = path, info
    return dict(sorted(shards.items()))


def _differences(first: RunInfo, second: RunInfo) -> list[str]:
    def facts(info: RunInfo) -> dict[str, object]:
        return {
            "the exam's version": info.exam_version,
            "the name": info.name,
            "the number of repeats": info.repeats,
            "the number of shards": info.shard.count if info.shard else None,
            "the number of items": len(info.shard.all_items) if info.shard else None,
            # Each folder salts the hash of these, so their values cannot be compared.
            "having hidden provider arguments": info.hidden_args_hash is not None,
            **score_affecting_versions(info),
        }

    in_first, in_second = facts(first), facts(second)
    differences = [
        f"{name} is {value} in one and {in_second.get(name)} in the other"
        for name, value in in_first.items()
        if value != in_second.get(name)
    ]
    differences += differences_between(first, second)
    served = first.served_models, second.served_models
    if all(served) and set(served[0]).isdisjoint(served[1]):
        differences.append(f"one was served by {served[0][0]} and the other by {served[1][0]}")
    item_lists = [info.shard.all_items if info.shard else None for info in (first, second)]
    if not differences and item_lists[0] != item_lists[1]:
        differences.append("they are parts of different items")
    return differences


def _merged_info(infos: Sequence[RunInfo]) -> RunInfo:
    assert infos[0].shard is not None
    roles = {role for info in infos for role in info.spending}
    invocations = [invocation for info in infos for invocation in info.invocations]
    changes = {
        "shard": None,
        "items": infos[0].shard.all_items,
        "tags": tuple(dict.fromkeys(tag for info in infos for tag in info.tags)),
        "served_models": tuple(sorted({name for info in infos for name in info.served_models})),
        "invocations": tuple(sorted(invocations, key=lambda invocation: invocation.started_at)),
        "spending": {
            role: total_usage(info.spending[role] for info in infos if role in info.spending)
            for role in sorted(roles)
        },
    }
    return infos[0].model_copy(update=changes)


def _add_files(shard: Path, merged: Path) -> None:
    """Copy a shard's files. A symbolic link that leads out of the shard is not followed."""

    def is_inside_shard(file: Path) -> bool:
        return file.is_file() and file.resolve().is_relative_to(shard.resolve())

    for name in _JOURNALS:
        if is_inside_shard(shard / name):
            with (shard / name).open("rb") as source, (merged / name).open("ab") as target:
                shutil.copyfileobj(source, target)
            repair_last_line(merged / name)
    for name in _FOLDERS:
        for file in filter(is_inside_shard, (shard / name).rglob("*")):
            copy = merged / file.relative_to(shard)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
