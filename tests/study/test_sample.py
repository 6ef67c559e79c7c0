"""`--max-clips` and `--minutes`, through whole runs."""

import json

import numpy as np
import pandas as pd
import pytest
import toys

import robustbench_spk as rb
from robustbench_spk import Study, UserError, evaluate
from robustbench_spk.commands import minutes
from robustbench_spk.core import progress
from robustbench_spk.study import advice
from robustbench_spk.study.resolve import make_plan


def ids_of(trial_set):
    return {clip.id for clip in trial_set.data.corpus.clips}


def plan_of(**settings):
    return make_plan(Study(model=toys.coarse, **settings))


def test_no_other_audio_is_read(tmp_path):
    manifest = toys.write_corpus(tmp_path, range(6), clips=4)
    sampled = ids_of(plan_of(data=manifest, max_clips=12).test)
    for name, path, *_ in toys.read_rows(manifest)[1:]:
        if name not in sampled:
            (tmp_path / path).write_bytes(b"not audio")
    run = evaluate(data=manifest, model=toys.coarse, max_clips=12)
    assert "The test data is a sample: 12 of 24 clips, from 6 of 6 speakers." in run.info["caveats"]


def test_few_trials_say_how_little_of_the_data_they_use(corpus):
    few, many = (evaluate(data=corpus, model=toys.coarse, max_trials=n) for n in (10, 100_000))
    trials = few.table("trials")
    clips = {*trials.enrol, *trials.test}
    speakers = {*trials.enrol_speaker, *trials.test_speaker}
    said = (
        f"only {len(clips)} of the {few.info['data']['clips']} clips, from {len(speakers)} speakers"
    )
    assert said in few.methods() and "use only" not in many.methods()


def test_a_larger_sample_embeds_only_its_new_clips(corpus, tmp_path):
    settings = {"data": corpus, "model": "tdnn-small", "cache": tmp_path / "cache"}
    first = evaluate(**settings, max_clips=24, out=tmp_path / "first")
    larger = rb.dry_run(**settings, max_clips=36)
    assert (larger.clips, larger.wanted, larger.cached) == (36, 36, 24)
    again = evaluate(first.path, cache=settings["cache"])
    assert again.info["hashes"] == first.info["hashes"]


def test_development_and_field_data_are_sampled_too(corpus, development, training):
    plan = plan_of(data=corpus, dev=development, field=training, max_clips=30)
    assert [len(ids_of(own)) for own in (plan.test, plan.dev, plan.field_set.judged)] == [30] * 3
    assert list(plan.samples) == ["test", "development", "field"]


def test_no_size_or_seed_moves_a_speaker_to_the_other_half(training):
    whole = {h: plan_of(data=training, half=h).test.data.corpus for h in ("search", "held-out")}
    for seed, (half, corpus) in enumerate(whole.items()):
        sample = plan_of(data=training, half=half, max_clips=40, seed=seed).test.data.corpus
        assert len(sample.clips) == 20
        assert set(sample.speakers) < set(corpus.speakers)


def test_a_list_keeps_the_trials_whose_enrolments_are_whole(corpus, tmp_path):
    (tmp_path / "map").write_text("".join(f"m{s} {s}-0 {s}-1 {s}-2\n" for s in range(12)))
    pairs = [(a, b, take) for a in range(12) for b in range(12) for take in (3, 4, 5)]
    lines = [f"m{a} {b}-{take} {'' if a == b else 'non'}target\n" for a, b, take in pairs]
    (tmp_path / "trials").write_text("".join(lines))
    plan = plan_of(data=corpus, trials=tmp_path / "trials", enrol=tmp_path / "map", max_clips=42)
    trials = plan.test.trials
    assert {len(clips) for clips in trials.enrol_clips} == {3}
    assert (trials.target.sum(), len(trials.target)) == (10, 110)
    assert plan.samples["test"].caveat.endswith("It has 110 of the 432 listed trials.")


def test_a_list_with_nothing_among_the_sample_is_refused(training, tmp_path):
    lines = [f"1 {s}-0 {s}-1\n" for s in range(100, 130)] + ["0 100-2 101-2\n"]
    (tmp_path / "trials").write_text("".join(lines))
    with pytest.raises(UserError, match="or leave out the list"):
        plan_of(data=training, trials=tmp_path / "trials", max_clips=10)


def test_perturb_writes_the_clips_that_run_hears(corpus, tmp_path):
    written = rb.write_perturbed(
        corpus, stress="noise:white@10", max_clips=24, seed=3, out=tmp_path
    )
    assert set(written.id) == ids_of(plan_of(data=corpus, max_clips=24, seed=3).test)


def test_scores_for_an_earlier_release_s_trials_still_open(corpus, tmp_path):
    rb.write_perturbed(corpus, stress="noise:white@10", max_trials=60, out=tmp_path)
    marker = json.loads((tmp_path / "perturb.json").read_text())
    del marker["max_clips"]
    (tmp_path / "perturb.json").write_text(json.dumps(marker))
    pairs = [(s, other) for s in range(12) for other in (s, (s + 1) % 12)]
    lines = [f"{a}-0 {b}-1 {'' if a == b else 'non'}target\n" for a, b in pairs]
    (tmp_path / "trials.txt").write_text("".join(lines))
    for index in tmp_path.glob("*/audio-keys.json"):
        index.with_name("x").write_text("".join(f"{a}-0 {b}-1 {int(a == b)}\n" for a, b in pairs))
    run = evaluate(
        data=corpus, model=f"scores:{tmp_path}/x", stress="noise:white@10", max_trials=60
    )
    assert list(run.metrics.n_target) == [12, 12]
    assert list(run.metrics.eer_pct) == [0, 0]


@pytest.fixture
def slow(monkeypatch, tmp_path):
    """Settings for a machine that embeds a second of audio in a second."""
    monkeypatch.setattr(minutes, "cost", lambda features, work: (work.audio_seconds, 0))
    return {"model": toys.coarse, "workers": 1, "cache": tmp_path / "cache"}


def test_minutes_become_a_size_that_the_run_records(training, slow, monkeypatch):
    run = evaluate(data=training, stress="noise:white@10", minutes=2.51, **slow)
    # Three quarters of 150 s, at two versions of each clip.
    assert (run.info["study"]["max_clips"], run.info["study"]["minutes"]) == (56, None)
    assert "--max-clips 56" in run.info["command"]
    assert "max_clips: 56" in (run.path / "study.yaml").read_text()
    monkeypatch.setattr(minutes, "cost", lambda features, work: (0.1, 0))
    assert rb.dry_run(data=training, stress="noise:white@10", minutes=2.51, **slow).clips == 56


def test_minutes_cover_the_development_data(training, development, slow):
    study = Study(data=training, dev=development, minutes=3.01, **slow)
    assert minutes.within_minutes(study).max_clips == 135 - 60


def test_a_search_counts_its_budget_and_samples_each_half(training, slow):
    run = rb.search(data=training, stress="noise:white@20,0", budget=7, minutes=6.01, **slow)
    # 270 s, for one half under seven conditions and the other under three.
    assert "--max-clips 54" in run.info["command"]
    assert run.info["data"]["clips"] == 27


def test_ship_fits_both_halves_to_the_minutes(training, slow):
    run = rb.ship(data=training, stress="noise:white@10", far=10, max_miss=50, minutes=2.51, **slow)
    # Three quarters of 150 s, at two versions of each clip of two halves.
    assert run.info["data"]["clips"] == 28


def test_ample_minutes_take_all_and_too_few_are_refused(training, slow):
    assert minutes.within_minutes(Study(data=training, minutes=60, **slow)).max_clips is None
    with pytest.raises(UserError, match=r"Even 40 clips would take about 0\.89 minutes"):
        evaluate(data=training, minutes=0.5, **slow)
    with pytest.raises(UserError, match="only one of them"):
        evaluate(data=training, minutes=5, max_clips=50, **slow)


def test_a_long_run_offers_a_sample(corpus, monkeypatch, capsys):
    monkeypatch.setattr(advice, "_OFFERED_CLIPS", 24)
    monkeypatch.setattr(progress, "LONG_SECONDS", -1)
    monkeypatch.setattr(progress, "_LEAST_SECONDS_MEASURED", 0)
    evaluate(data=corpus, model=toys.coarse, stress="noise:white@10,0", workers=1)
    first = next(line for line in capsys.readouterr().err.splitlines() if "this pace" in line)
    assert "--max-clips 24 embeds 24 of these 72 test clips" in first
    assert "--minutes" in first
    assert "points" in first


@pytest.fixture(scope="module")
def sizes(corpus, development):
    settings = {"data": corpus, "dev": development, "model": toys.coarse, "far": 5}
    settings |= {"stress": "noise:white@10", "threshold_on": "worst"}
    return [evaluate(**settings, enrol_clips=own) for own in ("1,3", 3)]


def test_each_size_has_the_figures_of_a_run_of_its_own(sizes):
    both, three = sizes
    table = pd.read_csv(both.path / "enrolments.csv").dropna(subset="condition")
    names = {"lockout_pct": "miss_pct", "lockout_high_pct": "miss_high_pct"}
    names |= {"intrusion_pct": "false_accept_pct", "eer_pct": "eer_pct"}
    for clips, run in ((1, both), (3, three)):
        own = table[table.clips == clips].set_index(["condition", "side"]).sort_index()
        alone = run.table("sides").set_index(["condition", "side"]).sort_index()
        np.testing.assert_allclose(own[list(names)], alone[list(names.values())], rtol=1e-4)
    assert table.threshold.nunique() == 2
    assert "enrolments" not in three.info["tables"]


def test_the_change_is_from_the_first_size_and_is_said(sizes):
    rows = sizes[0].table("enrolments").query("condition == '' and side == 'test'")
    one, three = rows.itertuples()
    assert three.eer_change_pct == pytest.approx(three.eer_pct - one.eer_pct)
    said = sizes[0].info["verdicts"]["Enrolment size"]
    assert len(said) == 2
    assert "with 3 clips in place of 1" in said[0]
    assert f"{three.retuned_lockout_pct:.1f} against {one.retuned_lockout_pct:.1f} %" in said[0]
