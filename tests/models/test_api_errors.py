from types import SimpleNamespace

import pytest

from rxneval.models.options import ModelOptions
from rxneval.models.prices import parse_price
from rxneval.models.providers.finish_reasons import classify_error
from rxneval.models.providers.provider import Provider
from rxneval.models.usage import Usage

QUOTA = "You exceeded your current quota, please check your plan and billing details."


def error(status, text, **more):
    raised = RuntimeError(text)
    vars(raised).update(status_code=status, **more)
    return classify_error(raised, str)


@pytest.mark.parametrize(
    ("status", "text", "kind"),
    [
        (429, QUOTA, "no_credit"),
        (429, f"429 RESOURCE_EXHAUSTED. {QUOTA}", "transient"),
        (400, "Your credit balance is too low", "no_credit"),
        (402, "Pay", "no_credit"),
        (400, "API key not valid.", "bad_key"),
        (403, "Forbidden", "bad_key"),
        (403, "Your input was flagged", "permanent"),
        (404, "No such model", "permanent"),
        (529, "Overloaded", "transient"),
    ],
)
def test_an_error_is_classified_by_its_status_and_text(status, text, kind):
    assert error(status, text).kind == kind


def test_a_cache_write_costs_a_quarter_more_unless_its_price_is_given():
    usage = Usage(cache_write_tokens=10**6)
    prices = "4,10", "4,10,1", "4,10,1,8"
    assert [parse_price(price).cost_usd(usage) for price in prices] == [5, 5, 8]


def test_the_retry_after_header_is_read():
    response = SimpleNamespace(headers={"retry-after": "7"})
    assert error(429, "Slow", response=response).retry_after_seconds == 7


def test_cached_and_hidden_reasoning_tokens_are_priced():
    usage = Usage(input_tokens=10**6, cache_read_tokens=10**6, total_tokens=3 * 10**6)
    assert parse_price("2, 10, 0.5").cost_usd(usage) == 12.5


def test_a_low_default_on_output_tokens_is_raised(monkeypatch):
    monkeypatch.setenv("TOGETHER_API_KEY", "unused")
    options = ModelOptions(
        connections=1, timeout_seconds=1, retries=0, base_url="http://127.0.0.1:9/v1"
    )
    model = Provider("together/small", options).model  # which sends nothing
    assert model.api.max_tokens() < 16_384 <= model.config.max_tokens
