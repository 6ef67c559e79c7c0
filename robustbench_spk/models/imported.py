"""Models that live elsewhere: their embeddings or scores for the audio that `perturb` wrote.

`perturb` records a content key for every clip that it writes. Results are looked up under that
key, so those made from other audio, another seed or another level cannot be mistaken for ours.
"""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from pydantic import Field, InstanceOf

from robustbench_spk.backends.base import Backend, Scores
from robustbench_spk.core.errors import UserError, existing
from robustbench_spk.core.fingerprints import (
    array_fingerprint,
    check_unchanged,
    file_fingerprints,
    fingerprint,
)
from robustbench_spk.core.parts import Items, State
from robustbench_spk.core.records import AudioRef, Clip, Corpus, Floats, Indices
from robustbench_spk.data.embedding_files import read_embeddings
from robustbench_spk.data.kaldi import as_key
from robustbench_spk.data.pair_files import PairList
from robustbench_spk.data.score_files import joined, read_scored_pairs
from robustbench_spk.data.trial_lists import ClipFinder
from robustbench_spk.frontends.base import Extract, FrontEnd, Runtime
from robustbench_spk.models.model import Model
from robustbench_spk.models.sources import Sourced
from robustbench_spk.results.audio_index import INDEX, AudioIndex


class ImportedFiles(FrontEnd):
    """`DIR/NAME`: the file NAME in each folder that `perturb` wrote under DIR.

    As a front end, it looks each clip up in `features`, by the key of its audio.
    """

    cacheable = False
    listens = False

    def __init__(self, source: str) -> None:
        self.source, name = source, Path(source).name
        folder = existing(Path(source).parent, "folder written by `perturb`").absolute()
        everywhere = [index.with_name(name) for index in sorted(folder.glob(f"*/{INDEX}"))]
        self.digests = file_fingerprints(file for file in everywhere if file.is_file())
        if not self.digests:
            raise UserError(
                f"No condition's folder under '{folder}' holds '{name}'. Write the audio with "
                f"`perturb --out {folder}`, and save your results under that name in each folder."
            )
        self.indexes = {file: AudioIndex.read(file.parent) for file in everywhere}
        self.features: dict[str, Floats] = {}
        self._stored_key: dict[str, str] = {}

    @property
    def keys(self) -> Collection[str]:
        """The audio that there are results for."""
        return self.features.keys()

    def adopt(self, key: str, older_keys: Sequence[str]) -> bool:
        """From now on, find this audio's result under an older key, if one of them is here."""
        for older in older_keys:
            if older in self.keys:
                self._stored_key[key] = older
        return key in self._stored_key

    def lacking(self, clips: Sequence[int], keys: Sequence[str]) -> list[int]:
        """Those of the clips, with these keys, that have no result here."""
        pairs = zip(clips, keys, strict=True)
        return [clip for clip, key in pairs if self._stored_key.get(key, key) not in self.keys]

    def load(self, runtime: Runtime) -> Extract:
        return lambda batch: [self.features[self._stored_key.get(key, key)] for key in batch.keys]


class ScoreLookup(Backend):
    """Reads each trial's score from the file whose number, from 1, is its test clip's feature."""

    looks_up = True
    imported: InstanceOf[ImportedFiles] = Field(exclude=True)

    def enrol(self, state: State, enrolments: Items) -> list[str]:
        return list(enrolments.names)

    def score(
        self, state: State, models: list[str], tests: Items, enrol: Indices, test: Indices
    ) -> Scores:
        file, digest = list(self.imported.digests.items())[int(tests.rows[0][0, 0]) - 1]
        originals = self.imported.indexes[file].originals.items()
        finder = ClipFinder(Corpus("", tuple(Clip(i, AudioRef(Path(p)), "") for i, p in originals)))

        def clip_of(name: str) -> object:
            return name if (found := finder.find(name)) is None else found

        trials = PairList(models, list(tests.names), enrol, test, np.empty(0))
        scores = joined(file, read_scored_pairs(file), trials, clip_of)
        check_unchanged({file: digest})
        return {"score": scores}


def imported_files(model: Model) -> ImportedFiles | None:
    """Where a model's results are looked up; None for one that runs here."""
    return model.frontend if isinstance(model.frontend, ImportedFiles) else None


class Embeddings(Sourced):
    architecture = "embeddings computed elsewhere"

    def build(self) -> Model:
        imported = ImportedFiles(self.source)
        for file in imported.digests:
            vectors = read_embeddings(file)
            for name, key in imported.indexes[file].keys.items():
                if (vector := vectors.get(name, vectors.get(as_key(name)))) is not None:
                    imported.features[key] = vector
        keys = sorted(imported.features)
        content = array_fingerprint(imported.features[key] for key in keys)
        imported.fingerprint = fingerprint("imported embeddings", keys, content)
        return Model(self.card(), imported)


class ScoreFiles(Sourced):
    architecture = "scores computed elsewhere"

    def build(self) -> Model:
        imported = ImportedFiles(self.source)
        for number, file in enumerate(imported.digests, 1):
            # Enrolment audio lies in a folder of its own, which needs no score file.
            beside = file.parent.with_name(f"{file.parent.name}.enrol") / file.name
            for index in filter(None, map(imported.indexes.get, (file, beside))):
                for key in index.keys.values():
                    imported.features.setdefault(key, np.full((1, 1), float(number)))
        by_audio = [
            (sorted(imported.indexes[f].keys.values()), d) for f, d in imported.digests.items()
        ]
        imported.fingerprint = fingerprint("imported scores", sorted(by_audio))
        imported.embeds = False
        return Model(self.card(), imported, ScoreLookup(imported=imported), "imported")
