"""What a release stored must open in every later one. `stored/N` was written in format N.

A folder holds only what changed in its format, so `stored/3` has the model of `stored/2`.

The samples come from the synthetic voices of `toys`. Never write them again: add a folder.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import toys

from robustbench_spk import (
    UserError,
    card,
    compare,
    evaluate,
    load_fitted,
    load_model,
    load_run,
    load_system,
    write_report,
)
from robustbench_spk.models.imported import imported_files
from robustbench_spk.models.specs import build_model
from robustbench_spk.study.files import make_study

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(params=sorted(run.parent for run in STORED.glob("*/run")), ids=lambda p: p.name)
def stored(request):
    return request.param


def test_a_run_opens_whole(stored, tmp_path):
    run = load_run(stored / "run")
    assert list(run.metrics.eer_pct) == pytest.approx(
        list(pd.read_csv(run.path / "metrics.csv").eer_pct)
    )
    assert all(len(run.table(name)) for name in run.info["tables"])
    assert set(compare(run.path, run.path, tolerance=0).verdict) == {"pass"}
    assert len(run.figure("curves").data) == len(run.summary().columns) == 2
    write_report([run.path], tmp_path / "page.html")
    assert "model+plda+imap:matched" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize(("folder", "release"), [("1", "0.1.0"), ("2", "0.2.0")])
def test_the_methods_name_the_release_that_wrote_the_run(folder, release):
    assert f"robustbench-spk {release} " in load_run(STORED / folder / "run").methods()


def test_a_model_and_its_fitted_objects_give_the_stored_scores(stored):
    model = min(stored, STORED / "2") / "model"
    run, embed = load_run(stored / "run"), load_model(model)
    backend, denoiser, _ = (
        load_fitted(run.path / file) for file in run.table("fitted").file.unique()
    )
    trial = run.scores("model+plda", "clean").iloc[0]
    clips = (toys.voice(*map(int, name.split("-"))) for name in (trial.enrol, trial.test))
    enrol, test = (embed(clip, toys.RATE) for clip in clips)
    assert backend.score([enrol], [test])[0, 0] == pytest.approx(trial.score, abs=0.02)
    assert denoiser.apply(test).shape == (4,)
    assert "TDNN" in card(str(model)).architecture


def test_a_decision_opens_with_its_system(tmp_path):
    run = load_run(STORED / "3/ship")
    system = load_system(run, model=STORED / "2/model")
    trial = run.scores(system.name, "clean").iloc[0]
    enrol, test = (toys.voice(*map(int, name.split("-"))) for name in (trial.enrol, trial.test))
    found = system.verify((enrol, toys.RATE), (test, toys.RATE))
    assert found.score == pytest.approx(trial.score, abs=0.02)
    assert found.threshold == run.info["ship"]["threshold"]
    assert all(len(own.table(name)) for own in (run, run.both_sides) for name in own.info["tables"])
    write_report([run.path], tmp_path / "page.html")
    assert run.info["ship"]["verdict"] in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize("imported", sorted(STORED.glob("*/imported")), ids=lambda p: p.parent.name)
def test_imported_results_give_the_stored_scores(imported, monkeypatch):
    monkeypatch.chdir(imported)
    then = load_run("run")
    now = evaluate(data="test", model="embeddings:perturbed/x.npz", stress="noise:white@5")
    for row in then.metrics.itertuples():
        scores = (run.scores(row.system, row.condition).score for run in (then, now))
        np.testing.assert_allclose(*scores, atol=1e-6)
    assert list(now.metrics.eer_pct) == pytest.approx(list(then.metrics.eer_pct))


def test_an_index_of_format_1_names_all_its_audio():
    model = build_model(f"embeddings:{STORED / '1/perturbed/x.npz'}")
    assert len(imported_files(model).features) == 2 * 24


def test_errors_at_the_eer_threshold_have_today_s_names(stored):
    run = load_run(stored / "run")
    written = pd.read_csv(run.path / "metrics.csv").filter(regex="^miss_(at_eer_)?pct").squeeze()
    assert list(run.metrics.miss_at_eer_pct) == pytest.approx(list(written))
    for name in set(run.info["tables"]) - {"operating_points", "sides"}:
        assert not {"miss_pct", "false_accept_pct"} & set(run.table(name)), name


def test_an_older_study_file_ranks_by_the_same_metric(tmp_path):
    (tmp_path / "study.yaml").write_text("format: 2\ndata: demo:test\nrank_by: miss_pct\n")
    assert make_study(tmp_path / "study.yaml", {}).rank_by == "miss_at_eer_pct"
    with pytest.raises(UserError, match="miss_at_eer_pct"):
        evaluate(data="demo:test", model="tdnn-small", rank_by="miss_pct")
