"""The one way to write where a user has pointed. `docs/output.md` gives its promises."""

from rxneval.output.claims import Output, claim_file, claim_folder
from rxneval.output.places import finish_interrupted, locked

__all__ = ["Output", "claim_file", "claim_folder", "finish_interrupted", "locked"]
