"""2D coordinates in the conventional style: abbreviated, horizontal, and read left to right."""

from collections.abc import Iterator

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdAbbreviations, rdCoordGen, rdDepictor

BOND_LENGTH = 1.5  # of RDKit's layouts
RANK = "rank"  # atoms with this property are placed from left to right, in order of its value

# Name, pattern, and the label when the bond comes from the left and from the right. The first atom
# of a pattern is the one that the group is bonded to.
_ABBREVIATIONS = rdAbbreviations.ParseAbbreviations(
    """\
OTBS *O[Si](C)(C)C(C)(C)C OTBS TBSO
NHBoc *[NH]C(=O)OC(C)(C)C NHBoc BocHN
NHAc *[NH]C(=O)[CH3] NHAc AcHN
CO2Et *C(=O)O[CH2][CH3] CO<sub>2</sub>Et EtO<sub>2</sub>C
CO2Me *C(=O)O[CH3] CO<sub>2</sub>Me MeO<sub>2</sub>C
CO2H *C(=O)[OH] CO<sub>2</sub>H HO<sub>2</sub>C
OCF3 *OC(F)(F)F OCF<sub>3</sub> F<sub>3</sub>CO
CF3 *C(F)(F)F CF<sub>3</sub> F<sub>3</sub>C
NO2 *[N+](=O)[O-] NO<sub>2</sub> O<sub>2</sub>N
N3 *N=[N+]=[N-] N<sub>3</sub> N<sub>3</sub>
CHO *[CH]=O CHO OHC
CN *C#N CN NC
OEt *O[CH2][CH3] OEt EtO
OMe *O[CH3] OMe MeO
"""
)
_PENDANT_OXYGEN = Chem.MolFromSmarts("[OD1]~[#6]")


def abbreviated(mol: Chem.Mol) -> Chem.Mol:
    """Return the molecule with groups such as OMe as labels, unless one could hide an isotope."""
    if any(atom.GetIsotope() and atom.GetAtomicNum() in (1, 6, 7, 8) for atom in mol.GetAtoms()):
        return Chem.Mol(mol)
    short = rdAbbreviations.CondenseMolAbbreviations(mol, _ABBREVIATIONS, 1.0)
    Chem.GetSymmSSSR(short)
    return short


def layouts(mol: Chem.Mol) -> Iterator[Chem.Mol]:
    """Yield copies with 2D coordinates. CoordGen is best, but fails on square planar metals."""
    if not any(map(_is_square, mol.GetAtoms())):
        params = rdCoordGen.CoordGenParams()
        params.coordgenScaling = 50 / BOND_LENGTH
        params.minimizerPrecision = params.sketcherQuickPrecision
        layout = Chem.Mol(mol)
        with rdBase.BlockLogs():  # CoordGen warns of each dative bond, and treats it as single
            rdCoordGen.AddCoords(layout, params)
        yield layout
    layout = Chem.Mol(mol)
    rdDepictor.Compute2DCoords(layout)
    yield layout


def places(mol: Chem.Mol) -> np.ndarray:
    """Return the 2D positions of the atoms as complex numbers, x + iy."""
    return np.nan_to_num(mol.GetConformer().GetPositions()) @ np.array([1, 1j, 0])


def ranked_poses(mol: Chem.Mol) -> np.ndarray:
    """Return the rotations and reflections that put a bond on the 30° grid, best first.

    Wedges are assigned afterwards, so a reflection does not change the stereochemistry.
    """
    if not mol.GetNumBonds():
        return places(mol)[None]
    atoms = [mol.GetAtomWithIdx(index) for index in range(mol.GetNumAtoms())]
    points = places(mol)
    begin, end = np.nonzero(np.triu(Chem.GetAdjacencyMatrix(mol)))
    offsets = np.unique(np.round(np.angle(points[end] - points[begin], deg=True)) % 30)
    rotations = np.exp(1j * np.radians(np.arange(0, 360, 30)[:, None] - offsets).ravel())
    poses = np.outer(rotations, points - points.mean())
    poses = np.vstack([poses, poses.conj()])
    angles = np.angle(poses[:, end] - poses[:, begin], deg=True)

    def on_grid(step: int, first: int) -> np.ndarray:
        return np.abs((angles - first + step / 2) % step - step / 2) < 2

    # Chains zigzag at 30 degrees; alkynes, square planar metals and lone bonds use right angles.
    is_straight = np.array([_is_straight(atom) for atom in atoms])
    straight = is_straight[begin] | is_straight[end] | (len(begin) == 1)
    score = np.where(straight, 1.5 * on_grid(90, 0), on_grid(60, 30)).mean(axis=1) * 4
    score -= 0.45 * np.ptp(poses.imag, axis=1)
    ranks = np.array([atom.GetIntProp(RANK) if atom.HasProp(RANK) else -1 for atom in atoms])
    core = np.flatnonzero(ranks >= 0)
    rings = [index for ring in mol.GetRingInfo().AtomRings() for index in ring]
    if len(core) > 1:  # a template is written from left to right
        first, last = core[ranks[core].argmin()], core[ranks[core].argmax()]
        score += 1.5 * np.cos(np.angle(poses[:, last] - poses[:, first]))
    elif rings:
        score -= np.tanh(poses[:, rings].real.mean(axis=1))  # along a route, the ring stays left
    # C=O and C-OH point up. The first counts most, so that all the diols of a scope lie alike.
    for number, (oxygen, carbon) in enumerate(sorted(mol.GetSubstructMatches(_PENDANT_OXYGEN)), 1):
        score += 0.5 / number**2 * (poses[:, oxygen] - poses[:, carbon]).imag
    return poses[np.argsort(-np.round(score, 2), kind="stable")]


def _is_square(atom: Chem.Atom) -> bool:
    return atom.GetChiralTag() == Chem.ChiralType.CHI_SQUAREPLANAR


def _is_straight(atom: Chem.Atom) -> bool:
    is_linear = atom.GetHybridization() == Chem.HybridizationType.SP and atom.GetDegree() == 2
    return is_linear or _is_square(atom)
