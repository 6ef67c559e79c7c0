import itertools
import threading

import pytest

from robustbench_spk.core.background import meanwhile


def test_steps_run_beside_the_block_and_end_with_it_even_on_an_error():
    begun, threads = threading.Event(), threading.active_count()
    endless = (begun.set() for _ in itertools.count())
    with pytest.raises(KeyboardInterrupt), meanwhile(endless):
        assert begun.wait(60)
        raise KeyboardInterrupt
    assert threading.active_count() <= threads


def test_a_step_that_fails_only_ends_the_steps():
    failing = threading.Event()

    def steps():
        yield
        failing.set()
        raise ValueError

    with meanwhile(steps()):
        assert failing.wait(60)
