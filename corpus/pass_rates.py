"""How often each built-in's guesses pass, so that a trainer can order the problems."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

from rxneval.support.identity import digest
from rxneval.ts.exam import TsExam
from rxneval.ts.players.built_in import PROPOSERS
from rxneval.ts.problems import PassRates, Problem
from rxneval.ts.referee import Referee
from rxneval.ts.screen.cache import cached_results
from rxneval.ts.starts import briefing_for
from rxneval.workers.batch import JobResult

GUESSES = 3  # the first hypothesis: early, middle and late
_EXAM = TsExam(start="scrambled", protocol="fast")


def with_pass_rates(problems: Sequence[Problem], cache: Path, executor: Executor) -> list[Problem]:
    jobs = {
        problem.id: (digest("rates", problem.model_dump_json())[:24], partial(_rates, problem))
        for problem in problems
    }
    rates = cached_results(jobs, PassRates, lambda r: JobResult("rated", str(r)), cache, executor)
    return [problem.model_copy(update={"pass_rates": rates[problem.id]}) for problem in problems]


def _rates(problem: Problem) -> PassRates:
    referee = Referee(problem, briefing_for(problem, _EXAM, seed=0), _EXAM)

    def rate(player: str) -> float:
        guesses = PROPOSERS[player](referee.briefing, 0, 0)[:GUESSES]
        return round(sum(referee.assess(g.edits)[0].verdict.passed for g in guesses) / GUESSES, 2)

    return PassRates(random=rate("random"), baseline=rate("baseline"))
