"""Random conformers and relative positions of the molecules in a structure."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers
from scipy.spatial.transform import Rotation

from rxneval.chem.bonds.graph import (
    BondGraph,
    bond_limits_angstrom,
    graph_of_molecule,
    graph_of_structure,
)
from rxneval.chem.bonds.lewis import lewis_structure
from rxneval.chem.configuration import Configuration
from rxneval.chem.editing.contacts import short_contacts
from rxneval.chem.editing.measure import internal_coordinate
from rxneval.chem.elements import COVALENT_RADII_ANGSTROM, VDW_RADII_ANGSTROM
from rxneval.chem.structure import Array, Structure

# Takes one molecule and its charge, and returns a nearby minimum, or None if it finds none.
Relax = Callable[[Structure, int], Structure | None]

GAP_ANGSTROM = 0.5  # between the van der Waals surfaces of separate molecules
_EMBEDDINGS = 12
_TRIES_PER_TORSION = 20
_MAX_ANGLE_CHANGE_DEGREES = 35
_MIN_SINGLE_BOND_FRACTION = 0.91  # of the covalent radii; a shorter bond does not rotate


def scrambled(
    structure: Structure, charge: int, multiplicity: int, seed: int, relax: Relax | None = None
) -> Structure:
    """Return the same molecules, each in a new conformer, placed at random and not in contact.

    The atom order, the bonds and the configuration are kept. So is the arrangement of atoms that
    differ only in number, such as the hydrogens of a CH2, since a reaction may name one.
    """
    rng = np.random.default_rng(seed)
    lewis = lewis_structure(structure, charge, multiplicity)
    fragments = graph_of_structure(structure).fragments()
    parts = Chem.GetMolFrags(lewis, asMols=True, sanitizeFrags=False)
    molecules = [
        _new_conformer(structure.reordered(atoms), part, rng, relax)
        for atoms, part in zip(fragments, parts, strict=True)
    ]
    coordinates = place_at_random(molecules, fragments, rng)
    return structure.moved_to(coordinates - coordinates.mean(axis=0))


def _new_conformer(
    original: Structure, lewis: Chem.Mol, rng: np.random.Generator, relax: Relax | None
) -> Structure:
    if len(original) == 1:
        return original
    graph = graph_of_structure(original)
    configuration = Configuration(original, graph, lewis)

    def is_same_molecule(candidate: Structure) -> bool:
        return (
            graph_of_structure(candidate) == graph
            and configuration.is_kept_in(candidate)
            and _largest_angle_change(original, candidate, graph) < _MAX_ANGLE_CHANGE_DEGREES
        )

    def candidates() -> Iterator[Structure]:
        yield from _embeddings(original, configuration, rng)
        # Distance geometry has no rules for some centres, such as an octahedral one.
        yield from (
            _with_random_torsions(original, graph, configuration, rng) for _ in range(_EMBEDDINGS)
        )

    for candidate in filter(is_same_molecule, candidates()):
        relaxed = relax(candidate, Chem.GetFormalCharge(lewis)) if relax else candidate
        # A conformer may react as it relaxes, as when a proton hops along a new hydrogen bond.
        if relaxed is not None and is_same_molecule(relaxed):
            return relaxed
    # Without its partner, a molecule may have no minimum with these bonds.
    return original


def embed(
    molecule: Chem.Mol, parameters: rdDistGeom.EmbedParameters, tries: int, rng: np.random.Generator
) -> bool:
    """Give the molecule a conformer from its bonds alone, and say whether that worked.

    Wang et al., J. Chem. Inf. Model. 60, 2044 (2020).
    """
    parameters.randomSeed, parameters.maxIterations = int(rng.integers(1, 2**31 - 1)), tries
    with rdBase.BlockLogs():
        Chem.SanitizeMol(molecule, Chem.SANITIZE_ALL ^ Chem.SANITIZE_PROPERTIES)
        return rdDistGeom.EmbedMolecule(molecule, parameters) >= 0


def _embeddings(
    original: Structure, configuration: Configuration, rng: np.random.Generator
) -> Iterator[Structure]:
    for attempt in range(_EMBEDDINGS):
        parameters, molecule = rdDistGeom.ETKDGv3(), configuration.marked_molecule()
        parameters.useRandomCoords = attempt % 2 == 1
        try:
            if not embed(molecule, parameters, 20, rng):
                continue
        except (ValueError, RuntimeError):
            return
        positions = molecule.GetConformer().GetPositions()
        yield configuration.with_inversions_undone(original.moved_to(positions))


def _with_random_torsions(
    original: Structure, graph: BondGraph, configuration: Configuration, rng: np.random.Generator
) -> Structure:
    """Rotate every single bond outside a ring by a random angle that causes no clash."""
    current, lengths = original, original.distances_angstrom()
    radii = COVALENT_RADII_ANGSTROM[list(original.numbers)]
    for first, second in sorted(graph.bonds):
        side = sorted(graph.without([(first, second)]).fragment_of(second))
        shortest = _MIN_SINGLE_BOND_FRACTION * (radii[first] + radii[second])
        if first in side or lengths[first, second] < shortest:
            continue
        for angle in rng.uniform(0, 2 * np.pi, _TRIES_PER_TORSION):
            points = current.coordinates_angstrom.copy()
            axis = (points[second] - points[first]) / lengths[first, second]
            rotation = Rotation.from_rotvec(angle * axis)
            points[side] = points[second] + rotation.apply(points[side] - points[second])
            rotated = original.moved_to(points)
            if not short_contacts(rotated, original) and configuration.is_kept_in(rotated):
                current = rotated
                break
    return current


def _largest_angle_change(before: Structure, after: Structure, graph: BondGraph) -> float:
    triples = [
        [first, centre, last]
        for centre, neighbours in enumerate(graph.neighbours)
        for first, last in combinations(neighbours, 2)
    ]
    old, new = (
        [internal_coordinate(structure.coordinates_angstrom[triple]) for triple in triples]
        for structure in (before, after)
    )
    return np.abs(np.subtract(new, old)).max(initial=0)


def place_at_random(
    molecules: list[Structure], atom_indices: Sequence[Sequence[int]], rng: np.random.Generator
) -> Array:
    """Return coordinates in which the molecules are rotated at random, and close but not touching.

    `atom_indices` gives the rows of the result that each molecule's atoms go to.
    """
    numbers = tuple(number for molecule in molecules for number in molecule.numbers)
    radii = VDW_RADII_ANGSTROM[list(numbers)]
    limits = np.maximum(np.add.outer(radii, radii), bond_limits_angstrom(numbers)) + GAP_ANGSTROM
    placed = np.empty((0, 3))
    for molecule in molecules:
        centred = molecule.coordinates_angstrom - molecule.coordinates_angstrom.mean(axis=0)
        points = Rotation.from_quat(rng.normal(size=4)).apply(centred)
        start = len(placed)
        if start > 0:
            direction = rng.normal(size=3)
            direction /= np.linalg.norm(direction)
            offsets = placed[:, None] - points[None]
            along = offsets @ direction
            # How far along the line each pair of atoms first comes within its limit, if ever.
            reach = limits[:start, start : start + len(points)] ** 2 - (offsets**2).sum(axis=2)
            reach += along**2
            touching = (along + np.sqrt(reach.clip(0)))[reach > 0]
            points += direction * (touching.max() if touching.size else 0)
        placed = np.vstack([placed, points])
    return placed[np.argsort(np.concatenate(atom_indices))]


def random_conformer(molecule: Chem.Mol, rng: np.random.Generator) -> Structure | None:
    """Embed each molecule separately, and place them near each other. None if RDKit cannot."""
    atoms: list[tuple[int, ...]] = []
    parts = Chem.GetMolFrags(molecule, asMols=True, fragsMolAtomMapping=atoms)
    for part in parts:
        # Torsion preferences and flat rings fail on strained molecules, which plain bounds allow.
        methods = rdDistGeom.srETKDGv3(), rdDistGeom.EmbedParameters()
        try:
            if not any(embed(part, parameters, 30, rng) for parameters in methods):
                return None
        except (ValueError, RuntimeError):  # RDKit has no bounds for a ring bound face-on
            return None
        is_closed_shell = not any(a.GetNumRadicalElectrons() for a in part.GetAtoms())
        with rdBase.BlockLogs():
            if is_closed_shell and rdForceFieldHelpers.MMFFHasAllMoleculeParams(part):
                rdForceFieldHelpers.MMFFOptimizeMolecule(part, maxIters=100)
    structures = [
        Structure(graph_of_molecule(p).numbers, p.GetConformer().GetPositions()) for p in parts
    ]
    return Structure(graph_of_molecule(molecule).numbers, place_at_random(structures, atoms, rng))
