"""What the comment line of a structure file states."""

import re

from rxneval.errors import InputError
from rxneval.support.files import whole_number

# A comma ends a value, unless it is a decimal comma.
_FIELD = re.compile(r"""(?<!\w)(\w+)\s*([=:])\s*(?:"([^"]*)"|'([^']*)'|((?:[^\s,;]|,(?=\d))+))""")
_QUANTITY_OF = {
    **dict.fromkeys(("charge", "chrg", "chg", "total_charge", "net_charge"), "charge"),
    **dict.fromkeys(("multiplicity", "mult", "multi", "spin_multiplicity"), "multiplicity"),
    "spin": "spin",
    "uhf": "unpaired",
}
_IN_WORDS = re.compile(rf"(?i)\b({'|'.join(_QUANTITY_OF)}) +([-+]?\d[-+]?)(?=[,;.)\]]?(?:\s|$))")
# As in Gaussian and Psi4. Words may follow only a sign or a zero: "1,2 shift" is no cation.
_PAIR = re.compile(r"([-+]?\d)[ \t,]+([1-9])|([-+]\d|0)[ \t,]+([1-9])[ \t]+[^-+\d\s].*")


def comment_fields(comment: str) -> dict[str, str]:
    """Return the `key=value` and `key: value` pairs, with their keys in lower case."""
    return {key.lower(): "".join(value) for key, _, *value in _FIELD.findall(comment)}


def stated_state(comment: str, place: str) -> tuple[int | None, int | None]:
    """Return the charge and the multiplicity, each None unless the comment states it."""
    comment = comment.replace("−", "-").strip()
    pairs = _IN_WORDS.findall(re.sub(r'"[^"]*"', "", comment))
    if pair := _PAIR.fullmatch(comment):
        pairs += [("charge", pair[1] or pair[3]), ("multiplicity", pair[2] or pair[4])]
    for key, sign, *parts in _FIELD.findall(comment):
        value = "".join(parts).strip("()[]").removesuffix(".")
        if key.lower() in _QUANTITY_OF and (sign == "=" or re.search(r"\d|let$", value)):
            pairs.append((key, value))
    stated: dict[str, int] = {}
    for key, value in pairs:
        name, number = _quantity(key, value, place)
        if stated.setdefault(name, number) != number:
            raise InputError(f"{place}: the {name} is stated as both {stated[name]} and {number}.")
    return stated.get("charge"), stated.get("multiplicity")


def _quantity(key: str, value: str, place: str) -> tuple[str, int]:
    name = _QUANTITY_OF[key.lower()]
    try:
        number = whole_number(value, key) if name == "charge" else multiplicity_of(value, key)
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    # "spin" is the multiplicity, as in ASE's calculators, but no multiplicity is zero.
    if name == "unpaired" or (name == "spin" and number == 0):
        number += 1
    return "charge" if name == "charge" else "multiplicity", number


def multiplicity_of(text: str, name: str = "multiplicity") -> int:
    """Read "3" or "triplet"."""
    words = "singlet", "doublet", "triplet", "quartet", "quintet", "sextet"
    return words.index(text.lower()) + 1 if text.lower() in words else whole_number(text, name)
