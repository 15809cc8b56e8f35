"""Safe writing of output where the user asked for it. `docs/output.md` lists the guarantees."""

from rxneval.support.output.claims import Output, claim_file, claim_folder
from rxneval.support.output.transaction import finish_interrupted, locked, overwrite_error

__all__ = [
    "Output",
    "claim_file",
    "claim_folder",
    "finish_interrupted",
    "locked",
    "overwrite_error",
]
