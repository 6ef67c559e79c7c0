"""A cell is named as weak only if it stands out by more than chance would give."""

import numpy as np
import pandas as pd
import pytest

from robustbench_spk.analysis.breakdowns import by_index
from robustbench_spk.analysis.breaking_sentences import worst_points
from robustbench_spk.analysis.weak_spots import hidden_by_pooling
from robustbench_spk.analysis.wording import RunTables
from robustbench_spk.metrics.bootstrap import Bootstrap
from robustbench_spk.metrics.operating_point import OperatingPoint
from robustbench_spk.metrics.scored_trials import ScoredTrials
from robustbench_spk.report.threshold_counts import histograms
from robustbench_spk.results import tables

SPEAKERS, CLIPS, FILES, SIZE = 40, 14, 20, 24


def named(**more):
    return RunTables(
        {
            tables.SYSTEMS: pd.DataFrame({"system": ["m"], "label": "m", "told_condition": False}),
            tables.CONDITIONS: pd.DataFrame(
                {"condition": ["clean", "noise"], "label": "noise", "selection": ""}
            ),
            tables.METRICS: pd.DataFrame({"system": ["m"], "condition": "clean"}),
        }
        | {getattr(tables, name.upper()): frame for name, frame in more.items()}
    )


def said_of_noise_files(seed, first_file_times=1.0):
    """Each test clip hears one of the files, which are alike but for the first one's strength."""
    rng = np.random.default_rng(seed)
    speaker = np.repeat(np.arange(SPEAKERS), CLIPS)
    spread = rng.uniform(0.5, 1.0, SPEAKERS)[speaker, None]
    clean = rng.normal(size=(SPEAKERS, SIZE))[speaker] + spread * rng.normal(
        size=(len(speaker), SIZE)
    )
    file = rng.integers(FILES, size=len(speaker))
    noisy = clean + np.where(file == 0, first_file_times, 1)[:, None] * rng.normal(size=clean.shape)
    enrol, test = np.triu_indices(len(speaker), 1)
    kept = (speaker[enrol] == speaker[test]) | (rng.random(len(enrol)) < 0.1)
    enrol, test = rng.permuted([enrol[kept], test[kept]], axis=0)
    clean, noisy = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in (clean, noisy))
    bootstrap = Bootstrap.of(speaker[enrol], speaker[test], SPEAKERS)
    trials = ScoredTrials((clean[enrol] * noisy[test]).sum(axis=1), bootstrap)
    point = OperatingPoint(0.3, "", 0.01, by_far=(trials.threshold_for(1),))
    cells = pd.DataFrame(by_index(trials, file[test], point)).T.infer_objects()
    cells = cells.assign(system="m", condition="noise", step="s", source=cells.index.astype(str))
    return " ".join(hidden_by_pooling(named(sources=cells), "m"))


@pytest.mark.slow
def test_among_identical_files_none_is_weak():
    said = [said_of_noise_files(seed) for seed in range(30)]
    assert np.mean(["does worst" in text for text in said]) <= 0.1
    assert all("does worst" in text or "nothing stands out" in text for text in said)


@pytest.mark.slow
def test_a_planted_file_is_found():
    found = ["for '0'" in said_of_noise_files(seed, first_file_times=2) for seed in range(10)]
    assert np.mean(found) >= 0.9


def test_where_no_curve_breaks_the_nearest_to_breaking_is_shown():
    sweeps = pd.DataFrame({"curve": ["room", "hall"], "axis": "RT60", "unit": "s", "harder": "up"})
    points = sweeps[["curve", "unit"]].assign(
        status="never reached", mildest=0.3, hardest=[0.9, 2.0]
    )
    for rates in ([7.3, 13.9], [13.9, 7.3]):
        (worst,) = worst_points(named(sweeps=sweeps), points.assign(at_hardest_pct=rates))
        assert worst["at_hardest_pct"] == 13.9


def test_a_histogram_has_every_score_in_its_own_bin():
    scores = np.r_[np.linspace(0, 1, 20_000), 3.0, 4.0]
    found = histograms(scores[::2], scores[1::2])
    assert (found["lowest"], found["highest"]) == (0, 4)
    counts = np.add(found["targets"], found["nontargets"])
    assert (counts.sum(), counts[-1], counts[len(counts) // 2 :].sum()) == (len(scores), 1, 2)
