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
    folder: Path, more: Sequence[str] | None, inputs: Sequence[Path | None] = ()
) -> AbstractContextManager[Output]:
    """Claim a folder for a verdict's geometries, its view and `more`. None checks nothing yet."""
    names = None if more is None else [*STRUCTURE_FILES, *more]
    return claim_folder(folder, "structures", names, inputs=inputs)


def write_structures(verdict: Verdict, folder: Path, max_path_frames: int | None = None) -> None:
    """Write what the validation reached, and remove what an earlier one left in its place."""
    trace = verdict.trace
    optimized = _text(trace.optimized) if trace.optimized else ""
    ends = [_text(end) for end in trace.ends] or ["", ""]
    texts = {
        "ts.xyz": optimized if verdict.ts_xyz else "",
        "unconverged.xyz": "" if verdict.ts_xyz else optimized,
        "mode.xyz": _mode_text(trace),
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


def _text(frame: Frame) -> str:
    return format_xyz(frame.structure, frame.comment)


def _mode_text(trace: Trace) -> str:
    """Return one period of the imaginary mode, as an animation."""
    if trace.optimized is None or trace.imaginary_mode is None:
        return ""
    saddle = trace.optimized.structure
    swings = _MODE_AMPLITUDE_ANGSTROM * np.sin(2 * np.pi * np.arange(_MODE_FRAMES) / _MODE_FRAMES)
    return "".join(
        format_xyz(
            saddle.moved_to(saddle.coordinates_angstrom + swing * trace.imaginary_mode),
            f"displacement_angstrom={swing:.4f}",
        )
        for swing in swings
    )


def thinned_path(trace: Trace, max_frames: int | None) -> list[tuple[Frame, float]]:
    """Return evenly spaced frames of the IRC, each with its ångströms from the saddle."""
    if not trace.path:
        return []
    coordinates = np.array([frame.structure.coordinates_angstrom for frame in trace.path])
    moves = np.linalg.norm(np.diff(coordinates, axis=0), axis=(1, 2))
    arcs = np.concatenate([[0], np.cumsum(moves)])
    arcs -= arcs[trace.saddle_index]
    kept = list(range(len(arcs)))
    if max_frames is not None and len(arcs) > max_frames:
        marks = np.linspace(arcs[0], arcs[-1], max_frames - 1)
        kept = sorted({trace.saddle_index, *np.abs(arcs - marks[:, None]).argmin(axis=1).tolist()})
    return [(trace.path[i], round(float(arcs[i]), 4)) for i in kept]
