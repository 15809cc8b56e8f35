"""Our GFN2-xTB as a surface. Each SCF starts from the last solution and the last response."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from rxneval.chem.structure import Array, Structure
from rxneval.qc.engines.gfn2.gradient import energy_and_gradient
from rxneval.qc.engines.gfn2.hessian import Response, hessian_and_response, hessian_bytes
from rxneval.qc.engines.gfn2.molecule import molecule_of
from rxneval.qc.engines.gfn2.scf import Anderson, Field, History, Orbitals, ScfError, ScfSettings
from rxneval.qc.engines.tblite import TbliteSurface
from rxneval.qc.surface import Surface

_HESSIAN_BYTES = 800_000_000
# The root mean square residual at an accuracy of 1.
_TOLERANCE = 2e-5
# After the first-order correction, this residual leaves about as much noise as the one above.
_NEWTON_TOLERANCE = 5e-5
_NEWTON_CYCLES = 12
# If any atom has moved further, the response from the last Hessian is no longer useful.
_MAX_RESPONSE_MOVE_BOHR = 2.0
_NEAR_BOHR = 0.05
# An SCF takes about three cycles with a fresh response, which costs about two for each atom.
_FRESH_CYCLES, _RESPONSE_CYCLES_PER_ATOM = 3, 2
# The mixer's history is carried to the next geometry. After a cold start, only its end is useful.
_CARRIED_PAIRS, _CARRIED_PAIRS_AFTER_COLD_START = 12, 3
_WITH_HISTORY = ScfSettings(max_cycles=25)

# A strategy is a sequence of SCFs that ends at 300 K, and is tried if the one before it fails.
# Gentle mixing stops charge sloshing in ion pairs. Smearing helps distant fragments to converge:
# LiF at 6 Å needs 5000 K.
_SCF_STRATEGIES = (
    (ScfSettings(),),
    (ScfSettings(damping=0.1),),
    (ScfSettings(5000, 0.4, 250), ScfSettings(max_cycles=250)),
    tuple(ScfSettings(kelvin, 0.1, 250) for kelvin in (10000, 3000, 1000, 300)),
)


class _Solution(NamedTuple):
    field: Field
    orbitals: Orbitals
    moments: Array  # the best estimate of the self-consistent ones
    history: History = ()


class Gfn2Surface(Surface):
    """GFN2-xTB at 300 K. Falls back to tblite if the SCF does not converge."""

    implementations: tuple[str, ...] = ("rxneval",)

    def __init__(
        self, structure: Structure, charge: int, multiplicity: int, solvent: str | None = None
    ) -> None:
        super().__init__(structure.numbers)
        self._molecule = molecule_of(structure.numbers, charge, multiplicity - 1, solvent)
        self._fallback: Surface = TbliteSurface(
            structure, charge, self._molecule.unpaired + 1, solvent
        )
        self.offers_hessian = hessian_bytes(self._molecule) <= _HESSIAN_BYTES
        self._last: _Solution | None = None
        self._response: Response | None = None
        self._failed_at: Array | None = None  # where our SCF last failed
        self._extra_cycles = 0
        # Having freed one large block, glibc keeps freed memory for reuse. Otherwise it hands each
        # matrix back to the system, and the page faults add a fifth to a Hessian's time.
        np.empty(30_000_000, np.uint8)

    def evaluate(self, coordinates_bohr: Array, accuracy: float) -> tuple[float, Array]:
        if self._is_near_failure(coordinates_bohr):
            return self._evaluate_with_tblite(coordinates_bohr, accuracy)
        with suppress(ScfError):
            if self._extra_cycles > _RESPONSE_CYCLES_PER_ATOM * len(self.numbers):
                self._renew_response()
        try:
            field, orbitals, moments, _ = self._solve(coordinates_bohr, accuracy)
        except ScfError:
            self._failed_at = np.array(coordinates_bohr)
            return self._evaluate_with_tblite(coordinates_bohr, accuracy)
        if self.offers_hessian:
            self._extra_cycles += max(field.cycles - _FRESH_CYCLES, 0)
        energy, gradient = energy_and_gradient(field, orbitals)
        if self._response is not None:
            # Correct the energy and the gradient for the SCF's remaining residual.
            mismatch = field.classical.potential(orbitals.moments) - orbitals.potential
            energy += float(mismatch.dot(moments - orbitals.moments)) / 2
            gradient += mismatch.dot(self._response.moments_by_position).reshape(-1, 3)
        return energy, gradient

    def hessian(self, coordinates_bohr: Array, accuracy: float = 0.1) -> Array | None:
        if self.offers_hessian and not self._is_near_failure(coordinates_bohr):
            with suppress(ScfError):
                if not self._is_solved(coordinates_bohr, accuracy):
                    self._solve(coordinates_bohr, accuracy)
                return self._renew_response()
        return None

    def _is_near_failure(self, coordinates_bohr: Array) -> bool:
        """Say whether our SCF failed close by. Finite differences there must all use tblite."""
        failed_at = self._failed_at
        return failed_at is not None and np.abs(coordinates_bohr - failed_at).max() < _NEAR_BOHR

    def _evaluate_with_tblite(
        self, coordinates_bohr: Array, accuracy: float
    ) -> tuple[float, Array]:
        self.implementations = ("rxneval", "tblite")
        self._fallback = self._fallback.fork()  # forks of this surface share the old one
        return self._fallback.evaluate(coordinates_bohr, accuracy)

    def _renew_response(self) -> Array:
        assert self._last is not None
        self._extra_cycles, self._response = 0, None
        hessian, self._response = hessian_and_response(self._last.field, self._last.orbitals)
        return hessian

    def _is_solved(self, coordinates_bohr: Array, accuracy: float) -> bool:
        return bool(
            self._last is not None
            and np.array_equal(self._last.field.coordinates_bohr, coordinates_bohr)
            and np.mean(self._last.orbitals.residual**2) < (_NEWTON_TOLERANCE * accuracy) ** 2
        )

    def _solve(self, coordinates_bohr: Array, accuracy: float) -> _Solution:
        coordinates = np.array(coordinates_bohr, float, order="C").reshape(len(self.numbers), 3)
        field = Field(self._molecule, coordinates)
        solution = self._solve_by_newton(field, _NEWTON_TOLERANCE * accuracy)
        if solution is None:
            self._response = None
            solution = self._solve_by_mixing(field, _TOLERANCE * accuracy)
        self._last = solution
        return solution

    def _solve_by_newton(self, field: Field, tolerance: float) -> _Solution | None:
        response = self._response
        if self._last is None or response is None:
            return None
        move = (field.coordinates_bohr - self._last.field.coordinates_bohr).ravel()
        if np.abs(move).max() > _MAX_RESPONSE_MOVE_BOHR:
            return None
        guess = self._last.moments + response.moments_by_position.dot(move)
        settings = ScfSettings(
            damping=1, max_cycles=_NEWTON_CYCLES, newton_step=response.newton_step
        )
        with suppress(ScfError):
            orbitals = field.solve(guess, tolerance, settings, Anderson(settings.damping))
            moments = orbitals.input_moments + response.newton_step(orbitals.residual)
            self._response = response.broyden_update(move, moments - guess)
            return _Solution(field, orbitals, moments)
        return None

    def _solve_by_mixing(self, field: Field, tolerance: float) -> _Solution:
        last = self._last
        if last is not None and last.history:
            with suppress(ScfError):
                return _run_mixing(field, last.moments, tolerance, _WITH_HISTORY, last.history)
        for strategy in _SCF_STRATEGIES:
            is_warm = last is not None and len(strategy) == 1
            moments = last.moments if last and is_warm else self._molecule.first_guess()
            with suppress(ScfError):
                for settings in strategy:
                    solution = _run_mixing(field, moments, tolerance, settings)
                    moments = solution.moments
                if settings.damping != _WITH_HISTORY.damping:
                    return solution._replace(history=())
                if not is_warm:
                    recent = solution.history[-_CARRIED_PAIRS_AFTER_COLD_START:]
                    return solution._replace(history=recent)
                return solution
        raise ScfError


def _run_mixing(
    field: Field, moments: Array, tolerance: float, settings: ScfSettings, history: History = ()
) -> _Solution:
    mixer = Anderson(settings.damping, history)
    orbitals = field.solve(moments, tolerance, settings, mixer)
    moments = mixer.next(orbitals.input_moments, orbitals.residual)
    return _Solution(field, orbitals, moments, mixer.history[-_CARRIED_PAIRS:])
