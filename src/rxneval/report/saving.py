"""Building a report and saving it where the user asked."""

from contextlib import ExitStack
from pathlib import Path

from rxneval.errors import InputError
from rxneval.report.build import Report, build_report
from rxneval.report.html.page import write_page
from rxneval.report.runs import Runs
from rxneval.support.output import claim_file, claim_folder


def save_report(
    runs: Runs, page: Path | None, tables: Path | None, include_questions: bool = False
) -> tuple[Report, list[str]]:
    """Return the report, and a notice for each kind of view that the page cut short."""
    if page and (page.is_dir() or page.suffix.lower() not in (".html", ".htm")):
        raise InputError(f"The page must be a file that ends in .html, not {page}.")
    report, notices = build_report(runs, include_questions), []
    with ExitStack() as stack:
        if page:
            page_output = stack.enter_context(claim_file(page))
        if tables:
            files = report.table_files()
            claim = claim_folder(tables, "tables", files)
            new = stack.enter_context(stack.enter_context(claim).replacing())
            for name, text in files.items():
                (new / name).write_bytes(text.encode())
        if page:
            with page_output.replacing() as new:
                notices = write_page(report, new / page.name)
    return report, notices
