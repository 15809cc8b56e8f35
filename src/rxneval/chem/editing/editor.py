"""A molecular editor: set one distance, angle or dihedral, and keep the rest fixed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel

from rxneval.chem.bonds.graph import BondGraph, graph_of_structure
from rxneval.chem.editing.measure import (
    KIND_OF_COUNT,
    CoordinateKind,
    atom_indices,
    check_apart,
    check_defined,
    check_same_atoms,
    internal_coordinate,
    is_straight,
)
from rxneval.chem.structure import Array, Structure
from rxneval.errors import InputError

_LIMITS: dict[CoordinateKind, tuple[float, float, str]] = {
    "bond": (0.3, 50, "ångström"),
    "angle": (1, 180, "degrees"),
    "dihedral": (-360, 360, "degrees"),
}
# An atom closer than this to a line counts as lying on it.
_OFF_LINE_ANGSTROM = 0.1

EDITING_RULES = """\
An edit sets one distance (bond A B, in Å), angle (A B C) or dihedral (A B C D, in degrees). The \
atoms need not be bonded. The last atom named moves; the others named never do. `move` says what \
goes with it:
- "fragment": its whole molecule, if the first atom named is in another. Otherwise every branch \
on it that does not lead back to another named atom: one side of a chain, but in a ring only \
what hangs on it, so ring bonds stretch. A dihedral turns all such branches on C together when D \
is in one of them, as a rotation about a bond does.
- "atom": nothing. To pyramidalise or flatten an atom D with neighbours A, B and C, set dihedral \
A B C D: 0 is flat, ±15 is partly pyramidal and ±35 is tetrahedral.
- "flap": for a dihedral whose B and C are across a ring. D's side of the ring folds about the \
line B-C, away from or towards A's side; substituents follow and no bond changes length. To flip \
a corner, change the dihedral's sign. In a chair numbered 1 to 6, flipping 3 2 6 1 gives a boat, \
and then flipping 2 3 5 4 gives the other chair.
Molecules, branches and rings are always those before any edit: a stretched bond still carries \
its group, a forming bond carries nothing, and a hydrogen in flight stays with the atom it \
started on. A straight angle can be bent, but a dihedral through one is undefined. Edits apply \
in order, and a later one can change a value set earlier.\
"""

Move = Literal["fragment", "atom", "flap"]


# Models see this docstring in tool schemas, so changing it changes the exam. `EDITING_RULES`
# explains the values of `move`.
class Edit(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Set one distance, angle or dihedral by moving the last atom named, or its fragment.

    Atoms are numbered from 1, and `value` is in ångström or degrees.
    """

    kind: CoordinateKind
    atoms: tuple[int, ...]
    value: float
    move: Move = "fragment"

    def describe(self) -> str:
        """Return the edit as `rxneval ts edit` takes it, such as 'bond 1 4 2.1'."""
        words = [self.kind, *map(str, self.atoms), f"{self.value:.10g}"]
        if self.move != "fragment":
            words += ["--move", self.move]
        return " ".join(words)


@dataclass(frozen=True, eq=False)
class EditedStructure(Structure):
    """A structure that remembers the bonds it had before its first edit."""

    graph: BondGraph


def editing_graph(structure: Structure) -> BondGraph:
    """Return the bonds that decide what moves together."""
    if isinstance(structure, EditedStructure):
        return structure.graph
    return graph_of_structure(structure)


def with_bonds_of(structure: Structure, start: Structure) -> Structure:
    """Return `structure` as if it had been edited from `start`. XYZ text does not record that."""
    check_same_atoms(structure, start)
    return _edited(structure, structure.coordinates_angstrom, editing_graph(start))


def _edited(structure: Structure, coordinates: Array, graph: BondGraph) -> Structure:
    return EditedStructure(structure.numbers, coordinates, graph).with_state(*structure.state)


def apply_edits(structure: Structure, edits: Iterable[Edit]) -> Structure:
    """Apply edits to a structure, in order.

    Args:
        structure: The starting geometry. Its bonds decide which atoms move together in every edit.
        edits: Each sets one distance in ångström, or one angle or dihedral in degrees. Atoms are
            numbered from 1.

    Returns:
        A new structure.

    Raises:
        InputError: An edit names a missing atom, has a value out of range, or sets a coordinate
            that the geometry does not define. The message says which edit failed.
    """
    for number, edit in enumerate(edits, 1):
        try:
            structure = apply_edit(structure, edit)
        except InputError as error:
            raise InputError(f"Edit {number} ({edit.describe()[:80]}): {error}") from error
    return structure


def apply_edit(structure: Structure, edit: Edit) -> Structure:
    """Return the edited structure. `EDITING_RULES` says what moves, in the words a model is given.

    The result remembers the starting structure's bonds, so edits give the same geometry whether
    they are applied one by one or as a list. If bonds were detected again after each edit, a
    temporary clash would join two groups, and a stretched bond would lose its group.
    """
    _check_edit(edit)
    indices = atom_indices(structure, edit.atoms)
    check_apart(structure, *indices[-2:])
    check_defined(structure, indices)
    graph = editing_graph(structure)
    if edit.move == "flap":
        folded = _folded(structure, graph, indices, edit.value)
        return _edited(structure, folded, graph)
    moving = moving_atoms(graph, indices) if edit.move == "fragment" else indices[-1:]
    coordinates = structure.coordinates_angstrom.copy()
    move_atoms = {"bond": _stretched, "angle": _bent, "dihedral": _twisted}[edit.kind]
    coordinates[moving] = move_atoms(coordinates, indices, moving, edit.value)
    return _edited(structure, coordinates, graph)


def moving_atoms(graph: BondGraph, indices: Sequence[int]) -> list[int]:
    """Return the atoms that a fragment edit of these atoms moves. Indices start at 0."""
    *fixed, last = indices
    group = graph.fragment_of(last)
    if fixed[0] in group:
        rotor = _with_branches(graph, fixed[2], fixed[:2]) if len(indices) == 4 else set()
        group = rotor if last in rotor else _with_branches(graph, last, fixed)
    return sorted(group.difference(fixed))


def _with_branches(graph: BondGraph, atom: int, fixed: Sequence[int]) -> set[int]:
    """Return the atom and every branch on it that holds no fixed atom."""
    cut = graph.without(pair for pair in graph.bonds if atom in pair)
    return graph.fragment_of(atom).difference(*(cut.fragment_of(anchor) for anchor in fixed))


def _check_edit(edit: Edit) -> None:
    if KIND_OF_COUNT.get(len(edit.atoms)) != edit.kind:
        raise InputError(
            "A bond takes 2 atoms, an angle 3 and a dihedral 4, "
            f"but this {edit.kind} names {len(edit.atoms)}."
        )
    if edit.move == "flap" and edit.kind != "dihedral":
        raise InputError("Only a dihedral can move a flap.")
    low, high, unit = _LIMITS[edit.kind]
    if not low <= edit.value <= high:
        raise InputError(
            f"The {edit.kind} must be from {low:g} to {high:g} {unit}, not {edit.value:g}. "
            "Give the new value itself, not the change."
        )


def _stretched(coordinates: Array, indices: list[int], moving: list[int], length: float) -> Array:
    along = coordinates[indices[1]] - coordinates[indices[0]]
    return coordinates[moving] + length * _unit(along) - along


def _twisted(coordinates: Array, indices: list[int], moving: list[int], degrees: float) -> Array:
    points = coordinates[indices]
    rotation = degrees - internal_coordinate(points)
    return points[2] + _rotated(coordinates[moving] - points[2], points[2] - points[1], rotation)


def _folded(structure: Structure, graph: BondGraph, indices: list[int], degrees: float) -> Array:
    """Rotate part of a ring about the line through two of its atoms, whose substituents follow."""
    from scipy.spatial.transform import Rotation  # slow to import

    anchor, *hinge, tip = indices
    cut = graph.without(pair for pair in graph.bonds if not set(hinge).isdisjoint(pair))
    base, flap = cut.fragment_of(anchor), cut.fragment_of(tip)
    sides = [set(graph.neighbours[atom]) for atom in hinge]
    if anchor in flap or any(
        neighbours.isdisjoint(part) for neighbours in sides for part in (base, flap)
    ):
        first, second, third, last = map(structure.label, indices)
        raise InputError(
            f"{second} and {third} do not cut a ring in two, with {first} on one side and {last} "
            "on the other. For a flap, name the two ring atoms that it hinges on in the middle."
        )
    before = structure.coordinates_angstrom
    after = before.copy()
    after[sorted(flap)] = _twisted(before, indices, sorted(flap), degrees)
    for atom, other in hinge, hinge[::-1]:
        substituents = sorted(_with_branches(graph, atom, [anchor, other, tip]) - {atom})
        ring = [neighbour for neighbour in graph.neighbours[atom] if neighbour not in substituents]
        if substituents:
            arms = (
                [_unit(points[neighbour] - points[atom]) for neighbour in ring]
                for points in (after, before)
            )
            rotation = Rotation.align_vectors(*map(np.array, arms))[0]
            after[substituents] = before[atom] + rotation.apply(before[substituents] - before[atom])
    return after


def _bent(coordinates: Array, indices: list[int], moving: list[int], degrees: float) -> Array:
    points = coordinates[indices]
    first, last = points[0] - points[1], points[2] - points[1]
    arms = coordinates[moving] - points[1]
    current, normal = internal_coordinate(points), np.cross(first, last)
    if is_straight(points):
        # A straight angle has no plane. Make it exactly straight, then bend it in a chosen one.
        straight = 180.0 if current > 90 else 0.0
        if np.linalg.norm(normal) > 1e-12:
            arms = _rotated(arms, normal, straight - current)
        fixed_atoms = np.delete(coordinates, moving, axis=0) - points[1]
        current, normal = straight, np.cross(first, _open_side(_unit(first), fixed_atoms))
    return points[1] + _rotated(arms, normal, degrees - current)


def _open_side(line: Array, fixed_atoms: Array) -> Array:
    """Return a direction across a line through the origin, away from the nearest atom off it."""
    across = fixed_atoms - np.outer(fixed_atoms @ line, line)
    off_line = np.linalg.norm(across, axis=1) > _OFF_LINE_ANGSTROM
    # Rounding lets the atom order, not noise in the last digit, break ties of symmetry.
    if not off_line.any():
        return np.eye(3)[np.abs(line).round(3).argmin()]
    return -across[off_line][np.linalg.norm(fixed_atoms[off_line], axis=1).round(3).argmin()]


def _rotated(vectors: Array, axis: Array, degrees: float) -> Array:
    """Rodrigues's formula, right-handed about `axis`."""
    axis, angle = _unit(axis), np.radians(degrees)
    along = np.outer(vectors @ axis, axis)
    return along + np.cos(angle) * (vectors - along) + np.sin(angle) * np.cross(axis, vectors)


def _unit(vector: Array) -> Array:
    return vector / np.linalg.norm(vector)
