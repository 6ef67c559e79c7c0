"""Which conditions get a t-SNE picture, and what each picture holds."""

import toys

from robustbench_spk import evaluate


def pictured(run):
    """For each picture of the first model, the conditions in it."""
    points = run.table("projections").query("model == model.iloc[0]")
    return {view: list(own.condition.unique()) for view, own in points.groupby("view", sort=False)}


def test_in_a_small_run_each_condition_has_a_picture_with_its_own_clean_points(full_run):
    found = pictured(full_run)
    assert found.pop("neighbourhood") == found["speakers"] == ["clean", "noise:white@0..5"]
    stressed = full_run.table("conditions").query("in_score").condition
    assert sorted(found.values()) == sorted(["clean", name] for name in stressed)


def test_a_large_run_pictures_the_hardest_of_each_kind_and_what_it_names(tmp_path):
    stress = ["noise:white@25,20,15,10,5", "noise:pink@0,10,20", "noise:pink@30,name=office"]
    data = toys.write_corpus(tmp_path, range(3), clips=2)
    found = pictured(evaluate(data=data, model=toys.coarse, stress=stress))
    del found["neighbourhood"]
    assert [own[1] for own in found.values()] == ["noise:white@5", "noise:pink@0", "office"]
