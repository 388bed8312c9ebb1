import threading

import pytest

from fastskel._core import progress
from fastskel._core.threads import map_chunks

SLOW = 1e6


@pytest.mark.parametrize("n_items", [0, 1, 7, 1000])
def test_chunks_cover_everything_and_ignore_the_thread_count(n_items):
    one, many = (map_chunks(range, n_items, n_jobs, SLOW, multiple=3) for n_jobs in (1, 4))
    assert one == many
    assert [item for chunk in one for item in chunk] == list(range(n_items))
    assert all(chunk.start % 3 == 0 for chunk in one)


def test_two_threads_work_at_once():
    both = threading.Barrier(2, timeout=30)
    assert sorted(map_chunks(lambda *_: both.wait(), 2, 2, SLOW)) == [0, 1]


def test_a_helpers_failure_reaches_the_caller():
    both, caller = threading.Barrier(2, timeout=30), threading.current_thread()

    def work(*_):
        both.wait()
        if threading.current_thread() is not caller:
            raise KeyError("from a helper")

    with pytest.raises(KeyError, match="from a helper"):
        map_chunks(work, 2, 2, SLOW)


def test_nested_calls_do_not_wait_for_each_other():
    def outer(start, stop):
        return (stop - start) * sum(map_chunks(lambda a, b: b - a, 10, 2, SLOW))

    assert sum(map_chunks(outer, 8, 2, SLOW)) == 80


def test_progress_rises_to_the_total():
    class Listener(list):
        def __bool__(self):
            return True

        def advance(self, *report):
            self.append(report)

    with progress.reporting_to(heard := Listener()):
        map_chunks(range, 3, 1, SLOW, task="work")
    assert heard == [("work", done, 3) for done in range(4)]
