"""Which conditions get a t-SNE picture, and what each picture holds."""

import pytest
import toys

from robustbench_spk import UserError, evaluate


def pictured(run):
    """For each picture of the first model, the conditions in it."""
    points = run.table("projections").query("model == model.iloc[0]")
    return {view: list(own.condition.unique()) for view, own in points.groupby("view", sort=False)}


def test_in_a_small_run_each_condition_has_a_picture_with_its_own_clean_points(full_run):
    found = pictured(full_run)
    assert found.pop("neighbourhood") == found["speakers"] == ["clean", "noise:white@0..5"]
    stressed = full_run.table("conditions").query("in_score").condition
    assert sorted(found.values()) == sorted(["clean", name] for name in stressed)


def test_python_draws_any_picture(full_run):
    points = full_run.table("projections").query("model == model.iloc[0] and denoiser == 'none'")
    figure = full_run.figure("tsne", condition="noise:pink@30")
    own = points[points.condition == "noise:pink@30"]
    clean = points[(points.view == own.view.iloc[0]) & (points.condition == "clean")]
    assert [list(cloud.x) for cloud in figure.data[:2]] == [list(clean.x), list(own.x)]
    assert figure.layout.title.text.endswith("pink noise, 30 dB")
    ring = full_run.figure("tsne", picture="neighbourhood").data[-1]
    assert ring.x[0] == points[points.view == "neighbourhood"].x.iloc[0]
    with pytest.raises(UserError, match="no such picture of the condition 'noise:pink@30'"):
        full_run.figure("tsne", picture="neighbourhood", condition="noise:pink@30")


def test_a_large_run_pictures_the_hardest_of_each_kind_and_what_it_names(tmp_path):
    stress = ["noise:white@25,20,15,10,5", "noise:pink@0,10,20", "noise:pink@30,name=office"]
    data = toys.write_corpus(tmp_path, range(3), clips=2)
    found = pictured(evaluate(data=data, model=toys.coarse, stress=stress))
    del found["neighbourhood"]
    assert [own[1] for own in found.values()] == ["noise:white@5", "noise:pink@0", "office"]
