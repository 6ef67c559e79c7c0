"""Learn the BSIF filters by ICA from spectrograms of the demo's synthetic training speech.

No real speaker's audio goes in, so the filters have met no test set.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import save_file
from sklearn.decomposition import FastICA

from robustbench_spk.core.files import bundled
from robustbench_spk.data.manifest import read_manifest
from robustbench_spk.dsp.audio import read
from robustbench_spk.frontends.textures import spectrogram_image

SIZE, BITS, WINDOWS_PER_CLIP = 11, 8, 125


def main() -> None:
    rng, windows = np.random.default_rng(0), []
    for clip in read_manifest(bundled("assets") / "demo" / "train" / "manifest.csv").clips:
        every = sliding_window_view(spectrogram_image(read(clip.audio)), (SIZE, SIZE))
        rows, columns = (rng.integers(n, size=WINDOWS_PER_CLIP) for n in every.shape[:2])
        windows.append(every[rows, columns].reshape(-1, SIZE * SIZE))
    data = np.concatenate(windows, dtype=float)
    ica = FastICA(BITS, max_iter=1000, random_state=0).fit(data - data.mean(axis=1, keepdims=True))
    filters = ica.components_ / np.linalg.norm(ica.components_, axis=1, keepdims=True)
    filters = np.ascontiguousarray(filters.reshape(BITS, SIZE, SIZE))
    save_file({"filters": filters}, bundled("assets") / "models" / "bsif.safetensors")


if __name__ == "__main__":
    main()
