"""The posterior union model (Ming et al. 2007): per frame, the best subset of sub-bands."""

from typing import Literal

import numpy as np
from pydantic import Field

from robustbench_spk.backends.gmm.mixture import Mixture, best
from robustbench_spk.backends.gmm.ubm import GmmUbm
from robustbench_spk.core.parts import Items, State, codes
from robustbench_spk.core.records import Floats

_LOG_FLOOR = -60  # Ten sub-bands at this floor still fit a double.


def subset_sums(values: Floats) -> Floats:
    """For M = 1..N, the sum over all subsets of M of the first axis of their product.

    The recursion adds one element at a time, and so takes N squared steps, not 2 to the N.
    """
    sums = np.zeros_like(values)
    for count, value in enumerate(values):
        sums[1 : count + 1] += sums[:count] * value
        sums[0] += value
    return sums


class PosteriorUnion(GmmUbm):
    """A GMM that scores a frame by its best size of subset, as a posterior or a ratio to the UBM.

    The frame holds `orders` blocks of features in order of frequency; a sub-band takes its share of
    each. With `against="speakers"`, the rivals in the posterior are `rivals` training speakers.
    """

    trains_on = "multi"
    against: Literal["ubm", "speakers"] = "ubm"
    subbands: int = Field(5, ge=1, le=10)
    orders: int = Field(2, ge=1, le=3)
    rivals: int = Field(20, ge=1)

    def fit(self, data: Items) -> State:
        state, speaker = super().fit(data), codes(data.speakers)
        fullest = np.argsort(-np.bincount(speaker, data.counts), kind="stable")[: self.rivals]
        rivals = Items.of(
            np.concatenate(data.take(np.flatnonzero(speaker == s)).rows) for s in fullest
        )
        return state | {
            "rivals": self.enrol(state, rivals),
            "scale": np.concatenate(data.rows).std(axis=0),
        }

    def _ratios(self, state: State, ubm: Mixture, frames: Floats, offsets: Floats) -> Floats:
        width = frames.shape[1] // self.orders
        band = np.tile(np.arange(width) * self.subbands // width, self.orders)
        member = (band[:, None] == np.arange(self.subbands)).astype(np.float32)
        # Densities of standardised features, so that no sub-band weighs more for its units.
        peaks = -np.log(ubm.deviations / state["scale"] * np.sqrt(2 * np.pi)) @ member
        every = np.broadcast_to(np.arange(len(peaks)), (len(frames), len(peaks)))
        by_band = peaks - np.square(ubm.standard(frames, every)) @ member / 2
        # Components are chosen by the better half of the sub-bands, which noise may have spared.
        spared = np.sort(by_band, axis=2)[..., self.subbands // 2 :].sum(axis=2)
        chosen = best(spared + np.log(ubm.weights), self.top)
        z, peaks, weights = ubm.standard(frames, chosen), peaks[chosen], ubm.weights[chosen]

        def likelihoods(offset: Floats) -> Floats:
            """One model's likelihoods, of shape (subset sizes, frames)."""
            squares = np.square(z - offset[chosen]).reshape(-1, len(band)) @ member
            logs = peaks - squares.reshape(peaks.shape) / 2
            densities = np.exp(np.maximum(logs, _LOG_FLOOR)).transpose(2, 0, 1).copy()
            return np.einsum("mtc,tc->mt", subset_sums(densities), weights)

        own = np.stack([likelihoods(offset) for offset in offsets], axis=2)
        if self.against == "ubm":
            return np.log((own / likelihoods(0 * offsets[0])[..., None]).max(axis=0))
        others = np.sum([likelihoods(rival) for rival in state["rivals"]], axis=0)
        return np.log((own / (own + others[..., None])).max(axis=0))
