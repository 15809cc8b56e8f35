"""Accuracy, its interval and pass@k, from records."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import NormalDist, fmean
from typing import TypeVar

from pydantic import BaseModel

from rxneval.runs.records import Evaluation, Record

R = TypeVar("R", bound=Record)

_Z = NormalDist().inv_cdf(0.975)


class Score(BaseModel, frozen=True):
    """`accuracy` is correct / scored, and `interval` is its 95% interval."""

    total: int
    scored: int
    not_scored: int
    correct: int
    accuracy: float | None
    interval: tuple[float, float] | None


def scored_records(evaluations: Iterable[Evaluation], records: Mapping[str, R]) -> list[R]:
    return [record for _, record in _scored(evaluations, records)]


def is_correct(record: Record) -> bool:
    return record.outcome == "correct"


def score(
    evaluations: Sequence[Evaluation],
    records: Mapping[str, R],
    counts_as_correct: Callable[[R], bool] = is_correct,
) -> Score:
    """Score the evaluations of a run, or of one row of a table. No record means not scored."""
    clusters = defaultdict(list)
    for evaluation, record in _scored(evaluations, records):
        clusters[evaluation.item.cluster].append(counts_as_correct(record))
    counts = [(sum(marks), len(marks)) for marks in clusters.values()]
    correct, scored = sum(hits for hits, _ in counts), sum(size for _, size in counts)
    return Score(
        total=len(evaluations),
        scored=scored,
        not_scored=len(evaluations) - scored,
        correct=correct,
        accuracy=correct / scored if scored else None,
        interval=clustered_interval(counts) if scored else None,
    )


def wilson_interval(share: float, size: float) -> tuple[float, float]:
    """Wilson, J. Am. Stat. Assoc. 22, 209 (1927)."""
    weight = _Z**2 / size
    centre = (share + weight / 2) / (1 + weight)
    half = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return (centre - half if share > 0 else 0.0, centre + half if share < 1 else 1.0)


def clustered_interval(counts: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """Return Wilson's interval at the effective sample size, from each cluster's (correct, size).

    The design effect is kept between 1 and that of clusters whose members always agree, which is
    also taken when the data show no spread. Clusters of one give the plain interval.
    """
    total = sum(size for _, size in counts)
    share = sum(hits for hits, _ in counts) / total
    effect = sum(size**2 for _, size in counts) / total
    if 0 < share < 1 and len(counts) > 1:
        spread = sum((hits - share * size) ** 2 for hits, size in counts)
        variance = spread / total**2 * len(counts) / (len(counts) - 1)
        independent_variance = share * (1 - share) / (total - 1)
        effect = min(effect, max(1.0, variance / independent_variance))
    return wilson_interval(share, total / effect)


class PassAtK(BaseModel, frozen=True):
    """The chance that at least one of k tries is correct, over the items with all tries scored."""

    items: int
    by_k: dict[int, float]


def pass_at_k(evaluations: Sequence[Evaluation], records: Mapping[str, Record]) -> PassAtK:
    """The unbiased estimator. Chen et al., arXiv:2107.03374 (2021)."""
    repeats = max((evaluation.repeat for evaluation in evaluations), default=0)
    tries = defaultdict(list)
    for evaluation, record in _scored(evaluations, records):
        tries[evaluation.item.id].append(is_correct(record))
    misses = [marks.count(False) for marks in tries.values() if len(marks) == repeats]
    by_k = {
        k: fmean(1 - math.comb(missed, k) / math.comb(repeats, k) for missed in misses)
        for k in (range(1, repeats + 1) if misses else ())
    }
    return PassAtK(items=len(misses), by_k=by_k)


def _scored(
    evaluations: Iterable[Evaluation], records: Mapping[str, R]
) -> list[tuple[Evaluation, R]]:
    pairs = ((e, records[e.id]) for e in evaluations if e.id in records)
    return [(evaluation, record) for evaluation, record in pairs if record.is_scored]
