"""A user's code resumes after an interruption, and is cached where it states a version."""

import os

import pytest
import torch
import toys

from robustbench_spk import UserError, dry_run, evaluate
from robustbench_spk.backends.cosine import Cosine
from robustbench_spk.commands.cache import cache_usage
from robustbench_spk.core.errors import MachineFault
from robustbench_spk.core.scratch import resumable_folder
from robustbench_spk.extraction import features, work_list, worker
from robustbench_spk.frontends.guarded import Guarded

CLIPS, SAMPLES = 12, 12_000


class Counted:
    """A model that counts the clips that it hears. Probe signals have other lengths."""

    def __init__(self, version=None, gain=1):
        self.version, self.gain, self.heard = version, gain, 0

    def __call__(self, samples):
        self.heard += len(samples) == SAMPLES
        return self.gain * toys.spectrum(samples)


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setattr(work_list, "_SHARD_AUDIO_SECONDS", 2)
    voice = toys.voice
    monkeypatch.setattr(toys, "voice", lambda *given, **named: voice(*given, **named)[:SAMPLES])
    data = toys.write_corpus(tmp_path / "data", range(3), clips=4)
    return {"data": data, "cache": tmp_path / "cache", "workers": 1}


def heard_in_a_run(model, settings):
    evaluate(model=model, **settings)
    return model.heard


def test_an_interrupted_run_resumes_and_a_finished_one_keeps_nothing(settings, monkeypatch):
    keep, kept = features.Features._keep, []

    def keep_and_stop(self, result):
        keep(self, result)
        kept.extend(result.outcomes)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(features.Features, "_keep", keep_and_stop)
        evaluate(model=Counted(), **settings)
    dry_run(model=Counted(), **settings)
    assert heard_in_a_run(Counted(), settings) == CLIPS - len(kept) < CLIPS
    assert heard_in_a_run(Counted(), settings) == CLIPS


def test_a_version_caches_until_it_or_the_response_changes(settings):
    assert heard_in_a_run(Counted("1"), settings) == CLIPS
    assert heard_in_a_run(Counted("1"), settings) == 0
    assert dry_run(model=Counted("2"), **settings).cached == 0
    assert dry_run(model=Counted("1", gain=2), **settings).cached == 0


def test_a_spec_states_a_version(settings):
    evaluate(model="python:toys:spectrum,version=3", **settings)
    assert dry_run(model="python:toys:spectrum,version=3", **settings).cached == CLIPS
    assert dry_run(model="python:toys:spectrum", **settings).cached == 0


def left_by(error, cache):
    with pytest.raises(error), resumable_folder(cache, "study") as folder:
        raise error("stopped")
    return folder


def test_unfinished_work_goes_after_a_mistake_a_prune_or_a_week(tmp_path):
    assert not left_by(UserError, tmp_path).exists()
    assert (folder := left_by(MachineFault, tmp_path)).exists()
    with resumable_folder(tmp_path, "study"), resumable_folder(tmp_path, "study") as second:
        cache_usage(tmp_path, 0, None)
        assert folder.exists() and second != folder
    left_by(KeyboardInterrupt, tmp_path)
    cache_usage(tmp_path, 0, None)
    assert not folder.exists()
    os.utime(left_by(KeyboardInterrupt, tmp_path), (0, 0))
    with resumable_folder(tmp_path, "another"):
        assert not folder.exists()


def test_equally_long_clips_share_a_batch(corpus, tmp_path, monkeypatch):
    sizes, call = [], Guarded.__call__
    monkeypatch.setattr(Guarded, "__call__", lambda g, b: sizes.append(len(b)) or call(g, b))
    settings = {"data": corpus, "model": "tdnn-small", "device": "cpu"}
    together = evaluate(**settings, cache=tmp_path / "together")
    assert max(sizes) > 3  # The probe of batching has three.
    sizes.clear()
    monkeypatch.setattr(worker, "_BATCH_SECONDS_ON_CPU", 0)
    alone = evaluate(**settings, cache=tmp_path / "alone")
    assert max(sizes) == 1
    assert together.embeddings("tdnn-small").equals(alone.embeddings("tdnn-small"))


@pytest.mark.parametrize(
    ("rescales", "stress"), [("loud", "noise:white@0,-30"), ("quiet", "level:gain@0,-50")]
)
def test_a_module_that_rescales_only_extreme_batches_gets_one_clip_at_a_time(
    corpus, rescales, stress
):
    class Rescaling(torch.nn.Module):
        def forward(self, waveforms):
            peak = waveforms.abs().max()
            if peak > 1 if rescales == "loud" else peak < 0.005:
                waveforms = waveforms / peak
            return waveforms[:, :8000].reshape(len(waveforms), 16, -1).std(2).log()

    def singly(samples):
        return Rescaling()(torch.from_numpy(samples)[None])[0].numpy()

    run = evaluate(
        data=corpus, model={"module": Rescaling(), "singly": singly}, stress=stress, side="test"
    )
    for condition in run.metrics.condition.unique():
        found, right = (run.scores(name, condition).score for name in ("module", "singly"))
        assert found.to_numpy() == pytest.approx(right.to_numpy(), abs=1e-6)


def test_a_back_end_may_change_the_rows_that_it_gets(corpus):
    class InPlace(Cosine):
        def enrol(self, state, enrolments):
            for rows in enrolments.rows:
                rows *= 2
            return super().enrol(state, enrolments)

    run = evaluate(
        data=corpus, model=toys.coarse, backend=["cosine", InPlace()], stress="noise:white@10"
    )
    assert run.metrics.groupby("condition").eer_pct.nunique().eq(1).all()
