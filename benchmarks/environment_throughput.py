"""The environment's rate of verdicts against bare `validate_guess`, and its memory over many.

Both validate the same guesses on the same workers. The environment also draws each start, builds
each guess and words its feedback. Rates go by processor time, the caller's and the workers'.
"""

import asyncio
import os
import time
from itertools import count

import psutil
import typer

from rxneval import Environment, validate_guess
from rxneval.runs.records import Evaluation, Item
from rxneval.ts.exam import TsExam
from rxneval.ts.players.built_in import BASELINES
from rxneval.ts.problems import load_set
from rxneval.ts.referee import replay
from rxneval.ts.starts import briefing_for
from rxneval.workers.shared import shared_work

IN_FLIGHT = 256
GROUP = 8  # rollouts of one problem and start, as in GRPO


def processes() -> list[psutil.Process]:
    return [psutil.Process(), *psutil.Process().children()]


def seconds_used() -> float:
    return sum(sum(each.cpu_times()[:2]) for each in processes())


def planned(problem, guesses: int) -> list[tuple]:
    """Return a group's guesses: each rollout has its own, half by rules and half at random."""
    seed = Evaluation(Item(id=problem.id, cluster=problem.id, groups={}), 1).seed(0)
    briefing = briefing_for(problem, TsExam(start="scrambled"), seed)
    streams = zip(*(BASELINES[n](briefing, 0, seed) for n in ("baseline", "random")), strict=True)
    distinct = dict.fromkeys(guess.edits for pair in streams for guess in pair)
    return [(problem, edits, replay(briefing, edits)) for edits in [*distinct][:guesses]]


async def rollout(workers: int, name: str, guesses: list[list], **options) -> None:
    environment = Environment(workers=workers, **options)
    await environment.reset_async(name)
    for edits in guesses:
        await environment.step_async("edit", {"name": "guess", "edits": edits})
        submitted = [{"structure": "guess", "progress": "middle"}]
        await environment.step_async("submit", {"hypothesis": "none", "guesses": submitted})
    await environment.final_reward_async()


async def rate(workers: int) -> None:
    pool, problems = shared_work(workers, None).pool, load_set("train")[: IN_FLIGHT // GROUP]
    plans = [plan for group in pool.map(planned, problems, [GROUP] * IN_FLIGHT) for plan in group]
    marks = [(seconds_used(), time.perf_counter())]
    for job in [pool.submit(validate_guess, g, p.briefing.target, "fast") for p, _, g in plans]:
        job.result()
    marks.append((seconds_used(), time.perf_counter()))
    await asyncio.gather(*(rollout(workers, p.id, [[*edits]]) for p, edits, _ in plans))
    marks.append((seconds_used(), time.perf_counter()))
    for kind, (first, second, third) in zip(("processor", "clock"), zip(*marks), strict=True):  # noqa: B905
        share = (second - first) / (third - second)
        print(f"{len(plans)} episodes in flight: {share:.0%} of the bare rate, by {kind} time")


async def memory(workers: int, verdicts: int) -> None:
    """Every guess is new. The molecule is the smallest, to get through many."""
    angles = (60 + number * 1e-3 for number in count())
    for wave in range(1, -(-verdicts // (6 * IN_FLIGHT)) + 1):
        plays = [
            [[{"kind": "angle", "atoms": [1, 2, 3], "value": next(angles)}] for _ in range(6)]
            for _ in range(IN_FLIGHT)
        ]
        await asyncio.gather(*(rollout(workers, "baker-01_hcn", p, set="core") for p in plays))
        megabytes = [each.memory_info().rss // 2**20 for each in processes()]
        print(f"{wave * 6 * IN_FLIGHT} verdicts: MB of the caller and each worker: {megabytes}")


def main(workers: int = os.cpu_count() or 1, verdicts: int = 10_000) -> None:
    asyncio.run(rate(workers))
    asyncio.run(memory(workers, verdicts))


if __name__ == "__main__":
    typer.run(main)
