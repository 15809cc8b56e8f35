import asyncio
import inspect
import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pool_jobs
import pytest
from benchmarking import summary_of
from episodes import CLASH, END, SHIFT, TURN, guess
from hypothesis import given
from hypothesis import strategies as st
from scripted_server import MODEL, ScriptedServer, call

from rxneval import Environment, InputError, UnfinishedError
from rxneval.adapters.trl import TrlEnvironment, training_rows
from rxneval.runs.folder import read_records
from rxneval.ts.problems import corpus_lines, load_set, read_corpus
from rxneval.ts.records import TsRecord
from rxneval.ts.wording import describe_task
from rxneval.workers import shared

MEASURE = ("measure", {"queries": [[1, 2]]})


@pytest.fixture(scope="module")
def options(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("set") / "set.jsonl"
    path.write_text(corpus_lines(read_corpus(data / "two_reactions.jsonl")[1:]))
    return {"set": path, "workers": 1, "protocol": "fast", "start": "scrambled"}


@pytest.fixture
def environment(options):
    environment = Environment(**options)
    environment.reset()
    return environment


@pytest.fixture
def jobs(environment, monkeypatch):
    """The jobs that reach the workers from now on. While `lost` is set, each kills its worker."""

    class Jobs(list):
        lost = False

    sent, pool = Jobs(), shared.shared_work(1, None).pool
    submit = pool.submit_with_priority

    def counted(priority, job):
        sent.append(job)
        return submit(priority, *((pool_jobs.die, signal.SIGKILL) if sent.lost else (job,)))

    monkeypatch.setattr(pool, "submit_with_priority", counted)
    return sent


def play(environment, calls):
    return [environment.step(*each) for each in calls]


def shift(degrees):
    return [SHIFT[0] | {"value": degrees}, SHIFT[1]]


@pytest.mark.parametrize(
    ("calls", "reward"),
    [
        ([("wave", {}), *guess(TURN), END, *guess(SHIFT, 6)], 1),
        ([*guess(CLASH, 6), END, *guess(TURN), END], 0),
        ([*guess(SHIFT), *[MEASURE] * 28], 1),
    ],
    ids=["a pass in round 2", "three failed rounds", "out of turns"],
)
def test_the_same_calls_give_the_same_outcome_as_in_a_run(
    options, tmp_path, monkeypatch, calls, reward
):
    def player(request):
        return call(calls[sum(each["role"] == "assistant" for each in request["messages"])])

    with ScriptedServer(player) as server:
        for name, value in server.environment(tmp_path).items():
            monkeypatch.setenv(name, value)
        summary_of("ts", MODEL, tmp_path / "run", feedback="verdict", seed=5, **options)
    [record] = read_records(tmp_path / "run", TsRecord).values()
    environment = Environment(feedback="verdict", **options)
    assert describe_task(environment.exam, record.briefing) in environment.reset(seed=5).text
    seen = play(environment, calls)
    assert [each.done for each in seen] == [False] * (len(calls) - 1) + [True]
    assert sum(each.reward for each in seen) == reward == (record.outcome == "correct")
    assert seen[-1].info["round"] == len(record.rounds)
    assert [(v["stage"], v["optimization_steps"]) for s in seen for v in s.info["verdicts"]] == [
        (g.assessment.verdict.stage, g.assessment.verdict.optimization_steps)
        for each in record.rounds
        for g in each.guesses
    ]


def test_a_solved_problem_is_rewarded_once(environment):
    assert play(environment, [*guess(SHIFT), END])[-1].reward == 1
    again = play(environment, [*guess(SHIFT), END])
    assert {(each.reward, each.done, each.is_error) for each in again} == {(0, True, True)}
    assert environment.final_reward() == 1


def test_what_was_submitted_counts_when_a_player_stops(environment):
    assert environment.final_reward() == 0
    play(environment, guess(SHIFT))
    assert environment.final_reward() == 1


@given(
    st.sampled_from(["edit", "measure", "submit", "", None]),
    st.recursive(
        st.none() | st.floats() | st.integers() | st.text(max_size=5),
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.dictionaries(st.sampled_from(["name", "edits", "guesses", "atoms"]), inner)
        ),
        max_leaves=6,
    ),
)
def test_a_bad_call_is_an_observation(options, tool, arguments):
    environment = Environment(**options)
    environment.reset()
    seen = environment.step(tool, arguments)
    assert seen.is_error or seen.text.startswith("Built")
    assert (seen.reward, seen.done) == (0, False)


def test_arguments_may_be_json_text(environment):
    assert environment.step("measure", json.dumps(MEASURE[1])) == environment.step(*MEASURE)


def test_nothing_shown_depends_on_the_reference(options, tmp_path):
    [problem] = read_corpus(options["set"])
    key = problem.reference.model_copy(
        update={"ts_xyz": "", "product_xyz": "", "ts_energy_hartree": 1.0, "imaginary_cm1": -1.0}
    )
    other = tmp_path / "other.jsonl"
    other.write_text(corpus_lines([problem.model_copy(update={"reference": key})]))
    calls = [*guess(TURN), END, *guess(SHIFT), END]
    first, second = (
        [each.reset(), *play(each, calls), each.problems]
        for each in (Environment(**options), Environment(**options | {"set": other}))
    )
    assert first == second


def test_equal_guesses_of_many_environments_are_validated_once(options, jobs):
    async def rollout():
        environment = Environment(**options)
        await environment.reset_async()
        calls = [*guess(shift(58), 2), END]  # sent together, and done in order
        return (await asyncio.gather(*(environment.step_async(*each) for each in calls)))[-1].reward

    async def group():
        return await asyncio.gather(*(rollout() for _ in range(200)))

    assert asyncio.run(group()) == [1] * 200
    assert len(jobs) == 1


def test_the_plain_calls_work_in_threads_and_inside_an_event_loop(options):
    async def rollout(degrees):
        environment = Environment(**options)
        environment.reset()
        return play(environment, [*guess(shift(degrees)), END])[-1].reward

    with ThreadPoolExecutor(3) as threads:
        assert [*threads.map(asyncio.run, map(rollout, (54, 55, 56)))] == [1, 1, 1]


def test_the_cache_of_verdicts_has_a_limit(environment, jobs, monkeypatch):
    monkeypatch.setattr(shared, "REMEMBERED_RESULTS", 2)
    monkeypatch.setattr(shared.shared_work(1, None), "_jobs", {})
    for length in (0.31, 0.32, 0.33, 0.33, 0.31):
        environment.reset()
        play(environment, [*guess([CLASH[0] | {"value": length}]), END])
    assert len(jobs) == 1 + 4  # the start, and all but the guess that came twice in a row


def test_a_lost_worker_raises_and_the_round_can_be_tried_again(environment, jobs):
    play(environment, guess(shift(59)))
    jobs.lost = True
    for attempt in (lambda: environment.step(*END), environment.final_reward):
        with pytest.raises(UnfinishedError, match="died twice"):
            attempt()
    jobs.lost = False
    assert environment.step(*END).reward == 1


def test_trl_gets_a_lost_worker_as_an_error_though_it_swallows_those_of_tools(options, jobs):
    async def rollout(trl, degrees):
        calls = (getattr(trl, tool)(**given) for tool, given in [*guess(shift(degrees)), END])
        await asyncio.gather(*calls, return_exceptions=True)

    trl = TrlEnvironment(**options)
    assert "Bonds formed: C1-H4" in trl.reset(prompt=[], seed=0)
    jobs.lost = True
    asyncio.run(rollout(trl, 60))
    jobs.lost = False
    with pytest.raises(UnfinishedError):
        trl.get_reward()
    trl.reset(problem="carbene", seed=0)
    asyncio.run(rollout(trl, 60))
    assert trl.get_reward() == 1


@pytest.mark.parametrize("budget", [{}, {"rounds": 1, "guesses": 1, "compact": True}])
def test_trl_offers_the_prompts_tools_and_errors_of_a_run(options, tmp_path, monkeypatch, budget):
    bad_call = "measure", {"structure": "nothing", "queries": [[1]]}
    with ScriptedServer(lambda _: call(bad_call)) as server:
        for name, value in server.environment(tmp_path).items():
            monkeypatch.setenv(name, value)
        summary_of("ts", MODEL, tmp_path / "run", **options | budget)
    system, task, _, error = server.requests[1]["messages"]

    trl, [row] = TrlEnvironment(**options | budget), training_rows(1, **options | budget)
    names = [name for name, _ in inspect.getmembers(type(trl), inspect.isfunction)]
    tools = [getattr(trl, n) for n in names if n[0] != "_" and n not in ("reset", "get_reward")]
    sent = {each["function"]["name"]: each["function"] for each in server.requests[0]["tools"]}
    for tool in tools:  # as TRL finds them, and as the chat template is given them
        assert inspect.iscoroutinefunction(tool)
        assert tool["function"].items() <= sent.pop(tool.__name__).items()
    assert not sent
    assert [row["prompt"][0]["content"], trl.reset(**row)] == [system["content"], task["content"]]
    assert asyncio.run(trl.measure(**bad_call[1])) == error["content"]
    assert (trl.info["calls"], trl.info["bad_calls"]) == (1, 1)


def test_trl_asks_for_a_column_that_gives_a_group_one_problem(options):
    with pytest.raises(InputError, match="`problem` or a `seed` column"):
        TrlEnvironment(**options).reset(prompt=[])


def test_an_episode_goes_on_in_a_fork_and_queued_guesses_do_not_delay_the_exit(options):
    script = f"""
import asyncio, os, time, rxneval
environment = rxneval.Environment(set={str(options["set"])!r}, workers=1)
environment.reset()
async def together(calls):
    return await asyncio.gather(*(environment.step_async(*each) for each in calls))
asyncio.run(together({guess(SHIFT)!r}))
if os.fork() == 0:
    print(asyncio.run(together({[MEASURE, END]!r}))[-1].reward, flush=True)
    os._exit(0)
os.wait()
for _ in range(3):
    environment.pool.submit(time.sleep, 3600)
raise SystemExit(7)
"""
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout, done.stderr) == (7, "1.0\n", "")


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"protocl": "fast"}, "Did you mean 'protocol'"),
        ({"feedback": "all"}, "feedback"),
        ({"set": "nowhere"}, "neither a file nor a built-in set"),
        ({"criterion": "lowest"}, "best-known references"),
    ],
)
def test_a_bad_option_is_refused_at_once(options, wrong, cause):
    with pytest.raises(InputError, match=cause):
        Environment(**options | wrong)


def test_the_defaults_need_no_inspect_write_no_file_and_let_python_exit(tmp_path):
    script = (
        "import sys, rxneval; e = rxneval.Environment(); seen = e.reset(); e.step('end_round');"
        "print(seen.info['problem'], 'inspect_ai' in sys.modules)"
    )
    command = [sys.executable, "-c", script]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    problem, has_inspect = output.stdout.split()
    assert problem in {each.id for each in load_set("train")}
    assert (has_inspect, output.stderr, [*tmp_path.iterdir()]) == ("False", "", [])
