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
from rxneval.runs.resume import differences_between, score_moving_packages
from rxneval.support.journal import repair_last_line
from rxneval.support.output import claim_folder

MAX_SHARDS = 10_000
_JOURNALS = RESULTS_FILE, "calls.jsonl"
_FOLDERS = "structures", "figures", "checkpoints", "held_replies", "logs"


def parse_shard(text: object) -> tuple[int, int] | None:
    """Read "K/N" as the shard's number, from 1, and the count of shards."""
    if text is None:
        return None
    if found := re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", str(text)):
        number, count = map(int, found.groups())
        if 1 <= number <= count <= MAX_SHARDS:
            return number, count
    raise InputError(
        f"--shard is K/N, such as 1/3, with K from 1 to N and N at most {MAX_SHARDS:,}. "
        f"It is not {str(text)[:40]!r}."
    )


def items_of_shard(items: Sequence[Item], number: int, count: int) -> list[Item]:
    """Deal the items out in turn, in each language, so that a higher --limit moves none."""
    places: Counter[str | None] = Counter()
    own = []
    for item in items:
        language = item.groups.get("language")
        if places[language] % count == number - 1:
            own.append(item)
        places[language] += 1
    return own


def as_shard(info: RunInfo, number: int, count: int) -> RunInfo:
    """Return one shard of a planned run."""
    if not (items := items_of_shard(info.items, number, count)):
        raise InputError(f"Shard {number}/{count} is empty: the run has too few items for so many.")
    shard = Shard(number=number, count=count, all_items=info.items)
    return info.model_copy(update={"items": tuple(items), "shard": shard})


def merge_shards(folders: Sequence[Path], out: Path) -> list[int]:
    """Write the shards of one run as the whole run, and return the numbers of those missing.

    The shards are left as they are. In `out`, only an earlier, unchanged merge is replaced.
    Raises `InputError` if the folders are not shards of one run.
    """
    shards = _checked_shards(folders)
    if inside := [path for path in folders if out.resolve().is_relative_to(path.resolve())]:
        raise InputError(f"--out must not be inside the shard {inside[0]}.")
    infos = [info for _, info in shards.values()]
    names = INFO_FILE, *_JOURNALS, "checkpoints/*"
    with claim_folder(out, "merged-run", names) as output, output.replacing() as whole:
        for path, _ in shards.values():
            _add_files(path, whole)
        text = _merged_info(infos).model_dump_json(indent=2) + "\n"
        (whole / INFO_FILE).write_text(text, encoding="utf-8")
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
        if (number := info.shard.number) in shards:
            raise InputError(f"{shards[number][0]} and {path} are both shard {number}.")
        shards[number] = path, info
    return dict(sorted(shards.items()))


def _differences(first: RunInfo, second: RunInfo) -> list[str]:
    def facts(info: RunInfo) -> dict[str, object]:
        return {
            "the exam's version": info.exam_version,
            "the name": info.name,
            "the number of repeats": info.repeats,
            "the number of shards": info.shard and info.shard.count,
            "the number of items": info.shard and len(info.shard.all_items),
            # Each folder salts the hash of these, so their values cannot be compared.
            "having hidden provider arguments": info.hidden_args_hash is not None,
            **score_moving_packages(info),
        }

    ours, theirs = facts(first), facts(second)
    differences = [
        f"{name} is {value} in one and {theirs.get(name)} in the other"
        for name, value in ours.items()
        if value != theirs.get(name)
    ]
    differences += differences_between(first, second)
    served = first.served_models, second.served_models
    if all(served) and set(served[0]).isdisjoint(served[1]):
        differences.append(f"one was served by {served[0][0]} and the other by {served[1][0]}")
    wholes = [info.shard and info.shard.all_items for info in (first, second)]
    if not differences and wholes[0] != wholes[1]:
        differences.append("they are parts of different items")
    return differences


def _merged_info(infos: Sequence[RunInfo]) -> RunInfo:
    assert infos[0].shard is not None
    roles = {role for info in infos for role in info.spending}
    invocations = [each for info in infos for each in info.invocations]
    whole = {
        "shard": None,
        "items": infos[0].shard.all_items,
        "tags": tuple(dict.fromkeys(tag for info in infos for tag in info.tags)),
        "served_models": tuple(sorted({name for info in infos for name in info.served_models})),
        "invocations": tuple(sorted(invocations, key=lambda each: each.started_at)),
        "spending": {
            role: total_usage(info.spending[role] for info in infos if role in info.spending)
            for role in sorted(roles)
        },
    }
    return infos[0].model_copy(update=whole)


def _add_files(shard: Path, whole: Path) -> None:
    """Copy what a run writes. A link in someone else's folder must not bring other files along."""

    def is_own(file: Path) -> bool:
        return file.is_file() and file.resolve().is_relative_to(shard.resolve())

    for name in _JOURNALS:
        if is_own(shard / name):
            with (shard / name).open("rb") as source, (whole / name).open("ab") as target:
                shutil.copyfileobj(source, target)
            repair_last_line(whole / name)
    for name in _FOLDERS:
        for file in filter(is_own, (shard / name).rglob("*")):
            copy = whole / file.relative_to(shard)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
