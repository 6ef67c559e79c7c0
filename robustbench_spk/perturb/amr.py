"""AMR and AMR-WB, the speech codecs of mobile calls. A system library encodes; FFmpeg decodes."""

import ctypes
from collections.abc import Iterator
from ctypes import c_int, c_void_p
from typing import Any

import av

from robustbench_spk.core.records import Samples
from robustbench_spk.perturb.native import as_16_bit, in_frames, library

NARROW_RATES = (4.75, 5.15, 5.9, 6.7, 7.4, 7.95, 10.2, 12.2)
WIDE_RATES = (6.6, 8.85, 12.65, 14.25, 15.85, 18.25, 19.85, 23.05, 23.85)
"""In kbps. A rate's position is the number of its mode."""

_FRAMES_PER_SECOND = 50
_MOST_BYTES = 64


def encoder_functions(wide: bool) -> tuple[Any, Any, Any]:
    """Those that open an encoder, encode a frame and close it. Both libraries have one shape."""
    if wide:
        found = library("vo-amrwbenc", "libvo-amrwbenc0", "vo-amrwbenc")
        start, encode, end = found.E_IF_init, found.E_IF_encode, found.E_IF_exit
    else:
        found = library("opencore-amrnb", "libopencore-amrnb0", "opencore-amr")
        start, encode = found.Encoder_Interface_init, found.Encoder_Interface_Encode
        end = found.Encoder_Interface_exit
    start.restype, end.argtypes, end.restype = c_void_p, [c_void_p], None
    encode.argtypes = [c_void_p, c_int, c_void_p, c_void_p, c_int]
    return start, encode, end


def encoded(samples: Samples, rate: int, kbps: float) -> Iterator[bytes]:
    """Frames of 20 ms as an .amr file holds them: a header byte, then the speech bits.

    Discontinuous transmission is off, so pauses are coded like speech.
    """
    wide = rate > 8000
    start, encode, end = encoder_functions(wide)
    mode = (WIDE_RATES if wide else NARROW_RATES).index(kbps)
    state, packet = start() if wide else start(0), ctypes.create_string_buffer(_MOST_BYTES)
    try:
        for frame in as_16_bit(in_frames(samples, rate // _FRAMES_PER_SECOND)):
            size = encode(state, mode, frame.ctypes.data, packet, 0)
            yield packet.raw[:size]
    finally:
        end(state)


def decoded(packets: list[bytes], rate: int) -> list[av.AudioFrame]:
    decoder: Any = av.CodecContext.create("amrwb" if rate > 8000 else "amrnb", "r")
    decoder.sample_rate, decoder.layout = rate, "mono"
    return [frame for packet in packets for frame in decoder.decode(av.Packet(packet))]
