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


@pytest.mark.parametrize("blank", ["", "unknown", "N/A", "?"])
def test_a_word_for_no_speaker_is_not_one_speaker(blank, tmp_path):
    speakers = ["ann", "ann", blank, blank]
    lines = ["path,speaker", *map(",".join, zip(NAMES, speakers, strict=True))]
    corpus, labelled, caveat = read(recorded(tmp_path, NAMES), lines)
    assert not labelled and len(corpus.speakers) == 3
    assert "2 of the field's 4 clips have no speaker" in caveat


@pytest.mark.parametrize(
    "folders",
    [
        ("2026-03-01", "2026-03-02"),
        ("calls_20260301", "calls_20260302"),
        ("01.03.2026", "02.03.2026"),
        ("2026/03/01", "2026/03/02"),
        ("2026/03/31", "2026/04/01"),
        ("2025/12", "2026/01"),
        ("day1", "Day 2", "other"),
        ("Monday", "tue"),
        ("March 2026", "2026-apr"),
    ],
)
def test_folders_that_are_dates_are_no_speakers(folders, tmp_path):
    recorded(tmp_path, [f"{folder}/{call}.wav" for folder in folders for call in "xy"])
    corpus, labelled, _ = read_field(str(tmp_path), tmp_path)
    assert not labelled and len(corpus.speakers) == 2 * len(folders)


def test_a_folder_for_each_call_names_no_speaker(tmp_path):
    recorded(tmp_path, [f"call-{number}/audio.wav" for number in range(3)])
    assert not read_field(str(tmp_path), tmp_path)[1]


@pytest.mark.parametrize(
    "folders", [("ann", "may"), ("1089", "2026"), ("ann/2026-03-01", "bob/2026-03-01")]
)
def test_other_folders_are_speakers_and_a_caveat_says_so(folders, tmp_path):
    recorded(tmp_path, [f"{folder}/{call}.wav" for folder in folders for call in "xy"])
    corpus, labelled, caveat = read_field(str(tmp_path), tmp_path)
    assert labelled and corpus.speakers == [folder.split("/")[0] for folder in folders]
    assert f"'{corpus.speakers[0]}', is taken as one speaker" in caveat
