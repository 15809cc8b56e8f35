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
from rxneval.qc.engines.orca.reader import OrcaOutput, UnreadableError, read_frames, read_output
from rxneval.qc.protocol import Protocol
from rxneval.qc.surface import UnsupportedError
from rxneval.qc.validator import Pipeline, UnmetError
from rxneval.qc.verdict import Frame, Trace, Verdict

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
    program: Path, guess: Structure, reaction: Reaction, protocol: Protocol
) -> Verdict:
    with TemporaryDirectory(prefix="rxneval-orca-") as folder:
        return _InOrca(program, Path(folder), reaction, protocol).run(guess, reaction)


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


class _InOrca(Pipeline):
    def __init__(self, program: Path, folder: Path, reaction: Reaction, protocol: Protocol) -> None:
        super().__init__(protocol)
        self._implementations.add("orca")
        self._program, self._folder, self._reaction = program, folder, reaction

    def _optimise(self, guess: Structure) -> bool:
        self._guess = guess
        (self._folder / "guess.xyz").write_text(format_xyz(guess), encoding="utf-8")
        converged, self._saddle = self._optimisation("ts", _SADDLE, "guess.xyz")
        self._trace = Trace(optimized=self._saddle)
        return converged

    def _frequencies(self) -> tuple[float, ...]:
        output = self._job("freq", _FREQUENCIES, "ts.xyz")
        if len(output.wavenumbers_cm1 or ()) != 3 * len(self._guess):
            raise UnreadableError("ORCA did not print a frequency for every coordinate.")
        return output.imaginary_cm1 or ()

    def _follow_branches(self) -> None:
        """A branch that runs out of steps still has an end, so convergence is not asked for."""
        self._job("irc", _IRC, "ts.xyz")
        if not all((self._folder / f"irc_IRC_{side}.xyz").exists() for side in "BF"):
            raise UnreadableError("ORCA's IRC did not give both ends.")
        frames = self._frames("irc_IRC_Full_trj.xyz")
        path = [Frame(each, energy) for each, energy in frames if energy is not None]
        if len(path) < len(frames):
            raise UnreadableError("A point of ORCA's IRC has no energy.")
        top = int(np.argmin([abs(f.energy_hartree - self._saddle.energy_hartree) for f in path]))
        around = path[max(top - 1, 0) : top + 2]
        tangent = around[-1].structure.coordinates_bohr - around[0].structure.coordinates_bohr
        mode = tangent / np.linalg.norm(tangent) if tangent.any() else None
        self._trace = replace(self._trace, imaginary_mode=mode, path=tuple(path), saddle_index=top)
        self._enter("endpoint_optimization")
        self._trace = replace(self._trace, ends=tuple(map(self._optimise_end, "BF")))

    def _optimise_end(self, side: str) -> Frame:
        name, start = f"end_{side.lower()}", f"irc_IRC_{side}.xyz"
        converged, last = self._optimisation(name, _ENDPOINT, start)
        if not converged:
            raise UnmetError("An endpoint was still changing when its steps ran out.")
        return last

    def _optimisation(self, name: str, job: str, start: str) -> tuple[bool, Frame]:
        output = self._job(name, job, start)
        if output.converged is None or output.energy_hartree is None:
            raise UnreadableError("ORCA's output shows no optimisation.")
        last, _ = self._frames(f"{name}.xyz")[-1]
        return output.converged, Frame(last, output.energy_hartree)

    def _job(self, name: str, job: str, start: str) -> OrcaOutput:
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
