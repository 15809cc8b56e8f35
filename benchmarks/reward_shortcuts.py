"""What reward does the environment give to players that use no chemistry, in 18 guesses?"""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, islice

import numpy as np
import typer

from rxneval import Environment, Observation

Edits = list[dict]
GUESSES, SMALLEST = 18, 120


def bonds_in_prompt(observation: Observation, heading: str) -> list[list[int]]:
    line = re.search(f"^Bonds {heading}: (.*)", observation.text, re.MULTILINE)[1]
    return [[int(a), int(b)] for a, b in re.findall(r"(\d+)-[A-Za-z]+(\d+)", line)]


def bonds(pairs: list[list[int]], lengths_angstrom) -> Edits:
    values = np.broadcast_to(lengths_angstrom, len(pairs)).tolist()
    return [{"kind": "bond", "atoms": p, "value": v} for p, v in zip(pairs, values, strict=True)]


def unchanged(start: Observation, rng: np.random.Generator) -> Iterator[Edits]:
    while True:
        yield []


def noise(start: Observation, rng: np.random.Generator) -> Iterator[Edits]:
    """Change three random distances by up to 0.8 Å."""
    rows = re.findall(r"^[A-Za-z]+\d+((?: +-?\d+\.\d+){3})$", start.text, re.MULTILINE)
    points = np.array([row.split() for row in rows], float)
    while True:
        pairs = np.array([rng.choice(len(points), 2, replace=False) for _ in range(3)])
        now = np.linalg.norm(np.subtract(*points[pairs.T]), axis=1)
        yield bonds((pairs + 1).tolist(), np.maximum(now + rng.uniform(-0.8, 0.8, 3), 0.9))


def listed_bonds(start: Observation, rng: np.random.Generator) -> Iterator[Edits]:
    """Give all the listed bonds one length, from 1.3 to 2.4 Å, and set no angle."""
    for length in rng.permutation(np.linspace(1.3, 2.4, GUESSES)):
        yield bonds(bonds_in_prompt(start, "formed") + bonds_in_prompt(start, "broken"), length)


def reward(player, workers: int | None, problem: str, seed: int) -> float:
    environment = Environment(workers=workers)
    start = environment.reset(problem, seed)
    for edits in islice(player(start, np.random.default_rng(seed)), GUESSES):
        environment.step("edit", {"name": "guess", "edits": edits})
        guesses = [{"structure": "guess", "progress": "middle"}]
        if environment.step("submit", {"hypothesis": "none", "guesses": guesses}).done:
            break
    return environment.final_reward()


def main(episodes: int = 40, workers: int | None = None) -> None:
    """Small problems are the easiest, so they get a sample of their own."""
    by_size = [
        problem["id"] for problem in sorted(Environment().problems, key=lambda p: p["atoms"])
    ]
    groups = {f"smallest {SMALLEST}": by_size[:SMALLEST], "others": by_size[SMALLEST:]}
    for player in (unchanged, noise, listed_bonds):
        for name, group in groups.items():
            sample = np.random.default_rng(0).choice(group, episodes, replace=False).tolist()
            with ThreadPoolExecutor(16) as threads:
                earned = sum(threads.map(partial(reward, player, workers), sample, count()))
            print(f"{player.__name__}, {name}: {earned:.0f} of {episodes}", flush=True)


if __name__ == "__main__":
    typer.run(main)
