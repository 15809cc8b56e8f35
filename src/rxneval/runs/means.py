"""The mean of a quantity that only some records have, such as the tokens until a pass."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import fmean

from pydantic import BaseModel

from rxneval.runs.scores import R, Trials


class Mean(BaseModel, frozen=True):
    """`interval` is Student's 95% interval with a cluster-robust variance. One cluster has none."""

    count: int
    mean: float
    interval: tuple[float, float] | None


def mean_of(
    trials: Trials[R], measure: Callable[[R], float | None], minimum: float = 0
) -> Mean | None:
    """Return the mean of `measure`, or None if no record has it.

    `minimum` is the lowest value that the quantity can have, and limits the interval.
    """
    samples = []
    for (cluster, _), values in _values_by_item(trials, measure).items():
        samples += [(cluster, value) for value in values]
    return _clustered_mean(samples, minimum)


def paired_mean(
    first: Trials[R], second: Trials[R], measure: Callable[[R], float | None]
) -> Mean | None:
    """Return the mean of first minus second, over the items on which both have the quantity."""
    first_values = _values_by_item(first, measure)
    second_values = _values_by_item(second, measure)
    differences = []
    for (cluster, item), values in first_values.items():
        if (cluster, item) in second_values:
            differences.append((cluster, fmean(values) - fmean(second_values[cluster, item])))
    return _clustered_mean(differences)


def _values_by_item(
    trials: Trials[R], measure: Callable[[R], float | None]
) -> dict[tuple[str, str], list[float]]:
    """Return the measured values, by the cluster and the id of their item."""
    values = defaultdict(list)
    for evaluation, record in trials:
        value = measure(record) if record else None
        if value is not None:
            values[evaluation.item.cluster, evaluation.item.id].append(value)
    return values


def _clustered_mean(
    samples: Iterable[tuple[str, float]], minimum: float = -math.inf
) -> Mean | None:
    from scipy.special import stdtrit  # slow to load

    clusters = defaultdict(list)
    for cluster, value in samples:
        clusters[cluster].append(value)
    count = sum(len(values) for values in clusters.values())
    if count == 0:
        return None
    mean = sum(sum(values) for values in clusters.values()) / count
    degrees_of_freedom = len(clusters) - 1
    if degrees_of_freedom == 0:
        return Mean(count=count, mean=mean, interval=None)
    squares = sum((sum(values) - mean * len(values)) ** 2 for values in clusters.values())
    t_quantile = float(stdtrit(degrees_of_freedom, 0.975))
    half_width = t_quantile * math.sqrt(squares * len(clusters) / degrees_of_freedom) / count
    interval = max(mean - half_width, minimum), mean + half_width
    return Mean(count=count, mean=mean, interval=interval)
