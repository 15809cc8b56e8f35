"""The built-in players' stored outcomes on the named exams, which every score is shown beside.

`make baselines` writes them. They must be written again whenever the exam's version rises.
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
# The built-ins read no prompt and no feedback, and a subset only chooses among the problems.
_DECIDING_SETTINGS = "protocol", "criterion", "start", "seed", "engine", "budget"


class StoredOutcomes(BaseModel, frozen=True):
    """One named exam: for each player, whether it solved each problem in the first repeat."""

    exam_version: int
    set_hash: str
    settings: dict[str, JsonValue]
    solved: dict[str, dict[str, bool]]

    @classmethod
    def of(cls, info: RunInfo, solved: dict[str, dict[str, bool]]) -> "StoredOutcomes":
        """Return the outcomes, with the facts of the run that decide them."""
        return cls(
            exam_version=info.exam_version,
            set_hash=info.hashes.get("data", ""),
            settings={name: info.settings.get(name) for name in _DECIDING_SETTINGS},
            solved=solved,
        )

    def score(self, player: str, items: list[Item]) -> Score:
        evaluations = [Evaluation(item, 1) for item in items]
        records = {
            each.id: Record(
                id=each.id,
                item=each.item.id,
                repeat=1,
                outcome="correct" if self.solved[player][each.item.id] else "wrong",
            )
            for each in evaluations
        }
        return score(evaluations, records)


@cache
def stored_outcomes() -> dict[str, StoredOutcomes]:
    """Return the outcomes that are shipped, by the name of their exam."""
    files = sorted(OUTCOMES_FOLDER.glob("*.json"))
    return {file.stem: StoredOutcomes.model_validate_json(file.read_bytes()) for file in files}


def compare_with_baselines(
    info: RunInfo, records: Mapping[str, Record]
) -> tuple[dict[str, Score], Score] | None:
    """Return the baselines' scores on the problems that a run scored, and the run's own score on
    the problems that `stretch` fails. Return None if no outcomes are stored for its exam.
    """
    for stored in stored_outcomes().values():
        has_items = all(item.id in stored.solved["stretch"] for item in info.items)
        if has_items and stored == StoredOutcomes.of(info, stored.solved):
            trials = trials_of(info.evaluations, records)
            items = [*{each.item.id: each.item for each, record in trials if record}.values()]
            harder = [e for e in info.evaluations if not stored.solved["stretch"][e.item.id]]
            baselines = {player: stored.score(player, items) for player in SHOWN_PLAYERS}
            return baselines, score(harder, records)
    return None
