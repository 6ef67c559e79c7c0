"""Users' models that take features, return several values, need some length, or score pairs."""

import numpy as np
import pytest
import soxr
import torch
import toys
from torchaudio.compliance import kaldi
from torchaudio.transforms import MelSpectrogram

from robustbench_spk import UserError, evaluate, load_model

CLIP = toys.voice(1)


class Flat(torch.nn.Module):
    """Gives back its input, in the order of its axes."""

    def forward(self, features):
        return features[:, :, :].flatten(1)


def with_attributes(code, **attributes):
    vars(code).update(attributes)
    return code


def wespeaker_features(clip):
    energies = kaldi.fbank(clip * 32768, num_mel_bins=80, window_type="hamming")
    return energies - energies.mean(0)


def standardised_log_mel(clip):
    mel = MelSpectrogram(n_fft=512, n_mels=40, hop_length=160, window_fn=torch.hamming_window)
    levels = (mel(clip)[0] + 1e-6).log()
    return (levels - levels.mean(1, keepdim=True)) / levels.std(1, keepdim=True)


@pytest.mark.parametrize(
    ("features", "reference"),
    [
        (
            "fbank,num_mel_bins=80,window_type=hamming,scale=32768,normalise=mean",
            wespeaker_features,
        ),
        (
            {"kind": "mfcc", "num_ceps": 20, "snip_edges": False, "transpose": True},
            lambda clip: kaldi.mfcc(clip, num_ceps=20, snip_edges=False).T,
        ),
        (
            "mel,n_fft=512,n_mels=40,hop_length=160,window_fn=hamming,log=1e-6,"
            "normalise=mean-variance",
            standardised_log_mel,
        ),
    ],
)
def test_features_equal_torchaudio(features, reference):
    found = load_model(with_attributes(Flat(), features=features), "cpu")(CLIP, toys.RATE)
    assert np.allclose(found, reference(torch.tensor(CLIP[None])).flatten(), atol=1e-4)


def test_a_spec_names_the_features_the_rate_and_the_output(tmp_path):
    (tmp_path / "net.py").write_text("def embed(frames):\n    return {'a': 0, 'b': frames.mean(0)}")
    spec = f"python:{tmp_path}/net.py:embed,rate=8000,features=fbank,use_energy=true,output=b"
    narrow = soxr.resample(CLIP, toys.RATE, 8000)
    expected = kaldi.fbank(torch.tensor(narrow[None]), sample_frequency=8000, use_energy=True)
    assert np.allclose(load_model(spec, "cpu")(CLIP, toys.RATE), expected.mean(0), atol=1e-4)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (None, r"IndexError.*If it takes features, name them"),
        ("fbank,num_mel_bin=80", "Did you mean 'num_mel_bins'"),
        ("fbank,dither=1", "random"),
        ("fbank,sample_frequency=8000", "Set 'rate'"),
        ("fbank,window_type=oval", "torchaudio refuses"),
    ],
)
def test_missing_or_wrong_features(features, message):
    with pytest.raises(UserError, match=message):
        load_model(with_attributes(Flat(), features=features), "cpu")(CLIP, toys.RATE)


class WithLogits(torch.nn.Module):
    def forward(self, samples):
        return samples[:, :5], samples[:, 5:8]


def test_an_item_of_a_tuple():
    for output in (1, -1):
        embed = load_model(with_attributes(WithLogits(), output=output), "cpu")
        assert np.array_equal(embed(CLIP, toys.RATE), CLIP[5:8])
    with pytest.raises(UserError, match=r"tuple of '0: \(1, 5\)', '1: \(1, 3\)'.*output=KEY"):
        load_model(WithLogits(), "cpu")(CLIP, toys.RATE)


def test_a_length_is_blamed_only_when_it_is_the_cause():
    def embed(samples):
        if not samples.any():
            raise ValueError("no speech")
        return samples[[0, 20_000]]

    with pytest.raises(UserError, match=r"cannot take a clip of this length, 1\.00 s.* of 2 s"):
        load_model(embed, "cpu")(CLIP, toys.RATE)
    with pytest.raises(UserError, match=r"samples: ValueError: no speech$"):
        load_model(embed, "cpu")(np.zeros(30_000), toys.RATE)


def band_levels(samples):
    return np.log(np.abs(np.fft.rfft(samples[:8192].reshape(-1, 64))).mean(0))


def cosine(a, b):
    one, other = band_levels(a), band_levels(b)
    return one @ other / np.linalg.norm(one) / np.linalg.norm(other)


def test_a_function_of_two_clips_scores_each_trial(corpus):
    def with_rate(enrol, test, rate):
        return {"score": cosine(enrol, test) * rate / toys.RATE, "decision": True}

    models = {
        "embedding": lambda x, r: band_levels(x) * (r // toys.RATE),
        "pairs": cosine,
        "with rate": with_attributes(with_rate, output="score"),
    }
    run = evaluate(data=corpus, model=models, stress="noise:white@10", max_trials=40)
    for condition in ("clean", "noise:white@10"):
        expected, *others = (run.scores(name, condition).score for name in models)
        assert np.ptp(expected) > 1e-3
        assert all(np.allclose(found, expected, atol=1e-5) for found in others)


def test_a_clip_that_a_pair_scorer_cannot_take_is_a_failure(corpus):
    def verify(a, b):
        if np.array_equal(b, toys.voice(0, 0)):
            raise ValueError("no speech")
        return cosine(a, b)

    failures = evaluate(data=corpus, model=verify, max_trials=800).table("failures")
    assert (list(failures.id), list(failures.reason)) == (["0-0"], ["ValueError: no speech"])
