"""Which processor the networks run on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from robustbench_spk.core.errors import UserError


def resolve_device(name: str) -> str:
    """`auto` is CUDA, else Apple's MPS, else the CPU."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise UserError(f"Unknown device '{name}'. Choose auto, cpu, cuda, cuda:N or mps.")
    if name == "cpu":
        return name
    import torch

    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    chosen = {"auto": present[0], "cuda": "cuda:0"}.get(name, name)
    if chosen not in present:
        raise UserError(f"This machine has no device '{name}'. It has: {', '.join(present)}.")
    return chosen


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Let torch use this many threads inside the block."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
