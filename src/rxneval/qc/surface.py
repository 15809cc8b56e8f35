"""The one thing that the optimisers know about an engine."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from rxneval.chem.structure import Array
from rxneval.errors import InputError, RxnevalError, UnfinishedError

# How engines say that the chemistry failed at a geometry.
_GEOMETRY_FAILURE = re.compile(
    r"not converge|convergence fail|fail\w* to converge|too close|"
    r"failed to solve eigenvalue problem|mixing failed",
    re.IGNORECASE,
)


class SurfaceError(RxnevalError):
    """The engine has no answer at this geometry. It fails one guess, and nothing else."""


class UnsupportedError(InputError):
    """The engine, as it is set up, has no answer at any geometry. That says nothing of a guess."""


def engine_error(engine: str, words: str) -> RxnevalError:
    """Return the error for an engine's own words. Only a known failure counts against a guess."""
    kind = SurfaceError if _GEOMETRY_FAILURE.search(words) else UnfinishedError
    return kind(f"{engine} failed: {' '.join(words.split())[:300].rstrip('.: ')}")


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
    implementations: tuple[str, ...] = ()  # the programs that have answered, for the record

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
        """Return the energy in Eh. An engine whose gradient is costly leaves that out."""
        return self(coordinates_bohr)[0]

    def hessian(self, coordinates_bohr: Array, accuracy: float = 0.1) -> Array | None:
        """Return the Cartesian Hessian, or None if it must be measured by differences."""
        return None

    def point(self, coordinates_bohr: Array, accuracy: float = 0.1) -> Point:
        return Point(coordinates_bohr, *self(coordinates_bohr, accuracy))

    def fork(self) -> "Surface":
        """Return a surface that starts from this one's wavefunction, and leaves it unchanged.

        A branch counts its own calls, and can be sent to another process.
        """
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, gradient_calls=0)
        return twin

    def gradients_near(self, geometries_bohr: Sequence[Array], accuracy: float) -> list[Array]:
        """Return gradients close to the last point. Each starts from that point's wavefunction."""
        self.gradient_calls += len(geometries_bohr)
        return [self.fork().evaluate(geometry, accuracy)[1] for geometry in geometries_bohr]
