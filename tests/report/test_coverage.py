"""Seeded simulations: how often do the report's 95% intervals hold the truth?"""

from statistics import fmean

import numpy as np
import pytest

from rxneval.runs.scores import clustered_interval, paired_interval

TRIALS = 2000
# Clusters, their smallest and largest size, and the beta distribution of their chances of success.
DESIGNS = {
    "19 reactions": (19, 1, 1, (2, 1)),
    "78 reactions": (78, 1, 1, (2, 1)),
    "78 reactions, 3 repeats that mostly agree": (78, 3, 3, (0.4, 0.2)),
    "78 reactions, 7 models pooled": (78, 7, 7, (1, 0.5)),
    "40 reactions, 1 to 18 failed guesses": (40, 1, 18, (3, 1)),
    "20 articles of 10 questions": (20, 10, 10, (2, 3)),
    "305 figures of 10 questions, near the ceiling": (305, 10, 10, (9, 1)),
}


def draw(design):
    clusters, smallest, largest, (alpha, beta) = DESIGNS[design]
    rng = np.random.default_rng(0)
    sizes = rng.integers(smallest, largest + 1, (TRIALS, clusters))
    return rng, sizes, rng.beta(alpha, beta, sizes.shape), alpha / (alpha + beta)


def coverage(interval, values, sizes, truth):
    trials = zip(values.tolist(), sizes.tolist(), strict=True)
    ends = (interval(list(zip(*trial, strict=True))) for trial in trials)
    covered = fmean(low <= truth <= high for low, high in ends)
    print(f"coverage {covered:.1%}")
    return covered


@pytest.mark.parametrize("design", DESIGNS)
def test_the_interval_of_a_score_covers_the_truth(design):
    rng, sizes, chances, truth = draw(design)
    hits = rng.binomial(sizes, chances)
    assert 0.92 <= coverage(clustered_interval, hits, sizes, truth) <= 0.98


@pytest.mark.parametrize("loss", [0, 0.2])
@pytest.mark.parametrize("design", DESIGNS)
def test_the_interval_of_a_paired_difference_covers_the_truth(design, loss):
    rng, sizes, chances, truth = draw(design)
    weaker = chances * (1 - rng.uniform(0, 2 * loss, sizes.shape))
    gaps = rng.binomial(sizes, chances) - rng.binomial(sizes, weaker)
    assert 0.92 <= coverage(paired_interval, gaps, sizes, truth * loss) <= 0.98


def test_the_simulation_catches_an_interval_that_ignores_clusters():
    rng, sizes, chances, truth = draw("78 reactions, 3 repeats that mostly agree")

    def naive(clusters):
        hits, total = map(sum, zip(*clusters, strict=True))
        return clustered_interval([(1, 1)] * hits + [(0, 1)] * (total - hits))

    assert coverage(naive, rng.binomial(sizes, chances), sizes, truth) < 0.9


def test_runs_that_never_disagree_are_not_proved_equal():
    low, high = paired_interval([(0, 1)] * 20)
    assert low < -0.05 < 0.05 < high
