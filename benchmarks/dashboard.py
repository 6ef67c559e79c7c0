"""The size of a page with 10 systems and 60 conditions, and how soon each view is usable.

    python benchmarks/dashboard.py OUT_DIR

Needs the `test` extra and `chromium` on PATH. The models are cheap spectra, so this takes minutes.
"""

import shutil
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import robustbench_spk

NOISES = ("white", "pink", "brown", "fan", "hum", "traffic", "speech-shaped", "impulsive", "talker")
STRESS = [*(f"noise:{kind}" for kind in NOISES), "reverb:room"]  # 9 x 6 + 5, and clean.

# The view is there, and so is its first figure if it has any.
USABLE = """() => document.querySelector("main .card")
    && (!document.querySelector(".plot") || document.querySelector(".main-svg"))"""


def spectrum(size: int, samples: np.ndarray) -> np.ndarray:
    frames = samples[: len(samples) // size * size].reshape(-1, size) * np.hanning(size)
    levels = np.log(np.square(np.abs(np.fft.rfft(frames))).mean(axis=0) + 1e-12)
    return levels - levels.mean()


def main() -> None:
    out = Path(sys.argv[1]).absolute()
    if not (out / "run.json").exists():
        models = {f"spectrum-{size}": partial(spectrum, size) for size in (16, 24, 32, 48, 64)}
        robustbench_spk.evaluate(
            data="demo:test",
            train="demo:train",
            model=models,
            backend=["cosine", "plda"],
            stress=STRESS,
            max_trials=10_000,
            identify="0.7",
            listen=True,
            out=out,
        )
    robustbench_spk.write_report([out], out / "dashboard.html")
    metrics = robustbench_spk.load_run(out).metrics
    size = (out / "dashboard.html").stat().st_size / 1e6
    print(
        f"{metrics.system.nunique()} systems, {metrics.condition.nunique()} conditions: "
        f"{size:.1f} MB"
    )
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        address = (out / "dashboard.html").as_uri()
        page.goto(address)
        for link in page.locator("nav a").evaluate_all("tabs => tabs.map(tab => tab.hash)"):
            page.goto("about:blank")
            started = time.perf_counter()
            page.goto(address + link)
            page.wait_for_function(USABLE)
            seconds = time.perf_counter() - started
            print(f"{link.removeprefix('#view=')}: usable {seconds:.1f} s after opening the file")


if __name__ == "__main__":
    main()
