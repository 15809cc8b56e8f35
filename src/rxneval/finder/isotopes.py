"""Isotopes. Geometries have none, so the SMILES's labels are carried to their atoms."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from rdkit import Chem, rdBase

from rxneval.chem.bonds.changes import changes_between_graphs, symmetry_image
from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.elements import MASSES_DALTON
from rxneval.chem.reaction import Reaction, parse_smiles
from rxneval.chem.structure import Array
from rxneval.errors import InputError
from rxneval.finder.request import MappedSides
from rxneval.qc.verdict import Verdict

Isotopes = tuple[int, ...]  # each atom's mass number, or 0 for natural abundance. May be empty.


def labels_of(smiles: str) -> Counter[tuple[str, int]]:
    """Count the labelled atoms, by element and mass number."""
    atoms = parse_smiles(smiles).GetAtoms()
    return Counter((atom.GetSymbol(), atom.GetIsotope()) for atom in atoms if atom.GetIsotope())


def check_isotopes(reaction: Reaction) -> None:
    """Raise `InputError` for an isotope that does not exist, or that one side lacks."""
    before, after = map(labels_of, reaction.sides)
    for symbol, mass_number in before + after:
        if not Chem.GetPeriodicTable().GetMassForIsotope(symbol, mass_number):
            raise InputError(
                f"There is no isotope {mass_number}{symbol}. To pair atoms, use map numbers, "
                f"as in [{symbol}:{mass_number}]."
            )
        in_reactants, in_products = before[symbol, mass_number], after[symbol, mass_number]
        if in_reactants != in_products:
            raise InputError(
                f"The isotopes are not balanced: the reactants have {in_reactants} of "
                f"{mass_number}{symbol}, and the products {in_products}."
            )


def isotopes_of_saddle(
    reaction: Reaction, atom_maps: Sequence[MappedSides], verdict: Verdict
) -> Isotopes:
    """Return the mass number of each atom of a validated TS, from the atom map that it follows."""
    if not labels_of(reaction.reactant_smiles):
        return ()
    significant = ReactionMatcher(reaction).significant
    start, end = (significant(graph_of_structure(frame.structure)) for frame in verdict.trace.ends)
    irc_changes = changes_between_graphs(start, end)
    for atom_map in atom_maps:
        before, after = (significant(atom_map.graph(side)) for side in (0, 1))
        if image := symmetry_image(
            before, changes_between_graphs(before, after), start, irc_changes
        ):
            labels = [atom.GetIsotope() for atom in atom_map.molecules[0].GetAtoms()]
            return tuple(labels[atom] for atom in np.argsort(image))
    raise AssertionError("A TS of a labelled reaction passes only if it follows one of its maps.")


def masses_dalton(numbers: Sequence[int], isotopes: Isotopes = ()) -> Array:
    """Return each atom's mass. An atom without a label has its element's usual mass."""
    masses = MASSES_DALTON[list(numbers)]
    for atom, mass_number in enumerate(isotopes):
        if mass_number:
            masses[atom] = Chem.GetPeriodicTable().GetMassForIsotope(numbers[atom], mass_number)
    return masses


def labelled_smiles(smiles: str, with_stereo: bool = True) -> str:
    """Return canonical SMILES with its isotopes, but no atom maps."""
    molecule = parse_smiles(smiles)
    for atom in molecule.GetAtoms():
        atom.SetAtomMapNum(0)
    if not with_stereo:
        Chem.RemoveStereochemistry(molecule)
    with rdBase.BlockLogs():
        written = Chem.MolToSmiles(Chem.RemoveHs(molecule))
        return Chem.MolToSmiles(Chem.MolFromSmiles(written) or molecule)
