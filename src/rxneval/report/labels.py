"""Labelling runs, so that runs that are not comparable get different labels."""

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
    """Return a label for each run, unique within its task, that says what differs."""
    labels: dict[int, Label] = {}
    for task in {info.task for info in infos}:
        places = [place for place, info in enumerate(infos) if info.task == task]
        peers = [infos[place] for place in places]
        named = list(map(Label, _names(peers), _conditions(peers)))
        labels |= dict(
            zip(places, _distinct(named, [paths[place] for place in places]), strict=True)
        )
    models = sorted({info.name or info.model for info in infos})
    rows = sorted(set(map(str, labels.values())))
    return [
        replace(
            labels[place],
            style_indices=(models.index(info.name or info.model), rows.index(str(labels[place]))),
        )
        for place, info in enumerate(infos)
    ]


def link_names(infos: Sequence[RunInfo], paths: Sequence[Path]) -> list[str]:
    """Return each run's name in links, which a resume, a move or another run does not change.

    Only runs that are otherwise identical are told apart by their folders.
    """

    def name(info: RunInfo, *more: str) -> str:
        left_out = "judge", "rounds", "guesses"
        exam = {key: value for key, value in exam_settings(info).items() if key not in left_out}
        first_start = [str(invocation.started_at) for invocation in info.invocations[:1]]
        facts = json.dumps(
            [info.task, info.model, exam, info.hashes.get("data"), first_start, more],
            sort_keys=True,
        )
        model = re.sub(r"[^\w.]+", "-", info.model.rpartition("/")[2], flags=re.ASCII)[:40]
        return f"{model}-{digest(facts)[:HASH_CHARACTERS]}"

    names = [name(info) for info in infos]
    for depth in (1, 0):  # the folder's name, and then its whole path
        counts = Counter(names)
        names = [
            name(info, *path.resolve().parts[-depth:]) if counts[current] > 1 else current
            for current, info, path in zip(names, infos, paths, strict=True)
        ]
    return names


def exam_settings(info: RunInfo) -> dict[str, JsonValue]:
    """Return the settings that define the exam, as opposed to those of the model.

    Models that judge their own replies count as having the same judge.
    """
    excluded = {*sampling(info), "budget"}
    settings = {key: value for key, value in info.settings.items() if key not in excluded}
    if info.task == "ts":  # the exam's version fixes the rest of the budget
        settings |= {"rounds": budget_of(info).rounds, "guesses": budget_of(info).guesses_per_round}
    if settings.get("criterion") == defaults.CRITERION:  # older runs have no such setting
        del settings["criterion"]
    if not settings.get("written"):  # nor this one
        settings.pop("written", None)
    if prompts := settings.pop("prompts", None):
        settings[OWN_PROMPTS] = digest(json.dumps(prompts, sort_keys=True))[:HASH_CHARACTERS]
    if "judge" in settings and info.model not in BUILT_IN_MODELS:
        settings["judge"] = (
            None if settings["judge"] == info.model else settings["judge"] or NO_JUDGE
        )
    is_imported = "replies" in info.hashes and "prompts" not in info.hashes
    if is_imported and info.model not in BUILT_IN_MODELS:
        settings[IMPORTED] = True
    return settings


def exam_hashes(info: RunInfo) -> dict[str, str]:
    """Return a run's hashes, except that of rescored replies, which is not part of the exam."""
    return {key: value for key, value in info.hashes.items() if key != "replies"}


def sampling(info: RunInfo) -> dict[str, JsonValue]:
    """Return the settings that belong to the model, such as its temperature."""
    return {key: value for key, value in info.settings.items() if key in ModelOptions.model_fields}


def describe_settings(settings: Mapping[str, JsonValue]) -> list[str]:
    """Return each setting that is switched on, as words such as "temperature 0"."""
    return [
        printable(key.replace("_", " ") + ("" if value is True else f" {_plain(value)}"))
        for key, value in settings.items()
        if value is not None and value is not False and value != {}
    ]


def _plain(value: JsonValue) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else str(value)


def data_name(info: RunInfo) -> str:
    """Return the kind of a question set, or the name of a set of reactions."""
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
        settings = describe_settings(
            _only(sampling(info), {*varying, "provider_args", "emulate_tools"})
        )
        names.append(printable(", ".join([name(info), *settings])))
    return names


def _conditions(infos: Sequence[RunInfo]) -> list[str]:
    exams = [
        {"exam version": info.exam_version, **exam_settings(info), "repeats": info.repeats}
        for info in infos
    ]
    always_shown = {"engine", "harness", "tools", "written", "criterion", OWN_PROMPTS}
    varying = _varying(exams) | always_shown
    has_several_sets = len({info.hashes.get("data") for info in infos}) > 1
    is_all_standard = all(info.exam == defaults.EXAM for info in infos)
    parts = []
    for info, exam in zip(infos, exams, strict=True):
        if info.exam is None:
            first = [f"{data_name(info)} set"] if has_several_sets else []
            shown = varying
        else:  # an exam's name implies its set and its settings
            name = info.exam.removesuffix(f", {OWN_PROMPTS}")  # those are shown with their hash
            first = [] if is_all_standard else [f"exam {name}"]
            shown = varying - defaults.EXAMS[defaults.EXAM].keys()
        parts.append([*map(printable, first), *describe_settings(_only(exam, shown))])
    _add_hashes(infos, parts)
    _add_coverage(infos, parts)
    for info, words in zip(infos, parts, strict=True):
        if info.task == "ts" and info.model == FINDER:
            words.append("reference: no budget, no rounds")
    return [", ".join(words) for words in parts]


def _add_hashes(infos: Sequence[RunInfo], parts: list[list[str]]) -> None:
    """Add a hash to the conditions where it differs and no setting explains why."""
    for key in dict.fromkeys(key for info in infos for key in exam_hashes(info)):
        hashed = [
            (info.hashes[key], words)
            for info, words in zip(infos, parts, strict=True)
            if key in info.hashes
        ]
        seen = {(value, tuple(words[:1] if key == "data" else words)) for value, words in hashed}
        if any(one[1] == other[1] for one, other in combinations(seen, 2)):
            for value, words in hashed:
                words.append(printable(f"{key} {value[:HASH_CHARACTERS]}"))


def _add_coverage(infos: Sequence[RunInfo], parts: list[list[str]]) -> None:
    """Add the number of items to the conditions, where runs took different parts of one set."""
    item_hashes = [digest(*sorted(item.id for item in info.items)) for info in infos]
    for info, words in zip(infos, parts, strict=True):
        data = info.hashes.get("data")
        if (
            len(
                {
                    item_hash
                    for item_hash, other in zip(item_hashes, infos, strict=True)
                    if other.hashes.get("data") == data
                }
            )
            > 1
        ):
            languages = {item.groups.get("language", "") for item in info.items}
            language = f" in {languages.pop()}" if info.task != "ts" and len(languages) == 1 else ""
            noun = "reaction" if info.task == "ts" else "question"
            plural = "s" if len(info.items) > 1 else ""
            words.append(printable(f"{len(info.items)} {noun}{plural}{language}"))


def _varying(settings: Sequence[Mapping[str, JsonValue]]) -> set[str]:
    keys = {key for one in settings for key in one}
    return {key for key in keys if any(one.get(key) != settings[0].get(key) for one in settings)}


def _only(settings: Mapping[str, JsonValue], keys: Collection[str]) -> dict[str, JsonValue]:
    return {key: value for key, value in settings.items() if key in keys}


def _distinct(labels: list[Label], paths: Sequence[Path]) -> list[Label]:
    """Make equal labels differ, by adding their folders' names, or else their positions."""
    folders = [printable(path.resolve().name) for path in paths]
    label_counts, folder_counts = Counter(labels), Counter(zip(labels, folders, strict=True))
    distinct = []
    for number, (label, folder) in enumerate(zip(labels, folders, strict=True), 1):
        suffix = folder if folder_counts[label, folder] == 1 else f"run {number}"
        marked = Label(f"{label.name} ({suffix})", label.condition)
        distinct.append(marked if label_counts[label] > 1 else label)
    return distinct
