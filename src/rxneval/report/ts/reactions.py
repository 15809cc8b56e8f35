"""TSBench: the grid of runs against reactions, and the catalogue of the reactions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from rxneval.chem.bonds.graph import BondGraph
from rxneval.errors import InputError
from rxneval.qc.verdict import STAGES
from rxneval.report.charts import count_figure
from rxneval.report.document import Block, Cell, ChartBlock, Grid, Mark, Scheme, Section, TableBlock
from rxneval.report.runs import Run
from rxneval.report.samples import same_data
from rxneval.report.scope import describe_scope
from rxneval.report.ts.failures import NO_GUESS
from rxneval.report.ts.scores import PART
from rxneval.report.ts.verdicts import STAGE_NAMES
from rxneval.runs.records import Evaluation, Item
from rxneval.support.identity import digest
from rxneval.ts.problems import SUBSETS, Briefing
from rxneval.ts.records import Assessment, Guess, TsRecord
from rxneval.ts.stored import budget_of


def episode_key(run: Run[TsRecord], evaluation: Evaluation) -> str:
    """Return the id of an episode's view, which is also its link."""
    return f"episode/{run.link_name}/{quote(evaluation.item.id, safe='')}/{evaluation.repeat}"


def scheme_key(briefing: Briefing) -> str:
    """Episodes that start from different geometries of one reaction share a scheme."""
    atoms = [line.split()[0] for line in briefing.reactant_xyz.splitlines()[2:] if line.strip()]
    return "scheme-" + digest(briefing.reaction, briefing.changes.model_dump_json(), *atoms)[:12]


def deciding_guess(record: TsRecord) -> Guess | None:
    """Return the best pass, or else the closest miss of any round.

    A miss is closer if it fails at a later stage, and then if its saddle is lower.
    """

    def shortfall(assessment: Assessment) -> tuple[int, float, float]:
        stage, gap = assessment.verdict.stage, assessment.above_reference_kcal_mol or 0.0
        if stage is None:
            return 0, not assessment.same_bond_changes, gap
        return len(STAGES) - STAGES.index(stage), gap, 0

    latest_first = (guess for played in reversed(record.rounds) for guess in played.guesses)
    judged = [(guess, guess.assessment) for guess in latest_first if guess.assessment]
    return min(judged, key=lambda pair: shortfall(pair[1]))[0] if judged else None


def describe_outcome(run: Run[TsRecord], record: TsRecord | None) -> tuple[str, str]:
    """Return an evaluation's state in the grid, and the same in words."""
    if record is None or record.outcome == "not_scored":
        return "not_scored", "Not scored"
    if record.outcome == "wrong":
        closest = deciding_guess(record)
        failed = closest.assessment.verdict.stage if closest and closest.assessment else None
        failed = failed or record.terminal_stage  # a search has no guesses
        stage = STAGE_NAMES[failed] if failed else NO_GUESS
        return "wrong", f"Not solved: {stage}"
    if record.solved_round is None or budget_of(run.info).rounds == 1:
        return "solved", "Solved"
    # The grid has a mark for each of the first three rounds.
    state = f"round{record.solved_round}" if record.solved_round <= 3 else "solved"
    return state, f"Solved in round {record.solved_round}"


def heavy_atoms_and_rings(graph: BondGraph) -> tuple[int, int]:
    """Return the numbers of heavy atoms and of independent rings. A bicycle has two."""
    rings = len(graph.bonds) - len(graph.numbers) + len(graph.fragments())
    return sum(number > 1 for number in graph.numbers), rings


@dataclass(frozen=True)
class _Reaction:
    item: Item
    label: str
    briefing: Briefing | None  # None until some run has a record of it

    @property
    def subset(self) -> str:
        return self.item.groups["subset"].title()


def reaction_sections(runs: Sequence[Run[TsRecord]]) -> list[Section]:
    """Return the grid of episodes and the catalogue of reactions, one of each for every set."""
    grids: list[Block] = []
    catalogues: list[Block] = []
    groups = same_data(runs)
    for number, group in enumerate(groups, 1):
        suffix = f"-{number}" if len(groups) > 1 else ""
        reactions, scope = _reactions(group), describe_scope(group)
        grids.append(_grid(group, reactions, suffix, scope))
        catalogues += _catalogue(reactions, suffix, scope)
    return [Section(PART, "Episodes", grids), Section(PART, "Reactions", catalogues)]


def _reactions(runs: Sequence[Run[TsRecord]]) -> list[_Reaction]:
    items = {item.id: item for run in runs for item in run.info.items}
    records = {
        record.item: record for run in runs for record in run.records.values() if record.briefing
    }
    reactions = [
        _Reaction(item, records[key].label, records[key].briefing)
        if key in records
        else _Reaction(item, "", None)
        for key, item in items.items()
    ]
    return sorted(
        reactions,
        key=lambda reaction: (
            SUBSETS.index(reaction.item.groups["subset"]),
            reaction.label,
            reaction.item.id,
        ),
    )


def _grid(
    runs: Sequence[Run[TsRecord]], reactions: Sequence[_Reaction], suffix: str, scope: str
) -> Grid:
    marks: dict[tuple[int, str], list[Mark]] = {}
    for run in runs:
        for evaluation, record in run.trials:
            mark = Mark(episode_key(run, evaluation), *describe_outcome(run, record))
            marks.setdefault((run.number, evaluation.item.id), []).append(mark)
    lines = [
        (
            reaction.subset,
            reaction.item.id,
            reaction.label,
            [marks.get((run.number, reaction.item.id), []) for run in runs],
        )
        for reaction in reactions
    ]
    rows: list[list[Cell]] = [
        [name, subset, *("; ".join(mark.description for mark in cell) or None for cell in cells)]
        for subset, name, _, cells in lines
    ]
    columns = ["Reaction", "Subset", *(f"Run: {run.label}" for run in runs)]
    table = TableBlock(f"ts-grid{suffix}", "Runs by reactions", columns, rows, "", True, scope)
    return Grid([run.label for run in runs], lines, table)


def _catalogue(reactions: Sequence[_Reaction], suffix: str, scope: str) -> list[Block]:
    rows: list[list[Cell]] = []
    atoms: dict[str, Counter[int]] = {subset.title(): Counter() for subset in SUBSETS}
    rings: dict[str, Counter[int]] = {subset.title(): Counter() for subset in SUBSETS}
    for reaction in reactions:
        facts: list[Cell] = [None] * 6
        if briefing := reaction.briefing:
            try:
                target = briefing.target
            except InputError as error:
                raise InputError(f"The record of reaction {reaction.item.id!r}: {error}") from error
            heavy, before = heavy_atoms_and_rings(target.reactant_graph)
            after = heavy_atoms_and_rings(target.product_graph)[1]
            atoms[reaction.subset][heavy] += 1
            rings[reaction.subset][before] += 1
            scheme = Scheme(briefing.reaction, scheme_key(briefing))
            facts = [scheme, heavy, before, after, briefing.charge, briefing.multiplicity]
        rows.append([reaction.item.id, reaction.subset, reaction.label, *facts])
    figures = {
        "Heavy atoms": count_figure(atoms, "Heavy atoms", "Reactions"),
        "Rings": count_figure(rings, "Rings in the reactants", "Reactions"),
    }
    columns = ["Id", "Subset", "Class", "Reaction", "Heavy atoms", "Rings before", "Rings after"]
    columns += ["Charge", "Multiplicity"]
    name, note = f"ts-reactions{suffix}", "A reaction that no run has reached yet has only its id."
    note = note if any(reaction.briefing is None for reaction in reactions) else ""
    return [
        ChartBlock(name, "Size of the reactions", figures, scope),
        TableBlock(name, "Catalogue of the reactions", columns, rows, note, True, scope),
    ]
