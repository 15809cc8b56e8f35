"""Structures in a draft: finding them in text, and making wrong ones."""

import re
from collections.abc import Collection
from random import Random

from rxneval.authoring.content import Option
from rxneval.errors import InputError
from rxneval.qa.distractors import USUAL_KINDS, Distractor, near_misses, structure_square
from rxneval.qa.esmiles import SEPARATOR, parse_esmiles, write_esmiles
from rxneval.qa.structures import identity

_SMILES_TOKENS = re.compile(r"(?:\[[^\[\]\s]+\]|Cl|Br|[BCNOPSFIbcnops*]|[-=#/\\().%\d])+")
_UNLIKE_A_FORMULA = re.compile(r"[cn]\d?[cn(]|C\(=?[A-Z]|C[=#/]C|CCC|@")
# A condensed formula: elements with counts, as in SOCl2 or CF3C(O)OC(O)CF3. It has no aromatic
# atom, no bracket, no multiple bond in a branch, and no carbon that opens a ring 1.
_FORMULA = re.compile(r"(?:(?:Cl|Br|Sc|Sn|Co|Cs|Os|In|[BCNOPSFI)])(?:[2-9]|1\d)?|[(.=-])+")
_COUNT = re.compile(r"(?:Cl|Br|[FI)])\d")  # no halogen closes a ring


def structures_in(text: str) -> list[str]:
    """Return the words that can be nothing but SMILES or E-SMILES, valid or not."""
    words = (word.strip("`\"'.,;:?") for word in re.findall(r"[!-~]+", text))
    return [word for word in words if SEPARATOR in word or _is_smiles(word)]


def is_formula(word: str) -> bool:
    """Whether a word is a condensed formula. One without counts may be SMILES as well."""
    has_count = re.search(r"\d", word) and (_COUNT.search(word) or not identity(word)[0])
    return bool(has_count and _FORMULA.fullmatch(word))


def _is_smiles(word: str) -> bool:
    return bool(
        len(word) > 5
        and _SMILES_TOKENS.fullmatch(word)
        and _UNLIKE_A_FORMULA.search(re.sub(r"\[[^\]@]*\]", "X", word))
        and not re.match(r"[-\d(]", word)
        and not is_formula(word)
    )


def wrong_structures(
    structure: str, count: int, rng: Random, avoid: Collection[str] = ()
) -> tuple[str, list[Option]]:
    """Return a structure in the style of its near misses, and up to `count` of those."""
    if fault := identity(structure)[1]:
        raise InputError(fault)
    avoid = [each for each in avoid if identity(each)[0]]
    misses: list[Distractor]
    if count == 3 and (square := structure_square(structure, rng, avoid=avoid)):
        misses = square[1:]
    else:
        taken = {identity(each)[0] for each in avoid}
        misses = [m for m in near_misses(structure) if identity(m.structure)[0] not in taken]
        kinds = [miss.kinds for miss in misses]
        misses.sort(key=lambda miss: rng.expovariate(1 / kinds.count(miss.kinds)))
        misses.sort(key=lambda miss: miss.kinds[0] not in USUAL_KINDS)
    return write_esmiles(parse_esmiles(structure)), [*map(made_by_code, misses[:count])]


def made_by_code(miss: Distractor) -> Option:
    changes = " + ".join(miss.kinds).replace("_", " ")
    return Option(structure=miss.structure, origin=f"Made by code: {changes}")
