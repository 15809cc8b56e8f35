"""A point on a surface, with a running estimate of the Hessian there."""

from collections.abc import Callable

from rxneval.chem.structure import Array
from rxneval.qc.eigen import eigh
from rxneval.qc.search.coordinates import CoordinateSystem, InternalBasis
from rxneval.qc.surface import Point, Surface

Update = Callable[[Array, Array, Array], Array]

# A small change of an angle can move an atom at the end of a long chain very far.
_MAX_ATOM_MOVE_BOHR = 1.0


class Walker:
    """An optimiser's state: a point on a surface, internal coordinates, and a Hessian.

    Steps, the gradient and the Hessian are expressed in `basis`.
    """

    def __init__(self, surface: Surface, point: Point) -> None:
        self.surface = surface
        self.steps = 0  # tried so far
        self.point = point
        self.basis = self._new_basis(point)
        self._model_au = self.basis.model_hessian_au()
        self.hessian_au = self._model_au

    @property
    def gradient_au(self) -> Array:
        return self.point.gradient_au.ravel() @ self.basis.to_cartesian

    @property
    def model_hessian_au(self) -> Array:
        """A positive definite Hessian that is estimated from the geometry alone."""
        return self._model_au

    def modes(self) -> tuple[Array, Array]:
        """Return the Hessian's eigenvalues, lowest first, and its eigenvectors as columns."""
        return eigh(self.hessian_au)

    def fork(self) -> "Walker":
        """Return an independent walker that continues from this point."""
        clone = object.__new__(Walker)
        clone.__dict__.update(self.__dict__, surface=self.surface.fork())
        return clone

    def predicted_change_hartree(self, step_au: Array) -> float:
        """Return the change in energy that the quadratic model predicts for a step."""
        return float(step_au @ (self.gradient_au + self.hessian_au @ step_au / 2))

    def limited(self, step_au: Array) -> Array:
        """Return the step, scaled down if it would move an atom too far."""
        moves = (self.basis.to_cartesian @ step_au).reshape(-1, 3)
        longest = float((moves * moves).sum(axis=1).max()) ** 0.5
        return step_au * min(1.0, _MAX_ATOM_MOVE_BOHR / max(longest, 1e-12))

    def try_step(self, step_au: Array, accuracy: float) -> Point:
        """Return the point that a step leads to, without moving there."""
        self.steps += 1
        return self.surface.point(self.basis.displaced(step_au), accuracy)

    def move_to(self, point: Point, update: Update | None) -> None:
        """Go to a nearby point. The Hessian is transformed to the new basis, and then updated."""
        old, old_gradient = self.basis, self.gradient_au
        new = InternalBasis(old.system, point.coordinates_bohr)
        overlap = old.overlap_with(new)
        self._change_basis(new, overlap)
        self.point = point
        if update is not None:
            step = old.system.primitives.difference(new.values, old.values) @ new.to_primitives
            self.hessian_au = update(
                self.hessian_au, step, self.gradient_au - old_gradient @ overlap
            )
        if not new.system.is_valid_at(point.coordinates_bohr):
            self.renew_coordinates()

    def renew_coordinates(self) -> None:
        """Choose new internal coordinates for the current geometry."""
        new = self._new_basis(self.point)
        self._change_basis(new, self.basis.from_cartesian(new.to_cartesian))

    def _change_basis(self, basis: InternalBasis, overlap: Array) -> None:
        # Only the difference from the model is transformed. The model itself is calculated again.
        correction = overlap.T @ (self.hessian_au - self._model_au) @ overlap
        self.basis, self._model_au = basis, basis.model_hessian_au()
        self.hessian_au = self._model_au + correction

    def _new_basis(self, point: Point) -> InternalBasis:
        system = CoordinateSystem(self.surface.numbers, point.coordinates_bohr)
        return InternalBasis(system, point.coordinates_bohr)
