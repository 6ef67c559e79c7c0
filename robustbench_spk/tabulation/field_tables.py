"""The errors on field recordings, and which simulated condition lies nearest to them."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.analysis.resampling import ClipResampling
from robustbench_spk.conditions.conditions import CLEAN, Condition
from robustbench_spk.core.background import Background
from robustbench_spk.core.records import Floats
from robustbench_spk.dsp.profile import Profile, profile_of
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.evaluation.field import field_trials
from robustbench_spk.extraction.sampled_audio import sampled_audio
from robustbench_spk.extraction.versions import DegradedClips
from robustbench_spk.metrics.operating_point import FarThreshold, OperatingPoint
from robustbench_spk.metrics.scored_trials import ScoredTrials
from robustbench_spk.models.system import System
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Frames, Row, TableBuilder
from robustbench_spk.results.folder import BOTH_SIDES, score_file
from robustbench_spk.study.plan import FieldSet, Plan
from robustbench_spk.tabulation.projection_tables import ProjectionTables

_QUANTILES = np.linspace(0.005, 0.995, 100)


def field_tables(
    evaluator: Evaluator, field: FieldSet, points: Mapping[str, OperatingPoint], folder: Path
) -> Frames:
    """`folder` holds the scores of the grid."""
    plan, found = evaluator.plan, TableBuilder()
    recordings = plan.sides(field.judged, field.judged.trials, CLEAN)[1]
    own = _median_profile(recordings)
    profiles = {c.name: _median_profile(plan.test_clips(c)) for c in plan.audio_conditions}
    about = own._asdict() | {
        "upper_bound": not field.labelled,
        "nearest_audio": min(profiles, key=lambda name: _audio_distance(own, profiles[name])),
        "n_recordings": len(field.judged.data.digests),
    }
    for model in plan.models:
        systems = [system for system in plan.systems if system.model is model]
        for system in systems:
            impostors, every = field_trials(evaluator, system, field.judged, "field")
            scores = impostors.scores[~impostors.target]
            rows = [
                {"condition": condition.name, "side": side}
                | {"score_distance": _score_distance(scores, simulated)}
                | {"audio_distance": _audio_distance(own, profiles[condition.name])}
                | profiles[condition.name]._asdict()
                for side, condition, simulated in _simulated(plan, system, folder)
            ]
            found.add(tables.FIELD_DISTANCES, rows, system=system.name)
            nearest = min(rows, key=lambda row: row["score_distance"])
            shared = about | {"nearest": nearest["condition"], "nearest_side": nearest["side"]}
            shared |= {"n_target": int(every.target.sum()) if every else 0}
            shared |= {"system": system.name, "n_nontarget": len(scores)}
            shared |= _failures(evaluator, system, recordings)
            errors = [_errors(impostors, every, own) for own in points[system.name].by_far]
            found.add(tables.FIELD, errors, **shared)
            if system is systems[0] and model.embeds:
                (shown,) = [c for c in plan.audio_conditions if c.name == nearest["condition"]]
                with Background(1) as background:
                    pictures = ProjectionTables(evaluator, systems, found, background)
                    pictures.start_field(recordings, shown)
                    pictures.finish()
        evaluator.forget()
    return found.frames()


def _errors(impostors: ScoredTrials, every: ScoredTrials | None, threshold: FarThreshold) -> Row:
    row: Row = {"far_pct": threshold.far_pct, "threshold": threshold.values[0]}
    accepts = impostors.errors_with(threshold).false_accept_pct
    row |= with_interval("false_accept_pct", accepts, impostors.support.independent("non-targets"))
    unknown, targets = np.array([np.nan]), every.support.independent("targets") if every else None
    misses = every.errors_with(threshold).miss_pct if every else unknown
    row |= with_interval("miss_pct", misses, targets)
    return row | with_interval("eer_pct", every.eer_pct if every else unknown, targets)


def _failures(evaluator: Evaluator, system: System, recordings: DegradedClips) -> Row:
    """The share of clips that get no score, which needs no labels."""
    corpus, clips = recordings.data.corpus, list(recordings.clips)
    failed = evaluator.features.failures(system.model, evaluator.plan.heard_by(system, recordings))
    resampling = ClipResampling(corpus.speaker_index[clips], len(corpus.speakers))
    return with_interval("failed_pct", resampling.mean(100.0 * np.isin(clips, list(failed))))


def _simulated(plan: Plan, system: System, folder: Path) -> Iterator[tuple[str, Condition, Floats]]:
    """The non-target scores under each audio, in each deployment."""
    for own, condition in plan.conditions_of(system):
        if condition in own.audio_conditions:
            place = folder if own is plan else folder / BOTH_SIDES
            file = score_file(place, own.systems.index(system), own.all_conditions.index(condition))
            yield own.side, condition, np.load(file)[..., ~plan.test.trials.target].ravel()


def _score_distance(field: Floats, simulated: Floats) -> float:
    """The Wasserstein distance, in standard deviations of the field's scores."""
    if not len(simulated := simulated[np.isfinite(simulated)]):
        return np.inf
    gaps = np.quantile(field, _QUANTILES) - np.quantile(simulated, _QUANTILES)
    return float(np.abs(gaps).mean() / (field.std() or 1))


def _audio_distance(one: Profile, other: Profile) -> float:
    """An octave of band, twice the length, and 10 dB of SNR or of level each count 1."""
    ratios = np.log2([(1 + one.band_hz) / (1 + other.band_hz), one.seconds / other.seconds])
    steps = [(one.snr_db - other.snr_db) / 10, (one.level_db - other.level_db) / 10]
    return float(np.linalg.norm([*ratios, *steps]))


def _median_profile(audio: DegradedClips) -> Profile:
    profiles = list(map(profile_of, sampled_audio(audio)))
    return Profile(*pd.DataFrame(profiles, columns=Profile._fields).median())
