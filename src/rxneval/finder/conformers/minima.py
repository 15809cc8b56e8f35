"""The lowest conformer of a molecule or a complex. It depends on no seed and on no TS."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rdkit import Chem

from rxneval.chem.bonds.alignment import closest_image
from rxneval.chem.bonds.graph import BondGraph, graph_of_molecule, graph_of_structure
from rxneval.chem.conformers import random_conformer
from rxneval.chem.reaction import parse_smiles
from rxneval.chem.stereo import fits_stereochemistry, stereo_smiles
from rxneval.chem.structure import Structure
from rxneval.finder.conformers.ensemble import Ensemble, Landscape
from rxneval.qc.engines import Engine
from rxneval.qc.search.relax import relax
from rxneval.qc.surface import SurfaceError
from rxneval.qc.validator import one_thread
from rxneval.qc.verdict import Frame

_POLISHED, _POLISHED_WITHIN_KCAL_MOL = 3, 0.5
_NUDGE_ANGSTROM = 0.02  # off a plane of symmetry, on which a relaxation would stay


class Minimum(NamedTuple):
    frame: Frame | None  # None if every conformer reacts
    smiles: str  # of its stereoisomer
    gradient_calls: int


@dataclass(frozen=True, eq=False)
class _Minima(Landscape):
    drawn: Chem.Mol
    accepts: Callable[[BondGraph], bool] | None
    embeds: bool

    def fresh(self, rng: np.random.Generator) -> Structure | None:
        return random_conformer(self.drawn, rng) if self.embeds else None

    def isomer_of(self, structure: Structure) -> str | None:
        """Only the lowest is wanted, so those that the SMILES allows need no telling apart."""
        is_side = self.accepts is None or self.accepts(graph_of_structure(structure))
        return (
            "any" if is_side and fits_stereochemistry(self.drawn, structure, self.graph) else None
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
    embeds = not (given and graph.metal_contacts())
    landscape = _Minima(engine, state, graph, {}, drawn, accepts, embeds)
    starts = [each.reordered(closest_image(graph, graph_of_structure(each))) for each in given]
    ensemble, rng = Ensemble(landscape, candidates, executor), np.random.default_rng(0)
    ensemble.search(starts, rng)
    found: list[Frame] = []
    calls = ensemble.gradient_calls
    for conformer in ensemble.conformers[:_POLISHED]:
        if (
            found
            and conformer.kcal_mol > ensemble.conformers[0].kcal_mol + _POLISHED_WITHIN_KCAL_MOL
        ):
            break
        start = conformer.frame.structure
        surface, nudge = landscape.surface(start), rng.normal(0, _NUDGE_ANGSTROM, (len(start), 3))
        with one_thread(), suppress(SurfaceError):
            frame = relax(surface, start.moved_to(start.coordinates_angstrom + nudge))
            if landscape.is_intact(frame.structure) and landscape.isomer_of(frame.structure):
                found.append(frame)
        calls += surface.gradient_calls
    if not found:
        return Minimum(None, smiles, calls)
    best = min(found, key=lambda frame: frame.energy_hartree)
    return Minimum(best, stereo_smiles(drawn, best.structure.coordinates_angstrom), calls)
