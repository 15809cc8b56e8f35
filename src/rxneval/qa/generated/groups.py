"""The groups that fill a reaction's Ar and R."""

from collections.abc import Collection
from functools import cache
from random import Random
from typing import Any, NamedTuple

from rdkit import Chem

from rxneval.qa.distractors import STEREO_KINDS, USUAL_KINDS, squares
from rxneval.qa.generated.library import DATA, read_yaml

ORTHO, META, PARA = range(3)
STEREO_SHARE = 0.8  # of the squares, those that vary nothing but stereochemistry
_SQUARES = 12  # for each elaborate group
_FRAGILE = Chem.MolFromSmarts("[$([CX4;!H0]([#7,#8,F])[#7,#8,F]),$(C=C[#7,#8])]")
_PHENYLS = ("c1ccccc1{}", "c1cccc({})c1", "c1ccc({})cc1")


class Group(NamedTuple):
    name: str
    smiles: str  # from the point of attachment
    tag: str = ""
    substituent: str = ""  # of a substituted phenyl
    position: int | None = None  # of that substituent
    effect: str = ""  # "donating" or "withdrawing", when the substituent is para
    misses: tuple[str, ...] = ()  # of an elaborate group: three that were as likely to be drawn


def phenyl(substituent_smiles: str, position: int) -> str:
    return _PHENYLS[position].format(substituent_smiles)


@cache
def _data() -> Any:
    return read_yaml(DATA / "groups.yaml")


@cache
def _families() -> list[tuple[str, list[Group]]]:
    data = _data()
    found: list[tuple[str, list[Group]]] = []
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
        found.append(("aryl", members))
    for kind, listed in data["families"].items():
        for family in listed:
            tag = family.get("tag", "")
            found.append(
                (kind, [Group(name, smiles, tag) for name, smiles in family["members"].items()])
            )
    return found


def families(kind: str, avoid: Collection[str] = ()) -> list[list[Group]]:
    return [groups for of, groups in _families() if of == kind and groups[0].tag not in avoid]


def phenyls(avoid: Collection[str]) -> list[Group]:
    return [group for family in families("aryl", avoid) for group in family if group.substituent]


def draw_group(kind: str, avoid: Collection[str], rng: Random) -> Group:
    return rng.choice(rng.choice(families(kind, avoid)))


def elaborate_aryl(avoid: Collection[str], rng: Random) -> Group:
    """Return one corner of a square, by lot, so that no near miss looks less real than the key."""
    usable = [each["smiles"] for each in _data()["elaborate"] if not {*each["tags"]} & {*avoid}]
    corners = _corners(rng.choice(usable), rng.random() < STEREO_SHARE, rng.randrange(_SQUARES))
    drawn, *misses = rng.sample(corners, 4)
    return Group("", drawn, misses=tuple(misses))


@cache
def _corners(smiles: str, is_stereo: bool, seed: int) -> list[str]:
    found = squares(f"*{smiles}", Random(seed), STEREO_KINDS if is_stereo else USUAL_KINDS)
    written = ([corner.structure for corner in square] for square in found)
    usable = (four for four in written if all(map(_is_a_plain_aryl, four)))
    return [each.removeprefix("*") for each in next(usable)]


def _is_a_plain_aryl(smiles: str) -> bool:
    """An edit must not make a group that would itself react, such as an aminal."""
    return not Chem.MolFromSmiles(smiles).HasSubstructMatch(_FRAGILE)
