"""Decides whether a command may resume the run in a folder."""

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
# By task: the packages that produce what a player sees, or score it. Others only affect rounding.
_SCORE_AFFECTING_PACKAGES = {"ts": ("tblite", "rdkit"), "fdqa": ("pypdfium2",)}
_OUTPUT_LIMIT = "max_output_tokens"


def this_invocation(options: dict[str, JsonValue]) -> Invocation:
    """Return the record of this command, with the platform and the installed versions."""
    return Invocation(platform=_system(), packages=_installed_versions(), options=options)


def this_processor() -> str:
    """Return the processor's name and a hash of its features, which decide the kernels' code."""
    from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

    return f"{get_host_cpu_name()} {digest(get_host_cpu_features().flatten())[:8]}"


def is_this_platform(info: RunInfo) -> bool:
    """Return whether the whole run was calculated with this processor and these packages."""
    current = _system(), _installed_versions(), this_processor()
    used = [
        (invocation.platform, invocation.packages, invocation.options.get("processor"))
        for invocation in info.invocations
    ]
    return len(used) > 0 and all(setup == current for setup in used)


def _system() -> str:
    return f"{platform.system()} {platform.machine()}"


def _installed_versions() -> dict[str, str]:
    packages = {"python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            packages[name] = version(name)
    return packages


def resumed_info(stored: RunInfo, requested: RunInfo, defaults: Mapping[str, JsonValue]) -> RunInfo:
    """Return the stored run, extended by the requested items and repeats. A run never shrinks.

    `defaults` has the values to assume for settings that are newer than the folder.
    Raises `InputError`, with a message to put after the folder's path, if the two runs differ.
    """
    _check_exam_version(stored, requested)
    settings = {**defaults, **stored.settings, **_allowed_changes(stored, requested)}
    before = _identity(stored, settings)
    after = _identity(requested, {**defaults, **requested.settings})
    differences = [
        f"{name} is {json.dumps(before.get(name))} there and {json.dumps(after.get(name))} now"
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    ]
    stored_shard, requested_shard = _shard_name(stored), _shard_name(requested)
    if stored_shard != requested_shard:
        differences.append(f"--shard is {stored_shard} there and {requested_shard} now")
    if not differences and stored.hidden_args_hash != requested.hidden_args_hash:
        differences.append("its hidden --provider-args differ")
    if differences:
        raise InputError(
            f"holds a different run: {'; '.join(differences)}. "
            "Use its settings to resume it, or choose another --out."
        )
    _check_packages(stored)
    _check_equal_repeats(stored, requested)
    items = {item.id: item for item in (*stored.items, *requested.items)}
    new_invocations = tuple(new for new in requested.invocations if new not in stored.invocations)
    changes: dict[str, object] = {
        "items": tuple(items.values()),
        "settings": settings,
        "name": requested.name or stored.name,
        "tags": requested.tags or stored.tags,
        "spending": stored.spending | requested.spending,
        "repeats": max(stored.repeats, requested.repeats),
        "invocations": stored.invocations + new_invocations,
    }
    if stored.shard and requested.shard:
        by_id = {item.id: item for item in (*stored.shard.all_items, *requested.shard.all_items)}
        changes["shard"] = stored.shard.model_copy(update={"all_items": tuple(by_id.values())})
    return stored.model_copy(update=changes)


def _check_exam_version(stored: RunInfo, requested: RunInfo) -> None:
    if stored.task != requested.task or stored.exam_version == requested.exam_version:
        return
    message = (
        f"holds a run of exam version {stored.exam_version}, and this rxneval uses version "
        f"{requested.exam_version}. Their scores must not be mixed: choose another --out."
    )
    if stored.task != "ts":
        message += " `rxneval qa score DIR` rescores its replies."
    raise InputError(message)


def differences_between(first: RunInfo, second: RunInfo) -> list[str]:
    """Return what differs in the task, the model, the settings and the hashes of two runs."""
    in_first, in_second = _identity(first, first.settings), _identity(second, second.settings)
    return [
        f"{name} is {json.dumps(in_first.get(name))} in one and "
        f"{json.dumps(in_second.get(name))} in the other"
        for name in in_first | in_second
        if in_first.get(name) != in_second.get(name)
    ]


def score_affecting_versions(info: RunInfo) -> dict[str, str | None]:
    """Return the versions of the packages that can change the score, as the run last used them."""
    used = info.invocations[-1].packages if info.invocations else {}
    return {name: used.get(name) for name in _SCORE_AFFECTING_PACKAGES.get(info.task, ())}


def _shard_name(info: RunInfo) -> str:
    return f"{info.shard.number}/{info.shard.count}" if info.shard else "not given"


def _allowed_changes(stored: RunInfo, requested: RunInfo) -> dict[str, JsonValue]:
    """Return a new judge and a higher output limit. The benchmark repeats what they affect."""
    changes = {}
    if "judge" in requested.settings:
        changes["judge"] = requested.settings["judge"]
    old_limit = stored.settings.get(_OUTPUT_LIMIT)
    if not isinstance(old_limit, int):
        old_limit = _limit_sent(stored)
    new_limit = requested.settings.get(_OUTPUT_LIMIT)
    if isinstance(new_limit, int) and new_limit > old_limit:
        changes[_OUTPUT_LIMIT] = new_limit
    return changes


def _limit_sent(info: RunInfo) -> int:
    """Return the default output limit that the last invocation sent, or 0 if it sent none."""
    sent = info.invocations[-1].options.get(f"{_OUTPUT_LIMIT}_sent") if info.invocations else None
    limit = sent.get("model") if isinstance(sent, dict) else None
    return limit if isinstance(limit, int) else 0


def _identity(info: RunInfo, settings: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    hashes = {f"the hash of the {name}": value[:16] for name, value in info.hashes.items()}
    return {"task": info.task, "model": info.model, **settings, **hashes}


def _check_packages(stored: RunInfo) -> None:
    versions = _installed_versions()
    for name in _SCORE_AFFECTING_PACKAGES.get(stored.task, ()):
        installed = versions.get(name)
        for invocation in stored.invocations:
            used = invocation.packages.get(name, installed)
            if used != installed:
                raise InputError(
                    f"was run with {name} {used}, and {installed} is installed. That can change a "
                    f"score. Install {name}=={used} to resume it, or choose another --out."
                )


def _check_equal_repeats(stored: RunInfo, requested: RunInfo) -> None:
    """Refuse to give some items more repeats than others, which would bias the mean."""
    fewer, more = sorted((stored, requested), key=lambda info: info.repeats)
    covered = {item.id for item in fewer.items} <= {item.id for item in more.items}
    if fewer.repeats < more.repeats and not covered:
        raise InputError(
            f"holds {len(stored.items)} items with --repeats {stored.repeats}, and this command "
            f"has {len(requested.items)} with --repeats {requested.repeats}. Every item needs "
            "the same number of repeats: use the larger of each, or choose another --out."
        )
