"""All scores, confidence intervals and paired differences. No other module computes them."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import NormalDist, fmean
from typing import TypeVar

from pydantic import BaseModel

from rxneval.runs.records import Evaluation, Record

R = TypeVar("R", bound=Record)
K = TypeVar("K")
# Each evaluation, with its record if it was scored. The trials of several runs may be pooled.
Trials = Sequence[tuple[Evaluation, R | None]]

_Z = NormalDist().inv_cdf(0.975)


class Score(BaseModel, frozen=True):
    """`accuracy` is correct / scored, and `interval` is its 95% interval."""

    total: int
    scored: int
    not_scored: int
    correct: int
    accuracy: float | None
    interval: tuple[float, float] | None


def trials_of(evaluations: Iterable[Evaluation], records: Mapping[str, R]) -> Trials[R]:
    """Pair each evaluation with its record, or with None if it was not scored."""
    trials = []
    for evaluation in evaluations:
        record = records.get(evaluation.id)
        trials.append((evaluation, record if record and record.is_scored else None))
    return trials


def scored_records(evaluations: Iterable[Evaluation], records: Mapping[str, R]) -> list[R]:
    return [record for _, record in trials_of(evaluations, records) if record]


def is_correct(record: Record) -> bool:
    return record.outcome == "correct"


def score(
    evaluations: Sequence[Evaluation],
    records: Mapping[str, R],
    counts_as_correct: Callable[[R], bool] = is_correct,
) -> Score:
    """Score the evaluations of a run, or of one row of a table. No record means not scored."""
    return share(trials_of(evaluations, records), lambda record: [counts_as_correct(record)])


def share(trials: Trials[R], checks_of: Callable[[R], Sequence[bool]]) -> Score:
    """Return the share of true values. `checks_of` gives any number of them for a record."""
    return shares(trials, checks_of, [True])[True]


def shares(
    trials: Trials[R], categories_of: Callable[[R], Sequence[K]], categories: Iterable[K]
) -> dict[K, Score]:
    """Return the share of each category. `categories_of` gives any number of them for a record."""
    clusters: dict[str, Counter[K]] = defaultdict(Counter)
    not_scored = 0
    for evaluation, record in trials:
        if record is None:
            not_scored += 1
        elif observed := categories_of(record):
            clusters[evaluation.item.cluster].update(observed)
    scores = {}
    for category in categories:
        counts = [(counter[category], counter.total()) for counter in clusters.values()]
        scores[category] = _score(counts, not_scored)
    return scores


def _score(counts: Sequence[tuple[int, int]], not_scored: int = 0) -> Score:
    correct, scored = sum(hits for hits, _ in counts), sum(size for _, size in counts)
    return Score(
        total=scored + not_scored,
        scored=scored,
        not_scored=not_scored,
        correct=correct,
        accuracy=correct / scored if scored else None,
        interval=clustered_interval(counts) if scored else None,
    )


def wilson_interval(share: float, size: float) -> tuple[float, float]:
    """Return the 95% interval of a proportion. Wilson, J. Am. Stat. Assoc. 22, 209 (1927)."""
    weight = _Z**2 / size
    centre = (share + weight / 2) / (1 + weight)
    half_width = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    low = centre - half_width if share > 0 else 0.0
    high = centre + half_width if share < 1 else 1.0
    return low, high


def clustered_interval(counts: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """Return Wilson's interval at the effective sample size, from each cluster's (correct, size).

    The design effect is kept between 1 and that of clusters whose members always agree, which is
    also taken when the data show no spread. Clusters of one give the plain interval.
    """
    total = sum(size for _, size in counts)
    share = sum(hits for hits, _ in counts) / total
    design_effect = sum(size**2 for _, size in counts) / total
    if 0 < share < 1 and len(counts) > 1:
        squares = sum((hits - share * size) ** 2 for hits, size in counts)
        variance = squares / total**2 * len(counts) / (len(counts) - 1)
        independent_variance = share * (1 - share) / (total - 1)
        design_effect = min(design_effect, max(1.0, variance / independent_variance))
    return wilson_interval(share, total / design_effect)


class PassAtK(BaseModel, frozen=True):
    """The chance that at least one of k tries is correct, over the items with all tries scored."""

    items: int
    by_k: dict[int, float]


def pass_at_k(evaluations: Sequence[Evaluation], records: Mapping[str, Record]) -> PassAtK:
    """Return the unbiased estimate of pass@k. Chen et al., arXiv:2107.03374 (2021)."""
    repeats = max((evaluation.repeat for evaluation in evaluations), default=0)
    results_by_item = _fully_scored_items(trials_of(evaluations, records))
    failures = [results.count(False) for results in results_by_item.values()]
    by_k = {}
    if failures:
        for k in range(1, repeats + 1):
            by_k[k] = fmean(1 - math.comb(count, k) / math.comb(repeats, k) for count in failures)
    return PassAtK(items=len(failures), by_k=by_k)


def any_repeat(trials: Trials[R]) -> Score:
    """Return pass@K for all K repeats, with its interval."""
    return _score([(any(results), 1) for results in _fully_scored_items(trials).values()])


def on_shared_items(runs: Sequence[Trials[R]]) -> list[Trials[R]]:
    """Limit each run to the items that all of the runs scored in every repeat."""
    shared = set.intersection(*(set(_fully_scored_items(trials)) for trials in runs))
    return [[trial for trial in trials if trial[0].item.id in shared] for trials in runs]


def paired_difference(
    first: Trials[R], second: Trials[R], passes: Callable[[R], bool] = is_correct
) -> tuple[float, tuple[float, float]]:
    """Return first minus second, and its 95% interval. Get the trials from `on_shared_items`."""
    first_results, second_results = (
        _fully_scored_items(first, passes),
        _fully_scored_items(second, passes),
    )
    differences = defaultdict(list)
    for item, cluster in {
        evaluation.item.id: evaluation.item.cluster for evaluation, _ in first
    }.items():
        differences[cluster].append(fmean(first_results[item]) - fmean(second_results[item]))
    clusters = [(math.fsum(values), len(values)) for values in differences.values()]
    return math.fsum(total for total, _ in clusters) / len(first_results), paired_interval(clusters)


def paired_interval(clusters: Sequence[tuple[float, int]]) -> tuple[float, float]:
    """Return the 95% interval of a mean difference, from each cluster's (summed difference, size).

    Agresti and Min, Stat. Med. 24, 729 (2005), with a cluster-robust variance and Student's t.
    Their two added items keep the width above zero when the runs never disagree.
    """
    from scipy.special import stdtrit  # slow to load, and only comparisons need it

    if len(clusters) < 2:
        return -1.0, 1.0
    size = sum(items for _, items in clusters) + 2
    centre = sum(difference for difference, _ in clusters) / size
    squares = sum((difference - centre * items) ** 2 for difference, items in clusters)
    squares += 1 + 2 * centre**2  # half an item at +1, half at -1, and one at 0
    half_width = float(stdtrit(len(clusters) - 1, 0.975)) * math.sqrt(squares) / size
    return max(centre - half_width, -1.0), min(centre + half_width, 1.0)


def _fully_scored_items(
    trials: Trials[R], passes: Callable[[R], bool] = is_correct
) -> dict[str, list[bool]]:
    """Return whether each repeat was correct, for the items whose repeats were all scored."""
    incomplete = {evaluation.item.id for evaluation, record in trials if record is None}
    results = defaultdict(list)
    for evaluation, record in trials:
        if record and evaluation.item.id not in incomplete:
            results[evaluation.item.id].append(passes(record))
    return results
