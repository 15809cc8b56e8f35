"""Does a guess lead to the transition state of a reaction?"""

from abc import ABC, abstractmethod
from collections import Counter
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from rxneval.chem.elements import COVALENT_RADII_ANGSTROM
from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.reaction import Reaction
from rxneval.chem.structure import Structure
from rxneval.qc.endpoints import EndpointMatch
from rxneval.qc.protocol import Protocol
from rxneval.qc.search.branch import Branch, follow_branch, frame_of
from rxneval.qc.search.hessian import Differences, measure_hessian, recheck_lowest_modes
from rxneval.qc.search.saddle import Ending, find_saddle
from rxneval.qc.search.walker import Walker
from rxneval.qc.surface import Surface, SurfaceError
from rxneval.qc.verdict import STAGES, Frame, Stage, Trace, Verdict
from rxneval.qc.vibrations import analyse_vibrations

# Two atoms overlap if they are closer than this fraction of a bond's length.
_OVERLAP_FRACTION = 0.5
_MAX_EXTENT_ANGSTROM = 200


class StageFailedError(Exception):
    """The guess does not meet the condition of the current stage."""


class Pipeline(ABC):
    """Runs the validation stages once, in order, and stops at the first one that fails."""

    def __init__(self, protocol: Protocol) -> None:
        self._protocol = protocol
        self._stage: Stage = "guess_preparation"
        self._gradient_calls: Counter[Stage] = Counter()
        self._trace = Trace()
        self._converged = False
        self._steps: int | None = None
        self._imaginary_cm1: tuple[float, ...] = ()
        self._endpoints: tuple[str, ...] = ()
        self._implementations: set[str] = set()

    def run(self, guess: Structure, reaction: Reaction | None) -> Verdict:
        """Return the verdict. With no reaction any two ends pass, which the screen relies on."""
        try:
            with one_thread():
                _check_guess(guess)
                self._begin_stage("ts_optimization")
                self._converged = self._optimise(guess)
                if not self._converged:
                    steps = self._protocol.saddle.max_steps
                    raise StageFailedError(f"The saddle search did not converge in {steps} steps.")
                self._begin_stage("frequency")
                self._imaginary_cm1 = self._frequencies()
                count = len(self._imaginary_cm1)
                if count != 1:
                    raise StageFailedError(
                        f"The stationary point has {count} imaginary frequencies, not one."
                    )
                self._begin_stage("irc")
                self._follow_branches()
                message = self._match(reaction) if reaction else "The IRC has two ends."
        except StageFailedError as failure:
            return self._verdict(self._stage, str(failure))
        except SurfaceError as error:
            return self._verdict(self._stage, f"{error}.")
        return self._verdict(None, message)

    @abstractmethod
    def _optimise(self, guess: Structure) -> bool:
        """Search for a saddle, store the last geometry in the trace, and say if it converged."""

    @abstractmethod
    def _frequencies(self) -> tuple[float, ...]:
        """Return the imaginary wavenumbers in cm⁻¹, as negative numbers."""

    @abstractmethod
    def _follow_branches(self) -> None:
        """Put the IRC and its optimised ends into the trace."""

    def _begin_stage(self, stage: Stage) -> None:
        self._stage = stage

    def _match(self, reaction: Reaction) -> str:
        """Compare the ends with the reaction, and return the verdict's message if they match."""
        self._begin_stage("endpoint_matching")
        trace = self._trace

        def match_ends(ends: tuple[Frame, ...]) -> EndpointMatch:
            return EndpointMatch(reaction, (ends[0].structure, ends[1].structure), self._protocol)

        match = match_ends(trace.ends)
        if not match.passed and trace.other_ends:
            other_match = match_ends(trace.other_ends)
            if other_match.passed:
                match = other_match
                self._trace = replace(trace, ends=trace.other_ends, other_ends=trace.ends)
        if match.reversed:
            self._trace = self._trace.reversed()
        self._endpoints = match.smiles()
        if not match.passed:
            raise StageFailedError(match.explain())
        return match.explain()

    def _verdict(self, stage: Stage | None, message: str) -> Verdict:
        self._begin_stage(self._stage)  # counts the last stage's gradient calls
        saddle = self._trace.optimized if self._converged else None
        return Verdict(
            passed=stage is None,
            stage=stage,
            message=message,
            energy_hartree=saddle.energy_hartree if saddle else None,
            imaginary_cm1=self._imaginary_cm1,
            endpoints=self._endpoints,
            ts_xyz=format_xyz(saddle.structure, saddle.comment) if saddle else None,
            optimization_steps=self._steps,
            gradient_calls=self._gradient_calls.total(),
            gradient_calls_by_stage={
                name: calls for name, calls in self._gradient_calls.items() if calls > 0
            },
            implementation=" and ".join(sorted(self._implementations)) or None,
            trace=self._trace,
        )


class Validation(Pipeline):
    """The pipeline with our own optimisers, on any surface."""

    def __init__(self, surface: Surface, protocol: Protocol, executor: Executor | None) -> None:
        super().__init__(protocol.suited_to(surface))
        self._surface, self._executor = surface, executor

    def _begin_stage(self, stage: Stage) -> None:
        self._gradient_calls[self._stage] += self._surface.gradient_calls
        self._implementations.update(self._surface.implementations)
        self._stage, self._surface.gradient_calls = stage, 0

    def _optimise(self, guess: Structure) -> bool:
        settings = self._protocol.saddle
        walker = self._walker = Walker(
            self._surface, self._surface.point(guess.coordinates_bohr, settings.accuracy)
        )
        try:
            return find_saddle(walker, settings, self._executor) is Ending.CONVERGED
        finally:
            self._trace = Trace(optimized=frame_of(guess.numbers, walker.point))
            self._steps = walker.steps

    def _frequencies(self) -> tuple[float, ...]:
        walker = self._walker
        measure_hessian(walker, self._protocol.frequencies, self._executor)
        if self._protocol.rechecked_modes:
            recheck_lowest_modes(walker, Differences(), self._protocol.rechecked_modes)
        vibrations = analyse_vibrations(walker)
        if len(vibrations.imaginary_cm1) != 1 and not self._protocol.frequencies.central:
            # One-sided differences can make a soft mode imaginary, so confirm with central ones.
            measure_hessian(walker, Differences(), self._executor)
            vibrations = analyse_vibrations(walker)
        if vibrations.imaginary_cm1:
            self._trace = replace(self._trace, imaginary_mode=vibrations.displacements[0])
        return vibrations.imaginary_cm1

    def _follow_branches(self) -> None:
        walker, mode = self._walker, self._trace.imaginary_mode
        assert mode is not None
        map_function = map if self._executor is None else self._executor.map
        walkers = [walker.fork(), walker.fork()]
        branches: list[Branch] = list(
            map_function(follow_branch, walkers, [-mode, mode], [self._protocol.branches] * 2)
        )
        for branch in branches:
            self._gradient_calls.update(branch.gradient_calls)
            self._implementations.update(branch.implementations)
        backward, forward = branches
        saddle = frame_of(self._surface.numbers, walker.point)
        self._trace = replace(
            self._trace,
            path=(*backward.path[::-1], saddle, *forward.path),
            saddle_index=len(backward.path),
            ends=(backward.end, forward.end) if backward.end and forward.end else (),
        )
        failures = [branch.failure for branch in branches if branch.failure]
        if failures:
            self._stage, message = min(failures, key=lambda failure: STAGES.index(failure[0]))
            raise StageFailedError(message)
        if backward.separated_end or forward.separated_end:
            pairs = zip(branches, self._trace.ends, strict=True)
            earlier_ends = tuple(branch.separated_end or end for branch, end in pairs)
            self._trace = replace(self._trace, other_ends=earlier_ends)


def _check_guess(guess: Structure) -> None:
    if len(guess) < 2:
        raise StageFailedError("One atom has no transition state.")
    if not np.isfinite(guess.coordinates_angstrom).all():
        raise StageFailedError("A coordinate is not a finite number.")
    distances = guess.distances_angstrom()
    if distances.max() > _MAX_EXTENT_ANGSTROM:
        raise StageFailedError(f"Two atoms are more than {_MAX_EXTENT_ANGSTROM} Å apart.")
    radii = COVALENT_RADII_ANGSTROM[list(guess.numbers)]
    bond_fractions = distances / np.add.outer(radii, radii) + np.eye(len(guess))
    first, second = divmod(int(bond_fractions.argmin()), len(guess))
    if bond_fractions[first, second] < _OVERLAP_FRACTION:
        raise StageFailedError(
            f"Atoms {guess.label(first)} and {guess.label(second)} overlap: "
            f"they are {distances[first, second]:.2f} Å apart."
        )


def one_thread() -> AbstractContextManager[object]:
    """Limit BLAS to one thread: that is fastest for small matrices, and reproducible."""
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
