"""Lost packets: left silent, or concealed by the Opus decoder as in an internet call."""

import numpy as np
from pydantic import Field

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.parts import split_settings
from robustbench_spk.core.records import Flags, Samples
from robustbench_spk.core.text import Settings, validated
from robustbench_spk.perturb import opus_call
from robustbench_spk.perturb.base import Audio, Axis, Drawn, Level, Resources, Stress, pick
from robustbench_spk.perturb.codec import input_gain
from robustbench_spk.perturb.opus_call import PACKET

_AXIS = Axis("packets lost", "%", ladder=(5, 10, 20, 30, 50), limits=(0, 95))
_MEAN_BURST = {"bursts": 4, "random": 1}  # In packets.
_HAS_FEC = {"opus": False, "opus-fec": True}
# At lower rates libopus may leave the copies out unasked: at 24 kbps, up to a loss of 5 %.
_LEAST_KBPS_FOR_FEC = 32


def lost_packets(packets: int, pct: float, mean_burst: float, rng: np.random.Generator) -> Flags:
    """Exactly that share of the packets. What is lost at one share is lost at every higher one."""
    wanted = min(round(pct / 100 * packets), packets - 1)
    # Cut the clip into bursts of geometric length, and lose them in a random order.
    burst = np.cumsum(rng.random(packets) < 1 / mean_burst)
    lost = np.zeros(packets, dtype=bool)
    lost[np.argsort(rng.random(packets + 1)[burst], kind="stable")[:wanted]] = True
    return lost


class PacketLoss(Stress):
    """Packets of 20 ms become silence."""

    axis = _AXIS

    def __init__(self, kind: str) -> None:
        self.identity, self._mean_burst = kind, _MEAN_BURST[kind]
        self.label = "packet loss in bursts" if self._mean_burst > 1 else "random packet loss"

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        packets = -(-len(audio.samples) // PACKET)
        lost = lost_packets(packets, level.draw(rng), self._mean_burst, rng)
        kept = ~np.repeat(lost, PACKET)[: len(audio.samples)]
        return audio.samples * kept, {"lost_pct": 100 * int(lost.sum()) / packets}


class Call(Settings):
    """`burst` is the mean number of packets that are lost together."""

    kbps: float = Field(32, ge=6, le=48)
    burst: float = Field(2, ge=1, le=50)


class OpusLoss(Stress):
    """The clip is coded with Opus, and the decoder makes up for the packets that it misses."""

    axis = _AXIS

    def __init__(self, call: Call, fec: bool) -> None:
        if fec and call.kbps < _LEAST_KBPS_FOR_FEC:
            raise UserError(
                f"At {call.kbps:g} kbps, Opus does not always send its error correction. Give "
                f"loss:opus-fec kbps={_LEAST_KBPS_FOR_FEC} or more, or use loss:opus."
            )
        self._call, self._fec = call, fec
        self.identity = fingerprint("opus", fec, float(call.kbps), float(call.burst))
        self.version = f"1-{opus_call.library_version()}"
        changed = [f"{k}={v:g}" for k, v in call.model_dump(exclude_defaults=True).items()]
        self.name = ",".join(["opus-fec" if fec else "opus", *changed])
        self.label = "Opus packet loss" + " with FEC" * fec
        self.label += f" ({', '.join(changed)})" if changed else ""

    @property
    def draw_key(self) -> str:
        """The same packets are lost at any bit rate, with error correction and without."""
        return "opus"

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        pct, gain = level.draw(rng), input_gain(audio.samples)
        packets, delay = opus_call.encoded(audio.samples * gain, self._call.kbps, self._fec, pct)
        lost = lost_packets(len(packets), pct, self._call.burst, rng)
        heard = opus_call.decoded(packets, lost, self._fec)[delay:][: len(audio.samples)]
        kbps = float(np.mean([len(packet) for packet in packets])) * 8 / 20
        return heard / gain, {"lost_pct": 100 * float(lost.mean()), "kbps": kbps}


def build(kind: str, resources: Resources) -> Stress:
    name, settings = split_settings(kind.lower())
    pick("loss", name, {**_MEAN_BURST, **_HAS_FEC})
    if name in _HAS_FEC:
        return OpusLoss(validated(Call, settings, f"In 'loss:{kind}'"), _HAS_FEC[name])
    if settings:
        raise UserError(f"loss:{name} has no settings. Those of loss:opus are kbps and burst.")
    return PacketLoss(name)
