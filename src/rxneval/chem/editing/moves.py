"""The single changes that lead from one conformer to the next."""

from collections.abc import Iterator
from contextlib import suppress

from rxneval.chem.bonds.graph import BondGraph, shortest_path
from rxneval.chem.editing.editor import Edit, EditedStructure, apply_edit
from rxneval.chem.editing.measure import internal_coordinate, is_straight, wrapped_degrees
from rxneval.chem.structure import Structure
from rxneval.errors import InputError

_STRAIGHT_WITHIN_DEGREES = 25
_FLAT_DEGREES = 12

# Four atoms of a dihedral, and how far it turns. With None, a ring's corner flips.
ConformerMove = tuple[tuple[int, int, int, int], float | None]


def conformer_moves(structure: Structure, graph: BondGraph) -> list[ConformerMove]:
    """List the turns about bonds outside rings and the flips of the corners of rings."""
    return [*_turns(structure, graph), *_flips(structure, graph)]


def apply_move(structure: Structure, graph: BondGraph, move: ConformerMove) -> Structure:
    """Return the structure after a move, or as it is if the move is impossible."""
    chain, turn = move
    now = internal_coordinate(structure.coordinates_angstrom[list(chain)])
    edit = Edit(
        kind="dihedral",
        atoms=tuple(atom + 1 for atom in chain),
        value=-now if turn is None else wrapped_degrees(now + turn),
        move="flap" if turn is None else "fragment",
    )
    with suppress(InputError):
        edited = apply_edit(
            EditedStructure(graph.numbers, structure.coordinates_angstrom, graph), edit
        )
        return structure.moved_to(edited.coordinates_angstrom)
    return structure


def _turns(structure: Structure, graph: BondGraph) -> Iterator[ConformerMove]:
    axes = set()
    for first, second in sorted(graph.bonds):
        back, front = _arm(structure, graph, second, first), _arm(structure, graph, first, second)
        if not back or not front or graph.is_in_ring((first, second)):
            continue
        if (axis := frozenset((back[0], front[0]))) not in axes:
            axes.add(axis)
            is_bond = graph.neighbours[back[0]].count(front[0])
            flat_ends = sum(_is_flat(structure, graph, atom) for atom in axis)
            turns = (120, 240) if not flat_ends else (180,) if flat_ends == 2 else (120, 180, 240)
            for turn in turns if is_bond else (60, 120, 180, 240, 300):
                yield (back[1], back[0], *front), turn


def _arm(
    structure: Structure, graph: BondGraph, previous: int, atom: int
) -> tuple[int, int] | None:
    """Follow a straight line, as through a hydrogen in flight, to its end and an atom off it."""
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
    if len(around := graph.neighbours[atom]) != 3:
        return False
    twist = internal_coordinate(structure.coordinates_angstrom[[*around, atom]])
    return abs(twist) < _FLAT_DEGREES


def _flips(structure: Structure, graph: BondGraph) -> Iterator[ConformerMove]:
    for tip, around in enumerate(graph.neighbours):
        in_ring = [atom for atom in around if graph.is_in_ring((min(tip, atom), max(tip, atom)))]
        if len(in_ring) != 2:
            continue
        first, second = in_ring
        cut = graph.without(pair for pair in graph.bonds if tip in pair)
        path = shortest_path(cut.neighbours, first, second)
        chain = path[len(path) // 2], first, second, tip
        fold = internal_coordinate(structure.coordinates_angstrom[list(chain)])
        if len(path) > 2 and 180 - abs(fold) > _FLAT_DEGREES:
            yield chain, None
