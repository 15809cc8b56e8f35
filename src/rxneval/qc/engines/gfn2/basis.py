"""The minimal valence basis, and where each shell, orbital and moment is stored.

A vector of moments holds each shell's charge, then three dipole and five quadrupole components
for each atom. A potential, the energy's derivative by the moments, has the same order.
"""

from typing import NamedTuple

import numpy as np

from rxneval.qc.compiled import IndexTable, Indices, indices
from rxneval.qc.engines.gfn2.parameters import Element, Shell

MULTIPOLES = 8
OPERATORS = 1 + MULTIPOLES  # the overlap comes first


class Basis(NamedTuple):
    """Index tables that link atoms, shells, orbitals and moments."""

    atom_shells: Indices  # atom a has the shells from [a] up to [a + 1]
    shell_orbitals: Indices  # likewise
    shell_atoms: Indices
    orbital_shells: Indices
    orbital_moments: IndexTable  # [orbital, operator]: the moment that it adds to


def shells_of(elements: tuple[Element, ...]) -> list[Shell]:
    return [shell for element in elements for shell in element.shells]


def basis_of(elements: tuple[Element, ...]) -> Basis:
    shell_counts = [len(element.shells) for element in elements]
    sizes = [2 * shell.momentum + 1 for shell in shells_of(elements)]
    shell_atoms = np.repeat(np.arange(len(elements)), shell_counts)
    orbital_shells = np.repeat(np.arange(len(sizes)), sizes)
    multipoles = len(sizes) + MULTIPOLES * shell_atoms[orbital_shells, None] + np.arange(MULTIPOLES)
    return Basis(
        atom_shells=indices(np.cumsum([0, *shell_counts])),
        shell_orbitals=indices(np.cumsum([0, *sizes])),
        shell_atoms=indices(shell_atoms),
        orbital_shells=indices(orbital_shells),
        orbital_moments=indices(np.column_stack([orbital_shells, multipoles])),
    )
