"""TSBench: where guesses and episodes fail, and what the diagnoses said."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from rxneval.report.charts import stacked_figure
from rxneval.report.document import Block, Cell, ChartBlock, Paragraph, Percent, Section, TableBlock
from rxneval.report.samples import in_percent
from rxneval.report.ts.scores import PART, Episodes, by_subset, subset_rows
from rxneval.report.ts.verdicts import STAGE_NAMES
from rxneval.runs import scores
from rxneval.ts.records import Round, TsRecord

NO_GUESS = "No guess"
# The commonest come first, and so take the clearest colours.
_STAGES = [
    STAGE_NAMES["endpoint_matching"],
    *(STAGE_NAMES[stage] for stage in ("ts_optimization", "frequency", "irc")),
    STAGE_NAMES["endpoint_optimization"],
    STAGE_NAMES["guess_preparation"],
    NO_GUESS,
    STAGE_NAMES["energy_window"],
]
_DECISIONS = ("Replace", "Refine")
_NO_DIAGNOSIS = "No diagnosis"

# Sorts a record's guesses, diagnoses or the record itself into named kinds.
Sorter = Callable[[TsRecord], Sequence[str]]


def failure_section(samples: Sequence[Episodes]) -> Section:
    by_guess = _stage_blocks(
        samples,
        _guess_stages,
        "guess",
        "Failed guesses",
        "Every failed guess of a scored episode counts, even in a round that had a pass.",
    )
    by_evaluation = _stage_blocks(
        samples,
        _terminal_stage,
        "evaluation",
        "Unsolved episodes",
        "An episode's stage is the commonest in its last round with guesses; a tie goes to the "
        "earlier stage.",
    )
    return Section(PART, "Failures", by_guess + by_evaluation or [Paragraph("Nothing failed.")])


def diagnosis_section(samples: Sequence[Episodes]) -> list[Section]:
    samples = [sample for sample in samples if any(map(_decisions, sample.scored))]
    if not samples:
        return []
    labels = [sample.label for sample in samples]
    decisions = _shares(samples, _decisions, _DECISIONS)
    recoveries = _shares(samples, _advice_before_recovery, (*_DECISIONS, _NO_DIAGNOSIS))
    worked = {f"Solved after {kind.lower()}": _next_round(samples, kind) for kind in _DECISIONS}
    figures = {
        "All decisions": stacked_figure(labels, decisions, "Decisions (%)"),
        "Before a recovery": stacked_figure(labels, recoveries, "Recoveries (%)"),
    }
    title = "Refine and replace diagnoses"
    note = "The diagnostician makes one decision for each hypothesis. In %, with 95% intervals."
    shares = TableBlock("ts-diagnoses", title, *_counted("Decisions", labels, decisions), note)
    note = (
        "A recovery is an episode first solved in round 2 or 3. A round's diagnosis counts as "
        "replace if it replaced any hypothesis, and as refine if it refined them all. The last two "
        "columns give how often the round after each kind passed. In %, with 95% intervals."
    )
    before = _counted("Recoveries", labels, recoveries | worked)
    recovered = TableBlock("ts-recoveries", "The diagnosis before a recovery", *before, note)
    return [
        Section(PART, "Diagnoses", [ChartBlock("ts-diagnoses", title, figures), shares, recovered])
    ]


def _stage_blocks(
    samples: Sequence[Episodes], sorter: Sorter, unit: str, counted: str, note: str
) -> list[Block]:
    seen = {stage for sample in samples for record in sample.scored for stage in sorter(record)}
    if not seen:
        return []
    name, title = f"ts-failures-by-{unit}", f"Failure stages by {unit}"
    note += " In %, with 95% intervals. A stage at which nothing failed has no column."
    labels, stages = [sample.label for sample in samples], [s for s in _STAGES if s in seen]
    shares = {subset: _shares(some, sorter, _STAGES) for subset, some in by_subset(samples).items()}
    figures = {key: stacked_figure(labels, each, f"{counted} (%)") for key, each in shares.items()}
    overall = next(iter(shares.values()))
    whole = _counted(counted, labels, {stage: overall[stage] for stage in stages})
    blocks: list[Block] = [ChartBlock(name, title, figures), TableBlock(name, title, *whole, note)]
    if parts := subset_rows(samples)[len(samples) :]:
        cut = [sample for _, sample in parts]
        columns, rows = _counted(counted, [s.label for s in cut], _shares(cut, sorter, stages))
        for row, (subset, _) in zip(rows, parts, strict=True):
            row.insert(1, subset)
        columns.insert(1, "Subset")
        blocks.append(
            TableBlock(f"{name}-and-subset", f"{title} and subset", columns, rows, note, True)
        )
    return blocks


def _shares(
    samples: Sequence[Episodes], sorter: Sorter, kinds: Sequence[str]
) -> dict[str, list[Percent]]:
    found = [scores.shares(sample.trials, sorter, kinds) for sample in samples]
    return {kind: [in_percent(each[kind]) for each in found] for kind in kinds}


def _counted(
    counted: str, labels: Sequence[Cell], shares: dict[str, list[Percent]]
) -> tuple[list[str], list[list[Cell]]]:
    """Return columns and rows: the run, how many the first share is out of, and the shares."""
    rows = zip(labels, *shares.values(), strict=True)
    return ["Run", counted, *shares], [[row[0], row[1].counts["of"], *row[1:]] for row in rows]


def _guess_stages(record: TsRecord) -> list[str]:
    judged = (guess.assessment for each in record.rounds for guess in each.guesses)
    return [STAGE_NAMES[stage] for each in judged if each and (stage := each.verdict.stage)]


def _terminal_stage(record: TsRecord) -> list[str]:
    if record.outcome != "wrong":
        return []
    return [STAGE_NAMES[record.terminal_stage] if record.terminal_stage else NO_GUESS]


def _decisions(record: TsRecord) -> list[str]:
    diagnoses = (each.diagnosis for each in record.rounds if each.diagnosis)
    return [branch.decision.title() for diagnosis in diagnoses for branch in diagnosis.branches]


def _advice(failed: Round) -> str:
    decisions = (
        {branch.decision for branch in failed.diagnosis.branches} if failed.diagnosis else ()
    )
    return "Replace" if "replace" in decisions else "Refine" if decisions else _NO_DIAGNOSIS


def _advice_before_recovery(record: TsRecord) -> list[str]:
    if (record.solved_round or 1) == 1:
        return []
    before = [each for each in record.rounds if each.number + 1 == record.solved_round]
    return [_advice(before[0]) if before else _NO_DIAGNOSIS]


def _next_round(samples: Sequence[Episodes], advice: str) -> list[Percent]:
    def passes(record: TsRecord) -> list[bool]:
        return [after.passed for each, after in pairwise(record.rounds) if _advice(each) == advice]

    return [sample.share(passes) for sample in samples]
