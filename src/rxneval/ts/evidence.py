"""Measurements of a guess and of its validation. None of them uses the reference."""

import numpy as np
from pydantic import BaseModel

from rxneval.chem.bonds.changes import BondChanges, changes_between_graphs
from rxneval.chem.bonds.graph import BondGraph, graph_of_structure, partners
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.editing.contacts import (
    MAX_DESCRIBED,
    Contact,
    DistortedAngle,
    MovedBond,
    distorted_angles,
    moved_bonds,
    short_contacts,
)
from rxneval.chem.editing.measure import internal_coordinate
from rxneval.chem.structure import HARTREE_KCAL_MOL, Array, Structure, superposed
from rxneval.qc.endpoints import EndpointMatch
from rxneval.qc.verdict import Trace, Verdict
from rxneval.ts.conformation import Conformation
from rxneval.ts.problems import Briefing

_PROFILE_POINTS_PER_SIDE = 5
_MODE_ATOMS = 5

Pair = tuple[int, int]  # atoms numbered from 1


class KeyDistance(BaseModel, frozen=True):
    """A bond that the reaction changes, followed from the start to the two ends of the path."""

    atoms: Pair
    change: str  # formed, broken or order
    reactant_angstrom: float
    guess_angstrom: float
    optimized_angstrom: float | None = None
    ends_angstrom: tuple[float, ...] = ()
    mode_stretch: float | None = None  # change of the distance along the unit imaginary mode


class KeyAngle(BaseModel, frozen=True):
    """The angle in the guess between a forming bond and the bond that it replaces."""

    atoms: tuple[int, int, int]
    degrees: float


class Evidence(BaseModel, frozen=True):
    """The measurements that feedback and the report show for one guess."""

    key_distances: tuple[KeyDistance, ...]
    short_contacts: tuple[Contact, ...]  # in the guess
    bonds_lost_in_guess: tuple[Pair, ...]  # bonds that the reaction keeps
    moved_bonds: tuple[MovedBond, ...] = ()  # in the guess, of those that the reaction keeps
    distorted_angles: tuple[DistortedAngle, ...] = ()  # in the guess, between bonds that stay
    key_angles: tuple[KeyAngle, ...] = ()
    stray_changes: BondChanges | None = None  # after optimisation, outside the reaction
    mode_shares: tuple[tuple[int, float], ...] = ()  # the atoms that the mode moves most
    profile_kcal_mol: tuple[float, ...] = ()  # the thinned IRC, relative to the saddle
    end_energies_kcal_mol: tuple[float, ...] = ()  # relative to the saddle
    end_changes: tuple[BondChanges, ...] = ()  # each endpoint's bonds, against the reactant's
    conformation: Conformation | None = None  # of a saddle that is only too high


def gather_evidence(briefing: Briefing, guess: Structure, trace: Trace) -> Evidence:
    """Measure a guess, and those results of its validation that `trace` contains."""
    reactant = briefing.reactant
    graph = graph_of_structure(reactant)
    saddle = trace.optimized
    saddle_hartree = saddle.energy_hartree if saddle else 0.0
    order_changes = [change[:2] for change in briefing.order_changes]
    distorted = distorted_angles(guess, reactant, briefing.formed + briefing.broken, order_changes)
    return Evidence(
        key_distances=key_distances(briefing.changes, guess, trace, reactant),
        short_contacts=tuple(short_contacts(guess, reactant, briefing.formed)[:MAX_DESCRIBED]),
        bonds_lost_in_guess=_stray_changes(briefing, graph, guess).broken,
        moved_bonds=tuple(moved_bonds(guess, reactant, briefing.broken)),
        distorted_angles=tuple(distorted[:MAX_DESCRIBED]),
        key_angles=_key_angles(briefing, guess),
        stray_changes=_stray_changes(briefing, graph, saddle.structure) if saddle else None,
        mode_shares=() if trace.imaginary_mode is None else _mode_shares(trace.imaginary_mode),
        profile_kcal_mol=tuple(
            _kcal_mol(energy - saddle_hartree) for energy in _thinned_energies(trace)
        ),
        end_energies_kcal_mol=tuple(
            _kcal_mol(end.energy_hartree - saddle_hartree) for end in trace.ends
        ),
        end_changes=tuple(
            changes_between_graphs(graph, graph_of_structure(end.structure)) for end in trace.ends
        ),
    )


def rmsd_angstrom(briefing: Briefing, guess: Structure, saddle: Structure) -> float:
    """Return the RMSD after alignment, over the heavy atoms and the hydrogens that react."""
    reacting = {atom - 1 for pair in briefing.formed + briefing.broken for atom in pair}
    atoms = [i for i, number in enumerate(guess.numbers) if number != 1 or i in reacting]
    fixed = saddle.coordinates_angstrom[atoms]
    shifts = superposed(guess.coordinates_angstrom[atoms], fixed) - fixed
    return round(float(np.sqrt((shifts**2).sum() / len(atoms))), 3)


def reword_mismatch(briefing: Briefing, verdict: Verdict) -> Verdict:
    """Describe wrong endpoints by the briefing's bonds, which the validator does not know."""
    if verdict.stage != "endpoint_matching":
        return verdict
    first, second = (end.structure for end in verdict.trace.ends)
    match = EndpointMatch(briefing.target, (first, second))
    if match.passed:  # the bonds are right, so the message is about something else
        return verdict
    before, after = map(ReactionMatcher(briefing.target).significant, briefing.graphs)
    return verdict.model_copy(update={"message": match.explain((before, after))})


def key_distances(
    step: BondChanges, guess: Structure, trace: Trace, reactant: Structure | None = None
) -> tuple[KeyDistance, ...]:
    """Measure each changing bond at every stage. With no `reactant`, its distance there is NaN."""
    changes = [("formed", pair) for pair in step.formed]
    changes += [("broken", pair) for pair in step.broken]
    changes += [("order", change[:2]) for change in step.order_changes]
    saddle, mode = trace.optimized, trace.imaginary_mode
    return tuple(
        KeyDistance(
            atoms=pair,
            change=change,
            reactant_angstrom=_distance(reactant, pair) if reactant else np.nan,
            guess_angstrom=_distance(guess, pair),
            optimized_angstrom=_distance(saddle.structure, pair) if saddle else None,
            ends_angstrom=tuple(_distance(end.structure, pair) for end in trace.ends),
            mode_stretch=_stretch(saddle.structure, mode, pair)
            if saddle and mode is not None
            else None,
        )
        for change, pair in changes
    )


def _key_angles(briefing: Briefing, guess: Structure) -> tuple[KeyAngle, ...]:
    """Return the X–H–Y angle of a transfer, and the angle of attack on an atom or a π bond."""
    weakened = [change[:2] for change in briefing.order_changes if change[3] < change[2]]

    def replaced_partners(centre: int) -> list[int]:
        """Return the atoms that leave the centre, or else one whose bond to it is weakened."""
        return partners(centre, briefing.broken) or partners(centre, weakened)[:1]

    triples = [
        (incoming, centre, other)
        for pair in briefing.formed
        for incoming, centre in (pair, pair[::-1])
        for other in replaced_partners(centre)
    ]
    points = guess.coordinates_angstrom
    return tuple(
        KeyAngle(atoms=atoms, degrees=round(internal_coordinate(points[np.subtract(atoms, 1)]), 1))
        for atoms in triples
    )


def _span(vectors: Array, pair: Pair) -> Array:
    return vectors[pair[1] - 1] - vectors[pair[0] - 1]


def _distance(structure: Structure, pair: Pair) -> float:
    return round(float(np.linalg.norm(_span(structure.coordinates_angstrom, pair))), 3)


def _stretch(saddle: Structure, mode: Array, pair: Pair) -> float:
    along = _span(saddle.coordinates_angstrom, pair)
    return round(float(_span(mode, pair) @ along / np.linalg.norm(along)), 2) + 0.0


def _stray_changes(briefing: Briefing, reactant: BondGraph, structure: Structure) -> BondChanges:
    reacting = briefing.changes.formed_bonds | briefing.changes.broken_bonds
    after = graph_of_structure(structure)
    return changes_between_graphs(reactant.without(reacting), after.without(reacting))


def _mode_shares(mode: Array) -> tuple[tuple[int, float], ...]:
    shares = (mode**2).sum(axis=1).round(2)
    largest = np.argsort(-shares, kind="stable")[:_MODE_ATOMS]
    return tuple((int(atom) + 1, float(shares[atom])) for atom in largest if shares[atom] > 0)


def _thinned_energies(trace: Trace) -> list[float]:
    if not trace.path:
        return []
    sides = (0, trace.saddle_index), (trace.saddle_index, len(trace.path) - 1)
    positions = np.concatenate([np.linspace(*side, _PROFILE_POINTS_PER_SIDE + 1) for side in sides])
    return [trace.path[index].energy_hartree for index in np.unique(positions.round().astype(int))]


def _kcal_mol(energy_hartree: float) -> float:
    return round(energy_hartree * HARTREE_KCAL_MOL, 1) + 0.0  # adding zero turns -0.0 into 0.0
