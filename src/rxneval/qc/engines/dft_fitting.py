"""The terms that use the fitted density, for PySCF's SCF objects: exchange, solvent and gradient.

Three-centre integrals take most of a calculation's time. PySCF computes them for the solvent's
cavity in each cycle, and four times over for a gradient. Here a gradient takes one pass.
"""

from typing import Any

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from rxneval.chem.structure import Array
from rxneval.qc.engines.dft_grid import (
    flushed,
    occupied_orbitals,
    orbitals_of_density,
    summed_by_atom,
)

_FITTING_FUNCTIONS_PER_BLOCK = 12  # so that a block stays in the processor's cache


def use_fast_exchange(fit: Any) -> None:
    """Let a PySCF `DF` object build exchange in single precision, which costs about 1e-6 Eh."""
    from pyscf import lib

    plain, size = fit.get_jk, fit.mol.nao
    square = lib.square_mat_in_trilu_indices(size)

    def coulomb_and_exchange(
        density: Array, hermi: int, with_j: bool, with_k: bool, tolerance: float, omega: Any
    ) -> Any:
        if omega or not with_k:
            return plain(density, hermi, with_j, with_k, tolerance, omega)
        occupied = [each.T.astype(np.float32) for each in orbitals_of_density(density)]
        exchange = np.zeros((len(occupied), size, size))
        for block in fit.loop(_FITTING_FUNCTIONS_PER_BLOCK):
            integrals = flushed(block).take(square, axis=1, mode="wrap")
            for spin, orbitals in enumerate(occupied):
                half = (orbitals @ integrals).reshape(-1, size)
                exchange[spin] += half.T @ half
        coulomb = plain(density, hermi, True, False, tolerance)[0] if with_j else None
        return coulomb, exchange.reshape(density.shape)

    fit.get_jk = coulomb_and_exchange


def fit_solvent_integrals(scf: Any) -> None:
    """Let the cavity's charges see the fitted density, as the other electrons do.

    That needs only what is already stored. It moves the energy by 0.1 to 0.3 kcal/mol, much the
    same on both sides of a barrier. For an anion, call `make_solvation_exact` after the SCF.
    """
    from pyscf import gto, lib

    solvent, fit = scf.with_solvent, scf.with_df
    solvent.build()
    charges = _cavity_charges(solvent)
    metric = cholesky(fit.auxmol.intor("int2c2e"), lower=True)
    coupling = solve_triangular(metric, gto.intor_cross("int2c2e", fit.auxmol, charges), lower=True)

    def potential_on_cavity(densities: Array) -> Array:
        (density,) = densities
        pairs = lib.pack_tril(2 * density - np.diag(density.diagonal()))
        return np.concatenate([block @ pairs for block in fit.loop()])[None] @ coupling

    def operator_of_charges(charges_au: Array) -> Array:
        weights, pairs, start = coupling @ charges_au[0], 0.0, 0
        for block in fit.loop():
            pairs = pairs - weights[start : start + len(block)] @ block
            start += len(block)
        return np.asarray(lib.unpack_tril(pairs))[None]

    solvent._get_v, solvent._get_vmat = potential_on_cavity, operator_of_charges


def make_solvation_exact(scf: Any) -> None:
    """Compute the solvation energy once with exact integrals. The fit misses an anion's tail."""
    del scf.with_solvent._get_v
    exact_hartree, _ = scf.with_solvent.kernel(scf.make_rdm1())
    scf.e_tot += exact_hartree - scf.scf_summary["e_solvent"]


def gradient_without_grid(scf: Any) -> Array:
    """Return the gradient of a converged SCF, less its terms on the grid, in hartree/bohr."""
    from pyscf import lib

    molecule, method = scf.mol, scf.nuc_grad_method()
    method.grids = scf.grids.copy()
    method.grids.coords, method.grids.weights = np.zeros((1, 3)), np.zeros(1)
    range_separated, exchange_share = method.get_jk, 0.0

    def left_out(_molecule: Any, density: Array) -> Any:
        spins = density.shape[:-2]
        shape, by_atom = (*spins, 3, *density.shape[-2:]), (*(spins or (1,)) * 2, molecule.natm, 3)
        return lib.tag_array(np.zeros(shape), aux=np.zeros(by_atom))

    def coulomb_and_exchange(_molecule: Any, density: Array, **options: Any) -> Any:
        """Leave only range-separated exchange to PySCF, and note if plain exchange is wanted."""
        nonlocal exchange_share
        if options.get("omega"):
            return range_separated(molecule, density, **options)
        exchange_share = scf._numint.rsh_and_hybrid_coeff(scf.xc)[2]
        return left_out(molecule, density), left_out(molecule, density)

    method.get_j, method.get_jk = left_out, coulomb_and_exchange
    solvent = getattr(scf, "with_solvent", None)
    if solvent:
        solvent.grad = lambda density: _cavity_gradient(solvent, density)
    gradient = method.kernel()
    return np.asarray(gradient + _fitted_gradient(scf, exchange_share, solvent))


def _fitted_gradient(scf: Any, exchange_share: float, solvent: Any) -> Array:
    """Return the gradient of the Coulomb and exchange energies, and of electrons in a solvent.

    Weigend and Häser, Theor. Chem. Acc. 97, 331 (1997), have the method.
    """
    from pyscf import gto, lib
    from pyscf.df.incore import aux_e2

    molecule, fit, occupied = scf.mol, scf.with_df, occupied_orbitals(scf)
    auxiliary = fit.auxmol
    metric = cholesky(auxiliary.intor("int2c2e"), lower=True)
    # For each spin, the coefficients that fit each product of two orbitals.
    pair_fits = []
    for orbitals in occupied:
        blocks = [
            orbitals.T @ (lib.unpack_tril(block) @ orbitals)
            for block in fit.loop(_FITTING_FUNCTIONS_PER_BLOCK)
        ]
        pairs = np.concatenate(blocks)
        solved = solve_triangular(metric, pairs.reshape(len(metric), -1), lower=True, trans="T")
        pair_fits.append(np.ascontiguousarray(solved).reshape(pairs.shape))
    density = sum(orbitals @ orbitals.T for orbitals in occupied)
    density_fit = sum(np.einsum("paa->p", pairs) for pairs in pair_fits)
    exchange = exchange_share * len(occupied) / 2

    gradient, cavity_fit = np.zeros((molecule.natm, 3)), np.zeros(len(metric))
    if solvent:
        cavity, charges_au = _cavity_charges(solvent), solvent._intermediates["q_sym"]
        potential = gto.intor_cross("int2c2e", auxiliary, cavity) @ charges_au
        cavity_fit = cho_solve((metric, True), potential)
        slopes = gto.intor_cross("int2c2e_ip1", auxiliary, cavity, comp=3)
        gradient += summed_by_atom(auxiliary, slopes @ charges_au * density_fit)
        on_charges = density_fit @ slopes * charges_au
        gradient -= [on_charges[:, a:b].sum(axis=1) for a, b in solvent.surface["gslice_by_atom"]]

    flat = [pairs.reshape(len(metric), -1) for pairs in pair_fits]
    two_centre = np.outer(density_fit, density_fit) - exchange * sum(each @ each.T for each in flat)
    two_centre -= np.outer(density_fit, cavity_fit) + np.outer(cavity_fit, density_fit)
    slopes = auxiliary.intor("int2c2e_ip1", comp=3)
    gradient += summed_by_atom(auxiliary, np.einsum("xpq,pq->xp", slopes, two_centre))

    kind, starts = "int3c2e_ip1_sph", auxiliary.ao_loc_nr()
    pair_data = gto.moleintor.make_cintopt(molecule._atm, molecule._bas, molecule._env, kind)
    for shell in range(auxiliary.nbas):
        functions = slice(starts[shell], starts[shell + 1])
        weights = np.multiply.outer((density_fit - cavity_fit)[functions], density)
        for orbitals, pairs in zip(occupied, pair_fits, strict=True):
            weights -= exchange * orbitals @ pairs[functions] @ orbitals.T
        shells = 0, molecule.nbas, 0, molecule.nbas, shell, shell + 1
        slopes = aux_e2(molecule, auxiliary, kind, comp=3, cintopt=pair_data, shls_slice=shells)
        forces = 2 * summed_by_atom(molecule, np.einsum("xijp,pji->xi", slopes, weights))
        gradient -= forces
        # Moving all three centres together changes nothing, which gives the third one's term.
        gradient[auxiliary.bas_atom(shell)] += forces.sum(axis=0)
    return gradient


def _cavity_gradient(solvent: Any, density: Array) -> Array:
    """Return the terms of a solvent's gradient that have no integrals over the electrons."""
    from pyscf.solvent.grad import pcm, smd
    from pyscf.solvent.smd import SMD, get_cds_legacy

    if isinstance(solvent, SMD):
        of_cavity = smd.grad_solver(solvent, density) + get_cds_legacy(solvent)[1]
    else:
        of_cavity = pcm.grad_solver(solvent, density)
    return np.asarray(of_cavity + pcm.grad_nuc(solvent, density))


def _cavity_charges(solvent: Any) -> Any:
    """Return the cavity's Gaussian charges, as the basis of a molecule."""
    from pyscf import gto

    cavity = solvent.surface
    return gto.fakemol_for_charges(cavity["grid_coords"], expnt=cavity["charge_exp"] ** 2)
