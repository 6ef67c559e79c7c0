"""Enhancers in whole studies, against enhancers whose effect is known."""

import shutil
from collections import Counter
from importlib.metadata import EntryPoint, EntryPoints

import numpy as np
import pytest
import soundfile
import toys
from scipy.signal import lfilter

from robustbench_spk import Study, UserError, dry_run, evaluate
from robustbench_spk.core import registry
from robustbench_spk.enhancers.base import Enhancer
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.study.resolve import make_plan

NOISE = "noise:white@0"
CLIPS = np.array([toys.voice(speaker, take) for speaker in range(6) for take in range(3)])
CALLS = Counter()


def identity(samples, rate):
    CALLS[samples.tobytes()] += 1
    return samples


def oracle(samples, rate):
    """The clean clip that lies nearest. Anything else, such as a probe, passes unchanged."""
    if len(samples) != toys.RATE:
        return samples
    return CLIPS[np.square(CLIPS - samples).sum(axis=1).argmin()]


def dull(samples, rate):
    return lfilter([0.6, 0.4], [1], samples).astype(np.float32)


class Dull(Enhancer):
    def load(self):
        return lambda samples: dull(identity(samples, toys.RATE), toys.RATE)


@pytest.fixture
def plugins(monkeypatch):
    """Registers `dull`, a class, and `dull-function`."""
    monkeypatch.setattr(toys, "Dull", Dull, raising=False)
    monkeypatch.setattr(toys, "dull", dull, raising=False)
    group = "robustbench_spk.enhancers"
    points = [
        EntryPoint("dull", "toys:Dull", group),
        EntryPoint("dull-function", "toys:dull", group),
    ]
    monkeypatch.setattr(registry, "_entry_points", lambda: EntryPoints(points))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return toys.write_corpus(tmp_path_factory.mktemp("six"), range(6), clips=3)


@pytest.fixture(scope="module")
def run(data):
    CALLS.clear()
    found = evaluate(
        data=data,
        model=[toys.spectrum, toys.coarse],
        stress=[NOISE, "length:percent@50"],
        enhance=[identity, oracle],
        listen=True,
    )
    found.info["calls"] = Counter(CALLS)
    return found


def scores(name, condition="clean", **settings):
    """One system's scores, without the tables of a whole run."""
    plan = make_plan(Study(model=toys.spectrum, **settings))
    (system,) = [system for system in plan.systems if system.name == name]
    (chosen,) = [each for each in plan.conditions if each.name == condition]
    with Evaluator.open(plan) as evaluator:
        return evaluator.scores(system, plan.test, chosen)["score"]


def test_an_identity_changes_no_score(run):
    for condition in set(run.metrics.condition):
        plain, same = (run.scores(s, condition).score for s in ("spectrum", "spectrum+identity"))
        assert np.array_equal(plain, same)
    assert not run.table("treatments").query("system == 'spectrum+identity'").difference.any()


def test_an_oracle_gives_the_clean_eer(run):
    eer = run.metrics.set_index(["system", "condition"]).eer_pct
    assert eer["spectrum+oracle", NOISE] == eer["spectrum", "clean"] < eer["spectrum", NOISE]
    rows = run.table("treatments").query("system == 'spectrum+oracle' and metric == 'eer_pct'")
    change = rows.set_index("condition").loc[NOISE]
    assert change.baseline == "spectrum"
    assert change.difference == pytest.approx(eer["spectrum", "clean"] - eer["spectrum", NOISE])
    assert list(run.metrics.enhancer.unique()) == ["none", "identity", "oracle"]


def test_it_runs_once_for_each_clip_and_condition_whatever_the_models(run):
    calls = [run.info["calls"][clip.tobytes()] for clip in CLIPS]
    assert sorted(calls) == [1] * 17 + [2]  # The clip to listen to is enhanced again.


def test_si_sdr_is_given_where_the_audio_lines_up(run):
    rows = run.metrics.query("model == 'spectrum'").set_index(["enhancer", "condition"])
    same, perfect = rows.loc["identity", NOISE], rows.loc["oracle", NOISE]
    assert same.si_sdr_before_db == pytest.approx(0, abs=0.3)  # The toy voices never pause.
    assert same.si_sdr_before_low_db < same.si_sdr_before_db < same.si_sdr_before_high_db
    assert (same.si_sdr_gain_db, perfect.si_sdr_after_db) == pytest.approx((0, 100))
    assert rows.si_sdr_after_db.xs("length:percent@50", level=1).isna().all()
    assert run.info["enhancers"]["identity"]["times_real_time"] > 1


def test_enhanced_audio_is_played_and_projected(run):
    sounds = run.table("listen").set_index(["condition", "enhancer"]).mp3
    assert sounds[NOISE, "oracle"] == sounds["clean", "none"] != sounds[NOISE, "none"]
    apart = run.table("separability").query("model == 'spectrum' and condition == @NOISE")
    apart = apart.set_index("enhancer").separability_pct
    assert apart["oracle"] < 60 < 90 < apart["none"]
    assert set(run.table("projections").enhancer) == {"none", "identity", "oracle"}


def enhanced_copy(manifest, folder):
    shutil.copytree(manifest.parent, folder)
    for file in folder.rglob("*.wav"):
        samples = soundfile.read(file, dtype="float32")[0]
        soundfile.write(file, dull(samples, toys.RATE), toys.RATE, subtype="FLOAT")
    return folder / manifest.name


def test_stages_behind_it_are_fitted_on_its_output(data, tmp_path):
    training = toys.write_corpus(tmp_path / "raw", range(40, 50), clips=3)
    stages = {"backend": "plda", "norm": "s"}
    plan = make_plan(Study(data=data, train=training, model=toys.spectrum, enhance=dull, **stages))
    with Evaluator.open(plan) as evaluator:  # The plain twin is fitted first, and must not leak.
        found = {s.name: evaluator.scores(s, plan.test, plan.conditions[0]) for s in plan.systems}
    trials = plan.test.trials
    lines = zip(trials.target, trials.enrol, trials.test, strict=True)
    (tmp_path / "trials").write_text(
        "".join(f"{int(t)} {trials.enrol_names[e]} {trials.test_names[c]}\n" for t, e, c in lines)
    )
    beforehand = scores(
        "spectrum+plda+s-norm",
        data=enhanced_copy(data, tmp_path / "test"),
        train=enhanced_copy(training, tmp_path / "train"),
        trials=tmp_path / "trials",
        **stages,
    )
    assert found["spectrum+plda+dull+s-norm"]["score"] == pytest.approx(beforehand, abs=1e-5)


def test_a_denoiser_behind_an_oracle_has_nothing_to_shift(data, tmp_path):
    train = toys.write_corpus(tmp_path, range(40, 44), clips=2)
    known = np.r_[CLIPS, [toys.voice(s, take) for s in range(40, 44) for take in range(2)]]

    def knowing(samples, rate):
        return known[np.square(known - samples).sum(axis=1).argmin()]

    settings = {"data": data, "train": train, "stress": NOISE, "denoise": "shift", "draws": 1}
    denoised = scores(
        "spectrum+centered-cosine+knowing+shift:matched", NOISE, **settings, enhance=knowing
    )
    assert denoised == pytest.approx(scores("spectrum+centered-cosine", **settings))


@pytest.mark.parametrize("kind", ["dull", "dull-function"])
def test_sides_test_leaves_enrolments_alone(kind, data, plugins):
    spec = f"{kind},sides=test"
    trials = make_plan(Study(data=data, model=toys.spectrum)).test.trials
    enrol, test = (
        toys.voice(*map(int, name.split("-")))
        for name in (trials.enrol_names[trials.enrol[0]], trials.test_names[trials.test[0]])
    )
    one, other = toys.spectrum(enrol), toys.spectrum(dull(test, toys.RATE))
    cosine = one @ other / np.linalg.norm(one) / np.linalg.norm(other)
    assert scores(f"spectrum+{spec}", data=data, enhance=spec)[0] == pytest.approx(cosine)


def test_only_what_a_fingerprint_vouches_for_is_cached(data, plugins, tmp_path):
    settings = {"data": data, "model": "tdnn-small", "cache": tmp_path}
    CALLS.clear()
    plan = make_plan(Study(**settings, enhance=["dull", "dull,mix=0.5", "dull-function"]))
    with Evaluator.open(plan) as evaluator:
        evaluator.features.compute(evaluator.work_list())
    assert {CALLS[clip.tobytes()] for clip in CLIPS} == {1}  # Both mixes share a call.
    for spec, cached in [("dull,mix=0.5", 36), ("dull,mix=0.4", 18), ("dull-function", 18)]:
        estimate = dry_run(**settings, enhance=spec)
        assert (estimate.wanted, estimate.cached) == (36, cached)


def test_a_failure_is_a_miss_and_is_listed(data):
    def picky(samples, rate):
        return samples * np.nan if np.array_equal(samples, CLIPS[0]) else samples

    found = evaluate(data=data, model=toys.spectrum, enhance=picky)
    plain, enhanced = found.metrics.n_failed
    assert plain == 0 < enhanced
    (failure,) = found.table("failures").itertuples()
    assert (failure.id, failure.enhancer) == ("0-0", "picky")
    assert "NaN" in failure.reason


@pytest.mark.parametrize(
    ("enhancer", "message"),
    [
        (lambda samples, rate: None, "returned None"),
        (lambda samples, rate: (32767 * samples).astype(np.int16), "type int16"),
        (lambda samples, rate: np.stack([samples, samples]), "one mono clip"),
        (lambda samples, rate: samples.repeat(3), "3.0 times as many samples"),
        (lambda samples, rate: (samples, rate), "In the enhancer '<lambda>'.* a tuple"),
        (lambda samples, rate: 1 / 0, "ZeroDivisionError"),
        (lambda samples, rate: np.empty(1 << 50), "The machine failed"),
        ([lambda samples: samples, lambda samples: -samples], "Two enhancers are called"),
    ],
)
def test_an_unusable_enhancer_stops_the_run(enhancer, message, data):
    with pytest.raises(UserError, match=message):
        evaluate(data=data, model=toys.spectrum, enhance=enhancer)


def test_a_run_folder_keys_its_enhancer_and_runs_no_code_unasked(data, tmp_path, monkeypatch):
    code = "open(__file__ + '.ran', 'w').close()\ndef Soft(x, rate): return x * {}\n"
    (tmp_path / "E.py").write_text(code.format(0.5))
    (tmp_path / "study.yaml").write_text(
        f"data: {data}\nmodel: tdnn-small\nenhance: python:E.py:Soft\nout: run\n"
    )
    monkeypatch.chdir(data.parent)
    first = evaluate(tmp_path / "study.yaml")
    assert list(first.metrics.system) == ["tdnn-small", "tdnn-small+python:E.py:Soft"]
    (tmp_path / "E.py.ran").unlink()
    with pytest.raises(UserError, match="only if you name it yourself"):
        evaluate(first.path)
    assert not (tmp_path / "E.py.ran").exists()
    (tmp_path / "E.py").write_text(code.format(0.25))
    with pytest.raises(UserError, match="another study"):
        evaluate(tmp_path / "study.yaml")
