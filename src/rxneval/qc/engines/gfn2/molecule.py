"""Everything that does not depend on the geometry: each term's parameters, and the electrons."""

from functools import lru_cache

import numpy as np

from rxneval.qc.compiled import Indices, Vector, indices, kernel
from rxneval.qc.engines.gfn2.basis import MULTIPOLES, basis_of, shells_of
from rxneval.qc.engines.gfn2.dispersion import damping_of, references_of
from rxneval.qc.engines.gfn2.electrostatics import anisotropy_of, hardness_of
from rxneval.qc.engines.gfn2.geometry import counting_of
from rxneval.qc.engines.gfn2.hamiltonian import hueckel_of
from rxneval.qc.engines.gfn2.integrals import radials_of, terms_of
from rxneval.qc.engines.gfn2.parameters import column, element
from rxneval.qc.engines.gfn2.repulsion import cores_of
from rxneval.qc.engines.gfn2.solvation import solvent_of
from rxneval.qc.engines.tblite import check_elements
from rxneval.qc.surface import UnsupportedError


class Molecule:
    """The parameters and electron counts of a molecule. `atoms` and `orbitals` are counts."""

    def __init__(
        self, numbers: tuple[int, ...], charge: int, unpaired: int, solvent: str | None = None
    ) -> None:
        check_elements(numbers)
        elements = tuple(map(element, numbers))
        self.atoms, self.charge = len(numbers), charge
        self.basis = basis_of(elements)
        self.orbitals = len(self.basis.orbital_shells)
        # The atom that each moment belongs to.
        multipole_atoms = np.arange(self.atoms).repeat(MULTIPOLES)
        self.moment_atoms = indices(np.append(self.basis.shell_atoms, multipole_atoms))
        self.ones = np.ones(self.atoms)  # a product with it is the quickest sum over atoms
        self.radials = radials_of(elements)
        self.terms = terms_of(elements, self.orbitals)
        self.hueckel = hueckel_of(elements, self.basis)
        self.counting = counting_of(elements)
        self.cores = cores_of(elements)
        self.hardness = hardness_of(elements, self.basis)
        self.anisotropy = anisotropy_of(elements)
        self.references = references_of(elements)
        self.damping = damping_of(elements)
        self.solvent = solvent_of(solvent, numbers, charge) if solvent else None

        neutral = column(shells_of(elements), "electrons")
        # The moments with no valence electrons, m0.
        self.core_moments = np.append(neutral, np.zeros(MULTIPOLES * self.atoms))
        electrons = round(neutral.sum()) - charge
        # A lanthanide's f electrons are in its core, so the valence can have the other parity.
        self.unpaired = unpaired if (electrons - unpaired) % 2 == 0 else electrons % 2
        alpha, beta = (electrons + self.unpaired) // 2, (electrons - self.unpaired) // 2
        if beta < 0 or alpha > self.orbitals:
            raise UnsupportedError(
                f"GFN2-xTB cannot put {electrons} valence electrons, {self.unpaired} of them "
                f"unpaired, in {self.orbitals} orbitals. Check the charge and the multiplicity."
            )
        self.electrons_by_spin = alpha, beta

    def charges(self, moments: Vector) -> Vector:
        """Return each atom's charge."""
        charges = np.zeros(self.atoms)
        _sum_shells(self.basis.shell_atoms, moments, charges)
        return charges

    def first_guess(self) -> Vector:
        """Return the moments of spherical atoms that share the charge equally."""
        atoms, guess = self.basis.shell_atoms, self.core_moments.copy()
        guess[: len(atoms)] *= self.charge / self.atoms / self.charges(guess)[atoms]
        return guess


@lru_cache(maxsize=16)
def molecule_of(
    numbers: tuple[int, ...], charge: int, unpaired: int, solvent: str | None
) -> Molecule:
    """Return a shared `Molecule`, since a search makes hundreds of surfaces for the same atoms."""
    return Molecule(numbers, charge, unpaired, solvent)


@kernel
def _sum_shells(shell_atoms: Indices, moments: Vector, charges: Vector) -> None:
    for shell in range(len(shell_atoms)):
        charges[shell_atoms[shell]] += moments[shell]
