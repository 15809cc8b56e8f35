"""Density functional theory, from PySCF, with density fitting and the SMD solvent model."""

import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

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
_SCF_TOLERANCE_HARTREE = 1e-6
_CAVITY_POINTS_PER_ATOM = 194
_HAS_DIFFUSE = re.compile(r"(?i)\+|^(aug|ma|may|jun|jul)-?|^def2-?\w+d$")
# PySCF would leave out the part of these that makes them accurate, without a word.
_INCOMPLETE = re.compile(r"(?i)2gp-?plyp|2-?plyp|dsd|pwpb|qidh|0-?dh|xyg|97[xm]-?\(?2|3c$")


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
        require_extra("dft")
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

    def surface(self, structure: Structure, charge: int, multiplicity: int) -> Surface:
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


class DftSurface(Surface):
    """Each SCF starts from the last one's density."""

    implementations = ("pyscf",)

    def __init__(
        self, engine: DftEngine, numbers: tuple[int, ...], charge: int, multiplicity: int
    ) -> None:
        super().__init__(numbers)
        self._engine, self._state = engine, (charge, multiplicity)
        self._density: Array | None = None

    def energy(self, coordinates_bohr: Array) -> float:
        return float(self._solved(coordinates_bohr).e_tot)

    def evaluate(self, coordinates_bohr: Array, accuracy: float) -> tuple[float, Array]:
        solved = self._solved(coordinates_bohr)
        return float(solved.e_tot), np.asarray(solved.nuc_grad_method().kernel())

    def _solved(self, coordinates_bohr: Array) -> Any:
        """Return PySCF's converged calculation, with the energy and the grid of the fine pass."""
        scf = self._new_scf(coordinates_bohr)
        scf.grids.atom_grid = self._grids(_COARSE_GRIDS)
        scf.kernel(self._density)
        if not scf.converged:
            # A level shift keeps the orbitals of a stretched bond from swapping at each cycle.
            scf.level_shift, scf.max_cycle = 0.3, 150
            scf.kernel(scf.make_rdm1())
            scf.level_shift, scf.max_cycle = 0, 20
            scf.kernel(scf.make_rdm1())
        if not scf.converged:
            raise SurfaceError(f"{self._engine.label} failed: the SCF did not converge")
        density = scf.make_rdm1()
        self._density = np.array(density)
        scf.grids.atom_grid = self._grids(_FINE_GRIDS)
        scf.grids.reset()
        scf.e_tot = scf.energy_tot(density)
        return scf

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
            scf.with_solvent.sasa_ng = _CAVITY_POINTS_PER_ATOM
        scf.conv_tol, scf.conv_check, scf.chkfile = _SCF_TOLERANCE_HARTREE, False, None
        return scf

    def _grids(self, sizes: dict[int, tuple[int, int]]) -> dict[str, tuple[int, int]]:
        return {
            SYMBOLS[number]: next(size for last, size in sizes.items() if number <= last)
            for number in self.numbers
        }
