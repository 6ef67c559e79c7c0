"""A trial's score as a function of its test clip's samples, and the gradient of that."""

import time
from collections.abc import Sequence

import numpy as np
import torch

from robustbench_spk.backends.base import score_matrix
from robustbench_spk.backends.cosine import Cosine
from robustbench_spk.core.errors import UserError, reason, refuse_machine_fault
from robustbench_spk.core.parts import Items
from robustbench_spk.core.records import SAMPLE_RATE, Floats, Samples
from robustbench_spk.frontends.base import Differentiable
from robustbench_spk.frontends.gradients import resampled
from robustbench_spk.frontends.guarded import probe_signals
from robustbench_spk.models.fitted import FittedBackend

# As a share of the embedding's length. Back ends compute in float64, so six digits remain.
_NUDGE = 1e-7
_PROBE_SECONDS = 3


class NoGradient(Exception):
    """The model scores a clip, but has no gradient there that is of any use."""


def no_gradient(name: str, cause: str) -> UserError:
    """No attack on such a model would succeed, and it would look robust."""
    return UserError(
        f"'{name}' gives no gradient with respect to its samples ({cause}). Remove any no_grad, "
        "detach, rounding or NumPy step from it, and add a small constant under any root or "
        "logarithm. Or transfer an attack from another model, as in attack:pgd,source=resnet-small."
    )


class Objective:
    """A trial's score against an enrolment's clips, as a function of test samples at `rate`.

    The attacker has a network, `embed`, and a fitted back end.
    """

    def __init__(
        self,
        embed: Differentiable,
        backend: FittedBackend,
        enrolment: Sequence[Samples],
        rate: int = SAMPLE_RATE,
    ) -> None:
        self._embed, self._backend, self._rate = embed, backend, rate
        with torch.no_grad():
            rows = [embed(torch.tensor(clip)[None]).reshape(1, -1) for clip in enrolment]
        enrolled = Items.of([torch.cat(rows).float().cpu().numpy()])
        self._enrolled = backend.stage.enrol(backend.state, enrolled)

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
        try:
            (gradient,) = torch.autograd.grad(embedding, waveform, slopes)
        except RuntimeError as error:
            refuse_machine_fault(error)
            raise NoGradient(reason(error)) from error
        usable = np.nan_to_num(gradient.numpy(), posinf=0, neginf=0)
        if np.isfinite(scores[0]) and not usable.any():
            raise NoGradient("it is zero or NaN")
        return float(scores[0]), usable

    def _embedding(self, waveform: torch.Tensor) -> torch.Tensor:
        return self._embed(resampled(waveform[None], self._rate, SAMPLE_RATE)).flatten()

    def _scores(self, vectors: Floats) -> Floats:
        backend, tests = self._backend, Items.of(vectors)
        return score_matrix(backend.stage, backend.state, self._enrolled, 1, tests)[0]


def timed_gradient(embed: Differentiable, name: str) -> float:
    """The seconds that a gradient takes for each second of a probe signal; 0 if that is refused.

    A model that hides its gradient is found here, before the long work.
    """
    enrolment, test, _ = probe_signals(_PROBE_SECONDS)
    try:
        objective = Objective(embed, FittedBackend("cosine", Cosine(), {}), [enrolment])
        objective.gradient(test)  # The first call sets the libraries up.
        started = time.perf_counter()
        objective.gradient(test)
    except NoGradient as error:
        raise no_gradient(name, str(error)) from error
    except Exception as error:  # It may insist on real speech.
        refuse_machine_fault(error)
        return 0.0
    return (time.perf_counter() - started) / _PROBE_SECONDS
