import pandas as pd
import pytest
import toys

from robustbench_spk import UserError, compare, evaluate, load_run, search

KINDS = ["length:seconds@0.9,0.6", "noise:pink", "clipping:hard@1,2"]
SETTINGS = {"stress": KINDS, "budget": 45, "breaking_eer": 25}


@pytest.fixture(scope="module")
def voices(tmp_path_factory):
    return toys.write_corpus(tmp_path_factory.mktemp("voices"), range(24), clips=5)


@pytest.fixture(scope="module")
def found(voices):
    models = {"planted": toys.planted, "sturdy": toys.sturdy}
    return search(data=voices, model=models, between=list(models), **SETTINGS)


def rows(run, finding, system):
    return run.table("search").query("finding == @finding and system == @system")


def test_only_the_planted_weakness_is_confirmed(found):
    confirmed = rows(found, "combination", "planted").query("status == 'confirmed'")
    assert len(confirmed) == 1
    assert [step.partition(":")[0] for step in confirmed.spec.iloc[0].split("+")] == [
        "length",
        "clipping",
    ]
    assert confirmed.excess_low_pct.iloc[0] > 10
    assert "confirmed" not in set(rows(found, "combination", "sturdy").status)
    planted, sturdy = (s for s in found.info["verdicts"]["Overall"] if "on clean audio is" in s)
    assert "worst confirmed combination" in planted
    assert "No harmful combination" in sturdy


def test_a_difference_is_confirmed_only_where_there_is_one(found):
    worse, better = (rows(found, "difference", name).iloc[0] for name in ("planted", "sturdy"))
    assert (worse.status, better.status) == ("confirmed", "not confirmed")
    assert worse.difference_pct == pytest.approx(worse.rate_pct - worse.other_pct)
    (said,) = (line for line in found.info["verdicts"]["Overall"] if "does worse than" in line)
    assert said.startswith("planted") and f"by {worse.difference_pct:.1f} points" in said
    assert "with steps of any harm" in found.methods()


def test_the_methods_tell_of_no_chains_where_none_was_tried(voices):
    found = search(data=voices, model=toys.sturdy, stress="noise:pink@10,0", side="test")
    assert "bisected" in found.methods()
    assert "ombin" not in found.methods() and "Chains" not in found.methods()


def test_figures_are_those_of_a_run_on_the_held_out_speakers(found, voices):
    point = rows(found, "breaking point", "sturdy").query("curve == 'noise:pink'").iloc[0]
    assert (point.status, point.n_speakers) == ("crossed", 12)
    assert point.tried <= 7
    levels = ",".join(str(round(point.level) + step) for step in range(-2, 3))
    shared = {"data": voices, "model": toys.sturdy, "breaking_eer": 25}
    grid = evaluate(**shared, half="held-out", stress=f"noise:pink@{levels}")
    assert point.level == pytest.approx(grid.table("breaking_points").level.iloc[0], abs=0.5)
    assert point.clean_pct == grid.metrics.eer_pct.iloc[0]
    other = evaluate(**shared, half="search")
    clips = [set(run.table("trials").test_id) for run in (found, other)]
    speakers = [{name.partition("-")[0] for name in names} for names in clips]
    assert not speakers[0] & speakers[1]
    assert len(speakers[0] | speakers[1]) == 24


def test_run_and_the_gate_take_the_suite(found, voices):
    old, new = (
        evaluate(data=voices, model={"m": model}, stress=str(found.path / "suite.yaml"))
        for model in (toys.sturdy, toys.planted)
    )
    findings = found.table("search").query("status != 'not confirmed'")
    assert set(old.metrics.condition) == {"clean", *findings.condition}
    verdicts = compare(old, new, tolerance=1).set_index("condition").verdict
    weak = rows(found, "combination", "planted").condition.iloc[0]
    assert (verdicts["clean"], verdicts[weak]) == ("pass", "regression")


def test_the_command_searches_misses_and_resumes(cli, corpus, tmp_path):
    ids = [(speaker, take) for speaker in range(12) for take in range(6)]
    lines = [f"{int(a == b)} {a}-{s} {b}-{t}\n" for a, s in ids for b, t in ids if s < 2 <= t]
    (tmp_path / "trials").write_text("".join(lines))
    words = ["search", "--data", corpus, "--trials", tmp_path / "trials", "--model", "tdnn-small"]
    words += ["--stress", "filter:lowpass@7000,6980", "--metric", "miss", "--out", tmp_path / "out"]
    refused = cli(*words)
    assert (refused.code, "needs 500 non-target trials" in refused.err) == (2, True)
    first = cli(*words, "--far", "5", "--budget", "7")
    assert first.code == 0
    assert "25 % lock-out" in first.out
    run = load_run(tmp_path / "out")
    table = run.table("search")
    assert table.clean_pct.iloc[0] == run.metrics.lockout_pct.iloc[0]
    assert (table.n_target.iloc[0], table.n_nontarget.iloc[0]) == (6 * 8, 6 * 5 * 8)
    assert "search --metric miss --budget 7" in run.info["command"]
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr("robustbench_spk.extraction.worker.Worker.run")  # Nothing is embedded again.
        assert cli(*words, "--far", "5", "--budget", "7").out == first.out
    pd.testing.assert_frame_equal(load_run(tmp_path / "out").table("search"), table)
    assert "another study" in cli(*words, "--far", "5", "--budget", "8").err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"between": ["sturdy", "other"]}, "no system 'other'"),
        ({"between": "sturdy"}, "twice, with two of the systems"),
        ({"identify": "0.7"}, "does not take"),
        ({"budget": 10}, "at least"),
        ({"metric": "dcf"}, "metric"),
        ({"metric": "miss"}, "limit of a search with"),
        ({"stress": "noise:pink@5+codec:gsm"}, "single kinds"),
        ({"stress": "attack:pgd"}, "single kinds"),
        ({"stress": "language:cross"}, "Give 'language:cross'"),
    ],
)
def test_refusals(corpus, settings, message):
    with pytest.raises(UserError, match=message):
        search(data=corpus, model=toys.sturdy, **SETTINGS | settings)


def test_no_misses_and_no_chains_do_not_pass_for_robustness(corpus):
    """In loud noise on both sides, all clips sound alike, so nobody is missed."""
    run = search(
        data=corpus,
        model=toys.sturdy,
        stress="noise:brown@-29,-30",
        side="both",
        metric="miss",
        far=5,
    )
    leak, answer, _ = run.info["verdicts"]["Overall"]
    assert "of impostors" in leak
    assert "No combination was tried" in answer


def test_a_model_that_is_broken_on_clean_audio_has_no_breaking_point(corpus):
    run = search(data=corpus, model=toys.guessing, stress="clipping:hard")
    assert "Breaking points" not in run.info["verdicts"]
    assert "clipping:hard@20.5" in (run.path / "suite.yaml").read_text()


def test_too_few_speakers(tmp_path):
    with pytest.raises(UserError, match="Two halves need at least 10"):
        search(data=toys.write_corpus(tmp_path, range(9), clips=2), model=toys.sturdy, **SETTINGS)


def test_chains_are_chosen_on_a_sample_and_reported_on_every_held_out_clip(tmp_path):
    data = toys.write_corpus(tmp_path, range(10), clips=30)
    settings = {"data": data, "model": toys.planted, "stress": KINDS, "budget": 36, "side": "test"}
    run = search(**settings)
    assert (run.info["search"]["clips"], run.info["data"]["clips"]) == (120, 150)
    assert "on 120 clips of 5 other speakers" in run.methods()
    assert search(**settings, max_clips=300).info["search"]["clips"] == 150
