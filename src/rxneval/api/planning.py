"""From models, tasks and the command's options to benchmarks. Nothing is written or sent."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rxneval.errors import InputError
from rxneval.models.options import ModelOptions, is_built_in
from rxneval.models.prompts import custom_prompts
from rxneval.runs.benchmark import Benchmark, Options, Scope, SharedResources
from rxneval.runs.folder import runs_inside, stored_info
from rxneval.runs.shards import parse_shard
from rxneval.support.identity import file_name
from rxneval.support.parsing import check_names, option_names

FOR_MODELS_ONLY = {*ModelOptions().sampling, "base_url", "prompts"}


@dataclass(frozen=True)
class TaskKind:
    benchmark: Any  # its class, with the task's name bound if it serves several
    built_ins: Collection[str]
    options: set[str]
    prompts: Mapping[str, str]


def kind_of(task: str) -> TaskKind:
    # Imported here, since neither task should wait for the other's libraries.
    shared = option_names(Scope) | option_names(ModelOptions)
    if task == "ts":
        from rxneval.ts import benchmark as ts
        from rxneval.ts.exam import EXAM_OPTIONS
        from rxneval.ts.wording import prompt_texts

        prompts = {n: text for n, text in prompt_texts().items() if not n.endswith("_ending")}
        return TaskKind(ts.TsBenchmark, ts.BUILT_INS, shared | EXAM_OPTIONS, prompts)
    if task not in ("sfqa", "fdqa"):
        raise InputError(f"Unknown task {task!r}. Use ts, sfqa or fdqa.")
    from rxneval.qa import benchmark as qa
    from rxneval.qa.exam import QaExam
    from rxneval.qa.players import BUILT_INS
    from rxneval.qa.prompts import PROMPTS

    own = option_names(QaExam) | option_names(qa.QaSources)
    own -= {"pdfs", "dpi", "max_pages"} if task == "sfqa" else {"written"}
    other = ("fdqa_",) if task == "sfqa" else ("sfqa_", "written_")
    prompts = {name: text for name, text in PROMPTS.items() if not name.startswith(other)}
    return TaskKind(
        partial(qa.QaBenchmark, "sfqa" if task == "sfqa" else "fdqa"),
        BUILT_INS,
        shared | own,
        prompts,
    )


def plan(
    models: Sequence[str],
    tasks: Sequence[str],
    out: Path,
    options: Options,
    resources: SharedResources,
    is_run_folder: bool = False,
    folder_suffix: str = "",
) -> list[Benchmark[Any]]:
    """Return a benchmark for each task and model, each with its own folder under `out`.

    A task takes the options that it knows. With `is_run_folder`, there is one run, and it goes into
    `out` itself unless that contains other runs.
    """
    kinds = {task: kind_of(task) for task in _each_once(tasks, "task")}
    prompts = _checked_prompts(kinds.values(), options)
    remote = [model for model in _each_once(models, "model") if "/" in model]
    _check_sharing(models, remote, options)
    if shard := parse_shard(options.get("shard")):
        folder_suffix += f"-shard-{shard[0]}-of-{shard[1]}"
    prices = _prices(options.get("price"), remote)
    benchmarks = []
    for task, kind in kinds.items():
        for model in models:
            own = {name: value for name, value in options.items() if name in kind.options}
            own["prompts"] = {name: text for name, text in prompts.items() if name in kind.prompts}
            own["price"] = prices.get(model)
            if is_built_in(model, kind.built_ins):
                for name in sorted(FOR_MODELS_ONLY):
                    if own.pop(name, None) not in (None, {}) and not remote:
                        raise InputError(
                            f"The built-in {model!r} has no --{name.replace('_', '-')}."
                        )
            folder = _folder_for(
                task, model, options.get("name"), out, is_run_folder, folder_suffix
            )
            benchmarks.append(kind.benchmark(model, folder, own, resources))
    return benchmarks


def options_for(task: str, options: Options) -> dict[str, Any]:
    """Return those that one task knows, of options that may be meant for any of the tasks."""
    kind = kind_of(task)
    own = {name: value for name, value in options.items() if name in kind.options}
    if len(own) < len(options) or options.get("prompts"):
        kinds = [kind_of(each) for each in ("ts", "sfqa", "fdqa")]
        prompts = _checked_prompts(kinds, options)
        own["prompts"] = {name: text for name, text in prompts.items() if name in kind.prompts}
    return own


def _checked_prompts(kinds: Collection[TaskKind], options: Options) -> dict[str, str]:
    """Return the user's prompts, and refuse an option or a prompt that no task knows."""
    check_names(options, {name for kind in kinds for name in kind.options})
    every_prompt = {name: text for kind in kinds for name, text in kind.prompts.items()}
    return custom_prompts(options.get("prompts") or {}, every_prompt)


def _folder_for(
    task: str, model: str, name: str | None, out: Path, is_run_folder: bool, suffix: str
) -> Path:
    """Return a run's folder. A model that is run under a second name gets a second folder."""
    stored = stored_info(out)
    if not runs_inside(out):
        if is_run_folder:
            return out
        if stored:
            raise InputError(f"{out} is one run's folder. Name a folder to hold several.")
    is_stored_here = stored and (stored.task, stored.model) == (task, model) and not suffix
    if stored and is_stored_here and name in (None, stored.name):
        return out
    usual = out / (file_name(f"{task}-{model}") + suffix)
    named = out / (file_name(f"{task}-{model}-{name}") + suffix)
    if name and (named.exists() or ((first := stored_info(usual)) and first.name != name)):
        return named
    return usual


def _each_once(names: Sequence[str], what: str) -> Sequence[str]:
    if not names:
        raise InputError(f"Name at least one {what}.")
    for name in names:
        if not isinstance(name, str):
            raise InputError(f"Give each {what} by its name, as text, and not {name!r}.")
        if names.count(name) > 1:
            raise InputError(f"The {what} {name!r} is named twice.")
    return names


def _check_sharing(models: Sequence[str], remote: Sequence[str], options: Options) -> None:
    if options.get("name") and len(models) > 1:
        raise InputError("--name names one model. Leave it out, or use --tag.")
    services = {tuple(m.split("/")[: 2 if m.startswith("openai-api/") else 1]) for m in remote}
    if options.get("base_url") and len(services) > 1:
        raise InputError(
            "--base-url would send several providers' keys to one address. Set each address in "
            "its own variable, such as LOCAL_BASE_URL for openai-api/local/NAME."
        )


def _prices(given: Any, remote: Sequence[str]) -> Mapping[str, Any]:
    """Read one price for all, or one for each: a mapping, or `A=IN,OUT;B=IN,OUT`."""
    if isinstance(given, str) and "=" in given:
        parts = (part.rpartition("=") for part in given.split(";") if part.strip())
        given = {model.strip(): price for model, _, price in parts}
    if not isinstance(given, Mapping):
        return dict.fromkeys(remote, given)
    for model in given.keys() - set(remote):
        raise InputError(f"--price names {model!r}, which is not one of the models.")
    return given
