"""The default of every option that the command and Python share. It loads no library."""

from typing import Final, Literal

ProtocolName = Literal["paper", "fast"]
CriterionName = Literal["connects", "lowest"]

OUT: Final = "runs"
REPEATS: Final = 1
SEED: Final = 0

SET: Final = "core"
CRITERION: Final = "connects"
START_BY_CRITERION: Final = {"connects": "aligned", "lowest": "scrambled"}
FEEDBACK: Final = "diagnosis"
PROTOCOL: Final = "paper"
ENGINE: Final = "xtb"

TRAINING: Final = {"set": "train", "start": "scrambled", "protocol": "fast"}

REACTIONS_TO_GENERATE: Final = 10
AVOIDED_SET: Final = SET
ALTERNATIVE_MAPS: Final = 4
CONFORMERS: Final = None  # until more stop helping
KELVIN: Final = 298.15
ORCA_METHOD: Final = "B3LYP D3BJ def2-SVP"
GAUSSIAN_METHOD: Final = "B3LYP/def2SVP EmpiricalDispersion=GD3BJ"

DATA: Final = "official"
LANGUAGE: Final = "both"
DPI: Final = 144

CONNECTIONS: Final = 10
TIMEOUT_SECONDS: Final = 1200
RETRIES: Final = 5
WAIT_SECONDS: Final = 3600
CHECK: Final = True
