import numba
import numpy as np
import pytest
from numba.core import cgutils

from fastskel._core import vectors as v
from fastskel._core.jit import OPTIONS
from fastskel._core.memory import aligned_empty, carve, carve_as, unsigned
from fastskel._core.scan import first_not_within

# Not `kernel`: its cache follows the package's source, not this file's.
jit = numba.njit(**OPTIONS)
swap_halves = v.shuffler(lambda n: [*range(n // 2, n), *range(n, n + n // 2)])


@jit
def exercise(a, b, out):
    x, y, n = v.load(a, 0), v.load(b, 0), v.lanes(a)
    v.store(out, 0, v.fma(x, 2, y) - x / y)
    v.store(out, n, v.select((x < y) & (x > 0), v.sqrt(v.absolute(x)), -1))
    v.store(out, 2 * n, v.minimum(x, y) * v.maximum(x, 0) + v.lane_index(a))
    v.store(out, 3 * n, swap_halves(x, y))
    v.store(out, 4 * n, v.load_part(a, 1, 3))
    v.store_part(out, 5 * n, 2, v.splat(a, 7))
    return v.total(x), v.least(x), v.greatest(x), v.lowest_bit(v.bits(x == v.lane(x, 5)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vectors_match_numpy(dtype):
    n = 64 // np.dtype(dtype).itemsize
    a, b = np.random.default_rng(0).normal(size=(2, n)).astype(dtype)
    out = np.zeros((6, n), dtype)
    scalars = exercise(a, b, out)
    expected = [
        2 * a + b - a / b,
        np.where((a < b) & (a > 0), np.sqrt(abs(a)), -1),
        np.minimum(a, b) * np.maximum(a, 0) + np.arange(n),
        np.r_[a[n // 2 :], b[: n // 2]],
        np.r_[a[1:4], np.zeros(n - 3)],
        np.r_[7, 7, np.zeros(n - 2)],
    ]
    np.testing.assert_allclose(out, expected, rtol=1e-5)
    np.testing.assert_allclose(scalars, (a.sum(), a.min(), a.max(), 5), rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("is_wide", [False, True])
def test_a_partial_store_writes_its_lanes_and_no_others(dtype, is_wide, monkeypatch):
    monkeypatch.setattr(v, "ask_if_wide", lambda *_: cgutils.bool_t(is_wide))

    @jit
    def store_first(count, values, out):
        v.store_part(out, 1, count, v.load(values, 0))

    values = np.arange(1, 1 + 64 // np.dtype(dtype).itemsize, dtype=dtype)
    for count in range(-20, 40):
        out, kept = np.zeros(50, dtype), values[: max(count, 0)]
        store_first(count, values, out)
        np.testing.assert_array_equal(out, np.pad(kept, (1, 49 - len(kept))))


def test_carved_arrays_do_not_overlap():
    @jit
    def fill(work):
        first, work = carve(work, (2, 3))
        second, work = carve_as(work, np.float64, (9,))
        first[unsigned(1), 2], second[8], work[0] = 1, 2, 3

    work = aligned_empty(64)
    work[:] = 0
    fill(work)
    assert work.ctypes.data % 64 == 0
    assert (work[5], work[16:34].view(np.float64)[8], work[48]) == (1, 2, 3)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -11])
@pytest.mark.parametrize("size", [1, 16, 37])
def test_first_bad_value_is_found_at_any_position(bad, size):
    assert first_not_within(np.ones(size, np.float32), 10.0) == -1
    for position in range(size):
        values = np.ones(size, np.float32)
        values[position:] = bad
        assert first_not_within(values, 10.0) == position
