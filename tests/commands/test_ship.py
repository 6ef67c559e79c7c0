"""`ship` as its users run it."""

import numpy as np
import pandas as pd
import pytest
import soundfile
import toys

import robustbench_spk as rb

NOISE = "noise:white@30"
MODEL = "python:toys:spectrum,name=m"


@pytest.fixture(scope="module")
def shipped(corpus, development, training):
    data = {"data": corpus, "dev": development, "train": training}
    return rb.ship(**data, model=MODEL, stress=NOISE, far=10, max_miss=50)


def words(corpus, development, out, *more):
    return ["ship", "--data", corpus, "--dev", development, "--out", out, *more]


def test_the_remedy_is_judged_beside_the_plain_model_alone(shipped):
    decision, tried = shipped.info["ship"], shipped.table("remedies").set_index("system")
    assert {"m", "m+centered-cosine+nap:blind", "m+plda:multi"} <= set(tried.index)
    assert set(shipped.metrics.system) == {"m", decision["system"]} != {"m"}
    assert tried.lockout_pct[decision["system"]] < tried.lockout_pct["m"]
    gain = shipped.table("ship_gains").set_index("side").loc["either"]
    assert gain.difference_high < 0
    assert "At equal false accepts" in " ".join(shipped.info["verdicts"]["Decision"])


def test_the_table_holds_the_errors_at_the_deployed_threshold(shipped):
    decision = shipped.info["ship"]
    for row in shipped.table("ship").query("system == @decision['system']").itertuples():
        run = shipped.both_sides if row.side == "both" else shipped
        trials = run.scores(row.system, row.condition)
        accepted = trials.score >= decision["threshold"]
        assert row.miss_pct == pytest.approx(100 * (~accepted[trials.target]).mean())
        assert row.false_accept_pct == pytest.approx(100 * accepted[~trials.target].mean())
    system = rb.load_system(shipped.path, model=MODEL)
    assert (system.name, system.threshold) == (decision["system"], decision["threshold"])


def test_the_test_speakers_have_no_say_in_the_choice(shipped, development, training, tmp_path):
    others = toys.write_corpus(tmp_path, range(50, 62))
    data = {"data": others, "dev": development, "train": training}
    again = rb.ship(**data, model=MODEL, stress=NOISE, far=10, max_miss=50)
    pd.testing.assert_frame_equal(again.table("remedies"), shipped.table("remedies"), atol=1e-4)


@pytest.mark.parametrize(
    ("model", "limits", "code", "opening"),
    [
        ("toys:spectrum", ("50", "80"), 0, "Ships: m keeps to at most 50 % false accepts"),
        ("toys:guessing", ("5", "10"), 1, "Does not ship"),
        ("toys:spectrum", ("40", "5"), 3, "The data cannot tell"),
    ],
)
def test_the_first_line_and_the_exit_code(
    corpus, development, tmp_path, cli, model, limits, code, opening
):
    limits = ["--far", limits[0], "--max-miss", limits[1]]
    done = cli(*words(corpus, development, tmp_path, "--model", f"python:{model},name=m", *limits))
    assert (done.code, done.out.startswith(opening)) == (code, True)
    text = " ".join(done.out.split())
    assert "Only clean audio was tested" in text
    assert ("more test speakers" in text) == (code == 3)


def test_without_dev_it_splits_the_speakers_and_can_be_repeated(training, tmp_path):
    run = rb.ship(data=training, model=MODEL, far=10, max_miss=30)
    judged, setting = (
        {name.split("-")[0] for name in run.table(table).test} for table in ("trials", "dev_trials")
    )
    assert len(judged) == len(setting) == 15 and not judged & setting
    assert "split off from the test data" in " ".join(run.info["verdicts"]["Decision"])
    assert rb.ship(run.path, model=MODEL).info["ship"] == run.info["ship"]


def test_a_best_case_is_never_considered(corpus, development, training):
    data = {"data": corpus, "dev": development, "train": training}
    run = rb.ship(**data, model=MODEL, stress=NOISE, far=10, denoise=["shift", "shift:blind"])
    assert list(run.table("remedies").system) == ["m", "m+shift:blind"]


def test_the_threshold_holds_in_the_field_too(corpus, development, tmp_path):
    for speaker in range(300, 390):
        hiss = 0.02 * np.random.default_rng(speaker).standard_normal(toys.RATE)
        soundfile.write(tmp_path / f"{speaker}.wav", toys.voice(speaker) + hiss, toys.RATE)
    run = rb.ship(data=corpus, dev=development, model=MODEL, far=10, field=tmp_path)
    field = run.table("ship").query("side == 'field'")
    assert len(field) == run.metrics.system.nunique() and (field.false_accept_pct < 10).all()
    assert "m+centered-cosine:field" in set(run.table("remedies").system)


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--far", "1,5"], "one --far"), (["--far", "0.01"], "needs 50,000 non-target trials")],
)
def test_mistakes(corpus, development, tmp_path, cli, options, cause):
    done = cli(*words(corpus, development, tmp_path, "--model", MODEL, *options))
    assert done.code == 2 and cause in " ".join(done.err.split())


EASY = {"model": MODEL, "far": 50, "max_miss": 80}


def write_calls(folder, count):
    for speaker in range(300, 300 + count):
        soundfile.write(folder / f"{speaker}.wav", toys.voice(speaker), toys.RATE, subtype="FLOAT")
    return folder


def test_a_few_field_recordings_cannot_show_a_low_rate(corpus, development, tmp_path):
    field = write_calls(tmp_path, 15)
    run = rb.ship(data=corpus, dev=development, field=field, **EASY | {"far": 5})
    row = run.table("ship").query("side == 'field'").iloc[0]
    assert row.false_accept_high_pct > 30 and row.verdict != "ships"  # Five files give ten pairs.
    assert "lock-out in the field is not known" in " ".join(run.info["verdicts"]["Decision"])


def test_failing_on_field_recordings_turns_their_speakers_away(corpus, development, tmp_path):
    lost = {toys.voice(speaker).tobytes() for speaker in range(300, 390) if speaker % 4}

    def brittle(samples):
        if samples.tobytes() in lost:
            raise RuntimeError("no voice found")
        return toys.spectrum(samples)

    settings = EASY | {"model": brittle, "backend": "cosine", "max_miss": 60}
    run = rb.ship(data=corpus, dev=development, field=write_calls(tmp_path, 90), **settings)
    assert run.table("field").failed_pct[0] == pytest.approx(75, abs=15)
    assert run.table("ship").query("side == 'field'").verdict.iloc[0] == "cannot tell"


def test_clips_that_verify_refuses_do_not_ship(corpus, development):
    run = rb.ship(data=corpus, dev=development, stress="length:seconds@0.4", side="test", **EASY)
    rows = run.table("ship").set_index("condition")
    assert list(rows.refused_pct) == [0, 100] and run.info["ship"]["verdict"] == "cannot tell"
    assert rows.miss_high_pct.max() < 80


def test_the_gate_compares_the_chosen_systems(shipped, cli, tmp_path):
    table = rb.compare(shipped.path, shipped.path, tolerance=1)
    assert set(table.new_system) == {shipped.info["ship"]["system"]}
    assert set(table.verdict) == {"pass"}
    done = cli("run", shipped.path, "--model", MODEL, "--out", tmp_path)
    assert done.code == 2 and "Give the folder to `ship`" in " ".join(done.err.split())


def test_imported_scores_need_their_trial_list_to_be_split(training, tmp_path):
    rb.write_perturbed(training, tmp_path, stress=NOISE)
    own = rb.evaluate(data=training, model=MODEL).scores("m", "clean")
    own.drop(columns="target").to_csv(tmp_path / "clean/s.csv", index=False)
    settings = EASY | {"data": training, "model": f"scores:{tmp_path}/s.csv"}
    with pytest.raises(rb.UserError, match=r"splits the speakers into two halves.*`trials`"):
        rb.ship(**settings)
    assert rb.ship(**settings, trials=tmp_path / "trials.txt").info["ship"]["verdict"] == "ships"
