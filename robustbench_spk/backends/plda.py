"""Two-covariance PLDA (Brümmer and de Villiers 2010) after LDA and length normalisation."""

from typing import Literal

import numpy as np
from pydantic import Field
from scipy.linalg import eigh

from robustbench_spk.backends.base import Backend, ChosenTraining, Scores, paired_dots, unit
from robustbench_spk.core.covariance import shrunk_covariance
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.grouping import group_means
from robustbench_spk.core.parts import Items, State, codes
from robustbench_spk.core.records import Floats, Indices


class Plda(ChosenTraining, Backend):
    """A PLDA back end. LDA keeps at most `dimension`, and `shrinkage` is estimated unless given."""

    training: Literal["clean", "multi"] = "clean"
    dimension: int = Field(150, ge=1)
    shrinkage: float | None = Field(None, gt=0, le=1)

    def fit(self, data: Items) -> State:
        speaker = np.repeat(codes(data.speakers), data.counts)
        vectors = data.stacked
        if speaker.max() < 1 or len(np.unique(vectors, axis=0)) <= speaker.max() + 1:
            raise UserError(
                "PLDA needs two training speakers or more, and one with two different clips. "
                "Add training data, or use --backend centered-cosine."
            )
        mean = vectors.mean(axis=0)
        _, between, within = self._covariances(unit(vectors - mean), speaker)
        kept = min(self.dimension, max(2, speaker.max()))
        state = {"mean": mean, "lda": eigh(between, within)[1][:, ::-1][:, :kept].copy()}
        centre, between, within = self._covariances(_projected(state, vectors), speaker)
        variances, basis = eigh(between, within)
        # The speaker means still hold some within-speaker variance, which is 1 in this basis.
        noise = np.mean(1 / np.bincount(speaker))
        variances = np.maximum(variances - noise, 0.1 * variances)
        return state | {"centre": centre, "basis": basis, "between": variances}

    def _covariances(self, vectors: Floats, speaker: Indices) -> tuple[Floats, Floats, Floats]:
        """The mean and covariance of the speaker means, and the covariance around them."""
        means = group_means(vectors, speaker)
        centre = means.mean(axis=0)
        freedom = len(vectors) - len(means)
        return (
            centre,
            shrunk_covariance(means - centre, len(means) - 1, self.shrinkage),
            shrunk_covariance(vectors - means[speaker], freedom, self.shrinkage),
        )

    def latent(self, state: State, vectors: Floats) -> Floats:
        """Coordinates in which the within-speaker covariance is I and the between is diagonal."""
        return (_projected(state, vectors) - state["centre"]) @ state["basis"]

    def enrol(self, state: State, enrolments: Items) -> Floats:
        """The coefficients of each enrolment's log-likelihood ratio in (y, y squared, 1)."""
        between, n = state["between"], enrolments.counts[:, None]
        mean = enrolments.means(self.latent(state, enrolments.stacked))
        expected = n * between / (n * between + 1) * mean
        same, other = 1 + between / (n * between + 1), 1 + between
        constant = (np.log(other / same) - expected**2 / same).sum(axis=1, keepdims=True) / 2
        return np.hstack([expected / same, (1 / other - 1 / same) / 2, constant])

    def score(
        self, state: State, models: Floats, tests: Items, enrol: Indices, test: Indices
    ) -> Scores:
        y = tests.means(self.latent(state, tests.stacked))
        powers = np.hstack([y, y**2, np.ones((len(y), 1))])
        return {"score": paired_dots(models, powers, enrol, test)}


def _projected(state: State, vectors: Floats) -> Floats:
    return unit(unit(vectors - state["mean"]) @ state["lda"])
