"""Run the built-in players on the named exams, and store their outcomes in the package.

It takes over an hour of processor time. Rerun it to resume.
"""

from pathlib import Path

import typer

import rxneval
from rxneval import defaults
from rxneval.runs.folder import read_info
from rxneval.ts.baselines import OUTCOMES_FOLDER, StoredOutcomes
from rxneval.ts.exam import EXAM_VERSION

PLAYERS = "stretch", "baseline", "random"


def main(runs: Path = Path("build/baselines"), workers: int | None = None) -> None:
    solved: dict[str, dict[str, dict[str, bool]]] = {exam: {} for exam in defaults.EXAMS}
    for player in PLAYERS:
        for exam in defaults.EXAMS:
            out = runs / f"version-{EXAM_VERSION}" / exam
            records = rxneval.evaluate(player, "ts", exam=exam, out=out, workers=workers).records()
            if records["correct"].isna().any():
                raise SystemExit(f"{player} is not scored on all of {exam}. Run this again.")
            by_item = records.set_index("item")["correct"].astype(bool).sort_index()
            solved[exam][player] = by_item.to_dict()
            stored = StoredOutcomes.of(read_info(Path(records["folder"][0])), solved[exam])
            text = stored.model_dump_json(indent=1) + "\n"
            (runs / f"{exam}.json").write_text(text, encoding="utf-8")
            print(f"{player} solves {by_item.sum()} of {len(by_item)} of {exam}.", flush=True)
    for exam in defaults.EXAMS:
        (OUTCOMES_FOLDER / f"{exam}.json").write_bytes((runs / f"{exam}.json").read_bytes())


if __name__ == "__main__":
    typer.run(main)
