"""Reading what ORCA prints and writes. Its exit status says nothing, so only markers count."""

import re
from dataclasses import dataclass

from rxneval.chem.formats.xyz import parse_frames
from rxneval.chem.structure import Structure
from rxneval.errors import InputError, UnfinishedError

_DECIMAL = r"-?[0-9]{1,9}\.[0-9]{1,30}"
_CYCLE = re.compile(r"GEOMETRY OPTIMIZATION CYCLE +([0-9]{1,9})\b")
_ENERGY = re.compile(r"^FINAL SINGLE POINT ENERGY +(\S*)", re.MULTILINE)
_FREQUENCY = re.compile(rf" *([0-9]{{1,9}}): +({_DECIMAL}) cm\*\*-1")
_IRC_ROW = re.compile(rf"^ +[0-9]{{1,9}}(?: +{_DECIMAL}){{4}}", re.MULTILINE)
_FRAME_ENERGY = re.compile(rf"\bE +({_DECIMAL})$")
# The first kind would meet every guess. The second belongs to one geometry. "Error termination"
# alone is neither: a missing library and a full disk end in the same way.
_SETUP_ERROR = re.compile(r"INPUT ERROR|Error : multiplicity|Please provide the xtb executables")
_CALCULATION_ERROR = re.compile(
    r"SCF NOT CONVERGED|Self consistent charge iterator did not converge"
)
_CONVERGED = "THE OPTIMIZATION HAS CONVERGED"
_FREQUENCIES = "\nVIBRATIONAL FREQUENCIES"


class UnreadableError(UnfinishedError):
    """ORCA's files are not as we know them, so nothing can be said of the guess."""


@dataclass(frozen=True)
class OrcaOutput:
    """A value is None where the job did not give one."""

    terminated: bool  # normally, which an unconverged job does too
    converged: bool | None  # the optimisation, or both branches of the IRC
    steps: int | None
    energy_hartree: float | None
    wavenumbers_cm1: tuple[float, ...] | None  # all 3N, at the final geometry
    setup_error: str | None
    calculation_error: str | None

    @property
    def imaginary_cm1(self) -> tuple[float, ...] | None:
        found = self.wavenumbers_cm1
        return None if found is None else tuple(each for each in found if each < 0)


def read_output(text: str) -> OrcaOutput:
    converged, steps, final = None, None, text
    if cycles := _CYCLE.findall(text):
        # A block of frequencies before convergence belongs to an earlier geometry.
        _, marker, after = text.rpartition(_CONVERGED)
        converged, steps, final = bool(marker), int(cycles[-1]), after if marker else ""
    elif "FORWARD IRC" in text:
        branches = text.partition("FORWARD IRC")[2].partition("IRC PATH SUMMARY")[0]
        converged = branches.count("THE IRC HAS CONVERGED") == 2
        steps = len(_IRC_ROW.findall(branches))
    energies = _ENERGY.findall(text)
    if energies and not re.fullmatch(_DECIMAL, energies[-1]):
        raise UnreadableError(f"ORCA printed the energy {energies[-1][:30]!r}.")
    return OrcaOutput(
        terminated="****ORCA TERMINATED NORMALLY****" in text,
        converged=converged,
        steps=steps,
        energy_hartree=float(energies[-1]) if energies else None,
        wavenumbers_cm1=_wavenumbers_cm1(final),
        setup_error=_last(_SETUP_ERROR, text),
        calculation_error=_last(_CALCULATION_ERROR, text),
    )


def read_frames(text: str, name: str) -> list[tuple[Structure, float | None]]:
    """Return each frame of one of ORCA's XYZ files, with the energy in Eh that ends its comment."""
    try:
        frames = parse_frames(text, f"ORCA's {name}")
    except InputError as error:
        raise UnreadableError(str(error)) from error
    return [
        (structure, float(energy[1]) if (energy := _FRAME_ENERGY.search(comment)) else None)
        for structure, comment in frames
    ]


def _wavenumbers_cm1(text: str) -> tuple[float, ...] | None:
    _, marker, block = text.rpartition(_FREQUENCIES)
    if not marker:
        return None
    lines = block.partition("NORMAL MODES")[0].splitlines()
    rows = [row for line in lines if (row := _FREQUENCY.match(line))]
    # One lost row could be an imaginary mode.
    if not rows or [int(row[1]) for row in rows] != list(range(len(rows))):
        raise UnreadableError("ORCA's table of frequencies has rows missing.")
    return tuple(float(row[2]) for row in rows)


def _last(pattern: re.Pattern[str], text: str) -> str | None:
    return next(reversed(pattern.findall(text)), None)
