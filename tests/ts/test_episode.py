import asyncio
import signal

import pool_jobs
import pytest

from rxneval.chem.editing.editor import Edit
from rxneval.chem.formats.xyz import parse_xyz
from rxneval.chem.structure import Structure
from rxneval.errors import NotScoredError
from rxneval.qc.verdict import Frame, Trace, Verdict
from rxneval.ts.episode import Episode, EpisodeState
from rxneval.ts.exam import TsExam
from rxneval.ts.problems import load_set, read_corpus
from rxneval.ts.records import Assessment, Guess, Round, terminal_stage
from rxneval.ts.referee import Referee, follows_annotations
from rxneval.workers.pool import WorkerPool, result_of
from rxneval.workers.worker import WorkerLostError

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
def problem(data):
    return read_corpus(data / "two_reactions.jsonl")[0]


def episode_on(problem, pool=None, assess=None):
    referee = Referee(problem, problem.briefing, TsExam())

    async def by_referee(_, guess):
        return (await result_of(pool.submit(referee.assess, guess.edits)))[0]

    episode = Episode(
        TsExam(), EpisodeState(briefing=problem.briefing), assess or by_referee, lambda: None
    )
    step(episode, "edit", name="clash", edits=CLASH)
    return episode


def step(episode, tool, **arguments):
    return asyncio.run(episode.step(tool, arguments))


def submit(episode, times):
    guesses = [{"structure": "clash", "progress": "early"}] * times
    return step(episode, "submit", hypothesis="h", guesses=guesses)


def test_there_is_no_seventh_guess_and_no_fourth_round(problem):
    with WorkerPool(1) as pool:
        episode = episode_on(problem, pool)
        for number in (1, 2, 3):
            submit(episode, 5)
            assert len(episode.validated_rounds) == number - 1
            assert "room for 1" in submit(episode, 2).text
            last = submit(episode, 1)
            assert (terminal_stage(episode.validated_rounds), last.done) == (
                "guess_preparation",
                number == 3,
            )
    assert submit(episode, 1).is_error
    assert [len(each.guesses) for each in episode.state.rounds] == [6, 6, 6]


def test_a_crashed_or_killed_worker_only_delays_a_guess(problem):
    with FaultyPool(signal.SIGSEGV, signal.SIGKILL) as pool:
        episode = episode_on(problem, pool)
        submit(episode, 3)
        with pytest.raises(WorkerLostError):
            step(episode, "end_round")
        assert not episode.validated_rounds
        step(episode, "end_round")
    guesses = episode.validated_rounds[0].guesses
    assert [guess.assessment.verdict.stage for guess in guesses] == ["guess_preparation"] * 3
    assert (pool.jobs, len(episode.validated_rounds)) == (5, 1)


def test_a_pass_decides_a_round_whatever_becomes_of_the_other_guesses(problem):
    async def assess(_, guess):
        if guess.number == 1:
            raise NotScoredError("internal_error", "A bug.")
        return Assessment(verdict=Verdict(passed=True, stage=None, message=""))

    episode = episode_on(problem, assess=assess)
    submit(episode, 2)
    ended = step(episode, "end_round")
    assert (ended.reward, ended.done) == (1, True)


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
        assessment = Assessment(verdict=Verdict(passed=stage is None, stage=stage, message=""))
        return Guess(
            number=1, branch=1, hypothesis="", progress="late", edits=(), assessment=assessment
        )

    played = [Round(number=1, guesses=[guess(stage) for stage in stages]) for stages in rounds]
    assert terminal_stage(played) == expected


def test_a_1_3_shift_is_not_the_claisen_rearrangement_that_joins_the_same_molecules():
    entry = next(e for e in load_set("core") if e.briefing.reaction == "C=CCOC=C>>C=CCCC=O")
    ends = [parse_xyz(xyz) for xyz in (entry.reference.product_xyz, entry.briefing.reactant_xyz)]
    backwards = [Structure(end.numbers[::-1], end.coordinates_angstrom[::-1]) for end in ends]
    trace = Trace(ends=tuple(Frame(end, 0.0) for end in backwards))
    assert follows_annotations(entry.briefing, trace)
    [leaving] = [atom for atom in entry.briefing.broken[0] if ends[0].numbers[atom - 1] == 6]
    shifts = [
        entry.briefing.model_copy(update={"formed": ((atom, leaving),)})
        for atom in entry.briefing.formed[0]
    ]
    assert not any(follows_annotations(shift, trace) for shift in shifts)
