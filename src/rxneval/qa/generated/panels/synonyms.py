"""Deciding whether two cells of a user's table may mean the same, as "2 h" and "120 min" do.

Two such cells must not be options of one question. In case of doubt they count as the same, which
only costs a question.
"""

import re
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

from pydantic import BaseModel

from rxneval.qa.generated.library import DATA, read_yaml

_NUMBER = r"-?\d+(?:[.,]\d+)?"
_RANGE = rf"(?P<low>{_NUMBER})(?: ?(?:-|to|~|→) ?(?P<high>{_NUMBER}))?"
_DURATION = re.compile(
    rf"{_RANGE} ?(?P<unit>s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|weeks?)"
    r"(?![a-z])"
)
_CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d))?")
_TEMPERATURE = re.compile(rf"{_RANGE} ?(?:(?:[°o]|deg(?:rees)? ?) ?(?P<a>[cf])?|(?P<b>[ckf]))")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_ROOM_TEMPERATURE = re.compile(r"rt|(?:room|ambient)(?:temp(?:erature)?)?")
_AMOUNT = re.compile(
    r"[(\[]?(?<![\w)\]])\d+(?:\.\d+)? ?"
    r"(?:(?:mol|wt)? ?%|eq(?:uiv)?\b\.?|[mμ]?(?:M|L|g|mol)\b|N\b|atm|bar)"
    r"[)\]]?|\(?\b\d+ ?: ?\d+(?: v/v)?\)|\(\d+\)$"
    r"|\(?\b(?i:dry|anhydrous|anhyd|aqueous|aq|sat|cat|conc|degassed|dust|powder|metal)\b\.?\)?"
)
_SEPARATOR = re.compile(r", |; ?|/| \+ | (?:and|in|at|for|then) ")


class TableWords(BaseModel, frozen=True):
    synonyms: tuple[tuple[str, ...], ...]
    by_products: tuple[str, ...]  # neutral SMILES


class _Interval(NamedTuple):
    unit: str
    low: float
    high: float


class _Name(NamedTuple):
    key: str
    is_known: bool
    is_unknown_name: bool  # "rubidium carbonate", unlike Rb2CO3, DBU or Xantphos


@cache
def table_words() -> TableWords:
    """Return the known synonyms and by-products, from `data/table_words.yaml`."""
    return TableWords.model_validate(read_yaml(DATA / "table_words.yaml"))


def may_also_be_right(option: str, cell: str) -> bool:
    """Whether every part of `option` may be a part of `cell`, as THF is of "THF/H₂O"."""
    return all(any(_may_be_same(a, b) for b in _parts(cell)) for a in _parts(option))


def _may_be_same(first: _Interval | _Name, second: _Interval | _Name) -> bool:
    if isinstance(first, _Interval) and isinstance(second, _Interval):
        return first.unit == second.unit and first.low <= second.high and second.low <= first.high
    if isinstance(first, _Interval) or isinstance(second, _Interval):
        return False
    if first.is_known and second.is_known:
        return first.key == second.key
    # A name that we do not know may stand for any formula, or for anything that we do know.
    return first.is_unknown_name != second.is_unknown_name or _pieces(first) == _pieces(second)


def _pieces(name: _Name) -> list[str]:
    """PdCl2(dppf) and Pd(dppf)Cl2 have the same pieces. L12 and L21 do not."""
    return sorted(re.findall(r"\d+|\D", name.key))


@lru_cache(maxsize=4096)
def _parts(cell: str) -> tuple[_Interval | _Name, ...]:
    text = re.sub(r"[‐-―−]", "-", unicodedata.normalize("NFKC", cell))
    parts = [part.strip() for part in _SEPARATOR.split(_AMOUNT.sub(" ", text)) if part.strip()]
    return tuple(_interval(part.lower()) or _name(part) for part in parts or [text])


def _name(text: str) -> _Name:
    key = _name_key(text)
    standard_key = _known_names().get(key)
    is_spelled_out = re.search(r"[a-z]{6,}", text.removesuffix("phos")) is not None
    return _Name(
        standard_key or key, standard_key is not None, is_spelled_out and standard_key is None
    )


def _name_key(text: str) -> str:
    """Normalise a name. A bracket before a count stays, since (CH2Cl)2 is not CH2Cl2."""
    return re.sub(r"(?!\)\d)[\W_]", "", re.sub(r"\btert-", "t", text.casefold()))


@cache
def _known_names() -> dict[str, str]:
    return {
        _name_key(name): _name_key(names[0]) for names in table_words().synonyms for name in names
    }


def _interval(text: str) -> _Interval | None:
    """Return a time in seconds or a temperature in °C, widened by its rounding."""
    text = re.sub(r"^(?:~|ca\.?|about) ?", "", text)
    if _ROOM_TEMPERATURE.fullmatch(_name_key(text)) or _ROOM_TEMPERATURE.fullmatch(
        _name_key(text.partition("(")[0])
    ):
        return _Interval("°C", 18, 27)
    if _name_key(text) in ("ice", "icebath"):
        return _Interval("°C", 0, 5)
    if _name_key(text) in ("overnight", "on"):
        return _Interval("s", 8 * 3600, 24 * 3600)
    if match := _TEMPERATURE.fullmatch(text):
        scale = match["a"] or match["b"] or "c"
        zero, size = {"c": (0, 1), "k": (273.15, 1), "f": (32, 1.8)}[scale]
        low, high = ((value - zero) / size for value in _range_ends(match))
        return _Interval("°C", low - 0.4, high + 0.4)
    if match := _CLOCK.fullmatch(text):
        seconds = 3600 * int(match[1]) + 60 * int(match[2]) + int(match[3] or 0)
        return _Interval("s", seconds, seconds)
    terms = list(_DURATION.finditer(text))  # "1 h 30 min" has two
    if not terms or _DURATION.sub("", text).strip(" ."):
        return None
    low, high = (sum(_range_ends(t)[end] * _SECONDS[t["unit"][0]] for t in terms) for end in (0, 1))
    return _Interval("s", 0.98 * low, 1.02 * high)


def _range_ends(match: re.Match[str]) -> list[float]:
    ends = match["low"], match["high"] or match["low"]
    return sorted(float(end.replace(",", ".")) for end in ends)
