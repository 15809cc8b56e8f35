"""Moves from one conformer to another: rotating a bond, or flipping the corner of a ring."""

from collections.abc import Iterator
from contextlib import suppress

from rxneval.chem.bonds.graph import BondGraph, shortest_path
from rxneval.chem.editing.editor import Edit, EditedStructure, apply_edit
from rxneval.chem.editing.measure import internal_coordinate, is_straight, wrapped_degrees
from rxneval.chem.structure import Structure
from rxneval.errors import InputError

_STRAIGHT_WITHIN_DEGREES = 25
_FLAT_DEGREES = 12

# Four atoms of a dihedral, and its rotation in degrees. None means that a ring's corner flips.
ConformerMove = tuple[tuple[int, int, int, int], float | None]


def conformer_moves(structure: Structure, graph: BondGraph) -> list[ConformerMove]:
    """Return the rotations about bonds outside rings, and the flips of ring corners."""
    return [*_rotations(structure, graph), *_flips(structure, graph)]


def apply_move(structure: Structure, graph: BondGraph, move: ConformerMove) -> Structure:
    """Return the structure after a move, or as it is if the move is impossible."""
    chain, rotation = move
    current = internal_coordinate(structure.coordinates_angstrom[list(chain)])
    edit = Edit(
        kind="dihedral",
        atoms=tuple(atom + 1 for atom in chain),
        value=-current if rotation is None else wrapped_degrees(current + rotation),
        move="flap" if rotation is None else "fragment",
    )
    with suppress(InputError):
        edited = apply_edit(
            EditedStructure(graph.numbers, structure.coordinates_angstrom, graph), edit
        )
        return structure.moved_to(edited.coordinates_angstrom)
    return structure


def _rotations(structure: Structure, graph: BondGraph) -> Iterator[ConformerMove]:
    axes = set()
    for first, second in sorted(graph.bonds):
        back, front = (
            _end_of_straight_chain(structure, graph, second, first),
            _end_of_straight_chain(structure, graph, first, second),
        )
        if not back or not front or graph.is_in_ring((first, second)):
            continue
        axis = frozenset((back[0], front[0]))
        if axis in axes:
            continue
        axes.add(axis)
        flat_ends = sum(_is_flat(structure, graph, atom) for atom in axis)
        if front[0] not in graph.neighbours[back[0]]:  # the axis spans a straight chain
            angles = [60, 120, 180, 240, 300]
        elif flat_ends == 0:
            angles = [120, 240]
        elif flat_ends == 1:
            angles = [120, 180, 240]
        else:
            angles = [180]
        for angle in angles:
            yield (back[1], back[0], *front), angle


def _end_of_straight_chain(
    structure: Structure, graph: BondGraph, previous: int, atom: int
) -> tuple[int, int] | None:
    """Follow a straight chain, such as X···H···Y, and return its last atom and one off its line."""
    for _ in graph.numbers:
        onward = [other for other in graph.neighbours[atom] if other != previous]
        for other in onward:
            corner = structure.coordinates_angstrom[[previous, atom, other]]
            if not is_straight(corner, _STRAIGHT_WITHIN_DEGREES):
                return atom, other
        if not onward:
            break
        previous, atom = atom, onward[0]
    return None


def _is_flat(structure: Structure, graph: BondGraph, atom: int) -> bool:
    neighbours = graph.neighbours[atom]
    if len(neighbours) != 3:
        return False
    twist = internal_coordinate(structure.coordinates_angstrom[[*neighbours, atom]])
    return abs(twist) < _FLAT_DEGREES


def _flips(structure: Structure, graph: BondGraph) -> Iterator[ConformerMove]:
    for tip, neighbours in enumerate(graph.neighbours):
        in_ring = [
            atom for atom in neighbours if graph.is_in_ring((min(tip, atom), max(tip, atom)))
        ]
        if len(in_ring) != 2:
            continue
        first, second = in_ring
        cut = graph.without(pair for pair in graph.bonds if tip in pair)
        path = shortest_path(cut.neighbours, first, second)
        chain = path[len(path) // 2], first, second, tip
        fold = internal_coordinate(structure.coordinates_angstrom[list(chain)])
        if len(path) > 2 and 180 - abs(fold) > _FLAT_DEGREES:
            yield chain, None
