"""Wrong structures that are hard to tell from the right one, for any SMILES or E-SMILES.

Each is a valid molecule that differs from the key under `structure_key`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations, islice
from random import Random
from typing import Literal, NamedTuple, get_args

from rdkit import Chem, rdBase
from rdkit.Chem.rdqueries import IsBridgeheadQueryAtom

from rxneval.qa.esmiles import Markush, is_marked, parse_esmiles, structure_key, write_esmiles

MissKind = Literal[
    "regioisomer", "stereoisomer", "double_bond", "chain_length", "element", "methyl"
]
KINDS: tuple[MissKind, ...] = get_args(MissKind)
STEREO_KINDS = KINDS[1:3]
# The slips that readers make. The other kinds are for molecules that allow too few of these.
USUAL_KINDS = KINDS[:4]

_MAX_PAIRS_TRIED, _MAX_SQUARES_COMPARED = 60, 16
_OPPOSITE = {
    Chem.BondStereo.STEREOE: Chem.BondStereo.STEREOZ,
    Chem.BondStereo.STEREOZ: Chem.BondStereo.STEREOE,
    Chem.BondStereo.STEREOCIS: Chem.BondStereo.STEREOTRANS,
    Chem.BondStereo.STEREOTRANS: Chem.BondStereo.STEREOCIS,
}
_RING_MOVE = Chem.MolFromSmarts("[!#1]-!@[#6;R]")
_CHAIN_MOVE = Chem.MolFromSmarts("[D1;!#1]-[CX4;!R;!D4]-[CX4;!H0]")
_LONGER = Chem.MolFromSmarts("[$([CX4;!R;H2,H3]),$([CH2;r4,r5,r6])]-[!#1]")
_SHORTER = Chem.MolFromSmarts("[#6]-[$([CH2;X4;!R]),$([CH2;r5,r6,r7])]-[!#1]")
_METHYLATED = Chem.MolFromSmarts("[$([cH]),$([nH;+0]),$([NX3,OX2;!H0;+0][#6]),$([CX3,CX2;!H0])]")
# Atoms, and the atomic number that can take their place.
_EXCHANGES = [
    (Chem.MolFromSmarts(atoms), number)
    for atoms, number in (
        ("[cH;r6]", 7), ("[nX2;r6;+0]", 6), ("[F,Br;D1;$(*[#6])]", 17), ("[Cl,I;D1;$(*[#6])]", 35),
        ("[o,OX2;+0]", 16), ("[s,SX2;+0]", 8), ("[NX3;!H0;+0]", 8),
        ("[CH2,CH3;X4;!$(*[#7,#8])]", 7),
    )
]  # fmt: skip
# Protecting and leaving groups. A chemist knows an altered one as wrong without the figure.
_STOCK_GROUPS = [
    Chem.MolFromSmarts(atoms)
    for atoms in (
        "C([CH3])([CH3])[CH3]", "[CH3][Si]", "[CH3][CH]([CH3])[Si]", "[CH3]C([CH3])OB",
        "[CH3]C(=O)[#7,#8;!D1]", "[CH3]S(=O)(=O)O", "[CH3]c1[cH][cH]c([cH][cH]1)S(=O)=O",
        "[#7,#8;!D1][CH2]c1[cH][cH][cH][cH][cH]1", "[#7,#8;!D1][CH2]c1[cH][cH]c(O[CH3])[cH][cH]1",
    )
]  # fmt: skip
# Inverting one of these alone gives a cage that cannot be built, which no figure is needed to see.
_TIED = Chem.MolFromSmarts("[R2,R3;r3,r4]")


class Distractor(NamedTuple):
    structure: str
    kinds: tuple[MissKind, ...]  # how it differs from the key


class _Edit(NamedTuple):
    kind: MissKind
    action: Literal["invert", "flip", "move", "insert", "delete", "exchange", "methylate"]
    atoms: tuple[int, ...]
    element: int = 6


def near_misses(structure: str, kinds: Iterable[MissKind] = KINDS) -> list[Distractor]:
    """Return every distinct structure that is one edit away."""
    parsed = parse_esmiles(structure)
    seen = {structure_key(structure)}
    found = []
    for edit in _edits(parsed.mol, set(kinds)):
        if (text := _edited(parsed, [edit])) and (key := structure_key(text)) not in seen:
            seen.add(key)
            found.append(Distractor(text, (edit.kind,)))
    return found


def structure_square(
    structure: str, rng: Random, *, kinds: Iterable[MissKind] = KINDS, avoid: Iterable[str] = ()
) -> list[Distractor] | None:
    """Return four options that vary two features, two ways each. The first is the key.

    Three single edits would give the key away as the option in the middle; the corners of a square
    are all alike. As far as the molecule allows, the key is as often long as short. It is rewritten
    in the style of the others, so use it in place of yours, and shuffle the four. No wrong option
    is a structure in `avoid`. None means that the molecule has no two features to vary.
    """
    kinds, avoid, wanted = set(kinds), list(avoid), rng.randrange(4)
    for allowed in (kinds.intersection(USUAL_KINDS), kinds):
        found = []
        for square in islice(squares(structure, rng, allowed, avoid), _MAX_SQUARES_COMPARED):
            found.append((abs(length_rank(square, rng) - wanted), square))
            if not found[-1][0]:
                break
        if found:
            return min(found, key=lambda each: each[0])[1]
    return None


def length_rank(square: Sequence[Distractor], rng: Random) -> int:
    """Return how many options are shorter than the key. Ties go by lot."""
    key, *others = (len(option.structure) + rng.random() for option in square)
    return sum(other < key for other in others)


def squares(
    structure: str, rng: Random, kinds: Iterable[MissKind], avoid: Iterable[str] = ()
) -> Iterator[list[Distractor]]:
    """Yield squares that have the structure as their first corner, in a random order."""
    parsed = parse_esmiles(structure)
    taken = {structure_key(text) for text in (structure, *avoid)}
    edits = list(_edits(parsed.mol, set(kinds)))
    # Each action is equally likely, however many places it fits. So wrong options are shorter
    # as often as longer, and a lone stereocentre is not lost among dozens of regioisomers.
    actions = [edit.action for edit in edits]
    edits.sort(key=lambda edit: rng.expovariate(1 / actions.count(edit.action)))
    pairs = sorted(combinations(range(len(edits)), 2), key=sum)
    apart = ((edits[i], edits[j]) for i, j in pairs if _independent(edits[i], edits[j]))

    @cache
    def corner(*applied: _Edit) -> tuple[str, str] | None:
        text = _edited(parsed, applied)
        return (text, structure_key(text)) if text else None

    for first, second in islice(apart, _MAX_PAIRS_TRIED):
        options, keys = [Distractor(write_esmiles(parsed), ())], set(taken)
        for applied in ([first], [second], [first, second]):
            if not (made := corner(*applied)) or made[1] in keys:
                break
            keys.add(made[1])
            options.append(Distractor(made[0], tuple(edit.kind for edit in applied)))
        else:
            yield options


def _independent(first: _Edit, second: _Edit) -> bool:
    if {first.kind, second.kind} <= {"chain_length", "methyl"}:
        return False  # n, n+1, n+1, n+2 has a middle
    if "invert" in (first.action, second.action) or "flip" in (first.action, second.action):
        return True
    return not set(first.atoms) & set(second.atoms)


def _edits(mol: Chem.Mol, kinds: set[MissKind]) -> Iterator[_Edit]:
    stock = {a for group in _STOCK_GROUPS for at in mol.GetSubstructMatches(group) for a in at}
    for edit in _possible_edits(mol, kinds):
        site = edit.atoms[edit.action in ("move", "delete")]
        if edit.kind in STEREO_KINDS or site not in stock:
            yield edit


def _possible_edits(mol: Chem.Mol, kinds: set[MissKind]) -> Iterator[_Edit]:
    if "stereoisomer" in kinds:
        centres = tuple(a.GetIdx() for a in mol.GetAtoms() if _is_centre(a))
        tied = {atom.GetIdx() for atom in mol.GetAtomsMatchingQuery(IsBridgeheadQueryAtom())}
        tied |= {atom for (atom,) in mol.GetSubstructMatches(_TIED)}
        yield from (_Edit("stereoisomer", "invert", (c,)) for c in centres if c not in tied)
        if len(centres) > 1 or tied.intersection(centres):
            yield _Edit("stereoisomer", "invert", centres)
    if "double_bond" in kinds:
        for bond in mol.GetBonds():
            if bond.GetStereo() in _OPPOSITE and not bond.IsInRing():
                yield _Edit("double_bond", "flip", (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()))
    if "regioisomer" in kinds:
        for group, old, new in _moves(mol):
            if not any(_is_stereogenic(mol.GetAtomWithIdx(index)) for index in (old, new)):
                yield _Edit("regioisomer", "move", (group, old, new))
    if "chain_length" in kinds:
        for atoms in mol.GetSubstructMatches(_LONGER):
            if not is_marked(mol.GetAtomWithIdx(atoms[0])):
                yield _Edit("chain_length", "insert", atoms)
        for atoms in mol.GetSubstructMatches(_SHORTER):
            if not is_marked(mol.GetAtomWithIdx(atoms[1])):
                yield _Edit("chain_length", "delete", atoms)
    for pattern, element in _EXCHANGES if "element" in kinds else ():
        yield from (_Edit("element", "exchange", at, element) for at in _plain(mol, pattern))
    if "methyl" in kinds:
        yield from (_Edit("methyl", "methylate", at) for at in _plain(mol, _METHYLATED))


def _plain(mol: Chem.Mol, pattern: Chem.Mol) -> Iterator[tuple[int, ...]]:
    """Yield the atoms that match, but for those with a label, an isotope or stereochemistry."""
    for match in mol.GetSubstructMatches(pattern):
        if not ((atom := mol.GetAtomWithIdx(match[0])).GetIsotope() or _is_stereogenic(atom)):
            yield match


def _moves(mol: Chem.Mol) -> Iterator[tuple[int, int, int]]:
    yield from mol.GetSubstructMatches(_CHAIN_MOVE)
    for group, old in mol.GetSubstructMatches(_RING_MOVE, uniquify=False):
        for ring in (ring for ring in mol.GetRingInfo().AtomRings() if old in ring):
            for new in ring:
                atom = mol.GetAtomWithIdx(new)
                alike = atom.GetHybridization() == mol.GetAtomWithIdx(old).GetHybridization()
                if new != old and alike and atom.GetAtomicNum() == 6 and atom.GetTotalNumHs():
                    yield group, old, new


def _is_centre(atom: Chem.Atom) -> bool:
    tags = Chem.ChiralType.CHI_TETRAHEDRAL_CW, Chem.ChiralType.CHI_TETRAHEDRAL_CCW
    return atom.GetChiralTag() in tags


def _is_stereogenic(atom: Chem.Atom) -> bool:
    return _is_centre(atom) or any(bond.GetStereo() in _OPPOSITE for bond in atom.GetBonds())


def _edited(structure: Markush, edits: Sequence[_Edit]) -> str | None:
    """Apply edits. None if that is invalid, or would show by gaining or losing stereo marks."""
    mol = Chem.RWMol(structure.mol)
    for edit in edits:
        _apply(mol, edit)
    for index in sorted((e.atoms[1] for e in edits if e.action == "delete"), reverse=True):
        mol.RemoveAtom(index)
    with rdBase.BlockLogs():
        if Chem.SanitizeMol(mol, catchErrors=True):
            return None
    for bond in mol.GetBonds():
        bond.SetBondDir(Chem.BondDir.NONE)
    Chem.SetDoubleBondNeighborDirections(mol)
    Chem.AssignStereochemistry(mol, cleanIt=True, force=True)
    if _stereo_census(mol) != _stereo_census(structure.mol):
        return None
    return write_esmiles(replace(structure, mol=mol.GetMol()))


def _stereo_census(mol: Chem.Mol) -> list[tuple[int, int]]:
    elements = Chem.FindPotentialStereo(Chem.Mol(mol))
    return sorted((int(element.type), int(element.specified)) for element in elements)


def _apply(mol: Chem.RWMol, edit: _Edit) -> None:
    match edit.action, edit.atoms:
        case "invert", centres:
            for centre in centres:
                mol.GetAtomWithIdx(centre).InvertChirality()
        case "flip", ends:
            bond = mol.GetBondBetweenAtoms(*ends)
            bond.SetStereo(_OPPOSITE[bond.GetStereo()])
        case "move", (group, old, new):
            _rewire(mol, [(group, old)], [(group, new)], {(group, old): new})
            for index, gained in ((old, 1), (new, -1)):
                if (atom := mol.GetAtomWithIdx(index)).GetNoImplicit():
                    atom.SetNumExplicitHs(atom.GetNumExplicitHs() + gained)
        case "insert", (a, b):
            c = mol.AddAtom(Chem.Atom(6))
            _rewire(mol, [(a, b)], [(a, c), (c, b)], {(a, b): c, (b, a): c})
        case "exchange", (index,):
            atom = mol.GetAtomWithIdx(index)
            atom.SetAtomicNum(edit.element)
            atom.SetNumExplicitHs(0)
            atom.SetNoImplicit(False)
        case "methylate", (index,):
            atom = mol.GetAtomWithIdx(index)
            atom.SetNumExplicitHs(max(atom.GetNumExplicitHs() - 1, 0))
            mol.AddBond(index, mol.AddAtom(Chem.Atom(6)), Chem.BondType.SINGLE)
        case "delete", (a, c, b):
            _rewire(mol, [(a, c), (c, b)], [(a, b)], {(a, c): b, (b, c): a})


def _rewire(
    mol: Chem.RWMol,
    broken: list[tuple[int, int]],
    formed: list[tuple[int, int]],
    successor: dict[tuple[int, int], int],
) -> None:
    """Change single bonds. `successor[atom, old neighbour]` takes the old one's place in space."""

    def neighbours(index: int) -> list[int]:
        return [bond.GetOtherAtomIdx(index) for bond in mol.GetAtomWithIdx(index).GetBonds()]

    wanted = {a: [successor.get((a, n), n) for n in neighbours(a)] for a, _ in successor}
    double_bonds = [
        ((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()), [*bond.GetStereoAtoms()], bond.GetStereo())
        for bond in mol.GetBonds()
        if bond.GetStereo() in _OPPOSITE
    ]
    for pair in broken:
        mol.RemoveBond(*pair)
    for pair in formed:
        mol.AddBond(*pair, Chem.BondType.SINGLE)
    for index, order in wanted.items():
        places = [order.index(neighbour) for neighbour in neighbours(index)]
        if sum(a > b for a, b in combinations(places, 2)) % 2:
            mol.GetAtomWithIdx(index).InvertChirality()
    for ends, references, stereo in double_bonds:
        bond = mol.GetBondBetweenAtoms(*ends)
        pairs = zip(ends, references, strict=True)
        bond.SetStereoAtoms(*(successor.get(pair, pair[1]) for pair in pairs))
        bond.SetStereo(stereo)
