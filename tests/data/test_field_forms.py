"""The manifests and folders of field recordings, as people make them."""

import json

import pytest
import soundfile
import toys

from robustbench_spk.data.field import read_field

NAMES = ["a/first call.wav", "a/2.wav", "b/3.wav", "b/4.wav"]


def recorded(folder, names):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, toys.voice(number, seconds=0.1), toys.RATE)
    return folder


def read(folder, lines):
    (folder / "list").write_text("\n".join(lines), "utf-8")
    return read_field(str(folder / "list"), folder)


@pytest.mark.parametrize(
    "lines",
    [
        NAMES,
        ["```csv", "path", *NAMES, "```"],
        ["```", *(json.dumps({"path": name}) for name in NAMES), "```"],
        [f"{cell}," for cell in ("path", *NAMES)],
        [f"{cell};;" for cell in ("file path", *NAMES)],
        ["file path", *NAMES],
    ],
    ids=["no header", "fenced", "fenced json", "commas", "semicolons", "spaced header"],
)
def test_a_list_of_paths(lines, tmp_path):
    corpus, labelled, *_ = read(recorded(tmp_path, NAMES), lines)
    assert {clip.audio.path for clip in corpus.clips} == {tmp_path / name for name in NAMES}
    assert not labelled and len(corpus.speakers) == 4


def test_a_list_without_a_header_may_still_name_speakers(tmp_path):
    names = NAMES[1:]
    lines = [f"speaker-{name[0]} {name}" for name in names]
    corpus, labelled, *_ = read(recorded(tmp_path, names), lines)
    assert labelled and corpus.speakers == ["speaker-a", "speaker-b"]
