"""The potential energy surface: the only interface between the optimisers and an engine."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from rxneval.chem.structure import Array
from rxneval.errors import InputError, RxnevalError, UnfinishedError

# Engines' messages for a calculation that failed because of the geometry.
_GEOMETRY_FAILURE = re.compile(
    r"not converge|convergence fail|fail\w* to converge|too close|"
    r"failed to solve eigenvalue problem|mixing failed",
    re.IGNORECASE,
)


class SurfaceError(RxnevalError):
    """The calculation failed at this geometry. This fails one guess, and does not stop a run."""


class UnsupportedError(InputError):
    """The engine, as it is set up, cannot calculate this system. The guess is not at fault."""


def engine_error(engine: str, message: str) -> RxnevalError:
    """Return the error for an engine's message. Only a known failure counts against a guess."""
    error_type = SurfaceError if _GEOMETRY_FAILURE.search(message) else UnfinishedError
    return error_type(f"{engine} failed: {' '.join(message.split())[:300].rstrip('.: ')}")


@dataclass(frozen=True)
class Point:
    """A geometry with its energy and gradient, both arrays of shape (atoms, 3)."""

    coordinates_bohr: Array
    energy_hartree: float
    gradient_au: Array


class Surface(ABC):
    """A potential energy surface: `energy, gradient = surface(coordinates_bohr)`.

    `accuracy` is on xtb's scale, where 1 leaves about 1e-5 Eh/bohr of noise and less is tighter.
    An engine with nothing to tune ignores it.
    """

    offers_hessian = False
    implementations: tuple[str, ...] = ()  # the programs that have calculated its energies so far

    def __init__(self, numbers: tuple[int, ...]) -> None:
        self.numbers = numbers
        self.gradient_calls = 0

    @abstractmethod
    def evaluate(self, coordinates_bohr: Array, accuracy: float) -> tuple[float, Array]:
        """Return the energy in Eh and the gradient in Eh/bohr, or raise `SurfaceError`."""

    def __call__(self, coordinates_bohr: Array, accuracy: float = 0.1) -> tuple[float, Array]:
        self.gradient_calls += 1
        return self.evaluate(coordinates_bohr, accuracy)

    def energy(self, coordinates_bohr: Array) -> float:
        """Return the energy in Eh. An engine may override this to skip a costly gradient."""
        return self(coordinates_bohr)[0]

    def hessian(self, coordinates_bohr: Array, accuracy: float = 0.1) -> Array | None:
        """Return the Cartesian Hessian, or None if it must be measured by differences."""
        return None

    def point(self, coordinates_bohr: Array, accuracy: float = 0.1) -> Point:
        """Return the geometry together with its energy and gradient."""
        return Point(coordinates_bohr, *self(coordinates_bohr, accuracy))

    def fork(self) -> "Surface":
        """Return an independent surface that starts from this one's wavefunction.

        The new surface counts its own gradient calls, and can be sent to another process.
        """
        clone = object.__new__(type(self))
        clone.__dict__.update(self.__dict__, gradient_calls=0)
        return clone

    def gradients_near(self, geometries_bohr: Sequence[Array], accuracy: float) -> list[Array]:
        """Return gradients close to the last point. Each starts from that point's wavefunction."""
        self.gradient_calls += len(geometries_bohr)
        return [self.fork().evaluate(geometry, accuracy)[1] for geometry in geometries_bohr]
