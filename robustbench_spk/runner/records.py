"""What a run says about itself: run.json, and the tables of trials, draws and failures."""

import platform
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from robustbench_spk.analysis.rates import OperatingPoint
from robustbench_spk.metrics.bootstrap import RESAMPLES
from robustbench_spk.metrics.detection import EER_RULE
from robustbench_spk.runner.features import Features
from robustbench_spk.runner.ledger import Ledger
from robustbench_spk.runner.plan import Plan
from robustbench_spk.systems.system import System

_LIBRARIES = (
    "robustbench-spk",
    "numpy",
    "scipy",
    "torch",
    "onnxruntime",
    "pyroomacoustics",
    "soundfile",
    "av",
)
_FEW_SPEAKERS = 15


def trial_table(plan: Plan) -> pd.DataFrame:
    trials = plan.main.protocol.trials

    def names(distinct: list[str], index: Any) -> pd.Categorical:
        categories, codes = np.unique(distinct, return_inverse=True)
        return pd.Categorical.from_codes(codes[index], categories.tolist())

    return pd.DataFrame(
        {
            "enrol": names(trials.enrol_names, trials.enrol),
            "test": names(trials.test_names, trials.test),
            "target": trials.target,
        }
    )


def enter_audio(plan: Plan, features: Features, ledger: Ledger) -> None:
    """What was drawn for each clip, which clips were left out, and where models failed."""
    for condition in plan.audio_conditions[1:]:
        for view in plan.sides(plan.main, plan.main.protocol.trials, condition):
            for clip, steps in zip(view.clips, features.drawn(view), strict=True):
                name = plan.data.corpus.clips[clip].id
                ledger.add(
                    "perturbations",
                    steps,
                    {"condition": condition.name, "side": view.hearing.side, "id": name},
                )
    roles = {plan.data: "test"} | {
        part.data: role
        for part, role in ((plan.dev, "development"), (plan.fitting, "training"))
        if part
    }
    for data, role in roles.items():
        ledger.add(
            "left_out",
            [{"data": role, "id": name, "problem": why} for name, why in data.left_out.items()],
        )
    for model in plan.models:
        failed = {
            (roles[view.data], view.hearing.chain.name, view.data.corpus.clips[clip].id, reason)
            for view in plan.views(model)
            for clip, reason in features.failures(model, view).items()
        }
        rows = [
            dict(zip(("data", "condition", "id", "reason"), row, strict=True))
            for row in sorted(failed)
        ]
        ledger.add("failures", rows, {"model": model})


def caveats(plan: Plan) -> list[str]:
    corpus, trials = plan.data.corpus, plan.main.protocol.trials
    notes = []
    if corpus.synthetic:
        notes.append("The speech is synthetic. These figures say nothing about real voices.")
    for note in dict.fromkeys(c.test.note for c in plan.conditions if c.test.note):
        curves = dict.fromkeys(
            c.columns()["curve"] or c.name for c in plan.conditions if c.test.note == note
        )
        notes.append(f"{', '.join(curves)}: {note}.")
    _, one, other = trials.labels(corpus, "session")
    within = int((trials.target & (one == other) & (one > 0)).sum())
    if within > 0.1 * trials.target.sum():
        notes.append(
            f"{within:,} of {trials.target.sum():,} target trials lie within one "
            "recording session, "
            "so the error rates are optimistic."
        )
    if len(corpus.speakers) < _FEW_SPEAKERS:
        notes.append(f"With only {len(corpus.speakers)} speakers, the intervals are rough.")
    if plan.data.left_out:
        notes.append(
            f"{len(plan.data.left_out)} unusable test clips were left out; see left_out.csv."
        )
    return notes


def _fitted(system: System) -> str:
    if "multi" in system.training or (system.denoiser and system.denoiser.regime != "matched"):
        return "on all conditions"
    return "on training data" if system.training or system.denoiser else ""


def manifest(
    plan: Plan, features: Features, points: dict[str, OperatingPoint], parity: dict[str, float]
) -> dict[str, Any]:
    corpus, trials, fitting = plan.data.corpus, plan.main.protocol.trials, plan.fitting
    return {
        "finished": True,
        "written": datetime.now(UTC).isoformat(timespec="seconds"),
        "command": plan.study.command(),
        "study": plan.study.described()
        | {"side": plan.stress.side, "snr_reference": plan.stress.snr_reference},
        "suites": plan.stress.suites,
        "hashes": plan.hashes,
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
        "method": {"eer_rule": EER_RULE, "resamples": RESAMPLES},
        "data": {
            "name": corpus.name,
            "synthetic": corpus.synthetic,
            "speakers": len(corpus.speakers),
            "clips": len(corpus.clips),
            "hours": sum(plan.data.seconds) / 3600,
            "n_target": int(trials.target.sum()),
            "n_nontarget": int((~trials.target).sum()),
            "training_speakers": len(fitting.data.corpus.speakers) if fitting else 0,
        },
        "caveats": caveats(plan),
        "models": {
            name: {
                "card": model.card.model_dump(mode="json"),
                "fingerprint": model.frontend.fingerprint,
                "times_real_time": features.speed(name),
                "bf16_least_cosine": parity.get(name),
            }
            for name, model in plan.models.items()
        },
        "systems": [
            {
                **system.columns(),
                "fingerprint": system.fingerprint,
                "fitted": _fitted(system),
                "operating_point": asdict(points[system.name]),
            }
            for system in plan.systems
        ],
        "conditions": [
            {"condition": condition.name, "fingerprint": plan.condition_fingerprint(condition)}
            for condition in plan.conditions
        ],
    }
