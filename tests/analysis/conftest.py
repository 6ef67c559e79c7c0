import pytest

from robustbench_spk.metrics import bootstrap


@pytest.fixture
def fewer_resamples(request, monkeypatch):
    """For simulations of many runs: as many resamples as the test's module names in `RESAMPLES`."""
    monkeypatch.setattr(bootstrap, "RESAMPLES", request.module.RESAMPLES)
    bootstrap.speaker_counts.cache_clear()
    yield
    bootstrap.speaker_counts.cache_clear()
