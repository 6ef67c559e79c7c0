"""Fitted denoisers and back ends as safetensors files, with their settings as JSON inside."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from robustbench_spk.backends import BACKENDS
from robustbench_spk.backends.base import Backend, score_matrix
from robustbench_spk.compensation import DENOISERS
from robustbench_spk.compensation.base import Denoiser, EmbeddingStage, Pairs
from robustbench_spk.core.errors import UserError, existing
from robustbench_spk.core.files import atomic
from robustbench_spk.core.parts import Items, Part, State, build_part, codes, split_settings
from robustbench_spk.core.records import Floats
from robustbench_spk.core.text import validated

FORMAT = 1


def _matrix(vectors: ArrayLike, size: int | None = None) -> Floats:
    matrix = np.atleast_2d(np.asarray(vectors, dtype=float))
    if (
        matrix.ndim != 2
        or matrix.shape[1] != (size or matrix.shape[1])
        or not np.isfinite(matrix).all()
    ):
        raise UserError(
            f"Embeddings must be finite, of shape (n, {size or 'size'}), not {matrix.shape}."
        )
    return matrix


@dataclass(frozen=True)
class _Fitted:
    """`size` is that of the embeddings it was fitted on."""

    name: str
    part: Part
    state: State
    size: int

    def save(self, path: str | Path) -> None:
        header = {
            "format": FORMAT,
            "kind": "denoiser" if isinstance(self.part, EmbeddingStage) else "backend",
            "name": split_settings(self.name)[0].partition(":")[0],
            "settings": self.part.model_dump(mode="json"),
            "size": self.size,
        }
        with atomic(Path(path)) as partial:
            arrays = {name: array.copy(order="C") for name, array in self.state.items()}
            partial.write_bytes(save(arrays, {"robustbench_spk": json.dumps(header)}))


@dataclass(frozen=True)
class FittedDenoiser(_Fitted):
    """A fitted denoiser, or any other embedding stage."""

    part: EmbeddingStage

    def apply(self, embeddings: ArrayLike) -> Floats:
        """Denoise one embedding, or a matrix with one in each row."""
        denoised = self.part.apply(self.state, _matrix(embeddings, self.size))
        return denoised[0] if np.ndim(embeddings) == 1 else denoised


@dataclass(frozen=True)
class FittedBackend(_Fitted):
    """A fitted back end."""

    part: Backend

    def score(self, enrolments: Sequence[ArrayLike], tests: ArrayLike) -> Floats:
        """(enrolments, tests). An enrolment is one embedding, or a matrix of several."""
        enrolled = Items.of(_matrix(vectors, self.size) for vectors in enrolments)
        models = self.part.enrol(self.state, enrolled)
        return score_matrix(
            self.part, self.state, models, len(enrolled), Items.of(_matrix(tests, self.size))
        )


def fit_denoiser(
    spec: str, noisy: ArrayLike, clean: ArrayLike, speakers: Sequence[str]
) -> FittedDenoiser:
    """Fit on your own embeddings: row `i` of both matrices is one clip of `speakers[i]`."""
    pairs = Pairs(_matrix(noisy), _matrix(clean), codes(speakers))
    if pairs.noisy.shape != pairs.clean.shape or len(speakers) != len(pairs.clean):
        raise UserError("noisy, clean and speakers must describe the same clips, row by row.")
    if not isinstance(denoiser := build_part(DENOISERS, spec), Denoiser):
        raise UserError(f"'{spec}' is not fitted on pairs.")
    return FittedDenoiser(spec.lower(), denoiser, denoiser.fit(pairs), pairs.clean.shape[1])


def fit_backend(spec: str, embeddings: ArrayLike, speakers: Sequence[str]) -> FittedBackend:
    """Fit on your own embeddings: row `i` is a clip of `speakers[i]`."""
    if len(matrix := _matrix(embeddings)) != len(speakers):
        raise UserError("Give one speaker for each row of embeddings.")
    backend = build_part(BACKENDS, spec)
    return FittedBackend(
        spec.lower(), backend, backend.fit(Items.of(matrix, speakers)), matrix.shape[1]
    )


def load_fitted(path: str | Path) -> FittedDenoiser | FittedBackend:
    """Open a file from a run's `fitted/` folder, or one written by `save`."""
    try:
        with safe_open(existing(path, "fitted object"), "numpy") as file:
            header = json.loads(file.metadata()["robustbench_spk"])
            state = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise UserError(f"'{path}' is not a fitted denoiser or back end.") from error
    if header["format"] != FORMAT:
        raise UserError(f"'{path}' was written by a later release. Upgrade robustbench-spk.")
    denoises = header["kind"] == "denoiser"
    kind = (DENOISERS if denoises else BACKENDS).load(header["name"])
    part = validated(kind, header["settings"], f"In '{path}'")
    return (FittedDenoiser if denoises else FittedBackend)(
        header["name"], part, state, header["size"]
    )
