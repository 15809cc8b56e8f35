"""From a reaction to its ranked atom maps."""

from itertools import islice

from rdkit import Chem

from rxneval.chem.bonds.changes import BondChanges, changes_between_molecules
from rxneval.chem.mapping.drawing import DrawingMatcher
from rxneval.chem.mapping.numbering import GeometryNumbering, smiles_indices
from rxneval.chem.mapping.ranking import ranked_steps
from rxneval.chem.mapping.sides import Side, prepare_sides
from rxneval.chem.mapping.step import full_image, step_of
from rxneval.chem.reaction import Reaction, reaction_for
from rxneval.chem.structure import Structure
from rxneval.errors import InputError


class AtomMap(BondChanges, frozen=True):
    """One way in which the reactant's atoms become the product's. Atoms are numbered from 1."""

    mapped_smiles: str  # every atom, hydrogens included, carries its number
    penalty: float  # lower is more plausible; compare it only within one reaction


def map_reaction(
    reaction: Reaction | str, reactant: Structure | None = None, *, limit: int = 5
) -> list[AtomMap]:
    """Return 1 to `limit` atom maps, distinct up to symmetry, the most plausible step first.

    Each forms or breaks a bond, and keeps the map numbers and isotopes given in the SMILES.
    Atoms are numbered as in the `reactant` geometry. Without one they keep their map numbers, or
    follow the reactant SMILES, with the hydrogens that it leaves implicit last.

    Raises InputError if the geometry is not the reactant, if the map numbers contradict each
    other, or if no map changes a bond.
    """
    if limit < 1:
        raise InputError(f"The limit on maps must be at least 1, not {limit}.")
    if isinstance(reaction, str):
        reaction = reaction_for(reaction, reactant)
    before, after = prepare_sides(reaction)
    geometry = None if reactant is None else GeometryNumbering(reaction, before, reactant)
    drawing = DrawingMatcher(before, after)
    maps = []
    for penalty, step in islice(ranked_steps(before, after), limit):
        image = drawing.tidied(full_image(before, after, step))
        if geometry:
            indices = geometry.indices(step_of(before, after, dict(enumerate(image))))
        else:
            indices = smiles_indices(before.molecule)
        maps.append(_atom_map(before, after, image, indices, penalty))
    if not maps:
        mapped = any(number for _, _, number in before.labels)
        which = "that keeps the given map numbers " if mapped else ""
        raise InputError(
            f"The two sides have the same bonds, and no atom map {which}forms or breaks one."
        )
    return maps


def _atom_map(
    before: Side, after: Side, image: list[int], indices: list[int], penalty: float
) -> AtomMap:
    order = sorted(range(len(indices)), key=indices.__getitem__)
    reactant = _numbered(before.molecule, order)
    product = _numbered(after.molecule, [image[atom] for atom in order])
    return AtomMap(
        **dict(changes_between_molecules(reactant, product)),
        mapped_smiles=f"{Chem.MolToSmiles(reactant)}>>{Chem.MolToSmiles(product)}",
        penalty=penalty,
    )


def _numbered(molecule: Chem.Mol, order: list[int]) -> Chem.Mol:
    renumbered = Chem.RenumberAtoms(molecule, order)
    for atom in renumbered.GetAtoms():
        atom.SetAtomMapNum(atom.GetIdx() + 1)
    return renumbered
