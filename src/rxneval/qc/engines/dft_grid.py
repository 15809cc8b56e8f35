"""The exchange-correlation terms that are integrated on a grid, for PySCF's SCF objects.

PySCF builds whole matrices in double precision for each term. Using only the occupied orbitals, and
single precision until the SCF has converged, is several times faster.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rxneval.chem.structure import Array

# PySCF's own blocks are too large for the processor's cache. This must be a multiple of its 56.
_POINTS_PER_BLOCK = 16 * 56
_DENSITY_TERMS = {"LDA": 1, "GGA": 4, "MGGA": 5}
# PySCF's rows for the derivative, along x, y and z, of a function and of its three slopes.
_DERIVATIVES_ALONG = (1, 4, 5, 6), (2, 5, 7, 8), (3, 6, 8, 9)
_NEGLIGIBLE_FUNCTION = 1e-5  # its largest value in a block, times the root of the point's weight
_NEGLIGIBLE_OCCUPATION = 1e-9
_FLUSH = np.float32(1e-6)


class _Block(NamedTuple):
    functions: NDArray[np.intp]  # those that reach these points
    basis: NDArray[np.float32]  # (their values and three slopes, functions, points)
    weights: Array


class GridPotential:
    """Stands in for PySCF's `nr_rks` and `nr_uks` during one SCF, and keeps the basis's values."""

    energy_hartree: float  # of the last density

    def __init__(self) -> None:
        from pyscf.dft.numint import NumInt

        self._integrator = NumInt()
        self._blocks: list[_Block] = []

    def __call__(
        self, molecule: Any, grids: Any, functional: str, density: Array, **_: Any
    ) -> tuple[Any, float, Array]:
        """Return the number of electrons, the energy, and the potential's matrix."""
        occupied, self.energy_hartree = orbitals_of_density(density), 0.0
        matrices = np.zeros((len(occupied), molecule.nao, molecule.nao))
        if self._integrator.libxc.xc_type(functional) == "HF":
            return molecule.nelec, 0.0, matrices.reshape(density.shape)
        self._blocks = self._blocks or self._tabulated(molecule, grids)
        for functions, basis, weights in self._blocks:
            orbitals = [each[functions].T.astype(np.float32) @ basis for each in occupied]
            energy, potentials = _functional_on(self._integrator, functional, orbitals, weights)
            self.energy_hartree += energy
            for spin, potential in enumerate(potentials.astype(np.float32)):
                potential[0] /= 2  # the transpose is added at the end
                half = basis[0] @ np.einsum("kp,kip->ip", potential[:4], basis).T
                if potential[4].any():
                    for slopes in basis[1:]:
                        half += slopes @ (potential[4] / 4 * slopes).T
                matrices[spin][np.ix_(functions, functions)] += half
        matrices += matrices.transpose(0, 2, 1)
        return molecule.nelec, self.energy_hartree, matrices.reshape(density.shape)

    def _tabulated(self, molecule: Any, grids: Any) -> list[_Block]:
        blocks = []
        for basis, _, weights, _ in self._integrator.block_loop(
            molecule, grids, deriv=1, blksize=_POINTS_PER_BLOCK
        ):
            basis = basis.transpose(0, 2, 1)
            reach = (np.abs(basis[0]) * np.sqrt(np.abs(weights))).max(axis=1)
            (functions,) = np.nonzero(reach > _NEGLIGIBLE_FUNCTION)
            blocks.append(_Block(functions, flushed(basis[:, functions]), weights))
        return blocks


def grid_energy_and_gradient(scf: Any, with_gradient: bool) -> tuple[float, Array]:
    """Return the energy on `scf.grids` in double precision, and its gradient or else zeros."""
    integrator, molecule = scf._numint, scf.mol
    if integrator.libxc.xc_type(scf.xc) == "HF":
        return 0.0, np.zeros((molecule.natm, 3))
    occupied = occupied_orbitals(scf)
    energy, by_function = 0.0, np.zeros((3, molecule.nao))
    for basis, _, weights, _ in integrator.block_loop(
        molecule, scf.grids, deriv=1 + with_gradient, blksize=_POINTS_PER_BLOCK
    ):
        basis = basis.transpose(0, 2, 1)  # derivatives, functions, points
        orbitals = [each.T @ basis[:4] for each in occupied]
        block_energy, potentials = _functional_on(integrator, scf.xc, orbitals, weights)
        energy += block_energy
        if not with_gradient:
            continue
        # How the energy changes with each function's value, and with its slope along each axis.
        response = np.zeros_like(basis[:4])
        for coefficients, values, potential in zip(occupied, orbitals, potentials, strict=True):
            response[0] += coefficients @ np.einsum("kp,kip->ip", potential[:4], values)
            response[1:] += coefficients @ (
                potential[1:4, None] * values[0] + potential[4] / 2 * values[1:]
            )
        for axis, derivatives in enumerate(_DERIVATIVES_ALONG):
            for row, derivative in zip(response, derivatives, strict=True):
                by_function[axis] -= 2 * np.einsum("ip,ip->i", basis[derivative], row)
    return energy, summed_by_atom(molecule, by_function)


def occupied_orbitals(scf: Any) -> list[Array]:
    """Return each spin's occupied orbitals, scaled so that their squares sum to its density."""
    by_spin = np.reshape(scf.mo_coeff, (-1, *np.shape(scf.mo_coeff)[-2:]))
    return [
        (orbitals * np.sqrt(occupations))[:, occupations > 0]
        for orbitals, occupations in zip(by_spin, np.atleast_2d(scf.mo_occ), strict=True)
    ]


def orbitals_of_density(density: Array) -> list[Array]:
    """Return orbitals like `occupied_orbitals`, from one density matrix or one for each spin."""
    by_spin = np.reshape(density, (-1, *density.shape[-2:]))
    return [
        (orbitals * np.sqrt(np.abs(occupations)))[:, occupations > _NEGLIGIBLE_OCCUPATION]
        for occupations, orbitals in map(np.linalg.eigh, by_spin)
    ]


def flushed(values: Array) -> NDArray[np.float32]:
    """Return single precision with tiny values as zero. Their products would be slow subnormals."""
    single = values.astype(np.float32, order="C")
    single += _FLUSH
    single -= _FLUSH
    return single


def summed_by_atom(molecule: Any, by_function: Array) -> Array:
    """Turn an array of shape (3, basis functions) into one of shape (atoms, 3)."""
    slices = molecule.aoslice_by_atom()[:, 2:]
    return np.array([by_function[:, start:end].sum(axis=1) for start, end in slices])


def _functional_on(
    integrator: Any, functional: str, orbitals: list[NDArray[Any]], weights: Array
) -> tuple[float, Array]:
    """Return a block's energy, and its derivatives by each spin's five `_density_terms`."""
    kind = integrator.libxc.xc_type(functional)
    used = _DENSITY_TERMS[kind]
    terms = np.array([_density_terms(each) for each in orbitals], float)[:, :used]
    given = terms if len(orbitals) == 2 else terms[0]
    per_electron, slopes = integrator.eval_xc_eff(functional, given, deriv=1, xctype=kind)[:2]
    potentials = np.zeros((len(orbitals), 5, len(weights)))
    potentials[:, :used] = weights * slopes.reshape(terms.shape)
    return float(weights @ (terms[:, 0].sum(axis=0) * per_electron)), potentials


def _density_terms(orbitals: Array) -> Array:
    """Return the density, its three slopes and the kinetic energy density, at each point."""
    products = np.einsum("ip,kip->kp", orbitals[0], orbitals)
    kinetic = np.einsum("kip,kip->p", orbitals[1:], orbitals[1:]) / 2
    return np.vstack([products[0], 2 * products[1:], kinetic])
