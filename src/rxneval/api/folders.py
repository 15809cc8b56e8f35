"""Verifying, rescoring and merging run folders. None of these needs a model."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rxneval import defaults
from rxneval.errors import InputError
from rxneval.runs.benchmark import Scope, SharedResources
from rxneval.runs.folder import find_run_folders, read_records
from rxneval.runs.shards import merge_shards
from rxneval.runs.verification import Verification
from rxneval.support.parsing import from_options

if TYPE_CHECKING:
    from rxneval.api.results import Results


def verify(
    folder: str | Path,
    *,
    set: str | Path | None = None,
    data: str | Path | None = None,
    engine: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Verification:
    """Check a run from its `run.json` and `results.jsonl`, with no model and no API key.

    Args:
        folder: A run folder. Nothing in it is changed, imported or run.
        set: The corpus file of a TSBench run that used no built-in set.
        data: The folder of an RxnBench run's own questions.
        engine: The engine of a TSBench run that did not use the built-in one.
        workers: Processes for quantum chemistry. By default, one for each usable core.
        scheduler: The address of a Dask scheduler, in place of those processes.

    Returns:
        The confirmed score, and the ids of the records that failed or are unconfirmed.

    Raises:
        InputError: The folder cannot be read, or needs a set or an engine that was not given.
    """
    from rxneval.report.runs import checked_info

    path = Path(folder)
    info = checked_info(path)
    if info.task == "ts":
        if data is not None:
            raise InputError(f"{path} is a TSBench run. Name its reactions with --set, not --data.")
        from rxneval.ts.records import TsRecord
        from rxneval.ts.verification import verify_episodes

        scope = from_options(Scope, {"workers": workers, "scheduler": scheduler})
        with SharedResources() as resources:
            records = read_records(path, TsRecord)
            return verify_episodes(info, records, resources.pool(scope), set, engine)
    if set is not None or engine is not None:
        raise InputError(f"{path} is a run of {info.task}, which has no --set and no --engine.")
    from rxneval.qa.records import QaRecord
    from rxneval.qa.verification import verify_answers

    return verify_answers(path, info, read_records(path, QaRecord), data)


def score_ts(
    folder: str | Path,
    *,
    out: str | Path,
    criterion: defaults.CriterionName | None = None,
    protocol: defaults.ProtocolName | None = None,
    engine: str | None = None,
    set: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> "Results":
    """Validate a TSBench run's guesses again under other settings. Repeating the call resumes.

    The model is not asked again. A warning says if the new score is only a lower bound.

    Args:
        folder: The run folder, which is not changed.
        out: The new run folder.
        criterion: `connects` or `lowest`. By default, the run's own.
        protocol: `paper` or `fast`. By default, the run's own.
        engine: The engine, as `--engine` takes it. It must be given if the run did not use the
            built-in one.
        set: The corpus file of a run that used no built-in set.
        workers: Processes for quantum chemistry. By default, one for each usable core.
        scheduler: The address of a Dask scheduler, in place of those processes.

    Returns:
        The scores and records of the new run.

    Raises:
        InputError: The folder is not a TSBench run, or needs a set or an engine that was not given.
    """
    from rxneval.api.evaluation import run_to_results
    from rxneval.ts.rescoring import TsRescoring

    options: dict[str, object] = {"criterion": criterion, "protocol": protocol, "engine": engine}
    options |= {"set": set, "workers": workers, "scheduler": scheduler}
    return run_to_results(
        lambda resources: [TsRescoring(Path(folder), Path(out), options, resources)]
    )


def merge(*folders: str | Path, out: str | Path) -> "Results":
    """Combine the shards of one run in a new folder.

    The items of a missing shard count as not scored, with a warning.

    Args:
        *folders: The shards' run folders, or folders that contain them. They are not changed.
        out: The folder of the merged run.

    Returns:
        The scores and records of the whole run.

    Raises:
        InputError: The folders are not shards of one run, or `out` contains another run.
    """
    from rxneval.api.results import load_results

    warning = merge_folders([Path(folder) for folder in folders], Path(out))
    if warning:
        warnings.warn(warning, stacklevel=2)
    return load_results(out)


def merge_folders(folders: Sequence[Path], out: Path) -> str | None:
    """Merge, and return a warning if a shard is missing."""
    shards = [path for folder in folders for path in find_run_folders(folder, include_nested=False)]
    # The merged run may be kept beside its shards.
    shards = [path for path in shards if path in folders or path.resolve() != out.resolve()]
    if missing := merge_shards(shards, out):
        numbers = ", ".join(map(str, missing[:20]))
        return f"Missing shards: {numbers}. Their items count as not scored."
    return None
