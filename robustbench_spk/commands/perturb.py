"""`perturb`: write the audio that a run would hear, as a corpus that other tools can read."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pandas as pd

from robustbench_spk.conditions.conditions import CLEAN, Condition
from robustbench_spk.core.errors import UserError, existing
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.progress import cores, notice, track
from robustbench_spk.core.records import AudioRef, Clip, Corpus, Trials
from robustbench_spk.core.spelling import printable
from robustbench_spk.core.store import Store
from robustbench_spk.data import folder_metadata
from robustbench_spk.data.corpora import NAMED
from robustbench_spk.data.dataset import Dataset
from robustbench_spk.dsp.audio import SUFFIXES, write_pcm16, write_wav
from robustbench_spk.extraction.versions import Degradation, clean_audio
from robustbench_spk.perturb.spec import refuse_trial_terms
from robustbench_spk.results import corpus_folder, writer
from robustbench_spk.results.audio_index import PERTURB_FORMAT, PERTURB_MARKER
from robustbench_spk.results.builder import Row
from robustbench_spk.results.csv_files import write_csv
from robustbench_spk.study import checks, datasets, resolve
from robustbench_spk.study.sample import TEST, Sampler
from robustbench_spk.study.stress import StudyStress
from robustbench_spk.study.study import Study

_COLUMNS = ["path", "id", "condition", "side", "repeat", "step", "note"]

Folders = dict[str, Degradation]
"""The audio to write, by the name of its folder."""


def perturb(study: Study) -> pd.DataFrame:
    """Returns perturbations.csv: a row for each step applied to each file."""
    if not study.stress:
        raise UserError("No stress is named. Add one, such as --stress noise:white@10.")
    if not study.out:
        raise UserError("No folder is named. Add --out DIR.")
    out, store = Path(study.out).expanduser(), Store.at(study.cache)
    checks.check_options(study)
    writer.check_free(out, marker=PERTURB_MARKER)
    stress = StudyStress(study, store)
    refuse_trial_terms(stress.expanded.specs)
    loose, trials, sampler = _loose_files(study.data), {}, Sampler(study)
    if loose:
        # A loose file needs no clean copy, unless that is all that is asked for.
        data = datasets.usable(study, sampler.sample(TEST, loose)[0])
        conditions = stress.conditions[1:] or [CLEAN]
    else:
        data, listed = resolve.judged_set(study, sampler)
        conditions = stress.conditions
        with suppress(UserError):  # A corpus that gives no trials can still be degraded.
            trials[""] = data, resolve.verification(study, data, listed).trials
    stress.refuse_own_audio(data, "test", conditions)
    wanted = {data: _folders(conditions, study)}
    if dev := resolve.development(study, sampler):
        datasets.refuse_overlap(dev.data, data, "development and test", "Keep the two apart.")
        on_clean = study.threshold_on.lower() == CLEAN.name
        if not on_clean:
            stress.refuse_own_audio(dev.data, "development", conditions)
        wanted[dev.data] = _folders([CLEAN] if on_clean else conditions, study, ".dev")
        trials["dev-"] = dev.data, dev.trials
    for taken in sampler.taken.values():
        notice(taken.caveat)
    return _write(out, wanted, trials, study, as_corpus=not loose)


def _write(
    out: Path,
    wanted: dict[Dataset, Folders],
    trials: dict[str, tuple[Dataset, Trials]],
    study: Study,
    as_corpus: bool,
) -> pd.DataFrame:
    audio = [
        [
            data.fingerprint,
            data.labels_fingerprint,
            {name: d.identity for name, d in folders.items()},
        ]
        for data, folders in wanted.items()
    ]
    lists = {
        prefix: [own.enrol_names, own.order_fingerprint] for prefix, (_, own) in trials.items()
    }
    key, rows = fingerprint(PERTURB_FORMAT, audio, lists), []
    # Every file is replaced whole, by one with the same bytes, so nothing needs staging.
    with writer.claimed(out, key, PERTURB_MARKER, PERTURB_FORMAT):
        for data, folders in wanted.items():
            files = corpus_folder.file_names(data.corpus)
            drawn, gains = _write_audio(out, data, folders, files, study.workers, as_corpus)
            rows += drawn
            for name, degradation in folders.items() if as_corpus else ():
                clips = zip(data.corpus.clips, data.digests, strict=True)
                keys = {clip.id: degradation.key(clip.id, digest) for clip, digest in clips}
                corpus_folder.describe(out / name, data.corpus, files, keys)
                corpus_folder.write_kaldi(out / name, data.corpus, files, gains[name])
        for prefix, (data, own) in trials.items():
            mapped = bool(study.dev_enrol if prefix else study.enrol) or study.enrol_sizes[0] > 1
            corpus_folder.write_trials(out, prefix, data.corpus, own, mapped)
        table = pd.DataFrame(rows) if rows else pd.DataFrame(columns=_COLUMNS)
        write_csv(out / "perturbations.csv", table)
        info = {
            "format": PERTURB_FORMAT,
            "finished": True,
            "hashes": {"study": key},
            "seed": study.seed,
            "max_clips": study.max_clips,
        }
        writer.write_marker(out / PERTURB_MARKER, info)
    return table


def _write_audio(
    out: Path,
    data: Dataset,
    folders: Folders,
    files: dict[str, str],
    workers: int | None,
    for_kaldi: bool,
) -> tuple[list[Row], dict[str, dict[str, float]]]:
    """What was drawn, and by folder and clip the gain of the 16-bit copy that Kaldi reads."""
    gains: dict[str, dict[str, float]] = {folder: {} for folder in folders}

    def write(clip: int) -> list[Row]:
        audio, name, rows = clean_audio(data, clip), data.corpus.clips[clip].id, []
        for folder, degradation in folders.items():
            samples, steps = degradation.apply(audio, name)
            write_wav(out / folder / files[name], samples)
            if for_kaldi:
                copy = corpus_folder.pcm16_folder(out / folder) / files[name]
                gains[folder][name] = write_pcm16(copy, samples)
            chain, path = degradation.chain, f"{folder}/{files[name]}"
            about: Row = {"path": path, "id": name, "condition": chain.name}
            about |= {"side": degradation.side, "repeat": degradation.repeat}
            rows += [{**about, **step, "note": chain.note} for step in steps]
        return rows

    for degradation in folders.values():
        degradation.chain.prepare()
    pool = ThreadPoolExecutor(workers or cores())
    try:
        written = track(pool.map(write, range(len(files))), "Degrading", len(files))
        return [row for rows in written for row in rows], gains
    finally:
        pool.shutdown(cancel_futures=True)


def _loose_files(source: object) -> Corpus | None:
    """One audio file or a flat folder of them, as clips of no known speaker."""
    if not isinstance(source, str) or source.startswith(NAMED):
        return None
    path = existing(source, "audio or data")
    entries = [p for p in path.iterdir() if p.name[0] != "."] if path.is_dir() else [path]
    sounds = [entry for entry in entries if entry.suffix.lower() in SUFFIXES]
    described = any(e.is_dir() or e.name.startswith(("manifest.", "wav.scp")) for e in entries)
    described |= any(
        e.name in folder_metadata.NAMES and folder_metadata.is_manifest(e) for e in entries
    )
    if described or not sounds:
        return None
    clips = (Clip(printable(sound.name), AudioRef(sound), "") for sound in sounds)
    return Corpus(printable(path.name), tuple(clips))


def _folders(conditions: Sequence[Condition], study: Study, ending: str = "") -> Folders:
    names, folders = corpus_folder.folder_names([c.name for c in conditions]), {}
    for condition in conditions:
        for repeat in range(1 if condition.test.deterministic else study.repeats):
            name = names[condition.name] + (f".repeat{repeat}" if repeat else "") + ending
            folders[name] = Degradation(condition.test, study.seed, "test", repeat)
            if condition.enrol.steps:
                folders[f"{name}.enrol"] = Degradation(condition.enrol, study.seed, "enrol", repeat)
    return folders
