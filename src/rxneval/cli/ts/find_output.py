"""What `rxneval ts find` prints."""

import json
from collections import Counter
from concurrent.futures import Executor
from pathlib import Path

from rxneval.chem.reaction import Reaction
from rxneval.errors import InputError, UnfinishedError
from rxneval.finder.batch import SUMMARY_FILE, TableSearch
from rxneval.finder.energies import Energies
from rxneval.finder.request import FindRequest
from rxneval.finder.search import FindResult
from rxneval.support.progress import printable

_ROUGH = "GFN2-xTB barriers are rough, often 10 kcal/mol off. Refine with DFT before quoting one."
_REFERENCES = {
    "endpoints": "IRC endpoints",
    "endpoints_with_zpe": "  with ZPE",
    "separated": "separated molecules",
    "separated_with_zpe": "  with ZPE",
}


def describe_result(result: FindResult, problem: FindRequest) -> str:
    state = f"  charge     {problem.reaction.charge}, multiplicity {problem.reaction.multiplicity}"
    if result.energies is None:
        return f"{result.message}\n{state}"
    lines = [
        f"Found a TS, proven by IRC, at {problem.engine.label}.",
        f"  reaction   {'>>'.join(result.endpoints)}",
        state,
        f"  energy     {result.energy_hartree:.6f} Eh",
        f"  imaginary  {result.imaginary_cm1[0]:.0f} cm⁻¹",
        f"  attempts   {result.attempts}, with {result.gradient_calls} gradients",
        *(f"  another TS {each.above_kcal_mol:+.2f} kcal/mol" for each in result.other_conformers),
        "",
        *_energy_table(result.energies),
    ]
    return "\n".join([*lines, "", _ROUGH] if problem.engine.is_gfn2 else lines)


def _energy_table(energies: Energies) -> list[str]:
    lines = [f"  {'kcal/mol, from':<20}{'forward':>9}{'reverse':>9}{'reaction':>10}"]
    for key, title in _REFERENCES.items():
        values = getattr(energies, key)
        cells = [f"{value:.1f}" for _, value in values] if values else ["–"] * 3
        lines.append(f"  {title:<20}{cells[0]:>9}{cells[1]:>9}{cells[2]:>10}")
    return lines


def write_view_of(result: FindResult, reaction: Reaction, folder: Path) -> None:
    from rxneval.report.ts.guess_page import write_view

    if result.guess is not None:
        write_view(result.guess, reaction, result, folder)


def run_table(path: Path, batch: TableSearch, executor: Executor, as_json: bool) -> int:
    """Run a table of reactions, and return the exit status."""
    results, summary = batch.run(path, executor), batch.out / SUMMARY_FILE
    counts = Counter(result.status for result in results)
    if as_json:
        print(json.dumps([result.fields for result in results]))
    else:
        print(printable(f"Found {counts['found']} of {len(results)}. See {summary}."))
        if any(result.problem and result.problem.engine.is_gfn2 for result in results):
            print(_ROUGH)
    if bad := [result.message for result in results if result.status == "bad_input"]:
        others = f" {SUMMARY_FILE} names {len(bad) - 1} more." if len(bad) > 1 else ""
        raise InputError(printable(f"{path}: {bad[0]}{others}"))
    if counts["unfinished"]:
        raise UnfinishedError(f"{counts['unfinished']} were not finished. Run the command again.")
    return 1 if counts["not_found"] else 0
