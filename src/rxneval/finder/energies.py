"""Barriers and the reaction energy, from the IRC's ends and from the separated molecules."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel
from rdkit import Chem

from rxneval.chem.bonds.alignment import closest_image
from rxneval.chem.bonds.graph import graph_of_molecule, graph_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.reaction import parse_smiles
from rxneval.chem.structure import HARTREE_KCAL_MOL, Structure
from rxneval.finder.request import FindRequest
from rxneval.qc.engines import Engine
from rxneval.qc.search.hessian import Differences, measure_hessian
from rxneval.qc.search.relax import relax
from rxneval.qc.search.walker import Walker
from rxneval.qc.surface import SurfaceError, UnsupportedError
from rxneval.qc.validator import one_thread
from rxneval.qc.verdict import Trace
from rxneval.qc.vibrations import analyse_vibrations

_HARTREE_CM1 = 219474.6314
_MAX_RELAXATION_STEPS = 100


class Energetics(BaseModel, frozen=True):
    forward_barrier_kcal_mol: float
    reverse_barrier_kcal_mol: float
    reaction_energy_kcal_mol: float


class Energies(BaseModel, frozen=True):
    """A value is None where the engine, or the SMILES's charges and spins, cannot give it."""

    endpoints: Energetics
    endpoints_with_zpe: Energetics | None = None
    separated: Energetics | None = None
    separated_with_zpe: Energetics | None = None


class _Level(NamedTuple):
    energy_hartree: float
    zero_point_hartree: float
    gradient_calls: int


@dataclass(frozen=True)
class _Species:
    engine: Engine
    structure: Structure
    charge: int
    multiplicity: int
    needs_relaxing: bool = False

    def level(self) -> _Level | None:
        if sum(self.structure.numbers) == self.charge:
            return None  # a bare proton has no electrons for the engine to describe
        surface = self.engine.surface(self.structure, self.charge, self.multiplicity)
        structure, zero_point = self.structure, 0.0
        try:
            with one_thread():
                if self.needs_relaxing and len(structure) > 1:
                    structure = relax(surface, structure, _MAX_RELAXATION_STEPS).structure
                point = surface.point(structure.coordinates_bohr)
                if len(structure) > 1:
                    walker = Walker(surface, point)
                    measure_hessian(walker, Differences())
                    real_cm1 = analyse_vibrations(walker).wavenumbers_cm1.clip(0)
                    zero_point = float(real_cm1.sum()) / 2 / _HARTREE_CM1
        except (SurfaceError, UnsupportedError):
            return None
        return _Level(point.energy_hartree, zero_point, surface.gradient_calls)


def measure_energies(
    problem: FindRequest, trace: Trace, executor: Executor | None
) -> tuple[Energies, int]:
    """Return the energies of a passing trace, and the gradients that they took."""
    assert trace.optimized is not None
    reaction, frames = problem.reaction, (trace.ends[0], trace.optimized, trace.ends[1])
    whole = [
        _Species(problem.engine, frame.structure, reaction.charge, reaction.multiplicity)
        for frame in frames
    ]
    before = _molecules(problem, reaction.reactant_smiles, whole[0])
    after = _molecules(problem, reaction.product_smiles, whole[2])
    species = list(dict.fromkeys([*whole, *before, *after]))
    run = map if executor is None else executor.map
    levels = dict(zip(species, run(_Species.level, species), strict=True))

    def energetics(groups: Sequence[Sequence[_Species]], with_zpe: bool) -> Energetics | None:
        totals = []
        for group in groups:
            found = [level for each in group if (level := levels[each])]
            if not group or len(found) < len(group):
                return None
            totals.append(sum(f.energy_hartree + with_zpe * f.zero_point_hartree for f in found))
        return _energetics(*totals)

    energies = Energies(
        endpoints=_energetics(*(frame.energy_hartree for frame in frames)),
        endpoints_with_zpe=energetics([[each] for each in whole], with_zpe=True),
        separated=energetics([before, whole[1:2], after], with_zpe=False),
        separated_with_zpe=energetics([before, whole[1:2], after], with_zpe=True),
    )
    return energies, sum(level.gradient_calls for level in levels.values() if level)


def _energetics(reactant: float, saddle: float, product: float) -> Energetics:
    forward, reverse, change = (
        round(gap_hartree * HARTREE_KCAL_MOL, 2) + 0.0
        for gap_hartree in (saddle - reactant, saddle - product, product - reactant)
    )
    return Energetics(
        forward_barrier_kcal_mol=forward,
        reverse_barrier_kcal_mol=reverse,
        reaction_energy_kcal_mol=change,
    )


def _molecules(problem: FindRequest, smiles: str, end: _Species) -> list[_Species]:
    """Cut an end into its SMILES's molecules. Return none if their states do not add up to its."""
    drawn = parse_smiles(smiles)
    parts = Chem.GetMolFrags(drawn)
    if len(parts) == 1:
        return [end]
    significant = ReactionMatcher(problem.reaction).significant
    image = closest_image(
        significant(graph_of_molecule(drawn)), significant(graph_of_structure(end.structure))
    )
    atoms = [[drawn.GetAtomWithIdx(atom) for atom in part] for part in parts]
    charges = [sum(atom.GetFormalCharge() for atom in each) for each in atoms]
    unpaired = [sum(a.GetAtomicNum() - a.GetFormalCharge() for a in each) % 2 for each in atoms]
    # Spin beyond what the odd molecules hold goes to those with a spare pair, like a carbene.
    for place, each in enumerate(atoms):
        radicals = sum(atom.GetNumRadicalElectrons() for atom in each)
        while sum(unpaired) < end.multiplicity - 1 and unpaired[place] + 2 <= radicals:
            unpaired[place] += 2
    if sum(charges) != end.charge or sum(unpaired) < end.multiplicity - 1:
        return []
    return [
        _Species(end.engine, end.structure.reordered([image[a] for a in part]), q, spin + 1, True)
        for part, q, spin in zip(parts, charges, unpaired, strict=True)
    ]
