"""The examples and plug-ins, in processes of their own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import small_demo
from nbclient import NotebookClient

import robustbench_spk

ROOT = Path(__file__).parents[1]
ON_OTHER_ASSETS = """
import pathlib, runpy, sys
from robustbench_spk.data import corpora
corpora.bundled = lambda package: pathlib.Path(sys.argv[2])
runpy.run_path(sys.argv[1], run_name="__main__")
"""


def python(*words, **options):
    return subprocess.run(
        [sys.executable, *map(str, words)], capture_output=True, text=True, **options
    )


def test_the_example_with_a_torch_module(tmp_path):
    example, assets = ROOT / "examples" / "own_model.py", small_demo.write(tmp_path / "assets")
    done = python("-c", ON_OTHER_ASSETS, example, assets, cwd=tmp_path)
    assert "noise:pink@0" in done.stdout, done.stderr


def test_an_installed_plug_in_is_listed_and_runs(tmp_path, corpus, training):
    source = shutil.copytree(ROOT / "examples" / "plugin", tmp_path / "source")
    install = python(
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        tmp_path / "site",
        source,
    )
    assert install.returncode == 0, install.stderr
    options = {"env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}, "cwd": tmp_path}
    listed = python("-m", "robustbench_spk", "list", **options).stdout
    assert all(name in listed for name in ("long-term-spectrum", "echo", "euclidean", "halfway"))
    parts = [
        "--model",
        "long-term-spectrum",
        "--stress",
        "echo:single@50",
        "--backend",
        "euclidean",
        "--denoise",
        "halfway",
    ]
    done = python(
        "-m",
        "robustbench_spk",
        "run",
        "--data",
        corpus,
        "--train",
        training,
        *parts,
        "--out",
        "run",
        **options,
    )
    assert done.returncode == 0, done.stderr
    assert (
        robustbench_spk.load_run(tmp_path / "run").metrics.system.iloc[-1]
        == "long-term-spectrum+euclidean+halfway:matched"
    )


def test_help_and_list_load_no_heavy_library():
    code = "import sys, robustbench_spk.cli.app; robustbench_spk.catalogue(); print(*sys.modules)"
    assert not {"numpy", "torch", "pandas", "scipy"} & set(python("-c", code).stdout.split())


@pytest.mark.slow
def test_a_run_on_the_processor_does_not_load_torch(tmp_path):
    """It would add over a second and 400 MB to every command."""
    code = f"""
import sys, robustbench_spk
robustbench_spk.evaluate(data="demo:test", model="tdnn-small", stress="noise:pink@5", max_clips=80,
                         device="cpu", cache={str(tmp_path)!r}, out={str(tmp_path / "run")!r})
print(*sys.modules)
"""
    loaded = set(python("-c", code).stdout.split())
    assert "onnxruntime" in loaded and "torch" not in loaded


def test_the_notebook_gives_a_table_that_compiles_and_a_figure(tmp_path, overflows):
    notebook = nbformat.read(ROOT / "examples" / "notebook.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert any("<th>pink noise, 5 dB</th>" in data.get("text/html", "") for data in shown)
    assert sum("application/vnd.plotly.v1+json" in data for data in shown) == 2
    table = (tmp_path / "table.tex").read_text("utf-8")
    assert "Offset" in table and overflows([table]) == []
    assert (tmp_path / "curves.pdf").read_bytes().startswith(b"%PDF")
