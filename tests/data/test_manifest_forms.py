"""One corpus in each form that a toolkit writes, and the metadata that comes with it."""

import gzip
import json
import os
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
import toys
from toys import RATE, saved, voice

from robustbench_spk import UserError, check, evaluate, write_perturbed
from robustbench_spk.core.store import Store
from robustbench_spk.data.corpora import load_corpus
from robustbench_spk.data.dataset import checked
from robustbench_spk.data.inline import InlineManifest
from robustbench_spk.data.locations import DATA_ROOT
from robustbench_spk.data.manifest import manifest_text
from robustbench_spk.data.trial_maker import make_trials
from robustbench_spk.dsp.audio import read
from robustbench_spk.metrics.detection import Roc
from robustbench_spk.study import datasets
from robustbench_spk.study.study import Study

STUDY = Study(data="")

CLIPS = [
    (f"id{10 + s:05d}", f"id{10 + s:05d}/video-{take // 2}_abc/{take:05d}.wav", s, take)
    for s in range(5)
    for take in range(4)
]


def write(path, samples, rate=RATE, subtype=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, subtype)


def clips_of(source):
    return load_corpus(source, source).clips


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    """Each form of one corpus. Where it can, a form cuts the clips out of padded files."""
    root = tmp_path_factory.mktemp("forms")
    for _, path, speaker, take in CLIPS:
        samples, junk = voice(speaker, take, 0.5), voice(99, seconds=0.25)
        write(root / "wav" / path, samples)
        write(root / "long" / path, np.r_[junk, samples, junk])
        write(root / "gaps" / path, np.r_[samples[:4000], junk, samples[4000:]])
        write(root / "calls" / path, np.c_[np.r_[junk, junk], samples])

    def lines(pattern, head=""):
        return head + "".join(pattern.format(s=s, p=p, k=p[:-4]) + "\n" for s, p, *_ in CLIPS)

    def nested(p):
        return {"file": f"{{data_root}}/long/{p}", "start": 4000, "stop": 12000}

    spans = '[["0", "0.25"], [0.5, 0.75]]'
    files = {
        "plain.csv": lines("wav/{p},{s}", "path,speaker\n"),
        "trainer.txt": lines("{s} wav/{p}"),
        "reversed.lst": lines("wav/{p}\t{s}"),
        "speechbrain.csv": lines(
            "{k},1.0,$data_root/long/{p},4000,12000,{s}", "ID,duration,wav,start,stop,spk_id\n"
        ),
        "speechbrain.json": json.dumps({p: {"wav": nested(p), "spk_id": s} for s, p, *_ in CLIPS}),
        "raw.list": lines(
            '{{"key": "{k}", "spk": "{s}", "wav": "gaps/{p}", "vad": ' + spans + "}}"
        ),
        "nemo": lines('{{"audio_filepath": "calls/{p}", "label": "{s}", "channel_selector": 1}}'),
        "calls.tsv": lines("calls/{p}\t{s}\tright", "path\tspeaker\taudio_channel\n"),
        "long/metadata.csv": lines("{p},{s},0.25,0.75", "file_name,speaker_id,start,end\n"),
        "kaldi/wav.scp": lines("{k} ../calls/{p}"),
        "kaldi/segments": lines("{k} {k} 0 0.5 1"),
        "kaldi/utt2spk": lines("{k} {s}"),
        "wespeaker/wav.scp": lines("{k} ../gaps/{p}"),
        "wespeaker/vad": lines("{k}-1 {k} 0.5 0.75\n{k}-0 {k} 0 0.25"),
        "wespeaker/utt2spk": lines("{k} {s}"),
    }
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    (root / "packed").write_bytes(gzip.compress(files["plain.csv"].encode()))
    pd.read_csv(root / "plain.csv").to_parquet(root / "table.parquet")
    names = [name for name in files if "/" not in name]
    names += ["wav", "long", "kaldi", "wespeaker", "packed", "table.parquet"]
    return [root / name for name in names]


def test_every_form_gives_the_same_clips(forms):
    for form in forms:
        for clip, (speaker, _, number, take) in zip(clips_of(form), CLIPS, strict=True):
            assert (clip.speaker, clip.label("session")) == (speaker, f"video-{take // 2}_abc"), (
                form
            )
            assert np.allclose(read(clip.audio), voice(number, take, 0.5), atol=1e-4), form


def test_every_form_gives_the_same_eer(forms):
    eers = set()
    for form in forms:
        data = datasets.usable(STUDY, datasets.read(STUDY, form))
        trials = make_trials(data.corpus, data.originals, 0, 1000)
        vectors = np.array([toys.coarse(read(clip.audio)) for clip in data.corpus.clips])
        enrolled = np.array(trials.enrol_clips)[trials.enrol, 0]
        scores = (vectors[enrolled] * vectors[trials.test_clips[trials.test]]).sum(axis=1)
        eers.add(Roc.of(scores, trials.target).eer)
    assert len(eers) == 1
    assert 0 < eers.pop() < 0.5


def test_a_data_frame_is_saved_with_its_spans_and_channels(tmp_path):
    text = 'path,speaker,vad,audio_channel\na.wav,x,"[[0,1],[2,3]]",2\nb.wav,y,,mix\n'
    frame = InlineManifest(text, tmp_path)
    assert clips_of(saved(tmp_path, manifest_text(frame))) == clips_of(frame)
    assert [(c.audio.spans, c.audio.channel, c.audio.mix) for c in clips_of(frame)] == [
        (((0, 1), (2, 3)), 1, False),
        ((), None, True),
    ]


def test_the_data_root_can_be_named(tmp_path, monkeypatch):
    monkeypatch.setenv(DATA_ROOT, str(tmp_path / "elsewhere"))
    (clip,) = clips_of(saved(tmp_path, "wav,spk_id\n{data_root}/a.wav,x\n"))
    assert (clip.id, clip.audio.path) == ("a.wav", tmp_path / "elsewhere/a.wav")


def test_sample_times_use_the_rate_of_the_file(tmp_path):
    write(tmp_path / "a.wav", np.zeros(24_000), 8000)
    (clip,) = clips_of(
        saved(tmp_path, "wav,spk_id,duration,start,stop\na.wav,x,1,8000.0,16000.0\n")
    )
    assert (clip.audio.start, clip.audio.end) == (1, 2)
    with pytest.raises(UserError, match="neither seconds nor"):  # Milliseconds.
        clips_of(saved(tmp_path, "wav,spk_id,duration,start,stop\na.wav,x,1,2000,3000\n"))
    for times in ("8,000;16,000", "8.000;16.000"):
        with pytest.raises(UserError, match="thousands separators"):
            clips_of(saved(tmp_path, f"wav;spk_id;duration;start;stop\na.wav;x;1;{times}\n"))


@pytest.mark.parametrize(
    "text", ["u1 a.wav\nu2 b.wav\n", "1 id10001/v/1.wav\n1 id10002/v/1.wav\n3 id10003/v/1.wav\n"]
)
def test_ids_and_sets_in_a_list_are_not_taken_for_speakers(tmp_path, text):
    with pytest.raises(UserError, match="do not look like speakers"):
        clips_of(saved(tmp_path, text))


@pytest.mark.parametrize(
    "other", ["Zo\u00eb\u00a0B", "Zoe\u0308 B", "\ufeffZo\u00eb  B\u200b", "\uff3ao\u00eb\u00ad B"]
)
def test_labels_that_look_the_same_are_the_same(tmp_path, other):
    rows = [
        ["path", "speaker", "room"],
        ["a.wav", "Zo\u00eb B", "Zo\u00eb B"],
        ["b.wav", other, other],
    ]
    clips = clips_of(toys.write_rows(tmp_path / "m.csv", rows))
    assert {label for c in clips for label in (c.speaker, c.label("room"))} == {"Zo\u00eb B"}


@pytest.mark.parametrize(("one", "other"), [("A1", "\u04101"), ("7", "7.0")])
def test_two_spellings_of_a_speaker_are_refused(tmp_path, one, other):
    with pytest.raises(UserError, match="Spell one speaker one way"):
        clips_of(saved(tmp_path, f"path,speaker\na.wav,{one}\nb.wav,{other}\n"))


def test_metadata_in_and_beside_a_tree(tmp_path, capsys):
    for name in ("ann/1.wav", "bob/1.wav"):
        write(tmp_path / "set" / name, np.zeros(9))
    saved(tmp_path / "set", "file,speaker\nann/1.wav,x\n", name="labels.csv")
    assert [clip.speaker for clip in clips_of(tmp_path / "set")] == ["ann", "bob"]
    assert "To use 'labels.csv' instead" in capsys.readouterr().err
    for text in ("speaker,sex\nann,f\nbob,m\n", "file_name,gender\nann/1.wav,f\nbob/1.wav,m\n"):
        saved(tmp_path / "set", text, name="metadata.csv")
        assert [clip.label("gender") for clip in clips_of(tmp_path / "set")] == ["f", "m"]
    saved(tmp_path / "set", "file_name,speaker\nann/1.wav,x\n", name="metadata.csv")
    assert [clip.speaker for clip in clips_of(tmp_path)] == ["x"]


def test_a_lhotse_cut_of_voxceleb_has_its_video_as_its_session(tmp_path):
    name = "id10270-x6u-Yqm-31k-00001"
    recording = {"id": name, "sources": [{"type": "file", "channels": [0], "source": "a.wav"}]}
    supervision = {"id": name, "start": 0, "duration": 1, "channel": 0, "speaker": "id10270"}
    cut = {"id": "c", "start": 0, "duration": 1, "recording": recording}
    (clip,) = clips_of(saved(tmp_path, json.dumps(cut | {"supervisions": [supervision]})))
    assert clip.label("session") == "x6u-Yqm-31k"


def test_the_eval_folder_of_cn_celeb(tmp_path):
    names = [
        "enroll/id00800-enroll",
        "test/id00800-vlog-01-001",
        "test/id00801-live_broadcast-02-001",
    ]
    for number, name in enumerate(names):
        write(tmp_path / f"eval/{name}.flac", voice(number, seconds=0.1))
    listed = saved(tmp_path, f"id00800-enroll {names[1]}.wav 1\nid00800-enroll {names[2]}.wav 0\n")
    data, trials = datasets.evaluation_set(STUDY, tmp_path / "eval", listed)
    assert [(clip.speaker, clip.label("session")) for clip in data.corpus.clips] == [
        ("id00800", "enroll"),
        ("id00800", "vlog-01"),
        ("id00801", "live_broadcast-02"),
    ]
    assert trials.test_clips.tolist() == [1, 2]


@pytest.mark.parametrize(
    "command", ["ffmpeg -i a.wav -ar 8000 -f wav - |", "cat a.wav | sox -t wav - -r 8k -t wav - |"]
)
def test_a_low_rate_in_a_command_is_fine_only_if_it_changes_nothing(tmp_path, command):
    saved(tmp_path, f"a {command}\n", name="wav.scp")
    saved(tmp_path, "a x\n", name="utt2spk")
    write(tmp_path / "a.wav", np.zeros(9), 8000)
    assert clips_of(tmp_path)[0].audio.path == tmp_path / "a.wav"
    write(tmp_path / "a.wav", np.zeros(9))
    with pytest.raises(UserError, match="from 16000 to 8000 Hz"):
        clips_of(tmp_path)


def test_test_clips_that_are_their_own_speakers(tmp_path):
    speakers = {"e1": "m1", "e2": "m2", "t1": "t1", "t2": "t2", "t3": "t3", "t4": "t4"}
    for number, name in enumerate(speakers):
        write(tmp_path / f"{name}.wav", voice(number, seconds=0.1))
    saved(tmp_path, "".join(f"{n} {n}.wav\n" for n in speakers), name="wav.scp")
    saved(tmp_path, "".join(f"{n} {s}\n" for n, s in speakers.items()), name="utt2spk")
    listed = saved(tmp_path, "e1 t1 1\ne1 t2 1\ne2 t3 1\ne1 t3 0\ne2 t4 0\n")
    data, _ = datasets.evaluation_set(STUDY, tmp_path, listed)
    assert [clip.speaker for clip in data.corpus.clips] == ["m1", "m2", "m1", "m1", "m2", "t4"]
    with pytest.raises(UserError, match="speakers are unknown"):
        evaluate(data=tmp_path, model=toys.spectrum)


def test_one_recording_in_two_formats_never_meets_itself(tmp_path):
    for name, take in {"a/1.wav": 1, "a/1 again.flac": 1, "a/1.mp3": 1, "a/2.flac": 2}.items():
        write(tmp_path / name, np.rint(voice(1, take) * 32767).astype(np.int16))
    write(tmp_path / "a/1 high.wav", soxr.resample(voice(1, 1), RATE, 44_100), 44_100)
    write(tmp_path / "b/1.wav", voice(2))
    data = datasets.usable(STUDY, datasets.read(STUDY, tmp_path))
    trials = make_trials(data.corpus, data.originals, 0, 1000)
    pairs = [
        {trials.enrol_names[e], trials.test_names[t]}
        for e, t in zip(trials.enrol, trials.test, strict=True)
    ]
    assert ["a/2.flac" in pair for pair in np.array(pairs)[trials.target]] == [True] * 4
    assert {f.subject: f.status for f in check(data=tmp_path)}["duplicates"] == "warning"
    write(tmp_path / "b/2.wav", soundfile.read(tmp_path / "a/2.flac", dtype="int16")[0])
    with pytest.raises(UserError, match="the same audio for the speakers"):
        checked(load_corpus(tmp_path, tmp_path), Store.at(None), skip_unusable=False)


def test_copies_of_a_noise_at_two_rates_count_once(tmp_path, chains_of):
    for number, noise in enumerate(np.random.default_rng(0).normal(0, 0.1, (4, 48_000))):
        write(tmp_path / f"{number}_48k/ch01.wav", noise, 48_000)
        write(tmp_path / f"{number}_16k/ch01.wav", soxr.resample(noise, 48_000, RATE))
    (chain,) = chains_of(f"noise:{tmp_path}@5")
    assert len(chain.recordings) == 4
    assert "4 copies" in chain.note


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_names_that_are_not_utf8_pass_through_a_command(tmp_path):
    for number, name in enumerate([b"Jos\xe9/\xe9t\xe9.wav", b"Jos\xe8/a.wav"]):
        write(tmp_path / "x.wav", voice(number))
        (path := tmp_path / "data" / os.fsdecode(name)).parent.mkdir(parents=True)
        (tmp_path / "x.wav").rename(path)
    write_perturbed(tmp_path / "data", tmp_path / "out", stress="noise:white@5")
    assert [(clip.id, clip.speaker) for clip in clips_of(tmp_path / "out/clean")] == [
        ("Jos%E8/a.wav", "Jos%E8"),
        ("Jos%E9/%E9t%E9.wav", "Jos%E9"),
    ]
