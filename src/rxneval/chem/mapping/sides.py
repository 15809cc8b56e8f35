"""The two sides of a reaction, prepared for mapping."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from rdkit import Chem

from rxneval.chem.bonds.graph import BondGraph, graph_of_molecule
from rxneval.chem.mapping.resonance import PiSystem, pi_systems
from rxneval.chem.mapping.symmetry import Integers, bond_distances
from rxneval.chem.reaction import Reaction, parse_smiles
from rxneval.errors import InputError

AtomLabel = tuple[int, int, int]  # atomic number, isotope, map number; 0 where there is none

_PLAIN_HYDROGEN: AtomLabel = (1, 0, 0)


@dataclass(frozen=True)
class Side:
    """Reactants or products. An atom can only map to one with the same label."""

    molecule: Chem.Mol
    labels: tuple[AtomLabel, ...]

    @cached_property
    def graph(self) -> BondGraph:
        return graph_of_molecule(self.molecule)

    @cached_property
    def labelled_graph(self) -> BondGraph:
        return BondGraph(tuple(map(hash, self.labels)), self.graph.bonds)

    @cached_property
    def skeleton(self) -> tuple[int, ...]:
        """Every atom but the unlabelled hydrogens, which are interchangeable and placed last."""
        return tuple(atom for atom, label in enumerate(self.labels) if label != _PLAIN_HYDROGEN)

    @cached_property
    def hydrogens(self) -> dict[int, list[int]]:
        """The unlabelled hydrogens that are bonded to each skeleton atom."""
        neighbours = self.graph.neighbours
        return {
            atom: [
                other
                for other in neighbours[atom]
                if self.labels[other] == _PLAIN_HYDROGEN and len(neighbours[other]) == 1
            ]
            for atom in self.skeleton
        }

    @cached_property
    def loose_hydrogens(self) -> list[int]:
        """The other unlabelled hydrogens: bridging, in H2 (each beside its partner) or alone."""
        neighbours = self.graph.neighbours
        loose = set(range(len(self.labels))).difference(self.skeleton, *self.hydrogens.values())
        return sorted(loose, key=lambda h: (-len(neighbours[h]), min((h, *neighbours[h])), h))

    @cached_property
    def distances(self) -> Integers:
        return bond_distances(self.graph)

    @cached_property
    def pi_systems(self) -> list[PiSystem]:
        return pi_systems(self.molecule)


def prepare_sides(reaction: Reaction) -> tuple[Side, Side]:
    """Label the atoms. Map numbers on one side only, and unbalanced isotopes, are ignored."""
    molecules = parse_smiles(reaction.reactant_smiles), parse_smiles(reaction.product_smiles)
    shared = _shared_map_numbers(*molecules)
    reactant, product = (_labels(molecule, shared) for molecule in molecules)
    before, after = Counter(reactant), Counter(product)
    unbalanced = {number for number, _, _ in (before - after) + (after - before)}

    def side(molecule: Chem.Mol, labels: list[AtomLabel]) -> Side:
        balanced = [
            (element, 0 if element in unbalanced else isotope, map_number)
            for element, isotope, map_number in labels
        ]
        return Side(molecule, tuple(balanced))

    return side(molecules[0], reactant), side(molecules[1], product)


def _labels(molecule: Chem.Mol, shared: set[int]) -> list[AtomLabel]:
    return [
        (atom.GetAtomicNum(), 0, atom.GetAtomMapNum())
        if atom.GetAtomMapNum() in shared
        else (atom.GetAtomicNum(), atom.GetIsotope(), 0)
        for atom in molecule.GetAtoms()
    ]


def _shared_map_numbers(reactant: Chem.Mol, product: Chem.Mol) -> set[int]:
    before, after = _mapped_elements(reactant, "reactants"), _mapped_elements(product, "products")
    shared = before.keys() & after.keys()
    for number in sorted(shared):
        if before[number] != after[number]:
            raise InputError(
                f"Map number {number} is on {before[number]} in the reactants "
                f"and on {after[number]} in the products."
            )
    return shared


def _mapped_elements(molecule: Chem.Mol, name: str) -> dict[int, str]:
    symbols: dict[int, str] = {}
    for atom in molecule.GetAtoms():
        number = atom.GetAtomMapNum()
        if number:
            if number in symbols:
                raise InputError(f"Map number {number} is used twice in the {name}.")
            symbols[number] = atom.GetSymbol()
    return symbols
