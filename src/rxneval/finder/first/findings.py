"""What failed attempts say about a reaction."""

from collections import Counter
from collections.abc import Sequence

from rdkit import Chem

from rxneval.chem.reaction import Reaction, canonical_smiles
from rxneval.chem.structure import HARTREE_KCAL_MOL, Structure
from rxneval.finder.first.attempts import AttemptResult
from rxneval.qc.search.drive import highest_peak
from rxneval.qc.verdict import Frame, Verdict

# A bump below this is the noise of a loosely relaxed path.
_FLAT_KCAL_MOL = 0.5
_MAX_NAMED = 3


def explain_failure(reaction: Reaction, outcomes: Sequence[AttemptResult]) -> str:
    if not outcomes:
        return (
            "No geometry could be built with these bond changes and this stereochemistry. "
            "One step may not join these stereoisomers."
        )
    verdicts = [trial.verdict for outcome in outcomes for trial in outcome.trials]
    methods = Counter(trial.method for outcome in outcomes for trial in outcome.trials)
    tried = ", ".join(f"{count} by {method}" for method, count in methods.items())
    lines = [f"No verified TS in {len(outcomes)} attempts (guesses: {tried or 'none'})."]
    reactant, product = reaction.canonical_smiles.split(">>")
    steps = [_molecules(verdict) for verdict in verdicts if verdict.endpoints]
    onward, backward = (
        Counter(other for step in steps if side in step for other in step)
        for side in (reactant, product)
    )
    for counts in onward, backward:
        del counts[reactant], counts[product]
    if between := onward & backward:
        lines.append(
            f"An intermediate lies on the way: {_named(between)}. A TS joins it to each side, "
            "so split the reaction there."
        )
    else:
        if onward:
            lines.append(f"The reactant leads to another product: {_named(onward)}.")
        if backward:
            lines.append(f"The product is reached from something else: {_named(backward)}.")
    if reactant != product:  # the right molecules, but other stereoisomers or another map
        lines += sorted({v.message for v in verdicts if _molecules(v) == (reactant, product)})[:1]
    flat = [path for path in _paths(outcomes) if _barrier_kcal_mol(path) < _FLAT_KCAL_MOL]
    if flat:
        slope = "downhill" if flat[0][-1].energy_hartree < flat[0][0].energy_hartree else "uphill"
        lines.append(
            f"There may be no barrier at this level: {len(flat)} of {len(_paths(outcomes))} "
            f"paths run {slope} all the way."
        )
    return " ".join(lines)


def best_top(outcomes: Sequence[AttemptResult]) -> Structure | None:
    """Return the top of the lowest path or, with no path, the first guess."""
    if tops := [highest_peak(path) for path in _paths(outcomes)]:
        return min(tops, key=lambda frame: frame.energy_hartree).structure
    return next((trial.guess for outcome in outcomes for trial in outcome.trials), None)


def _molecules(verdict: Verdict) -> tuple[str, ...]:
    """Return the ends' SMILES without their stereochemistry."""
    read = ((smiles, Chem.MolFromSmiles(smiles)) for smiles in verdict.endpoints)
    return tuple(canonical_smiles(molecule) if molecule else smiles for smiles, molecule in read)


def _paths(outcomes: Sequence[AttemptResult]) -> list[list[Frame]]:
    return [path for outcome in outcomes for path in outcome.paths]


def _named(counts: Counter[str]) -> str:
    return " or ".join(smiles for smiles, _ in counts.most_common(_MAX_NAMED))


def _barrier_kcal_mol(path: Sequence[Frame]) -> float:
    """Return the height of the path's most prominent peak, above the valleys on both sides."""
    energies = [frame.energy_hartree for frame in path]
    return HARTREE_KCAL_MOL * max(
        energy - max(min(energies[: place + 1]), min(energies[place:]))
        for place, energy in enumerate(energies)
    )
