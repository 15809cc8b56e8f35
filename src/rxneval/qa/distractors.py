"""Distractors: wrong structures that resemble the correct one, for any SMILES or E-SMILES.

Each is a valid molecule whose `structure_key` differs from that of the correct answer.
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
# Typical misreadings. The other kinds are for molecules that allow too few of these.
USUAL_KINDS = KINDS[:4]

_MAX_PAIRS_TRIED = 60
_MAX_SQUARES_COMPARED = 16
_OPPOSITE_STEREO = {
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
# Protecting and leaving groups. A chemist sees that an altered one is wrong without the figure.
_STANDARD_GROUPS = [
    Chem.MolFromSmarts(atoms)
    for atoms in (
        "C([CH3])([CH3])[CH3]", "[CH3][Si]", "[CH3][CH]([CH3])[Si]", "[CH3]C([CH3])OB",
        "[CH3]C(=O)[#7,#8;!D1]", "[CH3]S(=O)(=O)O", "[CH3]c1[cH][cH]c([cH][cH]1)S(=O)=O",
        "[#7,#8;!D1][CH2]c1[cH][cH][cH][cH][cH]1", "[#7,#8;!D1][CH2]c1[cH][cH]c(O[CH3])[cH][cH]1",
    )
]  # fmt: skip
# Inverting only one of these atoms gives an impossible cage, which is obviously wrong.
_SMALL_RING_FUSION_ATOM = Chem.MolFromSmarts("[R2,R3;r3,r4]")


class Distractor(NamedTuple):
    structure: str
    kinds: tuple[MissKind, ...]  # how it differs from the correct answer


class _Edit(NamedTuple):
    kind: MissKind
    action: Literal["invert", "flip", "move", "insert", "delete", "exchange", "methylate"]
    atoms: tuple[int, ...]
    element: int = 6


def near_misses(structure: str, kinds: Iterable[MissKind] = KINDS) -> list[Distractor]:
    """Return every distinct structure that is one edit away."""
    parsed = parse_esmiles(structure)
    seen = {structure_key(structure)}
    distractors = []
    for edit in _allowed_edits(parsed.mol, set(kinds)):
        text = _apply_edits(parsed, [edit])
        if not text:
            continue
        key = structure_key(text)
        if key not in seen:
            seen.add(key)
            distractors.append(Distractor(text, (edit.kind,)))
    return distractors


def structure_square(
    structure: str, rng: Random, *, kinds: Iterable[MissKind] = KINDS, avoid: Iterable[str] = ()
) -> list[Distractor] | None:
    """Return a "square": four options that vary two features in two ways each.

    With three single edits, the correct option would be the one most similar to the others. In a
    square, all four are equally similar. As far as the molecule allows, the correct option is as
    often long as short.

    Args:
        structure: The correct SMILES or E-SMILES.
        rng: The source of randomness.
        kinds: The kinds of edit to use.
        avoid: Structures that must not be wrong options.

    Returns:
        The four options, or None if the molecule has no two features to vary. The first is the
        correct one, rewritten in the style of the others. Use that spelling, and shuffle them.

    Raises:
        InputError: If a structure is invalid.
    """
    kinds, avoid, target_rank = set(kinds), list(avoid), rng.randrange(4)
    for allowed in (kinds.intersection(USUAL_KINDS), kinds):
        candidates = []
        for square in islice(squares(structure, rng, allowed, avoid), _MAX_SQUARES_COMPARED):
            rank_error = abs(length_rank(square, rng) - target_rank)
            candidates.append((rank_error, square))
            if rank_error == 0:
                break
        if candidates:
            return min(candidates, key=lambda candidate: candidate[0])[1]
    return None


def length_rank(square: Sequence[Distractor], rng: Random) -> int:
    """Return how many options are shorter than the correct one. Ties are broken at random."""
    key, *others = (len(option.structure) + rng.random() for option in square)
    return sum(other < key for other in others)


def squares(
    structure: str, rng: Random, kinds: Iterable[MissKind], avoid: Iterable[str] = ()
) -> Iterator[list[Distractor]]:
    """Yield squares that have the structure as their first corner, in a random order."""
    parsed = parse_esmiles(structure)
    excluded_keys = {structure_key(text) for text in (structure, *avoid)}
    edits = list(_allowed_edits(parsed.mol, set(kinds)))
    # Each action is equally likely, however many places it fits. So wrong options are shorter
    # as often as longer, and a lone stereocentre is not lost among dozens of regioisomers.
    actions = [edit.action for edit in edits]
    edits.sort(key=lambda edit: rng.expovariate(1 / actions.count(edit.action)))
    pairs = sorted(combinations(range(len(edits)), 2), key=sum)
    independent_pairs = (
        (edits[i], edits[j]) for i, j in pairs if _are_independent(edits[i], edits[j])
    )

    @cache
    def corner(*applied: _Edit) -> tuple[str, str] | None:
        text = _apply_edits(parsed, applied)
        return (text, structure_key(text)) if text else None

    for first, second in islice(independent_pairs, _MAX_PAIRS_TRIED):
        options, keys = [Distractor(write_esmiles(parsed), ())], set(excluded_keys)
        for applied in ([first], [second], [first, second]):
            result = corner(*applied)
            if result is None:
                break
            text, key = result
            if key in keys:
                break
            keys.add(key)
            options.append(Distractor(text, tuple(edit.kind for edit in applied)))
        else:
            yield options


def _are_independent(first: _Edit, second: _Edit) -> bool:
    if {first.kind, second.kind} <= {"chain_length", "methyl"}:
        return False  # of the lengths n, n+1, n+1 and n+2, the middle one stands out
    if "invert" in (first.action, second.action) or "flip" in (first.action, second.action):
        return True
    return not set(first.atoms) & set(second.atoms)


def _allowed_edits(mol: Chem.Mol, kinds: set[MissKind]) -> Iterator[_Edit]:
    protected_atoms: set[int] = set()
    for group in _STANDARD_GROUPS:
        for match in mol.GetSubstructMatches(group):
            protected_atoms.update(match)
    for edit in _possible_edits(mol, kinds):
        site = edit.atoms[1] if edit.action in ("move", "delete") else edit.atoms[0]
        if edit.kind in STEREO_KINDS or site not in protected_atoms:
            yield edit


def _possible_edits(mol: Chem.Mol, kinds: set[MissKind]) -> Iterator[_Edit]:
    if "stereoisomer" in kinds:
        centres = tuple(atom.GetIdx() for atom in mol.GetAtoms() if _is_stereocentre(atom))
        cage_atoms = {atom.GetIdx() for atom in mol.GetAtomsMatchingQuery(IsBridgeheadQueryAtom())}
        cage_atoms |= {atom for (atom,) in mol.GetSubstructMatches(_SMALL_RING_FUSION_ATOM)}
        yield from (
            _Edit("stereoisomer", "invert", (centre,))
            for centre in centres
            if centre not in cage_atoms
        )
        if len(centres) > 1 or cage_atoms.intersection(centres):
            yield _Edit("stereoisomer", "invert", centres)
    if "double_bond" in kinds:
        for bond in mol.GetBonds():
            if bond.GetStereo() in _OPPOSITE_STEREO and not bond.IsInRing():
                yield _Edit("double_bond", "flip", (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()))
    if "regioisomer" in kinds:
        for group, old, new in _substituent_moves(mol):
            if not any(_is_stereogenic(mol.GetAtomWithIdx(index)) for index in (old, new)):
                yield _Edit("regioisomer", "move", (group, old, new))
    if "chain_length" in kinds:
        for atoms in mol.GetSubstructMatches(_LONGER):
            if not is_marked(mol.GetAtomWithIdx(atoms[0])):
                yield _Edit("chain_length", "insert", atoms)
        for atoms in mol.GetSubstructMatches(_SHORTER):
            if not is_marked(mol.GetAtomWithIdx(atoms[1])):
                yield _Edit("chain_length", "delete", atoms)
    if "element" in kinds:
        for pattern, element in _EXCHANGES:
            yield from (
                _Edit("element", "exchange", match, element)
                for match in _unlabelled_matches(mol, pattern)
            )
    if "methyl" in kinds:
        yield from (
            _Edit("methyl", "methylate", match) for match in _unlabelled_matches(mol, _METHYLATED)
        )


def _unlabelled_matches(mol: Chem.Mol, pattern: Chem.Mol) -> Iterator[tuple[int, ...]]:
    """Yield the matches whose first atom has no label, isotope or stereochemistry."""
    for match in mol.GetSubstructMatches(pattern):
        atom = mol.GetAtomWithIdx(match[0])
        if not atom.GetIsotope() and not _is_stereogenic(atom):
            yield match


def _substituent_moves(mol: Chem.Mol) -> Iterator[tuple[int, int, int]]:
    """Yield the atom indices (substituent, old position, new position) of each possible move."""
    yield from mol.GetSubstructMatches(_CHAIN_MOVE)
    for group, old in mol.GetSubstructMatches(_RING_MOVE, uniquify=False):
        for ring in (ring for ring in mol.GetRingInfo().AtomRings() if old in ring):
            for new in ring:
                atom = mol.GetAtomWithIdx(new)
                same_hybridisation = (
                    atom.GetHybridization() == mol.GetAtomWithIdx(old).GetHybridization()
                )
                if (
                    new != old
                    and same_hybridisation
                    and atom.GetAtomicNum() == 6
                    and atom.GetTotalNumHs()
                ):
                    yield group, old, new


def _is_stereocentre(atom: Chem.Atom) -> bool:
    tags = Chem.ChiralType.CHI_TETRAHEDRAL_CW, Chem.ChiralType.CHI_TETRAHEDRAL_CCW
    return atom.GetChiralTag() in tags


def _is_stereogenic(atom: Chem.Atom) -> bool:
    return _is_stereocentre(atom) or any(
        bond.GetStereo() in _OPPOSITE_STEREO for bond in atom.GetBonds()
    )


def _apply_edits(structure: Markush, edits: Sequence[_Edit]) -> str | None:
    """Return the edited structure, or None if it is invalid or gains or loses stereo marks."""
    mol = Chem.RWMol(structure.mol)
    for edit in edits:
        _apply_edit(mol, edit)
    for index in sorted((e.atoms[1] for e in edits if e.action == "delete"), reverse=True):
        mol.RemoveAtom(index)
    with rdBase.BlockLogs():
        if Chem.SanitizeMol(mol, catchErrors=True):
            return None
    for bond in mol.GetBonds():
        bond.SetBondDir(Chem.BondDir.NONE)
    Chem.SetDoubleBondNeighborDirections(mol)
    Chem.AssignStereochemistry(mol, cleanIt=True, force=True)
    if _stereo_elements(mol) != _stereo_elements(structure.mol):
        return None
    return write_esmiles(replace(structure, mol=mol.GetMol()))


def _stereo_elements(mol: Chem.Mol) -> list[tuple[int, int]]:
    elements = Chem.FindPotentialStereo(Chem.Mol(mol))
    return sorted((int(element.type), int(element.specified)) for element in elements)


def _apply_edit(mol: Chem.RWMol, edit: _Edit) -> None:
    match edit.action, edit.atoms:
        case "invert", centres:
            for centre in centres:
                mol.GetAtomWithIdx(centre).InvertChirality()
        case "flip", ends:
            bond = mol.GetBondBetweenAtoms(*ends)
            bond.SetStereo(_OPPOSITE_STEREO[bond.GetStereo()])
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

    neighbour_orders = {a: [successor.get((a, n), n) for n in neighbours(a)] for a, _ in successor}
    double_bonds = [
        ((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()), [*bond.GetStereoAtoms()], bond.GetStereo())
        for bond in mol.GetBonds()
        if bond.GetStereo() in _OPPOSITE_STEREO
    ]
    for pair in broken:
        mol.RemoveBond(*pair)
    for pair in formed:
        mol.AddBond(*pair, Chem.BondType.SINGLE)
    for index, order in neighbour_orders.items():
        permutation = [order.index(neighbour) for neighbour in neighbours(index)]
        if sum(a > b for a, b in combinations(permutation, 2)) % 2:
            mol.GetAtomWithIdx(index).InvertChirality()
    for ends, references, stereo in double_bonds:
        bond = mol.GetBondBetweenAtoms(*ends)
        pairs = zip(ends, references, strict=True)
        bond.SetStereoAtoms(*(successor.get(pair, pair[1]) for pair in pairs))
        bond.SetStereo(stereo)
