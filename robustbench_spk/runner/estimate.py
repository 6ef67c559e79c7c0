"""A dry run: what a plan would do, how much of it is cached, and what the rest would cost."""

import itertools
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from robustbench_spk.core.progress import cores
from robustbench_spk.core.store import Store
from robustbench_spk.runner.executors import run_locally
from robustbench_spk.runner.features import Features
from robustbench_spk.runner.plan import Plan

_CLIPS_TIMED = 3
_BYTES_PER_ENTRY = 200


@dataclass(frozen=True)
class Estimate:
    """`seconds` covers degrading and embedding, not the fitting and scoring that follow."""

    systems: list[str]
    conditions: list[str]
    clips: int
    trials: int
    wanted: int
    cached: int
    seconds: float
    cache_bytes: float
    run_bytes: float


def estimate(plan: Plan) -> Estimate:
    """Times a few clips of the real work, and scales by each model's amount of audio."""
    seconds = size = 0.0
    with tempfile.TemporaryDirectory() as scratch:
        features = Features(plan, Store(Path(scratch)))
        backlog = features.backlog()
        if backlog.size:
            workshop = features.workshop(backlog)
            shards = backlog.shards()
            step = max(1, len(backlog.groups()) // _CLIPS_TIMED)
            sample = [shard[:1] for shard in itertools.islice(shards, 0, None, step)]
            audio = sum(
                (marks @ np.array(data.seconds)).sum() for data, marks in backlog.missing.items()
            )
            started = time.perf_counter()
            results = list(run_locally(workshop, sample, workers=1))
            scale = audio / sum(sum(done.audio_seconds.values()) for done in results)
            seconds = (time.perf_counter() - started) * scale / (plan.study.workers or cores())
            values = [
                value
                for done in results
                for value in (*done.outcomes.values(), *done.drawn.values())
            ]
            size = sum(len(value) + _BYTES_PER_ENTRY for value in values) * scale
    trials, clips = len(plan.main.protocol.trials.target), len(plan.data.digests)
    per_condition = 8 * trials * len(plan.systems) + 150 * clips
    return Estimate(
        [system.name for system in plan.systems],
        [condition.name for condition in plan.conditions],
        clips,
        trials,
        backlog.wanted,
        backlog.wanted - backlog.size,
        seconds,
        size,
        6e6 + per_condition * len(plan.conditions),
    )
