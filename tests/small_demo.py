"""A part of the bundled speech, so that what the manual and the examples print runs quickly."""

import pandas as pd

from robustbench_spk.core.files import bundled


def write(folder):
    """A folder to stand in for `assets`: 20 speakers of each set, with five clips each."""
    for name in ("test", "train"):
        source, target = (root / "demo" / name for root in (bundled("assets"), folder))
        clips = pd.read_csv(source / "manifest.csv")
        clips = clips[clips.speaker.isin(clips.speaker.unique()[:20])]
        if name == "test":
            clips = clips.iloc[::2]  # Half of each speaker's ten, in all three languages.
        target.mkdir(parents=True)
        clips["path"] = [source / path for path in clips.path]
        clips.to_csv(target / "manifest.csv", index=False)
    return folder
