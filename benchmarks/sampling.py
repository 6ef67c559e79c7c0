"""The time to an EER of a given precision: `--max-clips` here, and 700 trials in another checkout.

    python benchmarks/sampling.py OTHER_PYTHON MANIFEST MODEL [--where QUERY] [--seeds N]

For each way to sample, it prints how far the seeds' EERs lie from the EER of all clips, as a root
mean square, and the median width of their intervals. Both are in points. The seconds are the median
of three commands, each from a cold cache.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from side_by_side import COMMAND, timed

SIZES = (200, 300, 400)
# It runs in either checkout, so it uses only released names.
OVER_SEEDS = """
import json, sys, tempfile
from robustbench_spk import evaluate
for seed in range(int(sys.argv[2])):
    with tempfile.TemporaryDirectory() as out:
        clean = evaluate(**json.loads(sys.argv[1]), seed=seed, out=out).metrics.iloc[0]
    print(clean.eer_pct, clean.eer_high_pct - clean.eer_low_pct)
"""


def over_seeds(python: str, settings: dict, seeds: int, cache: Path) -> np.ndarray:
    """(seeds, 2): each one's EER, and the width of its interval."""
    cache.mkdir(exist_ok=True)
    command = [python, "-c", OVER_SEEDS, json.dumps(settings | {"cache": str(cache)}), str(seeds)]
    said = subprocess.run(command, cwd=cache, check=True, stdout=subprocess.PIPE, text=True).stdout
    return np.loadtxt(said.splitlines(), ndmin=2)


def cold_seconds(python: str, settings: dict, seed: int) -> float:
    options = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    with tempfile.TemporaryDirectory() as cache:
        return timed(python, [*COMMAND, "run", *options, "--seed", seed], Path(cache))[0]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("other", type=os.path.abspath)
    parser.add_argument("manifest", type=lambda path: Path(path).resolve())
    parser.add_argument("model", help="a model's spec, with any path from the root")
    parser.add_argument("--where", help="a pandas query that selects the manifest's rows")
    parser.add_argument("--seeds", type=int, default=40)
    args = parser.parse_args()
    clips = pd.read_csv(args.manifest, dtype=str)
    clips = clips.query(args.where) if args.where else clips
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "clips.csv")
        paths = [args.manifest.parent / path for path in clips.path]
        clips.assign(path=paths).to_csv(data, index=False)
        study = {"data": str(data), "model": args.model, "device": "cpu"}
        caches = {sys.executable: Path(folder, "this"), args.other: Path(folder, "other")}
        whole = over_seeds(sys.executable, study, 1, caches[sys.executable])[0, 0]
        print(f"{len(clips)} clips of {clips.speaker.nunique()} speakers have {whole:.2f} % EER.")
        print("| Sample | Deviation | Width of the interval | Seconds |\n" + "| --- " * 4 + "|")
        ways = [(args.other, {"max_trials": 700})]
        ways += [(sys.executable, {"max_clips": size}) for size in SIZES]
        for python, sample in ways:
            eers, widths = over_seeds(python, study | sample, args.seeds, caches[python]).T
            deviation = np.sqrt(np.mean(np.square(eers - whole)))
            seconds = median(cold_seconds(python, study | sample, seed) for seed in range(3))
            row = f"| {sample} | {deviation:.2f} | {np.median(widths):.2f} | {seconds:.1f} |"
            print(row, flush=True)


if __name__ == "__main__":
    main()
