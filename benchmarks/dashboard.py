"""The size of a page with 10 systems and 60 conditions, and how soon each view is usable.

    python benchmarks/dashboard.py OUT_DIR

Needs the `test` extra and `chromium` on PATH. The run is made once, and a later call only builds
its page again. Its models are cheap spectra and its trials few: the page's size depends on neither.
"""

import shutil
import statistics
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Page, sync_playwright

import robustbench_spk
from robustbench_spk.core.files import bundled

NOISES = ("white", "pink", "brown", "fan", "hum", "traffic", "speech-shaped", "impulsive", "talker")
STRESS = [*(f"noise:{kind}" for kind in NOISES), "reverb:room"]  # 9 x 6 + 5, and clean.
OPENINGS = 3

# The view is there, and so is its first figure if it has any.
USABLE = """() => document.querySelector("main .card")
    && (!document.querySelector(".plot") || document.querySelector(".main-svg"))"""


def spectrum(size: int, samples: np.ndarray) -> np.ndarray:
    frames = samples[: len(samples) // size * size].reshape(-1, size) * np.hanning(size)
    levels = np.log(np.square(np.abs(np.fft.rfft(frames))).mean(axis=0) + 1e-12)
    return levels - levels.mean()


def make_run(out: Path) -> None:
    folder = bundled("assets") / "demo" / "test"
    clips = pd.read_csv(folder / "manifest.csv").iloc[::2]
    robustbench_spk.evaluate(
        data=clips.assign(path=[str(folder / path) for path in clips.path]),
        train="demo:train",
        model={f"spectrum-{size}": partial(spectrum, size) for size in (16, 24, 32, 48, 64)},
        backend=["cosine", "plda"],
        stress=STRESS,
        max_trials=2000,
        identify="0.7",
        listen=True,
        out=out,
    )


def seconds_to_open(page: Page, address: str) -> float:
    page.goto("about:blank")
    started = time.perf_counter()
    page.goto(address)
    page.wait_for_function(USABLE)
    return time.perf_counter() - started


def main() -> None:
    out = Path(sys.argv[1]).absolute()
    if not (out / "run.json").exists():
        make_run(out)
    metrics, file = robustbench_spk.load_run(out).metrics, out / "dashboard.html"
    robustbench_spk.write_report([out], file)
    print(
        f"{metrics.system.nunique()} systems, {metrics.condition.nunique()} conditions: "
        f"{file.stat().st_size / 1e6:.1f} MB"
    )
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(file.as_uri())
        for link in page.locator("nav a").evaluate_all("tabs => tabs.map(tab => tab.hash)"):
            times = [seconds_to_open(page, file.as_uri() + link) for _ in range(OPENINGS)]
            print(
                f"{link.removeprefix('#view=')}: usable after {statistics.median(times):.1f} s "
                f"({min(times):.1f} to {max(times):.1f})"
            )


if __name__ == "__main__":
    main()
