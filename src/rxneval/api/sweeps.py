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
    def _from_names(cls, value: Any) -> Any:
        is_names = isinstance(value, list) and all(isinstance(entry, str) for entry in value)
        return dict.fromkeys(value) if is_names else value

    @field_validator("models", mode="before")
    @classmethod
    def _from_plain_names(cls, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        return [{"model": entry} if isinstance(entry, str) else entry for entry in value]


def sweep(file: str | Path, *, out: str | Path, **options: Any) -> Results:
    """Run every model of a YAML file on every task of it, and write `report.html` in `out`.

    Repeating the call resumes the runs, and starts those that were added to the file.

    Args:
        file: The YAML file, with the keys `tasks` and `models`.
        out: The folder in which a run folder is made for each model and task.
        **options: Flags of `rxneval run`, such as `workers`, for every run that knows them. With
            `dry_run=True`, nothing is sent, and the result has `estimates()`.

    Returns:
        The scores and records of all the runs.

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
    """Return the sweep's benchmarks, after checking that each of them can start.

    Unless it is a dry run, `out` stays locked until the shared resources close.
    """
    if (out / INFO_FILE).exists():
        raise InputError(f"{out} is one run's folder. Name a folder to hold several.")
    content = read_sweep(file)
    shared = {name: value for name, value in shared.items() if value is not None}
    tasks = {task: _read_options(entry or {}, file) for task, entry in content.tasks.items()}
    option_names_by_task = {}
    for task, options in tasks.items():
        with _errors_in(file, f"task {task}"):
            option_names_by_task[task] = kind_of(task).options
            check_names(options, option_names_by_task[task] - {"name"})
    all_option_names = {name for names in option_names_by_task.values() for name in names}
    check_names(shared, all_option_names)
    benchmarks: dict[Path, Benchmark[Any]] = {}
    for number, entry in enumerate(content.models, 1):
        model_options = _read_options(entry, file)
        with _errors_in(file, f"model {number}"):
            model = model_options.pop("model", None)
            if not isinstance(model, str):
                raise InputError("It needs `model:` and a name, such as openai/NAME or random.")
            check_names(model_options, all_option_names)
        for task, task_options in tasks.items():
            inherited = task_options | shared
            if "/" not in model:  # a task's sampling options are meant for its real models
                inherited = {
                    name: value for name, value in inherited.items() if name not in FOR_MODELS_ONLY
                }
            options = {
                name: value
                for name, value in (inherited | model_options).items()
                if name in option_names_by_task[task]
            }
            folder = out / file_name(f"{task}-{model_options.get('name') or model}")
            with _errors_in(file, f"model {number} ({model}) on {task}"):
                if folder in benchmarks:
                    raise InputError("An earlier model has the same name. Give each a `name:`.")
                [benchmarks[folder]] = plan([model], [task], folder, options, resources, True)
                benchmarks[folder].check_ready()
    if not dry_run:
        resources.enter_context(locked(out))
        with claim_file(out / REPORT_FILE):
            pass  # refuse another file of that name now, and not after the runs
    return [*benchmarks.values()]


def read_sweep(file: Path) -> Sweep:
    """Read a sweep's file. Raises `InputError`, with the line or the key, if it is not valid."""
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
    """Refuses a repeated key. By default, PyYAML silently keeps only the last value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                name = key.value.replace("-", "_")
                if name in seen:
                    problem = f"{key.value!r} is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(name)
        return super().construct_mapping(node, deep)


# A name or a tag such as 2027-01-02 is text, and not a date.
_UniqueKeyLoader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def _read_options(entry: Mapping[str, JsonValue], file: Path) -> dict[str, Any]:
    """Return an entry's options, with `_` for `-`. A path is looked for beside the file first."""
    options: dict[str, Any] = {
        key.replace("-", "_"): value for key, value in entry.items() if value is not None
    }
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
def _errors_in(file: Path, part: str) -> Iterator[None]:
    """Add the part of the file to the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}, {part}: {error}") from error
