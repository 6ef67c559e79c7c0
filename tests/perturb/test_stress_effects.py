"""Each further kind of stress does what its level says."""

import numpy as np
import pytest
from references import db, speech_level_db
from scipy.signal import correlate, lfilter, welch
from toys import RATE, voice

SPEECH = np.concatenate([voice(speaker) for speaker in range(4)])
WHITE = np.random.default_rng(0).normal(0, 0.1, 10 * RATE).astype(np.float32)


def gain_db(samples, *hertz):
    return db(welch(samples, nperseg=320)[1] / welch(WHITE, nperseg=320)[1])[np.array(hertz) // 50]


def test_band_limits(degrade):
    telephone = gain_db(degrade("filter:telephone", WHITE)[0][0], 100, 1000, 3000, 3700)
    assert telephone[1:3] == pytest.approx([0, 0], abs=0.1)
    assert max(telephone[[0, 3]]) < -40
    low, high = (
        gain_db(degrade(f"filter:{kind}@2000", WHITE)[0][0], 1700, 2300)
        for kind in ("lowpass", "highpass")
    )
    assert [low[0], high[1]] == pytest.approx([0, 0], abs=0.1)
    assert max(low[1], high[0]) < -50


def test_a_microphone_has_its_response(degrade):
    for (samples, _), strength in zip(
        degrade("microphone:covered@50,100", WHITE), (0.5, 1), strict=True
    ):
        gains = gain_db(samples, 300, 1500, 4000)
        assert gains[1:] - gains[0] == pytest.approx([-8 * strength, -20 * strength], abs=0.3)


def test_clipping_hits_its_share(degrade):
    ((samples, _),) = degrade("clipping:hard@10", SPEECH)
    assert np.mean(samples != SPEECH) == pytest.approx(0.1, abs=1e-3)


def test_packets_are_lost_in_nested_bursts(degrade):
    def lost(spec):
        return [~samples.reshape(-1, 320).any(axis=1) for samples, _ in degrade(spec, WHITE)]

    (mild, hard), (scattered,) = lost("loss:bursts@10,30"), lost("loss:random@10")
    assert (mild.mean(), hard.mean(), scattered.mean()) == (0.1, 0.3, 0.1)
    assert hard[mild].all()
    runs = [np.sum(np.diff(np.r_[0, flags]) == 1) for flags in (mild, scattered)]
    assert runs[0] < 20 < 40 < runs[1]


def test_short_clips_hold_speech(degrade):
    padded = np.r_[np.zeros(5 * RATE), voice(1)].astype(np.float32)
    for seed in range(5):
        ((samples, (drawn,)),) = degrade("length:seconds@0.5", padded, seed)
        start = round(drawn["offset_s"] * RATE)
        assert np.array_equal(samples, padded[start : start + 8000])
        assert np.mean(samples != 0) >= 0.5
    (cut, _), (grown, _) = degrade("length:percent@50,125", SPEECH)
    assert np.array_equal(cut, SPEECH[: 2 * RATE])
    assert np.array_equal(grown, np.r_[SPEECH, SPEECH[-RATE:]])


def test_a_competing_talker_is_one_other_voice(degrade):
    ((samples, (drawn,)),) = degrade("noise:talker@5", SPEECH)
    assert 100 <= int(drawn["source"].split("-")[0]) < 130
    snr_db = speech_level_db(SPEECH) - db(np.mean((samples - SPEECH) ** 2))
    assert snr_db == pytest.approx(5, abs=0.05)


def test_distance_costs_direct_sound_and_snr(degrade):
    click = np.zeros(RATE, dtype=np.float32)
    click[100] = 1
    near, far = (
        db(np.sum(x[:130] ** 2) / np.sum(x[130:] ** 2))
        for x, _ in degrade("distance:quiet@0.5,2", click)
    )
    assert near - far == pytest.approx(12, abs=3)  # Twice 6 dB, by the inverse-square law.
    snrs = [steps[0]["snr_db"] for _, steps in degrade("distance:fan@0.25,1,4", SPEECH)]
    assert snrs == sorted(snrs, reverse=True)
    paused = np.r_[SPEECH, np.zeros(5 * RATE)].astype(np.float32)
    ((samples, (drawn,)),) = degrade("distance:white@0.25", paused)
    heard = db(samples[: 4 * RATE].var() / samples[-3 * RATE :].var() - 1)
    assert drawn["snr_db"] == pytest.approx(heard, abs=0.7)


def test_a_replay_adds_harmonics_and_loses_bass(degrade):
    tone = np.sin(2 * np.pi * 1000 * np.arange(RATE) / RATE).astype(np.float32)
    density = welch(degrade("replay:phone@1", tone)[0][0], nperseg=160)[1]
    assert db(density[30] / density[25]) > 20
    bass, middle = gain_db(degrade("replay:phone@1", WHITE)[0][0], 150, 1500)
    assert bass < middle - 20


def pitch_and_formant(samples):
    lags = correlate(samples, samples)[len(samples) - 1 :]
    hertz, density = welch(samples, RATE, nperseg=64, nfft=1024)
    return RATE / (60 + np.argmax(lags[60:200])), np.average(hertz, weights=density**3)


@pytest.mark.parametrize(
    ("spec", "pitch", "formant"),
    [("pitch@4", 2 ** (4 / 12), 1), ("tempo@150", 1, 1), ("tract@115", 1, 1 / 1.15)],
)
def test_each_voice_change_moves_one_thing(degrade, spec, pitch, formant):
    pulses = (np.arange(2 * RATE) % 160 == 0).astype(float)
    vowel = lfilter([1], [1, -1.86 * np.cos(2 * np.pi * 2000 / RATE), 0.93**2], pulses).astype(
        np.float32
    )
    before, after = (
        pitch_and_formant(vowel),
        pitch_and_formant(degrade(f"voice:{spec}", vowel)[0][0]),
    )
    assert np.divide(after, before) == pytest.approx([pitch, formant], rel=0.04)


def test_a_library_transform_is_always_applied_at_its_level(degrade):
    for seed in range(6):
        ((samples, _),) = degrade("audiomentations:Gain@-6", SPEECH, seed)
        assert db(samples.var() / SPEECH.var()) == pytest.approx(-6, abs=1e-3)
    one, other = (
        degrade("audiomentations:AddGaussianSNR.snr_db@10", SPEECH, clip=c)[0][0] for c in "ab"
    )
    assert db(SPEECH.var() / (one - SPEECH).var()) == pytest.approx(10, abs=0.1)
    assert not np.array_equal(one, other)
