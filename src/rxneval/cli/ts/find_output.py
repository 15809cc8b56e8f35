"""What `rxneval ts find` prints."""

import json
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path
from textwrap import wrap

from rxneval.chem.stereo import up_to_mirror_image
from rxneval.errors import InputError, UnfinishedError
from rxneval.finder.notes import METAL_ERROR, ORGANIC_ERROR
from rxneval.finder.result import SearchResult
from rxneval.finder.tables import (
    SUMMARY_FILE,
    RowResult,
    TableSearch,
    competitions,
    shares_percent,
    summary_rows,
)
from rxneval.support.progress import printable

_ZEROS = {"separated": "the separated reactants", "complex": "the lowest reactant complex"}
_REFERENCES = {
    "endpoints": "IRC endpoints",
    "endpoints_with_zpe": "  with ZPE",
    "separated": "separated molecules",
    "separated_with_zpe": "  with ZPE",
}
_ERRORS = ORGANIC_ERROR, METAL_ERROR


def describe_result(result: SearchResult) -> str:
    state = f"  charge     {result.charge}, multiplicity {result.multiplicity}"
    if result.energies is None or result.zero is None:
        return f"{result.message}\n{state}"
    is_alone = result.zero == "separated" and len(result.reactants) == 1
    zero = "the reactant's lowest conformer" if is_alone else _ZEROS[result.zero]
    lines = [
        f"Found a TS, proven by IRC, at {result.level}.",
        f"  reaction   {'>>'.join(result.endpoints)}",
        f"  forms      {', '.join(result.bonds_formed) or 'no bond'}",
        f"  breaks     {', '.join(result.bonds_broken) or 'no bond'}",
        state,
        f"  ΔE‡ {_number(result.barrier_kcal_mol)}   ΔE {_number(result.reaction_energy_kcal_mol)}"
        f"   kcal/mol, from {zero}",
        f"  ΔG‡ {_number(result.free_energy_barrier_kcal_mol)}   "
        f"ΔG {_number(result.reaction_free_energy_kcal_mol)}   "
        f"at {result.temperature_kelvin:g} K and {'1 M' if result.solvent else '1 atm'}",
        *(_wrapped(note) for note in result.notes),
        *_stereoisomers(result),
        "",
        f"  {'kcal/mol, from':<20}{'forward':>9}{'reverse':>9}{'reaction':>10}",
    ]
    for key, title in _REFERENCES.items():
        values = getattr(result.energies, key)
        cells = [f"{value:z.1f}" for _, value in values] if values else ["–"] * 3
        lines.append(f"  {title:<20}{cells[0]:>9}{cells[1]:>9}{cells[2]:>10}")
    lines += [
        "",
        f"  energy     {result.energy_hartree:.6f} Eh",
        f"  imaginary  {result.imaginary_cm1[0]:.0f} cm⁻¹",
        f"  attempts   {result.attempts}, with {result.gradient_calls} gradients",
        *(f"  another TS {each.above_kcal_mol:+.2f} kcal/mol" for each in result.other_conformers),
    ]
    return "\n".join(lines)


def _stereoisomers(result: SearchResult) -> list[str]:
    if len(isomers := result.stereoisomers) < 2:
        return []
    free = [b for each in isomers if (b := each.free_energy_barrier_kcal_mol) is not None]
    ratios = [""] * len(isomers)
    # Paths compete only if they start from one stereoisomer.
    starts = {up_to_mirror_image(each.endpoints[0]) for each in isomers}
    if len(starts) == 1 and len(free) == len(isomers) and result.temperature_kelvin:
        ratios = [f"{share:.1f}%" for share in shares_percent(free, result.temperature_kelvin)]
    return [
        "",
        f"  {'ΔE‡':>6} {'ΔG‡':>6} {'ratio' * bool(ratios[0]):>6}  stereoisomer or mirror image",
        *(
            f"  {_number(each.barrier_kcal_mol)} {_number(each.free_energy_barrier_kcal_mol)} "
            f"{ratio:>6}  {'>>'.join(each.endpoints)}"
            for each, ratio in zip(isomers, ratios, strict=True)
        ),
    ]


def _number(kcal_mol: float | None) -> str:
    return f"{'–':>6}" if kcal_mol is None else f"{kcal_mol:z6.1f}"


def _wrapped(note: str) -> str:
    lines = wrap(note, 87, break_long_words=False, break_on_hyphens=False)
    return "  note       " + f"\n{'':13}".join(lines)


def run_table(path: Path, batch: TableSearch, executor: Executor, as_json: bool) -> int:
    """Run a table of reactions, and return the exit status."""
    results = batch.run(path, executor)
    counts = Counter(result.status for result in results)
    if as_json:
        print(json.dumps(summary_rows(results)))
    else:
        found = f"Found {counts['found']} of {len(results)}. See {batch.out / SUMMARY_FILE}."
        print("\n".join(map(printable, [found, *_table_lines(results)])))
    if bad := [result.message for result in results if result.status == "bad_input"]:
        others = f" {SUMMARY_FILE} names {len(bad) - 1} more." if len(bad) > 1 else ""
        raise InputError(printable(f"{path}: {bad[0]}{others}"))
    if counts["unfinished"]:
        raise UnfinishedError(f"{counts['unfinished']} were not finished. Run the command again.")
    return 1 if counts["not_found"] else 0


def _table_lines(results: Sequence[RowResult]) -> list[str]:
    found = {each.row.name: each.result for each in results if each.result and each.result.passed}
    lines = [f"  {'ΔE‡':>6} {'ΔG‡':>6}  charge  multiplicity  (kcal/mol)"] * bool(found)
    for name, each in found.items():
        barriers = f"{_number(each.barrier_kcal_mol)} {_number(each.free_energy_barrier_kcal_mol)}"
        has_note = any(note not in _ERRORS for note in each.notes)
        state = f"{each.charge:6}  {each.multiplicity:12}"
        lines.append(f"  {barriers}  {state}  {name}{'  (see its message)' * has_note}")
    for group in competitions(results):
        names = " : ".join(each.name for each in group)
        ratio = " : ".join(f"{each.percent:.1f}" for each in group)
        lines.append(f"{names} = {ratio} at {found[group[0].name].temperature_kelvin:g} K")
    return lines + [note for note in _ERRORS if any(note in each.notes for each in found.values())]
