"""The view of one validated guess, or of a search, as a page of its own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rdkit import Chem

from rxneval.chem.depiction.reactions import draw_reaction
from rxneval.chem.formats.xyz import parse_xyz
from rxneval.chem.reaction import Reaction, parse_smiles
from rxneval.chem.structure import HARTREE_KCAL_MOL, Structure
from rxneval.finder.result import SearchResult
from rxneval.qc.export import thinned_path
from rxneval.qc.verdict import Frame, Trace, Verdict
from rxneval.report.html.templates import pack, render
from rxneval.report.ts.geometry import Geometries
from rxneval.report.ts.intended_bonds import intended_step
from rxneval.report.ts.verdicts import geometry_view, verdict_view
from rxneval.support.files import replace_text
from rxneval.support.progress import printable
from rxneval.ts.evidence import Evidence, key_distances
from rxneval.ts.records import Assessment
from rxneval.ts.referee import STORED_PATH_FRAMES

VIEW_FILE = "view.html"
_INFERRED = (
    "The marked bonds are those of the plausible atom map that best fits the guess. "
    "The verdict does not depend on them."
)


def write_view(
    guess: Structure, reaction: Reaction, verdict: Verdict, folder: Path, facts: Sequence[str] = ()
) -> Path:
    """Write `view.html` into a folder, and return its path. The verdict must have its trace."""
    facts = [*facts, f"charge {reaction.charge}", f"multiplicity {reaction.multiplicity}"]
    title = f"The guess {'passed' if verdict.passed else 'failed'}"
    view = {"title": title, "subject": "The guess", **_guess_view(guess, reaction, verdict)}
    if verdict.trace.ends and verdict.energy_hartree is not None:
        start, end = (frame.energy_hartree for frame in verdict.trace.ends)
        top, last = (
            (energy - start) * HARTREE_KCAL_MOL for energy in (verdict.energy_hartree, end)
        )
        first_name, last_name = view["guess"]["end_names"]
        figure = _level_figure([(first_name, 0.0), ("TS", top), (last_name, last)], "ΔE (kcal/mol)")
        view["diagrams"] = [{"name": "energy", "title": "Electronic energy", **figure}]
        if verdict.passed:
            view["title"] += f", with a barrier of {top:.1f} kcal/mol"
    return _write(view | {"facts": facts}, folder)


def write_search_view(result: SearchResult, folder: Path, inputs: Sequence[Path | None]) -> Path:
    """Write a search's `view.html` into a folder, and return its path. `inputs` are named in it."""
    facts = describe_setting(result.level, result.solvent, inputs)
    view: dict[str, Any] = {
        "title": "A transition state was found" if result.passed else "The search failed",
        "facts": [*facts, f"charge {result.charge}", f"multiplicity {result.multiplicity}"],
        "subject": "The transition state" if result.passed else "The guess",
        "notes": list(result.notes),
        "diagrams": _diagrams(result),
    }
    if result.limiting_step:
        view["title"] = (
            f"A route of {len(result.steps)} steps, limited by step {result.limiting_step}"
        )
        view["subject"] = f"The transition state of step {result.limiting_step}"
        sides = " → ".join(point.smiles for point in result.profile[::2])
        view["notes"].insert(0, f"The route is {sides}. The limiting step is drawn here.")
        result = result.steps[result.limiting_step - 1]
    saddle = result.trace.optimized
    if result.unrefined and saddle and result.reaction:
        view["refined"] = _refined_view(result, saddle.structure, result.reaction)
        view["subject"] = f"Before the refinement: the saddle and IRC at {result.unrefined.level}"
        result = result.model_copy(update={"energy_hartree": saddle.energy_hartree})
    if result.guess and result.reaction:
        view |= _guess_view(result.guess, result.reaction, result)
    else:
        view["notes"].insert(0, result.message)
    if result.bias:
        del view["guess"]  # the energies and the frequency of a biased surface mean nothing
    return _write(view, folder)


def _refined_view(result: SearchResult, start: Structure, reaction: Reaction) -> dict[str, Any]:
    """Return a panel with the refined TS, beside the saddle that the refinement began at."""
    assert result.ts_xyz is not None  # a refined TS has a geometry and an energy
    assert result.energy_hartree is not None
    refined = Frame(parse_xyz(result.ts_xyz), result.energy_hartree)
    verdict = Verdict(
        passed=True,
        stage=None,
        message=f"The geometry is loosely converged at {result.geometry_level}.",
        energy_hartree=result.energy_hartree,
        trace=Trace(optimized=refined, ends=result.trace.ends),
    )
    panel: dict[str, Any] = _guess_view(start, reaction, verdict)["guess"]
    for key in panel["verdict"]["distances"]:
        key["ends_angstrom"] = ()
    return panel | {"structure_names": ["Before refinement", "Refined"]}


def describe_setting(level: str, solvent: str | None, inputs: Sequence[Path | None]) -> list[str]:
    """Return the input files' names, the level of theory and the medium, for a page's heading."""
    files = [printable(path.name) for path in inputs if path]
    # A solvent is part of the level's name. Another engine's keywords may hold one of their own.
    medium = "gas phase" if not solvent and level.startswith("GFN2-xTB") else ""
    return [*files, *filter(None, [level, medium])]


def _write(view: dict[str, Any], folder: Path) -> Path:
    page = render("guess.html", title=view["title"], stored={"guess": pack(view)})
    replace_text(folder / VIEW_FILE, page)
    return folder / VIEW_FILE


def _diagrams(result: SearchResult) -> list[dict[str, Any]]:
    diagrams = []
    if levels := result.levels():
        figure = _level_figure(levels, "ΔE (kcal/mol)")
        title = "Electronic energy with solvation" if result.solvent else "Electronic energy"
        diagrams.append({"name": "energy", "title": title, **figure})
    if levels := result.levels(free=True):
        figure = _level_figure(levels, "ΔG (kcal/mol)")
        state = f"{result.temperature_kelvin:g} K and {'1 M' if result.solvent else '1 atm'}"
        diagrams.append({"name": "free-energy", "title": f"Free energy at {state}", **figure})
    return diagrams


def _level_figure(levels: Sequence[tuple[str, float]], y_title: str) -> dict[str, Any]:
    """An energy diagram for `profile.js`: a bar for each level, with its value above it."""
    bars = [[(x - 0.27, y), (x + 0.27, y)] for x, (_, y) in enumerate(levels)]
    series = [{"points": [end for bar in bars for end in bar], "line": "dotted"}]
    series += [{"points": bar, "line": "level"} for bar in bars]
    return {
        "series": series,
        "height": 240,
        "yTitle": y_title,
        "xNames": [name for name, _ in levels],
        "labels": [(x, y) for x, (_, y) in enumerate(levels)],
    }


def _without_maps(smiles: str) -> str:
    """Return canonical SMILES that keeps its stereochemistry and its isotopes."""
    molecule = parse_smiles(smiles)
    for atom in molecule.GetAtoms():
        atom.SetAtomMapNum(0)
    options = Chem.RemoveHsParameters()
    options.showWarnings = False
    return Chem.MolToSmiles(Chem.RemoveHs(molecule, options))


def _guess_view(guess: Structure, reaction: Reaction, verdict: Verdict) -> dict[str, Any]:
    reactant, changes = intended_step(guess, reaction, verdict)
    distances = key_distances(changes, guess, verdict.trace)
    evidence = Evidence(key_distances=distances, short_contacts=(), bonds_lost_in_guess=())
    assessment = Assessment(verdict=verdict, evidence=evidence)
    trace = verdict.trace
    optimized = trace.optimized.structure if trace.optimized else None
    geometries = Geometries(guess, optimized, thinned_path(trace, STORED_PATH_FRAMES), trace.ends)
    geometry = geometry_view(assessment, geometries, reaction)
    smiles = ">>".join(map(_without_maps, reaction.sides))
    return {
        "scheme": {"smiles": smiles, "sides": draw_reaction(smiles, reactant, changes)},
        "message": _INFERRED if distances and not verdict.passed else "",
        "guess": {"verdict": verdict_view(assessment, guess.numbers), **geometry},
    }
