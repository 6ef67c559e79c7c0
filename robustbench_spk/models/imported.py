"""Models that live elsewhere: their embeddings or scores for the audio that `perturb` wrote.

`perturb` records a content key for every clip that it writes. Results are looked up under that
key, so those made from other audio, another seed or another level cannot be mistaken for ours.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from robustbench_spk.core.errors import UserError, existing
from robustbench_spk.core.fingerprints import (
    array_fingerprint,
    check_unchanged,
    file_fingerprints,
    fingerprint,
)
from robustbench_spk.core.records import AudioRef, Clip, Corpus, Floats, Trials
from robustbench_spk.data.embedding_files import read_embeddings
from robustbench_spk.data.kaldi import as_key
from robustbench_spk.data.pair_files import PairList
from robustbench_spk.data.score_files import read_scores
from robustbench_spk.data.trial_lists import ClipFinder
from robustbench_spk.frontends.base import Extract, FrontEnd, Runtime
from robustbench_spk.models.model import Model, Subject
from robustbench_spk.models.sources import Sourced
from robustbench_spk.results.audio_index import INDEX, AudioIndex


class ImportedFiles:
    """`DIR/NAME`: the file NAME in each folder that `perturb` wrote under DIR."""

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
        self.keys: set[str] = set()
        """The audio that there are results for."""
        self._stored_key: dict[str, str] = {}

    def adopt(self, key: str, older_keys: Sequence[str]) -> bool:
        """From now on, find this audio's result under an older key, if one of them is here."""
        for older in older_keys:
            if older in self.keys:
                self._stored_key[key] = older
        return key in self._stored_key

    def stored_key(self, key: str) -> str:
        return self._stored_key.get(key, key)


class ImportedEmbeddings(FrontEnd):
    """A front end that looks each clip's embedding up."""

    cacheable = False
    listens = False

    def __init__(self, imported: ImportedFiles) -> None:
        self.imported, self._vectors = imported, {}
        for file in imported.digests:
            vectors = read_embeddings(file)
            for name, key in imported.indexes[file].keys.items():
                if (vector := vectors.get(name, vectors.get(as_key(name)))) is not None:
                    self._vectors[key] = vector
        imported.keys.update(self._vectors)
        keys = sorted(self._vectors)
        content = array_fingerprint(self._vectors[key] for key in keys)
        self.fingerprint = fingerprint("imported embeddings", keys, content)

    def load(self, runtime: Runtime) -> Extract:
        return lambda batch: [self._vectors[self.imported.stored_key(key)] for key in batch.keys]


@dataclass(frozen=True, eq=False)
class ImportedScores(Subject):
    """A whole system that lives elsewhere: one score file for each condition."""

    imported: ImportedFiles

    def __post_init__(self) -> None:
        for file in self.imported.digests:
            # Enrolment audio lies in a folder of its own, which needs no score file.
            beside = file.parent.with_name(f"{file.parent.name}.enrol") / file.name
            for index in filter(None, map(self.imported.indexes.get, (file, beside))):
                self.imported.keys.update(index.keys.values())

    @property
    def fingerprint(self) -> str:
        by_audio = [
            (sorted(self.imported.indexes[file].keys.values()), digest)
            for file, digest in self.imported.digests.items()
        ]
        return fingerprint("imported scores", sorted(by_audio))

    def scores(self, trials: Trials, test_key: str) -> Floats:
        """Each trial's score, from the folder that holds the test clip with this key."""
        stored, indexes = self.imported.stored_key(test_key), self.imported.indexes
        file = next(f for f in self.imported.digests if stored in indexes[f].keys.values())
        originals = indexes[file].originals.items()
        finder = ClipFinder(Corpus("", tuple(Clip(i, AudioRef(Path(p)), "") for i, p in originals)))

        def clip_of(name: str) -> object:
            return name if (found := finder.find(name)) is None else found

        wanted = PairList(
            trials.enrol_names, trials.test_names, trials.enrol, trials.test, np.empty(0)
        )
        scores = read_scores(file, wanted, clip_of)
        check_unchanged({file: self.imported.digests[file]})
        return scores


def imported_files(model: Subject) -> ImportedFiles | None:
    """Where a model's results are looked up; None for one that runs here."""
    holder = model.frontend if isinstance(model, Model) else model
    return holder.imported if isinstance(holder, ImportedEmbeddings | ImportedScores) else None


class Embeddings(Sourced):
    architecture = "embeddings computed elsewhere"

    def build(self) -> Model:
        return Model(self.card(), ImportedEmbeddings(ImportedFiles(self.source)))


class ScoreFiles(Sourced):
    architecture = "scores computed elsewhere"

    def build(self) -> ImportedScores:
        return ImportedScores(self.card(), ImportedFiles(self.source))
