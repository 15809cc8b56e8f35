"""The view of one validated guess, as a page of its own."""

from pathlib import Path

from rxneval.chem.drawing import draw_reaction
from rxneval.chem.reaction import Reaction
from rxneval.chem.structure import Structure
from rxneval.qc.export import thinned_path
from rxneval.qc.verdict import Verdict
from rxneval.report.html.templates import pack, render
from rxneval.report.ts.geometry import Geometries
from rxneval.report.ts.intent import intended_step
from rxneval.report.ts.verdicts import geometry_view, verdict_view
from rxneval.support.files import replace_text
from rxneval.ts.evidence import Evidence, key_distances
from rxneval.ts.records import Assessment
from rxneval.ts.referee import STORED_PATH_FRAMES

VIEW_FILE = "view.html"
_INFERRED = (
    "The marked bonds are those of the plausible atom map that best fits the guess. "
    "The verdict does not depend on them."
)


def write_view(guess: Structure, reaction: Reaction, verdict: Verdict, folder: Path) -> Path:
    """Write `view.html` into a folder, and return its path. The verdict must have its trace."""
    reactant, changes = intended_step(guess, reaction, verdict)
    distances = key_distances(changes, guess, verdict.trace)
    evidence = Evidence(key_distances=distances, short_contacts=(), bonds_lost_in_guess=())
    judgement = Assessment(verdict=verdict, evidence=evidence)
    trace = verdict.trace
    optimized = trace.optimized.structure if trace.optimized else None
    found = Geometries(guess, optimized, thinned_path(trace, STORED_PATH_FRAMES), trace.ends)
    geometry = geometry_view(judgement, found)
    smiles = reaction.canonical_smiles
    view = {
        "facts": [f"charge {reaction.charge}", f"multiplicity {reaction.multiplicity}"],
        "scheme": {"smiles": smiles, "sides": draw_reaction(smiles, reactant, changes)},
        "message": _INFERRED if distances and not verdict.passed else "",
        "guess": {"verdict": verdict_view(judgement, guess.numbers), **geometry},
    }
    replace_text(folder / VIEW_FILE, render("guess.html", stored={"guess": pack(view)}))
    return folder / VIEW_FILE
