"""Facts about the elements, indexed by atomic number."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from rdkit import Chem

_TABLE = Chem.GetPeriodicTable()
_NUMBERS = range(119)

SYMBOLS: tuple[str, ...] = tuple(_TABLE.GetElementSymbol(number) for number in _NUMBERS)
NUMBER_OF_SYMBOL = {symbol: number for number, symbol in enumerate(SYMBOLS) if number}
MASSES_DALTON = np.array([_TABLE.GetAtomicWeight(number) for number in _NUMBERS])
# Single-bond radii, from RDKit but for hydrogen's. The sum of two is about a single bond's length.
COVALENT_RADII_ANGSTROM = np.array([_TABLE.GetRcovalent(number) for number in _NUMBERS])
COVALENT_RADII_ANGSTROM[1] = 0.32
# Van der Waals radii, from RDKit. The sum of two is about the distance of a non-bonded contact.
VDW_RADII_ANGSTROM = np.array([_TABLE.GetRvdw(number) for number in _NUMBERS])

_NONMETALS = "H He B C N O F Ne Si P S Cl Ar Ge As Se Br Kr Sb Te I Xe At Rn"
METALS = frozenset(_NUMBERS[1:]) - {NUMBER_OF_SYMBOL[symbol] for symbol in _NONMETALS.split()}
HALOGENS = frozenset({9, 17, 35, 53, 85})


def unshared_electrons(atom: Chem.Atom) -> int:
    """Return the number of the atom's valence electrons that are in no bond."""
    outer = _TABLE.GetNOuterElecs(atom.GetAtomicNum())
    return outer - atom.GetFormalCharge() - atom.GetTotalValence()


def formula(numbers: Iterable[int]) -> str:
    """Return the molecular formula in Hill order."""
    counts = Counter(SYMBOLS[number] for number in numbers)
    first = [symbol for symbol in "CH" if symbol in counts] if "C" in counts else []
    order = first + sorted(set(counts) - set(first))
    return "".join(symbol + (str(counts[symbol]) if counts[symbol] > 1 else "") for symbol in order)
