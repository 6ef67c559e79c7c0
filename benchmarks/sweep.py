"""Time one sweep three ways: robustbench-spk, the usual glue, and the bare forward passes.

    python benchmarks/sweep.py DATA [--onnx FILE] [--every N]

DATA holds manifest.csv and trials.txt. With --onnx, that 3D-Speaker model replaces the small ones.
The glue and the forward passes work clip by clip; --every N times them on each Nth and scales up.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import soundfile
import torch
from audiomentations import AddColorNoise, AddGaussianSNR, RoomSimulator
from safetensors.torch import load_file
from sklearn.metrics import roc_curve
from torchaudio.compliance import kaldi

from robustbench_spk.core.files import bundled
from robustbench_spk.core.progress import cores
from robustbench_spk.frontends.model_folder import read_description
from robustbench_spk.frontends.networks import Extractor

SMALL = ("tdnn-small", "resnet-small")
SNRS, RT60S = (20, 10, 5, 0), (0.3, 0.6, 0.9)
STRESS = ("noise:white@20,10,5,0", "noise:pink@20,10,5,0", "reverb:room@0.3,0.6,0.9")
CONDITIONS = 12


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def network(name: str) -> Extractor:
    folder = bundled("assets") / "models" / name
    model = Extractor(read_description(folder).architecture)
    model.load_state_dict(load_file(folder / "model.safetensors"))
    return model.eval()


def ours(data: Path, models: list[str], scratch: Path, out: str) -> None:
    """The whole command: start-up, rooms, intervals, t-SNE and the dashboard included."""
    words = ["run", "--data", data, "--trials", data / "trials.txt", "--device", "cpu"]
    words += [word for model in models for word in ("--model", model)]
    words += [word for spec in STRESS for word in ("--stress", spec)]
    words += ["--cache", scratch / "cache", "--out", scratch / out]
    subprocess.run(
        [sys.executable, "-m", "robustbench_spk", *words], check=True, capture_output=True
    )


def glue_pass(paths: list[Path], model: Extractor, transform: Callable | None) -> np.ndarray:
    vectors = []
    for path in paths:
        samples, rate = soundfile.read(path, dtype="float32")
        samples = transform(samples, rate) if transform else samples
        waveform = torch.tensor(samples)[None].float() * 32768
        with torch.inference_mode():
            vectors.append(
                model(kaldi.fbank(waveform, num_mel_bins=64, high_freq=7600, dither=0)[None])
            )
    return torch.nn.functional.normalize(torch.cat(vectors)).numpy()


def glue(paths: list[Path], transforms: list[Callable | None], n_trials: int) -> None:
    """One pass per model and condition, one clip at a time, and vectorised scoring."""
    enrol, test = np.random.default_rng(0).integers(len(paths), size=(2, n_trials))
    for model in map(network, SMALL):
        for transform in transforms:
            random.seed(0)
            vectors = glue_pass(paths, model, transform)
            roc_curve(enrol % 5 == test % 5, (vectors[enrol] * vectors[test]).sum(axis=1))


def limit(paths: list[Path], onnx: Path | None) -> float:
    """Features in memory, a clip's versions in one batch, one thread on each core."""
    durations = [soundfile.info(path).duration for path in paths]
    energies = torch.randn(CONDITIONS, round(100 * max(durations)), 80 if onnx else 64)
    if onnx:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(onnx, options)
        passes = [lambda x: [session.run(None, {"feats": one[None].numpy()}) for one in x]]
    else:
        passes = [torch.inference_mode()(network(name).folded()) for name in SMALL]

    def forward(seconds: float) -> None:
        for run in passes:
            run(energies[:, : round(100 * seconds) - 2])

    torch.set_num_threads(1)
    with ThreadPoolExecutor(cores()) as pool:
        return timed(lambda: list(pool.map(forward, durations)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--onnx", type=Path)
    parser.add_argument("--every", type=int, default=1)
    args = parser.parse_args()
    models = [f"3dspeaker:{args.onnx}"] if args.onnx else list(SMALL)
    every = [args.data / path for path in pd.read_csv(args.data / "manifest.csv").path]
    paths = every[:: args.every]
    scale = sum(soundfile.info(p).duration for p in every) / sum(
        soundfile.info(p).duration for p in paths
    )
    n_trials = len((args.data / "trials.txt").read_text().splitlines()) // args.every
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("cold", "rerun"):
            seconds = timed(lambda out=name: ours(args.data, models, Path(scratch), out))
            print(f"robustbench-spk, {name}: {seconds:.1f} s", flush=True)
    if not args.onnx:
        white = [AddGaussianSNR(snr, snr, p=1) for snr in SNRS]
        pink = [AddColorNoise(snr, snr, -3.01, -3.01, p=1) for snr in SNRS]
        rooms = [
            RoomSimulator(
                calculation_mode="rt60",
                min_target_rt60=rt60,
                max_target_rt60=rt60,
                leave_length_unchanged=True,
                p=1,
            )
            for rt60 in RT60S
        ]
        glue(paths[:3], [white[0], pink[0], rooms[0]], 100)  # One-off costs must not be scaled up.
        noise = scale * timed(lambda: glue(paths, [None, *white, *pink], n_trials))
        print(f"glue, clean and noise: {noise:.1f} s", flush=True)
        print(
            f"glue, all: {noise + scale * timed(lambda: glue(paths, rooms, n_trials)):.1f} s",
            flush=True,
        )
    print(f"forward passes alone: {scale * limit(paths, args.onnx):.1f} s")


if __name__ == "__main__":
    main()
