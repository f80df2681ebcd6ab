import threading

import pytest

from gitops_check.base.threads import each_in_threads


def test_work_that_waits_is_spread_even_after_work_that_did_not():
    def work(item):
        if item >= 1000:
            meeting.wait()
        done.append(item)

    meeting, done = threading.Barrier(3, timeout=30), []
    each_in_threads(work, range(1003))
    assert sorted(done) == list(range(1003))


def test_an_error_in_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        each_in_threads(lambda item: 1 / item, range(-50, 50))
