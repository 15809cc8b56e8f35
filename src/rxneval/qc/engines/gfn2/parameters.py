"""An element's parameters: GFN2-xTB's own from tblite, and published constants from a table."""

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tblite import library

from rxneval.chem.elements import SYMBOLS
from rxneval.chem.structure import Array

# The conversions that the method's parameters are defined with.
_HARTREE_EV = 27.21138505
BOHR_ANGSTROM = 0.529177210903


class Shell(NamedTuple):
    """The parameters of one shell of valence orbitals, in atomic units."""

    momentum: int
    slater_exponent: float
    exponents: tuple[float, ...]  # of the Gaussians that stand for the Slater function
    coefficients: tuple[float, ...]
    electrons: float  # in the neutral atom
    level_hartree: float
    level_per_neighbour_hartree: float
    distance_coefficient: float
    hardness: float
    hardness_slope: float


class D4Reference(NamedTuple):
    """An atom in one of the molecules whose polarisabilities D4 interpolates."""

    coordination: float
    charge: float
    gaussians: int
    polarisabilities_au: list[float]


class Element(NamedTuple):
    """The parameters of one element, in atomic units."""

    number: int
    shells: tuple[Shell, ...]
    electronegativity: float
    atomic_radius_bohr: float
    covalent_radius_bohr: float
    repulsion_charge: float
    repulsion_exponent: float
    dipole_kernel: float
    quadrupole_kernel: float
    multipole_radius_bohr: float
    valence: float
    d4_electronegativity: float
    d4_hardness: float
    d4_nuclear_charge: float
    r4_over_r2: float
    references: tuple[D4Reference, ...]


def column(rows: "tuple[Element, ...] | list[Shell]", field: str) -> Array:
    """Return one field of each element or shell, as an array."""
    return np.array([getattr(row, field) for row in rows], float)


def frequencies_au() -> Array:
    """Return the imaginary frequencies at which polarisabilities are given."""
    return np.array(_tables()["frequencies_au"])


@cache
def element(number: int) -> Element:
    fitted, published = _gfn2_parameters(SYMBOLS[number]), _tables()["elements"][SYMBOLS[number]]
    return Element(
        number=number,
        shells=tuple(_shell(fitted, index) for index in range(len(fitted["shells"]))),
        electronegativity=fitted["en"],
        atomic_radius_bohr=published["atomic_radius_angstrom"] / BOHR_ANGSTROM,
        covalent_radius_bohr=4 / 3 * published["covalent_radius_angstrom"] / BOHR_ANGSTROM,
        repulsion_charge=fitted["zeff"],
        repulsion_exponent=fitted["arep"],
        dipole_kernel=fitted["dkernel"],
        quadrupole_kernel=fitted["qkernel"],
        multipole_radius_bohr=fitted["mprad"],
        valence=fitted["mpvcn"],
        d4_electronegativity=published["pauling"],
        d4_hardness=published["d4_hardness"],
        d4_nuclear_charge=published["d4_nuclear_charge"],
        r4_over_r2=published["r4_over_r2"],
        references=tuple(D4Reference(**reference) for reference in published["references"]),
    )


def _shell(fitted: dict[str, Any], index: int) -> Shell:
    name, slater_exponent = fitted["shells"][index], fitted["slater"][index]
    momentum, expansion = "spd".index(name[1]), _tables()["slater_expansions"][name]
    return Shell(
        momentum=momentum,
        slater_exponent=slater_exponent,
        exponents=tuple(exponent * slater_exponent**2 for exponent in expansion["exponents"]),
        coefficients=tuple(expansion["coefficients"]),
        electrons=fitted["refocc"][index],
        level_hartree=fitted["levels"][index] / _HARTREE_EV,
        level_per_neighbour_hartree=-fitted["kcn"][index] / _HARTREE_EV,
        distance_coefficient=fitted["shpoly"][index],
        hardness=fitted["gam"] * fitted["lgam"][index],
        hardness_slope=fitted["gam3"] / 2**momentum,
    )


def _gfn2_parameters(symbol: str) -> dict[str, Any]:
    table = _tblite_parameter_table()
    for key in "element", symbol:
        table = library.table_get_table(table, key.encode())
    return library.table_to_dict(table)


@cache
def _tblite_parameter_table() -> Any:
    parameters, table = library.new_param(), library.new_table()
    library.export_gfn2_param(parameters)
    library.dump_param(parameters, table)
    return table


@cache
def _tables() -> dict[str, Any]:
    return json.loads(Path(__file__).with_name("tables.json").read_bytes())
