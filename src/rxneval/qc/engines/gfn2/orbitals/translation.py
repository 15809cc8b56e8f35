"""Half of the integrals follow from the rest, by moving the operator's origin from atom A to B.

With u = r − A and R = B − A, the dipole is u − R, and the quadrupole Y(u) − u·∇Y(R) + Y(R).
"""

from rxneval.qc.compiled import Tensor, kernel
from rxneval.qc.engines.gfn2.orbitals.basis import Basis
from rxneval.qc.engines.gfn2.orbitals.harmonics import quadratic_harmonics, quadrupole_slopes


@kernel
def translate(basis: Basis, vectors: Tensor, values: Tensor) -> None:
    """Set values[ν, :, μ] from values[μ, :, ν], for each ν in an earlier shell than μ."""
    shells, atoms = basis.orbital_shells, basis.shell_atoms
    for mu in range(len(values)):
        for nu in range(basis.shell_orbitals[shells[mu]]):
            r, overlap = vectors[atoms[shells[mu]], atoms[shells[nu]]], values[mu, 0, nu]
            x, y, z = values[mu, 1, nu], values[mu, 2, nu], values[mu, 3, nu]
            of_r, of_u = quadratic_harmonics(r[0], r[1], r[2]), quadratic_harmonics(x, y, z)
            of_sum = quadratic_harmonics(r[0] + x, r[1] + y, r[2] + z)
            values[nu, 0, mu] = overlap
            for c in range(3):
                values[nu, 1 + c, mu] = values[mu, 1 + c, nu] - r[c] * overlap
            for c in range(5):
                crossed = of_sum[c] - of_r[c] - of_u[c]
                values[nu, 4 + c, mu] = values[mu, 4 + c, nu] - crossed + of_r[c] * overlap


@kernel
def translate_back(
    basis: Basis, vectors: Tensor, values: Tensor, weights: Tensor, slopes: Tensor
) -> None:
    """Pass the weights of translated integrals to their sources, and add the slopes by R itself."""
    shells, atoms = basis.orbital_shells, basis.shell_atoms
    for mu in range(len(values)):
        for nu in range(basis.shell_orbitals[shells[mu]]):
            a, b = atoms[shells[mu]], atoms[shells[nu]]
            r, w, moved = vectors[a, b], weights[nu, :, mu], values[nu, :, mu]
            of_quadrupole = w[4], w[5], w[6], w[7], w[8]
            at_r = quadrupole_slopes(of_quadrupole, r[0], r[1], r[2])
            at_dipole = quadrupole_slopes(of_quadrupole, moved[1], moved[2], moved[3])
            of_overlap = w[0]
            for c in range(3):
                of_overlap += (at_r[c] / 2 - w[1 + c]) * r[c]
                weights[mu, 1 + c, nu] += w[1 + c] - at_r[c]
                if a != b:
                    slopes[a, b, c] -= w[1 + c] * moved[0] + at_dipole[c]
            weights[mu, 0, nu] += of_overlap
            for c in range(5):
                weights[mu, 4 + c, nu] += of_quadrupole[c]
