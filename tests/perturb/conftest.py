from ctypes.util import find_library
from functools import cache
from importlib.util import find_spec

import pytest
from huggingface_hub import try_to_load_from_cache

from robustbench_spk.perturb import mimi


@cache
def missing():
    """By codec, what this machine lacks to run it without the network."""
    libraries = {"amr-nb": "opencore-amrnb", "amr-wb": "vo-amrwbenc"}
    lacking = {codec: f"lib{name}" for codec, name in libraries.items() if not find_library(name)}
    downloaded = all(try_to_load_from_cache(mimi.REPOSITORY, name) for name in mimi.FILES)
    if not (downloaded and find_spec("transformers")):
        lacking["mimi"] = f"transformers and `hf download {mimi.REPOSITORY}`"
    return lacking


@pytest.fixture
def skip_without_codec():
    def skip(*specs):
        for codec, needed in missing().items():
            if any(f"codec:{codec}" in spec for spec in specs):
                pytest.skip(f"needs {needed}")

    return skip
