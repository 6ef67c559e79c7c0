"""A trial's score as a function of its test clip's samples, and the gradient of that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from robustbench_spk.backends.base import Backend
from robustbench_spk.core.errors import UserError, reason, refuse_machine_fault
from robustbench_spk.core.parts import Items, State
from robustbench_spk.core.records import SAMPLE_RATE, Floats, Samples
from robustbench_spk.frontends.base import Differentiable
from robustbench_spk.frontends.gradients import resampled
from robustbench_spk.frontends.guarded import probe_signals

# As a share of the embedding's length. Back ends compute in float64, so six digits remain.
_NUDGE = 1e-7


@dataclass(frozen=True)
class Surrogate:
    """What an attacker has: a network, and a back end with its fitted state."""

    embed: Differentiable
    backend: Backend
    state: State

    def objective(self, enrolment: Sequence[Samples], rate: int = SAMPLE_RATE) -> "Objective":
        """The score against an enrolment's clips, of test samples at `rate`."""
        with torch.no_grad():
            rows = [self.embed(torch.tensor(clip)[None]).reshape(1, -1) for clip in enrolment]
        enrolled = Items.of([torch.cat(rows).float().cpu().numpy()])
        return Objective(self, self.backend.enrol(self.state, enrolled), rate)


@dataclass(frozen=True)
class Objective:
    """One trial. `enrolled` is the back end's model of its enrolment."""

    surrogate: Surrogate
    enrolled: Any
    rate: int

    def score(self, samples: Floats) -> float:
        with torch.no_grad():
            embedding = self._embedding(torch.tensor(samples, dtype=torch.float32))
        return float(self._scores(embedding.cpu().double().numpy()[None])[0])

    def gradient(self, samples: Floats) -> tuple[float, Floats]:
        """The score, and how it changes with each sample."""
        waveform = torch.tensor(samples, dtype=torch.float32, requires_grad=True)
        embedding = self._embedding(waveform)
        # The back end is differentiated numerically. So the attack aims at the very code that
        # scores the trial, and any back end on embeddings will do.
        vector = embedding.detach().cpu().double().numpy()
        nudge = _NUDGE * np.linalg.norm(vector)
        scores = self._scores(np.vstack([vector, vector + nudge * np.eye(len(vector))]))
        slopes = torch.tensor((scores[1:] - scores[0]) / nudge).to(embedding)
        (gradient,) = torch.autograd.grad(embedding, waveform, slopes)
        return float(scores[0]), np.nan_to_num(gradient.numpy())

    def _embedding(self, waveform: torch.Tensor) -> torch.Tensor:
        return self.surrogate.embed(resampled(waveform[None], self.rate, SAMPLE_RATE)).flatten()

    def _scores(self, vectors: Floats) -> Floats:
        backend, state, tests = self.surrogate.backend, self.surrogate.state, Items.of(vectors)
        test = np.arange(len(vectors))
        return backend.score(state, self.enrolled, tests, np.zeros_like(test), test)["score"]


def check_gradient(surrogate: Surrogate, name: str) -> None:
    """Refuse a model that hides its gradient: no attack would succeed, and it would look robust."""
    enrolment, test, _ = probe_signals(3)
    try:
        fault = "" if surrogate.objective([enrolment]).gradient(test)[1].any() else "it is zero"
    except Exception as error:
        refuse_machine_fault(error)
        fault = reason(error)
    if fault:
        raise UserError(
            f"'{name}' gives no gradient with respect to its samples ({fault}). Remove any "
            "no_grad, detach or NumPy step from it, or transfer an attack from another model, as "
            "in attack:pgd,source=resnet-small."
        )
