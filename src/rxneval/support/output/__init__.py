"""The one way to write where a user has pointed. `docs/output.md` gives its promises."""

from rxneval.support.output.claims import Output, claim_file, claim_folder
from rxneval.support.output.places import finish_interrupted, locked

__all__ = ["Output", "claim_file", "claim_folder", "finish_interrupted", "locked"]
