"""The transforms by their defining sums, along the last axis."""

import numpy as np


def rfft(x):
    n = x.shape[-1]
    return x @ np.exp(-2j * np.pi * (np.outer(np.arange(n), np.arange(n // 2 + 1)) % n) / n)


def _cosines(n):
    matrix = np.cos(np.pi * np.outer(np.arange(n) + 0.5, np.arange(n)) / n) * np.sqrt(2 / n)
    matrix[:, 0] /= np.sqrt(2)
    return matrix


def dct(x):
    return x @ _cosines(x.shape[-1])


def idct(x):
    return x @ _cosines(x.shape[-1]).T


def haar(x, levels=np.inf):
    if levels == 0 or x.shape[-1] == 1:
        return x
    paired = x.shape[-1] // 2 * 2
    a, b = x[..., 0:paired:2] / np.sqrt(2), x[..., 1:paired:2] / np.sqrt(2)
    approximation = np.concatenate([a + b, x[..., paired:]], -1)
    return np.concatenate([haar(approximation, levels - 1), a - b], -1)


def ihaar(x):
    return x @ haar(np.eye(x.shape[-1])).T
