"""Time this checkout beside another, on the same machine and the same work.

    python benchmarks/side_by_side.py OTHER_PYTHON DATA [ROW...] [--repeats N] [--every N]

OTHER_PYTHON is the interpreter of the other checkout's environment. DATA holds manifest.csv and
trials.txt. The two take turns, each with a cache of its own. Each row prints the median seconds of
both and their ratio, by the clock and in processor time.

sweep         the sweep of sweep.py, from a cold cache
rerun         the same command again, into a new folder
free          the sweep with free models
demo          the demo, from a cold cache
search        a default search, from a cold cache
warm-search   the same after a `run` on that data
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

ROWS = ("sweep", "rerun", "free", "demo", "search", "warm-search")
MODELS = ("--model", "tdnn-small", "--model", "resnet-small")
STRESS = ("noise:white@20,10,5,0", "noise:pink@20,10,5,0", "reverb:room@0.3,0.6,0.9")
COMMAND = ("-m", "robustbench_spk")

Seconds = tuple[float, float]
"""By the clock, and in processor time."""


def timed(python: str, words: Sequence[object], cache: Path) -> Seconds:
    """Run a command in an empty folder, so that Python finds only the environment's package."""
    with tempfile.TemporaryDirectory() as folder:
        command = [python, *map(str, words), "--out", f"{folder}/run"]
        environment = os.environ | {"ROBUSTBENCH_SPK_CACHE": str(cache)}
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def free_model_of(python: str) -> Path:
    """The free_model.py of an interpreter's own checkout, since it reaches into the package."""
    asked = [python, "-P", "-c", "import robustbench_spk; print(robustbench_spk.__file__)"]
    package = subprocess.run(asked, check=True, capture_output=True, text=True).stdout.strip()
    return Path(package).parents[1] / "benchmarks" / "free_model.py"


def thinned(data: Path, every: int, folder: Path) -> Path:
    """A manifest of each Nth clip of the data."""
    import pandas as pd

    clips = pd.read_csv(data / "manifest.csv", dtype=str)[::every]
    clips.assign(path=[data / path for path in clips.path]).to_csv(folder / "m.csv", index=False)
    return folder / "m.csv"


def one_round(
    python: str, rows: Sequence[str], data: Path, searched: Path
) -> Iterator[tuple[str, Seconds]]:
    sweep = ["run", "--data", data, "--trials", data / "trials.txt", "--device", "cpu", *MODELS]
    sweep += [word for spec in STRESS for word in ("--stress", spec)]
    on_searched = ["--data", searched, "--model", "tdnn-small", "--device", "cpu"]
    # The commands of a group share a cache, and the last that is wanted needs those before it.
    groups: list[dict[str, list[object]]] = [
        {"sweep": [*COMMAND, *sweep], "rerun": [*COMMAND, *sweep]},
        {"free": [free_model_of(python), *sweep]},
        {"demo": [*COMMAND, "demo"]},
        {"search": [*COMMAND, "search", *on_searched]},
        {
            "clean run": [*COMMAND, "run", *on_searched],
            "warm-search": [*COMMAND, "search", *on_searched],
        },
    ]
    for group in groups:
        wanted = [place for place, row in enumerate(group, 1) if row in rows]
        with tempfile.TemporaryDirectory() as cache:
            for row in list(group)[: max(wanted, default=0)]:
                seconds = timed(python, group[row], Path(cache))
                if row in rows:
                    yield row, seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("other", type=os.path.abspath)
    parser.add_argument("data", type=lambda path: Path(path).resolve())
    parser.add_argument("rows", nargs="*", default=ROWS)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--every", type=int, default=4, help="search on each Nth clip")
    args = parser.parse_args()
    if unknown := set(args.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")
    times: dict[str, dict[str, list[Seconds]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        searched = thinned(args.data, args.every, Path(folder))
        for _ in range(args.repeats):
            for name, python in (("this", sys.executable), ("other", args.other)):
                for row, seconds in one_round(python, args.rows, args.data, searched):
                    print(f"{name}, {row}: {seconds[0]:.1f} s", file=sys.stderr, flush=True)
                    times[row][name].append(seconds)
    print("| Work | This, s | Other, s | Ratio | This, core-s | Other, core-s | Ratio |")
    print("| --- " * 7 + "|")
    for row, own in times.items():
        this, other = (map(median, zip(*own[name], strict=True)) for name in ("this", "other"))
        pairs = (f"{a:.1f} | {b:.1f} | {a / b:.2f}" for a, b in zip(this, other, strict=True))
        print(f"| {row} | {' | '.join(pairs)} |")


if __name__ == "__main__":
    main()
