"""Which processor the networks run on."""

import ctypes
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from robustbench_spk.core.errors import UserError, reason
from robustbench_spk.core.progress import notice_once

_NVIDIA_DRIVER = "libcuda.so.1"
_AMD_DRIVERS = ("/dev/kfd", "/dev/dxg")  # The second is that of any card under WSL.


def resolve_device(name: str) -> str:
    """The torch device for a name. `auto` is the first that works of CUDA, MPS and the CPU."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise UserError(f"Unknown device '{name}'. Choose auto, cpu, cuda, cuda:N or mps.")
    if name == "cpu" or (name == "auto" and _has_no_driver()):
        return "cpu"
    import torch

    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present += ["mps"] * torch.backends.mps.is_available()
    if name == "auto":
        for device in present:
            if not (fault := _fault(device)):
                return device
            notice_once(f"{device} cannot be used ({fault}), so the next device or the CPU is.")
        return "cpu"
    if (chosen := "cuda:0" if name == "cuda" else name) not in present:
        raise UserError(
            f"This machine has no device '{name}'. It has: {', '.join([*present, 'cpu'])}."
        )
    if fault := _fault(chosen):
        remedy = "Install a torch that was built for this card and its driver"
        if "out of memory" in fault:
            remedy = "Free some of its memory"
        raise UserError(
            f"The device '{chosen}' cannot be used ({fault}). {remedy}, or add --device cpu."
        )
    return chosen


def _has_no_driver() -> bool:
    """Whether it shows, without torch's slow import, that no card can be used."""
    if "torch" in sys.modules or sys.platform != "linux" or any(map(os.path.exists, _AMD_DRIVERS)):
        return False
    try:
        ctypes.CDLL(_NVIDIA_DRIVER)
    except OSError:
        return True
    return False


def _fault(device: str) -> str:
    """Why a listed device cannot compute, as with too old a driver. Empty if it can."""
    import torch

    try:
        (torch.ones(2, device=device) * 2).sum().item()
    except Exception as error:
        return reason(error)
    return ""


def forbid_tf32() -> None:
    """Keep float32 exact on NVIDIA cards. cuDNN allows TF32, and SpeechBrain's import does too."""
    import torch

    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False


@contextmanager
def repeatable_gradients(device: str, cudnn: bool = True) -> Iterator[None]:
    """Make a CUDA card give the same gradient for the same input, inside the block.

    Its fastest kernels add in whatever order their threads finish. The settings hold for the
    whole process, so only one thread may enter.
    """
    if not device.startswith("cuda"):
        yield
        return
    import torch

    forbid_tf32()
    was_on = torch.are_deterministic_algorithms_enabled()
    only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
    had_cudnn = torch.backends.cudnn.enabled
    # An operation that has no repeatable kernel must still run.
    torch.use_deterministic_algorithms(True, warn_only=True)
    torch.backends.cudnn.enabled = had_cudnn and cudnn
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message=".*deterministic")
            yield
    finally:
        torch.use_deterministic_algorithms(was_on, warn_only=only_warned)
        torch.backends.cudnn.enabled = had_cudnn


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Let torch use this many threads inside the block, if anything has imported it by now."""
    if not (torch := sys.modules.get("torch")):
        yield
        return
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
