"""From a user's array and axis to calls of a transform's kernel."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._core.checks import whole_number
from .._core.entries import entry_for
from .._core.floats import as_floats
from .._core.pages import large_empty
from .._core.threads import map_chunks, thread_count
from .._core.vectors import VECTOR_BYTES
from .signals import NARROW_STRIDE, shape_of_work

_CACHED_LENGTH = 4096  # a vector of longer signals does not fit in the second-level cache
_SMALL_SIZE = 1 << 14  # up to this many values, preparing a job costs about as much as running it
_CHUNK_NS = 20_000_000
_WAKING_NS = 50_000  # to wake another thread, and to be woken by it
_COMPLEX = {np.dtype(real): np.result_type(real, np.complex64) for real in (np.float32, np.float64)}


class Signals(NamedTuple):
    """An array, seen as signals along one axis."""

    total: int
    length: int
    stride: int  # values from one sample to the next
    dtype: np.dtype

    @property
    def width(self) -> int:
        return VECTOR_BYTES // self.dtype.itemsize

    @property
    def is_batch(self) -> bool:
        """Whether to give each vector lane a signal, rather than take the signals one by one.

        A quarter of a lone signal must fill a vector; see `runs`.
        """
        is_cached = self.length <= _CACHED_LENGTH or self.stride >= self.width
        return self.length < 4 * self.width or (is_cached and 2 * self.total >= self.width)

    @property
    def is_narrow(self) -> bool:
        """Whether whole rows of several signals are transposed; see NARROW_STRIDE."""
        has_rows = self.total >= self.width * self.stride
        return self.is_batch and has_rows and 1 < self.stride <= NARROW_STRIDE


class Recipe(NamedTuple):
    """How to transform some signals.

    `kernel(source, target, plan, (first signal, stop, length, stride), work)` takes flat arrays
    of real numbers. The plan's type must depend on nothing but the kernel and the float type.
    """

    kernel: Any
    plan: Any
    buffer_size: int  # elements in each of the two buffers in `work`
    signal_ns: float
    is_spectrum: bool = False  # the result is length // 2 + 1 complex numbers


Planner = Callable[[Signals, Any], Recipe]


class _Job(NamedTuple):
    run: Callable[..., None]
    plan: Any
    everything: tuple[int, int, int, int]
    work_shape: tuple[int, ...]  # empty if the kernel uses none
    result_shape: tuple[int, ...]
    result_type: np.dtype
    signal_ns: float
    together: int  # signals that no chunk may part


def transform(
    planner: Planner, option: Any, x: ArrayLike, axis: int, n_jobs: int | None
) -> np.ndarray:
    """Check the input and apply the recipe that `planner(signals, option)` gives."""
    if type(axis) is not int:
        axis = whole_number("axis", axis, -64, 63)
    if n_jobs is not None:
        thread_count(n_jobs)
    if type(x) is np.ndarray and x.flags.carray and x.dtype in _COMPLEX:
        values = x
    elif type(x) is np.ndarray and x.flags.fnc and -x.ndim <= axis < x.ndim:
        return transform(planner, option, x.T, -1 - axis, n_jobs).T  # spares a slow copy
    else:
        values = as_floats("x", x)
    dtype, is_small = values.dtype, values.size <= _SMALL_SIZE
    job = (_remembered_job if is_small else _make_job)(planner, option, values.shape, dtype, axis)
    run, plan, everything, work_shape, result_shape, result_type, _, _ = job
    result = (np.empty if is_small else large_empty)(result_shape, result_type)
    source = values.ravel()
    target = result.ravel() if result_type is dtype else result.ravel().view(dtype)
    if is_small:
        run(source, target, plan, everything, np.empty(work_shape, dtype) if work_shape else source)
    else:
        _spread(job, source, target, thread_count(n_jobs))
    return result


def _spread(job: _Job, source: np.ndarray, target: np.ndarray, n_threads: int) -> None:
    _, total, length, stride = job.everything

    def run(start: int, stop: int) -> None:
        work = np.empty(job.work_shape or 0, source.dtype)
        job.run(source, target, job.plan, (start, stop, length, stride), work)

    # Long chunks: threads that first touch one huge page of the result would each clear it.
    head_start = _WAKING_NS / job.signal_ns  # the last chunk is the shorter by this
    share = min((total + head_start) / n_threads, _CHUNK_NS / job.signal_ns)
    multiple = math.ceil(share / job.together) * job.together
    map_chunks(run, total, n_threads, job.signal_ns, multiple=multiple)


def _make_job(
    planner: Planner, option: Any, shape: tuple[int, ...], dtype: np.dtype, axis: int
) -> _Job:
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"x has shape {shape}, which has no axis {axis}")
    axis %= len(shape)
    length, stride = shape[axis], math.prod(shape[axis + 1 :])
    if length == 0:
        raise ValueError(f"x has shape {shape}, with nothing to transform along axis {axis}")
    signals = Signals(math.prod(shape) // length, length, stride, dtype)
    recipe, width = planner(signals, option), signals.width
    size = recipe.buffer_size + ((length + 2) * stride if signals.is_narrow else 0)
    work_shape = shape_of_work(size, width, signals.is_batch) if size else ()
    result_type = dtype
    if recipe.is_spectrum:
        shape = (*shape[:axis], length // 2 + 1, *shape[axis + 1 :])
        result_type = _COMPLEX[dtype]
    everything, ndim = (0, signals.total, length, stride), len(work_shape) or 1
    values, work = np.empty(2, dtype), np.empty((2,) * ndim, dtype)
    run = entry_for(recipe.kernel, (dtype, ndim), (values, values, recipe.plan, everything, work))
    signal_ns = recipe.signal_ns + length * (0.2 if stride >= width or stride == 1 else 0.6)
    together = (width if signals.is_batch else 1) * (stride if signals.is_narrow else 1)
    return _Job(run, recipe.plan, everything, work_shape, shape, result_type, signal_ns, together)


_remembered_job = functools.lru_cache(128)(_make_job)
