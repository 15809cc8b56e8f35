"""From a reaction to its ranked atom maps.

`search.py` maps the skeleton: every atom but the unlabelled hydrogens. This module adds the
hydrogens, ranks the complete maps by their penalty, and numbers the atoms for the user.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations, islice, permutations

from rdkit import Chem

from rxneval.chem.bonds.changes import BondChanges, changes_between_molecules, same_up_to_symmetry
from rxneval.chem.bonds.graph import Bond, BondGraph, bond, bond_orders
from rxneval.chem.mapping.numbering import GeometryNumbering, smiles_indices
from rxneval.chem.mapping.plausibility import Plausibility
from rxneval.chem.mapping.search import skeleton_maps
from rxneval.chem.mapping.sides import Side, prepare_sides
from rxneval.chem.mapping.step import MappedStep, atoms_of, full_image, step_of, with_pi_changes
from rxneval.chem.mapping.symmetry import UNCONNECTED, isomorphism_with, symmetry_classes
from rxneval.chem.reaction import Reaction, reaction_for
from rxneval.chem.structure import Structure
from rxneval.errors import InputError

# A budget limits the total number of changed bonds in the maps that are scored, since the time
# grows with that. No budget depends on how many maps are asked for, so their order does not either.
_DIRECT_BUDGET = 4000
_SKELETON_BUDGET = 500
_RELAY_BUDGET = 800
_RELAYED_SKELETONS = 4

ScoredStep = tuple[float, MappedStep]

_MAX_PERMUTATIONS = 120  # 5!, so the search is complete for up to five moving hydrogens

_LONGEST_RELAY = 3
_CARBON = 6

_MAX_SYMMETRIES = 16


class AtomMap(BondChanges, frozen=True):
    """One way in which the reactant's atoms become the product's. Atoms are numbered from 1.

    Attributes:
        formed: The pairs of atoms that become bonded.
        broken: The pairs of atoms whose bond breaks.
        order_changes: The bonds that remain but change their order.
        mapped_smiles: The reaction SMILES with a number on every atom, hydrogens included.
        penalty: Lower is more plausible. It has no unit; compare it only within one reaction.
    """

    mapped_smiles: str
    penalty: float


def map_reaction(
    reaction: Reaction | str, reactant: Structure | None = None, *, limit: int = 5
) -> list[AtomMap]:
    """Return the atom maps of a reaction, with the most plausible elementary step first.

    Each map forms or breaks at least one bond, and respects the map numbers and isotopes in the
    SMILES. Maps that differ only by symmetry are listed once.

    Args:
        reaction: A `Reaction`, or a reaction SMILES.
        reactant: The reactant's geometry. If given, atoms are numbered as in it. Otherwise they
            keep their map numbers, or follow the reactant SMILES with implicit hydrogens last.
        limit: The largest number of maps to return.

    Returns:
        Between 1 and `limit` maps.

    Raises:
        InputError: The reaction is invalid, the geometry is not its reactant, the map numbers
            contradict each other, no map changes a bond, or `limit` is below 1.
    """
    if limit < 1:
        raise InputError(f"The limit on maps must be at least 1, not {limit}.")
    if isinstance(reaction, str):
        reaction = reaction_for(reaction, reactant)
    before, after = prepare_sides(reaction)
    numbering = None if reactant is None else GeometryNumbering(reaction, before, reactant)
    bond_order_matcher = _BondOrderMatcher(before, after)
    maps = []
    for penalty, step in islice(ranked_steps(before, after), limit):
        image = bond_order_matcher.best_equivalent(full_image(before, after, step))
        if numbering:
            indices = numbering.indices(step_of(before, after, dict(enumerate(image))))
        else:
            indices = smiles_indices(before.molecule)
        maps.append(_atom_map(before, after, image, indices, penalty))
    if not maps:
        has_map_numbers = any(number for _, _, number in before.labels)
        condition = "that keeps the given map numbers " if has_map_numbers else ""
        raise InputError(
            f"The two sides have the same bonds, and no atom map {condition}forms or breaks one."
        )
    return maps


def _atom_map(
    before: Side, after: Side, image: list[int], indices: list[int], penalty: float
) -> AtomMap:
    order = sorted(range(len(indices)), key=indices.__getitem__)
    reactant = _with_map_numbers(before.molecule, order)
    product = _with_map_numbers(after.molecule, [image[atom] for atom in order])
    return AtomMap(
        **dict(changes_between_molecules(reactant, product)),
        mapped_smiles=f"{Chem.MolToSmiles(reactant)}>>{Chem.MolToSmiles(product)}",
        penalty=penalty,
    )


def _with_map_numbers(molecule: Chem.Mol, order: list[int]) -> Chem.Mol:
    renumbered = Chem.RenumberAtoms(molecule, order)
    for atom in renumbered.GetAtoms():
        atom.SetAtomMapNum(atom.GetIdx() + 1)
    return renumbered


def ranked_steps(reactant: Side, product: Side) -> Iterator[ScoredStep]:
    """Yield the distinct maps that change a bond, with their penalties, most plausible first."""
    graph = reactant.graph
    classes = symmetry_classes(graph)

    def signature(step: MappedStep) -> tuple[object, ...]:
        """Describe the changing bonds in a way that does not depend on the order of the atoms."""
        return tuple(
            tuple(sorted(bond(classes[first], classes[second]) for first, second in bonds))
            for bonds in (step.formed, step.broken)
        )

    scored = _scored_steps(reactant, product)
    scored.sort(key=lambda pair: (pair[0], signature(pair[1])))
    yielded: dict[tuple[object, ...], list[BondChanges]] = {}
    for penalty, step in scored:
        similar = yielded.setdefault(signature(step), [])
        if not any(same_up_to_symmetry(graph, step.changes, graph, other) for other in similar):
            similar.append(step.changes)
            yield penalty, step


def _scored_steps(reactant: Side, product: Side) -> list[ScoredStep]:
    """Score the maps whose hydrogens move directly, then add relays to the best skeleton maps."""
    plausibility = Plausibility(reactant, product)
    scored: list[ScoredStep] = []
    skeletons_by_penalty: list[ScoredStep] = []
    spent = 0
    for image in skeleton_maps(reactant, product):
        skeleton = with_pi_changes(reactant, product, step_of(reactant, product, image))
        direct = list(
            _score_within_budget(
                plausibility, _place_hydrogens(reactant, product, skeleton), _SKELETON_BUDGET
            )
        )
        skeletons_by_penalty.append((min((penalty for penalty, _ in direct), default=0), skeleton))
        scored += direct
        spent += sum(step.size for _, step in direct)
        if spent >= _DIRECT_BUDGET:
            break
    for _, skeleton in sorted(skeletons_by_penalty, key=lambda pair: pair[0])[:_RELAYED_SKELETONS]:
        relays = _possible_relays(reactant, product, skeleton)
        relayed = (_place_hydrogens(reactant, product, skeleton, atoms) for atoms in relays)
        scored += _score_within_budget(plausibility, chain.from_iterable(relayed), _RELAY_BUDGET)
    return scored


def _score_within_budget(
    plausibility: Plausibility, steps: Iterable[MappedStep], budget: int
) -> Iterator[ScoredStep]:
    for step in steps:
        if step.size:
            yield plausibility.penalty(step), step
        budget -= step.size
        if budget <= 0:
            return


def _place_hydrogens(
    reactant: Side, product: Side, skeleton: MappedStep, relays: Sequence[int] = ()
) -> Iterator[MappedStep]:
    """Yield the ways to complete a skeleton map by moving hydrogens.

    Each atom in `relays` also loses one hydrogen and gains another.
    """
    moving, destinations = list(reactant.loose_hydrogens), list(product.loose_hydrogens)
    for atom, reactant_hydrogens in reactant.hydrogens.items():
        product_hydrogens = product.hydrogens[skeleton.image[atom]]
        staying = min(len(reactant_hydrogens), len(product_hydrogens))
        if atom in relays:
            staying -= 1
        moving += reactant_hydrogens[staying:]
        destinations += product_hydrogens[staying:]
    origin = {product_atom: atom for atom, product_atom in skeleton.image.items()}
    before = {bond(h, other) for h in moving for other in reactant.graph.neighbours[h]}
    # Two hydrogens of one atom, or of one H2, are interchangeable.
    old_sites = {h: _hydrogen_site(reactant, h) for h in moving}
    new_sites = {h: _hydrogen_site(product, h) for h in destinations}
    seen = set()
    for order in islice(permutations(destinations), _MAX_PERMUTATIONS):
        moves = dict(zip(moving, order, strict=True))
        routes = tuple(
            sorted((old_sites[h], new_sites[product_atom]) for h, product_atom in moves.items())
        )
        if routes in seen:
            continue
        seen.add(routes)
        origin.update(zip(order, moving, strict=True))
        after = {bond(origin[h], origin[to]) for h in order for to in product.graph.neighbours[h]}
        if atoms_of(before - after).issuperset(relays):
            yield replace(
                skeleton,
                image={**skeleton.image, **moves},
                formed=skeleton.formed | (after - before),
                broken=skeleton.broken | (before - after),
            )


def _hydrogen_site(side: Side, hydrogen: int) -> tuple[int, ...]:
    neighbours = side.graph.neighbours[hydrogen]
    in_h2 = len(neighbours) == 1 and neighbours[0] not in side.hydrogens
    return bond(hydrogen, neighbours[0]) if in_h2 else neighbours


def _possible_relays(
    reactant: Side, product: Side, skeleton: MappedStep
) -> Iterator[tuple[int, ...]]:
    """Yield sets of one to three atoms that may pass a hydrogen on, as a catalytic water does.

    A skeleton map cannot show such atoms, since they end with as many hydrogens as they had.
    The sets are distinct up to symmetry, and the most likely come first.
    """
    hydrogen_counts = {
        atom: (len(reactant.hydrogens[atom]), len(product.hydrogens[product_atom]))
        for atom, product_atom in skeleton.image.items()
    }
    centre = atoms_of(skeleton.formed, skeleton.broken, skeleton.pi_gained, skeleton.pi_lost)
    centre |= {atom for atom, (before, after) in hydrogen_counts.items() if before != after}
    classes = _classes_around(reactant.labelled_graph, centre)
    candidates = _limit_per_class(
        [atom for atom, pair in hydrogen_counts.items() if min(pair) > 0], classes
    )
    seen = set()
    for atoms in _relay_groups(reactant, candidates, centre):
        distances = sorted(reactant.distances[pair] for pair in combinations(atoms, 2))
        signature = *sorted(classes[atom] for atom in atoms), *distances
        if signature not in seen:
            seen.add(signature)
            yield atoms


def _relay_groups(
    reactant: Side, candidates: list[int], centre: set[int]
) -> Iterator[tuple[int, ...]]:
    distance_from_centre = reactant.distances[:, sorted(centre)].min(axis=1, initial=UNCONNECTED)
    polar = [atom for atom in candidates if reactant.graph.numbers[atom] != _CARBON]
    catalysts = [atom for atom in polar if distance_from_centre[atom] == UNCONNECTED]
    polar = catalysts + sorted(
        set(polar) - set(catalysts), key=lambda a: (distance_from_centre[a], a)
    )
    # In an identity reaction, an exchange of hydrogens anywhere may be all that happens.
    near = [atom for atom in candidates if atom in centre or not centre]
    yield from combinations(polar + near, 1)
    yield from combinations(polar, 2)
    yield from combinations(catalysts, _LONGEST_RELAY)
    if not centre:
        yield from (pair for pair in combinations(near, 2) if pair in reactant.graph.bonds)
        yield from combinations(near, 2)


def _classes_around(graph: BondGraph, centre: set[int]) -> list[int]:
    """Return the symmetry classes that are left once the reacting atoms are singled out."""
    marked = (hash((n, atom)) if atom in centre else n for atom, n in enumerate(graph.numbers))
    return symmetry_classes(BondGraph(tuple(marked), graph.bonds))


def _limit_per_class(atoms: list[int], classes: list[int]) -> list[int]:
    """Return the atoms, with no more of one symmetry class than a relay can use."""
    count_of_class: Counter[int] = Counter()
    selected = []
    for atom in atoms:
        count_of_class[classes[atom]] += 1
        if count_of_class[classes[atom]] <= _LONGEST_RELAY:
            selected.append(atom)
    return selected


class _BondOrderMatcher:
    """Chooses among maps that differ only in how equivalent atoms are drawn.

    The two oxygens of a nitro group are equivalent, but a map that swaps them moves a double bond.
    """

    def __init__(self, reactant: Side, product: Side) -> None:
        self._before, self._after = bond_orders(reactant.molecule), bond_orders(product.molecule)
        self._reactant_symmetries = _resonance_symmetries(reactant, self._before)
        self._product_symmetries = _resonance_symmetries(product, self._after)

    def best_equivalent(self, image: list[int]) -> list[int]:
        """Return the map, or a symmetry-equivalent one with fewer changes of bond order."""
        while True:
            candidates = [image]
            candidates += [
                [image[atom] for atom in symmetry] for symmetry in self._reactant_symmetries
            ]
            candidates += [
                [symmetry[product_atom] for product_atom in image]
                for symmetry in self._product_symmetries
            ]
            best = min(candidates, key=self._count_order_changes)
            if best is image:
                return image
            image = best

    def _count_order_changes(self, image: list[int]) -> int:
        return sum(
            self._after.get(bond(image[first], image[second]), order) != order
            for (first, second), order in self._before.items()
        )


def _resonance_symmetries(side: Side, orders: dict[Bond, float]) -> list[list[int]]:
    """Return symmetries of the graph that exchange two atoms drawn with different bond orders."""
    graph = side.labelled_graph
    classes = symmetry_classes(graph)
    drawn_orders = [
        sorted((classes[other], orders[bond(atom, other)]) for other in neighbours)
        for atom, neighbours in enumerate(graph.neighbours)
    ]
    pairs = [
        (first, second)
        for first, second in combinations(side.skeleton, 2)
        if classes[first] == classes[second] and drawn_orders[first] != drawn_orders[second]
    ]
    # The nearest pairs belong to one functional group, and exchanging them disturbs nothing else.
    pairs.sort(key=lambda pair: side.distances[pair])
    symmetries = (isomorphism_with(graph, graph, {a: b}) for a, b in pairs[:_MAX_SYMMETRIES])
    return [symmetry for symmetry in symmetries if symmetry is not None]
