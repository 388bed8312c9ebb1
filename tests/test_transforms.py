import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastskel as fs

every_transform = pytest.mark.parametrize("name", ["haar", "ihaar", "dct", "idct", "rfft"])
both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])
shapes = st.lists(st.integers(1, 40), min_size=1, max_size=3).map(tuple)


def noise(shape, dtype=np.float64):
    return np.random.default_rng(0).standard_normal(shape, dtype)


def assert_close(found, expected):
    assert found.shape == expected.shape
    tolerance = 3e-6 if found.real.dtype == np.float32 else 2e-12
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def by_definition(name, x, axis=-1):
    return np.moveaxis(getattr(naive, name)(np.moveaxis(x.astype(float), axis, -1)), -1, axis)


@every_transform
@both_types
def test_matches_its_definition_at_every_kind_of_length(name, dtype):
    for length in [*range(1, 71), 77, 97, 121, 128, 134, 243, 250, 427, 509, 1024, 1155]:
        x = noise((37, length), dtype)
        expected = by_definition(name, x)
        batch = getattr(fs, name)(x)
        assert batch.real.dtype == dtype
        assert_close(batch, expected)
        assert_close(getattr(fs, name)(x[0]), expected[0])
        assert_close(getattr(fs, name)(x[:2].T.copy(), axis=0), expected[:2].T)


@every_transform
@given(shapes, st.integers(0, 5), st.sampled_from([np.float32, np.float64]), st.sampled_from("CF"))
def test_any_axis_and_order(name, shape, turn, dtype, order):
    x, axis = np.asarray(noise(shape, dtype), order=order), turn % (2 * len(shape)) - len(shape)
    before = x.copy()
    assert_close(getattr(fs, name)(x, axis=axis), by_definition(name, x, axis))
    np.testing.assert_array_equal(x, before)


@every_transform
@both_types
@pytest.mark.parametrize("n_dims", [2, 3, 4, 5])
def test_frames_of_a_few_coordinates(name, dtype, n_dims):
    for shape in ((16, 1, n_dims), (33, 2, n_dims), (47, 67, n_dims), (3_001, 32, n_dims)):
        x = noise(shape, dtype)
        assert_close(getattr(fs, name)(x, axis=1, n_jobs=3), by_definition(name, x, 1))


@both_types
@pytest.mark.parametrize("length", [4998, 10_007, 44_100, 65_536, 2 * 10_007])
def test_long_signals(dtype, length):
    for x, axis in ((noise((3, length), dtype), 1), (noise((length, 17), dtype), 0)):
        assert_close(fs.rfft(x, axis), np.fft.rfft(x.astype(float), axis=axis))
        assert_close(fs.idct(fs.dct(x, axis), axis), x)
        assert_close(fs.haar(x, axis=axis), by_definition("haar", x, axis))


@given(st.integers(1, 300), st.sampled_from([1, 20]), st.integers(0, 9))
def test_round_trips_keep_length_and_energy(length, count, levels):
    x, levels = noise((count, length)), min(levels, (length - 1).bit_length())
    wavelets, cosines = fs.haar(x, levels), fs.dct(x)
    assert_close(wavelets, naive.haar(x, levels))
    assert_close(fs.ihaar(wavelets, levels), x)
    assert_close(fs.idct(cosines), x)
    for coefficients in (wavelets, cosines):
        assert_close(np.square(coefficients).sum(1), np.square(x).sum(1))
    power = np.abs(fs.rfft(x)) ** 2
    both_halves = power.sum(1) + power[:, 1 : (length + 1) // 2].sum(1)
    assert_close(both_halves / length, np.square(x).sum(1))


@every_transform
@pytest.mark.parametrize("length", [8, 63, 64, 67])
def test_a_missing_value_stays_within_its_signal(name, length):
    x = noise((40, length))
    expected = getattr(fs, name)(x)
    x[5, 2], x[6, 0] = np.nan, np.inf
    found = getattr(fs, name)(x)
    assert np.isnan(found[5]).any()
    np.testing.assert_array_equal(np.delete(found, [5, 6], 0), np.delete(expected, [5, 6], 0))


@every_transform
@pytest.mark.parametrize("shape", [(40_001, 7), (2_003, 100), (7, 30_000)])
def test_threads_change_nothing(name, shape):
    x = noise(shape)
    np.testing.assert_array_equal(getattr(fs, name)(x, n_jobs=1), getattr(fs, name)(x, n_jobs=3))


def test_a_result_on_huge_pages():
    x = np.ones((500_000, 8))
    assert np.all(fs.rfft(x).round(12) == [8, 0, 0, 0, 0])


@every_transform
def test_other_kinds_of_input(name):
    transform, x = getattr(fs, name), np.arange(40).reshape(2, 20)
    expected = by_definition(name, x)
    for variant in (x, x.tolist(), x.astype(">f8"), x.repeat(2, 1).astype(float)[:, ::2]):
        assert_close(transform(variant), expected)
    assert transform(x.astype(np.float16)).real.dtype == np.float32
    assert transform(np.empty((0, 20))).shape == (0, expected.shape[1])
    assert transform(np.empty((20, 0)), axis=0).shape == (expected.shape[1], 0)


@every_transform
@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (3.0, {}, "no axis -1"),
        ([], {}, "nothing to transform"),
        ([1, 2], {"axis": 1}, "no axis 1"),
        ([1, 2], {"axis": 0.0}, "axis must be"),
        ([1, 2], {"n_jobs": 0}, "n_jobs"),
        ([1j, 2], {}, "real numbers"),
        ([[1, 2], [3]], {}, "regular array"),
    ],
)
def test_bad_input_is_refused(name, x, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(fs, name)(x, **options)


@pytest.mark.parametrize("levels", [-1, 1.5, 4, [1]])
def test_bad_levels_are_refused(levels):
    with pytest.raises(ValueError, match="levels"):
        fs.haar(np.ones(8), levels)


@pytest.mark.peers
def test_agrees_with_scipy_and_pywavelets():
    fft, pywt = pytest.importorskip("scipy.fft"), pytest.importorskip("pywt")
    for length in (8, 96, 5003):
        x = noise((9, length))
        assert_close(fs.rfft(x), fft.rfft(x))
        assert_close(fs.dct(x), fft.dct(x, norm="ortho"))
        assert_close(fs.idct(x), fft.idct(x, norm="ortho"))
    for length, levels in ((8, None), (1024, None), (96, 5)):
        x = noise((9, length))
        assert_close(fs.haar(x, levels), np.hstack(pywt.wavedec(x, "haar", level=levels)))
