"""The graph that a processor runs is the network that was trained."""

import json
import shutil

import numpy as np
import pytest
import torch

from robustbench_spk import UserError, load_model
from robustbench_spk.core.devices import torch_threads
from robustbench_spk.core.files import bundled
from robustbench_spk.frontends.architecture import Architecture
from robustbench_spk.frontends.base import each_version
from robustbench_spk.frontends.network_graph import on_onnx_runtime
from robustbench_spk.frontends.networks import Extractor


@pytest.mark.parametrize("kind", ["tdnn", "resnet"])
@pytest.mark.parametrize(
    "settings",
    [
        {"remove": "power", "range_db": 30},
        {"remove": "level", "cepstra": 13, "stem_stride": 1},
        {"remove": "band-means", "range_db": 60},
    ],
)
def test_it_gives_what_torch_gives(kind, settings):
    network = Extractor(Architecture(kind=kind, width=6, bands=21, dimension=8, **settings))
    with torch.no_grad():
        for parameter in network.parameters():  # A batch norm starts with no gain and no bias.
            parameter += 0.05 * torch.randn_like(parameter)
        for _ in range(3):  # In training mode, this moves the batch norms' statistics.
            network(5 * torch.randn(4, 40, 21))
        energies = 20 + 5 * torch.randn(3, 57, 21)
        expected = network.eval()(energies).numpy()
    weights = {name: value.numpy() for name, value in network.state_dict().items()}
    embed = on_onnx_runtime(network.architecture, weights)
    found = np.concatenate(each_version(embed, energies.numpy()))
    assert np.abs(found - expected).max() < 1e-4 * np.abs(expected).max()
    with torch_threads(2):
        assert np.array_equal(np.concatenate(each_version(embed, energies.numpy())), found)


@pytest.mark.parametrize(
    ("model", "changed"),
    [
        ("tdnn-small", {"bands": 60}),
        ("tdnn-small", {"cepstra": 30}),
        ("tdnn-small", {"dimension": 256}),
        ("tdnn-small", {"kind": "resnet"}),
        ("resnet-small", {"width": 8}),
        ("resnet-small", {"bands": 80}),
        ("resnet-small", {"stem_stride": 1}),
    ],
)
def test_weights_must_be_those_that_are_described(tmp_path, model, changed):
    folder = shutil.copytree(bundled("assets") / "models" / model, tmp_path / "model")
    described = json.loads((folder / "model.json").read_text())
    described["architecture"] |= changed
    (folder / "model.json").write_text(json.dumps(described))
    with pytest.raises(UserError, match=r"is not what model\.json describes"):
        load_model(folder, device="cpu")
