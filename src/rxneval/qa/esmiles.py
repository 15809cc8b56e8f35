"""Reading, comparing and writing E-SMILES, the Markush notation of MolParser.

The form is `SMILES<sep>records`. Records point at atoms and rings by index, so a SMILES cannot be
rewritten apart from them. Here each distinct set of labels becomes an isotope on its atoms, which
RDKit then carries through edits, stereo perception and canonical ranking. Plain SMILES is the case
with no records.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import NamedTuple

from rdkit import Chem, rdBase

from rxneval.errors import InputError

MAX_CHARACTERS = 2000
SEPARATOR = "<sep>"

_RECORD = re.compile(r"<([arc])>([0-9]{1,4}):(<dum>|[^\s<>]+)</\1>|\|Sg:[^\s|]+\|")
_FIRST_MARKER = 300  # a mass number above that of any real isotope
# Labels that name one definite group. `*` is the atom that the group is bonded to.
GROUPS = {
    "Me": "*C", "CH3": "*C", "Et": "*CC", "nPr": "*CCC", "iPr": "*C(C)C", "nBu": "*CCCC",
    "tBu": "*C(C)(C)C", "Cy": "*C1CCCCC1", "Ph": "*c1ccccc1", "Bn": "*Cc1ccccc1",
    "OH": "*O", "OMe": "*OC", "OEt": "*OCC", "OBn": "*OCc1ccccc1", "OAc": "*OC(C)=O",
    "Ac": "*C(C)=O", "Bz": "*C(=O)c1ccccc1", "Boc": "*C(=O)OC(C)(C)C", "CHO": "*C=O",
    "CO2H": "*C(=O)O", "CO2Me": "*C(=O)OC", "CO2Et": "*C(=O)OCC", "CF3": "*C(F)(F)F",
    "CN": "*C#N", "NO2": "*[N+](=O)[O-]", "NH2": "*N", "NMe2": "*N(C)C", "SMe": "*SC",
    "Ts": "*S(=O)(=O)c1ccc(C)cc1", "OTf": "*OS(=O)(=O)C(F)(F)F", "TMS": "*[Si](C)(C)C",
    "TBS": "*[Si](C)(C)C(C)(C)C", "F": "*F", "Cl": "*Cl", "Br": "*Br", "I": "*I",
}  # fmt: skip


class Marks(NamedTuple):
    """What a marker isotope stands for."""

    isotope: int
    records: tuple[tuple[str, str], ...]  # (tag, label); a ring's record is on all of its atoms


@dataclass(frozen=True)
class Markush:
    """A molecule whose labelled atoms carry marker isotopes."""

    mol: Chem.Mol
    legend: tuple[Marks, ...] = ()
    polymer: str = ""

    def marks(self, atom: Chem.Atom) -> Marks:
        isotope = atom.GetIsotope()
        return self.legend[isotope - _FIRST_MARKER] if is_marked(atom) else Marks(isotope, ())


def is_marked(atom: Chem.Atom) -> bool:
    """Return whether an atom has an E-SMILES label, which is stored as a marker isotope."""
    return atom.GetIsotope() >= _FIRST_MARKER


def parse_esmiles(text: str) -> Markush:
    """Read SMILES or E-SMILES.

    Raises:
        InputError: If the text is invalid or too long. The message says why.
    """
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The structure is longer than the limit of {MAX_CHARACTERS} characters.")
    smiles, _, tail = (part.strip() for part in text.partition(SEPARATOR))
    if leftover := _RECORD.sub("", tail).strip():
        raise InputError(f"{text!r}: {leftover!r} is not an E-SMILES record.")
    mol = _read_smiles(smiles)
    rings = mol.GetRingInfo().AtomRings()
    records: dict[int, list[tuple[str, str]]] = {}
    polymer = ""
    for match in _RECORD.finditer(tail):
        tag, digits, label = match.groups()
        if tag is None:
            polymer += match[0]
            continue
        index = int(digits)
        noun, count = ("ring", len(rings)) if tag == "r" else ("atom", mol.GetNumAtoms())
        if index >= count:
            raise InputError(f"{text!r}: there is no {noun} {index}; {noun}s are counted from 0.")
        if tag == "c" and mol.GetAtomWithIdx(index).GetAtomicNum():
            raise InputError(f"{text!r}: atom {index} stands for a ring, so it must be '*'.")
        if tag != "r" and any(other == tag for other, _ in records.get(index, [])):
            raise InputError(f"{text!r}: atom {index} is labelled twice.")
        for atom_index in rings[index] if tag == "r" else [index]:
            records.setdefault(atom_index, []).append((tag, label))
    return mark_atoms(mol, records, polymer)


def mark_atoms(
    mol: Chem.Mol, records: dict[int, list[tuple[str, str]]], polymer: str = ""
) -> Markush:
    """Attach (tag, label) records to atoms, in place."""
    marks = {
        index: Marks(mol.GetAtomWithIdx(index).GetIsotope(), tuple(sorted(atom_records)))
        for index, atom_records in records.items()
    }
    legend = tuple(sorted(set(marks.values())))
    for index, mark in marks.items():
        mol.GetAtomWithIdx(index).SetIsotope(_FIRST_MARKER + legend.index(mark))
    # This comes last: an atom that bears R1 and R2 is no stereocentre while both are plain `*`.
    with rdBase.BlockLogs():
        Chem.AssignStereochemistry(mol, cleanIt=True, force=True)
    return Markush(mol, legend, polymer)


def _read_smiles(smiles: str) -> Chem.Mol:
    with rdBase.BlockLogs():
        # RDKit would take whatever follows a space as the molecule's name.
        is_one_ascii_word = re.fullmatch(r"[!-~]+", smiles)
        mol = Chem.MolFromSmiles(smiles, sanitize=False) if is_one_ascii_word else None
        if mol is None or any(map(is_marked, mol.GetAtoms())):
            raise InputError(f"{smiles!r} is not valid SMILES.")
        try:
            Chem.SanitizeMol(mol)
        except (ValueError, RuntimeError) as error:
            raise InputError(f"{smiles!r} is not a valid molecule: {error}") from error
    return mol


def write_esmiles(structure: Markush) -> str:
    """Write E-SMILES, or plain SMILES when there are no records."""
    unmarked = Chem.Mol(structure.mol)
    marks = [structure.marks(atom) for atom in unmarked.GetAtoms()]
    for atom, mark in zip(unmarked.GetAtoms(), marks, strict=True):
        atom.SetIsotope(mark.isotope)
    params = Chem.SmilesWriteParams()
    params.cleanStereo = False
    smiles = Chem.MolToSmiles(unmarked, params)
    if not structure.legend and not structure.polymer:
        return smiles
    order = map(int, re.findall(r"\d+", unmarked.GetProp("_smilesAtomOutputOrder")))
    records_in_output_order = [marks[index].records for index in order]
    records = [
        f"<{tag}>{index}:{label}</{tag}>"
        for index, atom_records in enumerate(records_in_output_order)
        for tag, label in atom_records
        if tag != "r"
    ]
    reread = _read_smiles(smiles)  # named, or RDKit 2025 frees it while its rings are read
    for index, ring in enumerate(reread.GetRingInfo().AtomRings()):
        shared = reduce(and_, (Counter(records_in_output_order[atom]) for atom in ring))
        records += [f"<r>{index}:{label}</r>" for tag, label in shared.elements() if tag == "r"]
    return f"{smiles}{SEPARATOR}{''.join(records)}{structure.polymer}"


def structure_key(text: str) -> str:
    """Return a string that two structures share exactly when they are the same.

    Atom order, the order of records and common abbreviations (`OMe` for `OC`) make no difference.
    Stereochemistry and the labels of variable groups do.
    """
    structure = parse_esmiles(text)
    mol = _expand_groups(structure)
    marked = [(atom, structure.marks(atom)) for atom in mol.GetAtoms() if is_marked(atom)]
    legend = sorted({mark for _, mark in marked})
    for atom, mark in marked:
        atom.SetIsotope(_FIRST_MARKER + legend.index(mark))
    with rdBase.BlockLogs():
        smiles = Chem.MolToSmiles(mol)
        # Read back, to drop explicit hydrogens and stereo marks that mean nothing.
        reread = Chem.MolFromSmiles(smiles)
    labels = "".join(f" {tuple(mark)}" for mark in legend)
    return f"{Chem.MolToSmiles(reread) if reread else smiles}{labels}{structure.polymer}"


def _expand_groups(structure: Markush) -> Chem.Mol:
    mol = Chem.RWMol(structure.mol)
    for atom in structure.mol.GetAtoms():
        records = structure.marks(atom).records
        group = GROUPS.get(records[0][1]) if len(records) == 1 and records[0][0] == "a" else None
        bonds = [bond.GetBondType() for bond in atom.GetBonds()]
        if group and not atom.GetAtomicNum() and bonds == [Chem.BondType.SINGLE]:
            graft(mol, atom.GetIdx(), Chem.MolFromSmiles(group))
    Chem.SanitizeMol(mol)
    return mol.GetMol()


def graft(mol: Chem.RWMol, index: int, group: Chem.Mol) -> None:
    """Put a group, written from its `*`, in place of an atom. Indexes and stereo are kept."""
    map_number = mol.GetAtomWithIdx(index).GetAtomMapNum()
    mol.ReplaceAtom(index, group.GetAtomWithIdx(1))
    mol.GetAtomWithIdx(index).SetAtomMapNum(map_number)
    other_atoms = (group.GetAtomWithIdx(i) for i in range(2, group.GetNumAtoms()))
    new_index = [-1, index, *map(mol.AddAtom, other_atoms)]
    for bond in map(group.GetBondWithIdx, range(1, group.GetNumBonds())):
        ends = new_index[bond.GetBeginAtomIdx()], new_index[bond.GetEndAtomIdx()]
        bond_count = mol.AddBond(*ends, bond.GetBondType())
        mol.GetBondWithIdx(bond_count - 1).SetBondDir(bond.GetBondDir())
