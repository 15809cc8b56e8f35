"""Density functional theory, from PySCF, with density fitting and the SMD solvent model."""

import gc
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_info

from rxneval.chem.elements import SYMBOLS
from rxneval.chem.structure import Array, Structure
from rxneval.errors import InputError
from rxneval.qc.engines.choice import Engine
from rxneval.qc.engines.dft_fitting import (
    fit_solvent_integrals,
    gradient_without_grid,
    make_solvation_exact,
    use_fast_exchange,
)
from rxneval.qc.engines.dft_grid import GridPotential, grid_energy_and_gradient
from rxneval.qc.engines.solvents import DIELECTRICS, SMD_NAMES
from rxneval.qc.surface import Surface, SurfaceError, UnsupportedError
from rxneval.support.extras import require_extra

# Radial and angular points, by the last element that they serve. The SCF runs on the coarse grid.
# Its density is then nearly right, so one energy on the fine grid is as good as an SCF there.
_COARSE_GRIDS = {10: (30, 86), 18: (40, 110), 118: (60, 110)}
_FINE_GRIDS = {10: (50, 194), 18: (60, 194), 118: (80, 302)}
# The change in the last cycle. The error that is left is about a tenth of it.
_SCF_TOLERANCE_HARTREE = 2e-5
# 110 points on each atom of the cavity for an energy. A gradient takes 50, which moves it by about
# 5e-4 Eh/bohr, as density fitting does.
_ENERGY_CAVITY_ORDER, _GRADIENT_CAVITY_ORDER = 17, 11
_PROCESSORS_WITH_AVX2 = {"Haswell", "Zen", "SkylakeX", "Cooperlake", "SapphireRapids"}
_HAS_DIFFUSE = re.compile(r"(?i)\+|^(aug|ma|may|jun|jul)-?|^def2-?\w+d$")
# PySCF would leave out the part of these that makes them accurate, without a word.
_INCOMPLETE = re.compile(r"(?i)2gp-?plyp|2-?plyp|dsd|pwpb|qidh|0-?dh|xyg|97[xm]-?\(?2|3c$")


@cache
def load_pyscf() -> None:
    """Import PySCF, set up to run fast. Raises `InputError` if it is not installed.

    Its libraries read these settings as they load. The user's own settings are kept.
    """
    # Threads that spin while they wait are three times slower on a machine that has other work.
    settings = {"OMP_WAIT_POLICY": "passive"}
    # Its wheel has an OpenBLAS of 2018, which takes a newer processor for a very old one, and is
    # then twice as slow. NumPy's OpenBLAS knows the processor.
    if {library.get("architecture") for library in threadpool_info()} & _PROCESSORS_WITH_AVX2:
        settings["OPENBLAS_CORETYPE"] = "Haswell"
    added = {name: value for name, value in settings.items() if name not in os.environ}
    os.environ.update(added)
    try:
        require_extra("dft")
        import pyscf.lib  # noqa: F401
    finally:
        for name in added:
            del os.environ[name]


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


@contextmanager
def _freeing_integrals() -> Iterator[None]:
    """Free the SCF objects that the block has finished with.

    They are in reference cycles, which Python seldom collects. Each holds up to gigabytes of
    integrals, in memory or in a temporary file.
    """
    try:
        yield
    finally:
        gc.collect()


class _Orbitals(NamedTuple):
    molecule: Any
    coefficients: Array
    occupations: Array


class DftSurface(Surface):
    """Each SCF starts from the last one's orbitals, or at first from those of `guess_from`.

    In a solvent, the energy that comes with a gradient is rough, and only compares with its like.
    """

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
        with _freeing_integrals():
            return self._energy(coordinates_bohr)

    def evaluate(self, coordinates_bohr: Array, accuracy: float) -> tuple[float, Array]:
        with _freeing_integrals():
            return self._energy_and_gradient(coordinates_bohr)

    def _energy(self, coordinates_bohr: Array) -> float:
        scf = self._converged_scf(coordinates_bohr, _ENERGY_CAVITY_ORDER)
        if self._engine.solvent and self._engine.for_anions:
            make_solvation_exact(scf)
        return self._on_fine_grid(scf, with_gradient=False)[0]

    def _energy_and_gradient(self, coordinates_bohr: Array) -> tuple[float, Array]:
        scf = self._converged_scf(coordinates_bohr, _GRADIENT_CAVITY_ORDER)
        energy, grid_gradient = self._on_fine_grid(scf, with_gradient=True)
        return energy, grid_gradient + gradient_without_grid(scf)

    def _on_fine_grid(self, scf: Any, with_gradient: bool) -> tuple[float, Array]:
        """Return the total energy, and the gradient of the part that is integrated on the grid."""
        coarse_hartree = scf._numint.nr_rks.energy_hartree
        scf.grids.atom_grid = self._grids(_FINE_GRIDS)
        scf.grids.build(with_non0tab=True)
        fine_hartree, gradient = grid_energy_and_gradient(scf, with_gradient)
        return float(scf.e_tot) - coarse_hartree + fine_hartree, gradient

    def _converged_scf(self, coordinates_bohr: Array, cavity_order: int) -> Any:
        scf = self._new_scf(coordinates_bohr, cavity_order)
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

    def _new_scf(self, coordinates_bohr: Array, cavity_order: int) -> Any:
        from pyscf import dft

        engine = self._engine
        molecule = engine.molecule(self.numbers, coordinates_bohr, *self._state)
        scf = (dft.UKS if molecule.spin else dft.RKS)(molecule, xc=engine.functional)
        scf = scf.density_fit(auxbasis="def2-universal-jkfit")
        use_fast_exchange(scf.with_df.build())
        if engine.solvent in DIELECTRICS:
            scf = scf.PCM()
            scf.with_solvent.eps = DIELECTRICS[engine.solvent][0]
        elif engine.solvent:
            scf = scf.SMD()
            scf.with_solvent.solvent = SMD_NAMES.get(engine.solvent, engine.solvent)
        if engine.solvent:
            scf.with_solvent.lebedev_order = cavity_order
            fit_solvent_integrals(scf)
        scf._numint.nr_rks = scf._numint.nr_uks = GridPotential()
        scf.conv_tol, scf.conv_check, scf.chkfile = _SCF_TOLERANCE_HARTREE, False, None
        return scf

    def _grids(self, sizes: dict[int, tuple[int, int]]) -> dict[str, tuple[int, int]]:
        return {
            SYMBOLS[number]: next(size for last, size in sizes.items() if number <= last)
            for number in self.numbers
        }
