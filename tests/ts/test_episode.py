import asyncio
import signal

import pool_jobs
import pytest

from rxneval.chem.editor import Edit
from rxneval.chem.structure import Structure
from rxneval.chem.xyz import parse_xyz
from rxneval.errors import InputError
from rxneval.qc.verdict import Frame, Trace, Verdict
from rxneval.runs.failures import NotScoredError
from rxneval.runs.pool import WorkerPool
from rxneval.runs.worker import WorkerLostError
from rxneval.ts.corpus import load_set, read_corpus
from rxneval.ts.episode import Episode, EpisodeState
from rxneval.ts.records import Guess, Judgement, Round, terminal_stage
from rxneval.ts.referee import Referee, follows_annotations

CLASH = [Edit(kind="bond", atoms=(1, 2), value=0.3)]


class FaultyPool(WorkerPool):
    """Its first jobs send their worker a signal in place of their work."""

    def __init__(self, *signals):
        super().__init__(1)
        self.signals, self.jobs = list(signals), 0

    def submit_with_priority(self, priority, *job):
        self.jobs += 1
        fault = (pool_jobs.die, self.signals.pop()) if self.signals else None
        return super().submit_with_priority(priority, *(fault or job))


@pytest.fixture
def episode_on(data, tmp_path):
    entry = read_corpus(data / "two_reactions.jsonl")[0]

    def open_episode(pool):
        referee = Referee(entry, entry.task, "paper", pool, tmp_path, "x#1")
        return Episode(EpisodeState(task=entry.task), referee.judge, save=lambda: None)

    return open_episode


def test_there_is_no_seventh_guess_and_no_fourth_round(episode_on):
    episode = episode_on(WorkerPool(1))
    for _ in range(3):
        for _ in range(6):
            episode.submit("h", "early", [Edit(kind="bond", atoms=(1, 99), value=1)])
        with pytest.raises(InputError, match="room for 0"):
            episode.submit("h", "late", [])
        assert terminal_stage([asyncio.run(episode.judge_round())]) == "guess_preparation"
    with pytest.raises(InputError, match="is over"):
        episode.submit("h", "late", [])


def test_a_crashed_or_killed_worker_only_delays_a_guess(episode_on):
    with FaultyPool(signal.SIGSEGV, signal.SIGKILL) as pool:
        episode = episode_on(pool)
        guesses = [episode.submit("h", "middle", CLASH) for _ in range(3)]
        with pytest.raises(WorkerLostError):
            asyncio.run(episode.judge_round())
        assert not episode.judged_rounds
        asyncio.run(episode.judge_round())
    stages = sorted(guess.judgement.verdict.stage for guess in guesses)
    assert stages == ["guess_preparation"] * 3
    assert (pool.jobs, len(episode.judged_rounds)) == (5, 1)


def test_a_pass_decides_a_round_whatever_becomes_of_the_other_guesses(data):
    async def judge(_, guess):
        if guess.number == 1:
            raise NotScoredError("internal_error", "A bug.")
        return Judgement(verdict=Verdict(passed=True, stage=None, message=""))

    task = read_corpus(data / "two_reactions.jsonl")[0].task
    episode = Episode(EpisodeState(task=task), judge, save=lambda: None)
    episode.submit("h", "early", [])
    episode.submit("h", "late", [])
    assert asyncio.run(episode.judge_round()).passed
    assert episode.is_over


@pytest.mark.parametrize(
    ("rounds", "expected"),
    [
        ([["irc", "endpoint_matching", "endpoint_matching"]], "endpoint_matching"),
        ([["endpoint_matching", "frequency"]], "frequency"),
        ([["irc"] * 3, ["frequency"], []], "frequency"),
        ([["irc", "irc", None]], None),
        ([[], []], None),
    ],
)
def test_the_terminal_stage_is_the_last_rounds_commonest_failure(rounds, expected):
    def guess(stage):
        judgement = Judgement(verdict=Verdict(passed=stage is None, stage=stage, message=""))
        return Guess(
            number=1, branch=1, hypothesis="", progress="late", edits=(), judgement=judgement
        )

    played = [Round(number=1, guesses=[guess(stage) for stage in stages]) for stages in rounds]
    assert terminal_stage(played) == expected


def test_a_1_3_shift_is_not_the_claisen_rearrangement_that_joins_the_same_molecules():
    entry = next(e for e in load_set("core") if e.task.reaction == "C=CCOC=C>>C=CCCC=O")
    ends = [parse_xyz(xyz) for xyz in (entry.reference.product_xyz, entry.task.reactant_xyz)]
    backwards = [Structure(end.numbers[::-1], end.coordinates_angstrom[::-1]) for end in ends]
    trace = Trace(ends=tuple(Frame(end, 0.0) for end in backwards))
    assert follows_annotations(entry.task, trace)
    [leaving] = [atom for atom in entry.task.broken[0] if ends[0].numbers[atom - 1] == 6]
    shifts = [
        entry.task.model_copy(update={"formed": ((atom, leaving),)})
        for atom in entry.task.formed[0]
    ]
    assert not any(follows_annotations(shift, trace) for shift in shifts)
