"""Naming runs, so that any two that sat different exams can be told apart."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from pydantic import JsonValue

from rxneval import defaults
from rxneval.models.options import ModelOptions
from rxneval.qa.marking.marker import NO_JUDGE
from rxneval.qa.players import BUILT_INS as QA_BUILT_INS
from rxneval.report.document import Label
from rxneval.runs.records import RunInfo
from rxneval.support.identity import digest
from rxneval.support.progress import printable
from rxneval.ts.benchmark import BUILT_INS as TS_BUILT_INS
from rxneval.ts.exam import FINDER
from rxneval.ts.stored import budget_of

BUILT_IN_MODELS = {*TS_BUILT_INS, *QA_BUILT_INS}
IMPORTED = "imported replies"
OWN_PROMPTS = "own prompts"
HASH_CHARACTERS = 8


def label_runs(infos: Sequence[RunInfo], paths: Sequence[Path]) -> list[Label]:
    """Return a different label for each run of a task. It names what differs among them."""
    labels: dict[int, Label] = {}
    for task in {info.task for info in infos}:
        places = [place for place, info in enumerate(infos) if info.task == task]
        peers = [infos[place] for place in places]
        named = list(map(Label, _names(peers), _conditions(peers)))
        labels |= dict(zip(places, _distinct(named, [paths[p] for p in places]), strict=True))
    models = sorted({info.name or info.model for info in infos})
    rows = sorted(set(map(str, labels.values())))
    return [
        replace(labels[n], look=(models.index(info.name or info.model), rows.index(str(labels[n]))))
        for n, info in enumerate(infos)
    ]


def link_names(infos: Sequence[RunInfo], paths: Sequence[Path]) -> list[str]:
    """Name each run by what no resume, move or other run changes. Only twins need their folders."""

    def name(info: RunInfo, *more: str) -> str:
        left_out = "judge", "rounds", "guesses"
        exam = {key: value for key, value in controls(info).items() if key not in left_out}
        born = [str(each.started_at) for each in info.invocations[:1]]
        facts = json.dumps(
            [info.task, info.model, exam, info.hashes.get("data"), born, more], sort_keys=True
        )
        model = re.sub(r"[^\w.]+", "-", info.model.rpartition("/")[2], flags=re.ASCII)[:40]
        return f"{model}-{digest(facts)[:HASH_CHARACTERS]}"

    names = [name(info) for info in infos]
    for depth in (1, 0):  # the folder's name, and then its whole path
        counts = Counter(names)
        names = [
            name(info, *path.resolve().parts[-depth:]) if counts[own] > 1 else own
            for own, info, path in zip(names, infos, paths, strict=True)
        ]
    return names


def controls(info: RunInfo) -> dict[str, JsonValue]:
    """Return the settings that belong to the exam. Models that judge themselves share one."""
    apart = {*sampling(info), "budget"}
    own = {key: value for key, value in info.settings.items() if key not in apart}
    if info.task == "ts":  # the exam's version fixes the rest of the budget
        own |= {"rounds": budget_of(info).rounds, "guesses": budget_of(info).guesses_per_round}
    if own.get("criterion") == defaults.CRITERION:  # older runs have no such setting
        del own["criterion"]
    if not own.get("written"):  # nor this one
        own.pop("written", None)
    if prompts := own.pop("prompts", None):
        own[OWN_PROMPTS] = digest(json.dumps(prompts, sort_keys=True))[:HASH_CHARACTERS]
    if "judge" in own and info.model not in BUILT_IN_MODELS:
        own["judge"] = None if own["judge"] == info.model else own["judge"] or NO_JUDGE
    imported = "replies" in info.hashes and "prompts" not in info.hashes
    return own | ({IMPORTED: True} if imported and info.model not in BUILT_IN_MODELS else {})


def exam_hashes(info: RunInfo) -> dict[str, str]:
    """The hash of a rescored run's replies says what the model wrote, not what it was asked."""
    return {key: value for key, value in info.hashes.items() if key != "replies"}


def sampling(info: RunInfo) -> dict[str, JsonValue]:
    """Return the settings that belong to the model, such as its temperature."""
    return {key: value for key, value in info.settings.items() if key in ModelOptions.model_fields}


def describe_settings(settings: Mapping[str, JsonValue]) -> list[str]:
    return [
        printable(key.replace("_", " ") + ("" if value is True else f" {_plain(value)}"))
        for key, value in settings.items()
        if value is not None and value is not False and value != {}
    ]


def _plain(value: JsonValue) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else str(value)


def data_name(info: RunInfo) -> str:
    if info.data:
        return info.data.kind
    return str(info.invocations[0].options.get("set", "unnamed")) if info.invocations else "unnamed"


def describe_data(info: RunInfo) -> str:
    return printable(f"{data_name(info)} set, {info.hashes.get('data', '')[:HASH_CHARACTERS]}")


def _names(infos: Sequence[RunInfo]) -> list[str]:
    def name(info: RunInfo) -> str:
        return info.name or info.model

    names = []
    for info in infos:
        varying = _varying([sampling(other) for other in infos if name(other) == name(info)])
        own = describe_settings(_only(sampling(info), {*varying, "provider_args", "emulate_tools"}))
        names.append(printable(", ".join([name(info), *own])))
    return names


def _conditions(infos: Sequence[RunInfo]) -> list[str]:
    exams = [{"exam version": i.exam_version, **controls(i), "repeats": i.repeats} for i in infos]
    varying = _varying(exams) | {
        "engine",
        "harness",
        "tools",
        "written",
        "criterion",
        OWN_PROMPTS,
    }  # unusual enough to name always
    has_several_sets = len({info.hashes.get("data") for info in infos}) > 1
    is_all_standard = all(info.exam == defaults.EXAM for info in infos)
    parts = []
    for info, exam in zip(infos, exams, strict=True):
        if info.exam is None:
            first = [f"{data_name(info)} set"] if has_several_sets else []
            shown = varying
        else:  # the name covers the set and all that an exam sets
            name = info.exam.removesuffix(f", {OWN_PROMPTS}")  # those are shown with their hash
            first = [] if is_all_standard else [f"exam {name}"]
            shown = varying - defaults.EXAMS[defaults.EXAM].keys()
        parts.append([*map(printable, first), *describe_settings(_only(exam, shown))])
    _add_hashes(infos, parts)
    _add_coverage(infos, parts)
    for info, own in zip(infos, parts, strict=True):
        if info.task == "ts" and info.model == FINDER:
            own.append("reference: no budget, no rounds")
    return [", ".join(own) for own in parts]


def _add_hashes(infos: Sequence[RunInfo], parts: list[list[str]]) -> None:
    """Name a hash where it differs and no setting says why. A built-in has no prompts."""
    for key in dict.fromkeys(key for info in infos for key in exam_hashes(info)):
        hashed = [(i.hashes[key], p) for i, p in zip(infos, parts, strict=True) if key in i.hashes]
        seen = {(value, tuple(own[:1] if key == "data" else own)) for value, own in hashed}
        if any(one[1] == other[1] for one, other in combinations(seen, 2)):
            for value, own in hashed:
                own.append(printable(f"{key} {value[:HASH_CHARACTERS]}"))


def _add_coverage(infos: Sequence[RunInfo], parts: list[list[str]]) -> None:
    """Say so where runs took different parts of one set."""
    taken = [digest(*sorted(item.id for item in info.items)) for info in infos]
    for info, own in zip(infos, parts, strict=True):
        data = info.hashes.get("data")
        if len({t for t, i in zip(taken, infos, strict=True) if i.hashes.get("data") == data}) > 1:
            languages = {item.groups.get("language", "") for item in info.items}
            language = f" in {languages.pop()}" if info.task != "ts" and len(languages) == 1 else ""
            noun = "reaction" if info.task == "ts" else "question"
            own.append(
                printable(f"{len(info.items)} {noun}{'s' * (len(info.items) > 1)}{language}")
            )


def _varying(settings: Sequence[Mapping[str, JsonValue]]) -> set[str]:
    keys = {key for each in settings for key in each}
    return {key for key in keys if any(each.get(key) != settings[0].get(key) for each in settings)}


def _only(settings: Mapping[str, JsonValue], keys: Collection[str]) -> dict[str, JsonValue]:
    return {key: value for key, value in settings.items() if key in keys}


def _distinct(labels: list[Label], paths: Sequence[Path]) -> list[Label]:
    """Tell twins apart by their folders' names, or failing that by their order."""
    folders = [printable(path.resolve().name) for path in paths]
    twins, namesakes = Counter(labels), Counter(zip(labels, folders, strict=True))
    distinct = []
    for number, (label, folder) in enumerate(zip(labels, folders, strict=True), 1):
        mark = folder if namesakes[label, folder] == 1 else f"run {number}"
        twin = Label(f"{label.name} ({mark})", label.condition)
        distinct.append(twin if twins[label] > 1 else label)
    return distinct
