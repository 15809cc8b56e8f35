"""The lowest conformer of a molecule or a complex. It depends on no seed and on no TS."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from rdkit import Chem

from rxneval.chem.bonds.alignment import closest_image
from rxneval.chem.bonds.graph import BondGraph, graph_of_molecule, graph_of_structure
from rxneval.chem.conformers import random_conformer
from rxneval.chem.editing.measure import internal_coordinate
from rxneval.chem.elements import METALS
from rxneval.chem.reaction import parse_smiles
from rxneval.chem.stereo import fits_stereochemistry, stereo_smiles
from rxneval.chem.structure import Array, Structure
from rxneval.finder.conformers.ensemble import Ensemble, Landscape
from rxneval.qc.engines import Engine
from rxneval.qc.search.hessian import Differences, measure_hessian
from rxneval.qc.search.relax import relax
from rxneval.qc.search.walker import Walker
from rxneval.qc.surface import Surface, SurfaceError
from rxneval.qc.validator import one_thread
from rxneval.qc.verdict import Frame
from rxneval.qc.vibrations import analyse_vibrations

_POLISHED, _POLISHED_WITHIN_KCAL_MOL = 3, 0.5
_SAME_SHAPE_DEGREES = 25
_NUDGE_ANGSTROM = 0.02  # off a plane of symmetry, on which a relaxation would stay
_IMAGINARY_BELOW_CM1 = -5.0  # a softer mode is a free rotor, whose sign is noise
_ESCAPE_ANGSTROM = 0.3
_MAX_ESCAPES = 4


class Minimum(NamedTuple):
    frame: Frame | None  # None if every conformer reacts
    smiles: str  # of its stereoisomer
    gradient_calls: int


@dataclass(frozen=True, eq=False)
class _Minima(Landscape):
    drawn: Chem.Mol
    accepts: Callable[[BondGraph], bool] | None
    # Of the given geometries, relaxed. Another shape at a metal is an isomer, not a conformer.
    metal_angles: Sequence[Array] = ()

    def fresh(self, rng: np.random.Generator) -> Structure | None:
        return None if self.metal_angles else random_conformer(self.drawn, rng)

    def isomer_of(self, structure: Structure) -> str | None:
        """Only the lowest is wanted, so those that the SMILES allows need no telling apart."""
        if self.accepts and not self.accepts(graph_of_structure(structure)):
            return None
        angles = _angles_at_metals(structure, self.graph)
        turns = [np.abs(angles - given).max(initial=0) for given in self.metal_angles]
        is_same = min(turns, default=0) < _SAME_SHAPE_DEGREES
        return (
            "any" if is_same and fits_stereochemistry(self.drawn, structure, self.graph) else None
        )


def lowest_minimum(
    smiles: str,
    state: tuple[int, int],
    engine: Engine,
    candidates: int,
    given: Sequence[Structure] = (),
    accepts: Callable[[BondGraph], bool] | None = None,
    executor: Executor | None = None,
) -> Minimum:
    """Return the lowest minimum with these bonds. The `given` geometries are among the candidates.

    SMILES cannot say how ligands lie around a metal, so there they are the only starts.
    """
    drawn = parse_smiles(smiles)
    graph = graph_of_molecule(drawn)
    if len(graph.numbers) == 1:
        atom = Structure(graph.numbers, np.zeros((1, 3)))
        return Minimum(
            Frame(atom, engine.surface(atom, *state)(atom.coordinates_bohr)[0]), smiles, 1
        )
    landscape, calls = _Minima(engine, state, graph, {}, drawn, accepts), 0

    def relaxed(start: Structure) -> list[Frame]:
        nonlocal calls
        surface, frames = landscape.surface(start), []
        with one_thread(), suppress(SurfaceError):
            frames.append(relax(surface, start))
        calls += surface.gradient_calls
        return [
            f
            for f in frames
            if landscape.is_intact(f.structure) and landscape.isomer_of(f.structure)
        ]

    starts = [each.reordered(closest_image(graph, graph_of_structure(each))) for each in given]
    found = [frame for start in starts for frame in relaxed(start)]
    if starts and graph.metal_contacts():
        shapes = [frame.structure for frame in found] or starts
        landscape = replace(landscape, metal_angles=[_angles_at_metals(s, graph) for s in shapes])
    ensemble, rng = Ensemble(landscape, candidates, executor), np.random.default_rng(0)
    ensemble.search(starts, rng)
    polished: list[Frame] = []
    for conformer in ensemble.conformers[:_POLISHED]:
        above_kcal_mol = conformer.kcal_mol - ensemble.conformers[0].kcal_mol
        if not polished or above_kcal_mol <= _POLISHED_WITHIN_KCAL_MOL:
            start = conformer.frame.structure
            nudge = rng.normal(0, _NUDGE_ANGSTROM, (len(start), 3))
            polished += relaxed(start.moved_to(start.coordinates_angstrom + nudge))
    calls += ensemble.gradient_calls
    if best := min([*polished, *found], key=lambda frame: frame.energy_hartree, default=None):
        for _ in range(_MAX_ESCAPES):
            surface = landscape.surface(best.structure)
            escapes = [frame for start in _off_saddle(surface, best) for frame in relaxed(start)]
            calls += surface.gradient_calls
            lowest = min(escapes, key=lambda frame: frame.energy_hartree, default=best)
            if lowest.energy_hartree >= best.energy_hartree:
                break
            best = lowest
        return Minimum(best, stereo_smiles(drawn, best.structure.coordinates_angstrom), calls)
    return Minimum(None, smiles, calls)


def measured_walker(surface: Surface, structure: Structure) -> Walker:
    """Return a walker at a geometry, with the surface's Hessian there."""
    with one_thread():
        walker = Walker(surface, surface.point(structure.coordinates_bohr))
        measure_hessian(walker, Differences())
    return walker


def _off_saddle(surface: Surface, frame: Frame) -> list[Structure]:
    """Return geometries down each side of an imaginary mode. A true minimum has none.

    A relaxation stops on a flat saddle, such as a planar ring, since the gradient there is small.
    """
    try:
        vibrations = analyse_vibrations(measured_walker(surface, frame.structure))
    except SurfaceError:
        return []
    if vibrations.wavenumbers_cm1[0] > _IMAGINARY_BELOW_CM1:
        return []
    mode, start = vibrations.displacements[0], frame.structure
    push = _ESCAPE_ANGSTROM * mode / np.linalg.norm(mode, axis=1).max()
    return [start.moved_to(start.coordinates_angstrom + sign * push) for sign in (1, -1)]


def _angles_at_metals(structure: Structure, graph: BondGraph) -> Array:
    """Return each metal's angles in ascending order, which the spin of a ring on it keeps."""
    points, angles = structure.coordinates_angstrom, []
    for atom, around in enumerate(graph.neighbours):
        if graph.numbers[atom] in METALS:
            pairs = combinations(around, 2)
            angles += sorted(
                internal_coordinate(points[[one, atom, other]]) for one, other in pairs
            )
    return np.array(angles)
