"""A finished run is whole or absent."""

import itertools
import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
import toys

from robustbench_spk import UserError, evaluate, load_run

BREAKS_ON = {"clips": [], "error": RuntimeError}


def service(samples):
    if any(np.array_equal(samples, clip) for clip in BREAKS_ON["clips"]):
        raise BREAKS_ON["error"]("no answer")
    return toys.coarse(samples)


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setitem(BREAKS_ON, "clips", [])
    manifest = toys.write_corpus(tmp_path / "data", range(5), clips=3)
    return {"data": manifest, "model": service, "stress": "noise:white@10", "out": tmp_path / "run"}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def assert_whole(folder, reference):
    """Everything that run.json lists is there, and every file has the reference's figures."""
    run = load_run(folder)
    for name in run.info["tables"]:
        run.table(name)
    assert list(pd.read_csv(folder / "metrics.csv").eer_pct) == pytest.approx(
        list(reference.metrics.eer_pct)
    )
    pd.testing.assert_frame_equal(run.metrics, reference.metrics)
    for condition in run.metrics.condition:
        pd.testing.assert_frame_equal(
            run.scores("service", condition), reference.scores("service", condition)
        )


def test_a_rerun_killed_at_any_point_leaves_a_whole_run(settings, tmp_path, monkeypatch):
    """A kill leaves the folder as it was before some change of the file system. All are checked."""
    reference = load_run(shutil.copytree(evaluate(**settings, listen=True).path, tmp_path / "old"))
    moments = itertools.count()

    def checked(change):
        def change_after_a_look(path, *arguments, **options):
            if str(settings["out"]) in str(path):
                assert_whole(settings["out"], reference)
                next(moments)
            return change(path, *arguments, **options)

        return change_after_a_look

    for name in ("replace", "rename", "unlink", "rmdir"):
        monkeypatch.setattr(os, name, checked(getattr(os, name)))
    evaluate(**settings)
    assert next(moments) > 50
    assert_whole(settings["out"], reference)


def test_a_rerun_removes_what_it_no_longer_writes_and_keeps_the_users_files(settings):
    folder = evaluate(**settings, listen=True).path
    (folder / "notes.txt").write_text("mine")
    (folder / "failures.csv").write_text("stale")
    (folder / ".working/new").mkdir(parents=True)  # As a killed run leaves it.
    evaluate(**settings)
    assert not (folder / "tables/listen.parquet").exists()
    assert not (folder / "failures.csv").exists()
    assert not (folder / ".working").exists()
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("error", "message"),
    [(RuntimeError, "gave other scores"), (ConnectionError, "The machine failed")],
)
def test_a_service_that_goes_down_never_replaces_a_good_run(settings, monkeypatch, error, message):
    before = contents(evaluate(**settings).path)
    monkeypatch.setitem(BREAKS_ON, "clips", [toys.voice(3, 1)])
    monkeypatch.setitem(BREAKS_ON, "error", error)
    with pytest.raises(UserError, match=message):
        evaluate(**settings)
    assert before.items() <= contents(settings["out"]).items()


def test_a_rerun_mends_a_damaged_score_file(settings):
    scores = evaluate(**settings).path / "scores/0-1.npy"
    before = scores.read_bytes()
    scores.write_bytes(b"")
    evaluate(**settings)
    assert scores.read_bytes() == before


@pytest.mark.parametrize("text", ["", "[1]", json.dumps({"format": 1, "lr": 0.1})])
def test_a_run_json_that_is_not_ours_gets_a_remedy(corpus, tmp_path, cli, text):
    (tmp_path / "run.json").write_text(text)
    done = cli("run", "--data", corpus, "--model", "python:toys:coarse", "--out", tmp_path)
    assert (done.code, (tmp_path / "run.json").read_text()) == (2, text)
    assert "Name a new folder" in done.err
    assert cli("export", tmp_path, "--system", "a", "--condition", "b").code == 2
