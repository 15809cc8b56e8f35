"""Density functional theory, from PySCF, with density fitting and the SMD solvent model."""

import os
import re
import warnings
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from threadpoolctl import threadpool_info

from rxneval.chem.elements import SYMBOLS
from rxneval.chem.structure import Array, Structure
from rxneval.errors import InputError
from rxneval.qc.engines.choice import Engine
from rxneval.qc.engines.solvents import DIELECTRICS, SMD_NAMES
from rxneval.qc.surface import Surface, SurfaceError, UnsupportedError
from rxneval.support.extras import require_extra

# Radial and angular points, by the last element that they serve. The SCF runs on the coarse grid.
# Its density is then nearly right, so one energy on the fine grid is as good as an SCF there.
_COARSE_GRIDS = {10: (30, 86), 18: (40, 110), 118: (60, 110)}
_FINE_GRIDS = {10: (50, 194), 18: (60, 194), 118: (80, 302)}
# The change in the last cycle. The error that is left is about a tenth of it.
_SCF_TOLERANCE_HARTREE = 2e-5
_CAVITY_LEBEDEV_ORDER = 17  # 110 points on each atom
# PySCF's own blocks are too large for the processor's cache. This must be a multiple of its 56.
_GRID_POINTS_PER_BLOCK = 16 * 56
_DENSITY_TERMS = {"LDA": 1, "GGA": 4, "MGGA": 5}
# PySCF's rows for the derivative, along x, y and z, of a function and of its three slopes.
_DERIVATIVES_ALONG = (1, 4, 5, 6), (2, 5, 7, 8), (3, 6, 8, 9)
_PROCESSORS_WITH_AVX2 = {"Haswell", "Zen", "SkylakeX", "Cooperlake", "SapphireRapids"}
_HAS_DIFFUSE = re.compile(r"(?i)\+|^(aug|ma|may|jun|jul)-?|^def2-?\w+d$")
# PySCF would leave out the part of these that makes them accurate, without a word.
_INCOMPLETE = re.compile(r"(?i)2gp-?plyp|2-?plyp|dsd|pwpb|qidh|0-?dh|xyg|97[xm]-?\(?2|3c$")


@cache
def load_pyscf() -> None:
    """Import PySCF with fast matrix products. Raises `InputError` if it is not installed.

    Its wheel has an OpenBLAS of 2018, which takes a newer processor for a very old one, and is then
    twice as slow. NumPy's OpenBLAS knows the processor.
    """
    processors = {library.get("architecture") for library in threadpool_info()}
    needs_hint = processors & _PROCESSORS_WITH_AVX2 and "OPENBLAS_CORETYPE" not in os.environ
    if needs_hint:
        os.environ["OPENBLAS_CORETYPE"] = "Haswell"
    try:
        require_extra("dft")
        import pyscf.lib  # noqa: F401
    finally:
        if needs_hint:
            del os.environ["OPENBLAS_CORETYPE"]


@dataclass(frozen=True)
class DftEngine(Engine):
    """A functional and a basis, by PySCF's names. Open shells are unrestricted.

    With `for_anions`, a basis that has no diffuse functions gets the minimal set of Zheng, Xu and
    Truhlar, Theor. Chem. Acc. 128, 295 (2011).
    """

    functional: str
    basis: str
    solvent: str | None = None
    for_anions: bool = False

    @property
    def adds_diffuse(self) -> bool:
        return self.for_anions and not _HAS_DIFFUSE.search(self.basis)

    @property
    def label(self) -> str:
        basis = f"ma-{self.basis}" if self.adds_diffuse else self.basis
        if not self.solvent:
            return f"{self.functional}/{basis}"
        model = "PCM" if self.solvent in DIELECTRICS else "SMD"
        return f"{self.functional}/{basis} with {model}({self.solvent})"

    def check(self, numbers: tuple[int, ...]) -> None:
        """Raise `InputError` unless PySCF is installed, and has this level for these elements."""
        load_pyscf()
        from pyscf import dft
        from pyscf.scf.dispersion import parse_dft

        if _INCOMPLETE.search(self.functional):
            raise InputError(
                f"{self.functional} is a double hybrid or a composite method, which is not "
                "supported. Give it as an ASE calculator."
            )
        try:
            functional, _, dispersion = parse_dft(self.functional)
            dft.libxc.parse_xc(functional)
        except (KeyError, ValueError, NotImplementedError) as error:
            raise InputError(f"PySCF has no functional {self.functional[:80]!r}.") from error
        if dispersion:
            hydrogen = Structure((1, 1), np.array([[0, 0, 0], [0, 0, 0.74]]))
            molecule = self.molecule(hydrogen.numbers, hydrogen.coordinates_bohr, 0, 1)
            try:
                dft.RKS(molecule, xc=self.functional).get_dispersion()
            except (ImportError, RuntimeError, ValueError) as error:
                raise InputError(f"PySCF cannot use {self.functional[:80]}: {error}") from error
        for number in set(numbers):
            self._shells(number)

    def basis_size(self, numbers: tuple[int, ...]) -> int:
        """Return the number of basis functions of these atoms."""
        shells = [shell for number in numbers for shell in self._shells(number)]
        return sum((2 * shell[0] + 1) * (len(shell[-1]) - 1) for shell in shells)

    def surface(self, structure: Structure, charge: int, multiplicity: int) -> "DftSurface":
        return DftSurface(self, structure.numbers, charge, multiplicity)

    def molecule(
        self, numbers: tuple[int, ...], coordinates_bohr: Array, charge: int, multiplicity: int
    ) -> Any:
        from pyscf import gto

        symbols = [SYMBOLS[number] for number in numbers]
        return gto.M(
            atom=list(zip(symbols, coordinates_bohr.tolist(), strict=True)),
            unit="Bohr",
            basis={SYMBOLS[number]: self._shells(number) for number in set(numbers)},
            ecp={symbol: core for symbol in set(symbols) if (core := self._core(symbol))},
            charge=charge,
            spin=multiplicity - 1,
            verbose=0,
        )

    def _shells(self, number: int) -> list[Any]:
        from pyscf import gto

        try:
            with warnings.catch_warnings(action="ignore"):
                shells = list(gto.basis.load(self.basis, SYMBOLS[number]))
        except (RuntimeError, KeyError, OSError) as error:
            raise UnsupportedError(
                f"PySCF has no basis {self.basis[:80]!r} for {SYMBOLS[number]}."
            ) from error
        if self.adds_diffuse and number > 2:
            for momentum in 0, 1:
                exponents = [
                    row[0] for shell in shells if shell[0] == momentum for row in shell[1:]
                ]
                shells.append([momentum, [min(exponents) / 3, 1.0]])
        return shells

    def _core(self, symbol: str) -> Any:
        """Return the core potential that the basis was made for, if there is one."""
        from pyscf import gto

        try:
            with warnings.catch_warnings(action="ignore"):
                return gto.basis.load_ecp(self.basis, symbol)
        except (RuntimeError, OSError):
            return None


class _Orbitals(NamedTuple):
    molecule: Any
    coefficients: Array
    occupations: Array


class DftSurface(Surface):
    """Each SCF starts from the last one's orbitals, or at first from those of `guess_from`."""

    implementations = ("pyscf",)

    def __init__(
        self, engine: DftEngine, numbers: tuple[int, ...], charge: int, multiplicity: int
    ) -> None:
        super().__init__(numbers)
        load_pyscf()
        self._engine, self._state = engine, (charge, multiplicity)
        self._orbitals: _Orbitals | None = None
        self.guess_from: DftSurface | None = None  # the same species, in any basis

    def energy(self, coordinates_bohr: Array) -> float:
        scf = self._converged_scf(coordinates_bohr)
        return self._on_fine_grid(scf, with_gradient=False)[0]

    def evaluate(self, coordinates_bohr: Array, accuracy: float) -> tuple[float, Array]:
        scf = self._converged_scf(coordinates_bohr)
        energy, grid_gradient = self._on_fine_grid(scf, with_gradient=True)
        # With a grid of no weight, PySCF gives the other terms of the gradient.
        other_terms = scf.nuc_grad_method()
        other_terms.grids = scf.grids.copy()
        other_terms.grids.coords, other_terms.grids.weights = np.zeros((1, 3)), np.zeros(1)
        return energy, grid_gradient + other_terms.kernel()

    def _on_fine_grid(self, scf: Any, with_gradient: bool) -> tuple[float, Array]:
        """Return the total energy, and the gradient of the part that is integrated on the grid."""
        coarse_hartree, _ = grid_energy_and_gradient(scf, with_gradient=False)
        scf.grids.atom_grid = self._grids(_FINE_GRIDS)
        scf.grids.build(with_non0tab=True)
        fine_hartree, gradient = grid_energy_and_gradient(scf, with_gradient)
        return float(scf.e_tot) - coarse_hartree + fine_hartree, gradient

    def _converged_scf(self, coordinates_bohr: Array) -> Any:
        scf = self._new_scf(coordinates_bohr)
        scf.grids.atom_grid = self._grids(_COARSE_GRIDS)
        scf.kernel(self._first_density(scf))
        if not scf.converged:
            # A level shift keeps the orbitals of a stretched bond from swapping at each cycle.
            scf.level_shift, scf.max_cycle = 0.3, 150
            scf.kernel(scf.make_rdm1())
            scf.level_shift, scf.max_cycle = 0, 20
            scf.kernel(scf.make_rdm1())
        if not scf.converged:
            raise SurfaceError(f"{self._engine.label} failed: the SCF did not converge")
        self._orbitals = _Orbitals(scf.mol, np.asarray(scf.mo_coeff), np.asarray(scf.mo_occ))
        if self._engine.solvent:
            _make_solvation_exact(scf)
        return scf

    def _first_density(self, scf: Any) -> Any:
        """Return the density of the last orbitals, moved with their atoms and into this basis."""
        from pyscf.lo.orth import vec_lowdin
        from pyscf.scf.addons import project_mo_nr2nr

        last = self._orbitals or (self.guess_from and self.guess_from._orbitals)
        # Another core potential leaves another number of electrons.
        if not last or last.molecule.nelectron != scf.mol.nelectron:
            return None
        moved = last.molecule.set_geom_(scf.mol.atom_coords(), unit="Bohr", inplace=False)
        by_spin = last.coefficients.reshape(-1, *last.coefficients.shape[-2:])
        projected = np.array([project_mo_nr2nr(moved, each, scf.mol) for each in by_spin])
        for orbitals, occupied in zip(projected, np.atleast_2d(last.occupations) > 0, strict=True):
            if occupied.any():
                orbitals[:, occupied] = vec_lowdin(orbitals[:, occupied], scf.get_ovlp())
        return scf.make_rdm1(projected if scf.mol.spin else projected[0], last.occupations)

    def _new_scf(self, coordinates_bohr: Array) -> Any:
        from pyscf import dft

        engine = self._engine
        molecule = engine.molecule(self.numbers, coordinates_bohr, *self._state)
        scf = (dft.UKS if molecule.spin else dft.RKS)(molecule, xc=engine.functional)
        scf = scf.density_fit(auxbasis="def2-universal-jkfit")
        if engine.solvent in DIELECTRICS:
            scf = scf.PCM()
            scf.with_solvent.eps = DIELECTRICS[engine.solvent][0]
        elif engine.solvent:
            scf = scf.SMD()
            scf.with_solvent.solvent = SMD_NAMES.get(engine.solvent, engine.solvent)
        if engine.solvent:
            scf.with_solvent.lebedev_order = _CAVITY_LEBEDEV_ORDER
            _fit_solvent_integrals(scf)
        scf._numint.block_loop = partial(scf._numint.block_loop, blksize=_GRID_POINTS_PER_BLOCK)
        scf.conv_tol, scf.conv_check, scf.chkfile = _SCF_TOLERANCE_HARTREE, False, None
        return scf

    def _grids(self, sizes: dict[int, tuple[int, int]]) -> dict[str, tuple[int, int]]:
        return {
            SYMBOLS[number]: next(size for last, size in sizes.items() if number <= last)
            for number in self.numbers
        }


def grid_energy_and_gradient(scf: Any, with_gradient: bool) -> tuple[float, Array]:
    """Return the part of the exchange-correlation energy that is integrated on `scf.grids`.

    Its gradient comes second, or else zeros. PySCF builds whole matrices for both, which takes
    several times longer than using only the occupied orbitals, as here.
    """
    integrator, molecule = scf._numint, scf.mol
    kind = integrator.libxc.xc_type(scf.xc)
    if kind == "HF":
        return 0.0, np.zeros((molecule.natm, 3))
    by_spin = np.reshape(scf.mo_coeff, (-1, *np.shape(scf.mo_coeff)[-2:]))
    occupied = [
        (orbitals * np.sqrt(occupations))[:, occupations > 0]
        for orbitals, occupations in zip(by_spin, np.atleast_2d(scf.mo_occ), strict=True)
    ]
    used = _DENSITY_TERMS[kind]
    energy, by_function = 0.0, np.zeros((3, molecule.nao))
    for basis, _, weights, _ in integrator.block_loop(molecule, scf.grids, deriv=1 + with_gradient):
        basis = basis.transpose(0, 2, 1)  # derivatives, functions, points
        orbitals = [each.T @ basis[:4] for each in occupied]
        terms = np.array([_density_terms(each) for each in orbitals])[:, :used]
        given = terms if molecule.spin else terms[0]
        per_electron, slopes = integrator.eval_xc_eff(scf.xc, given, deriv=1, xctype=kind)[:2]
        energy += float(weights @ (terms[:, 0].sum(axis=0) * per_electron))
        if not with_gradient:
            continue
        potentials = np.zeros((len(occupied), 5, len(weights)))
        potentials[:, :used] = weights * slopes.reshape(terms.shape)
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
    slices = molecule.aoslice_by_atom()[:, 2:]
    return energy, np.array([by_function[:, start:end].sum(axis=1) for start, end in slices])


def _density_terms(orbitals: Array) -> Array:
    """Return the density, its three slopes and the kinetic energy density, at each point."""
    products = np.einsum("ip,kip->kp", orbitals[0], orbitals)
    kinetic = np.einsum("kip,kip->p", orbitals[1:], orbitals[1:]) / 2
    return np.vstack([products[0], 2 * products[1:], kinetic])


def _fit_solvent_integrals(scf: Any) -> None:
    """Let the cavity's charges see the fitted density, as the other electrons do.

    PySCF computes each charge's integrals with each pair of basis functions, twice in each cycle,
    and that takes most of the time in a solvent. The fit needs only what is already stored.
    Call `_make_solvation_exact` after the SCF.
    """
    from pyscf import gto, lib

    solvent, fit = scf.with_solvent, scf.with_df.build()
    solvent.build()
    cavity = solvent.surface
    charges = gto.fakemol_for_charges(cavity["grid_coords"], expnt=cavity["charge_exp"] ** 2)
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


def _make_solvation_exact(scf: Any) -> None:
    """Compute the solvation energy once with exact integrals. The fit misses an anion's tail."""
    del scf.with_solvent._get_v
    exact_hartree, _ = scf.with_solvent.kernel(scf.make_rdm1())
    scf.e_tot += exact_hartree - scf.scf_summary["e_solvent"]
