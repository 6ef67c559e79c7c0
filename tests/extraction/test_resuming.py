"""The cache, and equal results however a run is carried out."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import soundfile
import toys

from robustbench_spk import UserError, dry_run, evaluate, load_run
from robustbench_spk.core.files import bundled
from robustbench_spk.core.store import Store
from robustbench_spk.extraction import features, work_list
from robustbench_spk.frontends.guarded import Guarded

STRESS = "noise:pink@20,5"


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(work_list, "_SHARD_AUDIO_SECONDS", 10)


@pytest.fixture(scope="module")
def reference(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    return evaluate(
        data=corpus,
        model="tdnn-small",
        stress=STRESS,
        workers=1,
        cache=folder / "cache",
        out=folder / "run",
    )


@pytest.fixture
def settings(corpus, tmp_path):
    return {"data": corpus, "model": "tdnn-small", "stress": STRESS, "cache": tmp_path / "cache"}


@pytest.fixture
def warm(settings, reference):
    shutil.copytree(reference.path.parent / "cache", settings["cache"])
    return settings


def assert_same(run, reference):
    assert (run.path / "metrics.csv").read_bytes() == (reference.path / "metrics.csv").read_bytes()


def left_to_do(**settings):
    plan = dry_run(**settings)
    return plan.wanted - plan.cached


def test_two_workers_and_a_moved_shuffled_manifest(settings, corpus, reference, tmp_path):
    shutil.copytree(corpus.parent, tmp_path / "moved")
    header, *rows = toys.read_rows(corpus)
    manifest = toys.write_rows(
        tmp_path / "moved" / "m.csv", [header, *np.random.default_rng(0).permutation(rows)]
    )
    assert_same(evaluate(**settings | {"data": manifest}, workers=2), reference)


def test_a_rerun_computes_nothing_and_an_addition_only_what_is_new(warm, reference, monkeypatch):
    tested = reference.table("trials").test.nunique()
    assert left_to_do(**warm | {"stress": "noise:pink@20,10,5"}) == tested
    assert left_to_do(**warm | {"model": ["tdnn-small", "resnet-small"]}) == 72 + 2 * tested
    monkeypatch.delattr(Guarded, "__call__")
    assert_same(evaluate(**warm), reference)


def test_changed_files_under_the_same_name_are_never_served(warm, corpus, training, tmp_path):
    shutil.copytree(corpus.parent, tmp_path / "data")
    shutil.copytree(bundled("assets") / "models" / "tdnn-small", tmp_path / "model")
    shutil.copy(training.parent / "audio/100/0.wav", tmp_path / "noise.wav")
    settings = warm | {
        "data": tmp_path / "data",
        "model": tmp_path / "model",
        "stress": f"noise:{tmp_path}/noise.wav@5",
    }
    tested = evaluate(**settings).table("trials").test.nunique()
    assert left_to_do(**settings) == 0
    soundfile.write(tmp_path / "data/audio/3/3.wav", toys.voice(99), toys.RATE)
    assert left_to_do(**settings) == 2
    soundfile.write(tmp_path / "noise.wav", toys.voice(98), toys.RATE)
    assert left_to_do(**settings) == 1 + tested
    weights = bytearray((tmp_path / "model/model.safetensors").read_bytes())
    weights[-4] ^= 1
    (tmp_path / "model/model.safetensors").write_bytes(weights)
    assert left_to_do(**settings) == 72 + tested


@pytest.mark.parametrize("damage", ["entries", "header", "middle"])
def test_a_damaged_cache_is_computed_again(warm, reference, damage):
    file = Store(warm["cache"]).file
    if damage == "entries":
        with closing(sqlite3.connect(file)) as db, db:
            db.execute("UPDATE entries SET value = zeroblob(length(value))")
    else:
        with file.open("r+b") as handle:
            handle.seek(0 if damage == "header" else file.stat().st_size // 4)
            handle.write(b"\xff" * (file.stat().st_size // 2))
    assert_same(evaluate(**warm), reference)


def test_a_full_disk_loses_nothing(settings, reference, tmp_path, monkeypatch):
    connect = sqlite3.connect

    def on_a_small_disk(*arguments, **options):
        db = connect(*arguments, **options)
        db.execute("PRAGMA max_page_count = 40")
        return db

    with monkeypatch.context() as patch, pytest.raises(UserError, match="Free some space"):
        patch.setattr(sqlite3, "connect", on_a_small_disk)
        evaluate(**settings, out=tmp_path / "run")
    assert 0 < (plan := dry_run(**settings)).cached < plan.wanted
    assert_same(evaluate(**settings, out=tmp_path / "run"), reference)


def started(settings, out, pause):
    """The command in its own process, with small shards and a pause after each."""
    code = (
        "import signal, time; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "from robustbench_spk.extraction import features, work_list; "
        "work_list._SHARD_AUDIO_SECONDS = 10; keep = features.Features._keep; "
        f"features.Features._keep = lambda *a: (keep(*a), print(flush=True), time.sleep({pause})); "
        "from robustbench_spk.cli import main; main()"
    )
    words = [
        word
        for name, value in (settings | {"out": out}).items()
        for word in (f"--{name}", str(value))
    ]
    return subprocess.Popen(
        [sys.executable, "-c", code, "run", *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes(settings, reference, tmp_path, stop):
    with started(settings, tmp_path / "run", 1) as process:
        process.stdout.readline()
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate()[1]
    with pytest.raises(UserError):
        load_run(tmp_path / "run")
    assert 0 < (plan := dry_run(**settings)).cached < plan.wanted
    assert_same(evaluate(**settings, out=tmp_path / "run"), reference)


def test_two_runs_share_a_cache(settings, reference, tmp_path):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: started(settings, tmp_path / name, 0).communicate(), "ab"))
    for name in "ab":
        assert_same(load_run(tmp_path / name), reference)


def test_dask_with_a_worker_killed_mid_run(settings, reference, monkeypatch):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    keep, killed = features.Features._keep, []
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client:
        victims = client.run(os.getpid)

        def keep_and_kill(self, done):
            keep(self, done)
            if not killed:
                queues = client.processing()
                killed.append(max(queues, key=lambda worker: len(queues[worker])))
                os.kill(victims[killed[0]], signal.SIGKILL)

        monkeypatch.setattr(features.Features, "_keep", keep_and_kill)
        assert_same(evaluate(**settings, scheduler=cluster.scheduler_address), reference)
        assert victims[killed[0]] not in client.run(os.getpid).values()


def test_the_cache_command(warm, cli):
    def entries(*words):
        return int(
            cli("cache", *words, "--cache", warm["cache"])
            .out.split(": ")[1]
            .split()[0]
            .replace(",", "")
        )

    full = entries()
    assert entries("prune", "--older-than", 1) == full
    assert 0 < entries("prune", "--max-mb", 0.2) < full
    assert Store(warm["cache"]).file.stat().st_size < 3e5
    assert entries("clear") == 0
    assert cli("cache", "prune").code == 2


def test_a_dry_run_writes_no_results(settings, cli, tmp_path):
    words = [word for name, value in settings.items() for word in (f"--{name}", value)]
    shown = cli("run", *words, "--dry-run", "--out", tmp_path / "run").out
    assert "3 conditions: clean, noise:pink@20, noise:pink@5" in shown
    assert "Cached: 0 of" in shown
    assert not (tmp_path / "run").exists()


def test_bf16_is_checked_recorded_and_cached_apart(warm):
    assert dry_run(**warm, precision="bf16").cached == 0
    run = evaluate(**warm | {"stress": None}, precision="bf16")
    assert 0.995 < run.info["models"]["tdnn-small"]["bf16_least_cosine"] < 1 - 1e-7
