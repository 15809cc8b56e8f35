"""Molecules from the templates of the data files.

A template is SMILES in which `{Ar}` or `{Ar:1}` is a labelled atom, with or without a map number.
A label is replaced when a group is given for it, and is otherwise drawn as it is written.
"""

import re
import zlib
from functools import lru_cache
from typing import NamedTuple

from rdkit import Chem, rdBase

from rxneval.errors import InputError
from rxneval.qa.esmiles import graft, mark_atoms, write_esmiles

LABEL = "label"  # the name of the atom property that holds a label

_LABELLED_ATOM = re.compile(r"\{([^{}:]+)(:\d+)?\}")
_TETRAHEDRAL = re.compile(r"@@?(?!SP)")
_DUMMY = Chem.MolFromSmarts("[#0]")
_R_NUMBERS = str.maketrans({"¹": "[1]", "²": "[2]"})


class Species(NamedTuple):
    """A molecule: a template, and the groups that fill its labels."""

    template: str
    groups: tuple[tuple[str, str], ...] = ()  # (label, template of its group)


def mirror(template: str) -> str:
    """Return the mirror image of a SMILES or template."""
    return _TETRAHEDRAL.sub(lambda mark: "@" if mark[0] == "@@" else "@@", template)


@lru_cache(maxsize=1024)
def _parse(template: str) -> Chem.Mol:
    labels = {}

    def dummy(match: re.Match[str]) -> str:
        # Different labels get different isotopes, or a centre between them would lose its stereo.
        isotope = 1 + zlib.crc32(match[1].encode()) % 60_000
        labels[isotope] = match[1]
        return f"[{isotope}*{match[2] or ''}]"

    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(_LABELLED_ATOM.sub(dummy, template))
    if mol is None:
        raise InputError(f"{template!r} is not a valid structure")
    for atom in mol.GetAtoms():
        if atom.GetIsotope() in labels:
            atom.SetProp(LABEL, labels[atom.GetIsotope()])
    return mol


def template_size(species: Species) -> int:
    """Return the number of atoms in a template. Raises `InputError` if it is invalid."""
    return _parse(species.template).GetNumAtoms()


def build(species: Species, *, keep_maps: bool = False) -> Chem.Mol:
    """Return a new molecule. The template's atoms come first, in their written order."""
    template, groups = _parse(species.template), dict(species.groups)
    mol = Chem.RWMol(template)
    for index in range(template.GetNumAtoms()):
        atom = template.GetAtomWithIdx(index)
        if atom.HasProp(LABEL) and (group := groups.get(atom.GetProp(LABEL))):
            graft(mol, index, _parse(f"*{group}"))
        if not keep_maps:
            mol.GetAtomWithIdx(index).SetAtomMapNum(0)
    Chem.SanitizeMol(mol)
    Chem.AssignStereochemistry(mol, cleanIt=True, force=True)
    return mol.GetMol()


@lru_cache(maxsize=4096)
def notation(species: Species) -> str:
    """Return canonical SMILES, or E-SMILES if any atom is still a label."""
    mol = build(species)
    if not mol.HasSubstructMatch(_DUMMY):
        return Chem.MolToSmiles(mol)
    records = {}
    for atom in mol.GetAtoms():
        if atom.HasProp(LABEL):
            records[atom.GetIdx()] = [("a", atom.GetProp(LABEL).translate(_R_NUMBERS))]
            atom.SetIsotope(0)
    return write_esmiles(mark_atoms(mol, records))
