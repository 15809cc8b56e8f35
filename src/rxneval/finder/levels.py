"""The higher levels of theory that a result can be refined at, and a cache of their results."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path
from rdkit import Chem

from rxneval.chem.conformers import random_conformer
from rxneval.chem.reaction import Reaction, parse_smiles
from rxneval.chem.stereo import plain_smiles
from rxneval.chem.structure import Array, Structure
from rxneval.errors import InputError
from rxneval.qc.engines import Engine, EngineChoice, choose_engine
from rxneval.qc.engines.dft import DftEngine, DftSurface, load_pyscf
from rxneval.qc.surface import Surface, SurfaceError
from rxneval.support.files import replace_text
from rxneval.support.identity import digest

# Geometries depend far less on the basis than energies do.
_GEOMETRY_BASIS = "def2-SVP"
# Increase this when a change to the code would change a cached result.
_CACHE_VERSION = 3


@dataclass(frozen=True)
class HigherLevel:
    """A level of theory: one engine to optimise geometries, and one for the final energies."""

    for_energies: Engine
    for_geometries: Engine

    @property
    def label(self) -> str:
        return self.for_energies.label

    def surfaces(self, start: Structure, charge: int, multiplicity: int) -> tuple[Surface, Surface]:
        """Return one species's surfaces: for its geometry, and for its final energy."""
        for_geometry = self.for_geometries.surface(start, charge, multiplicity)
        for_energy = self.for_energies.surface(start, charge, multiplicity)
        if isinstance(for_geometry, DftSurface) and isinstance(for_energy, DftSurface):
            for_energy.guess_from = for_geometry
        return for_geometry, for_energy


def choose_level(
    choice: EngineChoice, steps: Sequence[Reaction], solvent: str | None
) -> HigherLevel:
    """Return the level that "XC/BASIS", "ase:module:factory" or an ASE calculator names.

    Raises `InputError` if it is not installed, or does not cover the elements.
    """
    if not isinstance(choice, str) or choice.startswith("ase:"):
        engine = choose_engine(engine=choice)
        if solvent:
            engine = _WithAlpb(engine, solvent)
        return HigherLevel(engine, engine)
    functional, _, basis = (part.strip() for part in choice.partition("/"))
    if not (functional and basis and choice.isprintable()) or "/" in basis:
        raise InputError(
            "Write the level as FUNCTIONAL/BASIS, such as M06-2X/def2-TZVP, or as "
            f"ase:package.module:factory, not {choice[:80]!r}."
        )
    # All species share one basis, or their energies could not be subtracted.
    dft = DftEngine(functional, basis, solvent, for_anions=any(map(has_anion, steps)))
    numbers = steps[0].reactant_graph.numbers
    dft.check(numbers)
    cheaper = replace(dft, basis=_GEOMETRY_BASIS)
    return HigherLevel(dft, min(dft, cheaper, key=lambda engine: engine.basis_size(numbers)))


def molecule_charges(reaction: Reaction) -> list[int]:
    """Return the total charge, and that of each molecule as it is drawn."""
    parts = [part for side in reaction.sides for part in plain_smiles(side).split(".")]
    return [reaction.charge, *(Chem.GetFormalCharge(parse_smiles(part)) for part in parts)]


def has_anion(reaction: Reaction) -> bool:
    return min(molecule_charges(reaction)) < 0


def fingerprint(engine: Engine, reaction: Reaction) -> str:
    """Return a text that changes when the engine's energies do.

    The name of a user's calculator says nothing of its settings or its weights, so it is asked for
    the energy of one geometry.
    """
    if isinstance(engine, DftEngine):
        load_pyscf()
        import pyscf

        return f"{engine!r} in PySCF {pyscf.__version__}"
    if not engine.is_gfn2:
        molecule = parse_smiles(reaction.reactant_smiles)
        if probe := random_conformer(molecule, np.random.default_rng(0)):
            with suppress(SurfaceError):
                surface = engine.surface(probe, reaction.charge, reaction.multiplicity)
                return f"{engine.label} {surface.energy(probe.coordinates_bohr):.5f}"
    return engine.label


@dataclass(frozen=True)
class _WithAlpb(Engine):
    """A gas-phase engine, with the solvation energy of GFN2-xTB added."""

    gas: Engine
    solvent: str

    @property
    def label(self) -> str:
        return f"{self.gas.label} plus GFN2-xTB's ALPB({self.solvent})"

    def surface(self, structure: Structure, charge: int, multiplicity: int) -> Surface:
        engines = self.gas, choose_engine(self.solvent), choose_engine()
        return _SolvatedSurface(*(e.surface(structure, charge, multiplicity) for e in engines))

    def usable_executor(self, executor: Executor | None) -> Executor | None:
        return self.gas.usable_executor(executor)


class _SolvatedSurface(Surface):
    def __init__(self, gas: Surface, xtb_solvated: Surface, xtb_gas: Surface) -> None:
        super().__init__(gas.numbers)
        self._parts = gas, xtb_solvated, xtb_gas

    def evaluate(self, coordinates_bohr: Array, accuracy: float) -> tuple[float, Array]:
        gas, solvated, unsolvated = (part(coordinates_bohr, accuracy) for part in self._parts)
        return gas[0] + solvated[0] - unsolvated[0], gas[1] + solvated[1] - unsolvated[1]


def cache_folder() -> Path:
    return user_cache_path("rxneval") / "refinement"


class CachedSurface(Surface):
    """Saves each result in the user's cache folder, so that no calculation is done twice.

    A search is deterministic, so a command that is run again asks for the same geometries. That is
    how a refinement resumes, and how the rows of a table share their reactants.
    """

    def __init__(self, surface: Surface, key: str, on_result: Callable[[bool], None]) -> None:
        """`key` names the level, charge and spin. `on_result` is told if a result was cached."""
        super().__init__(surface.numbers)
        self._surface, self._key, self._on_result = surface, key, on_result

    def energy(self, coordinates_bohr: Array) -> float:
        return self._cached("energy", coordinates_bohr, lambda x: [self._surface.energy(x)])[0]

    def evaluate(self, coordinates_bohr: Array, accuracy: float) -> tuple[float, Array]:
        def calculate(coordinates: Array) -> list[float]:
            energy, gradient = self._surface(coordinates, accuracy)
            return [energy, *gradient.ravel().tolist()]

        energy, *gradient = self._cached("gradient", coordinates_bohr, calculate)
        return energy, np.reshape(gradient, (-1, 3))

    def _cached(
        self, kind: str, coordinates_bohr: Array, calculate: Callable[[Array], list[float]]
    ) -> list[float]:
        geometry = str((self.numbers, (coordinates_bohr.round(6) + 0.0).tolist()))
        file = cache_folder() / f"{digest(str(_CACHE_VERSION), self._key, kind, geometry)}.json"
        try:
            values, was_cached = json.loads(file.read_bytes()), True
        except (OSError, ValueError):
            values, was_cached = calculate(coordinates_bohr), False
            with suppress(OSError):  # without a writable cache, only resuming is lost
                file.parent.mkdir(parents=True, exist_ok=True)
                replace_text(file, json.dumps(values))
        self._on_result(was_cached)
        return values
