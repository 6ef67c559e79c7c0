"""A user's function that scores a pair of clips, as a vendor's library does."""

import inspect
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from robustbench_spk.core.devices import torch_threads
from robustbench_spk.core.errors import UserError, refuse_machine_fault
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.records import Floats
from robustbench_spk.frontends.base import Batch, Extract, FrontEnd, Runtime
from robustbench_spk.frontends.guarded import probe_signals
from robustbench_spk.frontends.interface import Interface
from robustbench_spk.frontends.user_code import as_written, required_arguments, working_copy

_RATE_NAME = re.compile(r".*(rate|freq|hz).*|sr|fs", re.I)


class PairScorer(FrontEnd):
    """A front end whose features are the samples themselves, kept until their pairs are scored.

    A function gets two arrays, and the rate if it has a third required argument. A torch module
    gets two tensors (1, samples), on the CPU.
    """

    cacheable = False
    thread_safe = False
    embeds = False

    def __init__(self, code: Callable[..., Any], name: str, interface: Interface) -> None:
        if interface.features:
            raise UserError(f"'{name}' scores pairs, and so takes waveforms. Leave out 'features'.")
        self.code, self.name, self.interface = code, name, interface

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        """A hash of the code's text, and of how it scores probe signals."""
        response = "failed" if (score := self.probe_score()) is None else f"{score:.4g}"
        written = as_written(self.code)
        return fingerprint("pair scorer", self.name, self.interface.identity, written, response)

    @cached_property
    def _call(self) -> Callable[[Floats, Floats], Any]:
        import torch

        if isinstance(self.code, torch.nn.Module):
            module = working_copy(self.code, "cpu")
            return lambda *clips: module(*(torch.from_numpy(clip)[None] for clip in clips))
        rate = [self.interface.rate] * (len(required_arguments(self.code)) == 3)
        return lambda *clips: self.code(*clips, *rate)

    def score(self, enrolment: Floats, test: Floats) -> float:
        """The score of two clips at the function's rate. It gets copies, which it may change."""
        import torch

        with torch.no_grad():
            result = self.interface.embedding(self._call(enrolment.copy(), test.copy()))
        value = np.asarray(result.float().cpu() if torch.is_tensor(result) else result, float)
        if value.size != 1 or not np.isfinite(value).all():
            raise ValueError(f"the score is {str(result)[:40]}, not one finite number")
        return value.item()

    def probe_score(self) -> float | None:
        """The score of two probe signals, or None if it fails. It may insist on real speech."""
        enrolment, test, _ = Batch(probe_signals(3)).at_rate(self.interface.rate)
        try:
            with torch_threads(1):
                return self.score(enrolment, test)
        except Exception as error:
            refuse_machine_fault(error)
            return None

    def load(self, runtime: Runtime) -> Extract:
        def extract(batch: Batch) -> list[Floats]:
            clips = batch.at_rate(self.interface.rate)
            for clip in clips:  # A clip that it cannot score against itself has failed.
                self.score(clip, clip)
            return [clip[:, None] for clip in clips]

        return extract


def scores_pairs(code: Callable[..., Any], interface: Interface) -> bool:
    """Whether a callable's second argument is a clip, and not the sample rate.

    Where the signature leaves that open, it is given two signals: a scorer returns one number.
    """
    arguments = required_arguments(code)
    if len(arguments) < 2 or interface.features or _is_rate(arguments[1]):
        return False
    return len(arguments) == 3 or PairScorer(code, "", interface).probe_score() is not None


def _is_rate(parameter: inspect.Parameter) -> bool:
    return bool(_RATE_NAME.fullmatch(parameter.name)) or parameter.annotation in (int, "int")
