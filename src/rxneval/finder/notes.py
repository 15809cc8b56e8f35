"""What a chemist must know before using a barrier."""

from collections.abc import Sequence

from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.elements import METALS
from rxneval.chem.stereo import up_to_mirror_image
from rxneval.chem.structure import kcal_mol
from rxneval.finder.attempts import AttemptResult, follows_map
from rxneval.finder.request import FindRequest, MappedSides
from rxneval.finder.result import SearchResult
from rxneval.qc.verdict import Verdict

_FAR_LOWER_KCAL_MOL = 5.0
_MISSED_KCAL_MOL = 0.5
_MAX_NAMED = 2
# From benchmarks/barrier_error.py.
ORGANIC_ERROR = (
    "GFN2-xTB's barriers were 9 kcal/mol too low on average in the BH9 set, and up to 28. "
    "Refine with DFT before quoting one."
)
METAL_ERROR = (
    "GFN2-xTB kept the published TS of only 2 of 9 steps of the MOBH35 set, and those barriers "
    "were 4 kcal/mol too low. Refine with DFT before quoting one."
)


def notes_on(
    request: FindRequest,
    atom_maps: Sequence[MappedSides],
    result: SearchResult,
    outcomes: Sequence[AttemptResult],
) -> tuple[str, ...]:
    verdicts = [trial.verdict for outcome in outcomes for trial in outcome.trials]
    notes = [*notes_on_zero(result), *lower_saddles(result, verdicts)]
    if not any(v.passed and follows_map(request, atom_maps[0], v) for v in verdicts):
        notes.append(
            "No TS was found for the most plausible atom map, which may have no barrier at this "
            "level. This may be a higher mechanism: check the bonds that change."
        )
    if request.engine.is_gfn2:
        is_organic = METALS.isdisjoint(request.reaction.reactant_graph.numbers)
        notes.append(ORGANIC_ERROR if is_organic else METAL_ERROR)
    return tuple(notes)


def lower_saddles(result: Verdict, verdicts: Sequence[Verdict]) -> list[str]:
    """Name the rejected saddles that lie far below the result, but not those that lead nowhere."""
    assert result.energy_hartree is not None  # a pass has one
    notes: dict[str, str] = {}
    rejected = [v for v in verdicts if not v.passed and len(v.imaginary_cm1) == 1]
    for verdict in sorted(rejected, key=lambda each: each.energy_hartree or 0):
        below = kcal_mol(result.energy_hartree - (verdict.energy_hartree or 0))
        graphs = [graph_of_structure(end.structure) for end in verdict.trace.ends]
        is_idle = len(set(graphs)) == 1 or len({*verdict.endpoints}) == 1 < len({*result.endpoints})
        if below > _FAR_LOWER_KCAL_MOL and not is_idle:
            why = f"It joins {' and '.join(verdict.endpoints)}." if graphs else verdict.message
            notes.setdefault(why, f"A saddle {below:.1f} kcal/mol lower was rejected. {why}")
    return list(notes.values())[:_MAX_NAMED]


def notes_on_zero(result: SearchResult) -> list[str]:
    if result.energies is None or result.barrier_kcal_mol is None:
        return []
    notes, from_end = [], result.energies.endpoints.forward_barrier_kcal_mol
    if result.zero == "complex":
        notes.append(
            "The zero is the lowest complex of the reactants: apart, their charges or spins are "
            "not those of the SMILES, or one of them is not stable."
        )
    depth = from_end - result.barrier_kcal_mol
    if len(result.reactants) == 1 and (depth > _MISSED_KCAL_MOL or result.barrier_kcal_mol < 0):
        notes.append(
            f"The IRC ends {depth:.1f} kcal/mol below the zero, in a conformer that the search for "
            f"the zero missed. From there the barrier is {from_end:.1f} kcal/mol. "
            "Give endpoint_1.xyz as the reactant to put it among the candidates."
        )
    elif result.barrier_kcal_mol < 0:
        notes.append(
            "The barrier is negative because the reactants first form a complex, "
            f"{depth:.1f} kcal/mol below the zero. From that complex it is {from_end:.1f} kcal/mol."
        )
    zero = ".".join(each.smiles for each in result.reactants)
    if up_to_mirror_image(zero) != up_to_mirror_image(result.endpoints[0]):
        notes.append(
            f"The zero is {zero}, but this TS starts from another stereoisomer. "
            "Mark the reactant's stereochemistry to choose one."
        )
    return notes
