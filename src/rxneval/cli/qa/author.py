"""`rxneval qa figures`, `build`, `audit`, `review` and `export`."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rxneval import defaults
from rxneval.cli.options import JsonFlag
from rxneval.cli.run import options as shared
from rxneval.cli.run.output import print_estimate
from rxneval.errors import InputError, UnfinishedError

if TYPE_CHECKING:
    from rxneval.authoring.audit.auditing import Audit
    from rxneval.qa.sets.questions import Language

app = typer.Typer()

DraftArgument = Annotated[
    Path, typer.Argument(metavar="DRAFT", help="A draft, or one article's folder.")
]
LanguageChoice = Literal["en", "zh", "both"]
_LISTED_FINDINGS = 20  # of each check


def _languages(choice: LanguageChoice) -> "tuple[Language, ...]":
    return ("en", "zh") if choice == "both" else (choice,)


def _print_escaped(text: str) -> None:
    from rxneval.support.progress import printable

    print(printable(text))


@app.command()
def figures(
    article: Annotated[
        Path, typer.Argument(metavar="ARTICLE.pdf", help="A PDF with text, not a scan.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the PNG files.")],
    as_json: JsonFlag = False,
) -> None:
    """Crop each scheme, figure and table of an article, with its caption and footnotes."""
    from rxneval.authoring.figures.crops import crop_figures
    from rxneval.support.output import claim_folder

    with claim_folder(out, "figures", []) as output, output.replacing() as folder:
        crops = crop_figures(article, folder)
    if as_json:
        print(
            json.dumps(
                [crop.model_dump() | {"image": str(out.absolute() / crop.image)} for crop in crops]
            )
        )
        return
    for figure in crops:
        _print_escaped(f"page {figure.page:>3}  {figure.label:<10}  {out / figure.image}")
    print(f"Cropped {len(crops)}." if crops else "No captioned scheme, figure or table was found.")


@app.command()
@shared.with_flags(shared.model_flags)
def build(
    *,
    pdfs: Annotated[
        list[Path], typer.Argument(metavar="PDF", help="Articles, or folders of them.")
    ],
    model: Annotated[str, typer.Option(metavar="NAME", help="The model, as PROVIDER/NAME.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The draft's folder. Rerun to resume.")],
    limit: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Only the first N figures or articles, as a pilot."),
    ] = None,
    blind_check: Annotated[
        bool,
        typer.Option(
            help="Ask each question without its figure. Rewrite it if the answer is right."
        ),
    ] = True,
    rounds: Annotated[
        int,
        typer.Option(
            min=0,
            max=10,
            metavar="N",
            help="The most rewrites of a question. With 0, it is only flagged.",
        ),
    ] = defaults.REWRITE_ROUNDS,
    blind_model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The model for the blind check.", show_default="--model"),
    ] = None,
    blind_price: Annotated[
        str | None, typer.Option(metavar="IN,OUT", help="Like --price, for --blind-model.")
    ] = None,
    dry_run: shared.DryRunFlag = False,
    flags: shared.Flags,
    as_json: JsonFlag = False,
) -> None:
    """Have a model propose SF-QA and FD-QA questions about articles, as a draft to review."""
    from rxneval.authoring.proposing import building
    from rxneval.models.spending import describe_spending
    from rxneval.support.parsing import parse

    if blind_model and not blind_check:
        raise InputError("--blind-model cannot be used with --no-blind-check. Give one of them.")
    if blind_price and blind_model in (None, model):
        raise InputError("--blind-price is for a --blind-model that is not --model. Use --price.")
    check_options = {"model": blind_model, "price": blind_price, "rounds": rounds}
    check = parse(building.BlindCheck, check_options, "Options") if blind_check else None
    options = shared.model_options(flags)
    if dry_run:
        print_estimate(building.estimate_build(pdfs, out, model, options, limit, check), as_json)
        return
    built = building.build(pdfs, out, model, options, limit, check)
    if as_json:
        print(built.model_dump_json())
    elif built.articles:
        print(f"Articles: {built.articles}. Figures: {built.figures}, of which ", end="")
        print(f"{built.without_reaction} show no reaction. Still to do: {built.remaining}.")
        print(f"Questions: {built.sfqa} SF-QA and {built.fdqa} FD-QA.")
        if blind_check:
            print(f"Rewrites of questions that were answered blind: {built.rewritten}. ", end="")
            print(f"Still answered blind, and flagged: {built.answered_blind}.")
        if built.no_blind_answer:
            print(f"Warning: {built.no_blind_answer} questions passed the blind check ", end="")
            print("only because the model gave no answer that could be read.")
        print(f"Spent: {describe_spending(built.spent)}.")
        _print_escaped(f"Draft: {out}. Open it with rxneval qa review.")
    if built.stopped or built.failures:
        failed = f"{len(built.failures)} failed. The same command tries them again."
        raise UnfinishedError(built.stopped or failed)
    if built.bad_files:
        raise InputError(f"Skipped {len(built.bad_files)} of the PDFs. {built.bad_files[0]}")


@app.command()
@shared.with_flags(shared.model_flags)
def audit(
    *,
    data: Annotated[
        str, typer.Argument(metavar="DIR", help='A draft, a question set, or "official".')
    ],
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Also ask this model without the figures.")
    ] = None,
    lang: Annotated[LanguageChoice, typer.Option(help="The language to ask --model in.")] = "both",
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Ask --model only the first N questions.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The folder for --model's replies.", show_default="DIR/audit"
        ),
    ] = None,
    dry_run: shared.DryRunFlag = False,
    flags: shared.Flags,
    as_json: JsonFlag = False,
) -> None:
    """Check questions for errors and for shortcuts. Exits with 1 if any has an error."""
    from rxneval.authoring.audit import auditing

    if not model and (dry_run or limit or out or lang != "both"):
        raise InputError("--dry-run, --lang, --limit and --out need --model.")
    target = auditing.Target.load(data)
    test = None
    if model:
        test = target.blind_test(model, shared.model_options(flags), _languages(lang), limit, out)
    if test and dry_run:
        print_estimate(test.estimate(), as_json)
        return
    result = auditing.audit(target, test)
    if as_json:
        print(result.model_dump_json())
    else:
        _print_audit(result)
    blind = result.blind
    if blind and blind.asked < blind.total:
        left = f"{blind.total - blind.asked} were not asked. The same command tries them again."
        raise UnfinishedError(blind.stopped or left)
    raise typer.Exit(1 if result.errors else 0)


def _print_audit(result: "Audit") -> None:
    counts: Counter[str] = Counter()
    for finding in sorted(result.findings, key=lambda finding: finding.severity):
        counts[finding.check] += 1
        if counts[finding.check] <= _LISTED_FINDINGS:
            where = f"{finding.question}: " if finding.question else ""
            _print_escaped(f"{finding.severity} ({finding.check}) {where}{finding.message}")
    for check, count in counts.items():
        if count > _LISTED_FINDINGS:
            print(f"... and {count - _LISTED_FINDINGS} more ({check}). --json lists them all.")
    for balance in result.balance:
        letters = ", ".join(f"{letter} {count}" for letter, count in balance.letters.items())
        longest = balance.habits[0]
        print(
            f"{balance.task} {balance.language}: keys {letters}; the longest option is right in "
            f"{longest.right} of {longest.questions} (chance: {longest.expected:.1f})."
        )
    blind = result.blind
    if blind:
        _print_escaped(
            f"Without the figure or article, {blind.model} got {blind.right_at_first} of "
            f"{blind.asked} right at the first try, gave no answer to {blind.unanswered}, and got "
            f"{blind.always_right} right at every try."
        )
    print(f"Questions: {result.questions}. Errors: {result.errors}. Warnings: {result.warnings}.")


@app.command()
def review(
    draft: DraftArgument,
    reviewer: Annotated[
        str, typer.Option(metavar="NAME", help="Your name.", show_default="the page asks")
    ] = "",
    port: Annotated[
        int,
        typer.Option(min=0, max=65535, metavar="N", help="The page's port. 0 picks a free one."),
    ] = 8765,
    browser: Annotated[bool, typer.Option(help="Open the page in a web browser.")] = True,
) -> None:
    """Accept, edit, reject and write questions on a local web page."""
    import webbrowser

    from rxneval.authoring.review.server import serve

    def announce(address: str) -> None:
        print(f"Reviewing at {address} (Ctrl-C stops; every change is already saved)", flush=True)
        if browser:
            webbrowser.open(address)

    serve(draft, port, reviewer, announce)


@app.command()
def export(
    draft: DraftArgument,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The set's folder. An earlier export is replaced.")
    ],
    include_unreviewed: Annotated[
        bool,
        typer.Option(
            "--include-unreviewed", help="Also export questions that are not yet reviewed."
        ),
    ] = False,
    lang: Annotated[LanguageChoice, typer.Option(help="The languages to write.")] = "both",
    licence: Annotated[
        str, typer.Option(metavar="NAME", help="The questions' licence, such as cc-by-4.0.")
    ] = "",
    as_json: JsonFlag = False,
) -> None:
    """Write a draft's accepted questions as a set for `run sfqa|fdqa --data DIR`."""
    from rxneval.authoring import export as exporting

    result = exporting.export(
        draft, out, _languages(lang), with_unreviewed=include_unreviewed, licence=licence
    )
    if as_json:
        print(result.model_dump_json())
        return
    _print_escaped(f"Wrote {result.sfqa} SF-QA and {result.fdqa} FD-QA questions to {out}.")
    if result.unreviewed:
        print(f"No person has reviewed {result.unreviewed} of them.")
    if result.left_out:
        print(f"Left out: {', '.join(f'{n} {why}' for why, n in result.left_out.items())}.")
