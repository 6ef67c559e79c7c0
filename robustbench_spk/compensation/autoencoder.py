"""Residual denoising autoencoders, stopped early on held-out training speakers."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.optim.adam import adam

from robustbench_spk.compensation.base import Denoiser, Pairs
from robustbench_spk.core.devices import torch_threads
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import generator
from robustbench_spk.core.parts import State
from robustbench_spk.core.records import Floats

_BATCH = 128
_STEPS_PER_CHECK, _PATIENCE = 20, 8
_HELD_OUT = 0.15
_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}
_ADAM |= {"fused": True, "amsgrad": False, "maximize": False}


def _adam(weights: list[Tensor], learning_rate: float) -> Callable[[Tensor], None]:
    """A function that takes one step down a loss.

    The class `Adam` imports torch's compiler, which takes longer than a fit.
    """
    means, squares = ([torch.zeros_like(own) for own in weights] for _ in range(2))
    steps = [torch.zeros(()) for _ in weights]

    def descend(loss: Tensor) -> None:
        gradients = list(torch.autograd.grad(loss, weights))
        with torch.no_grad():
            adam(weights, gradients, means, squares, [], steps, lr=learning_rate, **_ADAM)

    return descend


class Dae(Denoiser):
    """Each block has one tanh layer of twice the width, and adds its output to the estimate.

    The first estimate is `shift`'s. A later block reads the previous estimate joined with the
    noisy input minus that estimate.
    """

    fits_in_background = True

    blocks: int = Field(1, ge=1, le=8)
    learning_rate: float = Field(1e-3, gt=0)
    dropout: float = Field(0.4, ge=0, lt=1)
    most_steps: int = Field(4000, ge=1)
    seed: int = 0

    def fit(self, pairs: Pairs) -> State:
        rng = generator("dae", self.seed)
        speakers = rng.permutation(np.unique(pairs.speaker))
        if len(speakers) < 2:
            raise UserError("A DAE needs two training speakers or more. Add training data.")
        held_out = speakers[: max(1, round(_HELD_OUT * len(speakers)))]
        held = torch.from_numpy(np.isin(pairs.speaker, held_out))
        noisy_mean, clean_mean = pairs.noisy.mean(axis=0), pairs.clean.mean(axis=0)
        scale = (pairs.clean - clean_mean).std()
        x = torch.tensor((pairs.noisy - noisy_mean) / scale, dtype=torch.float32)
        y = torch.tensor((pairs.clean - clean_mean) / scale, dtype=torch.float32)
        # Steps this small gain little from more threads, and each would wait for the slowest,
        # which on a busy machine is one that is not running.
        with torch_threads(1):
            weights = self._learn(x[~held], y[~held], x[held], y[held], rng)
        return weights | {"noisy_mean": noisy_mean, "clean_mean": clean_mean, "scale": scale[None]}

    def _learn(
        self, x: Tensor, y: Tensor, held_x: Tensor, held_y: Tensor, rng: np.random.Generator
    ) -> State:
        weights = self._initial(x.shape[1], rng)
        descend = _adam(list(weights.values()), self.learning_rate)
        best, best_error, best_step = {}, np.inf, 0
        for step in range(self.most_steps + 1):
            if step % _STEPS_PER_CHECK == 0:
                with torch.no_grad():
                    error = float((self._forward(weights, held_x) - held_y).square().mean())
                if error < best_error:
                    best = {name: value.detach().numpy().copy() for name, value in weights.items()}
                    best_error, best_step = error, step
                elif step - best_step >= _PATIENCE * _STEPS_PER_CHECK:
                    break
            chosen = rng.integers(len(x), size=_BATCH)
            descend((self._forward(weights, x[chosen], rng) - y[chosen]).square().mean())
        return best

    def _initial(self, size: int, rng: np.random.Generator) -> dict[str, Tensor]:
        """Output layers start at zero, so training starts from the baseline."""
        arrays = {}
        for block in range(self.blocks):
            inputs = 2 * size if block else size
            arrays[f"hidden{block}"] = rng.normal(0, 0.5 / np.sqrt(inputs), (inputs, 2 * size))
            arrays[f"bias{block}"] = np.zeros(2 * size)
            arrays[f"output{block}"] = np.zeros((2 * size, size))
        return {
            k: torch.tensor(v, dtype=torch.float32, requires_grad=True) for k, v in arrays.items()
        }

    def _forward(
        self, weights: Mapping[str, Tensor], x: Tensor, rng: np.random.Generator | None = None
    ) -> Tensor:
        estimate = x
        for block in range(self.blocks):
            inputs = torch.cat([estimate, x - estimate], dim=1) if block else x
            hidden = torch.tanh(inputs @ weights[f"hidden{block}"] + weights[f"bias{block}"])
            if rng is not None:
                kept = torch.from_numpy(rng.random(hidden.shape, np.float32) >= self.dropout)
                hidden = hidden * kept / (1 - self.dropout)
            estimate = estimate + hidden @ weights[f"output{block}"]
        return estimate

    def apply(self, state: State, vectors: Floats) -> Floats:
        weights = {name: torch.tensor(value, dtype=torch.float64) for name, value in state.items()}
        x = (torch.tensor(vectors, dtype=torch.float64) - weights["noisy_mean"]) / weights["scale"]
        return self._forward(weights, x).numpy() * state["scale"] + state["clean_mean"]


class StackedDae(Dae):
    blocks: int = Field(2, ge=2, le=8)
