"""The view of one validated guess, as a page of its own."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

from rxneval.chem.bonds.changes import BondChanges
from rxneval.chem.drawing import draw_reaction
from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.reaction import Reaction
from rxneval.chem.structure import Structure
from rxneval.errors import InputError
from rxneval.qc.export import write_structures
from rxneval.qc.verdict import Trace, Verdict
from rxneval.report.html.templates import pack, render
from rxneval.report.ts.geometry import read_geometries
from rxneval.report.ts.intent import intended_step
from rxneval.report.ts.verdicts import geometry_view, verdict_view
from rxneval.support.files import replace_text
from rxneval.ts.evidence import Evidence, KeyDistance, Pair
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
    distances = _key_distances(changes, guess, verdict.trace)
    evidence = Evidence(key_distances=distances, short_contacts=(), bonds_lost_in_guess=())
    judgement = Assessment(verdict=verdict, evidence=evidence)
    # Through files, so that the path is thinned and read exactly as an episode's is.
    with TemporaryDirectory() as scratch:
        write_structures(verdict, Path(scratch), STORED_PATH_FRAMES)
        (Path(scratch) / "guess.xyz").write_text(format_xyz(guess), encoding="utf-8")
        try:
            geometry = geometry_view(judgement, read_geometries(Path(scratch)))
        except InputError as error:
            geometry = {"no_geometry": f"No 3D view: {error}"}
    smiles = reaction.canonical_smiles
    view = {
        "facts": [f"charge {reaction.charge}", f"multiplicity {reaction.multiplicity}"],
        "scheme": {"smiles": smiles, "sides": draw_reaction(smiles, reactant, changes)},
        "message": _INFERRED if distances and not verdict.passed else "",
        "guess": {"verdict": verdict_view(judgement, guess.numbers), **geometry},
    }
    replace_text(folder / VIEW_FILE, render("guess.html", stored={"guess": pack(view)}))
    return folder / VIEW_FILE


def _key_distances(changes: BondChanges, guess: Structure, trace: Trace) -> tuple[KeyDistance, ...]:
    def distance(structure: Structure, pair: Pair) -> float:
        return float(structure.distances_angstrom()[pair[0] - 1, pair[1] - 1])

    return tuple(
        KeyDistance(
            atoms=pair,
            change=change,
            reactant_angstrom=math.nan,  # a lone guess has no start
            guess_angstrom=distance(guess, pair),
            optimized_angstrom=distance(trace.optimized.structure, pair)
            if trace.optimized
            else None,
            ends_angstrom=tuple(distance(end.structure, pair) for end in trace.ends),
        )
        for change, pairs in (("formed", changes.formed), ("broken", changes.broken))
        for pair in pairs
    )
