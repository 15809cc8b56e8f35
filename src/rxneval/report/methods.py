"""What was run, and a methods paragraph for each exam, written from the runs' own records."""

from collections.abc import Iterable, Sequence
from typing import Any

from rxneval.qa.exam import MAX_TOOL_CALLS, MAX_TURNS
from rxneval.qa.sets.questions import LANGUAGE_NAMES
from rxneval.qa.sets.selection import describe_left_out
from rxneval.report.document import Block, Cell, Paragraph, Section, TableBlock
from rxneval.report.labels import (
    HASH_CHARACTERS,
    IMPORTED,
    OWN_PROMPTS,
    data_name,
    describe_data,
    describe_settings,
    exam_settings,
    sampling,
)
from rxneval.report.published import RXNBENCH, TSBENCH, reasons_not_comparable
from rxneval.report.runs import TASK_NAMES, Run
from rxneval.report.samples import exam_key, grouped
from rxneval.runs.records import RunInfo
from rxneval.support.wording import counted, listed
from rxneval.ts.exam import FINDER, WINDOW_KCAL_MOL, Budget
from rxneval.ts.problems import SUBSETS
from rxneval.ts.stored import budget_of, exam_of

PART = "About"

_PHRASES = {
    ("protocol", "paper"): "The optimiser followed the paper's settings.",
    ("protocol", "fast"): "The optimiser used rxneval's fast protocol, which computes fewer "
    "Hessians than the paper's and has the same pass criteria.",
    ("start", "aligned"): "Each episode started from the reactant end of the reference path.",
    ("start", "scrambled"): "Each episode started from a new conformer in a random pose.",
    ("feedback", "diagnosis"): "After a failed round a model received the verdicts and a "
    "diagnosis written by the same model.",
    ("feedback", "verdict"): "After a failed round a model received the verdicts alone.",
    ("feedback", "none"): "After a failed round a model was told only that nothing had passed.",
}
_HARNESS_PHRASES = {
    ("feedback", "diagnosis"): "After a failed round a model received the verdicts and the "
    "measurements behind them.",
}
_PAIRING = (
    "Differences between runs are paired on the items that both scored, with Agresti–Min intervals "
    "using a cluster-robust variance."
)
_NOT_FOR_THE_FINDER = "budget", "rounds", "guesses", "feedback", "start"
_QA_RULES = {
    "sfqa": "Each question has one figure and one right option of four.",
    "fdqa": "Each question is about a whole article, and only the exact set of letters is right.",
    "written": "Each question was asked without its options. The structure "
    "that the model wrote was correct if it was the same molecule, with its stereochemistry.",
}

AnyRuns = Sequence[Run[Any]]


def about_sections(runs: AnyRuns) -> list[Section]:
    """Return the methods paragraphs, and the table of what was run."""
    paragraphs: list[Block] = []
    for group in grouped(runs, exam_key):
        exam = _ts_exam(group) if group[0].info.task == "ts" else _qa_exam(group)
        sentences = [*exam, *_statistics(group)]
        if sum(run.info.task == group[0].info.task for run in runs) > 1:
            sentences.append(_PAIRING)
        paragraphs.append(Paragraph(" ".join(sentences), to_copy=True))
    return [Section(PART, "Methods", paragraphs), Section(PART, "Runs", [_run_table(runs)])]


def _ts_exam(runs: AnyRuns) -> Iterable[str]:
    info = runs[0].info
    subsets = [item.groups["subset"] for item in info.items]
    sizes = listed(f"{subsets.count(name)} {name}" for name in SUBSETS if name in subsets)
    sizes = sizes if len(set(subsets)) > 1 else f"all {subsets[0]}"
    times = "once" if info.repeats == 1 else f"{info.repeats} times"
    yield (
        f"We evaluated {_models(runs)} on {counted(len(subsets), 'reaction')} ({sizes}) of the "
        f"“{data_name(info)}” set, {times} each, with {_software(runs)}, which reimplements the "
        f"task of {TSBENCH}."
    )
    if any(run.info.model != FINDER for run in runs):
        budget = budget_of(info)
        yield (
            f"The exam was “{exam_of(info)}”. An episode allowed {_describe_budget(budget)}, "
            "built by editing the reactant's geometry."
        )
    if any(run.info.model == FINDER for run in runs):
        yield (
            "The finder is a reference that uses no model. It was given the reaction's SMILES "
            "alone, and has no budget and no rounds."
        )
    others = exam_settings(info)
    engine = others.pop("engine", None) or "GFN2-xTB"
    yield (
        f"A guess passed if it optimised with {engine} to a saddle with exactly one imaginary "
        "frequency, whose IRC ended, after optimisation, at the bond graphs of the reactant and "
        "the product."
    )
    if others.pop("criterion", None) == "lowest":
        yield (
            "The ends also had to be the marked stereoisomers, up to a mirror image, and the "
            f"saddle at most {WINDOW_KCAL_MOL:g} kcal/mol above the lowest one known."
        )
    else:
        yield "Stereochemistry was ignored."
    if "engine" in info.settings:
        yield (
            "The reactions were screened with rxneval's own GFN2-xTB validator, so some may have "
            "no such saddle with this engine."
        )
    ignored = {
        "feedback": budget_of(info).rounds == 1 or all(run.is_built_in for run in runs),
        "start": all(run.info.model == FINDER for run in runs),
    }
    phrases = _PHRASES
    if others.pop("harness", None):
        yield "The model played through MCP in another harness, with no limit on its turns."
        phrases = _PHRASES | _HARNESS_PHRASES
    for (key, value), phrase in phrases.items():
        if others.get(key) == value:
            del others[key]
            if not ignored.get(key):
                yield phrase
    if others.pop("compact", None):
        yield "The model was given the compact prompt, with no rules of the editor and no advice."
    for described_above in ("subset", "rounds", "guesses"):
        others.pop(described_above, None)
    yield from _other_settings(others)
    yield (
        "The reactions, prompts and software differ from the paper's, so the scores are not "
        "comparable with its own."
    )


def _describe_budget(budget: Budget) -> str:
    guesses = f"up to {budget.guesses_per_round} transition-state guesses"
    if budget.guesses_per_round == 1:
        guesses = "one transition-state guess"
    return guesses if budget.rounds == 1 else f"{budget.rounds} rounds of {guesses}"


def _qa_exam(runs: AnyRuns) -> Iterable[str]:
    info = runs[0].info
    asked = [item.groups["language"] for item in info.items]
    sizes = listed(
        f"{asked.count(code):,} in {name}" for code, name in LANGUAGE_NAMES.items() if code in asked
    )
    kind = {"unknown": "user-supplied"}.get(data_name(info), data_name(info))
    others = exam_settings(info)
    rules = _QA_RULES["written" if others.pop("written", None) else info.task]
    yield (
        f"We evaluated {_models(runs)} on {len(asked):,} {kind} {TASK_NAMES[info.task]} questions "
        f"({sizes}) with {_software(runs)}, following {RXNBENCH}. {rules}"
    )
    if info.data and info.data.left_out:
        yield f"Of the set's questions, we left out {describe_left_out(info.data.left_out)}."
    dpi, pages = others.pop("dpi", None), others.pop("max_pages", None)
    if others.pop("blind", None):
        yield "As a control, the figure or article was not shown."
    elif info.task == "fdqa" and dpi:
        yield f"{f'The first {pages} pages' if pages else 'All pages'} were shown at {dpi} dpi."
    if others.pop("tools", None):
        yield (
            f"A model could call rxneval's reading tools, such as zoom, up to {MAX_TOOL_CALLS} "
            f"times in {MAX_TURNS} turns for a question."
        )
    if others.pop(IMPORTED, None):
        yield "The replies were collected with another harness, and only scored with rxneval."
    others.pop("judge", None)
    yield from _answer_extraction(runs)
    yield from _other_settings(others)
    if reasons := dict.fromkeys(reason for run in runs for reason in reasons_not_comparable(run)):
        yield f"The scores are not comparable with the paper's ({'; '.join(reasons)})."


def _answer_extraction(runs: AnyRuns) -> Iterable[str]:
    info = runs[0].info
    if judge := info.settings.get("judge"):
        if judge == info.model:
            judge = "each evaluated model itself" if len(runs) > 1 else f"{judge} itself"
        shares = listed(_judged_share(run, is_named=len(runs) > 1) for run in runs)
        yield (
            f"Answers were read by fixed rules, or failing those by {judge}, which was shown the "
            f"text of the question and the reply but not the key. The judge read {shares}."
        )
    else:
        yield "Answers were read by fixed rules alone."
    if info.exam_version == 1:
        yield "A refusal, or a reply with no answer that could be read, counted as wrong."
    else:
        yield (
            "A refusal, a reply with no answer, or one cut off before it stated an answer counted "
            "as wrong. A reply that could not be read was not scored."
        )


def _judged_share(run: Run[Any], is_named: bool) -> str:
    readers = [record.read_by for _, record in run.trials if record]
    share = f" ({readers.count('judge') / len(readers):.1%})" if readers else ""
    whose = f" of {run.label.name}" if is_named else ""
    return f"{readers.count('judge'):,} of the {len(readers):,} scored replies{whose}{share}"


def _statistics(runs: AnyRuns) -> Iterable[str]:
    unit = {"ts": "reaction", "sfqa": "figure", "fdqa": "article"}[runs[0].info.task]
    total = sum(run.summary.total for run in runs)
    not_scored = sum(run.summary.not_scored for run in runs)
    not_run = sum(
        evaluation.id not in run.records for run in runs for evaluation in run.info.evaluations
    )
    causes = {
        "had not been run": not_run,
        "could not be scored for reasons outside the model": not_scored - not_run,
    }
    if not_scored:
        counts = listed(f"{count:,} {cause}" for cause, count in causes.items() if count)
        yield f"Of {total:,} evaluations, {counts}; they are left out of the denominators."
    else:
        yield "Every evaluation was scored."
    if unchecked := [run.label.name for run in runs if run.info.is_unchecked]:
        yield (
            f"The server was not checked (--no-check) for {listed(unchecked)}, "
            "so dropped images, cut prompts or misplaced answers may have counted as wrong."
        )
    yield (
        "Intervals are 95% Wilson intervals, with the sample size divided by the design effect of "
        f"clustering by {unit}."
    )


def _other_settings(settings: dict[str, Any]) -> list[str]:
    described = describe_settings(settings)
    return [f"Further settings: {', '.join(described)}."] if described else []


def _models(runs: AnyRuns) -> str:
    def described(info: RunInfo, built_in: bool) -> str:
        if built_in:
            return f"the built-in “{info.model}”"
        facts = [info.model] if info.name else []
        if info.served_models:
            facts.append(f"served as {listed(info.served_models)}")
        facts += describe_settings(sampling(info))
        return (info.name or info.model) + (f" ({', '.join(facts)})" if facts else "")

    return listed(described(run.info, run.is_built_in) for run in runs)


def _software(runs: AnyRuns) -> str:
    info = runs[0].info
    names = ("rxneval", "tblite") if info.task == "ts" else ("rxneval",)
    starts = [start for run in runs for start in run.info.invocations]
    versions = {
        name: sorted({start.packages[name] for start in starts if name in start.packages})
        for name in names
    }
    facts = [f"exam version {info.exam_version}"]
    if "data" in info.hashes:
        facts.append(f"data {info.hashes['data'][:HASH_CHARACTERS]}")
    if versions.get("tblite"):
        facts += _tblite_facts(runs, f"tblite {listed(versions['tblite'])}")
    return " ".join(filter(None, ["rxneval", listed(versions["rxneval"]), f"({', '.join(facts)})"]))


def _tblite_facts(runs: AnyRuns, tblite: str) -> list[str]:
    """Return what tblite was used for, according to the verdicts."""
    programs: set[str] = set()
    for run in runs:
        for record in run.records.values():
            for assessment in record.assessments:
                if assessment.verdict.implementation:
                    programs.update(assessment.verdict.implementation.split(" and "))
    if "rxneval" in programs:
        return [f"its own GFN2-xTB engine, with {tblite} for the parameters and as a fallback"]
    if "tblite" in programs:
        return [f"{tblite} as the engine"]
    # With no guess, or in an old run, no verdict names a program.
    return [] if programs else [f"{tblite} installed"]


def _run_table(runs: AnyRuns) -> TableBlock:
    rows: list[list[Cell]] = []
    for run in runs:
        info = run.info
        days = sorted({f"{start.started_at:%Y-%m-%d}" for start in info.invocations})
        unused = _NOT_FOR_THE_FINDER if info.model == FINDER else ()
        settings = {name: value for name, value in info.settings.items() if name not in unused}
        if isinstance(prompts := settings.pop("prompts", None), dict) and prompts:
            settings[OWN_PROMPTS] = listed(prompts)  # their text may contain private examples
        rows.append(
            [
                run.label,
                TASK_NAMES[info.task],
                ", ".join(info.served_models) or info.model,
                describe_data(info),
                info.exam_version,
                ", ".join(describe_settings(settings)),
                " to ".join(dict.fromkeys(days[:1] + days[-1:])),
                run.summary.usage.total_tokens,
            ]
        )
    columns = ["Run", "Task", "Model", "Data", "Exam version", "Settings", "Started", "Tokens"]
    return TableBlock("runs", "What was run", columns, rows, long=True)
