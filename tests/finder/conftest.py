import pytest
from threadpoolctl import threadpool_limits

from rxneval.finder import first_ts, levels
from rxneval.qc.engines.dft import load_pyscf


@pytest.fixture
def few_attempts(monkeypatch):
    """A search that must fail makes every attempt, which is slow. The first few show as much."""
    monkeypatch.setattr(first_ts, "_ATTEMPT_SCHEDULE", first_ts._ATTEMPT_SCHEDULE[:5])


@pytest.fixture
def private_cache(monkeypatch, tmp_path):
    """Refinements start with nothing stored, and use one thread, since tests share the cores."""
    monkeypatch.setattr(levels, "cache_folder", lambda: tmp_path / "store")
    monkeypatch.setattr("rxneval.api.finding.usable_cores", lambda: 1)
    load_pyscf()
    with threadpool_limits(1):
        yield
