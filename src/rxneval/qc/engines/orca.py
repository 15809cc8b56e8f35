"""The paper's four ORCA jobs, and then the validator's own matching of the ends.

ORCA's exit status does not show whether a job worked, so its output is read. This engine is
experimental: it has been tested only on recorded outputs.
"""

import re
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rxneval.chem.formats.xyz import format_xyz, parse_frames
from rxneval.chem.reaction import Reaction
from rxneval.chem.structure import Structure
from rxneval.errors import InputError, UnfinishedError
from rxneval.qc.protocol import Protocol
from rxneval.qc.surface import UnsupportedError
from rxneval.qc.validator import Pipeline, StageFailedError
from rxneval.qc.verdict import Frame, Trace, Verdict

_DECIMAL = r"-?[0-9]{1,9}\.[0-9]{1,30}"
_CYCLE = re.compile(r"GEOMETRY OPTIMIZATION CYCLE +([0-9]{1,9})\b")
_ENERGY = re.compile(r"^FINAL SINGLE POINT ENERGY +(\S*)", re.MULTILINE)
_FREQUENCY = re.compile(rf" *([0-9]{{1,9}}): +({_DECIMAL}) cm\*\*-1")
_IRC_ROW = re.compile(rf"^ +[0-9]{{1,9}}(?: +{_DECIMAL}){{4}}", re.MULTILINE)
_FRAME_ENERGY = re.compile(rf"\bE +({_DECIMAL})$")
# A set-up error would happen with every guess, and a calculation error depends on the geometry.
# "Error termination" alone is neither: a missing library or a full disk ends in the same way.
_SETUP_ERROR = re.compile(r"INPUT ERROR|Error : multiplicity|Please provide the xtb executables")
_CALCULATION_ERROR = re.compile(
    r"SCF NOT CONVERGED|Self consistent charge iterator did not converge"
)
_CONVERGED = "THE OPTIMIZATION HAS CONVERGED"
_FREQUENCIES_HEADING = "\nVIBRATIONAL FREQUENCIES"


class UnreadableError(UnfinishedError):
    """ORCA's files have an unexpected form, so the guess cannot be judged."""


@dataclass(frozen=True)
class OrcaOutput:
    """What one ORCA job printed. A value is None if the job did not give one."""

    terminated: bool  # "terminated normally", which an unconverged job also does
    converged: bool | None  # the optimisation, or both branches of the IRC
    steps: int | None
    energy_hartree: float | None
    wavenumbers_cm1: tuple[float, ...] | None  # all 3N, at the final geometry
    setup_error: str | None
    calculation_error: str | None

    @property
    def imaginary_cm1(self) -> tuple[float, ...] | None:
        if self.wavenumbers_cm1 is None:
            return None
        return tuple(wavenumber for wavenumber in self.wavenumbers_cm1 if wavenumber < 0)


def read_output(text: str) -> OrcaOutput:
    """Parse the output of one ORCA job. Raises UnreadableError if it is damaged."""
    converged, steps = None, None
    final_section = text
    cycles = _CYCLE.findall(text)
    if cycles:
        _, marker, after_marker = text.rpartition(_CONVERGED)
        converged, steps = bool(marker), int(cycles[-1])
        # Frequencies that are printed before convergence belong to an earlier geometry.
        final_section = after_marker if converged else ""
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
        wavenumbers_cm1=_wavenumbers_cm1(final_section),
        setup_error=_last_match(_SETUP_ERROR, text),
        calculation_error=_last_match(_CALCULATION_ERROR, text),
    )


def read_frames(text: str, name: str) -> list[tuple[Structure, float | None]]:
    """Return each frame of one of ORCA's XYZ files, with the energy in Eh that ends its comment."""
    try:
        frames = parse_frames(text, f"ORCA's {name}")
    except InputError as error:
        raise UnreadableError(str(error)) from error
    return [(structure, _energy_in_comment(comment)) for structure, comment in frames]


def _energy_in_comment(comment: str) -> float | None:
    match = _FRAME_ENERGY.search(comment)
    return float(match[1]) if match else None


def _wavenumbers_cm1(text: str) -> tuple[float, ...] | None:
    _, marker, block = text.rpartition(_FREQUENCIES_HEADING)
    if not marker:
        return None
    lines = block.partition("NORMAL MODES")[0].splitlines()
    rows = [match for match in map(_FREQUENCY.match, lines) if match]
    # One lost row could be an imaginary mode.
    if not rows or [int(row[1]) for row in rows] != list(range(len(rows))):
        raise UnreadableError("ORCA's table of frequencies has rows missing.")
    return tuple(float(row[2]) for row in rows)


def _last_match(pattern: re.Pattern[str], text: str) -> str | None:
    matches = pattern.findall(text)
    return matches[-1] if matches else None


_SADDLE = "! XTB OptTS TightOpt\n%geom Calc_Hess true Recalc_Hess 5 MaxIter 200 end"
_FREQUENCIES = "! XTB NumFreq\n%xtb Accuracy 1.0 end"
_IRC = "! XTB IRC\n%irc Direction both HessMode 0 MaxIter 100 end"
_ENDPOINT = "! XTB Opt"
# A shell script that kills ORCA and its modules when our process ends, for any reason. It waits on
# a pipe from us, which the system closes at that moment.
_KILL_WITH_PARENT = (
    'exec 3<&0; (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$0" "$1" </dev/null'
)


def find_program(path: str) -> Path:
    """Return the full path that ORCA must be called by. With no `path`, look on the PATH."""
    location = shutil.which(Path(path).expanduser() if path else "orca")
    advice = "Name ORCA's program: --engine orca:/path/to/orca"
    if location is None:
        raise UnsupportedError(f"There is no program {path[:200] or 'orca'!r}. {advice}")
    program = Path(location).resolve()
    if not path and not any(program.parent.glob("orca_*")):
        raise UnsupportedError(
            f"{program} has none of ORCA's modules beside it, so it may be the screen reader "
            f"of that name. {advice}"
        )
    return program


def validate_in_orca(
    program: Path, guess: Structure, reaction: Reaction, protocol: Protocol
) -> Verdict:
    """Return the verdict of ORCA's four jobs, which run in a temporary folder."""
    with TemporaryDirectory(prefix="rxneval-orca-") as folder:
        return _OrcaPipeline(program, Path(folder), reaction, protocol).run(guess, reaction)


def _run(program: Path, input_name: str, folder: Path) -> str:
    """Return all that ORCA prints."""
    process = subprocess.Popen(
        ["/bin/sh", "-c", _KILL_WITH_PARENT, program, input_name],
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    )
    with process:
        assert process.stdout is not None
        return process.stdout.read()


class _OrcaPipeline(Pipeline):
    def __init__(self, program: Path, folder: Path, reaction: Reaction, protocol: Protocol) -> None:
        super().__init__(protocol)
        self._implementations.add("orca")
        self._program, self._folder, self._reaction = program, folder, reaction

    def _optimise(self, guess: Structure) -> bool:
        self._guess = guess
        (self._folder / "guess.xyz").write_text(format_xyz(guess), encoding="utf-8")
        converged, self._saddle = self._run_optimisation("ts", _SADDLE, "guess.xyz")
        self._trace = Trace(optimized=self._saddle)
        return converged

    def _frequencies(self) -> tuple[float, ...]:
        output = self._run_job("freq", _FREQUENCIES, "ts.xyz")
        if len(output.wavenumbers_cm1 or ()) != 3 * len(self._guess):
            raise UnreadableError("ORCA did not print a frequency for every coordinate.")
        return output.imaginary_cm1 or ()

    def _follow_branches(self) -> None:
        """Run the IRC. It need not converge: a branch that runs out of steps still has an end."""
        self._run_job("irc", _IRC, "ts.xyz")
        if not all((self._folder / f"irc_IRC_{side}.xyz").exists() for side in "BF"):
            raise UnreadableError("ORCA's IRC did not give both ends.")
        frames = self._read_frames("irc_IRC_Full_trj.xyz")
        path = [Frame(structure, energy) for structure, energy in frames if energy is not None]
        if len(path) < len(frames):
            raise UnreadableError("A point of ORCA's IRC has no energy.")
        saddle_index = int(
            np.argmin([abs(f.energy_hartree - self._saddle.energy_hartree) for f in path])
        )
        near_saddle = path[max(saddle_index - 1, 0) : saddle_index + 2]
        tangent = (
            near_saddle[-1].structure.coordinates_bohr - near_saddle[0].structure.coordinates_bohr
        )
        mode = tangent / np.linalg.norm(tangent) if tangent.any() else None
        self._trace = replace(
            self._trace, imaginary_mode=mode, path=tuple(path), saddle_index=saddle_index
        )
        self._begin_stage("endpoint_optimization")
        self._trace = replace(self._trace, ends=tuple(map(self._optimise_end, "BF")))

    def _optimise_end(self, side: str) -> Frame:
        name, start = f"end_{side.lower()}", f"irc_IRC_{side}.xyz"
        converged, last = self._run_optimisation(name, _ENDPOINT, start)
        if not converged:
            raise StageFailedError("An endpoint was still changing when its steps ran out.")
        return last

    def _run_optimisation(self, name: str, job: str, start: str) -> tuple[bool, Frame]:
        output = self._run_job(name, job, start)
        if output.converged is None or output.energy_hartree is None:
            raise UnreadableError("ORCA's output shows no optimisation.")
        last, _ = self._read_frames(f"{name}.xyz")[-1]
        return output.converged, Frame(last, output.energy_hartree)

    def _run_job(self, name: str, job: str, start: str) -> OrcaOutput:
        state = f"{self._reaction.charge} {self._reaction.multiplicity}"
        (self._folder / f"{name}.inp").write_text(f"{job}\n* xyzfile {state} {start}\n", "utf-8")
        text = _run(self._program, f"{name}.inp", self._folder)
        output = read_output(text)
        if output.setup_error:
            raise UnsupportedError(f"ORCA refused {name}.inp: {output.setup_error}.")
        if output.terminated:
            return output
        if output.calculation_error:
            raise StageFailedError(f"ORCA failed: {output.calculation_error}.")
        output_tail = " ".join(text[-300:].split())
        raise UnfinishedError(f"ORCA stopped in {name}.inp. It last printed: {output_tail!r}")

    def _read_frames(self, name: str) -> list[tuple[Structure, float | None]]:
        file = self._folder / name
        if not file.exists():
            raise UnreadableError(f"ORCA wrote no {name}.")
        frames = read_frames(file.read_text(encoding="utf-8", errors="replace"), name)
        if any(structure.numbers != self._guess.numbers for structure, _ in frames):
            raise UnreadableError(f"ORCA's {name} has other atoms than the guess.")
        return frames
