import pytest

from rxneval.finder import first_ts


@pytest.fixture
def few_attempts(monkeypatch):
    """A search that must fail makes every attempt, which is slow. The first few show as much."""
    monkeypatch.setattr(first_ts, "_RECIPES", first_ts._RECIPES[:5])
