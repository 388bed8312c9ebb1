"""Spreading GIL-free kernels over threads.

Numba's own `prange` is not used: its threading layers abort on concurrent callers or after fork.
"""

import contextvars
import math
import os
import queue
import threading
from collections.abc import Callable
from numbers import Integral
from typing import Generic, TypeVar

from . import progress

Result = TypeVar("Result")

_SHORTEST_CHUNK_NS = 100_000  # below this, waking a thread costs more than it saves
_LONGEST_CHUNK_NS = 50_000_000  # Ctrl-C is noticed between chunks
_CHUNKS_WANTED = 32


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core this process may use, -2 all but one, and so on."""
    if n_jobs is None:
        return available_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    return int(n_jobs) if n_jobs > 0 else max(1, available_cores() + 1 + int(n_jobs))


def map_chunks(
    work: Callable[[int, int], Result],
    n_items: int,
    n_jobs: int | None,
    item_ns: float,
    *,
    multiple: int = 1,
    task: str | None = None,
) -> list[Result]:
    """Call `work(start, stop)` over `range(n_items)` and return its results in order.

    `item_ns` is a rough cost per item in nanoseconds. Chunks start at multiples of `multiple`
    and do not depend on `n_jobs`, so neither does a sum over their results. With `task`,
    progress is reported under that name. Calls may nest.
    """
    total_ns = n_items * item_ns
    if total_ns < 2 * _SHORTEST_CHUNK_NS:
        return [work(0, n_items)]
    # A power of two of equal chunks shares out evenly over the usual numbers of cores.
    n_chunks = min(2 ** int(math.log2(total_ns / _SHORTEST_CHUNK_NS)), _CHUNKS_WANTED)
    size = math.ceil(min(n_items / n_chunks, _LONGEST_CHUNK_NS / item_ns) / multiple) * multiple
    job = _Job(work, n_items, size)
    _pool.enlist(job, min(thread_count(n_jobs), len(job.starts)) - 1)
    return job.lead(task)


class _Job(Generic[Result]):
    """Chunks that the calling thread works through, joined by any pool thread that is free."""

    def __init__(self, work: Callable[[int, int], Result], n_items: int, size: int) -> None:
        self.starts = range(0, n_items, size)
        self._work = work
        self._unclaimed = list(reversed(self.starts))
        self._results: dict[int, Result] = {}
        self._failures: list[BaseException] = []
        self._helpers = 0
        self._helpers_changed = threading.Condition(threading.Lock())

    def _run(self, task: str | None) -> None:
        n_items, size = self.starts.stop, self.starts.step
        while True:
            try:
                start = self._unclaimed.pop()
            except IndexError:
                return
            if task:
                progress.report(task, len(self._results) * size, n_items)
            self._results[start] = self._work(start, min(start + size, n_items))

    def assist(self) -> None:
        with self._helpers_changed:
            self._helpers += 1
        try:
            self._run(None)
        except BaseException as failure:
            self._failures.append(failure)
            self._unclaimed.clear()
        finally:
            with self._helpers_changed:
                self._helpers -= 1
                self._helpers_changed.notify()

    def lead(self, task: str | None) -> list[Result]:
        try:
            self._run(task)
        finally:
            self._unclaimed.clear()  # after a failure or Ctrl-C, helpers end with their chunk
        with self._helpers_changed:
            self._helpers_changed.wait_for(lambda: self._helpers == 0)
        if self._failures:
            raise self._failures[0]
        if task:
            progress.report(task, self.starts.stop, self.starts.stop)
        return [self._results[start] for start in self.starts]


class _Pool:
    """Threads that start when first needed and then wait for jobs."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._calls: queue.SimpleQueue[tuple[contextvars.Context, _Job]] = queue.SimpleQueue()
        self._size = 0
        self._growing = threading.Lock()

    def enlist(self, job: _Job, n_helpers: int) -> None:
        with self._growing:
            while self._size < n_helpers:
                threading.Thread(target=self._serve, name="fastskel", daemon=True).start()
                self._size += 1
        for _ in range(n_helpers):
            self._calls.put((contextvars.copy_context(), job))

    def _serve(self) -> None:
        while True:
            context, job = self._calls.get()
            context.run(job.assist)
            del context, job  # an idle thread must not keep the job's arrays alive


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)
