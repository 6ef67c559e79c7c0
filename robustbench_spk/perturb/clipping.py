"""Hard clipping."""

import numpy as np

from robustbench_spk.core.records import Samples
from robustbench_spk.perturb.base import Audio, Axis, Drawn, Level, Resources, Stress, pick

_AXES = {"hard": Axis("clipped", "%", ladder=(1, 5, 10, 20, 40), limits=(0, 95))}


class Clipping(Stress):
    """Clips a share of the samples, given in %. Digital silence does not count."""

    deterministic = True

    def __init__(self, kind: str, resources: Resources) -> None:
        self.identity, self.axis = kind.lower(), pick("clipping", kind, _AXES)

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        size = np.abs(audio.samples)
        size = size[size >= 1e-7 * size.max()]
        limit = np.quantile(size, 1 - level.draw(rng) / 100)
        clipped_pct = 100 * float(np.mean(size > limit))
        return np.clip(audio.samples, -limit, limit), {"clipped_pct": clipped_pct}
