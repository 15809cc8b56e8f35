"""Named sets of settings for the validator."""

from pydantic import BaseModel, Field, NonNegativeInt

from rxneval.errors import InputError
from rxneval.qc.search.branch import BranchSettings
from rxneval.qc.search.hessian import Differences
from rxneval.qc.search.saddle import SaddleSettings
from rxneval.qc.search.steps import LOOSE
from rxneval.qc.surface import Surface

# Increase this when a change can alter a verdict, or a result of the screen or the finder. It is
# part of the exam's version, and of the name of every cached result.
VALIDATOR_VERSION = 4


class Protocol(BaseModel, frozen=True, extra="forbid"):
    """The validator's settings. The defaults are those of the TSBench paper."""

    saddle: SaddleSettings = SaddleSettings()
    frequencies: Differences = Differences()
    # This many of the lowest modes are measured again, by central differences.
    rechecked_modes: NonNegativeInt = 0
    branches: BranchSettings = BranchSettings()
    stereochemistry: bool = False  # whether the ends must fit the stereo marks of the SMILES
    # Whether the ends' SMILES show their stereochemistry even if it is not checked. This cannot
    # change whether a guess passes, so it is not stored.
    shows_stereochemistry: bool = Field(default=False, exclude=True)

    def suited_to(self, surface: Surface) -> "Protocol":
        """Return the settings for a surface: an analytic Hessian makes partial ones pointless."""
        if not (surface.offers_hessian and self.saddle.steps_per_probe):
            return self
        saddle = SaddleSettings(max_steps=self.saddle.max_steps)
        update = {"saddle": saddle, "frequencies": Differences(), "rechecked_modes": 0}
        return self.model_copy(update=update)


_ONE_SIDED = Differences(central=False, step_bohr=0.01, skip_hydrogen_stretches=True)
PROTOCOLS = {
    "paper": Protocol(),
    "fast": Protocol(
        saddle=SaddleSettings(steps_per_hessian=40, steps_per_probe=5, differences=_ONE_SIDED),
        frequencies=_ONE_SIDED,
        rechecked_modes=3,
        branches=BranchSettings(integrator="quadratic", endpoint_convergence=LOOSE),
    ),
}


def protocol_named(name: str) -> Protocol:
    """Return the protocol of this name, or raise InputError."""
    if name not in PROTOCOLS:
        raise InputError(f"Unknown protocol {name!r}. Choose from: {', '.join(PROTOCOLS)}.")
    return PROTOCOLS[name]
