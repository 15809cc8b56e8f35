"""Routes of several steps: parsing them, detecting intermediates, and their energy profile."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.reaction import MAX_REACTION_CHARACTERS, Reaction
from rxneval.chem.stereo import up_to_mirror_image
from rxneval.chem.structure import Structure, kcal_mol
from rxneval.errors import InputError
from rxneval.finder.attempts import AttemptResult
from rxneval.finder.first_ts import molecules_at_ends
from rxneval.finder.request import MappedSides
from rxneval.finder.result import MeasuredSpecies, ProfilePoint, SearchResult

MAX_STEPS = 12
# "->" is a dative bond inside a SMILES.
_ARROW = re.compile(r"(?<!-)>>")


class RouteIntermediate(NamedTuple):
    smiles: str
    # The lowest saddles known from the reactant to it, and from it to the product.
    saddles: tuple[Structure | None, Structure | None]


def split_route(text: str) -> list[str]:
    """Return the steps of "A>>B>>C" as "A>>B" and "B>>C". Any other text is one step."""
    sides = _ARROW.split(text)
    if len(sides) < 3 or len(text) > MAX_REACTION_CHARACTERS:
        return [text]
    if len(sides) > MAX_STEPS + 1:
        raise InputError(f"A route has at most {MAX_STEPS} steps, and this has {len(sides) - 1}.")
    return [f"{before}>>{after}" for before, after in pairwise(sides)]


def intermediates_met(
    reaction: Reaction,
    atom_maps: Sequence[MappedSides],
    outcomes: Sequence[AttemptResult],
    ceiling_hartree: float,
) -> list[RouteIntermediate]:
    """Return the intermediates that rejected saddles below an energy lead to, the lowest first.

    A molecule is an intermediate if saddles join it to both sides, or if one saddle joins it to one
    side and it has only some of the reaction's bond changes.
    """
    sides = reaction.canonical_smiles.split(">>")
    verdicts = [trial.verdict for outcome in outcomes for trial in outcome.trials]
    rejected = [
        verdict for verdict in verdicts if not verdict.passed and len(verdict.trace.ends) == 2
    ]
    saddles: dict[str, dict[int, Structure]] = {}
    partly_reacted = set()
    for verdict in sorted(rejected, key=lambda verdict: verdict.energy_hartree or 0.0):
        ends = molecules_at_ends(verdict)
        others = [index for index, smiles in enumerate(ends) if smiles not in sides]
        if len(others) != 1 or (verdict.energy_hartree or 0.0) >= ceiling_hartree:
            continue
        assert verdict.trace.optimized is not None  # an IRC starts from one
        smiles, side = ends[others[0]], sides.index(ends[1 - others[0]])
        saddles.setdefault(smiles, {}).setdefault(side, verdict.trace.optimized.structure)
        bonds = graph_of_structure(verdict.trace.ends[others[0]].structure).bonds
        for atom_map in atom_maps:
            before, after = atom_map.graph(0).bonds, atom_map.graph(1).bonds
            if before & after <= bonds <= before | after:
                partly_reacted.add(smiles)
    return [
        RouteIntermediate(smiles, (by_side.get(0), by_side.get(1)))
        for smiles, by_side in saddles.items()
        if len(by_side) == 2 or smiles in partly_reacted
    ]


def are_joined(first: SearchResult, second: SearchResult) -> bool:
    """Say whether the second step starts from the stereoisomer that the first one makes."""
    return up_to_mirror_image(first.endpoints[1]) == up_to_mirror_image(second.endpoints[0])


def route_of(steps: Sequence[SearchResult]) -> SearchResult:
    """Combine consecutive steps into one result, with energies relative to the first reactants.

    The route passes if every step passes or has no barrier.
    """
    totals = {
        "steps": tuple(steps),
        "attempts": sum(step.attempts for step in steps),
        "gradient_calls": sum(step.gradient_calls for step in steps),
        "unrefined": None,
        "stepwise": None,
    }
    for number, step in enumerate(steps, 1):
        if not (step.passed or step.has_no_barrier):
            message = f"Step {number} of {len(steps)} failed. {step.message}"
            return step.model_copy(update=totals | {"message": message})
    if unrefined := [step.unrefined for step in steps if step.unrefined]:
        totals["unrefined"] = route_of(unrefined)
    profile = _profile(steps)
    rises = largest_rises([point.energy_kcal_mol for point in profile])
    free = [value for point in profile if (value := point.free_energy_kcal_mol) is not None]
    free_rises = largest_rises(free) if len(free) == len(profile) else []
    rate_limiting_rises = free_rises or rises
    with_ts = [index for index, step in enumerate(steps) if step.passed]
    limiting = max(with_ts, key=rate_limiting_rises.__getitem__)
    summary = f"Each of the {len(steps)} steps has a TS."
    if len(with_ts) < len(steps):
        summary = "One step has a TS, and the other has no barrier."
    fields = {
        "message": f"{summary} Step {limiting + 1} limits the rate.",
        "endpoints": (steps[0].endpoints[0], steps[-1].endpoints[1]),
        "profile": tuple(profile),
        "limiting_step": limiting + 1,
        "barrier_kcal_mol": max(rises),
        "free_energy_barrier_kcal_mol": max(free_rises, default=None),
        "reaction_energy_kcal_mol": profile[-1].energy_kcal_mol,
        "reaction_free_energy_kcal_mol": profile[-1].free_energy_kcal_mol,
        "zero": steps[0].zero,
        "reactants": steps[0].reactants,
        "products": steps[-1].products,
        "notes": _notes(steps),
        # These are relative to one step's own reactants, so they stay with that step.
        "energies": None,
        "stereoisomers": (),
        "other_conformers": (),
    }
    return steps[limiting].model_copy(update=totals | fields)


def largest_rises(levels_kcal_mol: Sequence[float]) -> list[float]:
    """Return each TS's height above the lowest minimum before it. Minima and TSs alternate."""
    return [
        round(levels_kcal_mol[index] - min(levels_kcal_mol[:index:2]), 2)
        for index in range(1, len(levels_kcal_mol), 2)
    ]


def lowest_route(result: SearchResult) -> SearchResult | None:
    """Return the direct result or the stepwise one, whichever has the lower highest TS."""
    routes = [route for route in (result, result.stepwise) if route and route.levels(free=True)]
    return min(routes, key=highest_ts_kcal_mol, default=None)


def highest_ts_kcal_mol(result: SearchResult) -> float:
    """Return the highest TS's free energy above the zero, which decides a competition."""
    return max(level.kcal_mol for level in result.levels(free=True) if level.name.startswith("TS"))


class _Energy(NamedTuple):
    electronic_hartree: float
    free_hartree: float | None


def _total(species: Sequence[MeasuredSpecies]) -> _Energy:
    free = [
        molecule.free_energy_hartree
        for molecule in species
        if molecule.free_energy_hartree is not None
    ]
    electronic = sum(molecule.energy_hartree for molecule in species)
    return _Energy(electronic, sum(free) if len(free) == len(species) else None)


def _profile(steps: Sequence[SearchResult]) -> list[ProfilePoint]:
    zero = _total(steps[0].reactants)

    def point(name: str, species: Sequence[MeasuredSpecies]) -> ProfilePoint:
        electronic, free = _total(species)
        free_kcal_mol = None
        if free is not None and zero.free_hartree is not None:
            free_kcal_mol = kcal_mol(free - zero.free_hartree)
        return ProfilePoint(
            name=name,
            smiles=".".join(molecule.smiles for molecule in species),
            energy_kcal_mol=kcal_mol(electronic - zero.electronic_hartree),
            free_energy_kcal_mol=free_kcal_mol,
        )

    points = [point("reactants", steps[0].reactants)]
    for number, step in enumerate(steps, 1):
        start = point(f"no barrier {number}", step.reactants).model_copy(update={"smiles": ""})
        points.append(start if step.has_no_barrier else _ts_point(number, step, start, zero))
        if number == len(steps):
            points.append(point("products", step.products))
        else:
            # Both steps searched the intermediate's conformers. Use the lower result.
            candidates = step.products, steps[number].reactants
            lowest = min(candidates, key=lambda side: _total(side).electronic_hartree)
            points.append(point(f"intermediate {number}", lowest))
    return points


def _ts_point(number: int, step: SearchResult, start: ProfilePoint, zero: _Energy) -> ProfilePoint:
    top, free = step.stereoisomers[0], None
    if start.free_energy_kcal_mol is not None and top.free_energy_barrier_kcal_mol is not None:
        free = round(start.free_energy_kcal_mol + top.free_energy_barrier_kcal_mol, 2)
    return ProfilePoint(
        name=f"TS {number}",
        smiles="",
        energy_kcal_mol=kcal_mol(top.energy_hartree - zero.electronic_hartree),
        free_energy_kcal_mol=free,
    )


def _notes(steps: Sequence[SearchResult]) -> tuple[str, ...]:
    with_ts = [step for step in steps if step.passed]
    shared = [note for note in with_ts[0].notes if all(note in step.notes for step in with_ts)]
    notes = [
        f"Step {number}: {note}"
        for number, step in enumerate(steps, 1)
        for note in step.notes
        if note not in shared
    ]
    for number, (first, second) in enumerate(pairwise(steps), 1):
        if first.passed and second.passed and not are_joined(first, second):
            notes.append(
                f"Step {number} makes {first.endpoints[1]}, but step {number + 1} starts from "
                f"{second.endpoints[0]}. The profile holds only if these interconvert quickly."
            )
    return (*notes, *shared)
