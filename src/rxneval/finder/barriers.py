"""The barriers and reaction energies of one step, all measured from the same reactants."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher, bond_name
from rxneval.chem.structure import kcal_mol
from rxneval.finder.attempts import AttemptResult
from rxneval.finder.first_ts import result_of_search
from rxneval.finder.request import FindRequest
from rxneval.finder.result import (
    Energetics,
    Energies,
    MeasuredSpecies,
    OtherSaddle,
    SearchResult,
    Stereoisomer,
)
from rxneval.finder.species import Saddle, Step
from rxneval.qc.verdict import Verdict


class _Groups(NamedTuple):
    """The species whose energies are summed and compared."""

    reactants: Sequence[MeasuredSpecies]
    saddle: Sequence[MeasuredSpecies]
    products: Sequence[MeasuredSpecies]


def result_of_step(
    request: FindRequest, kelvin: float, step: Step, outcomes: list[AttemptResult]
) -> SearchResult:
    """Return the result of a step, with the barrier of each stereoisomer's lowest TS."""
    by_isomer: dict[str, list[Saddle]] = {}
    for saddle in step.saddles:
        by_isomer.setdefault(saddle.isomer, []).append(saddle)
    best, *other_conformers = by_isomer[step.saddles[0].isomer]

    def as_other_saddle(saddle: Saddle) -> OtherSaddle:
        return OtherSaddle(
            energy_hartree=saddle.species.energy_hartree,
            above_kcal_mol=kcal_mol(saddle.species.energy_hartree - best.species.energy_hartree),
            ts_xyz=saddle.species.xyz,
            endpoints=saddle.trial.verdict.endpoints,
        )

    isomers = []
    for conformers in by_isomer.values():
        saddle = conformers[0]
        lowest = _Groups(step.reactants, [saddle.species], step.products)
        free = _corrected_differences(_free_energy, lowest)
        isomers.append(
            Stereoisomer(
                barrier_kcal_mol=_energy_differences(lowest).forward_barrier_kcal_mol,
                free_energy_barrier_kcal_mol=free.forward_barrier_kcal_mol if free else None,
                isotopes=saddle.species.isotopes,
                **dict(as_other_saddle(saddle)),
            )
        )
    lowest = _Groups(step.reactants, [best.species], step.products)
    electronic, free = _energy_differences(lowest), _corrected_differences(_free_energy, lowest)
    on_path = _Groups(step.ends[:1], [best.species], step.ends[1:])
    with_zpe = _corrected_differences(_with_zpe, lowest)
    verdict, significant = best.trial.verdict, ReactionMatcher(request.reaction).significant
    before, after = (significant(graph_of_structure(end.structure)) for end in verdict.trace.ends)
    return result_of_search(
        request,
        verdict,
        outcomes,
        level=step.level,
        energy_hartree=best.species.energy_hartree,
        ts_xyz=best.species.xyz,
        imaginary_cm1=best.imaginary_cm1,
        guess=best.trial.guess,
        transition_state=best.species,
        bonds_formed=[bond_name(before, pair) for pair in sorted(after.bonds - before.bonds)],
        bonds_broken=[bond_name(before, pair) for pair in sorted(before.bonds - after.bonds)],
        zero="separated" if step.are_apart[0] else "complex",
        barrier_kcal_mol=isomers[0].barrier_kcal_mol,
        free_energy_barrier_kcal_mol=isomers[0].free_energy_barrier_kcal_mol,
        reaction_energy_kcal_mol=electronic.reaction_energy_kcal_mol,
        reaction_free_energy_kcal_mol=free.reaction_energy_kcal_mol if free else None,
        temperature_kelvin=kelvin,
        stereoisomers=isomers,
        reactants=step.reactants,
        products=step.products,
        other_conformers=[as_other_saddle(saddle) for saddle in other_conformers],
        energies=Energies(
            endpoints=_energy_differences(on_path) if step.ends else None,
            endpoints_with_zpe=_corrected_differences(_with_zpe, on_path) if step.ends else None,
            separated=electronic if all(step.are_apart) else None,
            separated_with_zpe=with_zpe if all(step.are_apart) else None,
        ),
    )


def result_of_minima(
    request: FindRequest, kelvin: float, step: Step, outcomes: list[AttemptResult]
) -> SearchResult:
    """Return the result of a step that has a path with no barrier."""
    sides = step.reactants, step.products
    verdict = Verdict(
        passed=False,
        stage="ts_optimization",
        message=f"A path joins the two sides, and {request.engine.label} has no barrier on it.",
        endpoints=tuple(".".join(species.smiles for species in side) for side in sides),
    )
    # The reactants stand in for the TS, so only the reaction energies are of use.
    groups = _Groups(step.reactants, step.reactants, step.products)
    free = _corrected_differences(_free_energy, groups)
    return result_of_search(
        request,
        verdict,
        outcomes,
        has_no_barrier=True,
        level=step.level,
        zero="separated" if step.are_apart[0] else "complex",
        reaction_energy_kcal_mol=_energy_differences(groups).reaction_energy_kcal_mol,
        reaction_free_energy_kcal_mol=free.reaction_energy_kcal_mol if free else None,
        temperature_kelvin=kelvin,
        reactants=step.reactants,
        products=step.products,
    )


def _energy_differences(groups: _Groups) -> Energetics:
    return _differences([sum(species.energy_hartree for species in group) for group in groups])


def _corrected_differences(
    energy_of: Callable[[MeasuredSpecies], float | None], groups: _Groups
) -> Energetics | None:
    """Return the differences in a corrected energy, or None if any species lacks it."""
    totals_hartree = []
    for group in groups:
        energies = [energy_of(species) for species in group]
        if None in energies:
            return None
        totals_hartree.append(sum(energy for energy in energies if energy is not None))
    return _differences(totals_hartree)


def _with_zpe(species: MeasuredSpecies) -> float | None:
    if species.zero_point_hartree is None:
        return None
    return species.energy_hartree + species.zero_point_hartree


def _free_energy(species: MeasuredSpecies) -> float | None:
    return species.free_energy_hartree


def _differences(totals_hartree: Sequence[float]) -> Energetics:
    reactant, saddle, product = totals_hartree
    return Energetics(
        forward_barrier_kcal_mol=kcal_mol(saddle - reactant),
        reverse_barrier_kcal_mol=kcal_mol(saddle - product),
        reaction_energy_kcal_mol=kcal_mol(product - reactant),
    )
