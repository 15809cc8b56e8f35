"""A verdict's geometries as XYZ files that any viewer opens."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from rxneval.chem.formats.xyz import format_xyz
from rxneval.qc.verdict import Frame, Trace, Verdict
from rxneval.support.output import Output, claim_folder

_MODE_FRAMES = 20
_MODE_AMPLITUDE_ANGSTROM = 0.4
STRUCTURE_FILES = (
    "ts.xyz",
    "unconverged.xyz",
    "mode.xyz",
    "irc.xyz",
    "endpoint_[12].xyz",
    "view.html",
)


def claim_structures(
    folder: Path, other_files: Sequence[str] | None, inputs: Sequence[Path | None] = ()
) -> AbstractContextManager[Output]:
    """Lock a folder for a verdict's geometries, its page and `other_files`; see `claim_folder`.

    If `other_files` is None, existing files are not checked until the output is replaced.
    """
    names = None if other_files is None else [*STRUCTURE_FILES, *other_files]
    return claim_folder(folder, "structures", names, inputs=inputs)


def write_structures(verdict: Verdict, folder: Path, max_path_frames: int | None = None) -> None:
    """Write the verdict's geometries, and remove stale ones of stages that it did not reach."""
    trace = verdict.trace
    optimized = _frame_xyz(trace.optimized) if trace.optimized else ""
    ends = [_frame_xyz(end) for end in trace.ends] or ["", ""]
    texts = {
        "ts.xyz": optimized if verdict.ts_xyz else "",
        "unconverged.xyz": "" if verdict.ts_xyz else optimized,
        "mode.xyz": _mode_xyz(trace),
        "irc.xyz": "".join(
            format_xyz(frame.structure, f"{frame.comment} path_angstrom={arc:.4f}")
            for frame, arc in thinned_path(trace, max_path_frames)
        ),
        "endpoint_1.xyz": ends[0],
        "endpoint_2.xyz": ends[1],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        if text:
            (folder / name).write_text(text, encoding="utf-8")
        else:
            (folder / name).unlink(missing_ok=True)


def _frame_xyz(frame: Frame) -> str:
    return format_xyz(frame.structure, frame.comment)


def _mode_xyz(trace: Trace) -> str:
    """Return one period of the imaginary mode, as an animation."""
    if trace.optimized is None or trace.imaginary_mode is None:
        return ""
    saddle = trace.optimized.structure
    amplitudes = _MODE_AMPLITUDE_ANGSTROM * np.sin(
        2 * np.pi * np.arange(_MODE_FRAMES) / _MODE_FRAMES
    )
    return "".join(
        format_xyz(
            saddle.moved_to(saddle.coordinates_angstrom + amplitude * trace.imaginary_mode),
            f"displacement_angstrom={amplitude:.4f}",
        )
        for amplitude in amplitudes
    )


def thinned_path(trace: Trace, max_frames: int | None) -> list[tuple[Frame, float]]:
    """Return evenly spaced frames of the IRC, with their signed distances from the saddle in Å."""
    if not trace.path:
        return []
    coordinates = np.array([frame.structure.coordinates_angstrom for frame in trace.path])
    step_lengths = np.linalg.norm(np.diff(coordinates, axis=0), axis=(1, 2))
    arcs = np.concatenate([[0], np.cumsum(step_lengths)])
    arcs -= arcs[trace.saddle_index]
    selected = list(range(len(arcs)))
    if max_frames is not None and len(arcs) > max_frames:
        targets = np.linspace(arcs[0], arcs[-1], max_frames - 1)
        selected = sorted(
            {trace.saddle_index, *np.abs(arcs - targets[:, None]).argmin(axis=1).tolist()}
        )
    return [(trace.path[i], round(float(arcs[i]), 4)) for i in selected]
