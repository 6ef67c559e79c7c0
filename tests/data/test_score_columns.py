"""A score file's other columns are never taken for its scores or its labels."""

import pytest
from toys import saved

from robustbench_spk import UserError, score

PAIRS = [(f"{a}/1.wav", f"{b}/2.wav") for a in "abc" for b in "abc"]


def test_decisions_are_not_labels(tmp_path):
    lines = [f"{e},{t},0.{n}5,{int(n > 4)}\n" for n, (e, t) in enumerate(PAIRS)]
    with pytest.raises(UserError, match="names no column"):
        score(None, saved(tmp_path, "enrol,test,score,prediction\n" + "".join(lines)))


def test_a_missing_cell_does_not_choose_the_column(tmp_path):
    trials = saved(tmp_path, "".join(f"{int(e[0] == t[0])} {e} {t}\n" for e, t in PAIRS), name="t")
    lines = [f"{e},{t},{f'0.{n}5' if n else 'NA'},1.{n}5\n" for n, (e, t) in enumerate(PAIRS)]
    with pytest.raises(UserError, match="several columns could be the score"):
        score(trials, saved(tmp_path, "enrol,test,ecapa,xvector\n" + "".join(lines)))
