"""The groups that fill a reaction's Ar and R.

An "elaborate" group is a large aryl group with stereochemistry, for questions on structures.
"""

from collections.abc import Collection
from functools import cache
from random import Random
from typing import Any, NamedTuple

from rdkit import Chem

from rxneval.qa.distractors import STEREO_KINDS, USUAL_KINDS, squares
from rxneval.qa.generated.library import DATA, read_yaml

ORTHO, META, PARA = range(3)
STEREO_SHARE = 0.8  # the share of structure questions whose options differ only in stereochemistry
_SQUARES_PER_GROUP = 12  # for each elaborate group
_REACTIVE = Chem.MolFromSmarts("[$([CX4;!H0]([#7,#8,F])[#7,#8,F]),$(C=C[#7,#8])]")
_PHENYLS = ("c1ccccc1{}", "c1cccc({})c1", "c1ccc({})cc1")


class Group(NamedTuple):
    name: str
    smiles: str  # from the point of attachment
    tag: str = ""
    substituent: str = ""  # of a substituted phenyl
    position: int | None = None  # of that substituent
    effect: str = ""  # "donating" or "withdrawing", when the substituent is para
    misses: tuple[str, ...] = ()  # an elaborate group's three distractors, as SMILES


def phenyl(substituent_smiles: str, position: int) -> str:
    """Return the SMILES of a phenyl group with one ortho, meta or para substituent."""
    return _PHENYLS[position].format(substituent_smiles)


@cache
def _data() -> Any:
    return read_yaml(DATA / "groups.yaml")


@cache
def _families() -> list[tuple[str, list[Group]]]:
    data = _data()
    result: list[tuple[str, list[Group]]] = []
    for family in data["substituents"]:
        members = [
            Group(
                f"{position + 2}-{member['prefix']}C₆H₄",
                phenyl(member["smiles"], position),
                family.get("tag", ""),
                member["name"],
                position,
                family.get("effect", "") if position == PARA else "",
            )
            for member in family["members"]
            for position in (ORTHO, META, PARA)
        ]
        result.append(("aryl", members))
    for kind, of_kind in data["families"].items():
        for family in of_kind:
            tag = family.get("tag", "")
            result.append(
                (kind, [Group(name, smiles, tag) for name, smiles in family["members"].items()])
            )
    return result


def families(kind: str, avoid: Collection[str] = ()) -> list[list[Group]]:
    """Return the families of "aryl" or "alkyl" groups, except those with a tag in `avoid`."""
    return [
        groups
        for family_kind, groups in _families()
        if family_kind == kind and groups[0].tag not in avoid
    ]


def phenyls(avoid: Collection[str]) -> list[Group]:
    """Return the monosubstituted phenyl groups, except those with a tag in `avoid`."""
    return [group for family in families("aryl", avoid) for group in family if group.substituent]


def draw_group(kind: str, avoid: Collection[str], rng: Random) -> Group:
    """Return a random group. Each family is equally likely, whatever its size."""
    return rng.choice(rng.choice(families(kind, avoid)))


def elaborate_aryl(avoid: Collection[str], rng: Random) -> Group:
    """Return a random one of four similar groups, so that no distractor looks less real."""
    usable = [
        entry["smiles"] for entry in _data()["elaborate"] if set(entry["tags"]).isdisjoint(avoid)
    ]
    corners = _corners(
        rng.choice(usable), rng.random() < STEREO_SHARE, rng.randrange(_SQUARES_PER_GROUP)
    )
    drawn, *misses = rng.sample(corners, 4)
    return Group("", drawn, misses=tuple(misses))


@cache
def _corners(smiles: str, is_stereo: bool, seed: int) -> list[str]:
    candidates = squares(f"*{smiles}", Random(seed), STEREO_KINDS if is_stereo else USUAL_KINDS)
    written = ([corner.structure for corner in square] for square in candidates)
    usable = (corners for corners in written if all(map(_is_unreactive, corners)))
    return [corner.removeprefix("*") for corner in next(usable)]


def _is_unreactive(smiles: str) -> bool:
    """Return whether an edited group is free of reactive parts, such as an aminal."""
    return not Chem.MolFromSmiles(smiles).HasSubstructMatch(_REACTIVE)
