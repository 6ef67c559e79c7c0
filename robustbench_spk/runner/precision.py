"""Check bf16 against float32 on a sample before a run relies on it."""

import numpy as np

from robustbench_spk.backends.base import unit
from robustbench_spk.core.devices import resolve_device
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.progress import notice
from robustbench_spk.dsp.audio import read
from robustbench_spk.frontends.base import Batch, Runtime
from robustbench_spk.frontends.guarded import Guarded
from robustbench_spk.runner.plan import Plan

_SAMPLE, _LEAST_COSINE = 16, 0.995


def check_precision(plan: Plan) -> dict[str, float]:
    """For each model that runs in bf16, the lowest cosine between its two embeddings of a clip."""
    if plan.study.precision == "float32":
        return {}
    clips = plan.data.corpus.clips
    batches = [Batch(read(clip.audio)[None]) for clip in clips[:: -(-len(clips) // _SAMPLE)]]
    device, lowest = resolve_device("auto" if plan.study.scheduler else plan.study.device), {}
    for name, model in plan.models.items():
        if not model.frontend.has_bf16:
            notice(f"'{name}' has no bf16 mode, and runs in float32.")
            continue
        exact = Guarded(model.frontend, Runtime(device, "float32"))
        reduced = Guarded(model.frontend, Runtime(device, "bf16"))
        pairs = [(exact(batch)[0], reduced(batch)[0]) for batch in batches]
        cosines = [
            0.0 if isinstance(b, str) else float(np.vdot(unit(a), unit(b)))
            for a, b in pairs
            if not isinstance(a, str)
        ]
        lowest[name] = min(cosines, default=0.0)
        if lowest[name] < _LEAST_COSINE:
            raise UserError(
                f"In bf16, '{name}' agrees with float32 only to a cosine of {lowest[name]:.4f}; "
                f"{_LEAST_COSINE} is needed. Leave out --precision."
            )
    return lowest
