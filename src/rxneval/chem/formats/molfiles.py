"""MOL, SDF and PDB files, read by RDKit."""

import re

from rdkit import Chem, rdBase

from rxneval.chem.formats.xyz import stated_state
from rxneval.chem.structure import Structure
from rxneval.errors import InputError


def parse_molfile(text: str, source: str) -> tuple[Structure, int]:
    """Return the last record, and the number of records."""
    records = [each for each in re.split(r"(?m)^\$\$\$\$.*\n?", text) if each.strip()]
    supplier = Chem.SDMolSupplier()
    with rdBase.BlockLogs():
        supplier.SetData(records[-1].rstrip() + "\n\n$$$$\n", sanitize=False, removeHs=False)
        molecule: Chem.Mol = next(supplier, None)
    structure = _structure(molecule, source, "MOL or SDF")
    if not molecule.GetConformer().Is3D():
        raise InputError(f"{source}: this is a 2D drawing. Save a 3D structure.")
    fields = (
        f'{"_".join(name.split())}: "{molecule.GetProp(name)}"' for name in molecule.GetPropNames()
    )
    charge, multiplicity = stated_state(" ".join([molecule.GetProp("_Name"), *fields]), source)
    if re.search(r"(?m)^M  RAD  1 +\d+ +3 *$|^M  V30 .* RAD=3\b", records[-1]):
        multiplicity = multiplicity or 3
    return structure.stating(charge, multiplicity, source), len(records)


def parse_pdb(text: str, source: str) -> tuple[Structure, int]:
    """Return the last model, and the number of models."""
    parts = re.split(r"(?m)^END(?:MDL)? *$", text)
    models = [part for part in parts if re.search(r"(?m)^(ATOM  |HETATM)", part)]
    with rdBase.BlockLogs():
        molecule = Chem.MolFromPDBBlock(models[-1], sanitize=False, removeHs=False)
    structure = _structure(molecule, source, "PDB")
    if len(structure) != len(re.findall(r"(?m)^(?:ATOM  |HETATM)", models[-1])):
        raise InputError(f"{source}: the PDB file has alternate locations, or a damaged atom line.")
    title = " ".join(re.findall(r"(?m)^(?:TITLE |COMPND)(.*)", text))
    return structure.stating(*stated_state(title, source), source), len(models)


def _structure(molecule: Chem.Mol | None, source: str, kind: str) -> Structure:
    if molecule is None or not molecule.GetNumAtoms():
        raise InputError(f"{source}: not a readable {kind} file.")
    molecule.UpdatePropertyCache(strict=False)
    numbers = tuple(atom.GetAtomicNum() for atom in molecule.GetAtoms())
    # A TS has open valences too, so only carbons that have no hydrogen at all are evidence.
    carbons = [atom for atom in molecule.GetAtoms() if atom.GetAtomicNum() == 6]
    has_any = any(other.GetAtomicNum() == 1 for atom in carbons for other in atom.GetNeighbors())
    if not has_any and sum(atom.GetTotalNumHs() for atom in carbons) > 3 * numbers.count(1):
        raise InputError(
            f"{source}: the {kind} file leaves out hydrogens. Add them, or if none is missing, "
            "save it as XYZ."
        )
    # Editors write no formal charges unless told to, so a sum of zero states nothing.
    charge = Chem.GetFormalCharge(molecule) or None
    return Structure(numbers, molecule.GetConformer().GetPositions(), charge=charge)
