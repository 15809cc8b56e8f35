"""A beam search for the maps between two skeletons that change the fewest bonds.

A skeleton is one side of a reaction without its unlabelled hydrogens, which are only counted.
Atoms are mapped one at a time, and each row of the beam's arrays is one partial map. The cost of a
partial map is a lower bound on its number of changed bonds: the changes between mapped atoms, plus
the differences, by element, in the bonds to atoms that are not yet mapped ("open" bonds). The cost
is therefore exact once every atom is mapped, and the search is exhaustive if the beam never fills.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rxneval.chem.bonds.graph import BondGraph
from rxneval.chem.mapping.sides import Side
from rxneval.chem.mapping.symmetry import Integers, bond_distances, environments, symmetry_classes

# A catalyst, or a six-membered ring in place of a four-membered one, adds two to four changes.
_EXTRA_CHANGES = 4
_MIN_BEAM_WIDTH = 48
_MAX_BEAM_WIDTH = 1000
_WORK_LIMIT = 800_000  # the beam's width times the square of the number of atoms
_MAX_MAPS = 300

Counts = NDArray[np.float32]  # whole numbers, as floats for fast matrix products

_ENVIRONMENT_RADIUS = 4


class Skeleton:
    """One side of a reaction without its unlabelled hydrogens, as arrays for the search.

    Atom i here is `side.skeleton[i]`. Elements are numbered from 0, and hydrogen comes last.
    """

    def __init__(self, side: Side) -> None:
        atoms = list(side.skeleton)
        index = {atom: i for i, atom in enumerate(atoms)}
        self.size = len(atoms)
        self.graph = BondGraph(
            tuple(side.graph.numbers[atom] for atom in atoms),
            frozenset((index[a], index[b]) for a, b in side.graph.bonds if {a, b} <= index.keys()),
        )
        self.labels = np.array(side.labelled_graph.numbers)[atoms]
        self.elements = np.unique(self.graph.numbers, return_inverse=True)[1]
        self.hydrogen_counts = np.array([len(side.hydrogens[atom]) for atom in atoms])
        self.classes = _hashed(np.array(symmetry_classes(side.labelled_graph))[atoms])
        self.environments = np.array(environments(side.graph, _ENVIRONMENT_RADIUS))[:, atoms]
        self.distances = bond_distances(self.graph)
        self.distance_hashes = _hashed(self.distances)
        self.adjacency = (self.distances == 1).astype(np.float32)
        self._is_element = np.eye(self.elements.max() + 2, dtype=np.float32)[self.elements]

    def open_bonds(
        self, unmapped: NDArray[np.float32], atoms: Sequence[int] | Integers
    ) -> NDArray[np.float32]:
        """Count the bonds to unmapped atoms. The shape is (rows of `unmapped`, atoms, elements)."""
        by_element = self.adjacency[:, atoms, None] * self._is_element[:, None]
        counts = np.tensordot(unmapped, by_element, axes=1)
        counts[:, :, -1] = self.hydrogen_counts[atoms]
        return counts

    @property
    def bonds_by_elements(self) -> NDArray[np.float32]:
        """The number of bonds between each two elements, as a symmetric matrix."""
        everything = np.ones((1, self.size), dtype=np.float32)
        counts = self._is_element.T @ self.open_bonds(everything, np.arange(self.size))[0]
        counts[-1] = counts[:, -1]
        counts[np.diag_indices_from(counts)] /= 2
        return counts

    def neighbour_sums(self, values: Integers) -> Integers:
        """Sum each row of `values` over every atom's neighbours."""
        sums = [values[:, list(around)].sum(axis=1) for around in self.graph.neighbours]
        return np.stack(sums, axis=1)


def skeleton_maps(reactant: Side, product: Side) -> list[dict[int, int]]:
    """Return maps from reactant to product atoms, distinct up to symmetry, fewest changes first."""
    if not reactant.skeleton:
        return [{}]
    before, after = Skeleton(reactant), Skeleton(product)
    images, changes = _search_both_ways(before, after)
    _, distinct = np.unique(_map_hashes(before, after, images), return_index=True)
    best = distinct[np.argsort(changes[distinct], kind="stable")][:_MAX_MAPS]
    best = best[changes[best] <= _max_changes(changes)]
    atoms = np.array(product.skeleton)[images[best]].tolist()
    return [dict(zip(reactant.skeleton, row, strict=True)) for row in atoms]


def _search_both_ways(before: Skeleton, after: Skeleton) -> tuple[Integers, Integers]:
    """Locate the reaction centre with a narrow beam, then search widely from each side."""
    order = _mapping_order(before, _unchanged_radii(before, after))
    rough_maps, rough_changes = search_maps(before, after, order, _MIN_BEAM_WIDTH, np.inf)
    width = int(np.clip(_WORK_LIMIT // before.size**2, _MIN_BEAM_WIDTH, _MAX_BEAM_WIDTH))
    order = _mapping_order(before, _distances_from_changes(before, after, rough_maps[0]))
    forward, changes = search_maps(before, after, order, width, _max_changes(rough_changes))
    changes = np.concatenate([rough_changes, changes])
    order = _mapping_order(after, _unchanged_radii(after, before))
    backward, backward_changes = search_maps(after, before, order, width, _max_changes(changes))
    images = np.concatenate([rough_maps, forward, np.argsort(backward, axis=1)])
    return images, np.concatenate([changes, backward_changes])


def _max_changes(changes: Integers) -> int:
    # An identity reaction needs two changes, though its cheapest map has none.
    return max(int(changes.min()), 2) + _EXTRA_CHANGES


def _mapping_order(skeleton: Skeleton, distance_from_centre: Integers) -> list[int]:
    """Return the atoms with the unreactive parts first, to save the beam's width for the centre."""
    distance_from_centre = np.minimum(distance_from_centre, _ENVIRONMENT_RADIUS)
    similar_atoms = (skeleton.environments[1, :, None] == skeleton.environments[1]).sum(axis=1)
    has_unique_label = (skeleton.labels[:, None] == skeleton.labels).sum(axis=1) == 1
    mapped_neighbours, is_unmapped = np.zeros(skeleton.size), np.ones(skeleton.size, dtype=bool)
    order = []
    for _ in range(skeleton.size):
        keys = (  # np.lexsort sorts by the last key first
            -similar_atoms,
            distance_from_centre,
            mapped_neighbours,
            distance_from_centre >= 2,
            has_unique_label,
            is_unmapped,
        )
        atom = int(np.lexsort(keys)[-1])
        order.append(atom)
        is_unmapped[atom] = False
        mapped_neighbours += skeleton.adjacency[atom]
    return order


def _unchanged_radii(source: Skeleton, target: Skeleton) -> Integers:
    """Return the radius up to which each atom's environment is as common in `target` as here."""
    radii = np.zeros(source.size, dtype=np.int64)
    for source_hashes, target_hashes in zip(
        source.environments[1:], target.environments[1:], strict=True
    ):
        lost = Counter(source_hashes.tolist()) - Counter(target_hashes.tolist())
        radii += ~np.isin(source_hashes, list(lost))
    return radii


def _distances_from_changes(before: Skeleton, after: Skeleton, image: Integers) -> Integers:
    rebonded = (before.adjacency != after.adjacency[np.ix_(image, image)]).any(axis=1)
    centre = rebonded | (before.hydrogen_counts != after.hydrogen_counts[image])
    return before.distances[:, centre].min(axis=1, initial=_ENVIRONMENT_RADIUS)


def _map_hashes(before: Skeleton, after: Skeleton, images: Integers) -> Integers:
    """Return a hash of each map's two superimposed graphs, equal for symmetry-related maps."""
    rows, origins = np.arange(len(images))[:, None], np.argsort(images, axis=1)
    hashes = _hashed(before.classes + 3 * after.classes[images])
    # Two atoms of a large ring may differ only in what lies half the ring away.
    for _ in range(min(before.size // 2, 12)):
        in_product = after.neighbour_sums(hashes[rows, origins])[rows, images]
        hashes = _hashed(hashes + 3 * before.neighbour_sums(hashes) + 1_000_003 * in_product)
    return hashes.sum(axis=1)


@dataclass(frozen=True)
class _Beam:
    """Partial maps, one in each row."""

    images: Integers  # (maps, atoms): the target atom of each source atom, once it is mapped
    costs: Counts
    mismatch: Counts  # of the paired atoms' environments; breaks ties when the beam is full
    free: Counts  # (maps, atoms): 1 for a target atom that is not yet used
    open_excess: Counts  # (maps, used target atoms, elements): source minus target open bonds
    inner_excess: Counts  # (maps, elements, elements): the same, between atoms not yet mapped
    equivalence_hashes: Integers  # (maps, atoms): equal for target atoms that are still equivalent


def search_maps(
    source: Skeleton, target: Skeleton, order: Sequence[int], width: int, max_changes: float
) -> tuple[Integers, Integers]:
    """Return the best maps, one in each row, and the number of bonds that each one changes.

    The source's atoms are mapped in the given `order`, and `width` partial maps are kept.
    """
    beam = _initial_beam(source, target)
    mismatch = (source.environments[:, :, None] != target.environments[:, None]).sum(axis=0)
    unmapped = np.ones(source.size, dtype=np.float32)
    for atom in order:
        unmapped[atom] = 0
        candidates = np.flatnonzero(target.labels == source.labels[atom])
        excess = source.open_bonds(unmapped[None], [atom]) - target.open_bonds(
            beam.free, candidates
        )
        mapped_neighbours = [
            other for other in source.graph.neighbours[atom] if not unmapped[other]
        ]
        costs = _extension_costs(beam, target, candidates, mapped_neighbours, excess)
        ties = beam.mismatch[:, None] + mismatch[atom, candidates].astype(np.float32)
        rows, columns = _best_extensions(beam, candidates, costs, ties, width, max_changes)
        chosen = rows, columns
        beam = _Beam(
            beam.images[rows],
            costs[chosen],
            ties[chosen],
            beam.free[rows],
            beam.open_excess[rows],
            beam.inner_excess[rows],
            beam.equivalence_hashes[rows],
        )
        _assign_atom(beam, target, atom, candidates[columns], mapped_neighbours, excess[chosen])
        if not len(rows):
            break
    return beam.images, beam.costs.astype(np.int64)


def _initial_beam(source: Skeleton, target: Skeleton) -> _Beam:
    excess = source.bonds_by_elements - target.bonds_by_elements
    return _Beam(
        images=np.zeros((1, source.size), dtype=np.int64),
        costs=np.abs(np.triu(excess)).sum()[None],
        mismatch=np.zeros(1, dtype=np.float32),
        free=np.ones((1, source.size), dtype=np.float32),
        open_excess=np.zeros((1, source.size, len(excess)), dtype=np.float32),
        inner_excess=excess[None],
        equivalence_hashes=target.classes[None].copy(),
    )


def _extension_costs(
    beam: _Beam,
    target: Skeleton,
    candidates: Integers,
    mapped_neighbours: list[int],
    excess: Counts,
) -> Counts:
    """Return the cost of each map with the next atom on each of `candidates`."""
    element = target.elements[candidates[0]]
    open_excess = beam.open_excess[:, :, element]
    # A change that the lower bound already counts is free. Any other change costs 2, because
    # the opposite change must then happen elsewhere.
    if_bonded = 2 * (1 - beam.free) * (open_excess >= 0)
    rows, partners = np.arange(len(open_excess))[:, None], beam.images[:, mapped_neighbours]
    if_broken = np.float32(2) * (open_excess[rows, partners] <= 0)
    if_bonded[rows, partners] = -if_broken
    closed = if_broken.sum(axis=1, keepdims=True) + if_bonded @ target.adjacency[:, candidates]
    inner = beam.inner_excess[:, element, None]
    opened = np.abs(excess) + np.abs(inner - excess) - np.abs(inner)
    return beam.costs[:, None] + closed + np.einsum("moe->mo", opened)


def _best_extensions(
    beam: _Beam, candidates: Integers, costs: Counts, ties: Counts, width: int, max_changes: float
) -> tuple[Integers, Integers]:
    """Return the rows and columns of the cheapest entries of `costs`, without symmetric copies."""
    rows, columns = np.nonzero((beam.free[:, candidates] > 0) & (costs <= max_changes))
    best = np.lexsort((ties[rows, columns], costs[rows, columns]))[: 3 * width]
    rows, columns = rows[best], columns[best]
    _, distinct = np.unique(
        beam.equivalence_hashes[rows, candidates[columns]] + rows, return_index=True
    )
    kept = np.sort(distinct)[:width]
    return rows[kept], columns[kept]


def _assign_atom(
    beam: _Beam,
    target: Skeleton,
    atom: int,
    images: Integers,
    mapped_neighbours: list[int],
    excess: Counts,
) -> None:
    """Record, in place, that `atom` goes to `images[row]` in each map."""
    if not len(images):
        return
    rows, element = np.arange(len(images)), target.elements[images[0]]
    beam.images[:, atom] = images
    beam.free[rows, images] = 0
    beam.open_excess[:, :, element] += target.adjacency[images]
    beam.open_excess[rows[:, None], beam.images[:, mapped_neighbours], element] -= 1
    beam.open_excess[rows, images] = excess
    beam.inner_excess[:, element] -= excess
    beam.inner_excess[:, :, element] = beam.inner_excess[:, element]
    # Atoms of one class stay equivalent while they are equally far from every used atom.
    beam.equivalence_hashes[:] = (
        beam.equivalence_hashes * 1_000_003 + target.distance_hashes[images]
    )


def _hashed(values: Integers) -> Integers:
    """Hash each value, so that sums of hashes do not collide. The mixer of SplitMix64."""
    bits = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return (bits ^ (bits >> np.uint64(31))).astype(np.int64)
