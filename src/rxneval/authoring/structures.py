"""Wrong structures for the options of a draft."""

from collections.abc import Collection
from random import Random

from rxneval.authoring.content import Option
from rxneval.errors import InputError
from rxneval.qa.distractors import USUAL_KINDS, Distractor, near_misses, structure_square
from rxneval.qa.esmiles import parse_esmiles, write_esmiles
from rxneval.qa.structures import identity


def wrong_structures(
    structure: str, count: int, rng: Random, avoid: Collection[str] = ()
) -> tuple[str, list[Option]]:
    """Return a structure in the style of its near misses, and up to `count` of those."""
    if fault := identity(structure)[1]:
        raise InputError(fault)
    avoid = [other for other in avoid if identity(other)[0]]
    misses: list[Distractor]
    if count == 3 and (square := structure_square(structure, rng, avoid=avoid)):
        misses = square[1:]
    else:
        taken = {identity(other)[0] for other in avoid}
        misses = [
            miss for miss in near_misses(structure) if identity(miss.structure)[0] not in taken
        ]
        kinds = [miss.kinds for miss in misses]
        misses.sort(key=lambda miss: rng.expovariate(1 / kinds.count(miss.kinds)))
        misses.sort(key=lambda miss: miss.kinds[0] not in USUAL_KINDS)
    return write_esmiles(parse_esmiles(structure)), [*map(made_by_code, misses[:count])]


def made_by_code(miss: Distractor) -> Option:
    """Return a distractor as an option, with a note of how it was made."""
    changes = " + ".join(miss.kinds).replace("_", " ")
    return Option(structure=miss.structure, origin=f"Made by code: {changes}")
