"""The chemistry tools. They keep no state and touch no files: structures travel as XYZ text."""

import asyncio
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, Field

from rxneval import defaults
from rxneval.adapters.mcp.server import serve
from rxneval.api.finding import find_ts
from rxneval.chem.editing.contacts import distorted_angles, moved_bonds, short_contacts
from rxneval.chem.editing.editor import EDITING_RULES, Edit, apply_edits, with_bonds_of
from rxneval.chem.editing.measure import measure
from rxneval.chem.formats.structure_files import parse_structure_file
from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.mapping import map_reaction
from rxneval.chem.reaction import Reaction, agreed_state, reaction_for
from rxneval.chem.structure import Structure
from rxneval.finder.request import spin_warnings
from rxneval.finder.step_search import MAX_CONFORMERS
from rxneval.models.tools import Tool
from rxneval.qc.engines import choose_engine
from rxneval.qc.validate import validate_guess
from rxneval.ts.tools import MAX_EDITS_PER_CALL
from rxneval.workers.pool import Pool, result_of

_INSTRUCTIONS = (
    "Tools for transition states (TS). Structures are XYZ text in ångström, and atoms are numbered "
    "from 1. Energies are at the level of {level}."
)


class _ReactionArguments(BaseModel, extra="forbid"):
    reaction: str = Field(description='Balanced reaction SMILES: "reactants>>products".')
    charge: int | None = Field(None, description="The default is the structure's or the SMILES's.")


class MapArguments(_ReactionArguments):
    xyz: str | None = Field(None, description="The reactant, to number the atoms as it does.")


class _XyzEditArguments(BaseModel, extra="forbid"):
    xyz: str
    edits: list[Edit] = Field(min_length=1, max_length=MAX_EDITS_PER_CALL)
    bonds_from: str | None = Field(
        None, description="The starting structure, if `xyz` is the result of earlier edits."
    )


class _XyzMeasureArguments(BaseModel, extra="forbid"):
    xyz: str
    atoms: list[int] = Field(description="2 for a distance, 3 for an angle, 4 for a dihedral.")
    against: str | None = Field(None, description="A structure to give the change from.")


class _CalculationArguments(_ReactionArguments):
    multiplicity: int | None = Field(
        None, description="The default is the structure's, or the lowest."
    )
    solvent: str | None = Field(None, description="An ALPB solvent. The default is the gas phase.")
    protocol: Literal["paper", "fast"] = Field(
        defaults.PROTOCOL, description="fast has the same criteria."
    )

    def parsed(self, *structures: Structure | None) -> Reaction:
        state = {"charge": self.charge, "multiplicity": self.multiplicity}
        return reaction_for(self.reaction, *structures, **state)


class ValidateArguments(_CalculationArguments):
    xyz: str = Field(description="The guess.")
    ignore_stereo: bool = Field(False, description="Pass any stereoisomer.")


class FindArguments(_CalculationArguments):
    reactant_xyz: str | None = Field(None, description="A geometry to start from.")
    product_xyz: str | None = None
    conformers: int | None = Field(
        defaults.CONFORMERS,
        ge=1,
        le=MAX_CONFORMERS,
        description="At most this many. The default goes on until more stop helping.",
    )
    temperature: float = Field(defaults.KELVIN, description="In kelvin, for free energies.")
    seed: int = defaults.SEED


def serve_chemistry(pool: Pool, engine: str) -> None:
    """Serve the chemistry tools on standard input and output, until the client disconnects."""
    handlers = _ChemistryTools(pool, engine, choose_engine(engine=engine).is_gfn2)
    tools = [
        Tool(
            "map",
            "Find the bonds that a reaction forms and breaks, with less plausible alternatives.",
            MapArguments,
            handlers.map,
        ),
        Tool("edit", f"Edit a structure. {EDITING_RULES}", _XyzEditArguments, handlers.edit),
        Tool(
            "measure",
            "Measure a distance, angle or dihedral.",
            _XyzMeasureArguments,
            handlers.measure,
        ),
        Tool(
            "validate",
            "Optimise a guess to a saddle, and check by IRC that it is the reaction's TS. "
            "This takes seconds to minutes.",
            ValidateArguments,
            handlers.validate,
        ),
        Tool(
            "find",
            "Find the lowest TS of one elementary step from its SMILES, and prove it by IRC. Read "
            "its notes before using a barrier. This takes seconds to minutes.",
            FindArguments,
            handlers.find,
        ),
    ]
    asyncio.run(serve(_INSTRUCTIONS.format(level=choose_engine(engine=engine).label), tools))


class _ChemistryTools:
    """Each tool answers with the keys that its command prints under `--json`."""

    def __init__(self, pool: Pool, engine: str, is_gfn2: bool) -> None:
        self._pool, self._engine, self._is_gfn2 = pool, engine, is_gfn2

    async def map(self, arguments: MapArguments) -> dict[str, Any]:
        read = _StructureReader(arguments)
        reactant = read.optional("xyz")
        reaction = reaction_for(arguments.reaction, reactant, charge=arguments.charge)
        best, *others = await asyncio.to_thread(
            map_reaction, reaction, reactant, limit=defaults.ALTERNATIVE_MAPS + 1
        )
        return {
            **_as_json(best),
            "alternatives": [_as_json(other) for other in others],
            **read.notes,
        }

    async def edit(self, arguments: _XyzEditArguments) -> dict[str, Any]:
        read = _StructureReader(arguments)
        before = read("xyz")
        if start := read.optional("bonds_from"):
            before = with_bonds_of(before, start)
        after = apply_edits(before, arguments.edits)
        edited_bonds = [edit.atoms for edit in arguments.edits if edit.kind == "bond"]
        return {
            "xyz": format_xyz(after),
            "short_contacts": [
                _as_json(entry) for entry in short_contacts(after, before, edited_bonds)
            ],
            "moved_bonds": [_as_json(entry) for entry in moved_bonds(after, before, edited_bonds)],
            "distorted_angles": [
                _as_json(entry) for entry in distorted_angles(after, before, edited_bonds)
            ],
            **read.notes,
        }

    async def measure(self, arguments: _XyzMeasureArguments) -> dict[str, Any]:
        read = _StructureReader(arguments)
        return (
            _as_json(measure(read("xyz"), arguments.atoms, read.optional("against"))) | read.notes
        )

    async def validate(self, arguments: ValidateArguments) -> dict[str, Any]:
        read = _StructureReader(arguments)
        guess = read("xyz")
        job = partial(
            validate_guess, guess, arguments.parsed(guess), ignore_stereo=arguments.ignore_stereo
        )
        return await self._calculate(job, arguments) | read.notes

    async def find(self, arguments: FindArguments) -> dict[str, Any]:
        read = _StructureReader(arguments)
        ends = read.optional("reactant_xyz"), read.optional("product_xyz")
        reaction = arguments.parsed(*ends)
        search = partial(
            find_ts,
            reaction,
            reactant=ends[0],
            product=ends[1],
            conformers=arguments.conformers,
            temperature=arguments.temperature,
            seed=arguments.seed,
        )
        _, stated_spin = agreed_state(*ends, multiplicity=arguments.multiplicity)
        notes = spin_warnings(reaction, stated_spin is not None, self._is_gfn2)
        warnings = [*read.notes.get("warnings", []), *notes]
        return {**await self._calculate(search, arguments), "warnings": warnings}

    async def _calculate(
        self, job: partial[Any], arguments: _CalculationArguments
    ) -> dict[str, Any]:
        level = {
            "protocol": arguments.protocol,
            "solvent": arguments.solvent,
            "engine": self._engine,
        }
        return _as_json(await result_of(self._pool.submit(job, **level)))


class _StructureReader:
    """Reads a call's structures, and keeps what the caller must be told about them."""

    def __init__(self, arguments: BaseModel) -> None:
        self._given = arguments
        self.notes: dict[str, list[str]] = {}

    def __call__(self, name: str) -> Structure:
        file = parse_structure_file(getattr(self._given, name), name)
        if file.note:
            self.notes.setdefault("warnings", []).append(file.note)
        return file.structure

    def optional(self, name: str) -> Structure | None:
        return self(name) if getattr(self._given, name) else None


def _as_json(result: BaseModel) -> dict[str, Any]:
    return result.model_dump(mode="json")
