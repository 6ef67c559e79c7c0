"""Tell which kind of corpus a path holds, and read it."""

from pathlib import Path

from robustbench_spk.core.errors import UserError, existing, some
from robustbench_spk.core.files import bundled
from robustbench_spk.core.records import Corpus
from robustbench_spk.data import folder_metadata
from robustbench_spk.data.downloads import librispeech
from robustbench_spk.data.inline import InlineManifest
from robustbench_spk.data.kaldi import read_kaldi
from robustbench_spk.data.lhotse import is_lhotse, read_lhotse
from robustbench_spk.data.manifest import read_manifest
from robustbench_spk.data.text_tables import manifest_content
from robustbench_spk.data.trees import read_tree
from robustbench_spk.dsp.audio import SUFFIXES

NAMED = ("librispeech:", "demo:")
_OWN_MANIFESTS = ("manifest.csv", "manifest.tsv", "manifest.jsonl", "validated.tsv")
_OTHER_MANIFESTS = ("*cuts*.json*", "*supervisions*.json*", "*/validated.tsv")


def load_corpus(source: str | Path | InlineManifest, cache: Path) -> Corpus:
    """The corpus that a path, a name or a data frame holds. `cache` is where downloads go."""
    if isinstance(source, InlineManifest):
        return Corpus("data frame", read_manifest(source.folder / "data frame", source.text).clips)
    kind, _, name = str(source).partition(":")
    if kind == "librispeech" and name:
        return Corpus(str(source), read_tree(librispeech(name, cache)).clips)
    if kind == "demo" and name:
        return Corpus(str(source), load_corpus(bundled("assets") / "demo" / name, cache).clips)
    path = existing(source, "data")
    if path.is_dir():
        return _read_folder(path, cache)
    if path.name in ("wav.scp", "utt2spk"):
        return read_kaldi(path.parent)
    if path.name in ("SPEAKERS.TXT", "vox1_meta.csv", "vox2_meta.csv"):
        return read_tree(path.parent)
    if path.suffix.lower() in SUFFIXES:
        raise UserError(f"'{path}' is one audio file. Name a manifest or a folder of speakers.")
    text = manifest_content(path)
    return read_lhotse(path) if is_lhotse(path, text) else read_manifest(path, text)


def _read_folder(folder: Path, cache: Path) -> Corpus:
    for name in _OWN_MANIFESTS:
        if (folder / name).is_file():
            return load_corpus(folder / name, cache)
    if (folder / "wav.scp").is_file():
        return read_kaldi(folder)
    for name in folder_metadata.NAMES:
        if (folder / name).is_file():
            return folder_metadata.read_described_folder(folder / name)
    kinds = (sorted(folder.glob(pattern)) for pattern in _OTHER_MANIFESTS)
    found = next(filter(None, kinds), None) or folder_metadata.manifests_below(folder)
    if len(found) > 1:
        names = some([path.relative_to(folder) for path in found])
        raise UserError(f"'{folder}' holds several manifests: {names}. Name one.")
    if found:
        return load_corpus(found[0], cache)
    folder_metadata.mention_unread_manifests(folder)
    return read_tree(folder)
