"""One validation, measured inside a worker. Times are processor seconds."""

import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

import psutil
from cases import Case
from pydantic import BaseModel
from tblite.interface import Calculator

from rxneval import read_xyz, validate_guess
from rxneval.qc.engines.gfn2.surface import Gfn2Surface

PEERS = "sella-cartesian", "sella-internal"
TBLITE = "tblite paper"
SIDE_BY_SIDE = *PEERS, TBLITE, "paper", "fast"


class Measurement(BaseModel, frozen=True):
    passed: bool
    stage: str | None
    gradients: dict[str, int]  # by stage
    ts_xyz: str | None = None
    implementation: str | None = None
    seconds: float = 0
    engine_seconds: float = 0
    resident_mb: float = 0
    peak_mb: float = 0

    @property
    def gradient_calls(self) -> int:
        return sum(self.gradients.values())


@dataclass
class Meter:
    calls: int = 0
    seconds: float = 0


@contextmanager
def metered(owner: object, name: str) -> Iterator[Meter]:
    """Count and time a function's calls, whoever makes them."""
    meter, function = Meter(), getattr(owner, name)

    def timed(*arguments, **options):
        start = time.process_time()
        try:
            return function(*arguments, **options)
        finally:
            meter.calls += 1
            meter.seconds += time.process_time() - start

    with patch.object(owner, name, timed):
        yield meter


@cache
def warm_up(solvent: str | None = None) -> None:
    """Load the kernels and the tables before any clock starts."""
    guess = read_xyz(Path(__file__).parents[2] / "tests" / "data" / "cyclobutene.xyz")
    for protocol in "paper", "fast":
        validate_guess(guess, "C1=CCC1>>C=CC=C", protocol, solvent=solvent)


def measure(case: Case, pipeline: str, solvent: str | None = None) -> Measurement:
    """Run one of `SIDE_BY_SIDE` on a case. The peers have no solvent."""
    guess, target = case.guess, case.target
    warm_up(solvent)
    if pipeline in PEERS:
        from sella_peer import validate_with_sella  # imported before the clock starts
    is_ours = pipeline not in (*PEERS, TBLITE)
    engine = (Gfn2Surface, "evaluate") if is_ours else (Calculator, "singlepoint")
    with metered(*engine) as points, metered(Gfn2Surface, "hessian") as hessians:
        start = time.process_time()
        if pipeline in PEERS:
            outcome = validate_with_sella(guess, target, pipeline == "sella-internal", points)
        else:
            protocol, name = (pipeline, "xtb") if is_ours else ("paper", "tblite")
            verdict = validate_guess(guess, target, protocol, engine=name, solvent=solvent)
            outcome = Measurement(
                gradients=verdict.gradient_calls_by_stage,
                **verdict.model_dump(include={"passed", "stage", "ts_xyz", "implementation"}),
            )
        seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return outcome.model_copy(
        update={
            "seconds": seconds,
            "engine_seconds": points.seconds + hessians.seconds,
            "resident_mb": psutil.Process().memory_info().rss / 1e6,
            "peak_mb": peak / (1e6 if sys.platform == "darwin" else 1e3),
        }
    )
