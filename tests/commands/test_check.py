import numpy as np
import pytest
import toys

from robustbench_spk import check


@pytest.mark.parametrize(
    ("model", "subject", "status"),
    [
        (toys.Spectrum(), "clean EER", "ok"),
        (toys.Leaky(), "batching", "warning"),
        (lambda x: toys.spectrum(x) + np.random.normal(size=24), "repeated calls", "failed"),
        (lambda x: toys.spectrum(x) * (1 if x.any() else np.nan), "a silent clip", "warning"),
        (lambda x: toys.spectrum(x[2000:]), "a clip of 0.05 s", "warning"),
        (lambda x: np.sin(1e6 * x[500:540]), "clean EER", "failed"),
    ],
)
def test_check_finds_faulty_models(model, subject, status, corpus):
    assert {f.subject: f.status for f in check(model, corpus)}[subject] == status


def test_check_lists_every_fault_in_the_data(tmp_path, cli):
    manifest = toys.write_corpus(tmp_path, range(2))
    (tmp_path / "audio/0/0.wav").unlink()
    (tmp_path / "audio/0/1.wav").write_bytes(b"")
    (tmp_path / "audio/0/2.wav").write_bytes((tmp_path / "audio/1/2.wav").read_bytes())
    done = cli("check", "--data", manifest)
    assert done.code == 1
    assert all(
        text in done.out for text in ("missing", "empty", "different speakers", "16000 Hz: 10")
    )
