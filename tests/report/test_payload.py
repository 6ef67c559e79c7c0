import pytest

from robustbench_spk.report.payload import _without_paths


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/home/j@corp.com/o'neil/my data/m.csv", "…/m.csv"),
        ("reverb:/a/rirs+noise:/b/c+d/rain@5", "reverb:…/rirs+noise:…/rain@5"),
        ("onnx:C:\\Users\\j\\m.onnx", "onnx:…/m.onnx"),
        ("../data/m.csv and https://x.org/a/b", "../data/m.csv and https://x.org/a/b"),
    ],
)
def test_absolute_paths_leave_the_page(text, shown):
    assert _without_paths(text) == shown
