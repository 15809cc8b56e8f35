"""Does every reference TS pass for its reaction, and none for another of its formula?

Each reference is validated once, and its ends are stored. A second run resumes, and
matches the stored ends again. Delete the file after a change to the saddle search or the IRC.
"""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import typer

from rxneval import parse_xyz, validate_guess
from rxneval.chem.elements import formula
from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.structure import HARTREE_KCAL_MOL
from rxneval.qc.endpoints import EndpointMatch
from rxneval.ts.problems import Problem, load_set


def validated(entry: Problem, protocol: str) -> dict:
    verdict = validate_guess(parse_xyz(entry.reference.ts_xyz), entry.briefing.target, protocol)
    energies = [frame.energy_hartree for frame in verdict.trace.path]
    top = verdict.trace.saddle_index
    rises = [*np.diff(energies[top:]), *np.diff(energies[top::-1])]
    return {
        "id": entry.id,
        "message": verdict.message,
        "climb_kcal_mol": max([0, *rises]) * HARTREE_KCAL_MOL,
        "gradient_calls": verdict.gradient_calls,
        "ends": [
            [format_xyz(end.structure) for end in ends]
            for ends in (verdict.trace.ends, verdict.trace.other_ends)
            if ends
        ],
    }


def stored_rows(entries: list[Problem], protocol: str, path: Path) -> dict[str, dict]:
    path.parent.mkdir(parents=True, exist_ok=True)
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    whole_lines = text[: text.rfind("\n") + 1]
    rows = {row["id"]: row for row in map(json.loads, whole_lines.splitlines())}
    with path.open("a", encoding="utf-8", buffering=1) as file:
        file.truncate(len(whole_lines))
        for entry in sorted(entries, key=lambda entry: entry.atoms):
            if entry.id not in rows:
                rows[entry.id] = validated(entry, protocol)
                file.write(json.dumps(rows[entry.id]) + "\n")
    return rows


def main(name: str = "extended", protocol: str = "paper", folder: Path = Path("runs")) -> None:
    entries = load_set(name)
    path = folder / f"reference_matching-{Path(name).stem}-{protocol}.jsonl"
    rows = stored_rows(entries, protocol, path)
    isomers = defaultdict(list)
    for entry in entries:
        isomers[formula(entry.briefing.target.reactant_graph.numbers)].append(entry)
    failed, false_matches, tried = [], [], 0
    for group in isomers.values():
        for entry in group:
            pairs = [tuple(map(parse_xyz, ends)) for ends in rows[entry.id]["ends"]]
            if not pairs:
                failed.append(f"{entry.id}: {rows[entry.id]['message']}")
                continue
            for other in group:
                matches = (EndpointMatch(other.briefing.target, ends) for ends in pairs)
                match = max(matches, key=lambda match: match.passed)
                if other is not entry:
                    tried += 1
                if other is entry and not match.passed:
                    failed.append(f"{entry.id}: {match.explain()}")
                elif other is not entry and match.passed:
                    false_matches.append(f"{entry.id} passes for {other.id}.")
    climbing = [f"{key} climbs." for key, row in rows.items() if row["climb_kcal_mol"] > 0]
    print(f"{len(entries) - len(failed)} of {len(entries)} references pass with {protocol}.")
    print(f"{len(false_matches)} of {tried} matches against another reaction of that formula pass.")
    print(f"{len(climbing)} IRCs climb.")
    faults = [*failed, *false_matches, *climbing]
    for fault in faults:
        print(f"- {fault}")
    raise typer.Exit(1 if faults else 0)


if __name__ == "__main__":
    typer.run(main)
