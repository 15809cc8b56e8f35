"""A surface from any ASE calculator."""

import inspect
import pickle
import pkgutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from ase import units
from ase.calculators.calculator import CalculationFailed, CalculatorSetupError, SCFError

from rxneval.chem.formats.interop import to_ase
from rxneval.chem.reaction import fitting_multiplicity
from rxneval.chem.structure import BOHR_ANGSTROM, Array, Structure
from rxneval.errors import UnfinishedError
from rxneval.qc.surface import Surface, SurfaceError, UnsupportedError, engine_error

State = tuple[int, int]  # charge and multiplicity

_STATE_NAMES = "charge", "multiplicity"
_SAME_ENERGY_HARTREE = 1e-6
_CALCULATOR_LOCK = threading.RLock()  # a calculator holds the state of its last call


class AseSource:
    """A source of calculators: the text "module:factory", a factory function, or one calculator.

    Each process loads it once, since a potential's weights can take longer to load than a
    validation takes to run.
    """

    def __init__(self, source: Any) -> None:
        if isinstance(source, str):
            self.name = source
            loaded = _import_object(source)
        else:
            definition = source if hasattr(source, "__qualname__") else type(source)
            self.name = f"{definition.__module__}:{definition.__qualname__}"
            loaded = source
        if not (_is_calculator(loaded) or callable(loaded)):
            raise UnsupportedError(f"{self.name} is neither an ASE calculator nor a factory.")
        self._factory_or_calculator = loaded
        parameters = () if _is_calculator(loaded) else inspect.signature(loaded).parameters
        self._keywords = [name for name in _STATE_NAMES if name in parameters]
        self._calculators: dict[tuple[tuple[str, int], ...], Any] = {}
        self._checked: set[tuple[tuple[int, ...], State]] = set()
        self.pickled: bytes | None = None
        with suppress(Exception):  # many calculators cannot be pickled once they have been used
            self.pickled = pickle.dumps(source)

    def __reduce__(self) -> tuple[Callable[[Any], "AseSource"], tuple[bytes | None]]:
        return _unpickled, (self.pickled,)

    def check_state(self, structure: Structure, state: State) -> None:
        """Raise UnsupportedError if the calculator would ignore this charge or multiplicity."""
        key = tuple(sorted(structure.numbers)), state
        if key in self._checked:
            return
        explicit = self._explicit_settings(state)
        charge, multiplicity = state
        lowest = fitting_multiplicity(structure.numbers, charge, None)
        if charge and "charge" not in explicit:
            self._check_energy_depends_on(
                structure, state, (0, sum(structure.numbers) % 2 + 1), "charge"
            )
        if multiplicity > lowest and "multiplicity" not in explicit:
            self._check_energy_depends_on(structure, state, (charge, lowest), "multiplicity")
        self._checked.add(key)

    def calculate(self, structure: Structure, state: State) -> tuple[float, Array]:
        """Return the energy in Eh and the gradient in Eh/bohr. Errors are sorted by their cause."""
        try:
            return self._calculate(structure, state)
        except SCFError as error:
            raise SurfaceError(f"{self.name} failed: {_error_summary(error)}") from error
        except (CalculationFailed, subprocess.CalledProcessError) as error:
            raise engine_error(self.name, f"{error} {error.__cause__ or ''}") from error
        except (NotImplementedError, CalculatorSetupError) as error:
            raise UnsupportedError(
                f"{self.name} cannot do this: {_error_summary(error)}"
            ) from error
        except (SurfaceError, UnsupportedError):
            raise
        except Exception as error:  # such as a full GPU, which is no fault of the guess
            raise UnfinishedError(f"{self.name} raised {_error_summary(error)}") from error

    def _calculate(self, structure: Structure, state: State) -> tuple[float, Array]:
        atoms = to_ase(structure, *state)
        with _CALCULATOR_LOCK:
            calculator = self._calculator(state)
            with _in_scratch_folder(calculator):
                atoms.calc = calculator
                forces_ev_angstrom = np.array(atoms.get_forces(), dtype=float)
                # With smearing, the forces are the derivative of the free energy.
                free_ev = getattr(calculator, "results", {}).get("free_energy")
                energy_ev = float(atoms.get_potential_energy() if free_ev is None else free_ev)
        if not np.isfinite(energy_ev + forces_ev_angstrom.sum()):
            raise SurfaceError(f"{self.name} failed: the energy or a force is not a number")
        return energy_ev / units.Hartree, -forces_ev_angstrom * BOHR_ANGSTROM / units.Hartree

    def _calculator(self, state: State) -> Any:
        if _is_calculator(self._factory_or_calculator):
            return self._factory_or_calculator
        values = dict(zip(_STATE_NAMES, state, strict=True))
        key = tuple((name, values[name]) for name in self._keywords)
        if key not in self._calculators:
            try:
                calculator = self._factory_or_calculator(**dict(key))
            except Exception as error:
                raise UnsupportedError(f"{self.name} raised {_error_summary(error)}") from error
            if not _is_calculator(calculator):
                raise UnsupportedError(f"{self.name} did not return an ASE calculator.")
            self._calculators[key] = calculator
        return self._calculators[key]

    def _explicit_settings(self, state: State) -> set[str]:
        """Return which of charge and multiplicity are set explicitly. Refuse a wrong value."""
        parameters = dict(getattr(self._calculator(state), "parameters", None) or {})
        parameters.setdefault("multiplicity", parameters.get("mult"))
        explicit = set(self._keywords)
        for name, wanted in zip(_STATE_NAMES, state, strict=True):
            value = parameters.get(name)
            if isinstance(value, int | float):
                if value != wanted:
                    raise UnsupportedError(
                        f"{self.name} is set to {name} {value}, and this needs {wanted}. "
                        f"Give a factory that takes `{name}`."
                    )
                explicit.add(name)
        return explicit

    def _check_energy_depends_on(
        self, structure: Structure, state: State, other: State, name: str
    ) -> None:
        try:
            energies = [self.calculate(structure, trial)[0] for trial in (other, state)]
        except (SurfaceError, UnfinishedError):
            return  # either the state matters, or the real calculation will fail too
        if abs(energies[0] - energies[1]) < _SAME_ENERGY_HARTREE:
            raise UnsupportedError(
                f"{self.name} ignores the {name} of the atoms. Give a factory that takes `{name}`."
            )


class AseSurface(Surface):
    implementations = ("ase",)

    def __init__(
        self, source: AseSource, structure: Structure, charge: int, multiplicity: int
    ) -> None:
        super().__init__(structure.numbers)
        self._source, self._state = source, (charge, multiplicity)
        self._is_checked = False

    def evaluate(self, coordinates_bohr: Array, accuracy: float) -> tuple[float, Array]:
        structure = Structure(self.numbers, coordinates_bohr * BOHR_ANGSTROM)
        if not self._is_checked:  # not earlier, since the geometry had not been checked
            self._source.check_state(structure, self._state)
            self._is_checked = True
        return self._source.calculate(structure, self._state)


@cache
def source_named(name: str) -> AseSource:
    """Return the source for "module:factory", loading it once in each process."""
    return AseSource(name)


@cache
def _unpickled(pickled: bytes) -> AseSource:
    return AseSource(pickle.loads(pickled))


def _import_object(name: str) -> Any:
    if not all(name.partition(":")):
        raise UnsupportedError(
            f"Write the engine as ase:package.module:factory, not {name[:80]!r}."
        )
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise UnsupportedError(
            f"Cannot load {name[:200]!r}: {_error_summary(error)}. "
            "Is it installed, or on PYTHONPATH?"
        ) from error


def _is_calculator(value: object) -> bool:
    return hasattr(value, "get_forces") and not isinstance(value, type)


@contextmanager
def _in_scratch_folder(calculator: Any) -> Iterator[None]:
    """Keep a program that writes files from overwriting those of the other workers."""
    directory = getattr(calculator, "directory", None)
    if directory is None or Path(directory) != Path():
        yield
        return
    calculator.directory = Path(_scratch_folder().name)
    try:
        yield
    finally:
        calculator.directory = directory


@cache
def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="rxneval-ase-")


def _error_summary(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}".rstrip(".: ")
