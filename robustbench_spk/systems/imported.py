"""Models that live elsewhere: their embeddings or scores for the audio that `perturb` wrote.

`perturb` records a content key for every clip that it writes. Results are looked up under that
key, so those made from other audio, another seed or another level cannot be mistaken for ours.
"""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from robustbench_spk.backends.base import Backend, Scores
from robustbench_spk.core.errors import UserError, existing
from robustbench_spk.core.fingerprints import array_fingerprint, file_fingerprint, fingerprint
from robustbench_spk.core.parts import Items, State
from robustbench_spk.core.records import AudioRef, Clip, Corpus, Floats, Indices
from robustbench_spk.data.embedding_files import read_embeddings
from robustbench_spk.data.kaldi import as_key
from robustbench_spk.data.pair_files import Pairs
from robustbench_spk.data.score_files import read_scores
from robustbench_spk.data.trial_lists import ClipFinder
from robustbench_spk.frontends.base import Extract, FrontEnd, Runtime
from robustbench_spk.systems.kinds import Sourced
from robustbench_spk.systems.model import Model

INDEX, INDEX_FORMAT = "audio-keys.json", 1


def _files(source: str) -> list[Path]:
    """`DIR/NAME` stands for the file NAME in each folder that `perturb` wrote under DIR."""
    folder = existing(Path(source).parent, "folder written by `perturb`")
    files = [index.with_name(Path(source).name) for index in sorted(folder.glob(f"*/{INDEX}"))]
    if not any(file.is_file() for file in files):
        raise UserError(
            f"No condition's folder under '{folder}' holds '{Path(source).name}'. Write the audio "
            f"with `perturb --out {folder}`, and save your results under that name in each folder."
        )
    return [file.absolute() for file in files if file.is_file()]


def _index(file: Path) -> dict[str, dict[str, str]]:
    """By clip id: the content key under "keys", the original file under "originals"."""
    index = json.loads(file.with_name(INDEX).read_bytes())
    if index["format"] != INDEX_FORMAT:
        raise UserError(f"'{file.parent}' was written by a later release. Upgrade robustbench-spk.")
    return index


class _Lookup(FrontEnd):
    cacheable = False
    listens = False

    def __init__(self, source: str, rows: dict[str, Floats], content: object, embeds: bool) -> None:
        self._source, self._rows, self.embeds = source, rows, embeds
        self.fingerprint = fingerprint("lookup", content)

    def check_coverage(self, versions: Mapping[str, str]) -> None:
        if missing := [text for key, text in versions.items() if key not in self._rows]:
            raise UserError(
                f"'{self._source}' has no result for {len(missing)} clips, first {missing[0]}. Run "
                "`perturb` with the same data, --stress, --seed and --side, and process every clip."
            )

    def load(self, runtime: Runtime) -> Extract:
        return lambda batch: [self._rows[key] for key in batch.keys]


class Embeddings(Sourced):
    architecture = "embeddings computed elsewhere"

    def frontend(self) -> FrontEnd:
        rows: dict[str, Floats] = {}
        for file in _files(self.source):
            vectors = read_embeddings(file)
            for name, key in _index(file)["keys"].items():
                if (vector := vectors.get(name, vectors.get(as_key(name)))) is not None:
                    rows[key] = vector
        content = array_fingerprint(rows[key] for key in sorted(rows))
        return _Lookup(self.source, rows, [sorted(rows), content], embeds=True)


class _ScoresFromFiles(Backend):
    """A test item's one feature is the number, from 1, of the file that holds its scores."""

    files: tuple[Path, ...]
    digests: tuple[str, ...]

    @property
    def fingerprint(self) -> str:
        return fingerprint("score files", self.digests)

    def enrol(self, state: State, enrolments: Items) -> list[str]:
        return list(enrolments.names)

    def score(
        self, state: State, models: list[str], tests: Items, enrol: Indices, test: Indices
    ) -> Scores:
        file = self.files[int(tests.rows[0][0, 0]) - 1]
        originals = _index(file)["originals"].items()
        finder = ClipFinder(Corpus("", tuple(Clip(i, AudioRef(Path(p)), "") for i, p in originals)))

        def clip_of(name: str) -> object:
            return name if (found := finder.find(name)) is None else found

        trials = Pairs(models, list(tests.names), enrol, test, np.empty(0))
        return {"score": read_scores(file, trials, clip_of)}


class ScoreFiles(Sourced):
    architecture = "scores computed elsewhere"

    def frontend(self) -> FrontEnd:
        rows: dict[str, Floats] = {}
        for number, folder in enumerate(self._folders(), 1):
            rows |= dict.fromkeys(_index(folder)["keys"].values(), np.array([[float(number)]]))
        return _Lookup(self.source, rows, sorted(rows), embeds=False)

    def _folders(self) -> list[Path]:
        """Folders with a score file first; then those of enrolment audio, which need none."""
        files = _files(self.source)
        beside = [file.parent.with_name(f"{file.parent.name}.enrol") / INDEX for file in files]
        return [*files, *(index for index in beside if index.is_file())]

    def build(self) -> Model:
        files = tuple(_files(self.source))
        backend = _ScoresFromFiles(files=files, digests=tuple(map(file_fingerprint, files)))
        return Model(self.card(), self.frontend(), backend, "imported")
