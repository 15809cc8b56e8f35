"""One guess and its verdict, as the page shows them."""

from collections.abc import Iterator, Sequence
from typing import Any

from rxneval.chem.bonds.changes import changes_between_graphs
from rxneval.chem.bonds.graph import (
    BondGraph,
    bond_limits_angstrom,
    find_isomorphism,
    graph_of_molecule,
    graph_of_structure,
)
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.depiction.reactions import draw_reaction
from rxneval.chem.elements import SYMBOLS
from rxneval.chem.reaction import Reaction, parse_smiles
from rxneval.chem.stereo import stereoisomer
from rxneval.chem.structure import HARTREE_KCAL_MOL
from rxneval.errors import InputError
from rxneval.qc.verdict import Frame, Stage
from rxneval.report.ts.geometry import Geometries, scene
from rxneval.ts.evidence import Evidence, KeyDistance, Pair
from rxneval.ts.records import Assessment

STAGE_NAMES: dict[Stage, str] = {
    "guess_preparation": "Guess preparation",
    "ts_optimization": "TS optimisation",
    "frequency": "Frequency",
    "irc": "IRC",
    "endpoint_optimization": "Endpoint optimisation",
    "endpoint_matching": "Endpoint mismatch",
    "energy_window": "Not the lowest",
}

# These choose which remarks are worth making. No score depends on them.
_DRIFT_ANGSTROM = 0.3
_APART_FACTOR = 1.9  # of the covalent radii: C···C 2.9 Å, C···H 2.1 Å
_BONDED_FACTOR = 1.05
_IDLE_STRETCH = 0.15


def verdict_view(assessment: Assessment, numbers: Sequence[int]) -> dict[str, Any]:
    """Return a verdict and its key distances for the page. `numbers` are atomic numbers."""
    verdict, evidence = assessment.verdict, assessment.evidence
    keys = evidence.key_distances if evidence else ()
    return {
        "passed": verdict.passed,
        "stage": STAGE_NAMES[verdict.stage] if verdict.stage else None,
        "converged": verdict.energy_hartree is not None,
        "message": verdict.message,
        "remarks": list(_remarks(assessment, numbers)),
        "imaginary_cm1": [round(value) for value in verdict.imaginary_cm1],
        "endpoints": verdict.endpoints,
        "distances": [{"name": _name(numbers, key.atoms), **key.model_dump()} for key in keys],
    }


def geometry_view(
    assessment: Assessment, geometries: Geometries, reaction: Reaction
) -> dict[str, Any]:
    """Return the 3D frames, and a picture of each end with the bonds that the path changes."""
    evidence, endpoints = assessment.evidence, assessment.verdict.endpoints
    keys = evidence.key_distances if evidence else ()
    reacting = [atom for key in keys if key.change != "order" for atom in key.atoms]
    view: dict[str, Any] = {"scene": scene(geometries, [atom - 1 for atom in reacting])}
    if geometries.ends and len(endpoints) == 2:
        start, end = (graph_of_structure(frame.structure) for frame in geometries.ends)
        strays = evidence.end_changes if evidence else ()
        named = [atom for stray in strays for pair in stray.formed + stray.broken for atom in pair]
        changes = changes_between_graphs(start, end)
        smiles = [
            _with_stereochemistry(*pair) for pair in zip(endpoints, geometries.ends, strict=True)
        ]
        view["ends"] = draw_reaction(">>".join(smiles), start, changes, reacting + named)
        view["end_smiles"] = smiles
        view["end_names"] = names = _end_names(reaction, start, end)
        if (top_hartree := assessment.verdict.energy_hartree) is not None:
            first, last = (
                (top_hartree - frame.energy_hartree) * HARTREE_KCAL_MOL for frame in geometries.ends
            )
            view["heights"] = (
                f"Along this IRC, the barrier is {first:.1f} kcal/mol from the {names[0]}, and "
                f"{last:.1f} from the {names[1]}."
            )
    return view


def _end_names(reaction: Reaction, start: BondGraph, end: BondGraph) -> tuple[str, str]:
    """Name each end of the path by the side of the reaction that it is, if it is one."""
    matcher = ReactionMatcher(reaction)
    tests = {"reactant": matcher.is_reactant, "product": matcher.is_product}
    first = next((side for side in tests if tests[side](start)), None)
    last = next((side for side in reversed(tests) if tests[side](end)), None)
    if first == last:
        kind = first or "end"
        return f"first {kind}", f"second {kind}"
    return first or "other end", last or "other end"


def _with_stereochemistry(smiles: str, end: Frame) -> str:
    """Return an IRC end's SMILES with the stereochemistry of its geometry, if that is possible."""
    try:
        molecule, graph = parse_smiles(smiles), graph_of_structure(end.structure)
    except InputError:  # a failed path may end at any valence
        return smiles
    if find_isomorphism(graph_of_molecule(molecule), graph) is None:
        return smiles
    return stereoisomer(molecule, end.structure, graph)


def _remarks(assessment: Assessment, numbers: Sequence[int]) -> Iterator[str]:
    if assessment.verdict.passed:
        if assessment.same_bond_changes is not None:
            which = "the same bonds as" if assessment.same_bond_changes else "other bonds than"
            yield f"The path changes {which} the reference mechanism."
        if (gap := assessment.above_reference_kcal_mol) is not None:
            side = "above" if gap >= 0 else "below"
            height = "level with" if abs(gap) < 0.05 else f"{abs(gap):.1f} kcal/mol {side}"
            yield f"The saddle lies {height} the reference's."
    elif assessment.evidence:
        yield from _faults_of_guess(assessment.evidence, numbers)
        yield from _faults_of_search(assessment.evidence, numbers)


def _faults_of_guess(evidence: Evidence, numbers: Sequence[int]) -> Iterator[str]:
    if evidence.short_contacts:
        contacts = ", ".join(contact.describe() for contact in evidence.short_contacts[:3])
        yield f"Atoms clash in the guess: {contacts}."
    if evidence.bonds_lost_in_guess:
        lost = _names(numbers, evidence.bonds_lost_in_guess)
        yield f"The guess pulls apart bonds that the reaction keeps: {lost}."


def _faults_of_search(evidence: Evidence, numbers: Sequence[int]) -> Iterator[str]:
    reacting = [key for key in evidence.key_distances if key.change != "order"]
    yield from filter(None, (_drift(key, numbers) for key in reacting))
    if stray := evidence.stray_changes:
        for verb, pairs in (("formed", stray.formed), ("broke", stray.broken)):
            if pairs:
                yield f"Optimisation {verb} {_names(numbers, pairs)}, outside the reaction."
    stretches = [abs(key.mode_stretch) for key in reacting if key.mode_stretch is not None]
    if stretches and max(stretches) < _IDLE_STRETCH:
        yield "The imaginary mode hardly stretches any bond that should form or break."


def _drift(key: KeyDistance, numbers: Sequence[int]) -> str | None:
    """Return a remark if a partial bond was optimised to no bond or to a full bond."""
    before, after = key.guess_angstrom, key.optimized_angstrom
    if after is None:
        return None
    elements = tuple(numbers[atom - 1] for atom in key.atoms)
    if after > bond_limits_angstrom(elements, _APART_FACTOR)[0, 1]:
        moved, stayed = "fell apart", "stayed far apart"
    elif after < bond_limits_angstrom(elements, _BONDED_FACTOR)[0, 1]:
        moved, stayed = "closed to a full bond", "stayed a full bond"
    else:
        return None
    verb = moved if abs(after - before) > _DRIFT_ANGSTROM else stayed
    task = "form" if key.change == "formed" else "break"
    return (
        f"{_name(numbers, key.atoms)}, which should {task}, {verb}: {before:.2f} → {after:.2f} Å."
    )


def _name(numbers: Sequence[int], pair: Pair) -> str:
    return "–".join(f"{SYMBOLS[numbers[atom - 1]]}{atom}" for atom in pair)


def _names(numbers: Sequence[int], pairs: Sequence[Pair]) -> str:
    return ", ".join(_name(numbers, pair) for pair in pairs)
