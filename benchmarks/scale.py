"""Start-up time, long trial lists, and growth with the number of clips.

    python benchmarks/scale.py [startup] [trials] [interval] [growth] [voxceleb[=CLIPS]]

Each measurement runs in its own process, so that its peak memory is its own (Linux).
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = [sys.executable, "-m", "robustbench_spk"]


def measured(label: str, words: list) -> None:
    started = time.perf_counter()
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    said = process.stdout.read() if process.stdout else ""
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    seconds = time.perf_counter() - started
    inner = f" ({said.strip()})" if __file__ in words else ""
    print(f"{label}: {seconds:.2f} s, {usage.ru_maxrss / 1024:.0f} MB{inner}", flush=True)


def ten_million_trials() -> None:
    """Cosine scores of 192-value embeddings of 150,000 clips, and their EER."""
    import numpy as np

    from robustbench_spk.backends.cosine import Cosine
    from robustbench_spk.core.parts import Items
    from robustbench_spk.metrics.detection import Roc

    rng, clips = np.random.default_rng(0), 150_000
    vectors = rng.standard_normal((clips, 192), dtype=np.float32)
    vectors += 0.6 * np.repeat(rng.standard_normal((1250, 192), dtype=np.float32), 120, axis=0)
    enrol, test = rng.integers(clips, size=(2, 10_000_000), dtype=np.int32)
    test[::2] = enrol[::2] // 120 * 120 + test[::2] % 120
    items, started = Items.of(vectors), time.perf_counter()
    scores = Cosine().score({}, Cosine().enrol({}, items), items, enrol, test)["score"]
    eer = Roc.of(scores, enrol // 120 == test // 120).eer
    print(f"scoring and EER alone {time.perf_counter() - started:.1f} s, EER {100 * eer:.2f} %")


def one_interval() -> None:
    import numpy as np

    from robustbench_spk.metrics.bootstrap import Bootstrap, interval
    from robustbench_spk.metrics.resampled_roc import ResampledRoc

    rng = np.random.default_rng(0)
    one, other = rng.integers(1250, size=(2, 600_000))
    other[::2] = one[::2]
    scores, started = rng.normal(4.0 * (one == other)), time.perf_counter()
    bounds = interval(100 * ResampledRoc(scores, Bootstrap.of(one, other, 1250)).eer())
    print(f"the interval alone {time.perf_counter() - started:.1f} s, {np.round(bounds, 2)}")


def growth() -> None:
    """The demo's 400 test clips, and ten copies of them as other speakers with other content."""
    from robustbench_spk.core.files import bundled

    source = bundled("assets") / "demo" / "test"
    rows = list(csv.DictReader((source / "manifest.csv").open()))
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            lines = [
                f"{copy}-{row['id']},{source / row['path']},{copy}-{row['speaker']},{copy / 1000}\n"
                for copy in range(copies)
                for row in rows
            ]
            Path(scratch, "m.csv").write_text("id,path,speaker,start\n" + "".join(lines))
            words = [
                "run",
                "--data",
                f"{scratch}/m.csv",
                "--model",
                "tdnn-small",
                "--device",
                "cpu",
            ]
            words += [
                "--stress",
                "noise:white@10,0",
                "--cache",
                f"{scratch}/c",
                "--out",
                f"{scratch}/o",
            ]
            measured(f"{len(lines)} clips", COMMAND + words)


def voxceleb(n_clips: int) -> None:
    """A whole run of VoxCeleb1-E's shape: 116 clips of each speaker, and four trials of each clip.

    The clips last a quarter of a second, so that all but the embedding shows. `check` follows,
    with a cache of its own.
    """
    import numpy as np
    import soundfile

    rng, each, length = np.random.default_rng(0), 116, 4000
    n_clips -= n_clips % each
    names = [f"{clip // each}/{clip}.wav" for clip in range(n_clips)]
    test = np.repeat(np.arange(n_clips), 4)
    enrol = rng.integers(n_clips, size=len(test))
    enrol[::2] = test[::2] // each * each + (test[::2] + np.resize([1, 2], 2 * n_clips)) % each
    pairs = dict.fromkeys((e, t) for e, t in zip(enrol, test, strict=True) if e != t)
    with tempfile.TemporaryDirectory() as scratch:
        data, trials = Path(scratch, "data"), Path(scratch, "trials.txt")
        for clip, name in enumerate(names):
            if clip % each == 0:
                (data / name).parent.mkdir(parents=True)
                colour = rng.normal(size=16)
            samples = np.convolve(rng.normal(0, 0.02, length), colour + rng.normal(0, 0.5, 16))
            soundfile.write(data / name, samples, 16_000)
        lines = (f"{int(e // each == t // each)} {names[e]} {names[t]}\n" for e, t in pairs)
        trials.write_text("".join(lines))
        words = ["run", "--data", data, "--trials", trials, "--model", "tdnn-small"]
        words += ["--stress", "noise:white@10,0", "--device", "cpu"]
        words += ["--cache", f"{scratch}/c", "--out", f"{scratch}/o"]
        measured(f"{n_clips} clips, {len(pairs)} trials", COMMAND + words)
        words = ["check", "--data", data, "--cache", f"{scratch}/other"]
        measured(f"check of {n_clips} files", COMMAND + words)


def main() -> None:
    inner = {"--trials": ten_million_trials, "--interval": one_interval}
    for name in sys.argv[1:] or ["startup", "trials", "interval", "growth"]:
        if name in inner:
            inner[name]()
        elif name == "startup":
            for word in ("--help", "list"):
                measured(word, [*COMMAND, word])
        elif name == "growth":
            growth()
        elif name.startswith("voxceleb"):
            voxceleb(int(name.partition("=")[2] or 145_000))
        else:
            measured(name, [sys.executable, __file__, f"--{name}"])


if __name__ == "__main__":
    main()
