"""GFN2-xTB, from tblite."""

import tempfile
import threading
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tblite.exceptions import TBLiteRuntimeError
from tblite.interface import Calculator, Result

from rxneval.chem.elements import SYMBOLS
from rxneval.chem.structure import Array, Structure
from rxneval.qc.surface import Surface, SurfaceError, UnsupportedError, engine_error

HEAVIEST_ELEMENT = 86

_BOLTZMANN_HARTREE_KELVIN = 3.166808578545117e-06
_TEMPERATURE_KELVIN = 300
# tblite's Fortran input and output is not thread-safe, and an executor may pickle on any thread.
_FILE_LOCK = threading.Lock()


class _ScfSettings(NamedTuple):
    kelvin: float = _TEMPERATURE_KELVIN
    mixing: float = 0.4
    max_cycles: int = 250


# A strategy is a sequence of SCFs that ends at 300 K, and is tried if the one before it fails.
# Gentle mixing stops charge sloshing in ion pairs. Smearing helps distant fragments to converge:
# LiF at 6 Å needs 5000 K.
_SCF_STRATEGIES = (
    (_ScfSettings(max_cycles=80),),
    (_ScfSettings(mixing=0.1, max_cycles=80),),
    (_ScfSettings(5000), _ScfSettings()),
    (
        _ScfSettings(10000, 0.1),
        _ScfSettings(3000, 0.1),
        _ScfSettings(1000, 0.1),
        _ScfSettings(mixing=0.1),
    ),
)


def check_elements(numbers: tuple[int, ...]) -> None:
    """Raise UnsupportedError if GFN2-xTB has no parameters for one of the elements."""
    heaviest = max(numbers)
    if heaviest > HEAVIEST_ELEMENT:
        raise UnsupportedError(
            f"GFN2-xTB covers the elements up to Rn, and not {SYMBOLS[heaviest]}."
        )


class TbliteSurface(Surface):
    """GFN2-xTB at 300 K. Each SCF starts from the last one's wavefunction."""

    implementations = ("tblite",)

    def __init__(
        self, structure: Structure, charge: int, multiplicity: int, solvent: str | None = None
    ) -> None:
        super().__init__(structure.numbers)
        check_elements(structure.numbers)
        self._charge, self._unpaired, self._solvent = charge, multiplicity - 1, solvent
        self._calculator: Calculator | None = None
        self._wavefunction: Result | None = None

    def evaluate(self, coordinates_bohr: Array, accuracy: float) -> tuple[float, Array]:
        for strategy in _SCF_STRATEGIES:
            start = self._wavefunction if len(strategy) == 1 else None
            try:
                for scf in strategy:
                    result = start = self._solve(coordinates_bohr, scf, accuracy, start)
            except TBLiteRuntimeError as error:
                self._calculator = None  # it may still hold messages from this failure
                failure = engine_error("GFN2-xTB", str(error))
                if not isinstance(failure, SurfaceError):
                    raise failure from error
                continue
            energy, gradient = float(result["energy"]), result["gradient"]
            if np.isfinite(energy + gradient.sum()):
                self._wavefunction = result
                return energy, gradient
            failure = SurfaceError("GFN2-xTB failed: the energy is not a number")
        raise failure

    def _solve(
        self, coordinates_bohr: Array, scf: _ScfSettings, accuracy: float, start: Result | None
    ) -> Result:
        if self._calculator is None:
            self._calculator = self._new_calculator(coordinates_bohr)
        self._calculator.update(coordinates_bohr)
        self._calculator.set("temperature", scf.kelvin * _BOLTZMANN_HARTREE_KELVIN)
        self._calculator.set("mixer-damping", scf.mixing)
        self._calculator.set("max-iter", scf.max_cycles)
        self._calculator.set("accuracy", accuracy)
        # The copy keeps `start` intact for forked surfaces, and after a failure.
        return self._calculator.singlepoint(start, copy=True)

    def _new_calculator(self, coordinates_bohr: Array) -> Calculator:
        calculator = Calculator(
            "GFN2-xTB",
            np.array(self.numbers),
            coordinates_bohr,
            self._charge,
            self._unpaired,
            logger=lambda _: None,
        )
        calculator.set("verbosity", 0)
        # Naming one analysis replaces the default ones, whose bond orders cost 5 to 10%.
        calculator.add("molecular-multipoles")
        if self._solvent:
            calculator.add("alpb-solvation", self._solvent)
        return calculator

    def __getstate__(self) -> dict[str, Any]:
        saved = None
        if self._wavefunction is not None:
            with _FILE_LOCK, tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / "wavefunction.npz"
                self._wavefunction.save(str(path))
                saved = path.read_bytes()
        return {**self.__dict__, "_calculator": None, "_wavefunction": saved}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if state["_wavefunction"] is not None:
            with _FILE_LOCK, tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / "wavefunction.npz"
                path.write_bytes(state["_wavefunction"])
                self._wavefunction = Result()
                self._wavefunction.load(str(path))
