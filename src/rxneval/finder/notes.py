"""What a chemist must know before using a barrier."""

from collections.abc import Sequence

from rxneval import defaults
from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.elements import METALS, formula
from rxneval.chem.reaction import Reaction
from rxneval.chem.stereo import up_to_mirror_image
from rxneval.chem.structure import kcal_mol
from rxneval.finder.attempts import AttemptResult, changing_bonds, follows_map
from rxneval.finder.conformers.saddles import energy_of
from rxneval.finder.first_ts import molecules_at_ends
from rxneval.finder.levels import HigherLevel, molecule_charges
from rxneval.finder.request import FindRequest, MappedSides
from rxneval.finder.result import Bias, SearchResult
from rxneval.qc.engines.dft import DftEngine
from rxneval.qc.verdict import Verdict

_FAR_LOWER_KCAL_MOL = 5.0
_MISSED_CONFORMER_KCAL_MOL = 0.5
_MAX_SADDLES_NAMED = 2

# docs/finding.md has the method behind each figure.
ORGANIC_ERROR = (
    "GFN2-xTB's barriers were 9 kcal/mol too low on average in the BH9 set, and up to 28. "
    "Its reaction energies were off by 14 on average in 20 reactions of that set, and up to 64. "
    "Use --refine before quoting one."
)
METAL_ERROR = (
    "GFN2-xTB kept the published TS of only 2 of 9 steps of the MOBH35 set, and those barriers "
    "were 4 kcal/mol too low. Refine with DFT before quoting one."
)
SOLVATED_ION_ERROR = (
    "For ions in a solvent, GFN2-xTB's barriers and reaction energies can be wrong by tens of "
    "kcal/mol: in water it gives HO⁻ + CH3Br a ΔG‡ of 1, where experiment has about 23. "
    "Use --refine before quoting one."
)
REFINED_ERROR = (
    "On 26 gas-phase reactions of the BH9 set, of up to 30 atoms, this level's barriers were off "
    "by 1.4 kcal/mol on average, and up to 5.5. The error in reaction energies, in a solvent and "
    "for larger molecules has not been measured."
)
REFINED_ION_ERROR = (
    "The error for ions in a solvent has not been measured. SMD's own is about 4 kcal/mol in the "
    "solvation energy of each ion, and more for a small anion that takes hydrogen bonds."
)
UNKNOWN_ERROR = "The error of this level has not been measured for such a reaction."
ERRORS = (
    ORGANIC_ERROR,
    METAL_ERROR,
    SOLVATED_ION_ERROR,
    REFINED_ERROR,
    REFINED_ION_ERROR,
    UNKNOWN_ERROR,
)
GFN2_HIT_RATE = (
    "In 64 pairs of cycloadditions in water, GFN2-xTB picked the faster regioisomer in 46, where "
    "chance gives 32. Its gaps were off by 3.7 kcal/mol on average."
)
REFINED_HIT_RATE = (
    "In 12 pairs of cycloadditions in water, this level picked the faster regioisomer in 7 and the "
    "slower in 2; 3 had no TS for one product. Its gaps were off by 2.2 kcal/mol on average."
)
OTHER_HIT_RATE = "How often this level picks the faster product has not been measured."


def hit_rate(level: str) -> str:
    """Return a sentence on how often a level predicts the faster of two regioisomers."""
    method = level.lower().partition(" ")[0]  # a solvent model or a program may follow
    measured = {"gfn2-xtb": GFN2_HIT_RATE, defaults.REFINE_LEVEL.lower(): REFINED_HIT_RATE}
    return measured.get(method, OTHER_HIT_RATE)


def notes_on_search(
    request: FindRequest,
    atom_maps: Sequence[MappedSides],
    result: SearchResult,
    outcomes: Sequence[AttemptResult],
) -> list[str]:
    """Return warnings about the mechanism. `result` must be the unrefined one."""
    verdicts = [trial.verdict for outcome in outcomes for trial in outcome.trials]
    notes = [*lower_saddles(result, verdicts), *spectators(request.reaction, result)]
    if not any(
        verdict.passed and follows_map(request, atom_maps[0], verdict) for verdict in verdicts
    ):
        notes.append(
            "No TS was found for the most plausible atom map, which may have no barrier at this "
            "level. This may be a higher mechanism: check the bonds that change."
        )
    return notes


def note_on_bias(request: FindRequest, bias: Bias) -> str:
    """Explain a TS that was refined from a saddle of a biased surface."""
    label = request.screening.engine.label
    if bias == "hill":
        return (
            f"{label} has no saddle near this TS, so the refinement began on a surface with an "
            "artificial Gaussian bias. Only that surface shows that the TS joins the two sides: "
            "there is no true IRC, and the thermal terms are approximate. At the higher level, the "
            "slope along the reaction changes sign here."
        )
    return (
        f"In {label}, the IRC joins the two sides only while the other acidic protons are held on "
        "their atoms. One of them may move as well, so that this step leads straight to a "
        "tautomer. No proton was held in the refinement."
    )


def note_on_moving_proton(result: SearchResult, held: Verdict, free: Verdict) -> str:
    """Tell of a TS that passes only with its protons `held`. `result` is the best without it."""
    saddle = "A saddle"
    if result.energy_hartree is not None:
        saddle += f" {kcal_mol(result.energy_hartree - energy_of(held)):.1f} kcal/mol lower"
    ends = f" Free, it joins {' and '.join(free.endpoints)}." if len(free.endpoints) == 2 else ""
    return (
        f"{saddle} was rejected, since it joins the two sides only while the other acidic protons "
        f"are held in place.{ends} --refine takes that saddle too."
    )


def notes_on_energies(
    request: FindRequest, result: SearchResult, level: HigherLevel | None = None
) -> list[str]:
    """Return warnings about the energy zero, and the expected error at `level`, if refined."""
    notes = notes_on_zero(result)
    has_solvated_ions = bool(request.engine.solvent) and any(molecule_charges(request.reaction))
    has_metal = not METALS.isdisjoint(request.reaction.reactant_graph.numbers)
    if level is None:
        if request.engine.is_gfn2 and has_solvated_ions:
            notes.append(SOLVATED_ION_ERROR)
        elif request.engine.is_gfn2:
            notes.append(METAL_ERROR if has_metal else ORGANIC_ERROR)
    elif not isinstance(level.for_energies, DftEngine) or has_metal:
        notes.append(UNKNOWN_ERROR)
    elif has_solvated_ions:
        notes.append(REFINED_ION_ERROR)
    else:
        dft = level.for_energies
        is_default = f"{dft.functional}/{dft.basis}".lower() == defaults.REFINE_LEVEL.lower()
        notes.append(REFINED_ERROR if is_default else UNKNOWN_ERROR)
    return notes


def spectators(reaction: Reaction, result: Verdict) -> list[str]:
    """Return a note for each molecule that keeps all its bonds."""
    reacting = {atom for pair in changing_bonds(reaction, result) for atom in pair}
    start = graph_of_structure(result.trace.ends[0].structure)
    unchanged = [part for part in start.fragments() if reacting.isdisjoint(part)]
    names = sorted({formula(start.numbers[atom] for atom in part) for part in unchanged})
    return [
        f"{name} is a spectator: none of its bonds changes in this TS. ΔG‡ includes the entropy "
        "of bringing it in. Leave it out, or use map numbers to make it take part."
        for name in names
    ]


def lower_saddles(result: Verdict, verdicts: Sequence[Verdict]) -> list[str]:
    """Return notes on much lower saddles that lead from the same reactants to other products."""
    assert result.energy_hartree is not None  # a pass has one
    notes: dict[str, str] = {}
    reactants = molecules_at_ends(result)[0]
    rejected = [
        verdict for verdict in verdicts if not verdict.passed and len(verdict.endpoints) == 2
    ]
    for verdict in sorted(rejected, key=lambda verdict: verdict.energy_hartree or 0):
        below = kcal_mol(result.energy_hartree - (verdict.energy_hartree or 0))
        ends = molecules_at_ends(verdict)
        if below > _FAR_LOWER_KCAL_MOL and ends.count(reactants) == 1:
            description = f"It joins {' and '.join(verdict.endpoints)}."
            notes.setdefault(
                description, f"A saddle {below:.1f} kcal/mol lower was rejected. {description}"
            )
    return list(notes.values())[:_MAX_SADDLES_NAMED]


def notes_on_zero(result: SearchResult) -> list[str]:
    """Return warnings about the energy zero: the reactants that the barrier is measured from."""
    if result.energies is None or result.barrier_kcal_mol is None:
        return []
    notes = []
    if result.zero == "complex":
        notes.append(
            "The zero is the lowest complex of the reactants: apart, their charges or spins are "
            "not those of the SMILES, or one of them is not stable."
        )
    if result.energies.endpoints:
        from_end = result.energies.endpoints.forward_barrier_kcal_mol
        notes += _notes_on_depth(result.barrier_kcal_mol, from_end, len(result.reactants))
    elif result.barrier_kcal_mol < 0:
        notes.append(
            "The barrier is negative: the reactants may first form a complex below the zero, which "
            "was not refined, or the step may have no barrier at this level."
        )
    reference_smiles = ".".join(species.smiles for species in result.reactants)
    if up_to_mirror_image(reference_smiles) != up_to_mirror_image(result.endpoints[0]):
        notes.append(
            f"The zero is {reference_smiles}, but this TS starts from another stereoisomer. "
            "Mark the reactant's stereochemistry to choose one."
        )
    return notes


def _notes_on_depth(barrier_kcal_mol: float, from_end_kcal_mol: float, molecules: int) -> list[str]:
    """Return a note if the reactant end of the IRC is below the energy zero."""
    depth = from_end_kcal_mol - barrier_kcal_mol
    if molecules == 1 and (depth > _MISSED_CONFORMER_KCAL_MOL or barrier_kcal_mol < 0):
        return [
            f"The IRC ends {depth:.1f} kcal/mol below the zero, in a conformer that the search for "
            f"the zero missed. From there the barrier is {from_end_kcal_mol:.1f} kcal/mol. "
            "Give endpoint_1.xyz as the reactant to put it among the candidates."
        ]
    if barrier_kcal_mol < 0:
        return [
            f"The barrier is negative because the reactants first form a complex, {depth:.1f} "
            f"kcal/mol below the zero. From that complex it is {from_end_kcal_mol:.1f} kcal/mol."
        ]
    return []
