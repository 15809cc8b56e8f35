"""The environment's throughput relative to plain `validate_guess`, and its memory over a long run.

Both validate the same guesses on the same workers. The environment also generates each start,
builds each guess and writes its feedback. Processor time includes the caller and the workers.
"""

import asyncio
import math
import os
import time
from itertools import count

import psutil
import typer

from rxneval import Environment, validate_guess
from rxneval.runs.records import Evaluation, Item
from rxneval.ts.exam import TsExam
from rxneval.ts.players.built_in import PROPOSERS
from rxneval.ts.problems import load_set
from rxneval.ts.referee import replay
from rxneval.ts.starts import briefing_for
from rxneval.workers.shared import shared_work

CONCURRENT_EPISODES = 256
GROUP = 8  # rollouts of one problem and start, as in GRPO


def processes() -> list[psutil.Process]:
    return [psutil.Process(), *psutil.Process().children()]


def seconds_used() -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes())


def clocks() -> dict[str, float]:
    return {"processor": seconds_used(), "clock": time.perf_counter()}


def plan_group(problem, guesses: int) -> list[tuple]:
    """Return a group's guesses: each rollout has its own, half by rules and half at random."""
    seed = Evaluation(Item(id=problem.id, cluster=problem.id, groups={}), 1).seed(0)
    briefing = briefing_for(problem, TsExam(start="scrambled"), seed)
    streams = zip(*(PROPOSERS[n](briefing, 0, seed) for n in ("baseline", "random")), strict=True)
    distinct = dict.fromkeys(guess.edits for pair in streams for guess in pair)
    return [(problem, edits, replay(briefing, edits)) for edits in list(distinct)[:guesses]]


async def rollout(workers: int, name: str, guesses: list[list], **options) -> None:
    environment = Environment(workers=workers, **options)
    await environment.reset_async(name)
    for edits in guesses:
        await environment.step_async("edit", {"name": "guess", "edits": edits})
        submitted = [{"structure": "guess", "progress": "middle"}]
        await environment.step_async("submit", {"hypothesis": "none", "guesses": submitted})
    await environment.final_reward_async()


async def measure_throughput(workers: int) -> None:
    pool, problems = (
        shared_work(workers, None).pool,
        load_set("train")[: CONCURRENT_EPISODES // GROUP],
    )
    plans = [
        plan
        for group in pool.map(plan_group, problems, [GROUP] * CONCURRENT_EPISODES)
        for plan in group
    ]
    start = clocks()
    jobs = [
        pool.submit(validate_guess, guess, problem.briefing.target, "fast")
        for problem, _, guess in plans
    ]
    for job in jobs:
        job.result()
    middle = clocks()
    await asyncio.gather(*(rollout(workers, p.id, [list(edits)]) for p, edits, _ in plans))
    end = clocks()
    for kind in start:
        ratio = (middle[kind] - start[kind]) / (end[kind] - middle[kind])
        print(f"{len(plans)} concurrent episodes: {ratio:.0%} of the plain rate, by {kind} time")


async def measure_memory(workers: int, verdicts: int) -> None:
    """Every guess is new. The molecule is the smallest, to get through many."""
    angles = (60 + number * 1e-3 for number in count())
    for wave in range(1, math.ceil(verdicts / (6 * CONCURRENT_EPISODES)) + 1):
        plays = [
            [[{"kind": "angle", "atoms": [1, 2, 3], "value": next(angles)}] for _ in range(6)]
            for _ in range(CONCURRENT_EPISODES)
        ]
        await asyncio.gather(*(rollout(workers, "baker-01_hcn", p, set="core") for p in plays))
        megabytes = [process.memory_info().rss // 2**20 for process in processes()]
        print(f"{wave * 6 * CONCURRENT_EPISODES} verdicts: MB of each process: {megabytes}")


def main(workers: int = os.cpu_count() or 1, verdicts: int = 10_000) -> None:
    asyncio.run(measure_throughput(workers))
    asyncio.run(measure_memory(workers, verdicts))


if __name__ == "__main__":
    typer.run(main)
