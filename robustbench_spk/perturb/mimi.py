"""Mimi, Kyutai's neural speech codec, through transformers."""

import threading
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from robustbench_spk.core.errors import UserError, reason
from robustbench_spk.core.fingerprints import file_fingerprint
from robustbench_spk.core.libraries import require
from robustbench_spk.core.records import Samples

REPOSITORY, FILES = "kyutai/mimi", ("config.json", "model.safetensors")
SAMPLE_RATE = 24_000
_BITS_PER_CODE = 11
_KBPS_PER_CODEBOOK = 12.5 * _BITS_PER_CODE / 1000
RATES = (0.55, 1.1, 2.2, 4.4)
"""In kbps, with 4, 8, 16 and 32 codebooks."""

_LOADING = threading.Lock()


def _files() -> list[Path]:
    """Once they are downloaded, the network is not asked again."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = {name: try_to_load_from_cache(REPOSITORY, name) for name in FILES}
        return [
            Path(path if isinstance(path, str) else hf_hub_download(REPOSITORY, name))
            for name, path in cached.items()
        ]
    except Exception as error:
        raise UserError(
            f"The codec '{REPOSITORY}' could not be downloaded from the Hugging Face hub "
            f"({reason(error)[:140]}). Check the network. Or run `hf download {REPOSITORY}` on "
            "another machine and copy its Hugging Face cache (HF_HOME) here."
        ) from error


def content() -> str:
    """What decides its output: the weights, by content, and the code that runs them."""
    require("transformers", "transformers")
    return "-".join([version("transformers"), *map(file_fingerprint, _files())])


@cache
def _model() -> Any:
    kind = require("transformers", "transformers").MimiModel
    return kind.from_pretrained(_files()[-1].parent).float().eval()


def round_trip(samples: Samples, kbps: float) -> tuple[Samples, float]:
    """The decoded samples, and the size of their codes in bytes. It runs on the CPU."""
    import torch

    with _LOADING:
        model = _model()
    with torch.inference_mode():
        codebooks = round(kbps / _KBPS_PER_CODEBOOK)
        codes = model.encode(torch.from_numpy(samples)[None, None], num_quantizers=codebooks)[0]
        return model.decode(codes)[0][0, 0].numpy(), codes.numel() * _BITS_PER_CODE / 8
