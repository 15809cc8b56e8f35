"""What `rxneval ts find` prints."""

import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from textwrap import wrap

from rich.console import Console
from rich.status import Status
from rich.text import Text

from rxneval.chem.formats.xyz import parse_xyz
from rxneval.chem.stereo import up_to_mirror_image
from rxneval.finder.notes import ERRORS
from rxneval.finder.progress import SearchProgress
from rxneval.finder.refinement import ISOMER_WINDOW_KCAL_MOL
from rxneval.finder.result import SearchResult
from rxneval.finder.selectivity import Competition, shares_percent
from rxneval.finder.summary import RowResult, caveats, chained_routes, competitions
from rxneval.finder.tables import SUMMARY_FILE
from rxneval.support.progress import notify, printable

_ZERO_DESCRIPTIONS = {
    "separated": "the separated reactants",
    "complex": "the lowest reactant complex",
}
_ENERGY_ROW_TITLES = {
    "endpoints": "IRC endpoints",
    "endpoints_with_zpe": "  with ZPE",
    "separated": "separated molecules",
    "separated_with_zpe": "  with ZPE",
}
_LOG_EVERY_SECONDS = 15


class _ProgressDisplay(SearchProgress):
    """One line that is rewritten on a terminal, or an occasional line in a log."""

    def __init__(self, status: Status | None) -> None:
        super().__init__()
        self.stage, self._status, self._last_log_time = "starting", status, time.monotonic()

    def report(self, stage: str) -> None:
        super().report(stage)
        if self._status:
            self._status.update(Text(printable(self.stage)))
        elif time.monotonic() - self._last_log_time > _LOG_EVERY_SECONDS:
            self._last_log_time = time.monotonic()
            notify(self.stage)


@contextmanager
def shown_progress() -> Iterator[SearchProgress]:
    """Show a search's stages on standard error. Meanwhile SIGTERM acts as Ctrl-C does."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.enter_context(_interruptible())
        status = None
        if sys.stderr.isatty():
            status = stack.enter_context(Console(stderr=True).status("starting"))
        yield _ProgressDisplay(status)


@contextmanager
def _interruptible() -> Iterator[None]:
    """Raise `KeyboardInterrupt` on SIGTERM, and on every Ctrl-C.

    RDKit catches SIGINT during its long calls, and silently abandons the call. So SIGINT is
    blocked in this thread and in new ones, and one thread forwards it as SIGTERM.
    """
    main, finished = threading.get_ident(), threading.Event()

    def forward_sigint() -> None:
        while signal.sigwait([signal.SIGINT]) and not finished.is_set():
            signal.pthread_kill(main, signal.SIGTERM)

    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    listener = threading.Thread(target=forward_sigint, daemon=True)
    listener.start()
    try:
        yield
    finally:
        finished.set()
        signal.pthread_kill(listener.ident or main, signal.SIGINT)
        listener.join()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGTERM, handler)


def describe_result(result: SearchResult) -> str:
    """Return the text that `ts find` prints for one reaction or route."""
    lines = _route_lines(result) if result.profile else _step_lines(result)
    if result.stepwise and result.stepwise.profile:
        lines += ["", "The search also met an intermediate.", *_route_lines(result.stepwise)]
    return "\n".join(lines)


def _step_lines(result: SearchResult) -> list[str]:
    state = f"  charge     {result.charge}, multiplicity {result.multiplicity}"
    notes = [_note_lines(note) for note in result.notes]
    if not result.passed:
        return [result.message, state, *_unrefined_lines(result), *notes]
    lines = [
        f"Found a TS, {_describe_level(result)}.",
        f"  reaction   {'>>'.join(result.endpoints)}",
    ]
    imaginary = f"  imaginary  {result.imaginary_cm1[0]:.0f} cm⁻¹"
    if result.bias == "hill":
        imaginary += ", estimated from the refinement's gradients"
    elif result.unrefined:
        imaginary += f", at {result.unrefined.level}"
    details = [
        f"  energy     {result.energy_hartree:.6f} Eh",
        imaginary,
        f"  attempts   {result.attempts}, with {result.gradient_calls} gradients",
        *(
            f"  another TS {conformer.above_kcal_mol:+.2f} kcal/mol"
            for conformer in result.other_conformers
        ),
    ]
    if result.energies is None:  # it was interrupted
        return [*lines, state, *notes, *details]
    lines += [
        f"  forms      {', '.join(result.bonds_formed) or 'no bond'}",
        f"  breaks     {', '.join(result.bonds_broken) or 'no bond'}",
        *_isotope_lines(result),
        state,
        *_barrier_lines(result, f"from {_describe_zero(result)}"),
        *notes,
        *_stereoisomer_lines(result),
        "",
        f"  {'kcal/mol, from':<20}{'forward':>9}{'reverse':>9}{'reaction':>10}",
    ]
    for key, title in _ENERGY_ROW_TITLES.items():
        values = getattr(result.energies, key)
        cells = [f"{value:z.1f}" for _, value in values] if values else ["–"] * 3
        if values or not result.unrefined:
            lines.append(f"  {title:<20}{cells[0]:>9}{cells[1]:>9}{cells[2]:>10}")
    return [*lines, "", *details]


def _route_lines(route: SearchResult) -> list[str]:
    which_steps = (
        "each" if all(step.passed for step in route.steps) else "one with no barrier, and one"
    )
    return [
        f"Found a route of {len(route.steps)} steps, {which_steps} {_describe_level(route)}.",
        f"  charge     {route.charge}, multiplicity {route.multiplicity}",
        *_barrier_lines(route, "overall"),
        *(_note_lines(note) for note in route.notes),
        "",
        *_profile_lines(route),
    ]


def _profile_lines(route: SearchResult) -> list[str]:
    lines = [f"  {'ΔE':>6} {'ΔG':>6}  kcal/mol, from {_describe_zero(route)}"]
    for point in route.profile:
        remark = "limits the rate" if point.name == f"TS {route.limiting_step}" else point.smiles
        energies = f"{_cell(point.energy_kcal_mol)} {_cell(point.free_energy_kcal_mol)}"
        lines.append(f"  {energies}  {point.name:<15} {remark}".rstrip())
    return lines


def _describe_level(result: SearchResult) -> str:
    biases = {step.bias for step in result.steps or [result]}
    if "hill" in biases:
        return f"with no IRC, and refined at {result.level}"
    if "held_protons" in biases:
        return f"with protons held in its IRC, and refined at {result.level}"
    if result.unrefined:
        return f"proven by IRC at {result.unrefined.level}, and refined at {result.level}"
    return f"proven by IRC, at {result.level}"


def _describe_zero(result: SearchResult) -> str:
    is_one_molecule = result.zero == "separated" and len(result.reactants) == 1
    return (
        "the reactant's lowest conformer"
        if is_one_molecule
        else _ZERO_DESCRIPTIONS[result.zero or "separated"]
    )


def _barrier_lines(result: SearchResult, remark: str) -> list[str]:
    return [
        f"  ΔE‡ {_cell(result.barrier_kcal_mol)}   ΔE {_cell(result.reaction_energy_kcal_mol)}"
        f"   kcal/mol, {remark}",
        f"  ΔG‡ {_cell(result.free_energy_barrier_kcal_mol)}   "
        f"ΔG {_cell(result.reaction_free_energy_kcal_mol)}   "
        f"at {result.temperature_kelvin:g} K and {'1 M' if result.solvent else '1 atm'}",
        *_unrefined_lines(result),
    ]


def _unrefined_lines(result: SearchResult) -> list[str]:
    unrefined = result.unrefined
    if not unrefined:
        return []
    lines = []
    if result.geometry_level:
        lines.append(
            f"  geometries {result.geometry_level}, loosely converged; "
            f"thermal terms {unrefined.level}"
        )
    if not unrefined.passed:
        return [*lines, f"  unrefined  no TS, at {unrefined.level}"]
    values = {
        "ΔE‡": unrefined.barrier_kcal_mol,
        "ΔE": unrefined.reaction_energy_kcal_mol,
        "ΔG‡": unrefined.free_energy_barrier_kcal_mol,
        "ΔG": unrefined.reaction_free_energy_kcal_mol,
    }
    cells = ", ".join(f"{name} {_cell(value).strip()}" for name, value in values.items())
    return [*lines, f"  unrefined  {cells}, at {unrefined.level}"]


def _isotope_lines(result: SearchResult) -> list[str]:
    lowest = result.stereoisomers[0]
    saddle = parse_xyz(lowest.ts_xyz)
    labels = [f"{saddle.label(atom)} = {mass}" for atom, mass in enumerate(lowest.isotopes) if mass]
    return [f"  isotopes   {', '.join(labels)}"] if labels else []


def _stereoisomer_lines(result: SearchResult) -> list[str]:
    isomers = result.stereoisomers
    if len(isomers) < 2:
        return []
    barriers = [isomer.free_energy_barrier_kcal_mol for isomer in isomers]
    free = [barrier for barrier in barriers if barrier is not None]
    ratios = [""] * len(isomers)
    # Paths compete only if they start from one stereoisomer.
    starts = {up_to_mirror_image(isomer.endpoints[0]) for isomer in isomers}
    competing = result.unrefined.stereoisomers if result.unrefined else isomers
    # The search's own TSs were others, so it is unknown whether any were lost.
    if result.bias:
        competing, free = isomers, []
    # A low TS that was lost in the refinement might have taken any share.
    has_all_low_isomers = len(free) >= sum(
        isomer.above_kcal_mol <= ISOMER_WINDOW_KCAL_MOL for isomer in competing
    )
    if (
        len(starts) == 1
        and has_all_low_isomers
        and len(free) == len(isomers)
        and result.temperature_kelvin
    ):
        ratios = [f"{share:.1f}%" for share in shares_percent(free, result.temperature_kelvin)]
    return [
        "",
        f"  {'ΔE‡':>6} {'ΔG‡':>6} {'ratio' if ratios[0] else '':>6}  stereoisomer or mirror image",
        *(
            f"  {_cell(isomer.barrier_kcal_mol)} {_cell(isomer.free_energy_barrier_kcal_mol)} "
            f"{ratio:>6}  {'>>'.join(isomer.endpoints)}"
            for isomer, ratio in zip(isomers, ratios, strict=True)
        ),
    ]


def _cell(kcal_mol: float | None) -> str:
    """Return an energy as a table cell of six characters."""
    return f"{'–':>6}" if kcal_mol is None else f"{kcal_mol:z6.1f}"


def _note_lines(note: str) -> str:
    lines = wrap(note, 87, break_long_words=False, break_on_hyphens=False)
    return "  note       " + f"\n{'':13}".join(lines)


def describe_table(results: Sequence[RowResult], out: Path) -> str:
    """Return the text that `ts find` prints for a table of reactions."""
    passed = {row.name: row.result for row in results if row.result and row.result.passed}
    lines = [f"Found {len(passed)} of {len(results)}. See {out / SUMMARY_FILE}."]
    if passed:
        lines.append(f"  {'ΔE‡':>6} {'ΔG‡':>6}  charge  multiplicity  kelvin  (kcal/mol)")
    for row in results:
        stepwise = row.result.stepwise if row.result else None
        for result, suffix in (row.result, ""), (stepwise, ", stepwise"):
            if result and result.passed:
                lines.append(_row_line(row.name + suffix, result))
    for competition in competitions(results):
        lines += _competition_lines(competition)
    for names, route in chained_routes(results):
        barrier = _cell(route.free_energy_barrier_kcal_mol).strip()
        lines += ["", f"The route {' → '.join(names)} has an overall ΔG‡ of {barrier}."]
        lines += _profile_lines(route)
    errors = [note for note in ERRORS if any(note in result.notes for result in passed.values())]
    if errors:
        lines += ["", *errors]
    return "\n".join(map(printable, lines))


def _row_line(name: str, result: SearchResult) -> str:
    barriers = f"{_cell(result.barrier_kcal_mol)} {_cell(result.free_energy_barrier_kcal_mol)}"
    state = f"{result.charge:6}  {result.multiplicity:12}  {result.temperature_kelvin:6g}"
    line = f"  {barriers}  {state}  {name}"
    has_specific_note = any(note not in ERRORS for note in result.notes)
    return f"{line}  (see its message)" if has_specific_note else line


def _competition_lines(competition: Competition) -> list[str]:
    if competition.example is None:
        return []
    lines = [""]
    if len(competition.above_kcal_mol) > 1:
        gaps = ", ".join(f"{name} {gap:+.1f}" for name, gap in competition.above_kcal_mol.items())
        lines.append(f"ΔΔG‡ in kcal/mol: {gaps}")
    for shares in competition.ratios_percent:
        ratio = " : ".join(f"{share:.1f}" for share in shares.values())
        lines.append(
            f"{' : '.join(shares)} = {ratio} at {competition.example.temperature_kelvin:g} K"
        )
    for name, first in competition.same_product_as.items():
        lines.append(f"{name} has the product of {first}, which counts once.")
    return [*lines, *caveats(competition)]
