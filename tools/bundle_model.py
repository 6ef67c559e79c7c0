"""Put a model that `train` made from the evaluation data into the package.

python tools/bundle_model.py TRAINED_FOLDER TRAINING_CORPUS
"""

import shutil
import sys
from pathlib import Path

from robustbench_spk.core.files import bundled
from robustbench_spk.core.store import Store
from robustbench_spk.data.corpora import load_corpus
from robustbench_spk.frontends.model_folder import DESCRIPTION, WEIGHTS, read_description
from robustbench_spk.frontends.training_record import packed, speaker_in_session

CARD = {
    "training_data": "7.7 h of speech, 2,489 speakers: LibriSpeech train-clean-100 (Panayotov et "
    "al. 2015), speechocean762 (Zhang et al. 2021) and Common Voice 6.1 (Ardila et al. 2020)",
    "licence": "CC BY 4.0",
    "augmentation": "generated noise, babble of its training speakers, simulated rooms of 0.2 to "
    "0.8 s, random equalisation and band limits, none with a test's seeds; no recorded noise, "
    "measured room or codec",
}


def bundle(trained: Path, corpus: str) -> None:
    description = read_description(trained)
    clips = load_corpus(Path(corpus), Store.at(None).folder).clips
    # Everyone's corpus meets this model, and a label such as `103` alone would match by chance.
    speakers = packed(speaker_in_session(clip) for clip in clips if clip.label("session"))
    changes = {
        "card": description.card.model_copy(update=CARD),
        "trained_on": description.trained_on.model_copy(update={"speakers": speakers}),
    }
    folder = bundled("assets") / "models" / f"{description.architecture.kind}-small"
    text = description.model_copy(update=changes).model_dump_json(indent=2)
    (folder / DESCRIPTION).write_text(text + "\n", encoding="utf-8")
    shutil.copyfile(trained / WEIGHTS, folder / WEIGHTS)


if __name__ == "__main__":
    bundle(Path(sys.argv[1]), sys.argv[2])
