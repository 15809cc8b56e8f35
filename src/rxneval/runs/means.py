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
    trials: Trials[R], measure: Callable[[R], float | None], least: float = 0
) -> Mean | None:
    """The quantity cannot be below `least`, and so neither can its interval."""
    values = _values(trials, measure).items()
    return _clustered(((cluster, each) for (cluster, _), own in values for each in own), least)


def paired_mean(
    first: Trials[R], second: Trials[R], measure: Callable[[R], float | None]
) -> Mean | None:
    """Return the first run's excess, over the items on which both have the quantity."""
    ours, theirs = _values(first, measure), _values(second, measure)
    return _clustered(
        (key[0], fmean(ours[key]) - fmean(theirs[key])) for key in ours if key in theirs
    )


def _values(
    trials: Trials[R], measure: Callable[[R], float | None]
) -> dict[tuple[str, str], list[float]]:
    found = defaultdict(list)
    for evaluation, record in trials:
        if record and (value := measure(record)) is not None:
            found[evaluation.item.cluster, evaluation.item.id].append(value)
    return found


def _clustered(values: Iterable[tuple[str, float]], least: float = -math.inf) -> Mean | None:
    from scipy.special import stdtrit  # slow to load

    clusters = defaultdict(list)
    for cluster, value in values:
        clusters[cluster].append(value)
    if not (count := sum(map(len, clusters.values()))):
        return None
    mean, degrees = sum(map(sum, clusters.values())) / count, len(clusters) - 1
    if not degrees:
        return Mean(count=count, mean=mean, interval=None)
    spread = sum((sum(own) - mean * len(own)) ** 2 for own in clusters.values())
    half = float(stdtrit(degrees, 0.975)) * math.sqrt(spread * len(clusters) / degrees) / count
    return Mean(count=count, mean=mean, interval=(max(mean - half, least), mean + half))
