"""The EER of a network in training, on development speakers."""

import copy
from typing import TYPE_CHECKING

import numpy as np

from robustbench_spk.backends.cosine import Cosine
from robustbench_spk.core.errors import UserError, reason
from robustbench_spk.core.parts import Items
from robustbench_spk.core.records import Corpus, Floats, Trials
from robustbench_spk.dsp.audio import read
from robustbench_spk.metrics.detection import Roc

if TYPE_CHECKING:
    from robustbench_spk.frontends.networks import Extractor


def development_eer_pct(network: "Extractor", corpus: Corpus, trials: Trials) -> float:
    import torch

    from robustbench_spk.frontends.network_layout import filter_bank

    network = copy.deepcopy(network).folded()
    bank, device = filter_bank(network.architecture), network.embedding.weight.device
    vectors = []
    for clip in corpus.clips:
        try:
            with torch.inference_mode():
                energies = torch.from_numpy(bank(read(clip.audio)[None]))
                vectors.append(network(energies.to(device))[0].cpu().numpy())
        except torch.OutOfMemoryError:
            raise  # That is not the clip's fault.
        except (ValueError, RuntimeError) as error:
            raise UserError(f"The development clip '{clip.id}' fails: {reason(error)}.") from error
    return cosine_eer_pct(np.stack(vectors), trials)


def cosine_eer_pct(matrix: Floats, trials: Trials) -> float:
    """The EER under cosine scoring, from a matrix with a row for each clip of the corpus."""
    models = Cosine().enrol({}, Items.of(matrix[list(clips)] for clips in trials.enrol_clips))
    tests = Items.of(matrix[trials.test_clips])
    scores = Cosine().score({}, models, tests, trials.enrol, trials.test)["score"]
    return 100 * Roc.of(scores, trials.target).eer
