"""Field recordings, against a plain calculation from their embeddings."""

import itertools
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
import toys

from robustbench_spk import Study, UserError, evaluate
from robustbench_spk.dsp.profile import profile_of
from robustbench_spk.study.resolve import make_plan


def noisy(speaker, take=0):
    samples = toys.voice(speaker, take)
    hiss = np.random.default_rng([speaker, take]).standard_normal(len(samples))
    return (samples + hiss * samples.std() * 10 ** (5 / 20)).astype(np.float32)


def levels(samples):
    """Noise flattens the spectrum, so the constant then makes all voices alike."""
    return np.r_[toys.spectrum(samples), 60]


MODEL = {"m": levels}


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    """One noisy clip for each of 90 callers, with no labels."""
    folder = tmp_path_factory.mktemp("calls")
    for speaker in range(300, 390):
        soundfile.write(folder / f"{speaker}.wav", noisy(speaker), toys.RATE, subtype="FLOAT")
    return folder


def cosines(speakers):
    rows = np.array([levels(noisy(speaker)) for speaker in speakers], dtype=float)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return np.array([a @ b for a, b in itertools.combinations(rows, 2)])


def test_unlabelled_files_give_an_upper_bound_that_leads_the_answer(corpus, calls):
    run = evaluate(data=corpus, model=MODEL, stress="level:gain@-6", field=calls, far=5)
    (row,) = run.table("field").itertuples()
    expected = 100 * np.mean(cosines(range(300, 390)) >= row.threshold)
    assert row.false_accept_pct == pytest.approx(expected, abs=0.1)
    assert row.false_accept_low_pct < expected < row.false_accept_high_pct
    assert row.upper_bound and np.isnan(row.eer_pct)
    first = run.info["verdicts"]["Overall"][0]
    assert "an upper bound" in first and "more than under any simulated condition" in first
    assert any("no genders" in caveat for caveat in run.info["caveats"])


def test_the_nearest_condition_is_the_one_that_made_the_field(corpus, calls):
    run = evaluate(data=corpus, model=MODEL, stress="noise:white@30,10,-5", field=calls)
    (row,) = run.table("field").itertuples()
    assert (row.nearest, row.nearest_side, row.nearest_audio) == (
        "noise:white@-5",
        "both",
        "noise:white@-5",
    )
    shown = run.table("projections").query("view == 'field'").condition
    assert set(shown) == {"clean", "noise:white@-5", "field"}


def test_a_threshold_from_the_field_holds_on_its_other_part(corpus, calls):
    settings = {"data": corpus, "model": MODEL, "field": calls, "far": 5, "threshold_on": "field"}
    field = make_plan(Study(**settings)).field_set
    setting = [int(clip.id[:3]) for clip in field.for_thresholds.data.corpus.clips]
    (row,) = evaluate(**settings).table("field").itertuples()
    assert np.mean(cosines(setting) >= row.threshold - 1e-12) == pytest.approx(0.05, abs=0.002)
    assert row.false_accept_low_pct < 5 < row.false_accept_high_pct


def test_the_parts_share_no_speaker(corpus, training):
    settings = {"backend": "centered-cosine:field", "threshold_on": "field"}
    field = make_plan(Study(data=corpus, model=MODEL, field=training, **settings)).field_set
    parts = [field.for_fitting, *(part.data for part in field.trial_sets)]
    speakers = [name for part in parts for name in part.corpus.speakers]
    assert len(speakers) == len(set(speakers)) == 30


def test_centring_is_fitted_on_the_field_without_training_data(corpus, calls):
    settings = {"data": corpus, "model": MODEL, "field": calls, "backend": "centered-cosine:field"}
    clips = make_plan(Study(**settings)).field_set.for_fitting.corpus.clips
    mean = np.mean([levels(noisy(int(clip.id[:3]))) for clip in clips], axis=0)
    run = evaluate(**settings)
    assert run.fitted("m+centered-cosine:field").backend.state["mean"] == pytest.approx(
        mean, abs=1e-4
    )


def test_a_labelled_field_has_the_eer_of_a_run_on_it(corpus, development):
    (row,) = evaluate(data=corpus, model=MODEL, field=development).table("field").itertuples()
    assert not row.upper_bound
    assert row.eer_pct == pytest.approx(evaluate(data=development, model=MODEL).metrics.eer_pct[0])


def test_a_folder_for_each_day_gives_the_figures_of_its_files(corpus, calls, tmp_path):
    for number, file in enumerate(sorted(calls.iterdir())):
        (day := tmp_path / f"2026-03-0{number % 6 + 1}").mkdir(exist_ok=True)
        shutil.copy(file, day)
    (row,) = evaluate(data=corpus, model=MODEL, field=tmp_path).table("field").itertuples()
    assert row.upper_bound and np.isnan(row.eer_pct) and row.n_nontarget == 90 * 89 // 2


def test_a_run_says_that_it_took_folders_for_speakers(corpus, development):
    run = evaluate(data=corpus, model=MODEL, field=development.parent / "audio")
    assert any("'200', is taken as one speaker" in caveat for caveat in run.info["caveats"])


def test_clips_of_one_call_are_never_paired(corpus, calls):
    files = sorted(calls.iterdir())
    frame = pd.DataFrame({"path": list(map(str, files)), "session": np.arange(90) // 3})
    run = evaluate(data=corpus, model=MODEL, field=frame)
    assert run.table("field").n_nontarget[0] == 90 * 87 // 2


def test_a_field_that_is_fitted_on_must_not_hold_test_speakers(corpus):
    with pytest.raises(UserError, match="field and test data overlap"):
        evaluate(data=corpus, model=MODEL, field=corpus, threshold_on="field")
    with pytest.raises(UserError, match="Add field="):
        evaluate(data=corpus, model=MODEL, backend="centered-cosine:field")


def test_the_measured_audio_is_what_was_made():
    rng = np.random.default_rng(0)
    spectrum = np.fft.rfft(rng.standard_normal(48_000)) * (np.fft.rfftfreq(48_000, 1 / 16e3) < 3400)
    band = np.fft.irfft(spectrum) / np.fft.irfft(spectrum).std()
    found = profile_of(band * np.interp(np.arange(48_000), [32_000, 32_500], [0.1, 0.1 / 10**1.5]))
    assert found.band_hz == pytest.approx(3400, abs=150)
    assert (found.snr_db, found.level_db) == pytest.approx((30, -20), abs=1.5)
    assert found.seconds == 3
