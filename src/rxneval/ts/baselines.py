"""The stored results of the built-in players on the named exams, shown beside every score.

`make baselines` writes them. Run it again whenever the exam's version is raised.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from pydantic import BaseModel, JsonValue

from rxneval.runs.records import Evaluation, Item, Record, RunInfo
from rxneval.runs.scores import Score, score, trials_of

OUTCOMES_FOLDER = Path(__file__).parent / "outcomes"
SHOWN_PLAYERS = "stretch", "baseline"
NONE_STORED = (
    "No baselines are stored for these settings and problems. To compare, repeat the command with "
    "--model stretch --model baseline and another --out."
)
# The settings that can change a built-in's result. Built-ins read no prompts and no feedback, and a
# subset only selects problems.
_RELEVANT_SETTINGS = "protocol", "criterion", "start", "seed", "engine", "budget"


class StoredOutcomes(BaseModel, frozen=True):
    """One named exam: for each player, whether it solved each problem in the first repeat."""

    exam_version: int
    set_hash: str
    settings: dict[str, JsonValue]
    solved: dict[str, dict[str, bool]]

    @classmethod
    def of(cls, info: RunInfo, solved: dict[str, dict[str, bool]]) -> "StoredOutcomes":
        """Return the outcomes, with those settings of the run on which they depend."""
        return cls(
            exam_version=info.exam_version,
            set_hash=info.hashes.get("data", ""),
            settings={name: info.settings.get(name) for name in _RELEVANT_SETTINGS},
            solved=solved,
        )

    def score(self, player: str, items: list[Item]) -> Score:
        """Return a player's score on these problems."""
        evaluations = [Evaluation(item, 1) for item in items]
        records = {
            evaluation.id: Record(
                id=evaluation.id,
                item=evaluation.item.id,
                repeat=1,
                outcome="correct" if self.solved[player][evaluation.item.id] else "wrong",
            )
            for evaluation in evaluations
        }
        return score(evaluations, records)


@cache
def stored_outcomes() -> dict[str, StoredOutcomes]:
    """Return the outcomes that come with the package, by the name of their exam."""
    files = sorted(OUTCOMES_FOLDER.glob("*.json"))
    return {file.stem: StoredOutcomes.model_validate_json(file.read_bytes()) for file in files}


def compare_with_baselines(
    info: RunInfo, records: Mapping[str, Record]
) -> tuple[dict[str, Score], Score] | None:
    """Compare a run with the stored outcomes, or return None if there are none for its exam.

    Returns:
        The baselines' scores on the problems that the run scored, and the run's own score on the
        problems that `stretch` fails.
    """
    for stored in stored_outcomes().values():
        solved_by_stretch = stored.solved["stretch"]
        has_all_items = all(item.id in solved_by_stretch for item in info.items)
        is_same_exam = stored == StoredOutcomes.of(info, stored.solved)
        if has_all_items and is_same_exam:
            trials = trials_of(info.evaluations, records)
            scored = {
                evaluation.item.id: evaluation.item for evaluation, record in trials if record
            }
            items = list(scored.values())
            baselines = {player: stored.score(player, items) for player in SHOWN_PLAYERS}
            harder = [
                evaluation
                for evaluation in info.evaluations
                if not solved_by_stretch[evaluation.item.id]
            ]
            return baselines, score(harder, records)
    return None
