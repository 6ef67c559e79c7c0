"""`perturb`: write the audio that a run would hear, as a corpus that other tools can read."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import pandas as pd

from robustbench_spk.core.errors import UserError, existing
from robustbench_spk.core.files import write_text
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.progress import cores, track
from robustbench_spk.core.records import AudioRef, Clip, Corpus, Trials
from robustbench_spk.core.store import Store
from robustbench_spk.data.corpora import NAMED
from robustbench_spk.data.kaldi import as_key
from robustbench_spk.dsp.audio import SUFFIXES, write_wav
from robustbench_spk.dsp.inspection import read_checked
from robustbench_spk.perturb.base import Audio, Resources
from robustbench_spk.perturb.suites import expand
from robustbench_spk.results import writer
from robustbench_spk.results.tables import write_csv
from robustbench_spk.runner import datasets
from robustbench_spk.runner.datasets import Dataset
from robustbench_spk.runner.study import Study
from robustbench_spk.runner.views import Hearing
from robustbench_spk.systems.conditions import Condition, build_conditions
from robustbench_spk.systems.imported import INDEX, INDEX_FORMAT

_MARKER = "perturb.json"


def perturb(study: Study, out: Path) -> pd.DataFrame:
    """Returns perturbations.csv: a row for each step applied to each file."""
    if not study.stress:
        raise UserError("No stress is named. Add one, such as --stress noise:white@10.")
    writer.check_free(out, marker=_MARKER)
    store, stress = Store.at(study.cache), expand(study.stress, study.side, study.snr_reference)
    voices = cache(lambda: datasets.babble_voices(study.babble, store, study.skip_unusable))
    resources = Resources(store, lambda: voices().corpus, "test", stress.snr_reference)
    conditions = build_conditions(stress.specs, resources, stress.side == "both")
    if shift := next((condition for condition in conditions if condition.selection), None):
        raise UserError(f"'{shift.name}' selects trials and changes no audio. Use it with `run`.")
    skip, is_corpus = study.skip_unusable, (loose := _loose_files(study.data)) is None
    if loose:
        data, trials = datasets.checked(loose, store, skip), None
    else:
        data, trials = datasets.evaluation_set(study.data, study.trials, study.enrol, store, skip)
    if voices.cache_info().currsize:
        datasets.refuse_overlap(voices(), data, "babble and test", "Name others with --babble.")
    folders = _folders(conditions if is_corpus else conditions[1:], study.seed)
    files = _file_names(data.corpus)
    identity = fingerprint(data.fingerprint, {name: h.identity for name, h in folders.items()})
    with (
        writer.claimed(out, identity, _MARKER),
        ThreadPoolExecutor(study.workers or cores()) as pool,
    ):
        for hearing in folders.values():
            hearing.chain.prepare()

        def write(clip: Clip, digest: str) -> list[dict]:
            audio, rows = Audio.clean(*read_checked(clip.audio, digest), clip.speaker), []
            for folder, hearing in folders.items():
                samples, steps = hearing.hear(audio, clip.id)
                write_wav(out / (path := f"{folder}/{files[clip.id]}"), samples)
                about = {
                    "path": path,
                    "id": clip.id,
                    "condition": hearing.chain.name,
                    "side": hearing.side,
                }
                rows += [about | step | {"note": hearing.chain.note} for step in steps]
            return rows

        try:
            written = track(
                pool.map(write, data.corpus.clips, data.digests), "Degrading", len(files)
            )
            table = pd.DataFrame([row for rows in written for row in rows])
        finally:
            pool.shutdown(cancel_futures=True)
        for folder, hearing in folders.items() if is_corpus else ():
            _describe(out / folder, data, hearing, files)
        if trials:
            _write_trials(out, data.corpus, trials, mapped=bool(study.enrol))
        write_csv(out / "perturbations.csv", table)
        writer.write_manifest(
            out, {"finished": True, "hashes": {"study": identity}, "seed": study.seed}, _MARKER
        )
    return table


def _loose_files(source: str) -> Corpus | None:
    """One audio file or a flat folder of them, as clips of no known speaker."""
    if source.startswith(NAMED):
        return None
    path = existing(source, "audio or data")
    entries = [p for p in path.iterdir() if p.name[0] != "."] if path.is_dir() else [path]
    sounds = [entry for entry in entries if entry.suffix.lower() in SUFFIXES]
    if not sounds or any(
        e.is_dir() or e.name.startswith(("manifest.", "wav.scp")) for e in entries
    ):
        return None
    return Corpus(path.name, tuple(Clip(sound.name, AudioRef(sound), "") for sound in sounds))


def _safe(text: str) -> str:
    return re.sub(r"[^\w.+=-]+", "_", text).strip(".")[:120] or "_"


def _distinct(names: dict[str, str]) -> dict[str, str]:
    """Names that clash, even only in letter case, get a hash of their key."""
    uses = Counter(name.casefold() for name in names.values())
    return {
        k: n if uses[n.casefold()] == 1 else f"{n}-{fingerprint(k)[:8]}" for k, n in names.items()
    }


def _folders(conditions: Sequence[Condition], seed: int) -> dict[str, Hearing]:
    names, folders = _distinct({c.name: _safe(c.name) for c in conditions}), {}
    for condition in conditions:
        folders[names[condition.name]] = Hearing(condition.test, seed, "test")
        if condition.enrol.steps:
            folders[f"{names[condition.name]}.enrol"] = Hearing(condition.enrol, seed, "enrol")
    return folders


def _file_names(corpus: Corpus) -> dict[str, str]:
    def stem(name: str) -> str:
        suffix = Path(name).suffix
        bare = name.removesuffix(suffix) if suffix.lower() in SUFFIXES else name
        return "/".join(_safe(part) for part in bare.split("/") if part)

    return {
        name: f"{path}.wav"
        for name, path in _distinct({c.id: stem(c.id) for c in corpus.clips}).items()
    }


def _describe(folder: Path, data: Dataset, hearing: Hearing, files: dict[str, str]) -> None:
    clips = data.corpus.clips
    labels = [{k: v for k, v in clip.labels.items() if k != "duration"} for clip in clips]
    rows = [
        {"id": c.id, "path": files[c.id], "speaker": c.speaker} | own
        for c, own in zip(clips, labels, strict=True)
    ]
    write_csv(folder / "manifest.csv", pd.DataFrame(rows))
    utterances = defaultdict(list)
    for clip in clips:
        utterances[clip.speaker].append(as_key(clip.id))
    tables = {
        "wav.scp": {clip.id: str((folder / files[clip.id]).absolute()) for clip in clips},
        "utt2spk": {clip.id: as_key(clip.speaker) for clip in clips},
        "spk2utt": {speaker: " ".join(sorted(own)) for speaker, own in utterances.items()},
    }
    if all(clip.label("gender") in ("m", "f") for clip in clips):
        tables["spk2gender"] = {clip.speaker: clip.label("gender") for clip in clips}
    for name, table in tables.items():
        write_text(folder / name, "".join(sorted(f"{as_key(k)} {v}\n" for k, v in table.items())))
    index = {
        "format": INDEX_FORMAT,
        "keys": {
            clip.id: hearing.key(clip.id, d) for clip, d in zip(clips, data.digests, strict=True)
        },
        "originals": {clip.id: "/".join(clip.audio.path.parts[-4:]) for clip in clips},
    }
    write_text(folder / INDEX, json.dumps(index))


def _write_trials(out: Path, corpus: Corpus, trials: Trials, mapped: bool) -> None:
    """Kaldi's trial format, with clips named by id; enrolments from a map keep their name."""
    ids = [as_key(clip.id) for clip in corpus.clips]
    enrolments = list(zip(trials.enrol_names, trials.enrol_clips, strict=True))
    names = [as_key(name) if mapped else ids[clips[0]] for name, clips in enrolments]
    if mapped:
        members = (" ".join([as_key(name), *(ids[c] for c in clips)]) for name, clips in enrolments)
        write_text(out / "enrol.txt", "\n".join(members) + "\n")
    lines = zip(trials.enrol, trials.test_clips[trials.test], trials.target, strict=True)
    write_text(
        out / "trials.txt",
        "".join(f"{names[e]} {ids[t]} {'' if same else 'non'}target\n" for e, t, same in lines),
    )
