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

# Returns the category of each of a record's guesses or diagnoses, or of the record itself.
Categoriser = Callable[[TsRecord], Sequence[str]]


def failure_section(samples: Sequence[Episodes]) -> Section:
    """Return the stages at which guesses and episodes failed."""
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
    blocks = by_guess + by_evaluation
    return Section(PART, "Failures", blocks or [Paragraph("Nothing failed.")])


def diagnosis_section(samples: Sequence[Episodes]) -> list[Section]:
    """Return the refine and replace decisions and what followed them, if there were any."""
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
    shares = TableBlock("ts-diagnoses", title, *_share_table("Decisions", labels, decisions), note)
    note = (
        "A recovery is an episode first solved in round 2 or 3. A round's diagnosis counts as "
        "replace if it replaced any hypothesis, and as refine if it refined them all. The last two "
        "columns give how often the round after each kind passed. In %, with 95% intervals."
    )
    before = _share_table("Recoveries", labels, recoveries | worked)
    recovered = TableBlock("ts-recoveries", "The diagnosis before a recovery", *before, note)
    return [
        Section(PART, "Diagnoses", [ChartBlock("ts-diagnoses", title, figures), shares, recovered])
    ]


def _stage_blocks(
    samples: Sequence[Episodes], categorise: Categoriser, unit: str, counted: str, note: str
) -> list[Block]:
    seen = {stage for sample in samples for record in sample.scored for stage in categorise(record)}
    if not seen:
        return []
    name, title = f"ts-failures-by-{unit}", f"Failure stages by {unit}"
    note += " In %, with 95% intervals. A stage at which nothing failed has no column."
    labels, stages = (
        [sample.label for sample in samples],
        [stage for stage in _STAGES if stage in seen],
    )
    shares = {
        subset: _shares(subset_samples, categorise, _STAGES)
        for subset, subset_samples in by_subset(samples).items()
    }
    figures = {
        key: stacked_figure(labels, subset_shares, f"{counted} (%)")
        for key, subset_shares in shares.items()
    }
    overall = next(iter(shares.values()))
    whole = _share_table(counted, labels, {stage: overall[stage] for stage in stages})
    blocks: list[Block] = [ChartBlock(name, title, figures), TableBlock(name, title, *whole, note)]
    if parts := subset_rows(samples)[len(samples) :]:
        part_samples = [sample for _, sample in parts]
        columns, rows = _share_table(
            counted,
            [sample.label for sample in part_samples],
            _shares(part_samples, categorise, stages),
        )
        for row, (subset, _) in zip(rows, parts, strict=True):
            row.insert(1, subset)
        columns.insert(1, "Subset")
        blocks.append(
            TableBlock(f"{name}-and-subset", f"{title} and subset", columns, rows, note, True)
        )
    return blocks


def _shares(
    samples: Sequence[Episodes], categorise: Categoriser, kinds: Sequence[str]
) -> dict[str, list[Percent]]:
    by_sample = [scores.shares(sample.trials, categorise, kinds) for sample in samples]
    return {kind: [in_percent(shares[kind]) for shares in by_sample] for kind in kinds}


def _share_table(
    counted: str, labels: Sequence[Cell], shares: dict[str, list[Percent]]
) -> tuple[list[str], list[list[Cell]]]:
    """Return columns and rows: the run, how many the first share is out of, and the shares."""
    rows = zip(labels, *shares.values(), strict=True)
    return ["Run", counted, *shares], [[row[0], row[1].counts["of"], *row[1:]] for row in rows]


def _guess_stages(record: TsRecord) -> list[str]:
    stages = []
    for played in record.rounds:
        for guess in played.guesses:
            if guess.assessment and guess.assessment.verdict.stage:
                stages.append(STAGE_NAMES[guess.assessment.verdict.stage])
    return stages


def _terminal_stage(record: TsRecord) -> list[str]:
    if record.outcome != "wrong":
        return []
    return [STAGE_NAMES[record.terminal_stage] if record.terminal_stage else NO_GUESS]


def _decisions(record: TsRecord) -> list[str]:
    diagnoses = (played.diagnosis for played in record.rounds if played.diagnosis)
    return [branch.decision.title() for diagnosis in diagnoses for branch in diagnosis.branches]


def _advice(failed: Round) -> str:
    if not failed.diagnosis or not failed.diagnosis.branches:
        return _NO_DIAGNOSIS
    decisions = {branch.decision for branch in failed.diagnosis.branches}
    return "Replace" if "replace" in decisions else "Refine"


def _advice_before_recovery(record: TsRecord) -> list[str]:
    if (record.solved_round or 1) == 1:
        return []
    before = [played for played in record.rounds if played.number + 1 == record.solved_round]
    return [_advice(before[0]) if before else _NO_DIAGNOSIS]


def _next_round(samples: Sequence[Episodes], advice: str) -> list[Percent]:
    def passes(record: TsRecord) -> list[bool]:
        return [
            after.passed for before, after in pairwise(record.rounds) if _advice(before) == advice
        ]

    return [sample.share(passes) for sample in samples]
