"""Running TSBench."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import JsonValue

from rxneval.errors import InputError
from rxneval.runs.cluster import open_pool
from rxneval.runs.estimate import REPLY_TOKENS, Estimate, Workload
from rxneval.runs.folder import open_run, preview_run
from rxneval.runs.model_options import ModelOptions, is_built_in
from rxneval.runs.pool import Pool
from rxneval.runs.records import Evaluation, Item, Labels, RunInfo, digest, total_usage
from rxneval.runs.resume import this_invocation
from rxneval.runs.runner import run_evaluations
from rxneval.runs.session import Session
from rxneval.ts.baselines import BASELINES
from rxneval.ts.corpus import CorpusEntry, load_set
from rxneval.ts.episode import Episode
from rxneval.ts.evaluation import Examiner, baseline_driver
from rxneval.ts.records import TsRecord
from rxneval.ts.settings import EXAM_VERSION, FINDER, TsSettings
from rxneval.ts.summary import TsSummary, summarise

if TYPE_CHECKING:
    from rxneval.runs.models import ModelClient

BUILT_INS = (*BASELINES, FINDER)

# Guesses at an episode of two rounds, for use until there is a pilot.
_CALLS, _FIRST_REQUEST_TOKENS, _TOKENS_PER_ATOM, _GROWTH_TOKENS_PER_CALL = 17, 2_500, 30, 600


def run_benchmark(
    model: str,
    reactions: str | Path,
    out: Path,
    settings: TsSettings,
    options: ModelOptions,
    limit: int | None = None,
    repeats: int = 1,
    workers: int | None = None,
    labels: Labels | None = None,
    scheduler: str | None = None,
) -> TsSummary:
    """Evaluate a model on a set of reactions, or resume doing so, and return the scores."""
    info, entries = _plan(model, reactions, settings, options, limit, repeats)
    session = Session(out, options)
    client = None if model in BUILT_INS else session.connect(model, "tools")
    # The largest go first, so that the run does not end with one worker on a long episode.
    order = sorted(info.evaluations, key=lambda each: -entries[each.item.id].atoms)
    with open_pool(workers, scheduler) as pool:
        info = started(info, reactions, limit, pool, labels, session.transport)
        at_once = 2 * pool.workers + (options.connections if client else 0)
        with open_run(out, info, TsRecord, TsSettings().stored()) as folder:
            evaluate = _evaluator(Examiner(entries, settings, folder, pool), model, client)
            if stop := run_evaluations(session, folder, order, evaluate, at_once):
                pool.shutdown(wait=False)
            return summarise(folder.part(info), folder.records).after(stop)


def estimate_benchmark(
    model: str,
    reactions: str | Path,
    out: Path,
    settings: TsSettings,
    options: ModelOptions,
    limit: int | None = None,
    repeats: int = 1,
) -> Estimate:
    """Return what `run_benchmark` would still spend."""
    info, entries = _plan(model, reactions, settings, options, limit, repeats)
    records = preview_run(out, info, TsRecord, TsSettings().stored())
    scored = [r for r in records.values() if r.outcome != "not_scored"]
    done = {record.id for record in scored}
    left = [_guess(entries[e.item.id].atoms) for e in info.evaluations if e.id not in done]
    pilot = [
        (_guess(entries[record.item].atoms), total_usage(record.usage.values()))
        for record in scored
        if record.item in entries
    ]
    session = Session(out, options)
    roles = [] if model in BUILT_INS else [session.forecast(model, left, pilot)]
    return session.estimate(len(left), roles)


def _guess(atoms: int) -> Workload:
    """Every request repeats the dialogue so far."""
    mean_request = (
        _FIRST_REQUEST_TOKENS + _TOKENS_PER_ATOM * atoms + _GROWTH_TOKENS_PER_CALL * _CALLS / 2
    )
    return Workload(_CALLS, _CALLS * mean_request, _CALLS * REPLY_TOKENS)


def _plan(
    model: str,
    reactions: str | Path,
    settings: TsSettings,
    options: ModelOptions,
    limit: int | None,
    repeats: int,
) -> tuple[RunInfo, dict[str, CorpusEntry]]:
    if is_built_in(model, BUILT_INS, options):
        return plan_run(model, reactions, settings, limit, repeats, {}, None)
    from rxneval.ts.agent import prompts_hash

    return plan_run(model, reactions, settings, limit, repeats, options.sampling, prompts_hash())


def plan_run(
    model: str,
    reactions: str | Path,
    settings: TsSettings,
    limit: int | None,
    repeats: int,
    own_settings: Mapping[str, JsonValue],
    prompts_hash: str | None,
) -> tuple[RunInfo, dict[str, CorpusEntry]]:
    """Return what is to be run, and the set by id. The last two arguments describe the player."""
    corpus = load_set(reactions)
    chosen = _chosen(corpus, settings.subset)[:limit]
    prompts = {"prompts": prompts_hash} if prompts_hash else {}
    info = RunInfo(
        task="ts",
        exam_version=EXAM_VERSION,
        model=model,
        settings={**settings.stored(), **own_settings},
        hashes={"data": _data_hash(corpus)} | prompts,
        repeats=repeats,
        items=tuple(Item(id=e.id, cluster=e.id, groups={"subset": e.subset}) for e in chosen),
    )
    return info, {entry.id: entry for entry in corpus}


def started(
    info: RunInfo,
    reactions: str | Path,
    limit: int | None,
    pool: Pool,
    labels: Labels | None,
    transport: Mapping[str, JsonValue],
) -> RunInfo:
    """Add what this command may change without changing a score."""
    free: dict[str, JsonValue] = {"set": Path(reactions).name, "limit": limit}
    invocation = this_invocation({**free, "workers": pool.workers, **transport})
    return info.model_copy(update={"invocations": (invocation,), **dict(labels or Labels())})


def _chosen(corpus: list[CorpusEntry], subset: str | None) -> list[CorpusEntry]:
    chosen = [entry for entry in corpus if subset in (None, entry.subset)]
    if not chosen:
        present = ", ".join(sorted({entry.subset for entry in corpus}))
        raise InputError(f"The set has no {subset} reactions. Its subsets are: {present}.")
    return chosen


def _evaluator(
    examiner: Examiner, model: str, client: "ModelClient | None"
) -> Callable[[Evaluation], Awaitable[TsRecord]]:
    if model == FINDER:
        return examiner.evaluate_finder
    if client is None:
        return partial(examiner.evaluate, driver=baseline_driver(BASELINES[model], examiner.pool))
    from rxneval.ts.agent import Agent

    async def play(episode: Episode, seed: int) -> None:
        await Agent(episode, client, examiner.settings.feedback, examiner.engine.label).play()

    return partial(examiner.evaluate, driver=play)


def _data_hash(corpus: Sequence[CorpusEntry]) -> str:
    # Only what a record depends on: a corrected citation must not stop a resume.
    lines = (
        f"{e.id} {e.subset} {e.task.model_dump_json(exclude_defaults=True)} "
        f"{e.reference.ts_energy_hartree!r}"
        for e in corpus
    )
    return digest(*sorted(lines))
