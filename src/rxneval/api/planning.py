"""Turns models, tasks and options into benchmarks. Nothing is written or sent."""

from collections.abc import Callable, Collection, Mapping, Sequence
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
    """What planning needs to know about a task."""

    make_benchmark: Callable[[str, Path, Options, SharedResources], Benchmark[Any]]
    built_ins: Collection[str]
    options: set[str]
    prompts: Mapping[str, str]


def kind_of(task: str) -> TaskKind:
    """Return the description of a task. Raises `InputError` for an unknown name."""
    # The imports are local, so that one task does not load the other's libraries.
    shared = option_names(Scope) | option_names(ModelOptions)
    if task == "ts":
        from rxneval.ts import benchmark as ts
        from rxneval.ts.exam import EXAM_OPTIONS
        from rxneval.ts.wording import prompt_texts

        prompts = {
            name: text for name, text in prompt_texts().items() if not name.endswith("_ending")
        }
        return TaskKind(ts.make_benchmark, ts.BUILT_INS, shared | EXAM_OPTIONS, prompts)
    if task not in ("sfqa", "fdqa"):
        raise InputError(f"Unknown task {task!r}. Use ts, sfqa or fdqa.")
    from rxneval.qa import benchmark as qa
    from rxneval.qa.exam import QaExam
    from rxneval.qa.players import BUILT_INS
    from rxneval.qa.prompts import PROMPTS

    qa_options = option_names(QaExam) | option_names(qa.QaSources)
    unused_prefixes: tuple[str, ...]  # the prefixes of the other task's prompts
    if task == "sfqa":
        qa_options -= {"pdfs", "dpi", "max_pages"}
        unused_prefixes = ("fdqa_",)
    else:
        qa_options -= {"written"}
        unused_prefixes = ("sfqa_", "written_")
    prompts = {name: text for name, text in PROMPTS.items() if not name.startswith(unused_prefixes)}
    return TaskKind(
        partial(qa.QaBenchmark, "sfqa" if task == "sfqa" else "fdqa"),
        BUILT_INS,
        shared | qa_options,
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
    kinds = {task: kind_of(task) for task in _checked_names(tasks, "task")}
    prompts = _checked_prompts(kinds.values(), options)
    remote_models = [model for model in _checked_names(models, "model") if "/" in model]
    _check_shared_options(models, remote_models, options)
    if shard := parse_shard(options.get("shard")):
        folder_suffix += f"-shard-{shard[0]}-of-{shard[1]}"
    prices = _prices(options.get("price"), remote_models)
    benchmarks = []
    for task, kind in kinds.items():
        for model in models:
            run_options = {name: value for name, value in options.items() if name in kind.options}
            run_options["prompts"] = {
                name: text for name, text in prompts.items() if name in kind.prompts
            }
            run_options["price"] = prices.get(model)
            if is_built_in(model, kind.built_ins):
                if not remote_models:
                    _refuse_model_options(model, run_options)
                run_options = {
                    name: value
                    for name, value in run_options.items()
                    if name not in FOR_MODELS_ONLY
                }
            folder = _folder_for(
                task, model, options.get("name"), out, is_run_folder, folder_suffix
            )
            benchmarks.append(kind.make_benchmark(model, folder, run_options, resources))
    return benchmarks


def _refuse_model_options(built_in: str, options: Options) -> None:
    for name in sorted(FOR_MODELS_ONLY):
        if options.get(name) not in (None, {}):
            raise InputError(f"The built-in {built_in!r} has no --{name.replace('_', '-')}.")


def options_for(task: str, options: Options) -> dict[str, Any]:
    """Return the options that one task knows. The others must belong to another task."""
    kind = kind_of(task)
    task_options = {name: value for name, value in options.items() if name in kind.options}
    if len(task_options) < len(options) or options.get("prompts"):
        kinds = [kind_of(name) for name in ("ts", "sfqa", "fdqa")]
        prompts = _checked_prompts(kinds, options)
        task_options["prompts"] = {
            name: text for name, text in prompts.items() if name in kind.prompts
        }
    return task_options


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
    if stored and not suffix:
        is_same_run = (stored.task, stored.model) == (task, model) and name in (None, stored.name)
        if is_same_run:
            return out
    usual = out / (file_name(f"{task}-{model}") + suffix)
    named = out / (file_name(f"{task}-{model}-{name}") + suffix)
    if not name:
        return usual
    if named.exists():
        return named
    earlier = stored_info(usual)
    if earlier and earlier.name != name:
        return named
    return usual


def _checked_names(names: Sequence[str], what: str) -> Sequence[str]:
    if not names:
        raise InputError(f"Name at least one {what}.")
    for name in names:
        if not isinstance(name, str):
            raise InputError(f"Give each {what} by its name, as text, and not {name!r}.")
        if names.count(name) > 1:
            raise InputError(f"The {what} {name!r} is named twice.")
    return names


def _check_shared_options(models: Sequence[str], remote: Sequence[str], options: Options) -> None:
    if options.get("name") and len(models) > 1:
        raise InputError("--name names one model. Leave it out, or use --tag.")
    services = set()
    for model in remote:
        parts = model.split("/")
        services.add("/".join(parts[:2]) if parts[0] == "openai-api" else parts[0])
    if options.get("base_url") and len(services) > 1:
        raise InputError(
            "--base-url would send several providers' keys to one address. Set each address in "
            "its own variable, such as LOCAL_BASE_URL for openai-api/local/NAME."
        )


def _prices(prices: Any, remote: Sequence[str]) -> Mapping[str, Any]:
    """Return the price of each model, from one price for all, a mapping, or `A=IN,OUT;B=IN,OUT`."""
    if isinstance(prices, str) and "=" in prices:
        parts = (part.rpartition("=") for part in prices.split(";") if part.strip())
        prices = {model.strip(): price for model, _, price in parts}
    if not isinstance(prices, Mapping):
        return dict.fromkeys(remote, prices)
    for model in prices:
        if model not in remote:
            raise InputError(f"--price names {model!r}, which is not one of the models.")
    return prices
