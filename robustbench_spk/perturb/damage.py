"""Clipping, lost packets and cut clips."""

import numpy as np

from robustbench_spk.core.records import SAMPLE_RATE, Samples
from robustbench_spk.perturb.base import Audio, Axis, Drawn, Level, Resources, Stress, pick

_PACKET = SAMPLE_RATE // 50


class Clipping(Stress):
    """The level is the share of the samples that are clipped. Digital silence does not count."""

    def __init__(self, kind: str, resources: Resources) -> None:
        self.identity = kind.lower()
        self.axis = pick(
            "clipping", kind, {"hard": Axis("clipped", "%", (1, 5, 10, 20, 40), (0, 95))}
        )

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        size = np.abs(audio.samples)
        size = size[size >= 1e-7 * size.max()]
        limit = np.quantile(size, 1 - level.draw(rng) / 100)
        return np.clip(audio.samples, -limit, limit), {
            "clipped_pct": 100 * float(np.mean(size > limit))
        }


class PacketLoss(Stress):
    """Packets of 20 ms become silence. What is lost at one level is lost at every higher one."""

    axis = Axis("packets lost", "%", ladder=(5, 10, 20, 30, 50), limits=(0, 95))

    def __init__(self, kind: str, resources: Resources) -> None:
        self.identity, self._mean_burst = (
            kind.lower(),
            pick("loss", kind, {"bursts": 4, "random": 1}),
        )

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        packets = -(-len(audio.samples) // _PACKET)
        wanted = min(round(level.draw(rng) / 100 * packets), packets - 1)
        # Cut the clip into bursts of geometric length, and lose them in a random order.
        burst = np.cumsum(rng.random(packets) < 1 / self._mean_burst)
        lost = np.zeros(packets, dtype=bool)
        lost[np.argsort(rng.random(packets + 1)[burst], kind="stable")[:wanted]] = True
        kept = ~np.repeat(lost, _PACKET)[: len(audio.samples)]
        return audio.samples * kept, {"lost_pct": 100 * wanted / packets}


class Excerpt(Stress):
    """A stretch around a random moment of speech. Shorter clips stay whole."""

    identity = "seconds"
    axis = Axis("length", "s", ladder=(3, 2, 1, 0.5), limits=(0.05, 1800))

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        samples = audio.samples
        length = min(round(level.draw(rng) * SAMPLE_RATE), len(samples))
        energy = np.cumsum(np.square(samples, dtype=float))
        centre = np.searchsorted(energy, rng.random() * energy[-1])
        start = int(np.clip(centre - length // 2, 0, len(samples) - length))
        return samples[start : start + length], {
            "offset_s": start / SAMPLE_RATE,
            "seconds": length / SAMPLE_RATE,
        }


class Rescaled(Stress):
    """Under 100 % the end is cut; over it, the end is repeated."""

    identity = "percent"
    axis = Axis("length", "%", ladder=(75, 50, 25), limits=(1, 200), neutral=100)

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        samples = audio.samples
        length = max(1, round(level.draw(rng) / 100 * len(samples)))
        repeated = samples[2 * len(samples) - length :]
        return np.r_[samples[:length], repeated], {"seconds": length / SAMPLE_RATE}


def length(kind: str, resources: Resources) -> Stress:
    return pick("length", kind, {"seconds": Excerpt(), "percent": Rescaled()})
