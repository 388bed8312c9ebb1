"""The orthonormal Haar wavelet transform."""

import numpy as np
from numpy.typing import ArrayLike

from .._core.checks import whole_number
from .._core.jit import inlined, kernel
from .jobs import Recipe, Signals, transform
from .signals import (
    Span,
    copy_elements,
    get,
    place_of,
    put,
    read_signals,
    signals_in,
    two_buffers,
    write_signals,
)

_ROOT_HALF = 0.5**0.5


def haar(
    x: ArrayLike, levels: int | None = None, axis: int = -1, *, n_jobs: int | None = None
) -> np.ndarray:
    """Haar coefficients in the shape of `x`: the approximation, then details from coarse to fine.

    Each level turns neighbours a, b into (a + b) / √2 and (a - b) / √2; an odd value out joins
    the approximation unchanged. `levels=None` goes on until the approximation is one value.
    """
    return transform(_recipe, (_checked(levels), False), x, axis, n_jobs)


def ihaar(
    x: ArrayLike, levels: int | None = None, axis: int = -1, *, n_jobs: int | None = None
) -> np.ndarray:
    """The signal whose `haar`, with the same `levels`, is `x`."""
    return transform(_recipe, (_checked(levels), True), x, axis, n_jobs)


def _checked(levels: int | None) -> int | None:
    return None if levels is None else whole_number("levels", levels, 0)


def _recipe(signals: Signals, option: tuple[int | None, bool]) -> Recipe:
    (levels, is_inverse), most = option, (signals.length - 1).bit_length()
    if levels is not None and levels > most:
        raise ValueError(
            f"levels={levels}, but {signals.length} values have at most {most}; None takes them all"
        )
    plan = most if levels is None else levels, is_inverse
    return Recipe(_transform, plan, signals.length * 3 // 2 + 1, signal_ns=signals.length / 10)


@kernel
def _transform(
    source: np.ndarray, target: np.ndarray, plan: tuple[int, bool], span: Span, work: np.ndarray
) -> None:
    (start, stop, length, stride), (levels, is_inverse) = span, plan
    inward, outward = two_buffers(work)
    for first in range(start, stop, signals_in(work)):
        span = first, stop, length, stride
        read_signals(source, span, inward)
        given, result = place_of(source, span, inward), place_of(target, span, outward)
        # Approximations go back and forth between spare room and whatever is dead by then.
        latest = given
        for step in range(levels):
            level = levels - 1 - step if is_inverse else step
            size = ((length - 1) >> level) + 1
            if is_inverse:
                following = inward[length:] if level & 1 else result
                _merge(latest, given, following, size)
            else:
                following = inward if level & 1 else inward[length:]
                _split(latest, following, result, size)
            latest = following
        if levels == 0 or not is_inverse:
            copy_elements(latest, result, ((length - 1) >> levels) + 1)
        write_signals(outward, target, span, False)


@inlined
def _split(signal: np.ndarray, means: np.ndarray, coefficients: np.ndarray, size: int) -> None:
    n_pairs, scale = size >> 1, signal.dtype.type(_ROOT_HALF)
    for pair in range(n_pairs):
        a, b = get(signal, 2 * pair) * scale, get(signal, 2 * pair + 1) * scale
        put(means, pair, a + b)
        put(coefficients, size - n_pairs + pair, a - b)
    if size & 1:
        put(means, n_pairs, get(signal, size - 1))


@inlined
def _merge(means: np.ndarray, coefficients: np.ndarray, signal: np.ndarray, size: int) -> None:
    n_pairs, scale = size >> 1, signal.dtype.type(_ROOT_HALF)
    for pair in range(n_pairs):
        mean, detail = get(means, pair) * scale, get(coefficients, size - n_pairs + pair) * scale
        put(signal, 2 * pair, mean + detail)
        put(signal, 2 * pair + 1, mean - detail)
    if size & 1:
        put(signal, size - 1, get(means, n_pairs))
