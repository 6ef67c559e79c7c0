"""One plug-in of each kind."""

import numpy as np
from scipy.signal import welch

from robustbench_spk.backends.base import Backend, Scores
from robustbench_spk.compensation.base import Denoiser, Pairs
from robustbench_spk.core.parts import Items, State
from robustbench_spk.core.records import Floats, Indices, Samples
from robustbench_spk.perturb.base import Audio, Axis, Drawn, Level, Resources, Stress, pick


def long_term_spectrum(samples: Samples) -> Floats:
    levels = np.log(welch(samples, nperseg=64)[1] + 1e-20)
    return levels - levels.mean()


class Echo(Stress):
    def __init__(self, kind: str, resources: Resources) -> None:
        self.identity = kind
        self.axis = pick("echo", kind, {"single": Axis("strength", "%", (25, 50, 100), (0, 100))})

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        strength, delay = level.draw(rng) / 100, int(rng.integers(800, 3200))
        late = np.pad(audio.samples, (delay, 0))[:-delay]
        return audio.samples + strength * late, {"delay_samples": delay}


class Euclidean(Backend):
    def enrol(self, state: State, enrolments: Items) -> Floats:
        return enrolments.means(enrolments.stacked)

    def score(
        self, state: State, models: Floats, tests: Items, enrol: Indices, test: Indices
    ) -> Scores:
        return {"score": -np.linalg.norm(models[enrol] - tests.stacked[test], axis=1)}


class Halfway(Denoiser):
    def fit(self, pairs: Pairs) -> State:
        return {"offset": (pairs.noisy - pairs.clean).mean(axis=0)}

    def apply(self, state: State, vectors: Floats) -> Floats:
        return vectors - state["offset"] / 2
