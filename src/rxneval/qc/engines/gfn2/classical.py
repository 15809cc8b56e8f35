"""The sum of the classical terms, E_cl(m, x), at one geometry.

At fixed coordination numbers, all but three-body dispersion and the solvent are sums over pairs.
"""

import copy
from typing import NamedTuple

import numpy as np

from rxneval.qc.compiled import Matrix, Tensor, Vector
from rxneval.qc.engines.gfn2.dispersion import (
    BY_CHARGE,
    BY_CHARGE_TWICE,
    BY_COORDINATION,
    VALUE,
    ThreeBodyCurvature,
    add_dispersion_potential,
    attractions_at,
    c6_coefficients,
    dispersion_curvature,
    dispersion_energy,
    polarisabilities,
    sides_at,
    three_body_curvature,
    three_body_energy,
    weights_at,
)
from rxneval.qc.engines.gfn2.electrostatics import (
    add_charge_potential,
    add_multipole_curvature,
    add_multipole_potential,
    charge_curvature,
    charge_energy,
    multipole_energy,
    radii_at,
)
from rxneval.qc.engines.gfn2.geometry import (
    DIFFERENCE_STEP,
    Derivatives,
    Pairs,
    apply_chain_rule,
    coordinations_at,
    gradient_of,
    no_derivatives,
    pairs_of,
)
from rxneval.qc.engines.gfn2.molecule import Molecule
from rxneval.qc.engines.gfn2.repulsion import repulsion
from rxneval.qc.engines.gfn2.solvation import Solvation


class CoordinationCurvature(NamedTuple):
    """Derivatives by one kind of coordination number, which runs along the last axis."""

    hessian: Matrix
    potential: Matrix


class ClassicalEnergy:
    """E_cl and its derivatives at one geometry, as functions of the moments."""

    def __init__(self, molecule: Molecule, coordinates_bohr: Matrix) -> None:
        self._molecule = molecule
        self._set_pairs(pairs_of(coordinates_bohr))
        self._radii = radii_at(molecule.anisotropy, self.coordination.numbers)
        self._weights = weights_at(molecule.references, self.d4.numbers)
        self.solvation = Solvation(molecule.solvent, self.pairs) if molecule.solvent else None

    def with_pairs(self, pairs: Pairs) -> "ClassicalEnergy":
        """Return the pair terms at other vectors, with unchanged radii and polarisabilities."""
        shifted = copy.copy(self)
        shifted._set_pairs(pairs)
        return shifted

    def potential(self, moments: Vector) -> Vector:
        """Return v = ∂E_cl/∂m."""
        potential = self._molecule.ones.dot(self.potential_parts(moments))
        if self.solvation:
            atoms, charges = self._molecule.basis.shell_atoms, self._molecule.charges(moments)
            potential[: len(atoms)] += self.solvation.interaction.dot(charges).take(atoms)
        return potential

    def potential_parts(self, moments: Vector) -> Matrix:
        """Return what each atom contributes to the pair terms' potential, as [atom, moment]."""
        molecule, pairs, basis = self._molecule, self.pairs, self._molecule.basis
        charges, on_site = molecule.charges(moments), molecule.anisotropy.on_site
        alphas = polarisabilities(molecule.references, self._weights, charges)
        c6_by_charge = alphas[BY_CHARGE].dot(alphas[VALUE].T)
        parts = np.zeros((len(charges), len(moments)))
        add_charge_potential(molecule.hardness, pairs.distances, moments, parts)
        add_multipole_potential(
            basis.atom_shells, on_site, self._radii.values, pairs, charges, moments, parts
        )
        add_dispersion_potential(basis.shell_atoms, self._attractions, c6_by_charge, parts)
        return parts

    def pair_energy(self, moments: Vector, out: Derivatives) -> float:
        """Return the energy of the pair terms, and add their derivatives to `out`."""
        molecule, pairs, on_site = self._molecule, self.pairs, self._molecule.anisotropy.on_site
        charges = molecule.charges(moments)
        return (
            repulsion(molecule.cores, pairs.distances, out)
            + charge_energy(molecule.hardness, pairs.distances, moments, out)
            + multipole_energy(on_site, self._radii, pairs, charges, moments, out)
            + dispersion_energy(self._attractions, self._c6(charges), out)
        )

    def three_body_energy(self, out: Derivatives) -> float:
        """Return the three-body dispersion, and add its derivatives to `out`."""
        neutral = self._c6(np.zeros(self._molecule.atoms))
        return three_body_energy(
            sides_at(self._molecule.damping.radii, self.pairs.distances, neutral), out
        )

    def three_body_curvature(self) -> ThreeBodyCurvature:
        """Return the three-body term's second derivatives, including those through C6."""
        alphas, slopes = self._polarisabilities_and_slopes(np.zeros(self._molecule.atoms))
        c6 = c6_coefficients(alphas)
        sides = sides_at(self._molecule.damping.radii, self.pairs.distances, c6)
        curvature = three_body_curvature(sides, self.pairs.vectors)
        by_c6, kinds = curvature.side_energies / (2 * c6[VALUE]), (BY_COORDINATION, BY_COORDINATION)
        curvature.coordination[:] += dispersion_curvature(
            by_c6, alphas, kinds, slopes[BY_COORDINATION]
        )
        return curvature

    def by_vector(self, out: Derivatives, totals: Derivatives) -> Tensor:
        """Return the whole derivative by each pair's vector. See `apply_chain_rule`."""
        apply_chain_rule(self.pairs, self.coordination.slopes, self.d4.slopes, totals, out)
        return out.by_vector

    def gradient(self, out: Derivatives) -> Matrix:
        """Return the Cartesian gradient, in Eh/bohr, from the partial derivatives in `out`."""
        return gradient_of(self.by_vector(out, out))

    def curvature(self, moments: Vector) -> Matrix:
        """Return K = ∂v/∂m."""
        molecule, atoms = self._molecule, self._molecule.basis.shell_atoms
        alphas = polarisabilities(molecule.references, self._weights, molecule.charges(moments))
        by_charges = dispersion_curvature(
            self._attractions[0], alphas, (BY_CHARGE, BY_CHARGE), alphas[BY_CHARGE_TWICE]
        )
        if self.solvation:
            by_charges += self.solvation.interaction
        curvature = np.zeros((len(moments), len(moments)))
        curvature[: len(atoms), : len(atoms)] = (
            charge_curvature(molecule.hardness, self.pairs.distances, moments)
            + by_charges[atoms][:, atoms]
        )
        add_multipole_curvature(
            molecule.basis, molecule.anisotropy.on_site, self._radii.values, self.pairs, curvature
        )
        return curvature

    def coordination_curvature(self, moments: Vector) -> CoordinationCurvature:
        """GFN2's coordination numbers act through the multipoles' radii.

        A pair depends only on the mean of its two radii, so one shift of all radii is enough.
        """
        radii, shifted = self._radii, copy.copy(self)
        shifted._radii = radii._replace(values=radii.values + DIFFERENCE_STEP)
        by_radius = self._by_radius(moments)
        coupling = (shifted._by_radius(moments) - by_radius) / (2 * DIFFERENCE_STEP)
        hessian = coupling + np.diag(coupling.sum(axis=1))
        hessian *= np.outer(radii.by_coordination, radii.by_coordination)
        hessian += np.diag(by_radius.sum(axis=1) * radii.by_coordination_twice)
        change = shifted.potential_parts(moments) - self.potential_parts(moments)
        potential = change.T / (2 * DIFFERENCE_STEP)
        moment_atoms = self._molecule.moment_atoms
        potential[np.arange(len(moment_atoms)), moment_atoms] += potential.sum(axis=1)
        return CoordinationCurvature(hessian, potential * radii.by_coordination)

    def d4_coordination_curvature(self, moments: Vector) -> CoordinationCurvature:
        """Each atom's D4 coordination number acts only through that atom's polarisability."""
        molecule, atoms = self._molecule, self._molecule.basis.shell_atoms
        alphas, slopes = self._polarisabilities_and_slopes(molecule.charges(moments))
        by_c6 = self._attractions[0]
        hessian, by_charge = (
            dispersion_curvature(by_c6, alphas, (kind, BY_COORDINATION), slopes[kind])
            for kind in (BY_COORDINATION, BY_CHARGE)
        )
        potential = np.zeros((len(moments), molecule.atoms))
        potential[: len(atoms)] = by_charge[atoms]
        return CoordinationCurvature(hessian, potential)

    def _set_pairs(self, pairs: Pairs) -> None:
        self.pairs = pairs
        self.coordination, self.d4 = coordinations_at(self._molecule.counting, pairs.distances)
        self._attractions = attractions_at(self._molecule.damping, pairs.distances)

    def _c6(self, charges: Vector) -> Tensor:
        alphas = polarisabilities(self._molecule.references, self._weights, charges)
        return c6_coefficients(alphas[: BY_COORDINATION + 1])

    def _polarisabilities_and_slopes(self, charges: Vector) -> tuple[Tensor, Tensor]:
        """Return every kind of polarisability, and the derivative of each by the coordination."""
        references = self._molecule.references
        alphas = polarisabilities(references, self._weights, charges)
        shifted = weights_at(references, self.d4.numbers + DIFFERENCE_STEP)
        return alphas, (polarisabilities(references, shifted, charges) - alphas) / DIFFERENCE_STEP

    def _by_radius(self, moments: Vector) -> Matrix:
        """Return the derivative of each pair's energy by either of its radii."""
        molecule, out = self._molecule, no_derivatives(self._molecule.atoms)
        radii = self._radii._replace(by_coordination=molecule.ones)
        charges = molecule.charges(moments)
        multipole_energy(molecule.anisotropy.on_site, radii, self.pairs, charges, moments, out)
        return out.by_coordination
