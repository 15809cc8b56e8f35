"""The benchmark's figures, as Markdown."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np
from cases import SIZES, Case
from measure import PEERS, TBLITE, Measurement

Column = dict[str, Measurement]  # by the case's name
Results = dict[str, Column]
Costs = dict[str, float]


def engine_costs(at_22: dict[str, Costs], chains: dict[int, Costs]) -> str:
    mean = {
        key: _mean(costs[key] for costs in at_22.values()) for key in next(iter(at_22.values()))
    }
    rows = [
        [
            title,
            f"{costs['gradient'] * 1e3:.2f}",
            f"{costs['tblite gradient'] / costs['gradient']:.1f}×",
            f"{costs['tblite short step'] / costs['short step']:.1f}×",
            f"{costs['hessian'] * 1e3:.0f}",
            f"{costs['tblite hessian'] / costs['hessian']:.0f}×",
        ]
        for title, costs in {f"22 ({len(at_22)} guesses)": mean, **chains}.items()
    ]
    header = "gradient, ms", "speed-up", "after 0.1 bohr"
    gradient, hessian = (
        _scaling_exponent(list(chains), [costs[key] for costs in chains.values()])
        for key in ("gradient", "hessian")
    )
    return (
        f"{_table(['atoms', *header, 'Hessian, ms', 'speed-up'], rows)}\n\n"
        f"A gradient grows as atoms^{gradient:.1f}, and a Hessian as atoms^{hessian:.1f}."
    )


def speed(timed: Results) -> str:
    seconds = {
        name: np.array([m.seconds for m in result.values()]) for name, result in timed.items()
    }
    rows = [
        [
            name,
            sum(result.passed for result in timed[name].values()),
            f"{_mean(result.gradient_calls for result in timed[name].values()):.0f}",
            f"{times.mean():.2f}",
            f"{seconds[TBLITE].sum() / times.sum():.1f}×",
            f"{np.median(seconds[TBLITE] / times):.1f}×",
            f"{min(seconds[peer].sum() for peer in PEERS) / times.sum():.1f}×",
            f"{_fraction_outside_engine(timed[name].values()):.0%}",
        ]
        for name, times in seconds.items()
    ]
    header = "passes", "gradients", "seconds", "total", "median", "on Sella", "outside the engine"
    return _table([f"sample of {len(seconds[TBLITE])}", *header], rows)


def solvent(timed: Results, gas: Results) -> str:
    seconds = {
        name: np.array([m.seconds for m in result.values()]) for name, result in timed.items()
    }
    rows = [
        [
            name,
            sum(
                result.passed == timed[TBLITE][case].passed for case, result in timed[name].items()
            ),
            f"{times.mean():.2f}",
            f"{seconds[TBLITE].sum() / times.sum():.1f}×",
            f"{np.median(seconds[TBLITE] / times):.1f}×",
            f"{np.median(times / [gas[name][case].seconds for case in timed[name]]):.2f}",
        ]
        for name, times in seconds.items()
    ]
    header = "same as tblite", "seconds", "total", "median", "over the gas phase"
    return _table([f"{len(seconds[TBLITE])} in water", *header], rows)


def growth(cases: list[Case], results: Results) -> str:
    rows = []
    for fewest, most, _ in SIZES:
        names = [case.name for case in cases if fewest <= case.atoms <= most]
        means = (_mean(column[name].seconds for name in names) for column in results.values())
        rows.append([f"{fewest}–{most}", len(names), *(f"{mean:.2f}" for mean in means)])
    fallbacks = sum(
        "tblite" in (m.implementation or "") for c in results.values() for m in c.values()
    )
    return (
        f"{_table(['atoms', 'guesses', *(f'{name}, seconds' for name in results)], rows)}\n\n"
        f"An SCF fell back to tblite in {fallbacks} of {len(cases) * len(results)} validations."
    )


def agreement(results: Results, moved: Column, tblite_stages: dict[str, str | None]) -> str:
    paper, fast, nudged = (
        {name: result.passed for name, result in column.items()}
        for column in (results["paper"], results["fast"], moved)
    )
    tblite = {name: stage is None for name, stage in tblite_stages.items()}
    pairs = {
        "paper against tblite's paper": (paper, tblite),
        "fast against tblite's paper": (fast, tblite),
        "fast against paper": (fast, paper),
        "paper, moved, against paper": (nudged, paper),
    }
    rows = []
    for title, (outcomes, reference) in pairs.items():
        gains = np.array([outcomes[name] - passed for name, passed in reference.items()])
        counts = Counter(gains.tolist())
        mean, margin = gains.mean(), 1.96 * gains.std(ddof=1) / np.sqrt(len(gains))
        same = f"{counts[0]} of {len(gains)} ({counts[0] / len(gains):.1%})"
        gap = f"{mean:+.1%} ({mean - margin:+.1%} to {mean + margin:+.1%})"
        rows.append([title, same, counts[1], counts[-1], gap])
    header = "same pass or fail", "passes alone", "fails alone", "difference in pass rate (95%)"
    return _table(["", *header], rows)


def accuracy(errors: dict[str, dict[str, list[float]]]) -> str:
    rows = []
    for title, by_name in errors.items():
        table = np.array(list(by_name.values()))
        worst = zip(table.max(axis=0), np.array(list(by_name))[table.argmax(axis=0)], strict=True)
        rows.append([title, len(table), *(f"{error:.0e} ({name})" for error, name in worst)])
    return _table(["largest error, au", "molecules", "energy", "gradient", "Hessian"], rows)


def resources(large: Case, largest: Measurement, memory: list[float], command: Costs) -> str:
    tenth = len(memory) // 10
    return (
        f"At {large.atoms} atoms, paper took {largest.seconds:.0f} s "
        f"({largest.stage or 'passed'}), and the worker peaked at {largest.peak_mb:.0f} MB.\n"
        f"A worker held {memory[tenth - 1]:.0f} MB after {tenth} small validations, and "
        f"{memory[-1]:.0f} MB after {len(memory)}.\n"
        f"A three-atom ts validate took {command['xtb']:.2f} s: "
        f"{command['xtb'] / command['tblite']:.2f} times tblite's."
    )


def _scaling_exponent(sizes: Sequence[int], seconds: Sequence[float]) -> float:
    return np.polyfit(np.log(sizes), np.log(seconds), 1)[0]


def _mean(values: Iterable[float]) -> float:
    return float(np.mean(list(values)))


def _fraction_outside_engine(group: Collection[Measurement]) -> float:
    return 1 - sum(result.engine_seconds for result in group) / sum(
        result.seconds for result in group
    )


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
