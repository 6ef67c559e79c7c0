"""GMM-UBM, plain and with the two channel compensations that adapt the background model."""

from typing import ClassVar

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from robustbench_spk.backends.base import Backend, Scores
from robustbench_spk.backends.gmm.mixture import Mixture, best, log_sum_exp, thinned
from robustbench_spk.core.grouping import by_key
from robustbench_spk.core.parts import Items, State, Training, codes
from robustbench_spk.core.records import Floats, Indices

_CHANNEL_FRAMES = 60_000


class OnMixture(Backend):
    slow = True
    trains_on: ClassVar[Training] = "clean"

    mixtures: int = Field(128, ge=1, le=4096)
    relevance: float = Field(8, gt=0)

    def fit(self, data: Items) -> State:
        return Mixture.fit(np.concatenate(data.rows), self.mixtures).state()


class GmmUbm(OnMixture):
    """A GMM-UBM. It scores the mean log-likelihood ratio per frame, over the `top` best components.

    A model is the offsets of its means, in deviations.
    """

    top: int = Field(5, ge=1)

    def _heard(self, state: State, frames: Floats) -> tuple[Mixture, Floats]:
        """The background model for these frames, and the frames as it is to see them."""
        return Mixture.of(state), frames

    def enrol(self, state: State, enrolments: Items) -> Floats:
        heard = (self._heard(state, frames) for frames in enrolments.rows)
        return np.array([ubm.offsets(frames, self.relevance) for ubm, frames in heard], np.float32)

    def score(
        self, state: State, models: Floats, tests: Items, enrol: Indices, test: Indices
    ) -> Scores:
        scores = np.empty(len(test))
        for index, trials in by_key(test):
            ubm, frames = self._heard(state, tests.rows[index])
            ratios = self._ratios(state, ubm, frames, models[enrol[trials]])
            scores[trials] = ratios.mean(axis=0, dtype=float)
        return {"score": scores}

    def _ratios(self, state: State, ubm: Mixture, frames: Floats, offsets: Floats) -> Floats:
        """The log-likelihood ratios, of shape (frames, models).

        An offset d adds z.d - d.d / 2 to a component's log density.
        """
        joint = ubm.joint(frames)
        chosen = best(joint, self.top)
        base = np.take_along_axis(joint, chosen, axis=1)
        base = (base - log_sum_exp(base, 1)[:, None]).astype(np.float32)
        z, width = ubm.standard(frames, chosen), frames.shape[1]
        columns = (chosen[..., None] * width + np.arange(width)).ravel()
        selected = csr_array(
            (z.ravel(), columns, np.arange(0, z.size + 1, width)), (chosen.size, ubm.means.size)
        )
        products = (selected @ offsets.reshape(len(offsets), -1).T).reshape(*chosen.shape, -1)
        halves = np.einsum("mkd,mkd->km", offsets, offsets) / 2
        return log_sum_exp(base[..., None] + products - halves[chosen], 1)


class WithChannels(GmmUbm):
    """A root model over all conditions, and a model of each channel adapted from it."""

    trains_on = "multi"

    def fit(self, data: Items) -> State:
        state, channel = super().fit(data), codes(data.channels)
        groups = (data.take(np.flatnonzero(channel == code)).rows for code in np.unique(channel))
        root = Mixture.of(state)
        adapted = [
            root.adapted(thinned(np.concatenate(rows), _CHANNEL_FRAMES), self.relevance)
            for rows in groups
        ]
        return state | {
            "channel_means": np.stack([mixture.means for mixture in adapted]),
            "channel_deviations": np.stack([mixture.deviations for mixture in adapted]),
        }

    @staticmethod
    def _channel(state: State, frames: Floats) -> Mixture:
        """The model of the channel that fits the frames best. It is detected, never told."""
        pairs = zip(state["channel_means"], state["channel_deviations"], strict=True)
        channels = [Mixture(state["weights"], *pair) for pair in pairs]
        return max(channels, key=lambda it: log_sum_exp(it.joint(frames[::3]), 1).sum())


class FeatureMapping(WithChannels):
    """Feature mapping (Reynolds 2003), which moves frames from a channel's model to the root's."""

    def _heard(self, state: State, frames: Floats) -> tuple[Mixture, Floats]:
        root, channel = Mixture.of(state), self._channel(state, frames)
        nearest = channel.joint(frames).argmax(axis=1)
        z = channel.standard(frames, nearest[:, None])[:, 0]
        return root, root.means[nearest] + z * root.deviations[nearest]


class ModelSynthesis(WithChannels):
    """Model synthesis (Teunen et al. 2000): offsets from one channel's model apply to another's."""

    def _heard(self, state: State, frames: Floats) -> tuple[Mixture, Floats]:
        return self._channel(state, frames), frames


class Type2Fuzzy(WithChannels):
    """A fuzzy GMM whose means are intervals: the span of the channels' means, times `uncertainty`.

    A frame has an upper likelihood, from the interval's nearest point, and a lower one, from its
    farthest. The score is the ratio of speaker to background, with the two logs averaged.
    """

    uncertainty: float = Field(0.5, ge=0, le=4)

    def _ratios(self, state: State, ubm: Mixture, frames: Floats, offsets: Floats) -> Floats:
        import torch

        spans = self.uncertainty * (state["channel_means"] - ubm.means) / ubm.deviations
        low, high = spans.min(axis=0), spans.max(axis=0)
        chosen = best(ubm.joint(frames), self.top)
        z = torch.tensor(
            ubm.standard(frames, chosen) - ((low + high) / 2)[chosen], dtype=torch.float32
        )
        half = torch.tensor(((high - low) / 2)[chosen], dtype=torch.float32)
        peaks = torch.tensor(ubm.log_peaks[chosen], dtype=torch.float32)

        def likelihood(offset: Floats) -> Floats:
            distance = (z - torch.from_numpy(offset[chosen])).abs_()
            nearest, farthest = (distance - half).relu_(), distance.add_(half)
            bounds = ((peaks - d.square_().sum(2) / 2).logsumexp(1) for d in (nearest, farthest))
            return (next(bounds) + next(bounds)).numpy() / 2

        return (
            np.column_stack([likelihood(o) for o in offsets]) - likelihood(0 * offsets[0])[:, None]
        )
