"""The benchmark's fixed guesses. Run this file to draw them again from the baseline."""

import random
from itertools import cycle
from pathlib import Path

from pydantic import BaseModel
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers

from rxneval import (
    Reaction,
    Structure,
    apply_edits,
    format_xyz,
    map_reaction,
    parse_reaction,
    parse_xyz,
    validate_guess,
)
from rxneval.chem.reaction import parse_smiles
from rxneval.ts.players.built_in import PROPOSERS
from rxneval.ts.players.player import ProposedGuess
from rxneval.ts.problems import Briefing, load_set
from rxneval.ts.starts import scrambled_briefing
from rxneval.workers.pool import WorkerPool

GUESSES = Path(__file__).with_name("guesses.jsonl")
SEED = 2026
# Atoms from, atoms to, and guesses.
SIZES = ((10, 15, 104), (16, 19, 62), (20, 24, 24), (25, 30, 7), (31, 45, 2), (46, 60, 1))
# An agent spends most of its budget on hypotheses that fail, so most that work are left out.
_SHARE_OF_WORKING_HYPOTHESES = 0.3
# A further draw from failing hypotheses alone brings the failures past one half.
_FAILING_ONLY = 10, 24, 50

_TAIL = "C1C2CC3CC1CC(C3)(C2)" * 3 + "C(C)(C)C"
_LARGE, _LARGE_PRODUCT = f"C=CCOC=C{_TAIL}", f"C=CCC(C=O){_TAIL}"


class Case(BaseModel, frozen=True):
    name: str
    reaction: str
    charge: int
    multiplicity: int
    xyz: str

    @property
    def guess(self) -> Structure:
        return parse_xyz(self.xyz)

    @property
    def target(self) -> Reaction:
        return parse_reaction(self.reaction, self.charge, self.multiplicity)

    @property
    def atoms(self) -> int:
        return int(self.xyz.split(maxsplit=1)[0])


def load_cases() -> tuple[list[Case], Case]:
    """Return the guesses, and one of about 100 atoms for the memory test."""
    *cases, large = map(Case.model_validate_json, GUESSES.read_text("utf-8").splitlines())
    return cases, large


def _case(name: str, task: Briefing, proposal: ProposedGuess) -> Case:
    return Case(
        name=name,
        xyz=format_xyz(apply_edits(parse_xyz(task.reactant_xyz), proposal.edits)),
        **task.model_dump(include={"reaction", "charge", "multiplicity"}),
    )


def _draw(
    size: tuple[int, int, int], share: float = _SHARE_OF_WORKING_HYPOTHESES, first: int = 0
) -> list[Case]:
    """Take hypotheses' early and late guesses. Only the middle one is validated to choose them."""
    min_atoms, max_atoms, count = size
    rng = random.Random(SEED + min_atoms + first)
    entries = [entry for entry in load_set("extended") if min_atoms <= entry.atoms <= max_atoms]
    rng.shuffle(entries)
    cases: list[Case] = []
    for number, entry in enumerate(cycle(entries), first):
        task = scrambled_briefing(entry.briefing, number)
        guesses = [
            _case(f"{entry.id}/{number}/{index}", task, proposal)
            for index, proposal in enumerate(PROPOSERS["baseline"](task, rng.randrange(3), SEED))
        ]
        for early, middle, late in guesses[:3], guesses[3:]:
            is_exempt = max_atoms > 24 or rng.random() < share
            if is_exempt or not validate_guess(middle.guess, middle.target, "fast").passed:
                cases += [early, late] if max_atoms <= 24 else [middle]
        if len(cases) >= count:
            break
    return cases[:count]


def _large_task() -> Briefing:
    """Return a Claisen rearrangement with bulky, stiff substituents."""
    reaction = parse_reaction(f"{_LARGE}>>{_LARGE_PRODUCT}")
    molecule = parse_smiles(reaction.reactant_smiles)
    rdDistGeom.EmbedMolecule(molecule, randomSeed=SEED)
    rdForceFieldHelpers.MMFFOptimizeMolecule(molecule, maxIters=2000)
    reactant = Structure(reaction.reactant_graph.numbers, molecule.GetConformer().GetPositions())
    changes = map_reaction(reaction, reactant)[0]
    return Briefing(
        reaction=reaction.canonical_smiles,
        charge=0,
        multiplicity=1,
        reactant_xyz=format_xyz(reactant),
        **changes.model_dump(include={"formed", "broken", "order_changes"}),
    )


def main() -> None:
    with WorkerPool() as pool:
        failing = pool.submit(_draw, _FAILING_ONLY, share=0, first=1000)
        cases = [case for group in pool.map(_draw, SIZES) for case in group] + failing.result()
    task = _large_task()
    cases.append(_case("large", task, PROPOSERS["baseline"](task, 0, SEED)[1]))
    GUESSES.write_text("".join(case.model_dump_json() + "\n" for case in cases), "utf-8")


if __name__ == "__main__":
    main()
