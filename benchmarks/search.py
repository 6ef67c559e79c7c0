"""How well `search` does.

    python benchmarks/search.py planted            a toy model with a planted weakness
    python benchmarks/search.py none               a toy model with no weakness
    python benchmarks/search.py bisection DATA     breaking points beside those of a 1 dB grid
    python benchmarks/search.py random DATA        the optimiser beside random search

DATA holds manifest.csv and trials.txt.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import soundfile

from robustbench_spk import evaluate, search
from robustbench_spk.study.search_options import DEFAULT_KINDS

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import toys

TOY_KINDS = (
    *("length:seconds@0.9,0.3", "noise:pink", "noise:hum", "microphone:covered"),
    *("filter:lowpass", "clipping:hard", "loss:random"),
)


def indifferent(samples: np.ndarray) -> np.ndarray:
    """A model with no weakness: it knows a speaker by the clip's length, which no stress changes.

    Its errors are drawn anew for every condition, so some chains look worse by chance alone.
    """
    return np.random.default_rng(len(samples)).normal(size=8) + 0.6 * toys.guessing(samples)


def planted(seeds: Iterable[int]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        data = toys.write_corpus(Path(folder), range(24), clips=5)
        _print_confirmed(data, toys.planted, TOY_KINDS, seeds)


def without_weakness(seeds: Iterable[int]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        data = toys.write_corpus(Path(folder), range(24), clips=5)
        for file in Path(folder).rglob("*.wav"):
            samples, rate = soundfile.read(file)
            soundfile.write(file, samples[: 8000 + int(file.parent.name)], rate)
        _print_confirmed(data, indifferent, TOY_KINDS[1:-1], seeds)


def _print_confirmed(
    data: Path, model: Callable, kinds: Sequence[str], seeds: Iterable[int]
) -> None:
    for seed in seeds:
        out = data.parent / f"{seed}"
        run = search(data=data, model=model, stress=kinds, side="test", seed=seed, out=out)
        chains = run.table("search").query("finding == 'combination'")
        confirmed = list(chains.condition[chains.status == "confirmed"])
        print(f"seed {seed}: of {len(chains)} candidates, confirmed {confirmed}", flush=True)


def bisection(data: Path, model: str) -> None:
    shared = {"data": data, "trials": data / "trials.txt", "model": model, "side": "test"}
    for kind in ("noise:white", "noise:pink", "noise:babble"):
        found = search(**shared, stress=kind).table("search").iloc[0]
        levels = ",".join(str(round(found.level) + step) for step in range(-4, 5))
        grid = evaluate(**shared, half="held-out", stress=f"{kind}@{levels}")
        on_grid = grid.table("breaking_points").level.iloc[0]
        print(f"{kind}: {found.level:.2f} dB in {found.tried:g}, grid {on_grid:.2f} dB", flush=True)


def against_random(data: Path, model: str, seeds: int) -> None:
    shared = {"data": data, "trials": data / "trials.txt", "model": model, "side": "test"}
    # MP3 takes a fifth of Opus's time to encode. The budget is too small to try every chain.
    shared |= {"stress": [kind.replace("opus", "mp3") for kind in DEFAULT_KINDS], "budget": 90}
    for seed in range(seeds):
        for optimiser in ("tpe", "random"):
            run = search(**shared, seed=seed, optimiser=optimiser)
            print(f"\nseed {seed}, {optimiser}")
            print(*(line for lines in run.info["verdicts"].values() for line in lines), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["planted", "none", "bisection", "random"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--model", default="tdnn-small")
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    if args.what == "planted":
        planted(range(args.seeds))
    elif args.what == "none":
        without_weakness(range(args.seeds))
    elif args.data is None:
        parser.error("name the data")
    elif args.what == "bisection":
        bisection(args.data, args.model)
    else:
        against_random(args.data, args.model, args.seeds)


if __name__ == "__main__":
    main()
