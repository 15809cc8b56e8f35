"""The defaults that the command line and the Python API share. This imports no library."""

from typing import Final, Literal

ProtocolName = Literal["paper", "fast"]
CriterionName = Literal["connects", "lowest"]
ExamName = Literal["standard", "hard"]

OUT: Final = "runs"
REPEATS: Final = 1
SEED: Final = 0

SET: Final = "core"
CRITERION: Final = "connects"
PROTOCOL: Final = "paper"
ENGINE: Final = "xtb"

# A named exam only sets other options, and each of them can be overridden.
EXAM: Final = "standard"
_STANDARD: Final[dict[str, object]] = {
    "set": SET,
    "subset": None,
    "criterion": CRITERION,
    "start": "scrambled",
    "rounds": 3,
    "guesses": 6,
    "feedback": "diagnosis",
    "compact": False,
    "protocol": PROTOCOL,
    "engine": ENGINE,
    "seed": SEED,
}
_HARD: Final = {
    "set": "large",
    "criterion": "lowest",
    "rounds": 1,
    "guesses": 1,
    "feedback": "none",
}
EXAMS: Final = {"standard": _STANDARD, "hard": _STANDARD | _HARD}
MAX_ROUNDS: Final = 20
MAX_GUESSES_PER_ROUND: Final = 30

TRAINING: Final = {"set": "train", "protocol": "fast"}

REACTIONS_TO_GENERATE: Final = 10
AVOIDED_SET: Final = SET
ALTERNATIVE_MAPS: Final = 4
CONFORMERS: Final = None  # search until more conformers no longer lower the energy
KELVIN: Final = 298.15
REFINE_LEVEL: Final = "M06-2X/def2-TZVP"
ORCA_METHOD: Final = "B3LYP D3BJ def2-SVP"
GAUSSIAN_METHOD: Final = "B3LYP/def2SVP EmpiricalDispersion=GD3BJ"

DATA: Final = "official"
LANGUAGE: Final = "both"
DPI: Final = 144
REWRITE_ROUNDS: Final = 2

CONNECTIONS: Final = 10
TIMEOUT_SECONDS: Final = 1200
RETRIES: Final = 5
WAIT_SECONDS: Final = 3600
CHECK: Final = True
