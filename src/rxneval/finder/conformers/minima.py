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
from rxneval.finder.conformers.ensemble import ConformerSpace, Ensemble
from rxneval.qc.engines import Engine
from rxneval.qc.search.hessian import Differences, measure_hessian
from rxneval.qc.search.relax import relax
from rxneval.qc.search.walker import Walker
from rxneval.qc.surface import Surface, SurfaceError
from rxneval.qc.validator import one_thread
from rxneval.qc.verdict import Frame
from rxneval.qc.vibrations import analyse_vibrations

_MAX_FULLY_RELAXED, _FULLY_RELAXED_WITHIN_KCAL_MOL = 3, 0.5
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
class _MinimumSpace(ConformerSpace):
    drawn: Chem.Mol
    accepts: Callable[[BondGraph], bool] | None
    # Of the given geometries, relaxed. Another shape at a metal is an isomer, not a conformer.
    metal_angles: Sequence[Array] = ()

    def random_geometry(self, rng: np.random.Generator) -> Structure | None:
        return None if self.metal_angles else random_conformer(self.drawn, rng)

    def isomer_of(self, structure: Structure) -> str | None:
        """Give every allowed stereoisomer the same name, since only the lowest one is wanted."""
        if self.accepts and not self.accepts(graph_of_structure(structure)):
            return None
        angles = _angles_at_metals(structure, self.graph)
        deviations = [np.abs(angles - reference).max(initial=0) for reference in self.metal_angles]
        is_same = min(deviations, default=0) < _SAME_SHAPE_DEGREES
        return (
            "any" if is_same and fits_stereochemistry(self.drawn, structure, self.graph) else None
        )


def lowest_minimum(
    smiles: str,
    state: tuple[int, int],
    engine: Engine,
    candidates: int,
    geometries: Sequence[Structure] = (),
    accepts: Callable[[BondGraph], bool] | None = None,
    executor: Executor | None = None,
) -> Minimum:
    """Return the lowest minimum found with these bonds, from at most `candidates` relaxations.

    `state` is the charge and the multiplicity. The `geometries` are tried too. For a metal complex
    they are the only starts, since SMILES cannot say how the ligands are arranged. `accepts` can
    reject a conformer by its bond graph.
    """
    drawn = parse_smiles(smiles)
    graph = graph_of_molecule(drawn)
    if len(graph.numbers) == 1:
        atom = Structure(graph.numbers, np.zeros((1, 3)))
        return Minimum(
            Frame(atom, engine.surface(atom, *state)(atom.coordinates_bohr)[0]), smiles, 1
        )
    space, calls = _MinimumSpace(engine, state, graph, {}, drawn, accepts), 0

    def relaxed(start: Structure) -> list[Frame]:
        nonlocal calls
        surface, frames = space.surface(start), []
        with one_thread(), suppress(SurfaceError):
            frames.append(relax(surface, start))
        calls += surface.gradient_calls
        return [
            frame
            for frame in frames
            if space.is_intact(frame.structure) and space.isomer_of(frame.structure)
        ]

    starts = [
        geometry.reordered(closest_image(graph, graph_of_structure(geometry)))
        for geometry in geometries
    ]
    relaxed_starts = [frame for start in starts for frame in relaxed(start)]
    if starts and graph.metal_contacts():
        shapes = [frame.structure for frame in relaxed_starts] or starts
        space = replace(space, metal_angles=[_angles_at_metals(s, graph) for s in shapes])
    ensemble, rng = Ensemble(space, candidates, executor), np.random.default_rng(0)
    ensemble.search(starts, rng)
    fully_relaxed: list[Frame] = []
    for conformer in ensemble.conformers[:_MAX_FULLY_RELAXED]:
        above_kcal_mol = conformer.kcal_mol - ensemble.conformers[0].kcal_mol
        if not fully_relaxed or above_kcal_mol <= _FULLY_RELAXED_WITHIN_KCAL_MOL:
            start = conformer.frame.structure
            nudge = rng.normal(0, _NUDGE_ANGSTROM, (len(start), 3))
            fully_relaxed += relaxed(start.moved_to(start.coordinates_angstrom + nudge))
    calls += ensemble.gradient_calls
    frames = [*fully_relaxed, *relaxed_starts]
    if not frames:
        return Minimum(None, smiles, calls)
    best = min(frames, key=lambda frame: frame.energy_hartree)
    for _ in range(_MAX_ESCAPES):
        surface = space.surface(best.structure)
        escapes = [frame for start in _off_saddle(surface, best) for frame in relaxed(start)]
        calls += surface.gradient_calls
        lowest = min(escapes, key=lambda frame: frame.energy_hartree, default=best)
        if lowest.energy_hartree >= best.energy_hartree:
            break
        best = lowest
    return Minimum(best, stereo_smiles(drawn, best.structure.coordinates_angstrom), calls)


def walker_with_hessian(surface: Surface, structure: Structure) -> Walker:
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
        vibrations = analyse_vibrations(walker_with_hessian(surface, frame.structure))
    except SurfaceError:
        return []
    if vibrations.wavenumbers_cm1[0] > _IMAGINARY_BELOW_CM1:
        return []
    mode, start = vibrations.displacements[0], frame.structure
    push = _ESCAPE_ANGSTROM * mode / np.linalg.norm(mode, axis=1).max()
    return [start.moved_to(start.coordinates_angstrom + sign * push) for sign in (1, -1)]


def _angles_at_metals(structure: Structure, graph: BondGraph) -> Array:
    """Return each metal's angles, sorted so that rotating a ring ligand does not change them."""
    points, angles = structure.coordinates_angstrom, []
    for atom, around in enumerate(graph.neighbours):
        if graph.numbers[atom] in METALS:
            pairs = combinations(around, 2)
            angles += sorted(
                internal_coordinate(points[[one, atom, other]]) for one, other in pairs
            )
    return np.array(angles)
