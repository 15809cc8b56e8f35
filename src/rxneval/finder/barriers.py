"""Putting the TSs that a search has proven on one zero."""

from concurrent.futures import Executor

from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher, bond_name
from rxneval.chem.stereo import up_to_mirror_image
from rxneval.chem.structure import kcal_mol
from rxneval.finder.conformers.saddles import energy_of
from rxneval.finder.energies import Laboratory, corrected, energetics
from rxneval.finder.first.attempts import AttemptResult, TriedGuess
from rxneval.finder.first.search import result_of_search
from rxneval.finder.request import FindRequest
from rxneval.finder.result import Energies, OtherSaddle, SearchResult, Stereoisomer
from rxneval.qc.verdict import Verdict

_WITH_ZPE, _FREE = ("energy_hartree", "zero_point_hartree"), ("free_energy_hartree",)


def isomer_of(verdict: Verdict) -> str:
    return up_to_mirror_image(">>".join(verdict.endpoints))


def with_barriers(
    problem: FindRequest,
    kelvin: float,
    passes: list[TriedGuess],
    outcomes: list[AttemptResult],
    executor: Executor | None,
) -> SearchResult:
    """`passes` are distinct, and the lowest is first."""
    by_isomer: dict[str, list[Verdict]] = {}
    for trial in passes:
        by_isomer.setdefault(isomer_of(trial.verdict), []).append(trial.verdict)
    (best, *others), *_ = by_isomer.values()
    lab = Laboratory(problem, kelvin, executor)
    start, end = best.trace.ends
    reactants, is_apart = lab.side(0, problem.reaction.reactant_smiles, start)
    products, ends_apart = lab.side(1, best.endpoints[1], end)

    def listed(verdict: Verdict) -> OtherSaddle:
        above = kcal_mol(energy_of(verdict) - energy_of(best))
        return OtherSaddle(above_kcal_mol=above, **dict(verdict))

    saddles, isomers = [], []
    for verdict, *_ in by_isomer.values():
        assert verdict.trace.optimized is not None  # a pass has one
        saddles.append([lab.species("", verdict.trace.optimized, is_saddle=True)])
        lowest = reactants, saddles[-1], products
        plain, free = energetics(*lowest), corrected(_FREE, *lowest)
        isomers.append(
            Stereoisomer(
                barrier_kcal_mol=plain.forward_barrier_kcal_mol,
                free_energy_barrier_kcal_mol=free.forward_barrier_kcal_mol if free else None,
                **dict(listed(verdict)),
            )
        )
    on_path = [lab.species("", start)], saddles[0], [lab.species("", end)]
    lowest = reactants, saddles[0], products
    plain, free = energetics(*lowest), corrected(_FREE, *lowest)
    significant = ReactionMatcher(problem.reaction).significant
    before, after = (significant(graph_of_structure(each.structure)) for each in (start, end))
    outcomes[-1].gradient_calls += lab.gradient_calls
    return result_of_search(
        problem,
        best,
        outcomes,
        guess=passes[0].guess,
        bonds_formed=[bond_name(before, pair) for pair in sorted(after.bonds - before.bonds)],
        bonds_broken=[bond_name(before, pair) for pair in sorted(before.bonds - after.bonds)],
        zero="separated" if is_apart else "complex",
        barrier_kcal_mol=isomers[0].barrier_kcal_mol,
        free_energy_barrier_kcal_mol=isomers[0].free_energy_barrier_kcal_mol,
        reaction_energy_kcal_mol=plain.reaction_energy_kcal_mol,
        reaction_free_energy_kcal_mol=free and free.reaction_energy_kcal_mol,
        temperature_kelvin=kelvin,
        stereoisomers=isomers,
        reactants=reactants,
        products=products,
        other_conformers=[listed(verdict) for verdict in others],
        energies=Energies(
            endpoints=energetics(*on_path),
            endpoints_with_zpe=corrected(_WITH_ZPE, *on_path),
            separated=plain if is_apart and ends_apart else None,
            separated_with_zpe=corrected(_WITH_ZPE, *lowest) if is_apart and ends_apart else None,
        ),
    )
