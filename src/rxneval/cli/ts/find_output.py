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

_ZEROS = {"separated": "the separated reactants", "complex": "the lowest reactant complex"}
_REFERENCES = {
    "endpoints": "IRC endpoints",
    "endpoints_with_zpe": "  with ZPE",
    "separated": "separated molecules",
    "separated_with_zpe": "  with ZPE",
}
_LOG_EVERY_SECONDS = 15


class _ShownProgress(SearchProgress):
    """One line that is rewritten on a terminal, or a line now and then in a log."""

    def __init__(self, status: Status | None) -> None:
        super().__init__()
        self.stage, self._status, self._logged = "starting", status, time.monotonic()

    def report(self, stage: str) -> None:
        super().report(stage)
        if self._status:
            self._status.update(Text(printable(self.stage)))
        elif time.monotonic() - self._logged > _LOG_EVERY_SECONDS:
            self._logged = time.monotonic()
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
        yield _ShownProgress(status)


@contextmanager
def _interruptible() -> Iterator[None]:
    """Raise `KeyboardInterrupt` on SIGTERM, and on every Ctrl-C.

    RDKit catches SIGINT during its long calls, gives up that call, and tells nobody. So SIGINT is
    blocked, here and in the threads to come, and one thread passes it on as SIGTERM.
    """
    main, is_over = threading.get_ident(), threading.Event()

    def pass_on() -> None:
        while signal.sigwait([signal.SIGINT]) and not is_over.is_set():
            signal.pthread_kill(main, signal.SIGTERM)

    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    listener = threading.Thread(target=pass_on, daemon=True)
    listener.start()
    try:
        yield
    finally:
        is_over.set()
        signal.pthread_kill(listener.ident or main, signal.SIGINT)
        listener.join()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGTERM, handler)


def describe_result(result: SearchResult) -> str:
    lines = _route_lines(result) if result.profile else _step_lines(result)
    if result.stepwise and result.stepwise.profile:
        lines += ["", "The search also met an intermediate.", *_route_lines(result.stepwise)]
    return "\n".join(lines)


def _step_lines(result: SearchResult) -> list[str]:
    state = f"  charge     {result.charge}, multiplicity {result.multiplicity}"
    notes = [_wrapped(note) for note in result.notes]
    if not result.passed:
        return [result.message, state, *_unrefined_lines(result), *notes]
    lines = [f"Found a TS, {_proof(result)}.", f"  reaction   {'>>'.join(result.endpoints)}"]
    details = [
        f"  energy     {result.energy_hartree:.6f} Eh",
        f"  imaginary  {result.imaginary_cm1[0]:.0f} cm⁻¹"
        + (f", at {result.unrefined.level}" if result.unrefined else ""),
        f"  attempts   {result.attempts}, with {result.gradient_calls} gradients",
        *(f"  another TS {each.above_kcal_mol:+.2f} kcal/mol" for each in result.other_conformers),
    ]
    if result.energies is None:  # it was interrupted
        return [*lines, state, *notes, *details]
    lines += [
        f"  forms      {', '.join(result.bonds_formed) or 'no bond'}",
        f"  breaks     {', '.join(result.bonds_broken) or 'no bond'}",
        *_isotope_lines(result),
        state,
        *_barrier_lines(result, f"from {_zero(result)}"),
        *notes,
        *_stereoisomers(result),
        "",
        f"  {'kcal/mol, from':<20}{'forward':>9}{'reverse':>9}{'reaction':>10}",
    ]
    for key, title in _REFERENCES.items():
        values = getattr(result.energies, key)
        cells = [f"{value:z.1f}" for _, value in values] if values else ["–"] * 3
        if values or not result.unrefined:
            lines.append(f"  {title:<20}{cells[0]:>9}{cells[1]:>9}{cells[2]:>10}")
    return [*lines, "", *details]


def _route_lines(route: SearchResult) -> list[str]:
    return [
        f"Found a route of {len(route.steps)} steps, each {_proof(route)}.",
        f"  charge     {route.charge}, multiplicity {route.multiplicity}",
        *_barrier_lines(route, "overall"),
        *(_wrapped(note) for note in route.notes),
        "",
        *_profile_lines(route),
    ]


def _profile_lines(route: SearchResult) -> list[str]:
    lines = [f"  {'ΔE':>6} {'ΔG':>6}  kcal/mol, from {_zero(route)}"]
    for point in route.profile:
        remark = "limits the rate" if point.name == f"TS {route.limiting_step}" else point.smiles
        energies = f"{_number(point.energy_kcal_mol)} {_number(point.free_energy_kcal_mol)}"
        lines.append(f"  {energies}  {point.name:<15} {remark}".rstrip())
    return lines


def _proof(result: SearchResult) -> str:
    if result.unrefined:
        return f"proven by IRC at {result.unrefined.level}, and refined at {result.level}"
    return f"proven by IRC, at {result.level}"


def _zero(result: SearchResult) -> str:
    is_alone = result.zero == "separated" and len(result.reactants) == 1
    return "the reactant's lowest conformer" if is_alone else _ZEROS[result.zero or "separated"]


def _barrier_lines(result: SearchResult, remark: str) -> list[str]:
    return [
        f"  ΔE‡ {_number(result.barrier_kcal_mol)}   ΔE {_number(result.reaction_energy_kcal_mol)}"
        f"   kcal/mol, {remark}",
        f"  ΔG‡ {_number(result.free_energy_barrier_kcal_mol)}   "
        f"ΔG {_number(result.reaction_free_energy_kcal_mol)}   "
        f"at {result.temperature_kelvin:g} K and {'1 M' if result.solvent else '1 atm'}",
        *_unrefined_lines(result),
    ]


def _unrefined_lines(result: SearchResult) -> list[str]:
    if not (before := result.unrefined):
        return []
    values = {
        "ΔE‡": before.barrier_kcal_mol,
        "ΔE": before.reaction_energy_kcal_mol,
        "ΔG‡": before.free_energy_barrier_kcal_mol,
        "ΔG": before.reaction_free_energy_kcal_mol,
    }
    cells = ", ".join(f"{name} {_number(value).strip()}" for name, value in values.items())
    return [f"  unrefined  {cells}, at {before.level}"]


def _isotope_lines(result: SearchResult) -> list[str]:
    lowest = result.stereoisomers[0]
    saddle = parse_xyz(lowest.ts_xyz)
    labels = [f"{saddle.label(atom)} = {mass}" for atom, mass in enumerate(lowest.isotopes) if mass]
    return [f"  isotopes   {', '.join(labels)}"] if labels else []


def _stereoisomers(result: SearchResult) -> list[str]:
    if len(isomers := result.stereoisomers) < 2:
        return []
    free = [b for each in isomers if (b := each.free_energy_barrier_kcal_mol) is not None]
    ratios = [""] * len(isomers)
    # Paths compete only if they start from one stereoisomer.
    starts = {up_to_mirror_image(each.endpoints[0]) for each in isomers}
    rivals = result.unrefined.stereoisomers if result.unrefined else isomers
    # A low TS that was lost in the refinement might have taken any share.
    has_all = len(free) >= sum(each.above_kcal_mol <= ISOMER_WINDOW_KCAL_MOL for each in rivals)
    if len(starts) == 1 and has_all and len(free) == len(isomers) and result.temperature_kelvin:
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


def describe_table(results: Sequence[RowResult], out: Path) -> str:
    found = {each.name: each.result for each in results if each.result and each.result.passed}
    lines = [f"Found {len(found)} of {len(results)}. See {out / SUMMARY_FILE}."]
    if found:
        lines.append(f"  {'ΔE‡':>6} {'ΔG‡':>6}  charge  multiplicity  kelvin  (kcal/mol)")
    for each in results:
        stepwise = each.result.stepwise if each.result else None
        for result, suffix in (each.result, ""), (stepwise, ", stepwise"):
            if result and result.passed:
                lines.append(_row_line(each.name + suffix, result))
    for competition in competitions(results):
        lines += _competition_lines(competition)
    for names, route in chained_routes(results):
        barrier = _number(route.free_energy_barrier_kcal_mol).strip()
        lines += ["", f"The route {' → '.join(names)} has an overall ΔG‡ of {barrier}."]
        lines += _profile_lines(route)
    errors = [note for note in ERRORS if any(note in each.notes for each in found.values())]
    if errors:
        lines += ["", *errors]
    return "\n".join(map(printable, lines))


def _row_line(name: str, result: SearchResult) -> str:
    barriers = f"{_number(result.barrier_kcal_mol)} {_number(result.free_energy_barrier_kcal_mol)}"
    state = f"{result.charge:6}  {result.multiplicity:12}  {result.temperature_kelvin:6g}"
    line = f"  {barriers}  {state}  {name}"
    has_own_note = any(note not in ERRORS for note in result.notes)
    return f"{line}  (see its message)" if has_own_note else line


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
