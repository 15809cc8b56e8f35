"""Extensions to SMILES (CXSMILES, and "~" in salts) that cannot simply be ignored."""

import re

from rdkit import Chem, rdBase

from rxneval.errors import InputError

_CHANGES_BONDS = re.compile(r"(?:^|,)(C|H|Sg|m|LN):")
_ATOM = re.compile(r"\[[^\]]*\]|Cl|Br|[BCNOPSFIbcnops*]")


def without_extensions(text: str) -> str:
    """Remove a CXSMILES field. Raises InputError if that would change the molecules."""
    field = re.search(r"\s\|([^|]*)\|\s*$", text)
    if field is None:
        return text
    smiles = text[: field.start()]
    feature = _CHANGES_BONDS.search(field[1])
    if feature:
        raise InputError(
            f"The CXSMILES field {feature[1]}: changes the bonds, and cannot be read. "
            "Write plain SMILES, with -> for a dative bond."
        )
    atoms = _ATOM.findall(smiles)
    radicals = ",".join(re.findall(r"\^\d:(\d{1,9}(?:,\d{1,9})*)", field[1]))
    for index in map(int, re.findall(r"\d+", radicals)):
        if index >= len(atoms) or not atoms[index].startswith("["):
            raise InputError(
                f"The CXSMILES field makes atom {index} a radical, and the SMILES does not. "
                "Write radicals in brackets, as in C[CH2]."
            )
    return smiles


def with_ions_apart(side: str) -> str:
    """Replace the "~" that reaction databases put between the ions of a salt with "."."""
    for salt in side.split("."):
        if "~" in salt and not all(map(_is_ion, salt.split("~"))):
            raise InputError(
                f'{salt[:200]!r} has "~" other than between ions. Write the bond, or "." for none.'
            )
    return side.replace("~", ".")


def _is_ion(smiles: str) -> bool:
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles, sanitize=False)
    return molecule is not None and Chem.GetFormalCharge(molecule) != 0
