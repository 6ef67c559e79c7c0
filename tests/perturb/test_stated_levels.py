"""The stated SNR is the speech's, and the stated RT60 is the room's."""

import numpy as np
import pytest
import soundfile
import soxr
from references import db, speech_level_db
from scipy.signal import welch
from toys import RATE, voice

from robustbench_spk import write_perturbed

SPEECH = np.r_[voice(1), np.zeros(8000), voice(2)].astype(np.float32)
TIME = np.arange(len(SPEECH)) / RATE


def degraded(folder, samples, stress, rate=RATE, **settings):
    """The files' samples, and the rows that were recorded."""
    folder.mkdir(exist_ok=True)
    soundfile.write(folder / "in.wav", samples, rate, "FLOAT")
    table = write_perturbed(folder / "in.wav", folder / "out", stress=stress, **settings)
    return [soundfile.read(folder / "out" / path)[0] for path in table.path.unique()], table


@pytest.mark.parametrize(
    "below", [0.02 + 0 * TIME, 0.03 * np.cos(2 * np.pi * 22 * TIME)], ids=["DC", "rumble"]
)
@pytest.mark.parametrize("stress", ["noise:white@5", "audiomentations:AddGaussianSNR@5"])
def test_nothing_below_the_speech_band_is_speech(tmp_path, below, stress):
    quiet = 0.02 * SPEECH
    (noisy,), table = degraded(tmp_path, quiet + below, stress)
    measured = speech_level_db(quiet) - db(np.mean((noisy - quiet - below) ** 2))
    assert table.snr_db[0] == pytest.approx(measured, abs=0.15)
    # The library's own level is over the whole clip, pauses included.
    assert measured == pytest.approx(5, abs=0.15 if stress.startswith("noise") else 1)


@pytest.mark.parametrize(
    "stress", ["noise:white@10", "audiomentations:AddGaussianSNR@10", "distance:white@1"]
)
def test_a_narrow_band_model_hears_the_stated_snr(tmp_path, stress):
    stored = soxr.resample(SPEECH, RATE, 8000)
    (noisy,), table = degraded(tmp_path, stored, stress, rate=8000)
    hertz, density = welch(noisy, RATE)
    assert density[hertz > 4200].sum() < 1e-5 * density.sum()
    if not stress.startswith("distance"):
        heard = soxr.resample(noisy, RATE, 8000) - stored
        assert speech_level_db(SPEECH) - db(np.mean(heard**2)) == pytest.approx(
            table.snr_db[0], abs=0.2
        )


@pytest.mark.parametrize(
    ("before", "gain"),
    [("audiomentations:AddGaussianSNR@0", 1), ("noise:white@0+audiomentations:Gain@-20", 0.1)],
)
def test_earlier_noise_is_never_taken_for_speech(tmp_path, before, gain):
    (first, both), table = degraded(tmp_path, SPEECH, [before, f"{before}+noise:pink@10"])
    measured = speech_level_db(gain * SPEECH) - db(np.mean((both - first) ** 2))
    assert (measured, table.snr_db.iloc[-1]) == pytest.approx((10, 10), abs=0.1)


@pytest.mark.parametrize("seconds", [0.25, 0.5, 1.2])
@pytest.mark.parametrize("floor_db", [-60, -200])
def test_a_measured_rt60_is_read_above_the_noise_floor(tmp_path, seconds, floor_db):
    decay, floor = np.random.default_rng(0).normal(size=(2, 4 * RATE))
    response = decay * 10 ** (-3 * np.arange(4 * RATE) / RATE / seconds)
    response = response / np.abs(response).max() + floor * 10 ** (floor_db / 20)
    soundfile.write(tmp_path / "room.wav", response, RATE, "FLOAT")
    _, table = degraded(tmp_path / "work", SPEECH, f"reverb:{tmp_path / 'room.wav'}")
    assert table.rt60_s[0] == pytest.approx(seconds, rel=0.06)


def test_the_rooms_follow_the_seed(tmp_path):
    (tmp_path / "one.yaml").write_text(
        "{length_m: [4, 8], width_m: [3, 6], height_m: [2.5, 3], distance_m: [1, 2], rooms: 1}"
    )
    stress = f"reverb:{tmp_path / 'one.yaml'}@0.3"
    rooms = {
        degraded(tmp_path / str(seed), SPEECH, stress, seed=seed)[1].source[0] for seed in (0, 1)
    }
    assert len(rooms) == 2
