"""GMM-SVM (Campbell et al. 2006), with optional nuisance attribute projection."""

import numpy as np
from pydantic import Field
from sklearn.svm import SVC
from sklearn.utils.extmath import randomized_svd

from robustbench_spk.backends.base import Scores, paired_dots
from robustbench_spk.backends.gmm.mixture import Mixture
from robustbench_spk.backends.gmm.ubm import OnMixture
from robustbench_spk.core.grouping import group_means
from robustbench_spk.core.parts import Items, State, codes
from robustbench_spk.core.records import Floats, Indices

_MOST_FOR_NAP = 2500


def nuisance_directions(vectors: Floats, speaker: Indices, rank: int) -> Floats:
    """The orthonormal directions, (rank, size), in which a speaker's own vectors vary most."""
    means = group_means(vectors, speaker)
    rank = min(rank, len(vectors) - len(np.unique(speaker)))
    if rank < 1:
        return np.empty((0, vectors.shape[1]))
    return randomized_svd(vectors - means[speaker], rank, n_iter=7, random_state=0)[2]


class GmmSvm(OnMixture):
    """One linear SVM per enrolment, against the supervectors of `background` training clips."""

    background: int = Field(500, ge=2)

    def supervectors(self, state: State, items: Items) -> Floats:
        """The items' supervectors, scaled so that their dot product is the KL-divergence kernel."""
        ubm = Mixture.of(state)
        scale = np.sqrt(ubm.weights)[:, None]
        vectors = np.array(
            [(scale * ubm.offsets(frames, self.relevance)).ravel() for frames in items.rows]
        )
        if "nuisance" in state:
            vectors -= vectors @ state["nuisance"].T @ state["nuisance"]
        return vectors

    def _with_nuisance(self, state: State, data: Items) -> State:
        return state

    def fit(self, data: Items) -> State:
        state = self._with_nuisance(super().fit(data), data)
        chosen = np.unique(np.linspace(0, len(data) - 1, self.background).astype(int))
        return state | {"background": self.supervectors(state, data.take(chosen))}

    def enrol(self, state: State, enrolments: Items) -> Floats:
        """Each SVM's weights, with its bias last."""
        background, vectors = state["background"], self.supervectors(state, enrolments)
        kernel = np.pad(background @ background.T, (0, 1))
        labels = np.arange(len(kernel)) == len(background)
        coefficients, biases = np.zeros((len(vectors), len(kernel))), np.zeros(len(vectors))
        for index, products in enumerate(vectors @ background.T):
            kernel[-1] = kernel[:, -1] = np.r_[products, vectors[index] @ vectors[index]]
            # One target is always separable, so the margin is as good as hard.
            svm = SVC(kernel="precomputed", C=1000).fit(kernel, labels)
            coefficients[index, svm.support_], biases[index] = svm.dual_coef_[0], svm.intercept_[0]
        return np.column_stack(
            [coefficients[:, :-1] @ background + coefficients[:, -1:] * vectors, biases]
        )

    def score(
        self, state: State, models: Floats, tests: Items, enrol: Indices, test: Indices
    ) -> Scores:
        vectors = np.column_stack([self.supervectors(state, tests), np.ones(len(tests))])
        return {"score": paired_dots(models, vectors, enrol, test)}


class NapSvm(GmmSvm):
    """A GMM-SVM without the `rank` directions in which stress and session move a supervector."""

    trains_on = "multi"
    rank: int = Field(16, ge=1)

    def _with_nuisance(self, state: State, data: Items) -> State:
        speaker = codes(data.speakers)
        chosen = np.argsort(speaker, kind="stable")[:_MOST_FOR_NAP]
        vectors = self.supervectors(state, data.take(chosen))
        return state | {"nuisance": nuisance_directions(vectors, speaker[chosen], self.rank)}
