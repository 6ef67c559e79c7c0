"""An upgraded library or an edited plug-in never gets its old results from the cache."""

import os
import subprocess
import sys
from importlib import invalidate_caches
from importlib.metadata import packages_distributions, version

import numpy as np
import pytest
import toys

from robustbench_spk import Study, UserError, evaluate, load_run
from robustbench_spk.analysis import remembered
from robustbench_spk.commands.compare import compare
from robustbench_spk.core import provenance
from robustbench_spk.core.store import Store
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.metrics import METRICS
from robustbench_spk.metrics.base import declared_metrics
from robustbench_spk.study.keys import Keys
from robustbench_spk.study.resolve import make_plan
from robustbench_spk.study.versions import versions_of


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return toys.write_corpus(tmp_path_factory.mktemp("few"), range(3), clips=2)


def upgrade(monkeypatch, library):
    real = provenance._version
    monkeypatch.setattr(provenance, "_version", lambda n: "99" if n == library else real(n))


def embeddings_to_compute(**settings):
    with Evaluator.open(make_plan(Study(**settings))) as evaluator:
        work = evaluator.work_list()
        evaluator.features.compute(work)
        return work.embeddings


@pytest.mark.parametrize(
    ("library", "again"), [("onnxruntime", 7), ("av", 7), ("librosa", 3), ("optuna", 0)]
)
def test_an_upgrade_computes_again_what_the_library_decides(
    library, again, data, tmp_path, monkeypatch
):
    trials = toys.saved(tmp_path, "".join(f"{int(s == 0)} 0-0 {s}-1\n" for s in range(3)))
    study = {"data": data, "trials": trials, "model": "tdnn-small", "stress": "voice:tract@110"}
    study |= {"cache": tmp_path / "cache", "side": "test"}
    assert embeddings_to_compute(**study) == 7  # One enrolment, and three tests twice.
    upgrade(monkeypatch, library)
    assert embeddings_to_compute(**study) == again


@pytest.mark.parametrize(
    ("spec", "library"),
    [
        *((spec, "pyroomacoustics") for spec in ("reverb:room", "replay:phone", "distance:quiet")),
        ("audiomentations:Gain@3", "audiomentations"),
    ],
)
def test_a_run_lists_the_library_of_its_stress(spec, library, data):
    plan = make_plan(Study(data=data, model=toys.spectrum, stress=spec))
    assert versions_of(plan)[library] == version(library)


def test_an_upgrade_fits_again(tmp_path, monkeypatch):
    def fitted(value):
        return Store(tmp_path).remembered_arrays("fit", lambda: {"x": np.array([value])})["x"][0]

    assert [fitted(1), fitted(2)] == [1, 1]
    upgrade(monkeypatch, "scikit-learn")
    assert fitted(3) == 3


def test_runs_across_an_upgrade_hear_the_same_audio_and_compare(data, tmp_path, monkeypatch):
    study = {"data": data, "model": toys.spectrum, "stress": "noise:white@5"}
    old = evaluate(**study, out=tmp_path / "old")
    for library in ("numpy", "av", "onnxruntime"):
        upgrade(monkeypatch, library)
    new = evaluate(**study, out=tmp_path / "new")
    assert old.info["versions"]["onnxruntime"] != new.info["versions"]["onnxruntime"] == "99"
    assert old.info["hashes"]["study"] != new.info["hashes"]["study"]
    assert old.table("perturbations").equals(new.table("perturbations"))
    assert len(compare(tmp_path / "old", tmp_path / "new").table) == 2


PARTS = """
import numpy as np
import yaml
from my_factor import FACTOR

from robustbench_spk.backends.cosine import Cosine
from robustbench_spk.backends.norms import Norm
from robustbench_spk.compensation.base import EmbeddingStage
from robustbench_spk.enhancers.base import Enhancer
from robustbench_spk.frontends.base import FrontEnd
from robustbench_spk.frontends.cards import Card
from robustbench_spk.metrics.base import Metric
from robustbench_spk.models.model import Model, ModelSpec
from robustbench_spk.perturb.level import Gain

def factor(trials, point):
    return np.full_like(trials.bootstrap.means(trials.scores)[0], FACTOR)

METRIC = Metric("Factor", factor)

def stress(kind, resources):
    return Gain(kind, resources)

class Scale(Enhancer):
    def load(self):
        return lambda samples: FACTOR * samples

class Shift(EmbeddingStage):
    def fit(self, data):
        return {}
    def apply(self, state, vectors):
        return vectors + FACTOR

class Scorer(Cosine):
    pass

class Normaliser(Norm):
    def apply(self, *arguments):
        raise NotImplementedError

class Start(FrontEnd):
    fingerprint = "start"
    def load(self, runtime):
        return lambda batch: batch.waveforms[:, :8] + FACTOR

class Spec(ModelSpec):
    def card(self):
        return Card(architecture="start", source="a test")
    def build(self):
        return Model(self.card(), Start())
"""
ENTRY_POINTS = {
    "perturbations": "stress",
    "enhancers": "Scale",
    "models": "Spec",
    "denoisers": "Shift",
    "backends": "Scorer",
    "norms": "Normaliser",
    "metrics": "METRIC",
}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs one part of a plug-in, and forgets what a new process would not know."""
    (folder := tmp_path / "site" / "my_parts.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(folder.parent)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    providers = packages_distributions()
    monkeypatch.setattr(provenance.metadata, "packages_distributions", lambda: providers)

    def forget():
        for module in ("my_parts", "my_factor"):
            sys.modules.pop(module, None)
        for function in (provenance._package, declared_metrics, remembered._code_fingerprint):
            function.cache_clear()
        invalidate_caches()

    def write(group, factor=1, version="1.0"):
        (folder.parent / "my_parts.py").write_text(PARTS)
        (folder.parent / "my_factor.py").write_text(f"FACTOR = {factor}")
        (folder / "METADATA").write_text(f"Name: my-parts\nVersion: {version}\n")
        line = f"mine = my_parts:{ENTRY_POINTS[group]}"
        (folder / "entry_points.txt").write_text(f"[robustbench_spk.{group}]\n{line}\n")
        forget()
        return folder.parent

    yield write
    forget()


@pytest.mark.slow
def test_an_edited_metric_gives_its_new_figure(install, data, tmp_path):
    """In processes of their own, since the tables' columns are declared on import."""
    command = [sys.executable, "-B", "-m", "robustbench_spk", "run", "--data", data]
    command += ["--model", f"python:{toys.__file__}:spectrum", "--stress", "level:gain@-6"]
    for factor in (1.3, 7.6):
        environment = os.environ | {"PYTHONPATH": str(install("metrics", factor))}
        subprocess.run([*command, "--out", tmp_path / str(factor)], env=environment, check=True)
        run = load_run(tmp_path / str(factor))
        assert run.metrics.mine.tolist() == pytest.approx([factor, factor])
    assert run.info["versions"]["my-parts"].startswith("1.0 (code ")
    assert "PyYAML" in run.info["versions"]


@pytest.mark.parametrize(
    ("group", "setting"),
    [
        ("perturbations", {"stress": "mine:gain@-6"}),
        ("enhancers", {"enhance": "mine"}),
        ("models", {"model": "mine"}),
        ("denoisers", {"denoise": "mine"}),
        ("backends", {"backend": "mine"}),
        ("norms", {"norm": "mine"}),
    ],
)
def test_a_part_is_keyed_on_its_code_and_version(group, setting, install, data, training):
    def key(**changes):
        install(group, **changes)
        study = {"data": data, "model": toys.spectrum, "stress": "level:gain@-6"}
        plan = make_plan(Study(**study | setting, train=training))
        return Keys(plan).cell(plan.systems[-1], plan.conditions[-1])

    first = key()
    assert len({first, key(factor=2), key(version="1.1")}) == 3
    assert key() == first


def test_code_that_is_edited_after_loading_is_refused(install):
    folder = install("metrics")
    METRICS.load("mine")
    (folder / "my_factor.py").write_text("FACTOR = 2")
    with pytest.raises(UserError, match=r"my_factor\.py' changed after .* Restart Python"):
        METRICS.load("mine")
