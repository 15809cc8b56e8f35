"""A reaction as users type it: two SMILES, a charge and a spin."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from rdkit import Chem, rdBase

from rxneval.chem.bonds.graph import BondGraph, graph_of_molecule
from rxneval.chem.cxsmiles import with_ions_apart, without_extensions
from rxneval.chem.elements import METALS, formula
from rxneval.chem.structure import MAX_ATOMS, Structure
from rxneval.errors import InputError

MAX_REACTION_CHARACTERS = 20_000

# "->" is a dative bond inside a SMILES.
_SIDE_SEPARATOR = re.compile(r"(?<!-)>")


@dataclass(frozen=True)
class Reaction:
    """A balanced reaction. Make one with `parse_reaction`.

    Attributes:
        reactant_smiles: The reactants, with any atom maps and stereo marks as they were given.
        product_smiles: The products, likewise.
        charge: The total charge.
        multiplicity: The spin multiplicity, 2S + 1.
    """

    reactant_smiles: str
    product_smiles: str
    charge: int
    multiplicity: int
    agents: str = field(default="", repr=False, compare=False)  # the text between the two ">"

    @property
    def sides(self) -> tuple[str, str]:
        """The SMILES of the reactants and of the products."""
        return self.reactant_smiles, self.product_smiles

    @cached_property
    def reactant_graph(self) -> BondGraph:
        return graph_of_molecule(parse_smiles(self.reactant_smiles))

    @cached_property
    def product_graph(self) -> BondGraph:
        return graph_of_molecule(parse_smiles(self.product_smiles))

    @property
    def canonical_smiles(self) -> str:
        """The reaction with no atom maps and no stereochemistry."""
        return ">>".join(canonical_smiles(parse_smiles(side)) for side in self.sides)


def parse_reaction(
    text: str, charge: int | None = None, multiplicity: int | None = None
) -> Reaction:
    """Parse a reaction SMILES.

    Args:
        text: "reactants>>products". Agents between the two ">" are ignored.
        charge: The total charge. The default is that of the SMILES.
        multiplicity: 2S + 1. The default is the lowest that the number of electrons allows.

    Returns:
        The reaction.

    Raises:
        InputError: The SMILES is invalid, unbalanced or too large, or the charge and the
            multiplicity are impossible for these atoms.
    """
    reactant_smiles, agents, product_smiles = _split_sides(text)
    reactant, product = parse_smiles(reactant_smiles), parse_smiles(product_smiles)
    numbers = graph_of_molecule(reactant).numbers
    _check_balance(numbers, graph_of_molecule(product).numbers)
    if charge is None:
        charge, product_charge = Chem.GetFormalCharge(reactant), Chem.GetFormalCharge(product)
        if charge != product_charge:
            raise InputError(
                f"The reactants have charge {charge} and the products {product_charge}. "
                "Correct the SMILES, or state the charge."
            )
    multiplicity = fitting_multiplicity(numbers, charge, multiplicity)
    return Reaction(reactant_smiles, product_smiles, charge, multiplicity, agents)


def reaction_for(
    reaction: Reaction | str,
    *structures: Structure | None,
    charge: int | None = None,
    multiplicity: int | None = None,
) -> Reaction:
    """Return the reaction with the charge and spin that its structures state.

    Raises InputError if they conflict. Only the `charge` argument can override the SMILES.
    """
    if isinstance(reaction, Reaction):
        agreed_state(*structures, charge=reaction.charge, multiplicity=reaction.multiplicity)
        has_other_charge = charge not in (None, reaction.charge)
        has_other_multiplicity = multiplicity not in (None, reaction.multiplicity)
        if has_other_charge or has_other_multiplicity:
            raise InputError(
                f"The Reaction has charge {reaction.charge} and multiplicity "
                f"{reaction.multiplicity}. To set others, give its SMILES instead."
            )
        return reaction
    stated_charge, multiplicity = agreed_state(
        *structures, charge=charge, multiplicity=multiplicity
    )
    if charge is None and stated_charge is not None:
        reactants, _, products = _split_sides(reaction)
        charges = [Chem.GetFormalCharge(parse_smiles(side)) for side in (reactants, products)]
        if stated_charge not in charges:
            raise InputError(
                f"The structure states charge {stated_charge}, which conflicts with the SMILES's "
                f"charge {charges[0]}. Correct one of them."
            )
    return parse_reaction(reaction, stated_charge, multiplicity)


def agreed_state(
    *structures: Structure | None, charge: int | None = None, multiplicity: int | None = None
) -> tuple[int | None, int | None]:
    """Return the charge and multiplicity stated by any input. Raises InputError on a conflict."""
    for structure in filter(None, structures):
        charge, multiplicity = structure.with_state(charge, multiplicity).state
    return charge, multiplicity


def state_of(
    structure: Structure, charge: int | None = None, multiplicity: int | None = None
) -> tuple[int, int]:
    """Return the stated charge and multiplicity, or else neutral and the lowest that fits."""
    charge, multiplicity = structure.with_state(charge, multiplicity).state
    return charge or 0, fitting_multiplicity(structure.numbers, charge or 0, multiplicity)


def fitting_multiplicity(numbers: tuple[int, ...], charge: int, multiplicity: int | None) -> int:
    """Return the given multiplicity if the electrons allow it, or the lowest that they do."""
    electrons = sum(numbers) - charge
    if electrons < 1 or abs(charge) > 2 * len(numbers):
        raise InputError(f"{formula(numbers)} cannot have charge {charge}.")
    lowest = electrons % 2 + 1
    if multiplicity is None:
        return lowest
    if not lowest <= multiplicity <= electrons + 1 or (multiplicity - lowest) % 2:
        raise InputError(
            f"Multiplicity {multiplicity} is impossible for {formula(numbers)} with charge "
            f"{charge}: its {electrons} electrons allow multiplicity {lowest}, {lowest + 2}, ..."
        )
    return multiplicity


def parse_smiles(smiles: str) -> Chem.Mol:
    """Return the molecule with every hydrogen as an atom, keeping atom maps."""
    options = Chem.SmilesParserParams()
    options.removeHs = options.sanitize = options.parseName = options.allowCXSMILES = False
    with rdBase.BlockLogs():
        # RDKit silently drops non-ASCII characters at either end.
        molecule = Chem.MolFromSmiles(smiles, options) if smiles.isascii() else None
        if molecule is None:
            raise InputError(f"{smiles[:200]!r} is not valid SMILES.")
        _check_size(molecule)
        if any(atom.GetAtomicNum() == 0 or atom.HasQuery() for atom in molecule.GetAtoms()):
            raise InputError(f"{smiles[:200]!r} has a wildcard atom. Name every element.")
        if "~" in smiles:
            raise InputError(f'{smiles[:200]!r} has "~". Write the bond, or "." for none.')
        _separate_charges(molecule)
        try:
            Chem.SanitizeMol(molecule)
        except Chem.MolSanitizeException as error:
            raise InputError(f"{smiles[:200]!r} is not a valid molecule: {error}") from error
        Chem.AssignStereochemistry(molecule, cleanIt=True, force=True)
        molecule = Chem.AddHs(molecule)
    _check_size(molecule)
    return molecule


def canonical_smiles(molecule: Chem.Mol) -> str:
    """Return SMILES with no atom maps, isotopes or stereochemistry."""
    plain = without_labels(molecule)
    Chem.RemoveStereochemistry(plain)
    with rdBase.BlockLogs():
        return Chem.MolToSmiles(Chem.RemoveHs(plain, sanitize=False))


def without_labels(molecule: Chem.Mol) -> Chem.Mol:
    """Return a copy of the molecule with no atom maps or isotopes."""
    plain = Chem.Mol(molecule)
    for atom in plain.GetAtoms():
        atom.SetAtomMapNum(0)
        atom.SetIsotope(0)
    return plain


def _separate_charges(molecule: Chem.Mol) -> None:
    """Rewrite N->B as [N+][B-]: RDKit lets only metals accept a bond beyond their valence."""
    for bond in molecule.GetBonds():
        donor, acceptor = bond.GetBeginAtom(), bond.GetEndAtom()
        has_metal = {donor.GetAtomicNum(), acceptor.GetAtomicNum()} & METALS
        if bond.GetBondType() == Chem.BondType.DATIVE and not has_metal:
            bond.SetBondType(Chem.BondType.SINGLE)
            donor.SetFormalCharge(donor.GetFormalCharge() + 1)
            acceptor.SetFormalCharge(acceptor.GetFormalCharge() - 1)


def _split_sides(text: str) -> tuple[str, str, str]:
    if len(text) > MAX_REACTION_CHARACTERS:
        raise InputError(f"The reaction is longer than {MAX_REACTION_CHARACTERS} characters.")
    sides = [side.strip() for side in _SIDE_SEPARATOR.split(without_extensions(text))]
    if len(sides) != 3 or not sides[0] or not sides[2]:
        raise InputError(f'Write the reaction as "reactants>>products", not {text[:200]!r}.')
    return _join_molecules(sides[0]), sides[1], _join_molecules(sides[2])


def _join_molecules(side: str) -> str:
    joined = re.sub(r"\s*\.\s*|\s+\+\s+", ".", side)
    if len(joined.split()) > 1:
        raise InputError(f'{side[:200]!r} has a space in it. Separate molecules with ".".')
    return with_ions_apart(joined)


def _check_size(molecule: Chem.Mol) -> None:
    if molecule.GetNumAtoms() > MAX_ATOMS:
        raise InputError(f"A side of the reaction has more than {MAX_ATOMS} atoms.")


def _check_balance(reactant: tuple[int, ...], product: tuple[int, ...]) -> None:
    before, after = Counter(reactant), Counter(product)
    extras = [
        f"the {side} have {formula(extra.elements())} more"
        for side, extra in (("reactants", before - after), ("products", after - before))
        if extra
    ]
    if extras:
        raise InputError(
            f"The reaction is not balanced ({formula(reactant)} >> {formula(product)}): "
            f"{' and '.join(extras)}."
        )
