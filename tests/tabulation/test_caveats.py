"""What a run says that its reader must keep in mind."""

import json
import shutil

from robustbench_spk import evaluate, train
from robustbench_spk.core.files import bundled


def test_training_on_a_stress_is_noticed_inside_a_scene(corpus, tmp_path):
    model = shutil.copytree(bundled("assets") / "models/tdnn-small", tmp_path / "model")
    described = json.loads((model / "model.json").read_text("utf-8"))
    described["training"]["recipe"]["stress"] = ["noise:pink@10", "reverb:room@0.3"]
    (model / "model.json").write_text(json.dumps(described), "utf-8")
    (scene := tmp_path / "street.yaml").write_text("steps: ['noise:white@20', 'clipping:hard@5']")
    run = evaluate(data=corpus, model=model, stress=f"scene:{scene}", side="test", max_clips=24)
    expected = "trained on kinds of stress that are tested here: noise."
    assert any(caveat.endswith(expected) for caveat in run.info["caveats"])


def test_training_on_a_scene_is_noticed_under_one_of_its_steps(training, corpus, tmp_path):
    (scene := tmp_path / "street.yaml").write_text("steps: ['noise:white@20', 'clipping:hard@5']")
    tiny = {"width": 4, "bands": 24, "dimension": 16, "batch": 16, "crop_seconds": 0.5, "crops": 32}
    train("tdnn", data=training, stress=[f"scene:{scene}"], out=tmp_path / "model", **tiny)
    scene.unlink()
    run = evaluate(data=corpus, model=tmp_path / "model", stress="noise:pink@10", max_clips=24)
    expected = "trained on kinds of stress that are tested here: noise."
    assert any(caveat.endswith(expected) for caveat in run.info["caveats"])
