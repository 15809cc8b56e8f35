"""The sum of the classical terms, E_cl(m, x), at one geometry."""

import numpy as np

from rxneval.qc.compiled import Indices, Matrix, Vector, kernel
from rxneval.qc.engines.gfn2.dispersion import (
    attractions_at,
    c6_coefficients,
    dispersion_curvature,
    dispersion_energy,
    polarisabilities,
    three_body_energy,
    weights_at,
)
from rxneval.qc.engines.gfn2.electrostatics import (
    add_multipole_curvature,
    charge_curvature,
    charge_energy,
    multipole_energy,
    radii_at,
)
from rxneval.qc.engines.gfn2.geometry import (
    Derivatives,
    Pairs,
    coordinations_at,
    no_derivatives,
    pairs_of,
)
from rxneval.qc.engines.gfn2.molecule import Molecule
from rxneval.qc.engines.gfn2.repulsion import repulsion


class ClassicalEnergy:
    def __init__(self, molecule: Molecule, coordinates_bohr: Matrix) -> None:
        self._molecule = molecule
        self.pairs = pairs_of(coordinates_bohr)
        self.coordination, self._d4 = coordinations_at(molecule.counting, self.pairs.distances)
        self._radii = radii_at(molecule.anisotropy, self.coordination.numbers)
        self._weights = weights_at(molecule.references, self._d4.numbers)
        self._attractions = attractions_at(molecule.damping, self.pairs.distances)

    def potential(self, moments: Vector) -> Vector:
        """Return v = ∂E_cl/∂m."""
        return self._self_consistent_terms(moments)[1].by_moment

    def evaluate(self, moments: Vector, by_coordination: Vector) -> tuple[float, Matrix, Vector]:
        """Return the energy, its gradient at fixed moments, and the potential.

        `by_coordination` is the orbitals' derivative, which joins the same chain rule.
        """
        molecule, distances = self._molecule, self.pairs.distances
        energy, out = self._self_consistent_terms(moments)
        energy += repulsion(molecule.cores, distances, out)
        neutral = polarisabilities(molecule.references, self._weights, np.zeros(len(distances)))
        energy += three_body_energy(
            molecule.damping.radii, distances, c6_coefficients(neutral), out
        )
        out.by_coordination[:] += by_coordination
        _apply_chain_rule(self.pairs, self.coordination.slopes, self._d4.slopes, out)
        return energy, out.by_position, out.by_moment

    def curvature(self, moments: Vector) -> Matrix:
        """Return K = ∂v/∂m."""
        molecule, atoms = self._molecule, self._molecule.basis.shell_atoms
        alphas = polarisabilities(molecule.references, self._weights, molecule.charges(moments))
        curvature = np.zeros((len(moments), len(moments)))
        curvature[: len(atoms), : len(atoms)] = (
            charge_curvature(molecule.hardness, self.pairs.distances, moments)
            + dispersion_curvature(self._attractions, alphas)[atoms][:, atoms]
        )
        add_multipole_curvature(
            molecule.basis, molecule.anisotropy.on_site, self._radii.values, self.pairs, curvature
        )
        return curvature

    def _self_consistent_terms(self, moments: Vector) -> tuple[float, Derivatives]:
        molecule, pairs, atoms = self._molecule, self.pairs, self._molecule.basis.shell_atoms
        charges = molecule.charges(moments)
        c6 = c6_coefficients(polarisabilities(molecule.references, self._weights, charges))
        out = no_derivatives(len(charges), len(moments))
        on_site = molecule.anisotropy.on_site
        energy = (
            charge_energy(molecule.hardness, pairs.distances, moments, out)
            + multipole_energy(on_site, self._radii, pairs, charges, moments, out)
            + dispersion_energy(self._attractions, c6, out)
        )
        _spread_over_shells(atoms, out)
        return energy, out


@kernel
def _spread_over_shells(shell_atoms: Indices, out: Derivatives) -> None:
    for shell in range(len(shell_atoms)):
        out.by_moment[shell] += out.by_charge[shell_atoms[shell]]


@kernel
def _apply_chain_rule(pairs: Pairs, slopes: Matrix, d4_slopes: Matrix, out: Derivatives) -> None:
    for a in range(len(slopes)):
        for b in range(a):
            slope = out.by_distance[a, b] + out.by_distance[b, a]
            slope += slopes[a, b] * (out.by_coordination[a] + out.by_coordination[b])
            slope += d4_slopes[a, b] * (out.by_d4_coordination[a] + out.by_d4_coordination[b])
            for axis in range(3):
                part = slope / pairs.distances[a, b] * pairs.vectors[a, b, axis]
                out.by_position[a, axis] -= part
                out.by_position[b, axis] += part
