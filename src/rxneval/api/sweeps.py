"""A sweep: several tasks and models from one file, each with its own options, and one report."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, Field, JsonValue, field_validator

from rxneval.api.evaluation import run_to_results
from rxneval.api.planning import FOR_MODELS_ONLY, kind_of, plan
from rxneval.api.results import Results
from rxneval.errors import InputError
from rxneval.runs.benchmark import Benchmark, Options, SharedResources
from rxneval.runs.folder import INFO_FILE
from rxneval.support.files import read_text
from rxneval.support.identity import file_name
from rxneval.support.output import claim_file, locked
from rxneval.support.parsing import check_names, parse

REPORT_FILE = "report.html"
MAX_SWEEP_BYTES = 1_000_000
_PATH_OPTIONS = "set", "data", "pdfs", "prompts"


class Sweep(BaseModel, frozen=True, extra="forbid"):
    """The content of a sweep's file. A model's options override its task's."""

    tasks: dict[str, dict[str, JsonValue] | None] = Field(min_length=1)
    models: list[dict[str, JsonValue]] = Field(min_length=1)

    @field_validator("tasks", mode="before")
    @classmethod
    def _from_names(cls, given: Any) -> Any:
        is_names = isinstance(given, list) and all(isinstance(each, str) for each in given)
        return dict.fromkeys(given) if is_names else given

    @field_validator("models", mode="before")
    @classmethod
    def _from_plain_names(cls, given: Any) -> Any:
        if not isinstance(given, list):
            return given
        return [{"model": each} if isinstance(each, str) else each for each in given]


def sweep(file: str | Path, *, out: str | Path, **options: Any) -> Results:
    """Run every model of a YAML file on every task of it, and write `report.html` in `out`.

    The same call resumes, and runs whatever was added to the file. `options`, such as `workers`,
    apply to every run that knows them. With `dry_run`, the result has `estimates()` instead.

    Raises:
        InputError: The file has a mistake. Nothing has then been run or written.
    """
    dry_run = bool(options.pop("dry_run", False))
    results = run_to_results(
        lambda resources: plan_sweep(Path(file), Path(out), options, resources, dry_run), dry_run
    )
    if not dry_run:
        results.report(Path(out) / REPORT_FILE)
    return results


def plan_sweep(
    file: Path, out: Path, shared: Options, resources: SharedResources, dry_run: bool
) -> list[Benchmark[Any]]:
    """Return the sweep's runs, once each of them is known to be able to start.

    Unless it is a dry run, `out` is locked until the resources are closed.
    """
    if (out / INFO_FILE).exists():
        raise InputError(f"{out} is one run's folder. Name a folder to hold several.")
    wanted = read_sweep(file)
    shared = {name: value for name, value in shared.items() if value is not None}
    tasks = {task: _options(own or {}, file) for task, own in wanted.tasks.items()}
    known = {}
    for task, options in tasks.items():
        with _place(file, f"task {task}"):
            known[task] = kind_of(task).options
            check_names(options, known[task] - {"name"})
    any_known = {name for names in known.values() for name in names}
    check_names(shared, any_known)
    benchmarks: dict[Path, Benchmark[Any]] = {}
    for number, entry in enumerate(wanted.models, 1):
        own = _options(entry, file)
        with _place(file, f"model {number}"):
            if not isinstance(model := own.pop("model", None), str):
                raise InputError("It needs `model:` and a name, such as openai/NAME or random.")
            check_names(own, any_known)
        for task, of_task in tasks.items():
            inherited = of_task | shared
            if "/" not in model:  # a task's sampling options are meant for its real models
                inherited = {k: v for k, v in inherited.items() if k not in FOR_MODELS_ONLY}
            options = {k: v for k, v in (inherited | own).items() if k in known[task]}
            folder = out / file_name(f"{task}-{own.get('name') or model}")
            with _place(file, f"model {number} ({model}) on {task}"):
                if folder in benchmarks:
                    raise InputError("An earlier model has the same name. Give each a `name:`.")
                [benchmarks[folder]] = plan([model], [task], folder, options, resources, True)
                benchmarks[folder].check_ready()
    if not dry_run:
        resources.enter_context(locked(out))
        with claim_file(out / REPORT_FILE):
            pass  # someone else's file of that name is refused now, and not after the runs
    return [*benchmarks.values()]


def read_sweep(file: Path) -> Sweep:
    """Raises `InputError`, with the line or the key, for a file that is not a sweep."""
    try:
        content = yaml.load(read_text(file, MAX_SWEEP_BYTES), _UniqueKeyLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        place = f"{file}, line {mark.line + 1}" if mark else file
        raise InputError(f"{place}: not valid YAML: {problem}.") from error
    if not isinstance(content, dict):
        raise InputError(f"{file}: a sweep has the two keys `tasks:` and `models:`.")
    return parse(Sweep, content, file)


class _UniqueKeyLoader(yaml.SafeLoader):
    """Left alone, YAML keeps the last of two equal keys and drops the first in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if (name := key.value.replace("-", "_")) in seen:
                    problem = f"{key.value!r} is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(name)
        return super().construct_mapping(node, deep)


# A name or a tag such as 2027-01-02 is text, and not a date.
_UniqueKeyLoader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def _options(given: Mapping[str, JsonValue], file: Path) -> dict[str, Any]:
    """Take a flag's spelling too, and look for a relative path beside the sweep's file first."""
    options: dict[str, Any] = {k.replace("-", "_"): v for k, v in given.items() if v is not None}
    for name in _PATH_OPTIONS:
        value = options.get(name)
        if isinstance(value, str) and value not in _built_in_names(name):
            beside = file.parent / Path(value).expanduser()
            options[name] = str(beside) if beside.exists() else value
    return options


def _built_in_names(option: str) -> list[str]:
    if option == "set":
        from rxneval.ts.problems import builtin_sets

        return builtin_sets()
    return ["official", "generated"] if option == "data" else []


@contextmanager
def _place(file: Path, part: str) -> Iterator[None]:
    """Add to an error which part of the file it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}, {part}: {error}") from error
