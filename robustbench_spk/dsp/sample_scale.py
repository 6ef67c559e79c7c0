"""Samples that were saved on another scale than their format's."""

import numpy as np

from robustbench_spk.core.records import Samples

# Float audio may pass full scale, as after loud noise is added, but not by 12 dB on average.
_LOUDEST_RMS = 4
_STEP_OF_16_BITS = 2.0**-15


def scale_fault(frames: Samples) -> str:
    """The problem of samples whose full scale is plainly not 1, to follow "This file is". Or "".

    The true scale is not guessed: loud 16-bit values and quiet 24-bit ones look the same.
    """
    peak = float(np.abs(frames).max())
    if peak > _LOUDEST_RMS and frames.std(dtype=np.float64) > _LOUDEST_RMS:
        bits = next((bits for bits in (16, 24) if peak <= 2 ** (bits - 1)), 32)
        return (
            f"on an integer scale: its float samples reach {peak:.0f}, where full scale is 1; if "
            f"they are {bits}-bit values, {_rescaling(f'1/{2 ** (bits - 1)}')}"
        )
    # Audio that was only turned down does not lie on the steps of 32-bit integers.
    if 0 < peak < _STEP_OF_16_BITS and not (frames * 2**31 % 1).any():
        return (
            f"almost silent: its samples reach {peak:.1g} of full scale; if they are 16-bit values "
            f"saved as 32-bit integers, {_rescaling('65536')}"
        )
    return ""


def _rescaling(factor: str) -> str:
    return (
        f"multiply them by {factor}, which for a file is "
        f"`ffmpeg -i IN -af volume={factor} -c:a pcm_f32le OUT.wav`"
    )
