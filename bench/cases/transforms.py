"""Haar against PyWavelets; the DCT and FFT against SciPy on as many workers, and NumPy."""

import functools

import numpy as np

import fastskel as fs
from fastskel._core.threads import available_cores

from ..harness import Contest, case

# (shape, axis, type). Haar has the powers of two, as PyWavelets pads other lengths.
POWERS_OF_TWO = [
    ((8,), -1, "float64"),
    ((500_000, 8), -1, "float64"),
    ((500_000, 8), -1, "float32"),
    ((1_000, 1_024), -1, "float64"),
    ((1_000, 1_024), -1, "float32"),
    ((20_000, 64), -1, "float64"),
    ((1_024, 1_000), 0, "float64"),
    ((5_000, 32, 3), 1, "float32"),
    ((1_024,), -1, "float64"),
    ((1_048_576,), -1, "float64"),
]
OTHER_LENGTHS = [
    ((50_000, 17), -1, "float64"),
    ((10_000, 100), -1, "float32"),
    ((1_000, 945), -1, "float64"),
    ((1_000, 1_009), -1, "float64"),
    ((150, 60), 0, "float32"),
    ((40, 44_100), -1, "float32"),
    ((100_003,), -1, "float64"),
    ((200, 5_000), -1, "float32"),
    ((50_000, 5), 0, "float64"),
    ((2_000, 40, 6), 1, "float32"),
]


def close(ours, theirs):
    if isinstance(theirs, list):
        return any(close(ours, joined) for joined in _joined(theirs, ours.shape))
    return np.allclose(ours, theirs, rtol=0, atol=1e-5 * np.abs(theirs).max())


def _joined(levels, shape):
    """PyWavelets' list of levels as one array, along whichever axis they differ from `shape`."""
    return (np.concatenate(levels, i) for i, size in enumerate(shape) if size != levels[0].shape[i])


def peers_of(name, x, axis):
    def scipy():
        import scipy.fft

        scale = {} if name == "rfft" else {"norm": "ortho"}
        workers = available_cores()
        return functools.partial(getattr(scipy.fft, name), x, axis=axis, workers=workers, **scale)

    def wavelets():
        import pywt

        wavelet = pywt.Wavelet("haar")
        if name == "haar":
            return functools.partial(pywt.wavedec, x, wavelet, axis=axis)
        cuts = 1 << np.arange(x.shape[axis].bit_length() - 1)
        levels = [level.copy() for level in np.split(x, cuts, axis)]
        return functools.partial(pywt.waverec, levels, wavelet, axis=axis)

    if "haar" in name:
        return {"PyWavelets": wavelets}
    numpy = {"NumPy": lambda: functools.partial(np.fft.rfft, x, axis=axis)}
    return {"SciPy": scipy} | (numpy if name == "rfft" else {})


def many_times(call, repeats):
    """A call of microseconds is repeated, so that reading the clock does not count."""

    def repeat():
        for _ in range(repeats - 1):
            call()
        return call()

    return repeat


def contest(name, shape, axis, dtype):
    x = np.random.default_rng(0).standard_normal(shape, dtype)
    repeats = 100 if x.size < 10_000 else 1
    peers = {
        peer: lambda setup=setup: many_times(setup(), repeats)
        for peer, setup in peers_of(name, x, axis).items()
    }
    ours = many_times(functools.partial(getattr(fs, name), x, axis=axis), repeats)
    return Contest(ours, peers, close, repeats)


for name in ("haar", "ihaar", "dct", "idct", "rfft"):
    inputs = POWERS_OF_TWO + ([] if "haar" in name else OTHER_LENGTHS)
    # An inverse shares its kernel with the forward transform, so a few inputs suffice.
    for shape, axis, dtype in inputs[::3] if name.startswith("i") else inputs:
        size = " x ".join(f"{extent:,}" for extent in shape)
        label = f"transform {name}, {size}{'' if axis == -1 else f' on axis {axis}'}, {dtype}"
        target = 5 if name == "haar" and shape == (500_000, 8) else 2
        case(label, target)(functools.partial(contest, name, shape, axis, dtype))
