"""The engines that a user can choose from."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, TypeAlias

from rxneval.chem.reaction import Reaction
from rxneval.chem.structure import Structure
from rxneval.errors import InputError
from rxneval.qc.engines.gfn2.surface import Gfn2Surface
from rxneval.qc.engines.orca import find_program, validate_in_orca
from rxneval.qc.engines.solvents import solvent_named
from rxneval.qc.engines.tblite import TbliteSurface
from rxneval.qc.protocol import Protocol
from rxneval.qc.surface import Surface
from rxneval.qc.validator import Validation
from rxneval.qc.verdict import Verdict

if TYPE_CHECKING:
    from ase.calculators.calculator import BaseCalculator

# A name as `--engine` takes it, an ASE calculator, or a function that returns one.
EngineChoice: TypeAlias = "str | BaseCalculator | Callable[..., BaseCalculator]"

DEFAULT_ENGINE = "xtb"


class Engine(ABC):
    """Creates surfaces and validates guesses. It is sent to workers, so it must be picklable."""

    is_gfn2: ClassVar[bool] = False  # if so, its energies are comparable with those in the corpus
    only_protocol: ClassVar[str | None] = None
    solvent: str | None = None

    @property
    @abstractmethod
    def label(self) -> str:
        """The level of theory, in words. Runs with different labels are not comparable."""

    @property
    def screening_engine(self) -> "Engine":
        """The engine that filters a search's guesses before this one gives the final verdict."""
        return self

    @abstractmethod
    def surface(self, structure: Structure, charge: int, multiplicity: int) -> Surface: ...

    def validate(
        self, guess: Structure, reaction: Reaction, protocol: Protocol, executor: Executor | None
    ) -> Verdict:
        surface = self.surface(guess, reaction.charge, reaction.multiplicity)
        verdict = Validation(surface, protocol, executor).run(guess, reaction)
        return verdict.with_state(reaction.charge, reaction.multiplicity)

    def usable_executor(self, executor: Executor | None) -> Executor | None:
        """Return the executor, or None if this engine cannot be sent to its workers."""
        return executor


@dataclass(frozen=True)
class XtbEngine(Engine):
    """Our own GFN2-xTB, in the gas phase or an ALPB solvent."""

    solvent: str | None = None
    is_gfn2 = True

    @property
    def label(self) -> str:
        return f"GFN2-xTB with ALPB({self.solvent})" if self.solvent else "GFN2-xTB"

    def surface(self, structure: Structure, charge: int, multiplicity: int) -> Surface:
        return Gfn2Surface(structure, charge, multiplicity, self.solvent)


class TbliteEngine(XtbEngine):
    """GFN2-xTB from tblite, with Hessians by finite differences."""

    @property
    def label(self) -> str:
        return f"{super().label} in tblite"

    def surface(self, structure: Structure, charge: int, multiplicity: int) -> Surface:
        return TbliteSurface(structure, charge, multiplicity, self.solvent)


class OrcaEngine(Engine):
    """Verdicts come from ORCA. Everything else uses our engine, which has the same surface."""

    is_gfn2 = True
    only_protocol = "paper"

    def __init__(self, path: str) -> None:
        find_program(path)
        self._path = path  # each machine of a cluster finds its own copy

    @property
    def label(self) -> str:
        return "GFN2-xTB in ORCA"

    @property
    def screening_engine(self) -> Engine:
        return XtbEngine()

    def surface(self, structure: Structure, charge: int, multiplicity: int) -> Surface:
        return self.screening_engine.surface(structure, charge, multiplicity)

    def validate(
        self, guess: Structure, reaction: Reaction, protocol: Protocol, executor: Executor | None
    ) -> Verdict:
        program = find_program(self._path)
        verdict = validate_in_orca(program, guess, reaction, protocol)
        return verdict.with_state(reaction.charge, reaction.multiplicity)


class AseEngine(Engine):
    """Any ASE calculator."""

    def __init__(self, source: EngineChoice) -> None:
        from rxneval.qc.engines.ase import AseSource, source_named

        self._source = source_named(source) if isinstance(source, str) else AseSource(source)

    @property
    def label(self) -> str:
        return f"the ASE calculator {self._source.name}"

    def surface(self, structure: Structure, charge: int, multiplicity: int) -> Surface:
        from rxneval.qc.engines.ase import AseSurface

        return AseSurface(self._source, structure, charge, multiplicity)

    def usable_executor(self, executor: Executor | None) -> Executor | None:
        if executor is None or self._source.pickled is not None:
            return executor
        warnings.warn(
            f"{self._source.name} cannot be pickled, so the executor is not used. "
            "Give a function at the top level of a module that returns the calculator.",
            stacklevel=3,
        )
        return None


_ENGINES_WITH_SOLVENTS = {DEFAULT_ENGINE: XtbEngine, "tblite": TbliteEngine}
# For each engine: its usage text, and a constructor that takes the text after the first colon.
_OTHER_ENGINES: dict[str, tuple[str, Callable[[str], Engine]]] = {
    "orca": ("orca, orca:/path/to/orca", OrcaEngine),
    "ase": ("ase:package.module:factory", AseEngine),
}


def choose_engine(
    solvent: str | None = None, engine: EngineChoice = DEFAULT_ENGINE, protocol: str = "paper"
) -> Engine:
    """Return the engine, or raise InputError if it is missing or lacks the solvent or protocol."""
    if isinstance(engine, str) and engine in _ENGINES_WITH_SOLVENTS:
        return _ENGINES_WITH_SOLVENTS[engine](solvent_named(solvent) if solvent else None)
    if solvent:
        raise InputError(f"Only the engines {' and '.join(_ENGINES_WITH_SOLVENTS)} take a solvent.")
    chosen = _engine_named(engine) if isinstance(engine, str) else AseEngine(engine)
    if chosen.only_protocol not in (None, protocol):
        raise InputError(f"{chosen.label} has only the protocol {chosen.only_protocol!r}.")
    return chosen


def _engine_named(name: str) -> Engine:
    kind, _, argument = name.partition(":")
    if kind not in _OTHER_ENGINES:
        choices = ", ".join(
            [*_ENGINES_WITH_SOLVENTS, *(usage for usage, _ in _OTHER_ENGINES.values())]
        )
        raise InputError(f"Unknown engine {name[:80]!r}. Choose from: {choices}.")
    _, constructor = _OTHER_ENGINES[kind]
    return constructor(argument)
