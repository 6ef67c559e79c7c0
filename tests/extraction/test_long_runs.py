"""Work that will take long says so at its start. The clock is the test's own."""

import sys
from types import SimpleNamespace

import pytest
import toys

from robustbench_spk import evaluate
from robustbench_spk.backends.cosine import Cosine
from robustbench_spk.core import progress
from robustbench_spk.extraction import features, work_list


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.mark.parametrize(
    ("seconds_each", "at_once", "said"),
    [
        (2, 1, []),
        (4, 1, [(3, "Work will take about 6 minutes at this pace.")]),
        (8, 4, []),
        (720, 4, [(4, "Work will take about 4.8 hours at this pace.")]),
    ],
)
def test_the_first_items_tell(clock, monkeypatch, seconds_each, at_once, said):
    done, notices = [], []
    monkeypatch.setattr(progress, "notice", lambda text: notices.append((len(done), text)))
    for item in progress.track(range(100), "Work", 100, at_once=at_once):
        clock.now += 30 * (item == 0 and seconds_each < 60)  # A slow start tells nothing.
        clock.now += seconds_each * (item % at_once == 0)
        done.append(item)
    assert [notice for notice in notices if "will take" in notice[1]] == said


def test_a_slow_model_is_announced_once(clock, monkeypatch, corpus, capsys):
    monkeypatch.setattr(work_list, "_SHARD_AUDIO_SECONDS", 10)
    keep = features.Features._keep

    def slowly(self, result):
        clock.now += 10 * result.clip_seconds
        keep(self, result)

    monkeypatch.setattr(features.Features, "_keep", slowly)
    evaluate(data=corpus, model=toys.coarse)
    lines = capsys.readouterr().err.splitlines()
    (said,) = (line for line in lines if "will take" in line)
    assert said.startswith("Degrading and embedding will take about 11 minutes")
    assert said in lines[:2]  # A long first shard gets its line of progress before.


def test_a_slow_back_end_is_announced_within_its_first_system(clock, monkeypatch, corpus, capsys):
    score = Cosine.score

    def slowly(*given):
        clock.now += 50
        print("scored", file=sys.stderr)
        return score(*given)

    monkeypatch.setattr(Cosine, "score", slowly)
    evaluate(data=corpus, model=toys.coarse, stress="noise:white@40,35,30,25,20,15,10,5,0")
    lines = [line for line in capsys.readouterr().err.splitlines() if "left" not in line]
    assert lines[:3] == ["scored", "scored", "Scoring will take about 7 minutes at this pace."]


def test_one_slow_fit_is_not_taken_for_the_pace(clock, monkeypatch, corpus, tmp_path, capsys):
    fit = Cosine.fit

    def slowly(*given):
        clock.now += 100
        return fit(*given)

    monkeypatch.setattr(Cosine, "fit", slowly)
    evaluate(data=corpus, model=toys.coarse, stress="noise:white@40,30,20,10,0", cache=tmp_path)
    assert clock.now == 100
    assert "will take" not in capsys.readouterr().err
