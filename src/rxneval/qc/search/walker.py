"""A point on a surface, with a running estimate of the Hessian there."""

from collections.abc import Callable

from rxneval.chem.structure import Array
from rxneval.qc.eigen import eigh
from rxneval.qc.search.coordinates import CoordinateSystem, InternalBasis
from rxneval.qc.surface import Point, Surface

Update = Callable[[Array, Array, Array], Array]

# A small turn of a long arm is a long way for the atom at its end.
_MAX_ATOM_MOVE_BOHR = 1.0


class Walker:
    """The state that every optimiser shares. Vectors and the Hessian are in `basis`'s basis."""

    def __init__(self, surface: Surface, point: Point) -> None:
        self.surface = surface
        self.steps = 0  # tried so far
        self.point = point
        self.basis = self._fresh_basis(point)
        self._model_au = self.basis.model_hessian_au()
        self.hessian_au = self._model_au

    @property
    def gradient_au(self) -> Array:
        return self.point.gradient_au.ravel() @ self.basis.to_cartesian

    @property
    def model_hessian_au(self) -> Array:
        """A positive definite Hessian that knows only the geometry."""
        return self._model_au

    def modes(self) -> tuple[Array, Array]:
        """Return the Hessian's eigenvalues, lowest first, and its eigenvectors as columns."""
        return eigh(self.hessian_au)

    def fork(self) -> "Walker":
        """Return a walker that goes on from here by itself."""
        twin = object.__new__(Walker)
        twin.__dict__.update(self.__dict__, surface=self.surface.fork())
        return twin

    def predicted_change_hartree(self, step_au: Array) -> float:
        return float(step_au @ (self.gradient_au + self.hessian_au @ step_au / 2))

    def limited(self, step_au: Array) -> Array:
        moves = (self.basis.to_cartesian @ step_au).reshape(-1, 3)
        longest = float((moves * moves).sum(axis=1).max()) ** 0.5
        return step_au * min(1.0, _MAX_ATOM_MOVE_BOHR / max(longest, 1e-12))

    def try_step(self, step_au: Array, accuracy: float) -> Point:
        self.steps += 1
        return self.surface.point(self.basis.displaced(step_au), accuracy)

    def move_to(self, point: Point, update: Update | None) -> None:
        """Go to a nearby point, carrying the Hessian along and learning from the move."""
        old, old_gradient = self.basis, self.gradient_au
        new = InternalBasis(old.system, point.coordinates_bohr)
        turn = old.overlap_with(new)
        self._rebase(new, turn)
        self.point = point
        if update is not None:
            step = old.system.primitives.difference(new.values, old.values) @ new.to_primitives
            self.hessian_au = update(self.hessian_au, step, self.gradient_au - old_gradient @ turn)
        if not new.system.suits(point.coordinates_bohr):
            self.renew_coordinates()

    def renew_coordinates(self) -> None:
        new = self._fresh_basis(self.point)
        self._rebase(new, self.basis.from_cartesian(new.to_cartesian))

    def _rebase(self, basis: InternalBasis, turn: Array) -> None:
        # Only what was learned is carried; the model part follows the geometry.
        learned = turn.T @ (self.hessian_au - self._model_au) @ turn
        self.basis, self._model_au = basis, basis.model_hessian_au()
        self.hessian_au = self._model_au + learned

    def _fresh_basis(self, point: Point) -> InternalBasis:
        system = CoordinateSystem(self.surface.numbers, point.coordinates_bohr)
        return InternalBasis(system, point.coordinates_bohr)
