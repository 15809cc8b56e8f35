"""The paper's four ORCA jobs, and then the validator's own matching of the ends."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.reaction import Reaction
from rxneval.chem.structure import Structure
from rxneval.errors import UnfinishedError
from rxneval.qc.endpoints import EndpointMatch
from rxneval.qc.engines.orca.reader import Output, UnreadableError, read_frames, read_output
from rxneval.qc.surface import UnsupportedError
from rxneval.qc.validator import UnmetError, check_guess
from rxneval.qc.verdict import Frame, Stage, Trace, Verdict

_SADDLE = "! XTB OptTS TightOpt\n%geom Calc_Hess true Recalc_Hess 5 MaxIter 200 end"
_FREQUENCIES = "! XTB NumFreq\n%xtb Accuracy 1.0 end"
_IRC = "! XTB IRC\n%irc Direction both HessMode 0 MaxIter 100 end"
_ENDPOINT = "! XTB Opt"
# ORCA and its modules must not outlive us, however we end. Our end closes the pipe that this reads.
_LIFELINE = 'exec 3<&0; (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$0" "$1" </dev/null'


def find_program(path: str) -> Path:
    """Return the full path that ORCA must be called by. With no `path`, look on the PATH."""
    found = shutil.which(Path(path).expanduser() if path else "orca")
    advice = "Name ORCA's program: --engine orca:/path/to/orca"
    if found is None:
        raise UnsupportedError(f"There is no program {path[:200] or 'orca'!r}. {advice}")
    program = Path(found).resolve()
    if not path and not any(program.parent.glob("orca_*")):
        raise UnsupportedError(
            f"{program} has none of ORCA's modules beside it, so it may be the screen reader "
            f"of that name. {advice}"
        )
    return program


def validate_in_orca(
    program: Path, guess: Structure, reaction: Reaction, stereochemistry: bool
) -> Verdict:
    with TemporaryDirectory(prefix="rxneval-orca-") as folder:
        return _Pipeline(program, Path(folder), guess, reaction).run(stereochemistry)


def _run(program: Path, input_name: str, folder: Path) -> str:
    """Return all that ORCA prints."""
    process = subprocess.Popen(
        ["/bin/sh", "-c", _LIFELINE, program, input_name],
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


class _Pipeline:
    def __init__(self, program: Path, folder: Path, guess: Structure, reaction: Reaction) -> None:
        self._program, self._folder, self._guess, self._reaction = program, folder, guess, reaction
        self._stage: Stage = "guess_preparation"
        self._trace = Trace()
        self._saddle: Frame | None = None
        self._imaginary_cm1: tuple[float, ...] = ()

    def run(self, stereochemistry: bool) -> Verdict:
        try:
            check_guess(self._guess)
            saddle = self._optimise()
            self._check_frequencies()
            self._follow_irc(saddle)
            first, second = self._optimise_end("B"), self._optimise_end("F")
        except UnmetError as unmet:
            return self._verdict(self._stage, str(unmet))
        match = EndpointMatch(self._reaction, (first.structure, second.structure), stereochemistry)
        trace = replace(self._trace, ends=(first, second))
        self._trace = trace.reversed() if match.reversed else trace
        stage: Stage | None = None if match.passed else "endpoint_matching"
        return self._verdict(stage, match.explain(), match.smiles())

    def _optimise(self) -> Frame:
        (self._folder / "guess.xyz").write_text(format_xyz(self._guess), encoding="utf-8")
        converged, last = self._optimisation("ts_optimization", "ts", _SADDLE, "guess.xyz")
        self._trace = Trace(optimized=last)
        if not converged:
            raise UnmetError("The saddle search did not converge in 200 steps.")
        self._saddle = last
        return last

    def _check_frequencies(self) -> None:
        output = self._job("frequency", "freq", _FREQUENCIES, "ts.xyz")
        if len(output.wavenumbers_cm1 or ()) != 3 * len(self._guess):
            raise UnreadableError("ORCA did not print a frequency for every coordinate.")
        self._imaginary_cm1 = output.imaginary_cm1 or ()
        if (count := len(self._imaginary_cm1)) != 1:
            raise UnmetError(f"The stationary point has {count} imaginary frequencies, not one.")

    def _follow_irc(self, saddle: Frame) -> None:
        """A branch that runs out of steps still has an end, so convergence is not asked for."""
        self._job("irc", "irc", _IRC, "ts.xyz")
        if not all((self._folder / f"irc_IRC_{side}.xyz").exists() for side in "BF"):
            raise UnreadableError("ORCA's IRC did not give both ends.")
        frames = self._frames("irc_IRC_Full_trj.xyz")
        path = [Frame(each, energy) for each, energy in frames if energy is not None]
        if len(path) < len(frames):
            raise UnreadableError("A point of ORCA's IRC has no energy.")
        top = int(np.argmin([abs(frame.energy_hartree - saddle.energy_hartree) for frame in path]))
        around = path[max(top - 1, 0) : top + 2]
        tangent = around[-1].structure.coordinates_bohr - around[0].structure.coordinates_bohr
        mode = tangent / np.linalg.norm(tangent) if tangent.any() else None
        self._trace = replace(self._trace, imaginary_mode=mode, path=tuple(path), saddle_index=top)

    def _optimise_end(self, side: str) -> Frame:
        name, start = f"end_{side.lower()}", f"irc_IRC_{side}.xyz"
        converged, last = self._optimisation("endpoint_optimization", name, _ENDPOINT, start)
        if not converged:
            raise UnmetError("An endpoint was still changing when its steps ran out.")
        return last

    def _optimisation(self, stage: Stage, name: str, job: str, start: str) -> tuple[bool, Frame]:
        output = self._job(stage, name, job, start)
        if output.converged is None or output.energy_hartree is None:
            raise UnreadableError("ORCA's output shows no optimisation.")
        last, _ = self._frames(f"{name}.xyz")[-1]
        return output.converged, Frame(last, output.energy_hartree)

    def _job(self, stage: Stage, name: str, job: str, start: str) -> Output:
        self._stage = stage
        state = f"{self._reaction.charge} {self._reaction.multiplicity}"
        (self._folder / f"{name}.inp").write_text(f"{job}\n* xyzfile {state} {start}\n", "utf-8")
        text = _run(self._program, f"{name}.inp", self._folder)
        output = read_output(text)
        if output.setup_error:
            raise UnsupportedError(f"ORCA refused {name}.inp: {output.setup_error}.")
        if output.terminated:
            return output
        if output.calculation_error:
            raise UnmetError(f"ORCA failed: {output.calculation_error}.")
        last_words = " ".join(text[-300:].split())
        raise UnfinishedError(f"ORCA stopped in {name}.inp. It last printed: {last_words!r}")

    def _frames(self, name: str) -> list[tuple[Structure, float | None]]:
        if not (file := self._folder / name).exists():
            raise UnreadableError(f"ORCA wrote no {name}.")
        frames = read_frames(file.read_text(encoding="utf-8", errors="replace"), name)
        if any(structure.numbers != self._guess.numbers for structure, _ in frames):
            raise UnreadableError(f"ORCA's {name} has other atoms than the guess.")
        return frames

    def _verdict(self, stage: Stage | None, message: str, ends: tuple[str, ...] = ()) -> Verdict:
        saddle = self._saddle
        return Verdict(
            passed=stage is None,
            stage=stage,
            message=message,
            energy_hartree=saddle.energy_hartree if saddle else None,
            imaginary_cm1=self._imaginary_cm1,
            endpoints=ends,
            ts_xyz=format_xyz(saddle.structure, saddle.comment) if saddle else None,
            trace=self._trace,
        )
