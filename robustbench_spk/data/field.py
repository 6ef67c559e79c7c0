"""Read recordings from a deployment, whose speakers may be unknown."""

import os
from dataclasses import replace
from pathlib import Path

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.records import Clip, Corpus
from robustbench_spk.data.corpora import load_corpus
from robustbench_spk.data.inline import InlineManifest
from robustbench_spk.data.rows import NO_VALUE, UNKNOWN_SPEAKER
from robustbench_spk.data.trees import FOLDER_AS_SPEAKER


def read_field(source: str | InlineManifest, cache: Path) -> tuple[Corpus, bool, str]:
    """The recordings, whether all have speakers, and any caveat on how those were found.

    A session or a file stands for a speaker that is unknown.
    """
    corpus = load_corpus(source, cache, needs_speakers=False)
    unknown = [
        bool(alone) or clip.speaker.lower() in (UNKNOWN_SPEAKER, *NO_VALUE)
        for clip, alone in zip(corpus.clips, corpus.unlabelled, strict=True)
    ]
    root = os.path.commonpath([clip.audio.path.parent for clip in corpus.clips])

    def named(clip: Clip) -> Clip:
        origin = clip.label("session") or clip.audio.path.relative_to(root).as_posix()
        return replace(clip, speaker=f"unknown, in {origin}")

    clips = [named(c) if lacks else c for c, lacks in zip(corpus.clips, unknown, strict=True)]
    if len({clip.speaker for clip in clips}) < 2:
        raise UserError(f"'{corpus.name}' needs recordings of two or more speakers.")
    return Corpus(corpus.name, tuple(clips)), not any(unknown), _caveat(corpus, sum(unknown))


def _caveat(corpus: Corpus, n_unknown: int) -> str:
    if 0 < n_unknown < len(corpus.clips):
        return (
            f"{n_unknown:,} of the field's {len(corpus.clips):,} clips have no speaker, so its "
            "misses and its EER are not measured. Name their speakers, or leave them out."
        )
    if not n_unknown and corpus.clips[0].label(FOLDER_AS_SPEAKER):
        return (
            f"Each of the field's {len(corpus.speakers):,} folders, such as "
            f"'{corpus.speakers[0]}', is taken as one speaker. If a folder holds several people, "
            "the field's misses and EER are false: give --field a file that lists the recordings, "
            "one on each line."
        )
    return ""
