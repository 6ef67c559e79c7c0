"""Devices and the Hugging Face hub, each through a stand-in."""

import ctypes.util
import os
import sys
import threading
import time
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch
import toys

from robustbench_spk import UserError
from robustbench_spk.core import devices
from robustbench_spk.core.devices import repeatable_gradients, resolve_device
from robustbench_spk.extraction.executors import run_locally
from robustbench_spk.extraction.worker import Worker
from robustbench_spk.frontends.base import Runtime
from robustbench_spk.frontends.guarded import Guarded
from robustbench_spk.models.specs import build_model


def test_a_card_that_is_counted_but_unusable(monkeypatch, capsys):
    def ones(*shape, device):
        if device in broken:
            raise RuntimeError("The NVIDIA driver on your system is too old")
        return torch.zeros(*shape)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch, "ones", ones)
    broken = {"cuda:0"}
    assert resolve_device("auto") == "cuda:1"
    broken = {"cuda:0", "cuda:1"}
    assert resolve_device("auto") == "cpu"
    assert capsys.readouterr().err.count("driver on your system is too old") == 2
    with pytest.raises(UserError, match=r"'cuda:0' cannot be used .*too old"):
        resolve_device("cuda")


@pytest.mark.skipif(sys.platform != "linux", reason="only there is the driver looked for")
@pytest.mark.parametrize("driver", ["_NVIDIA_DRIVER", "_AMD_DRIVERS", None])
def test_torch_is_asked_wherever_a_driver_is_present(monkeypatch, driver):
    monkeypatch.delitem(sys.modules, "torch")
    monkeypatch.setattr(devices, "_NVIDIA_DRIVER", "libabsent.so.1")
    monkeypatch.setattr(devices, "_AMD_DRIVERS", ())
    if driver:
        present = {"_NVIDIA_DRIVER": ctypes.util.find_library("m"), "_AMD_DRIVERS": (os.devnull,)}
        monkeypatch.setattr(devices, driver, present[driver])
    assert devices._has_no_driver() == (driver is None)


def test_a_full_card_is_not_blamed_on_torch(monkeypatch):
    def ones(*shape, device):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", ones)
    with pytest.raises(UserError, match="Free some of its memory"):
        resolve_device("cuda")


def test_weights_that_do_not_fit_are_the_machines_fault(monkeypatch):
    def to(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory")

    frontends = [build_model(model).frontend for model in ("tdnn-small", toys.Spectrum())]
    monkeypatch.setattr(torch.nn.Module, "to", to)
    for frontend in frontends:
        with pytest.raises(UserError, match="The machine failed, not the model"):
            Guarded(frontend, Runtime("cuda"))


def test_a_module_that_works_only_on_the_cpu_runs_there(monkeypatch, capsys):
    # Autocast does not know the device "meta", which stands in for a card.
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    loaded = Guarded(build_model(toys.Spectrum(), "mine").frontend, Runtime("meta"))
    assert (loaded.device, loaded.batches) == ("cpu", True)
    assert "'mine' fails on meta" in capsys.readouterr().err


def test_the_settings_for_repeatable_gradients_are_put_back(monkeypatch):
    def settings():
        return torch.are_deterministic_algorithms_enabled(), torch.backends.cudnn.enabled

    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    with repeatable_gradients("cpu", cudnn=False):
        assert settings() == (False, True)
    with repeatable_gradients("cuda:0", cudnn=False):
        assert settings() == (True, False)
        assert not torch.backends.cudnn.allow_tf32
    assert settings() == (False, True)


@pytest.mark.parametrize(("device", "several"), [("mps", False), ("cpu", True)])
def test_mps_is_called_from_one_thread(monkeypatch, device, several):
    def run(worker, shard):
        time.sleep(0.02)
        return threading.get_ident()

    monkeypatch.setattr(Worker, "run", run)
    frontends = [build_model("tdnn-small").frontend]
    worker = SimpleNamespace(frontends=frontends, degradations=[], runtime=Runtime(device))
    assert (len(set(run_locally(worker, [[1]] * 8, workers=4))) > 1) == several


def test_an_exported_graph_makes_its_tensors_on_the_device(tmp_path):
    class Ramp(torch.nn.Module):
        def forward(self, samples):
            return samples + torch.arange(4, device=samples.device)

    torch.export.save(torch.export.export(Ramp(), (torch.zeros(1, 4),)), tmp_path / "m.pt2")
    module = build_model(f"torch:{tmp_path / 'm.pt2'}").frontend._open("meta")
    assert module(torch.zeros(1, 4, device="meta")).device.type == "meta"


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """Two commits of a repository, laid out as the hub's client stores them."""
    import huggingface_hub

    real, repository = huggingface_hub.snapshot_download, tmp_path / "models--someone--net"
    for ref, commit in {"main": "a" * 40, "v1": "b" * 40}.items():
        (repository / "refs").mkdir(parents=True, exist_ok=True)
        (repository / "refs" / ref).write_text(commit)
        (folder := repository / "snapshots" / commit).mkdir(parents=True)
        for name in ("config.json", "preprocessor_config.json", "model.safetensors"):
            (folder / name).write_text(f'{{"model_type": "{ref}"}}')

    def offline(*arguments, local_files_only, **options):
        if not local_files_only:
            raise ConnectionError("the network was asked")
        return real(*arguments, cache_dir=tmp_path, local_files_only=True, **options)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    monkeypatch.setattr("robustbench_spk.frontends.toolkits.require", lambda *_: None)
    monkeypatch.setattr("robustbench_spk.frontends.toolkits.version", lambda _: "1")
    return repository


def test_a_snapshot_is_reused_and_its_commit_recorded(hub_cache):
    newest, pinned = (build_model(f"transformers:someone/net{x}") for x in ("", ",revision=v1"))
    assert newest.card.source == f"huggingface.co/someone/net/tree/{'a' * 40}"
    assert pinned.card.source == f"huggingface.co/someone/net/tree/{'b' * 40}"
    assert newest.fingerprint != pinned.fingerprint


def test_a_leftover_of_a_cut_download_does_not_send_a_whole_snapshot_to_the_hub(hub_cache):
    (hub_cache / "blobs").mkdir()
    (hub_cache / "blobs" / "0123.incomplete").touch()
    assert build_model("transformers:someone/net").card.source.endswith("a" * 40)


def test_a_snapshot_is_completed_at_its_own_commit(hub_cache, monkeypatch):
    import huggingface_hub

    offline, asked = huggingface_hub.snapshot_download, []

    def download(*arguments, local_files_only, **options):
        asked.extend([] if local_files_only else [options["revision"]])
        return offline(*arguments, local_files_only=True, **options)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    (hub_cache / "snapshots" / ("a" * 40) / "model.safetensors").unlink()
    build_model("transformers:someone/net")
    assert asked == ["a" * 40]


def test_an_absent_or_incomplete_snapshot_is_fetched(hub_cache):
    (hub_cache / "snapshots" / ("a" * 40) / "model.safetensors").unlink()
    for source in ("someone/net", "someone/other"):
        with pytest.raises(UserError, match="the network was asked"):
            build_model(f"transformers:{source}")
