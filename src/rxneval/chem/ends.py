"""Converting between a reaction SMILES and the geometries of its reactant and product."""

from collections.abc import Sequence

from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.bonds.lewis import readable_lewis_structure
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.elements import formula
from rxneval.chem.reaction import (
    Reaction,
    agreed_state,
    parse_reaction,
    parse_smiles,
    reaction_for,
    state_of,
)
from rxneval.chem.stereo import stereo_smiles, stereoisomer
from rxneval.chem.structure import Structure
from rxneval.errors import InputError


def reaction_from_inputs(
    reaction: Reaction | str | None,
    reactant: Structure | None,
    product: Structure | None,
    charge: int | None = None,
    multiplicity: int | None = None,
) -> Reaction:
    """Return the reaction from a SMILES or, if there is none, from the two geometries."""
    if reaction:
        return reaction_for(reaction, reactant, product, charge=charge, multiplicity=multiplicity)
    if not reactant or not product:
        raise InputError(
            'Give a reaction, "reactants>>products", or the geometries of both of its ends '
            "(--reactant and --product)."
        )
    check_product_formula(product, reactant.numbers, "the reactant's")
    state = state_of(reactant, *agreed_state(product, charge=charge, multiplicity=multiplicity))
    return parse_reaction(
        ">>".join(stereo_smiles_of_structure(end, *state) for end in (reactant, product)), *state
    )


def stereo_smiles_of_structure(structure: Structure, charge: int, multiplicity: int) -> str:
    """Return the SMILES of a geometry, with its stereochemistry."""
    molecule = readable_lewis_structure(structure, charge, multiplicity)
    return stereo_smiles(molecule, structure.coordinates_angstrom)


def stereoisomers_of(reaction: Reaction, ends: Sequence[Structure]) -> str:
    """Return the reaction's SMILES, marked with the stereochemistry of its two ends.

    Pass two such texts through `up_to_mirror_image` to compare them.
    """
    covalent = ReactionMatcher(reaction).covalent
    return ">>".join(
        stereoisomer(parse_smiles(side), end, covalent(graph_of_structure(end)))
        for side, end in zip(reaction.sides, ends, strict=True)
    )


def check_product_formula(product: Structure, other: tuple[int, ...], name: str) -> None:
    """Raise InputError unless the product has the atoms `other`, whose owner `name` describes."""
    if sorted(product.numbers) != sorted(other):
        raise InputError(
            f"The product's geometry is {formula(product.numbers)}, and {name} is {formula(other)}."
        )
