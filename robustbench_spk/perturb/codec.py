"""Lossy codecs at a stated bit rate, with their delay removed."""

import io
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

import av
import numpy as np
import scipy
import soundfile

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import generator
from robustbench_spk.core.records import SAMPLE_RATE, Samples
from robustbench_spk.dsp.audio import resample
from robustbench_spk.perturb import amr, mimi
from robustbench_spk.perturb.base import Audio, Axis, Drawn, Level, Resources, Stress, pick

_PEAK = 0.7
_TAIL = SAMPLE_RATE // 4


@dataclass(frozen=True)
class Format:
    """`rates` lists the only bit rates that the codec has, where it is not free in that."""

    label: str
    encoder: str
    decoder: str
    ladder: tuple[float, ...]
    limits: tuple[float, float]
    sample_rate: int = SAMPLE_RATE
    rates: tuple[float, ...] = ()


def _with_rates(
    label: str, coder: str, ladder: tuple[float, ...], sample_rate: int, rates: tuple[float, ...]
) -> Format:
    return Format(label, coder, coder, ladder, (min(rates), max(rates)), sample_rate, rates)


_MP3_RATES = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
FORMATS = {
    "opus": Format("Opus", "libopus", "libopus", (24, 16, 12, 8, 6), (6, 128)),
    "mp3": Format("MP3", "libmp3lame", "mp3float", (64, 32, 16, 8), (8, 160), rates=_MP3_RATES),
    "aac": Format("AAC", "aac", "aac", (48, 32, 24, 16), (12, 64)),
    "g711": Format("G.711 mu-law", "pcm_mulaw", "pcm_mulaw", (64,), (64, 64), 8000),
    "g711a": Format("G.711 A-law", "pcm_alaw", "pcm_alaw", (64,), (64, 64), 8000),
    "g722": Format("G.722", "g722", "g722", (64,), (64, 64)),
    "gsm": Format("GSM", "GSM610", "GSM610", (13,), (13, 13), 8000),
    "g726": _with_rates("G.726", "g726", (40, 32, 24, 16), 8000, (16, 24, 32, 40)),
    "amr-nb": _with_rates("AMR", "amr", (12.2, 7.4, 4.75), 8000, amr.NARROW_RATES),
    "amr-wb": _with_rates("AMR-WB", "amr", (23.85, 12.65, 6.6), SAMPLE_RATE, amr.WIDE_RATES),
    "mimi": _with_rates("Mimi", "mimi", (4.4, 1.1, 0.55), mimi.SAMPLE_RATE, mimi.RATES),
}

RoundTrip = tuple[Samples, int, float]
"""The decoded samples, their rate, and the size of the coded audio in bytes."""


def input_gain(samples: Samples) -> float:
    """The factor that brings a clip to the peak at which every codec gets it."""
    return _PEAK / (float(np.abs(samples).max()) or 1)


def _joined(frames: list[av.AudioFrame]) -> Samples:
    """Hundreds of short frames are converted much faster as one."""
    whole = av.AudioFifo()
    for frame in frames:
        frame.pts = None  # Else it must follow the frame before without a gap.
        whole.write(frame)
    (converted,) = av.AudioResampler(format="flt", layout="mono").resample(whole.read())
    return np.asarray(converted.to_ndarray()[0], np.float32)


def _through_ffmpeg(samples: Samples, form: Format, kbps: float) -> RoundTrip:
    encoder: Any = av.CodecContext.create(form.encoder, "w")
    encoder.sample_rate, encoder.layout, encoder.bit_rate = (
        form.sample_rate,
        "mono",
        round(1000 * kbps),
    )
    encoder.format = (encoder.codec.audio_formats or [])[0]
    encoder.options = {"vbr": "off", "application": "voip"} if form.encoder == "libopus" else {}
    frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
    frame.sample_rate = form.sample_rate
    packets = [*encoder.encode(frame), *encoder.encode(None)]
    decoder: Any = av.CodecContext.create(form.decoder, "r")
    decoder.sample_rate, decoder.layout, decoder.extradata = (
        form.sample_rate,
        "mono",
        encoder.extradata,
    )
    if form.decoder == "g726":  # Its packets do not say how wide their codes are.
        decoder.options = {"bits_per_coded_sample": str(round(1000 * kbps / form.sample_rate))}
    frames = [frame for packet in (*packets, None) for frame in decoder.decode(packet)]
    return _joined(frames), frames[0].sample_rate, sum(packet.size for packet in packets)


def _through_gsm(samples: Samples, form: Format, kbps: float) -> RoundTrip:
    file = io.BytesIO()
    soundfile.write(file, samples, 8000, subtype="GSM610", format="WAV")
    decoded, rate = soundfile.read(io.BytesIO(file.getvalue()), dtype="float32")
    return decoded, rate, len(file.getvalue())


def _through_amr(samples: Samples, form: Format, kbps: float) -> RoundTrip:
    packets = list(amr.encoded(samples, form.sample_rate, kbps))
    size = sum(len(packet) - 1 for packet in packets)  # Without the header byte of each.
    return _joined(amr.decoded(packets, form.sample_rate)), form.sample_rate, size


def _through_mimi(samples: Samples, form: Format, kbps: float) -> RoundTrip:
    decoded, size = mimi.round_trip(samples, kbps)
    return decoded, form.sample_rate, size


_OUTSIDE_FFMPEG = {"GSM610": _through_gsm, "amr": _through_amr, "mimi": _through_mimi}


def _round_trip(samples: Samples, form: Format, kbps: float) -> tuple[Samples, float]:
    """Decoded audio, still delayed, and the bit rate that the packets really had."""
    padded = resample(np.pad(samples, (0, _TAIL)), SAMPLE_RATE, form.sample_rate)
    decoded, rate, size = _OUTSIDE_FFMPEG.get(form.encoder, _through_ffmpeg)(padded, form, kbps)
    return resample(decoded, rate, SAMPLE_RATE), size * 8 / 1000 / (len(decoded) / rate)


@cache
def _delay(form: Format, kbps: float) -> int:
    """Measured on a probe, since it depends on the codec's build and, in Opus, on the mode."""
    if form.encoder == "mimi":  # It is trained to match its input, but makes up its own noise.
        return 0
    noise = generator("codec probe").standard_normal(SAMPLE_RATE // 2).astype(np.float32)
    probe = 0.1 * resample(noise, 4000, SAMPLE_RATE)
    return (
        int(np.argmax(scipy.signal.correlate(_round_trip(probe, form, kbps)[0], probe)))
        - len(probe)
        + 1
    )


class Codec(Stress):
    """The clip goes in at a fixed peak and comes back at its own level."""

    deterministic = True
    version = f"1-{version('av')}-{version('soundfile')}"

    def __init__(self, kind: str, resources: Resources) -> None:
        self.identity, self._form = kind.lower(), pick("codec", kind, FORMATS)
        self.label = f"{self._form.label} codec"
        self.axis = Axis("bit rate", "kbps", self._form.ladder, self._form.limits)
        if self._form.encoder == "amr":  # A missing library stops the run before any work.
            amr.encoder_functions(wide=self._form.sample_rate == SAMPLE_RATE)
        elif self._form.encoder == "mimi":
            self.version, self.libraries = f"1-{mimi.content()}", ("transformers", "torch")

    def check(self, level: Level) -> None:
        if (rates := self._form.rates) and not {level.low, level.high} <= set(rates):
            raise UserError(
                f"{self.identity} has only these bit rates: {', '.join(map(str, rates))}."
            )

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        kbps = round(level.draw(rng), 1)
        kbps = min(self._form.rates or [kbps], key=lambda rate: abs(rate - kbps))
        gain = input_gain(audio.samples)
        decoded, measured = _round_trip(audio.samples * gain, self._form, kbps)
        delay = _delay(self._form, kbps)
        aligned = np.pad(decoded, (max(0, -delay), _TAIL))[max(0, delay) :][: len(audio.samples)]
        return aligned / gain, {"wanted_kbps": kbps, "kbps": measured}
