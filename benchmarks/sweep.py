"""Time one sweep side by side: robustbench-spk, the usual glue, and the bare forward passes.

    python benchmarks/sweep.py DATA [--onnx FILE] [--every N] [--rounds N]

DATA holds manifest.csv and trials.txt. With --onnx, that 3D-Speaker model replaces the small ones.
The glue and the forward passes work clip by clip; --every N times them on each Nth and scales up.
Each round times every case once, and the medians are printed. The share of the interpreter's lock
needs py-spy on the PATH.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
import onnxruntime
import pandas as pd
import soundfile
import torch
from audiomentations import AddColorNoise, AddGaussianSNR, RoomSimulator
from safetensors.torch import load_file
from sklearn.metrics import roc_curve
from torchaudio.compliance import kaldi

from robustbench_spk.core.devices import torch_threads
from robustbench_spk.core.files import bundled
from robustbench_spk.core.progress import cores
from robustbench_spk.frontends.model_folder import read_description
from robustbench_spk.frontends.network_graph import on_onnx_runtime
from robustbench_spk.frontends.networks import Extractor

SMALL = ("tdnn-small", "resnet-small")
SNRS, RT60S = (20, 10, 5, 0), (0.3, 0.6, 0.9)
STRESS = ("noise:white@20,10,5,0", "noise:pink@20,10,5,0", "reverb:room@0.3,0.6,0.9")
CONDITIONS = 12
COMMAND = [sys.executable, "-m", "robustbench_spk"]
FREE_MODEL = [sys.executable, Path(__file__).with_name("free_model.py")]
SAMPLES_PER_SECOND = 100

OURS, RERUN, FREE = "robustbench-spk, cold", "robustbench-spk, rerun", "free models, cold"
GLUE, GLUE_NOISE = "glue, all", "glue, clean and noise"
FORWARD, FORWARD_TORCH = "forward passes, ONNX Runtime", "forward passes, torch"
RATIOS = [
    (OURS, FORWARD),
    (OURS, FORWARD_TORCH),
    (GLUE, OURS),
    (FREE, FORWARD),
    (FREE, FORWARD_TORCH),
]

Forward = Callable[[torch.Tensor], object]


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def network(name: str) -> Extractor:
    folder = bundled("assets") / "models" / name
    model = Extractor(read_description(folder).architecture)
    model.load_state_dict(load_file(folder / "model.safetensors"))
    return model.eval()


def sweep(command: list, data: Path, models: list[str], scratch: str, *more: str) -> str:
    """The whole command: start-up, rooms, intervals, t-SNE and the dashboard included."""
    words = ["run", "--data", data, "--trials", data / "trials.txt", "--device", "cpu", *more]
    words += [word for model in models for word in ("--model", model)]
    words += [word for spec in STRESS for word in ("--stress", spec)]
    words += ["--cache", Path(scratch, "cache"), "--out", tempfile.mkdtemp(dir=scratch)]
    return subprocess.run([*command, *words], check=True, capture_output=True, text=True).stdout


def lock_share(data: Path) -> float:
    """The share of one worker's time that holds the interpreter's lock, with free models."""
    with tempfile.TemporaryDirectory() as scratch:
        stacks = Path(scratch, "stacks")
        spy = ["py-spy", "record", "--gil", "--nonblocking", "--rate", str(SAMPLES_PER_SECOND)]
        spy += ["--format", "raw", "--output", stacks, "--"]
        said = sweep(spy + FREE_MODEL, data, list(SMALL), scratch, "--workers", "1")
        lines = [line for line in stacks.read_text().splitlines() if "timed_shard" in line]
    held = sum(int(line.split()[-1]) for line in lines) / SAMPLES_PER_SECOND
    return held / float(said.rpartition("Workers were busy for ")[2].split()[0])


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


def glue(paths: list[Path], models: list[Extractor], transforms: list, n_trials: int) -> None:
    """One pass per model and condition, one clip at a time, and vectorised scoring."""
    enrol, test = np.random.default_rng(0).integers(len(paths), size=(2, n_trials))
    for model in models:
        for transform in transforms:
            random.seed(0)
            vectors = glue_pass(paths, model, transform)
            roc_curve(enrol % 5 == test % 5, (vectors[enrol] * vectors[test]).sum(axis=1))


def time_glue(paths: list[Path], n_trials: int) -> tuple[float, float]:
    """The seconds for clean audio and noise, and those for all conditions."""
    models = [network(name) for name in SMALL]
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
    # One-off costs must not be scaled up.
    glue(paths[:2], models, [white[0], pink[0], rooms[0]], 100)
    noise = timed(lambda: glue(paths, models, [None, *white, *pink], n_trials))
    return noise, noise + timed(lambda: glue(paths, models, rooms, n_trials))


def one_by_one(run: Callable[[np.ndarray], object]) -> Forward:
    return lambda versions: [run(version) for version in versions.numpy()[:, None]]


def forward_passes(onnx: Path | None) -> dict[str, list[Forward]]:
    """Each model as robustbench-spk runs it, and the small ones also as a batch in torch."""
    if onnx:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(onnx, options)
        return {FORWARD: [one_by_one(lambda version: session.run(None, {"feats": version}))]}
    networks = [network(name) for name in SMALL]
    weights = [{key: value.numpy() for key, value in one.state_dict().items()} for one in networks]
    graphs = map(on_onnx_runtime, [one.architecture for one in networks], weights)
    return {
        FORWARD: [one_by_one(graph) for graph in graphs],
        FORWARD_TORCH: [torch.inference_mode()(one.folded()) for one in networks],
    }


def time_forward(passes: list[Forward], durations: list[float], bands: int) -> float:
    """Features in memory, and one thread on each core."""
    energies = torch.randn(CONDITIONS, round(100 * max(durations)), bands)

    def forward(seconds: float) -> None:
        for run in passes:
            run(energies[:, : round(100 * seconds) - 2])

    with torch_threads(1), ThreadPoolExecutor(cores()) as pool:
        list(pool.map(forward, durations[: cores()]))  # One-off costs must not be scaled up.
        return timed(lambda: list(pool.map(forward, durations)))


def one_round(data: Path, onnx: Path | None, every: int) -> Iterator[tuple[str, float]]:
    models = [f"3dspeaker:{onnx}"] if onnx else list(SMALL)
    paths = [data / path for path in pd.read_csv(data / "manifest.csv").path]
    durations = [soundfile.info(path).duration for path in paths]
    scale = sum(durations) / sum(durations[::every])
    with tempfile.TemporaryDirectory() as scratch:
        for case in (OURS, RERUN):
            yield case, timed(lambda: sweep(COMMAND, data, models, scratch))
    for case, passes in forward_passes(onnx).items():
        yield case, scale * time_forward(passes, durations[::every], 80 if onnx else 64)
    if onnx:
        return
    with tempfile.TemporaryDirectory() as scratch:
        yield FREE, timed(lambda: sweep(FREE_MODEL, data, models, scratch))
    n_trials = len((data / "trials.txt").read_text().splitlines()) // every
    for case, seconds in zip((GLUE_NOISE, GLUE), time_glue(paths[::every], n_trials), strict=True):
        yield case, scale * seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--onnx", type=Path)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    times = defaultdict(list)
    for number in range(1, args.rounds + 1):
        for case, seconds in one_round(args.data, args.onnx, args.every):
            print(f"round {number}, {case}: {seconds:.1f} s", file=sys.stderr, flush=True)
            times[case].append(seconds)
    for case, seconds in times.items():
        print(f"{case}: {median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})")
    for case, yardstick in RATIOS:
        if case in times and yardstick in times:
            print(f"{case} / {yardstick}: {median(times[case]) / median(times[yardstick]):.2f}")
    if FREE in times:
        share = f"{100 * lock_share(args.data):.0f} %" if shutil.which("py-spy") else "needs py-spy"
        print(f"a worker's time that holds the interpreter's lock, with free models: {share}")


if __name__ == "__main__":
    main()
