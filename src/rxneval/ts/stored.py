"""The exam and the problems of a stored run. Nothing that its folder names is imported or run."""

from pathlib import Path

from pydantic import BaseModel

from rxneval import defaults
from rxneval.errors import InputError
from rxneval.runs.records import Item, RunInfo
from rxneval.support.parsing import option_names, parse
from rxneval.ts.exam import Budget, TsExam
from rxneval.ts.problems import Problem, builtin_sets, load_set, set_hash

_SETTINGS_IN_OLD_EXAM_NAMES = (
    "subset",
    "criterion",
    "start",
    "feedback",
    "protocol",
    "engine",
    "seed",
)


class RescoredFrom(BaseModel, frozen=True):
    """The settings under which the guesses of a rescored run were first made."""

    exam_version: int
    criterion: defaults.CriterionName
    protocol: defaults.ProtocolName
    engine: str  # its label


def item_of(problem: Problem) -> Item:
    return Item(id=problem.id, cluster=problem.id, groups={"subset": problem.subset})


def budget_of(info: RunInfo) -> Budget:
    return parse(Budget, info.settings.get("budget", {}), "run.json, budget")


def exam_of(info: RunInfo) -> str:
    """Return the name of a run's exam. A run from before named exams gets its version instead."""
    if info.exam:
        return info.exam
    facts = {"set": _set_name(info)} | {
        key: info.settings.get(key) for key in _SETTINGS_IN_OLD_EXAM_NAMES
    }
    described = (f"{name} {value}" for name, value in facts.items() if value is not None)
    return ", ".join([f"version {info.exam_version}", *described])


def stored_exam(info: RunInfo, engine: str | None, must_match: bool = True) -> TsExam:
    """Return a run's rules, with the engine that the user names, or else the built-in one.

    Raises `InputError` if the run was judged by another engine, unless the user names one and
    `must_match` is false.
    """
    settings = {key: value for key, value in info.settings.items() if key in option_names(TsExam)}
    label = settings.pop("engine", None)
    if label is not None and engine is None:
        raise InputError(
            f"The run was judged by {str(label)[:200]!r}. Name that engine with --engine. For "
            "safety, an engine is never loaded just because a folder names it."
        )
    exam = parse(TsExam, settings | {"engine": engine or defaults.ENGINE}, "run.json")
    if must_match and exam.stored().get("engine") != label:
        raise InputError(
            f"The run was judged by {str(label or defaults.ENGINE)[:200]!r}, and not by "
            f"{exam.chosen_engine.label!r}. To judge it again, use `rxneval ts score`."
        )
    return exam


def exam_played(info: RunInfo, exam: TsExam) -> TsExam:
    """Return the rules that the player was told. A rescored run may be judged by others."""
    origin = info.settings.get("rescored_from")
    if origin is None:
        return exam
    criterion = parse(RescoredFrom, origin, "run.json, rescored_from").criterion
    return exam.model_copy(update={"criterion": criterion})


def stored_problems(info: RunInfo, user_set: str | Path | None) -> tuple[list[Problem], str | Path]:
    """Return a run's whole set, and the set's name or path as `exam_name` takes it.

    Raises `InputError` unless `user_set`, or else the built-in set, is the one that the run used.
    """
    name = _set_name(info) or "unnamed"
    if user_set is None and name not in builtin_sets():
        raise InputError(f"The run used the set {name[:200]!r}. Name its file with --set FILE.")
    problems = load_set(name if user_set is None else user_set)
    if set_hash(problems) != info.hashes.get("data"):
        which = f"The built-in set {name!r}" if user_set is None else str(user_set)
        raise InputError(
            f"{which} is not the set of this run: their hashes differ. Name the file that the run "
            "used with --set FILE. For a built-in set of an earlier release, use its file."
        )
    is_built_in = name in builtin_sets() and "set file" not in (info.exam or "")
    return problems, name if is_built_in else Path(name)


def _set_name(info: RunInfo) -> str | None:
    name = info.invocations[0].options.get("set") if info.invocations else None
    return None if name is None else str(name)
