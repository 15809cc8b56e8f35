"""The result of a validation, and the geometries behind it."""

from dataclasses import dataclass, replace
from html import escape
from typing import Literal, Self, get_args

from pydantic import BaseModel, Field, InstanceOf

from rxneval.chem.depiction.ball_and_stick import ball_and_stick_svg
from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.structure import Array, Structure

Stage = Literal[
    "guess_preparation",
    "ts_optimization",
    "frequency",
    "irc",
    "endpoint_optimization",
    "endpoint_matching",
    "energy_window",  # only in TSBench, under --criterion lowest
]
STAGES: tuple[Stage, ...] = get_args(Stage)  # in the order of the pipeline


@dataclass(frozen=True)
class Frame:
    """A geometry with its energy."""

    structure: Structure
    energy_hartree: float

    @property
    def comment(self) -> str:
        """A comment line for an XYZ file, in the key=value form that extended XYZ readers take."""
        return f"energy_hartree={self.energy_hartree:.8f}"


@dataclass(frozen=True)
class Trace:
    """The geometries behind a verdict, in the guess's atom order, up to the stage it reached.

    Where the two ends can be told apart, `path` and `ends` run from the reactant to the product.
    """

    optimized: Frame | None = None  # where the saddle search stopped, converged or not
    imaginary_mode: Array | None = None  # unit Cartesian displacement, of shape (atoms, 3)
    path: tuple[Frame, ...] = ()  # the IRC, with the saddle at `saddle_index`
    saddle_index: int = 0
    ends: tuple[Frame, ...] = ()  # the two optimised endpoints
    # A second pair of ends, if the molecules at one end separated and then reacted again.
    other_ends: tuple[Frame, ...] = ()

    def reversed(self) -> "Trace":
        return Trace(
            optimized=self.optimized,
            imaginary_mode=None if self.imaginary_mode is None else -self.imaginary_mode,
            path=self.path[::-1],
            saddle_index=len(self.path) - 1 - self.saddle_index,
            ends=self.ends[::-1],
            other_ends=self.other_ends[::-1],
        )


class Verdict(BaseModel, frozen=True):
    """The result of one validation.

    Attributes:
        passed: Whether the guess leads to a saddle that joins the reactant and the product.
        stage: The first stage that failed, or None if the guess passed.
        message: The outcome, in words.
        energy_hartree: The energy of the saddle, if its optimisation converged.
        imaginary_cm1: The imaginary wavenumbers in cm⁻¹, as negative numbers.
        endpoints: The SMILES of the IRC's two ends. The match itself compares bond graphs.
        ts_xyz: The converged saddle as XYZ text, in ångström.
        optimization_steps: The number of steps of the saddle search.
        gradient_calls: The number of gradients calculated. Analytic Hessians are not counted.
        gradient_calls_by_stage: The same number, for each stage.
        implementation: The programs that calculated the energies, such as "rxneval" or "tblite".
    """

    passed: bool
    stage: Stage | None
    message: str
    energy_hartree: float | None = None
    imaginary_cm1: tuple[float, ...] = ()
    endpoints: tuple[str, ...] = ()
    ts_xyz: str | None = None
    optimization_steps: int | None = None
    gradient_calls: int = 0
    gradient_calls_by_stage: dict[Stage, int] = {}
    implementation: str | None = None
    trace: InstanceOf[Trace] = Field(default=Trace(), exclude=True, repr=False)

    @property
    def irc(self) -> tuple[Frame, ...]:
        """The path through the saddle, from the reactant's side."""
        return self.trace.path

    def with_state(self, charge: int, multiplicity: int) -> Self:
        """Return the verdict with this charge and multiplicity set on each of its geometries."""

        def with_state(frame: Frame) -> Frame:
            return replace(frame, structure=frame.structure.with_state(charge, multiplicity))

        saddle = with_state(self.trace.optimized) if self.trace.optimized else None
        trace = replace(
            self.trace,
            optimized=saddle,
            path=tuple(map(with_state, self.trace.path)),
            ends=tuple(map(with_state, self.trace.ends)),
            other_ends=tuple(map(with_state, self.trace.other_ends)),
        )
        ts_xyz = format_xyz(saddle.structure, saddle.comment) if saddle and self.ts_xyz else None
        return self.model_copy(update={"trace": trace, "ts_xyz": ts_xyz})

    def _repr_html_(self) -> str:
        """Show the verdict in a notebook: a table, and the saddle between the two ends."""
        cells = {name: _cell_text(value) for name, value in self if not name.endswith("_xyz")}
        rows = "".join(
            f"<tr><th>{name}</th><td>{escape(text)}</td></tr>"
            for name, text in cells.items()
            if text
        )
        frames = (*self.trace.ends[:1], self.trace.optimized, *self.trace.ends[1:])
        pictures = " → ".join(ball_and_stick_svg(frame.structure) for frame in frames if frame)
        return f'<table>{rows}</table><div style="display:flex;align-items:center">{pictures}</div>'


def _cell_text(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(filter(None, map(_cell_text, value)))
    if isinstance(value, float):
        return str(round(value, 6))
    return str(value) if isinstance(value, str | int) else ""
