"""What `score` says about its intervals."""

import json


def test_it_says_that_groups_of_linked_clips_were_resampled(tmp_path, cli):
    # The names hold no speakers, and each group meets only the next, so two may be one person.
    lines = [f"a{n} b{n} {0.5 + n / 100} target" for n in range(12)]
    lines += [f"a{n} b{(n + 1) % 12} {0.45 + n / 100} nontarget" for n in range(12)]
    (file := tmp_path / "scores.txt").write_text("\n".join(lines))
    found = json.loads(cli("score", "--scores", file, "--json").out)
    assert (found["interval_over"], found["n_speakers"]) == ("groups of linked clips", None)
    done = cli("score", "--scores", file)
    assert "over groups of linked clips." in done.out and "over trials" not in done.out + done.err
