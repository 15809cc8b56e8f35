"""Whatever fails around the model or the judge, a resumed run ends as an undisturbed one does."""

import random
from collections import Counter

import pytest
from question_sets import evaluate, records_in, row_of, write_sfqa
from scripted_server import Response, fail, say, text_of

KEYS = "BBBBBBBB"
# Each row's reply, and the judge's verdict on it.
DIALOGUES = [
    (say("B"), None),
    (say("The answer is C.", "length"), None),
    (say("Option B would", "length"), None),
    (say("", "content_filter"), None),
    (say("Room temperature, I'd say."), say("B")),
    (say("On ice, I'd say."), say("A")),
    (say("I cannot read the figure."), say("NO ANSWER")),
    (say("The answer is the second, since", "length"), say("B")),
]
PROVIDER_FAULTS = [
    fail(500, "Oops"),
    fail(503, "Overloaded"),
    fail(429, "Request too large for tokens per min"),
    fail(400, "Try again"),
    fail(401, "Incorrect API key"),
    Response(200, {"error": {"message": "Upstream failed"}}),
    Response(200, {**say("").body, "choices": []}),
    say("", "error"),
    say("The answer is A.", "abort"),
    say("A", "insufficient_system_resource"),
]
JUDGE_FAULTS = [
    say(""),
    say("D", "length"),
    say("NO ANSWER", "content_filter"),
    say("I would rather not."),
    fail(400, "Too long", "context_length_exceeded"),
]
OPTIONS = "--lang", "en", "--retries", 0, "--wait", 0, "--no-check", "--connections", 3
DISTURBED_COMMANDS = 3


def is_for_judge(request):
    return "<reply>" in text_of(request)


def undisturbed(request):
    return DIALOGUES[row_of(request)][is_for_judge(request)]


def stored(folder):
    """Return all of each record but what its tries cost, and when the last ended."""
    records = records_in(folder / "run").items()
    return {item: record.model_dump(exclude={"usage", "finished_at"}) for item, record in records}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    write_sfqa(folder / "set", KEYS)
    done = evaluate(folder, undisturbed, *OPTIONS)
    assert (done.status, done.json["correct"], done.json["read_by"]["judge"]) == (0, 3, 4)
    return stored(folder)


@pytest.mark.parametrize("seed", range(3))
def test_a_disturbed_run_resumes_to_the_same_records(tmp_path, expected, seed):
    write_sfqa(tmp_path / "set", KEYS)
    tries, faults = Counter(), Counter()

    def disturbed(request):
        point = row_of(request), is_for_judge(request)
        tries[point] += 1
        # Seeded for each try, so that the order in which requests arrive does not matter.
        chance = random.Random(f"{seed} {point} {tries[point]}")
        if chance.random() < 0.4:
            return undisturbed(request)
        faults[is_for_judge(request)] += 1
        return chance.choice(PROVIDER_FAULTS + JUDGE_FAULTS * 2 * is_for_judge(request))

    caps, spent = random.Random(seed), 0
    for _ in range(DISTURBED_COMMANDS):
        cap = spent + caps.randrange(200, 1500)
        done = evaluate(tmp_path, disturbed, *OPTIONS, "--max-tokens", cap)
        spent = done.json["spent"]["total_tokens"]
        for item, record in stored(tmp_path).items():
            assert record["outcome"] == "not_scored" or record == expected[item]
    assert set(faults) == {False, True}
    assert evaluate(tmp_path, undisturbed, *OPTIONS).status == 0
    assert stored(tmp_path) == expected
