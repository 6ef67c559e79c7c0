"""Lost packets."""

import numpy as np

from robustbench_spk.core.records import SAMPLE_RATE, Samples
from robustbench_spk.perturb.base import Audio, Axis, Drawn, Level, Resources, Stress, pick

_PACKET = SAMPLE_RATE // 50
_MEAN_BURST = {"bursts": 4, "random": 1}  # In packets.


class PacketLoss(Stress):
    """Packets of 20 ms become silence. What is lost at one level is lost at every higher one."""

    axis = Axis("packets lost", "%", ladder=(5, 10, 20, 30, 50), limits=(0, 95))

    def __init__(self, kind: str, resources: Resources) -> None:
        self.identity, self._mean_burst = kind.lower(), pick("loss", kind, _MEAN_BURST)
        self.label = "packet loss in bursts" if self._mean_burst > 1 else "random packet loss"

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        packets = -(-len(audio.samples) // _PACKET)
        wanted = min(round(level.draw(rng) / 100 * packets), packets - 1)
        # Cut the clip into bursts of geometric length, and lose them in a random order.
        burst = np.cumsum(rng.random(packets) < 1 / self._mean_burst)
        lost = np.zeros(packets, dtype=bool)
        lost[np.argsort(rng.random(packets + 1)[burst], kind="stable")[:wanted]] = True
        kept = ~np.repeat(lost, _PACKET)[: len(audio.samples)]
        return audio.samples * kept, {"lost_pct": 100 * wanted / packets}
