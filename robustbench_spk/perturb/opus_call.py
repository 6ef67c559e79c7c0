"""An internet call: Opus in packets of 20 ms, some of which never reach the decoder."""

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_int, c_void_p
from functools import cache

import numpy as np

from robustbench_spk.core.records import SAMPLE_RATE, Flags, Samples
from robustbench_spk.perturb.native import in_frames, library

PACKET = SAMPLE_RATE // 50
_MOST_BYTES = 1276
# From opus_defines.h.
_VOIP, _VOICE = 2048, 3001
_BITRATE, _VBR, _FEC, _EXPECTED_LOSS, _SIGNAL, _LOOKAHEAD = 4002, 4006, 4012, 4014, 4024, 4027


@cache
def _opus() -> ctypes.CDLL:
    opus = library("opus", "libopus0", "opus")
    opus.opus_get_version_string.restype = c_char_p
    opus.opus_encoder_create.restype = opus.opus_decoder_create.restype = c_void_p
    opus.opus_encoder_destroy.argtypes = opus.opus_decoder_destroy.argtypes = [c_void_p]
    opus.opus_encoder_ctl.argtypes = [c_void_p, c_int]  # Its last argument is variadic.
    opus.opus_encode_float.argtypes = [c_void_p, c_void_p, c_int, c_void_p, c_int]
    opus.opus_decode_float.argtypes = [c_void_p, c_char_p, c_int, c_void_p, c_int, c_int]
    return opus


def library_version() -> str:
    return _opus().opus_get_version_string().decode()


def _checked(result: int) -> int:
    if result < 0:
        raise RuntimeError(f"libopus gave the error {result}")
    return result


def encoded(samples: Samples, kbps: float, fec: bool, loss_pct: float) -> tuple[list[bytes], int]:
    """Packets at a constant bit rate, and the codec's delay in samples.

    The encoder is told the loss to expect, as the receiver's reports tell it in a call. With `fec`,
    it spends some of each packet's bits on a coarse copy of the packet before.
    """
    opus, error, delay = _opus(), c_int(), c_int()
    encoder = opus.opus_encoder_create(SAMPLE_RATE, 1, _VOIP, byref(error))
    _checked(error.value)
    settings = {_BITRATE: round(1000 * kbps), _VBR: 0, _SIGNAL: _VOICE, _FEC: int(fec)}
    try:
        for request, value in (settings | {_EXPECTED_LOSS: round(loss_pct)}).items():
            _checked(opus.opus_encoder_ctl(encoder, request, c_int(value)))
        _checked(opus.opus_encoder_ctl(encoder, _LOOKAHEAD, byref(delay)))
        packets, buffer = [], ctypes.create_string_buffer(_MOST_BYTES)
        for frame in in_frames(np.pad(samples.astype(np.float32), (0, delay.value)), PACKET):
            size = opus.opus_encode_float(encoder, frame.ctypes.data, PACKET, buffer, _MOST_BYTES)
            packets.append(buffer.raw[: _checked(size)])
    finally:
        opus.opus_encoder_destroy(encoder)
    return packets, delay.value


def decoded(packets: Sequence[bytes], lost: Flags, fec: bool) -> Samples:
    """A lost packet is rebuilt from the next one's copy where there is one, or else concealed."""
    opus, error = _opus(), c_int()
    decoder = opus.opus_decoder_create(SAMPLE_RATE, 1, byref(error))
    _checked(error.value)
    received = [None if gone else packet for packet, gone in zip(packets, lost, strict=True)]
    frames = np.zeros((len(packets), PACKET), dtype=np.float32)
    try:
        for frame, packet, following in zip(frames, received, [*received[1:], None], strict=True):
            from_copy = fec and packet is None and following is not None
            data = following if from_copy else packet
            _checked(
                opus.opus_decode_float(
                    decoder, data, len(data or b""), frame.ctypes.data, PACKET, from_copy
                )
            )
    finally:
        opus.opus_decoder_destroy(decoder)
    return frames.ravel()
