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

# Closer than this share of a bond's length, two atoms are on top of each other.
_OVERLAP_SHARE = 0.5
_MAX_EXTENT_ANGSTROM = 200


class UnmetError(Exception):
    """The current stage's condition is not met."""


class Pipeline(ABC):
    """One pass through the stages. The first unmet condition ends it and names the stage."""

    def __init__(self, protocol: Protocol) -> None:
        self._protocol = protocol
        self._stage: Stage = "guess_preparation"
        self._calls: Counter[Stage] = Counter()
        self._trace = Trace()
        self._converged = False
        self._steps: int | None = None
        self._imaginary_cm1: tuple[float, ...] = ()
        self._endpoints: tuple[str, ...] = ()
        self._implementations: set[str] = set()

    def run(self, guess: Structure, reaction: Reaction | None) -> Verdict:
        """With no reaction, any two ends pass: the screen uses this to learn what they are."""
        try:
            with one_thread():
                _check_guess(guess)
                self._enter("ts_optimization")
                self._converged = self._optimise(guess)
                if not self._converged:
                    steps = self._protocol.saddle.max_steps
                    raise UnmetError(f"The saddle search did not converge in {steps} steps.")
                self._enter("frequency")
                self._imaginary_cm1 = self._frequencies()
                if (count := len(self._imaginary_cm1)) != 1:
                    raise UnmetError(
                        f"The stationary point has {count} imaginary frequencies, not one."
                    )
                self._enter("irc")
                self._follow_branches()
                message = self._match(reaction) if reaction else "The IRC has two ends."
        except UnmetError as unmet:
            return self._verdict(self._stage, str(unmet))
        except SurfaceError as error:
            return self._verdict(self._stage, f"{error}.")
        return self._verdict(None, message)

    @abstractmethod
    def _optimise(self, guess: Structure) -> bool:
        """Put where the saddle search ends into the trace, and say whether it converged."""

    @abstractmethod
    def _frequencies(self) -> tuple[float, ...]:
        """Return the imaginary wavenumbers."""

    @abstractmethod
    def _follow_branches(self) -> None:
        """Put the IRC and its optimised ends into the trace."""

    def _enter(self, stage: Stage) -> None:
        self._stage = stage

    def _match(self, reaction: Reaction) -> str:
        self._enter("endpoint_matching")
        trace = self._trace

        def matched(ends: tuple[Frame, ...]) -> EndpointMatch:
            return EndpointMatch(reaction, (ends[0].structure, ends[1].structure), self._protocol)

        match = matched(trace.ends)
        if not match.passed and trace.other_ends and (other := matched(trace.other_ends)).passed:
            match, self._trace = other, replace(trace, ends=trace.other_ends, other_ends=trace.ends)
        if match.reversed:
            self._trace = self._trace.reversed()
        self._endpoints = match.smiles()
        if not match.passed:
            raise UnmetError(match.explain())
        return match.explain()

    def _verdict(self, stage: Stage | None, message: str) -> Verdict:
        self._enter(self._stage)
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
            gradient_calls=self._calls.total(),
            gradient_calls_by_stage=dict(+self._calls),
            implementation=" and ".join(sorted(self._implementations)) or None,
            trace=self._trace,
        )


class Validation(Pipeline):
    """The stages on a surface, with our own optimisers."""

    def __init__(self, surface: Surface, protocol: Protocol, executor: Executor | None) -> None:
        super().__init__(protocol.suited_to(surface))
        self._surface, self._executor = surface, executor

    def _enter(self, stage: Stage) -> None:
        self._calls[self._stage] += self._surface.gradient_calls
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
        if count := self._protocol.rechecked_modes:
            recheck_lowest_modes(walker, Differences(), count)
        vibrations = analyse_vibrations(walker)
        if len(vibrations.imaginary_cm1) != 1 and not self._protocol.frequencies.central:
            # One-sided differences can turn a soft mode imaginary, so they alone fail no guess.
            measure_hessian(walker, Differences(), self._executor)
            vibrations = analyse_vibrations(walker)
        if vibrations.imaginary_cm1:
            self._trace = replace(self._trace, imaginary_mode=vibrations.displacements[0])
        return vibrations.imaginary_cm1

    def _follow_branches(self) -> None:
        walker, mode = self._walker, self._trace.imaginary_mode
        assert mode is not None
        run = map if self._executor is None else self._executor.map
        walkers = [walker.fork(), walker.fork()]
        branches: list[Branch] = list(
            run(follow_branch, walkers, [-mode, mode], [self._protocol.branches] * 2)
        )
        for branch in branches:
            self._calls.update(branch.gradient_calls)
            self._implementations.update(branch.implementations)
        backward, forward = branches
        saddle = frame_of(self._surface.numbers, walker.point)
        self._trace = replace(
            self._trace,
            path=(*backward.path[::-1], saddle, *forward.path),
            saddle_index=len(backward.path),
            ends=(backward.end, forward.end) if backward.end and forward.end else (),
        )
        if failures := [branch.failure for branch in branches if branch.failure]:
            self._stage, message = min(failures, key=lambda failure: STAGES.index(failure[0]))
            raise UnmetError(message)
        if backward.loose_end or forward.loose_end:
            pairs = zip(branches, self._trace.ends, strict=True)
            rests = tuple(branch.loose_end or end for branch, end in pairs)
            self._trace = replace(self._trace, other_ends=rests)


def _check_guess(guess: Structure) -> None:
    if len(guess) < 2:
        raise UnmetError("One atom has no transition state.")
    if not np.isfinite(guess.coordinates_angstrom).all():
        raise UnmetError("A coordinate is not a finite number.")
    distances = guess.distances_angstrom()
    if distances.max() > _MAX_EXTENT_ANGSTROM:
        raise UnmetError(f"Two atoms are more than {_MAX_EXTENT_ANGSTROM} Å apart.")
    radii = COVALENT_RADII_ANGSTROM[list(guess.numbers)]
    shares = distances / np.add.outer(radii, radii) + np.eye(len(guess))
    first, second = divmod(int(shares.argmin()), len(guess))
    if shares[first, second] < _OVERLAP_SHARE:
        raise UnmetError(
            f"Atoms {guess.label(first)} and {guess.label(second)} overlap: "
            f"they are {distances[first, second]:.2f} Å apart."
        )


def one_thread() -> AbstractContextManager[object]:
    """Small matrices run fastest on one thread, and then results do not depend on the cores."""
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
