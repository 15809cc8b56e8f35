"""The chemistry tools. They keep no state and touch no files: structures travel as XYZ text."""

import asyncio
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, Field

from rxneval.chem.contacts import moved_bonds, short_contacts
from rxneval.chem.editor import EDITING_RULES, Edit, apply_edits, with_bonds_of
from rxneval.chem.mapping import map_reaction
from rxneval.chem.measure import measure
from rxneval.chem.reaction import Reaction, parse_reaction
from rxneval.chem.structure import Structure
from rxneval.chem.xyz import format_xyz, parse_xyz
from rxneval.finder.problem import cautions
from rxneval.finder.search import MAX_CONFORMERS, find_ts
from rxneval.qc.engines import choose_engine, validate_guess
from rxneval.runs.failures import result_of
from rxneval.runs.pool import Pool
from rxneval.runs.tools import Tool
from rxneval.ts.mcp.server import serve
from rxneval.ts.tools import MAX_EDITS_PER_CALL

_INSTRUCTIONS = (
    "Tools for transition states (TS). Structures are XYZ text in ångström, and atoms are numbered "
    "from 1. Energies are at the level of {level}."
)


class _ReactionArguments(BaseModel, extra="forbid"):
    reaction: str = Field(description='Balanced reaction SMILES: "reactants>>products".')
    charge: int | None = Field(None, description="The default is the SMILES's.")


class MapArguments(_ReactionArguments):
    xyz: str | None = Field(None, description="The reactant, to number the atoms as it does.")


class EditArguments(BaseModel, extra="forbid"):
    xyz: str
    edits: list[Edit] = Field(min_length=1, max_length=MAX_EDITS_PER_CALL)
    bonds_from: str | None = Field(
        None, description="The starting structure, if `xyz` is the result of earlier edits."
    )


class MeasureArguments(BaseModel, extra="forbid"):
    xyz: str
    atoms: list[int] = Field(description="2 for a distance, 3 for an angle, 4 for a dihedral.")
    against: str | None = Field(None, description="A structure to give the change from.")


class _CalculationArguments(_ReactionArguments):
    multiplicity: int | None = Field(None, description="The default is the lowest that fits.")
    solvent: str | None = Field(None, description="An ALPB solvent. The default is the gas phase.")
    protocol: Literal["paper", "fast"] = Field("paper", description="fast has the same criteria.")

    def parsed(self) -> Reaction:
        return parse_reaction(self.reaction, self.charge, self.multiplicity)


class ValidateArguments(_CalculationArguments):
    xyz: str = Field(description="The guess.")


class FindArguments(_CalculationArguments):
    reactant_xyz: str | None = Field(None, description="A geometry to start from.")
    product_xyz: str | None = None
    conformers: int = Field(1, ge=1, le=MAX_CONFORMERS, description="Return the lowest of these.")
    seed: int = 0


def serve_chemistry(pool: Pool, engine: str) -> None:
    bench = _Bench(pool, engine, choose_engine(engine=engine).is_gfn2)
    tools = [
        Tool(
            "map",
            "Find the bonds that a reaction forms and breaks, with less plausible alternatives.",
            MapArguments,
            bench.map,
        ),
        Tool("edit", f"Edit a structure. {EDITING_RULES}", EditArguments, bench.edit),
        Tool("measure", "Measure a distance, angle or dihedral.", MeasureArguments, bench.measure),
        Tool(
            "validate",
            "Optimise a guess to a saddle, and check by IRC that it is the reaction's TS. "
            "This takes seconds to minutes.",
            ValidateArguments,
            bench.validate,
        ),
        Tool(
            "find",
            "Find the TS of one elementary step from its SMILES, and prove it by IRC. Barriers "
            "from GFN2-xTB are rough. This takes seconds to minutes.",
            FindArguments,
            bench.find,
        ),
    ]
    asyncio.run(serve(_INSTRUCTIONS.format(level=choose_engine(engine=engine).label), tools))


class _Bench:
    """Each tool answers with the keys that its command prints under `--json`."""

    def __init__(self, pool: Pool, engine: str, is_gfn2: bool) -> None:
        self._pool, self._engine, self._is_gfn2 = pool, engine, is_gfn2

    async def map(self, given: MapArguments) -> dict[str, Any]:
        reaction, reactant = parse_reaction(given.reaction, given.charge), _read(given.xyz, "xyz")
        best, *others = await asyncio.to_thread(map_reaction, reaction, reactant, limit=5)
        return {**_plain(best), "alternatives": [_plain(other) for other in others]}

    async def edit(self, given: EditArguments) -> dict[str, Any]:
        before = parse_xyz(given.xyz, "xyz")
        if start := _read(given.bonds_from, "bonds_from"):
            before = with_bonds_of(before, start)
        after = apply_edits(before, given.edits)
        meant = [edit.atoms for edit in given.edits if edit.kind == "bond"]
        return {
            "xyz": format_xyz(after),
            "short_contacts": [_plain(each) for each in short_contacts(after, before, meant)],
            "moved_bonds": [_plain(each) for each in moved_bonds(after, before, meant)],
        }

    async def measure(self, given: MeasureArguments) -> dict[str, Any]:
        structure = parse_xyz(given.xyz, "xyz")
        return _plain(measure(structure, given.atoms, _read(given.against, "against")))

    async def validate(self, given: ValidateArguments) -> dict[str, Any]:
        guess = parse_xyz(given.xyz, "xyz")
        return await self._calculate(partial(validate_guess, guess, given.parsed()), given)

    async def find(self, given: FindArguments) -> dict[str, Any]:
        search = partial(
            find_ts,
            reaction := given.parsed(),
            reactant=_read(given.reactant_xyz, "reactant_xyz"),
            product=_read(given.product_xyz, "product_xyz"),
            conformers=given.conformers,
            seed=given.seed,
        )
        notes = cautions(reaction, given.multiplicity is not None, self._is_gfn2)
        return {**await self._calculate(search, given), "warnings": notes}

    async def _calculate(self, job: partial[Any], given: _CalculationArguments) -> dict[str, Any]:
        level = {"protocol": given.protocol, "solvent": given.solvent, "engine": self._engine}
        return _plain(await result_of(self._pool.submit(job, **level)))


def _read(xyz: str | None, name: str) -> Structure | None:
    return parse_xyz(xyz, name) if xyz else None


def _plain(result: BaseModel) -> dict[str, Any]:
    return result.model_dump(mode="json")
