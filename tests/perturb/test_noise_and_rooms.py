"""SNR and RT60, measured on the files that `perturb` writes."""

import shutil

import numpy as np
import pandas as pd
import pyroomacoustics
import pytest
import soundfile
from pyroomacoustics.experimental import measure_rt60
from references import above_70_hz, db, speech_level_db
from scipy.signal import correlate, welch
from scipy.stats import kurtosis
from toys import RATE, voice

from robustbench_spk.core.errors import UserError
from robustbench_spk.perturb import rooms

SPEECH = np.r_[voice(1), np.zeros(12000), voice(2)].astype(np.float32)


@pytest.fixture
def recordings(tmp_path):
    """Short, at another rate, in stereo, and mostly silent."""
    folder, rng = tmp_path / "my+noise@home", np.random.default_rng(0)
    folder.mkdir()
    for index in range(3):
        soundfile.write(folder / f"short{index}.flac", rng.normal(0, 0.1, (9000, 2)), 44100)
        sparse = np.r_[rng.normal(0, 0.1, 3000), np.full(20 * RATE, 1e-34)]
        soundfile.write(folder / f"sparse{index}.wav", sparse, RATE, "FLOAT")
    return folder


def perturbed(cli, folder, samples, *options):
    soundfile.write(folder / "in.wav", samples, RATE, "FLOAT")
    assert cli("perturb", folder / "in.wav", *options, "--out", folder / "out").code == 0
    table = pd.read_csv(folder / "out" / "perturbations.csv")
    return [(row, soundfile.read(folder / "out" / row.path)[0]) for row in table.itertuples()]


@pytest.mark.parametrize("gain", [1.9, 1e-4])
def test_snr_is_exact(cli, tmp_path, recordings, gain):
    speech = gain * SPEECH
    kinds = ["white", "pink", "brown", "babble", recordings]
    options = [word for kind in kinds for word in ("--stress", f"noise:{kind}@30,0,-5,2..4")]
    level, results = speech_level_db(speech), perturbed(cli, tmp_path, speech, *options)
    assert len(results) == 20
    for row, noisy in results:
        wanted = row.condition.rpartition("@")[2]
        measured = level - db(np.mean((noisy - speech) ** 2))
        assert 2 <= measured <= 4 if ".." in wanted else abs(measured - float(wanted)) < 0.1
        assert row.snr_db == pytest.approx(measured, abs=0.05)
        assert ("synthetic" in str(row.note)) == ("babble" in row.condition)


def test_whole_clip_snr(cli, tmp_path):
    options = ("--stress", "noise:pink@7", "--snr-reference", "clip")
    ((_, noisy),) = perturbed(cli, tmp_path, SPEECH, *options)
    assert db(np.mean(above_70_hz(SPEECH) ** 2) / np.mean((noisy - SPEECH) ** 2)) == pytest.approx(
        7, abs=0.02
    )


@pytest.mark.parametrize("seed", range(3))
def test_rt60_is_within_a_tenth(cli, tmp_path, seed):
    click = np.zeros(3 * RATE)
    click[1000] = 1
    options = ("--stress", "reverb:room@0.2,0.4,0.6,0.9,1.2", "--seed", seed)
    results = perturbed(cli, tmp_path, click, *options)
    assert len({row.source for row, _ in results}) == 1
    for row, response in results:
        measured = measure_rt60(response, RATE, decay_db=30)
        assert measured == pytest.approx(float(row.condition.split("@")[1]), rel=0.1)
        assert row.rt60_s == pytest.approx(measured, rel=0.05)
        assert abs(np.argmax(np.abs(response[:1010])) - 1000) <= 1
        assert (len(response), np.sum(response**2)) == (len(click), pytest.approx(1, 1e-4))


def test_measured_responses_lose_their_delay(degrade, tmp_path):
    response = np.zeros(4000)
    response[[700, 1500]] = 0.05, 0.02
    soundfile.write(tmp_path / "room.wav", response, RATE, "FLOAT")
    ((wet, _),) = degrade(f"reverb:{tmp_path}", SPEECH)
    expected = SPEECH + 0.4 * np.r_[np.zeros(800), SPEECH[:-800]]
    assert wet == pytest.approx(
        expected * np.sqrt(np.mean(SPEECH**2) / np.mean(expected**2)), abs=1e-5
    )
    assert np.argmax(correlate(wet, SPEECH)) == len(SPEECH) - 1


def test_a_sweep_is_paired_and_a_repeated_step_is_not(degrade):
    (mild, _), (hard, _) = degrade("noise:pink@20,0", SPEECH)
    assert 10 * (mild - SPEECH) == pytest.approx(hard - SPEECH, abs=1e-5)
    ((twice, _),) = degrade("noise:pink@0+noise:pink@0", SPEECH)
    assert db(np.mean((twice - SPEECH) ** 2) / np.mean((hard - SPEECH) ** 2)) == pytest.approx(
        3, abs=0.5
    )


def test_a_clip_sounds_the_same_in_a_sweep_and_alone(cli, tmp_path, degrade):
    options = ("--stress", "noise:pink@20,0", "--stress", "noise:pink@0+noise:pink@5")
    for row, samples in perturbed(cli, tmp_path, SPEECH, *options):
        assert np.array_equal(samples, degrade(row.condition, SPEECH, clip="in.wav")[0][0])


def test_noise_after_a_room_refers_to_the_reverberant_speech(degrade):
    ((wet, _),), ((both, _),) = (
        degrade(s, SPEECH) for s in ("reverb:room@0.6", "reverb:room@0.6+noise:white@5")
    )
    assert speech_level_db(wet) - db(np.mean((both - wet) ** 2)) == pytest.approx(5, abs=0.05)


def test_silent_stretches_are_drawn_again(degrade, recordings):
    for path in recordings.glob("short*"):
        path.unlink()
    for seed in range(20):
        ((_, (drawn,)),) = degrade(f"noise:{recordings}@0", SPEECH, seed=seed)
        assert float(drawn["offset_s"]) * RATE < 3000


def test_a_folder_is_its_content(degrade, recordings, tmp_path):
    moved = tmp_path / "elsewhere"
    moved.mkdir()
    for index, path in enumerate(sorted(recordings.iterdir(), reverse=True)):
        shutil.copy(path, moved / f"{index}.wav")
    here, there = (degrade(f"noise:{folder}@0", SPEECH)[0][0] for folder in (recordings, moved))
    assert np.array_equal(here, there)


def noise_of(degrade, kind):
    speech = np.tile(SPEECH, 8)
    return degrade(f"noise:{kind}@0", speech)[0][0] - speech


@pytest.mark.parametrize(("kind", "slope"), [("white", 0), ("pink", -3.01), ("brown", -6.02)])
def test_colours_fall_by_their_db_per_octave(degrade, kind, slope):
    hertz, density = welch(noise_of(degrade, kind), RATE, nperseg=2048)
    band = (hertz > 100) & (hertz < 7000)
    assert np.polyfit(np.log2(hertz[band]), db(density[band]), 1)[0] == pytest.approx(
        slope, abs=0.1
    )


def test_generated_noises_have_their_character(degrade):
    def spectrum(kind):
        return welch(noise_of(degrade, kind), RATE, nperseg=RATE // 5)[1]  # Bins of 5 Hz.

    assert spectrum("hum").argmax() * 5 == 50
    assert (fan := spectrum("fan"))[28] > 4 * fan[22]
    shaped = spectrum("speech-shaped")
    assert db(shaped[60:100].mean() / shaped[390:410].mean()) == pytest.approx(16, abs=1)
    assert np.ptp(db(noise_of(degrade, "traffic").reshape(-1, RATE // 2).var(axis=1))) > 6
    assert kurtosis(noise_of(degrade, "impulsive")) > 10


def test_a_users_profile_is_checked(degrade, tmp_path):
    (tmp_path / "mine.yaml").write_text("tones: {hertz: 1000, level_db: 40}\n")
    noise = degrade(f"noise:{tmp_path / 'mine.yaml'}@0", SPEECH)[0][0] - SPEECH
    assert welch(noise, RATE, nperseg=160)[1].argmax() == 10
    (tmp_path / "mine.yaml").write_text("tone: {hertz: 1000}\n")
    with pytest.raises(UserError, match="Did you mean 'tones'"):
        degrade(f"noise:{tmp_path / 'mine.yaml'}@0", SPEECH)


def test_a_room_is_the_same_on_any_number_of_cores():
    size, microphone, talker = np.array([[5, 4, 2.7], [1, 1, 1.2], [3, 2, 1.6]])
    responses = []
    for cores in (1, 3):
        pyroomacoustics.constants.set("num_threads", cores)
        responses += rooms.tuned(rooms.Layout(size, microphone, (talker,)), 0.3, seed=0)
    assert np.array_equal(*responses)
