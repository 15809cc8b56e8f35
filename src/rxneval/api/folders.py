"""Work on run folders that needs no model: verifying, rescoring and merging."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rxneval import defaults
from rxneval.errors import InputError
from rxneval.runs.benchmark import Scope, SharedResources
from rxneval.runs.folder import read_records, runs_inside, stored_info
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
        engine: The engine of a TSBench run that used another than the built-in one.
        workers: Processes for quantum chemistry. By default, one for each usable core.
        scheduler: The address of a Dask scheduler, in place of those processes.

    Returns:
        The confirmed score, and the ids of the records that failed or are unconfirmed.

    Raises:
        InputError: The folder cannot be read, or needs a set or an engine that was not given.
    """
    from rxneval.report.runs import checked_info

    info = checked_info(path := Path(folder))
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
    """Judge a TSBench run's guesses again, into the new run folder `out`. The same call resumes.

    `criterion`, `protocol` and `engine` replace the run's own. The other arguments are those of
    `verify`. A warning says if the score is only a lower bound.

    Raises:
        InputError: The folder is no TSBench run, or needs a set or an engine that was not given.
    """
    from rxneval.api.evaluation import run_to_results
    from rxneval.ts.rescoring import TsRescoring

    options: dict[str, object] = {"criterion": criterion, "protocol": protocol, "engine": engine}
    options |= {"set": set, "workers": workers, "scheduler": scheduler}
    return run_to_results(
        lambda resources: [TsRescoring(Path(folder), Path(out), options, resources)]
    )


def merge(*folders: str | Path, out: str | Path) -> "Results":
    """Write the shards of one run into the new folder `out`, and return the whole run.

    `folders` are shards, or folders that hold them. A missing shard counts as not scored.

    Raises:
        InputError: The folders are not shards of one run, or `out` holds another run.
    """
    from rxneval.api.results import load_results

    if missing := merge_folders([*map(Path, folders)], Path(out)):
        warnings.warn(missing, stacklevel=2)
    return load_results(out)


def _runs_at(folder: Path) -> list[Path]:
    return [folder] if stored_info(folder) else runs_inside(folder) or [folder]


def merge_folders(folders: Sequence[Path], out: Path) -> str | None:
    """Merge, and return a warning if a shard is missing."""
    found = [path for folder in folders for path in _runs_at(folder)]
    # The merged run may be kept beside its shards.
    found = [path for path in found if path in folders or path.resolve() != out.resolve()]
    if missing := merge_shards(found, out):
        numbers = ", ".join(map(str, missing[:20]))
        return f"Missing shards: {numbers}. Their items count as not scored."
    return None
