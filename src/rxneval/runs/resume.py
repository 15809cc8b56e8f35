"""When a command may continue the run that a folder holds."""

import json
import platform
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from pydantic import JsonValue

from rxneval.errors import InputError
from rxneval.runs.records import Invocation, RunInfo
from rxneval.support.identity import digest

_PACKAGES = (
    "rxneval",
    "tblite",
    "rdkit",
    "numba",
    "numpy",
    "scipy",
    "inspect-ai",
    "pillow",
    "pypdfium2",
)
# These make what a player sees, or judge it. The others differ only by rounding.
_MOVE_SCORES = {"ts": ("tblite", "rdkit"), "fdqa": ("pypdfium2",)}
_LIMIT = "max_output_tokens"


def this_invocation(options: dict[str, JsonValue]) -> Invocation:
    return Invocation(platform=_system(), packages=_installed(), options=options)


def this_processor() -> str:
    """Return the processor's name and a hash of its features, which decide the kernels' code."""
    from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

    return f"{get_host_cpu_name()} {digest(get_host_cpu_features().flatten())[:8]}"


def is_this_platform(info: RunInfo) -> bool:
    """Say whether all of a run was calculated with this processor and these packages."""
    here = _system(), _installed(), this_processor()
    places = [(i.platform, i.packages, i.options.get("processor")) for i in info.invocations]
    return bool(places) and all(each == here for each in places)


def _system() -> str:
    return f"{platform.system()} {platform.machine()}"


def _installed() -> dict[str, str]:
    packages = {"python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            packages[name] = version(name)
    return packages


def continued(stored: RunInfo, wanted: RunInfo, defaults: Mapping[str, JsonValue]) -> RunInfo:
    """Return the stored run, grown to include the wanted one. A run never shrinks.

    A setting that is newer than the folder had its value in `defaults`.
    """
    if stored.task == wanted.task and stored.exam_version != wanted.exam_version:
        raise InputError(
            f"holds a run of exam version {stored.exam_version}, and this rxneval sets version "
            f"{wanted.exam_version}. Their scores must not be mixed: choose another --out."
            + ("" if stored.task == "ts" else " `rxneval qa score DIR` rescores its replies.")
        )
    settings = {**defaults, **stored.settings, **_allowed_changes(stored, wanted)}
    before, after = _identity(stored, settings), _identity(wanted, {**defaults, **wanted.settings})
    differences = [
        f"{name} is {json.dumps(before.get(name))} there and {json.dumps(after.get(name))} now"
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    ]
    if _shard_name(stored) != _shard_name(wanted):
        differences.append(f"--shard is {_shard_name(stored)} there and {_shard_name(wanted)} now")
    if not differences and stored.hidden_args_hash != wanted.hidden_args_hash:
        differences.append("its hidden --provider-args differ")
    if differences:
        raise InputError(
            f"holds a different run: {'; '.join(differences)}. "
            "Use its settings to resume it, or choose another --out."
        )
    _check_packages(stored)
    _check_equal_weights(stored, wanted)
    items = {item.id: item for item in (*stored.items, *wanted.items)}
    new_invocations = tuple(each for each in wanted.invocations if each not in stored.invocations)
    growth: dict[str, object] = {
        "items": tuple(items.values()),
        "settings": settings,
        "name": wanted.name or stored.name,
        "tags": wanted.tags or stored.tags,
        "spending": stored.spending | wanted.spending,
        "repeats": max(stored.repeats, wanted.repeats),
        "invocations": stored.invocations + new_invocations,
    }
    if stored.shard and wanted.shard:
        every = {item.id: item for item in (*stored.shard.all_items, *wanted.shard.all_items)}
        growth["shard"] = stored.shard.model_copy(update={"all_items": tuple(every.values())})
    return stored.model_copy(update=growth)


def differences_between(first: RunInfo, second: RunInfo) -> list[str]:
    """Return what differs in the task, the model, the settings and the hashes of two runs."""
    ours, theirs = _identity(first, first.settings), _identity(second, second.settings)
    return [
        f"{name} is {json.dumps(ours.get(name))} in one and {json.dumps(theirs.get(name))} in "
        "the other"
        for name in ours | theirs
        if ours.get(name) != theirs.get(name)
    ]


def score_moving_packages(info: RunInfo) -> dict[str, str | None]:
    """Return the versions that a run last used of the packages that can move its score."""
    used = info.invocations[-1].packages if info.invocations else {}
    return {name: used.get(name) for name in _MOVE_SCORES.get(info.task, ())}


def _shard_name(info: RunInfo) -> str:
    return f"{info.shard.number}/{info.shard.count}" if info.shard else "not given"


def _allowed_changes(stored: RunInfo, wanted: RunInfo) -> dict[str, JsonValue]:
    """Return the settings that may change, since the benchmark does again what they touched."""
    changes = {"judge": wanted.settings["judge"]} if "judge" in wanted.settings else {}
    old, new = stored.settings.get(_LIMIT), wanted.settings.get(_LIMIT)
    if isinstance(new, int) and new > (old if isinstance(old, int) else _limit_sent(stored)):
        changes[_LIMIT] = new
    return changes


def _limit_sent(info: RunInfo) -> int:
    """Return the output limit that was sent for want of one from the user, or else 0."""
    sent = info.invocations[-1].options.get(f"{_LIMIT}_sent") if info.invocations else None
    limit = sent.get("model") if isinstance(sent, dict) else None
    return limit if isinstance(limit, int) else 0


def _identity(info: RunInfo, settings: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    hashes = {f"the hash of the {name}": value[:16] for name, value in info.hashes.items()}
    return {"task": info.task, "model": info.model, **settings, **hashes}


def _check_packages(stored: RunInfo) -> None:
    installed = _installed()
    for name in _MOVE_SCORES.get(stored.task, ()):
        now = installed.get(name)
        if others := {each.packages.get(name, now) for each in stored.invocations} - {now}:
            raise InputError(
                f"was run with {name} {(used := others.pop())}, and {now} is installed. That can "
                f"move a score. Install {name}=={used} to resume it, or choose another --out."
            )


def _check_equal_weights(stored: RunInfo, wanted: RunInfo) -> None:
    """Refuse to give some items more repeats than others, which would tilt the mean."""
    fewer, more = sorted((stored, wanted), key=lambda info: info.repeats)
    covered = {item.id for item in fewer.items} <= {item.id for item in more.items}
    if fewer.repeats < more.repeats and not covered:
        raise InputError(
            f"holds {len(stored.items)} items with --repeats {stored.repeats}, and this command "
            f"has {len(wanted.items)} with --repeats {wanted.repeats}. Every item needs the same "
            "number of repeats: use the larger of each, or choose another --out."
        )
