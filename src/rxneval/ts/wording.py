"""Tasks, verdicts and evidence as the text that a model reads."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template

from rxneval.chem.bonds.changes import BondChanges
from rxneval.chem.editing.contacts import (
    describe_contacts,
    describe_distorted_angles,
    describe_moved_bonds,
)
from rxneval.chem.editing.editor import EDITING_RULES
from rxneval.chem.structure import Structure
from rxneval.models.prompts import fill
from rxneval.support.identity import digest
from rxneval.ts.conformation import Conformation
from rxneval.ts.evidence import Evidence, KeyDistance
from rxneval.ts.exam import WINDOW_KCAL_MOL, Budget, TsExam
from rxneval.ts.problems import Briefing
from rxneval.ts.records import Diagnosis, Guess, Round

PROMPTS_FOLDER = Path(__file__).parent / "prompts"
_SHOWN_EDITS = 40


def prompt_texts(exam: TsExam | None = None) -> dict[str, str]:
    """Return the built-in prompts for an exam, by name, with their `$name` placeholders."""
    exam = exam or TsExam()
    return _render_prompts(
        exam.budget, exam.compact, exam.criterion == "lowest", exam.feedback != "none"
    )


@cache
def _render_prompts(
    budget: Budget, compact: bool, lowest: bool, has_feedback: bool
) -> dict[str, str]:
    """Render the prompt files, which are Jinja templates. A user's own prompts are plain text."""
    facts = {
        "rounds": budget.rounds,
        "guesses": budget.guesses_per_round,
        "single": budget.guesses == 1,
        "compact": compact,
        "lowest": lowest,
        "has_feedback": has_feedback,
    }
    return {
        file.stem: Template(file.read_text("utf-8"), undefined=StrictUndefined)
        .render(facts)
        .strip()
        for file in sorted(PROMPTS_FOLDER.glob("*.txt"))
    }


def prompt(exam: TsExam, name: str, /, **values: object) -> str:
    """Return a prompt, or the user's replacement for it, with its placeholders filled."""
    return fill((prompt_texts(exam) | exam.prompts)[name], **values)


def prompts_hash(exam: TsExam, tools: Iterable[tuple[str, str, dict[str, Any]]]) -> str:
    """Return a hash of all that a player is told, given its tools' descriptions and schemas."""
    return digest(json.dumps([prompt_texts(exam), EDITING_RULES, [*tools]]))


def describe_rules(exam: TsExam, ending: str) -> str:
    """Return the generator's instructions. `ending` names the prompt on how a round ends."""
    budget, level = exam.budget, exam.chosen_engine.label
    limits: dict[str, object] = {
        "rounds": budget.rounds,
        "guesses": budget.guesses_per_round,
        "turns": budget.turns_per_round,
        "idle_turns": budget.idle_turns_per_round,
    }
    ending = prompt(exam, ending, **limits)
    limits["criterion"] = describe_criterion(exam)
    return prompt(
        exam, "generator", level=level, ending=ending, editing_rules=EDITING_RULES, **limits
    )


def describe_criterion(exam: TsExam) -> str:
    return prompt(exam, exam.criterion, window=f"{WINDOW_KCAL_MOL:g}")


def describe_outcome(exam: TsExam, round_: Round, briefing: Briefing, in_full: bool = True) -> str:
    """Return the feedback that the exam allows on a round. `in_full` adds the measurements."""
    if round_.passed:
        solved = "Solved." if exam.budget.rounds == 1 else f"Solved in round {round_.number}."
        return f"{solved}\n\n{describe_verdicts(round_)}"
    failed = prompt(exam, "failed", number=round_.number)
    if exam.feedback == "none":
        return failed
    if exam.feedback == "diagnosis" and round_.guesses and in_full:
        return f"{failed}\n\n{describe_evidence(round_, briefing.reactant)}"
    return f"{failed}\n\n{describe_verdicts(round_)}"


def describe_task(exam: TsExam, briefing: Briefing) -> str:
    reactant = briefing.reactant
    orders = [
        f"{_atom_labels(reactant, change[:2])} from {change[2]:g} to {change[3]:g}"
        for change in briefing.order_changes
    ]
    atoms = (
        f"{reactant.label(index):<5} {x:z9.4f} {y:z9.4f} {z:z9.4f}"
        for index, (x, y, z) in enumerate(reactant.coordinates_angstrom.tolist())
    )
    return prompt(
        exam,
        "task",
        reaction=briefing.reaction,
        charge=briefing.charge,
        multiplicity=briefing.multiplicity,
        formed=_label_list(reactant, briefing.formed),
        broken=_label_list(reactant, briefing.broken),
        order_changes=", ".join(orders) or "none",
        atoms="\n".join(atoms),
    )


def describe_build(evidence: Evidence, atoms: Structure) -> str:
    """Describe a structure before any calculation."""
    # A bond that only changes order is named with the others, once it has moved.
    distances = ", ".join(
        f"{_atom_labels(atoms, key.atoms)} {key.guess_angstrom:.2f} Å ({key.change})"
        for key in evidence.key_distances
        if key.change != "order"
    )
    return f"Reacting bonds: {distances or 'none'}.\n{_describe_geometry(evidence, atoms)}"


def describe_verdicts(round_: Round) -> str:
    lines = (f"{_title(guess)}: {_describe_verdict(guess)}" for guess in round_.guesses)
    return "\n".join(lines) or "No guess was submitted."


def describe_evidence(round_: Round, atoms: Structure) -> str:
    """Describe a round in full, branch by branch."""
    parts = []
    for branch, hypothesis in {guess.branch: guess.hypothesis for guess in round_.guesses}.items():
        if hypothesis:  # a round of one guess has none
            parts.append(f"## Branch {branch}\nHypothesis: {hypothesis}")
        parts += [
            _describe_guess(guess, atoms) for guess in round_.guesses if guess.branch == branch
        ]
    return "\n\n".join(parts)


def describe_diagnosis(diagnosis: Diagnosis) -> str:
    lines = [diagnosis.diagnosis, f"Acceptance: {diagnosis.acceptance}."]
    lines += [
        f"Branch {entry.branch}: {entry.decision}. {entry.reason}" for entry in diagnosis.branches
    ]
    for suggestion in diagnosis.suggestions:
        owner = f"branch {suggestion.branch}" if suggestion.branch else "a new hypothesis"
        target = f"{'-'.join(map(str, suggestion.atoms))} = {suggestion.value:g}"
        unit = " Å" if len(suggestion.atoms) == 2 else "°"
        lines.append(f"For {owner}, try {target}{unit}. {suggestion.reason}".rstrip())
    lines += [f"Also consider: {mechanism}" for mechanism in diagnosis.other_mechanisms]
    return "\n".join(lines)


def _title(guess: Guess) -> str:
    if not guess.hypothesis:
        return f"Guess {guess.name!r}"
    return f"Guess {guess.number} ({guess.name!r}, branch {guess.branch}, {guess.progress})"


def _describe_verdict(guess: Guess) -> str:
    if guess.assessment is None:
        return "not validated."
    verdict = guess.assessment.verdict
    outcome = "passed" if verdict.passed else f"failed at {verdict.stage}"
    return f"{outcome}. {verdict.message}"


def _describe_guess(guess: Guess, atoms: Structure) -> str:
    lines = [f"### {_title(guess)}", f"Verdict: {_describe_verdict(guess)}"]
    edits = "; ".join(edit.describe() for edit in guess.edits[-_SHOWN_EDITS:]) or "none"
    is_cut = len(guess.edits) > _SHOWN_EDITS
    lines.append(f"The last {_SHOWN_EDITS} edits: {edits}" if is_cut else f"Edits: {edits}")
    if guess.assessment is None or guess.assessment.evidence is None:
        return "\n".join(lines)
    verdict, evidence = guess.assessment.verdict, guess.assessment.evidence
    lines += [f"As built: {_describe_geometry(evidence, atoms)}", "Reacting bonds, in Å:"]
    lines += [f"  {_distance_history(key, atoms)}" for key in evidence.key_distances]
    if evidence.stray_changes is not None:
        lines.append(
            f"Other bonds after optimisation: {_describe_changes(evidence.stray_changes, atoms)}"
        )
    if verdict.imaginary_cm1:
        wavenumbers = ", ".join(f"{value:.0f}" for value in verdict.imaginary_cm1)
        shares = (f"{atoms.label(atom - 1)} {share:.0%}" for atom, share in evidence.mode_shares)
        lines.append(f"Imaginary modes: {wavenumbers} cm-1. The first moves {', '.join(shares)}.")
    if evidence.profile_kcal_mol:
        energies = ", ".join(f"{energy:.1f}" for energy in evidence.profile_kcal_mol)
        lines.append(f"IRC from end 1 to end 2, in kcal/mol from the saddle: {energies}")
    ends = zip(
        verdict.endpoints, evidence.end_energies_kcal_mol, evidence.end_changes, strict=False
    )
    lines += [
        f"End {number}: {smiles} at {energy:.1f} kcal/mol. Against the reactant: "
        + _describe_changes(changes, atoms)
        for number, (smiles, energy, changes) in enumerate(ends, 1)
    ]
    if evidence.conformation:
        lines.append(_describe_conformation(evidence.conformation, atoms))
    return "\n".join(lines)


def _describe_conformation(conformation: Conformation, atoms: Structure) -> str:
    dihedrals = (
        f"{_atom_labels(atoms, chain)} {degrees}"
        for chain, degrees in conformation.dihedrals_degrees
    )
    return (
        "Only the conformation needs to change. The saddle's dihedrals, in degrees: "
        f"{', '.join(dihedrals) or 'none'}. Its hydrogen bonds: "
        f"{_label_list(atoms, conformation.hydrogen_bonds)}."
    )


def _distance_history(key: KeyDistance, atoms: Structure) -> str:
    parts = [f"reactant {key.reactant_angstrom:.2f}", f"guess {key.guess_angstrom:.2f}"]
    if key.optimized_angstrom is not None:
        parts.append(f"optimised {key.optimized_angstrom:.2f}")
    parts += [f"end {number} {length:.2f}" for number, length in enumerate(key.ends_angstrom, 1)]
    if key.mode_stretch is not None:
        parts.append(f"stretch in the mode {key.mode_stretch:+.2f}")
    return f"{_atom_labels(atoms, key.atoms)} ({key.change}): {', '.join(parts)}"


def _describe_geometry(evidence: Evidence, atoms: Structure) -> str:
    angles = ", ".join(
        f"{_atom_labels(atoms, angle.atoms)} {angle.degrees:.0f}°" for angle in evidence.key_angles
    )
    sentences = [f"Angles: {angles}."] if angles else []
    sentences += (
        describe_contacts(evidence.short_contacts),
        describe_moved_bonds(evidence.moved_bonds),
    )
    if evidence.distorted_angles:
        sentences.append(describe_distorted_angles(evidence.distorted_angles))
    if lost := evidence.bonds_lost_in_guess:
        sentences.append(
            f"Bonds that should stay but are pulled apart: {_label_list(atoms, lost)}."
        )
    return " ".join(sentences)


def _describe_changes(changes: BondChanges, atoms: Structure) -> str:
    return (
        f"formed {_label_list(atoms, changes.formed)}; broken {_label_list(atoms, changes.broken)}."
    )


def _atom_labels(atoms: Structure, pair: Sequence[int]) -> str:
    return "-".join(atoms.label(atom - 1) for atom in pair)


def _label_list(atoms: Structure, pairs: Iterable[Sequence[int]]) -> str:
    return ", ".join(_atom_labels(atoms, pair) for pair in pairs) or "none"
