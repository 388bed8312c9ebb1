"""A mixed-radix FFT, in place, on a different signal in each vector lane.

A complex number is two neighbouring elements of a buffer. Decimation in frequency leaves the
spectrum shuffled: `Passes.order` says where each frequency is.
"""

import math
from typing import NamedTuple

import numpy as np

from .._core.jit import inlined, piece
from .._core.vectors import fma, splat
from .signals import Element, get, put

Complex = tuple[Element, Element]

MAX_RADIX = 61  # a larger prime's butterfly costs more than Bluestein's convolution
_CACHED_SPAN = 256  # complex vectors that fit in the first-level cache
_SIN_60 = math.sin(math.pi / 3)
_COS_72, _SIN_72 = math.cos(0.4 * math.pi), math.sin(0.4 * math.pi)
_COS_144, _SIN_144 = math.cos(0.8 * math.pi), math.sin(0.8 * math.pi)


class Passes(NamedTuple):
    radices: np.ndarray
    roots: np.ndarray  # exp(-2πik / length)
    order: np.ndarray  # ~position where only the frequency's conjugate is computed
    leaf: int  # blocks of this length go through all their passes while in cache
    n_leaves: int


def unit_roots(turns: np.ndarray, period: int) -> np.ndarray:
    """exp(-2πi turns / period) for whole `turns`, exact at right angles."""
    quarters, rest = np.divmod(4 * turns, period)
    return np.array([1, -1j, -1, 1j])[quarters & 3] * np.exp(rest * (-0.5j * np.pi / period))


def as_table(numbers: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Complex numbers as a flat buffer of real ones."""
    return numbers.ravel().view(np.float64).astype(dtype, copy=False)


def radices_of(length: int) -> list[int] | None:
    """Factors of `length`, or None if one would exceed MAX_RADIX."""
    radices = []
    for radix in (4, 2, *range(3, MAX_RADIX + 1, 2)):
        while length % radix == 0:
            radices.append(radix)
            length //= radix
    return radices if length == 1 else None


def plan_passes(length: int, dtype: np.dtype, is_real: bool = False) -> Passes:
    """`is_real` is for an odd length with no imaginary parts, where half the work can go."""
    radices, leaf = radices_of(length) or [], length
    if is_real:
        radices.reverse()  # the larger the first radix, the nearer to half
    for step, radix in enumerate(radices):
        leaf //= radix if leaf > _CACHED_SPAN or (is_real and step == 0) else 1
    order, n_needed = np.arange(length).reshape(radices).T.flatten(), length
    if is_real and radices:
        n_needed = length // radices[0] * (radices[0] // 2 + 1)
        order = np.where(order < n_needed, order, ~order[-np.arange(length)])
    roots = as_table(unit_roots(np.arange(length), length), dtype)
    return Passes(np.array(radices, np.intp), roots, order, leaf, n_needed // leaf)


@inlined
def get_complex(buffer: np.ndarray, index: int) -> Complex:
    return get(buffer, 2 * index), get(buffer, 2 * index + 1)


@inlined
def put_complex(buffer: np.ndarray, index: int, value: Complex) -> None:
    put(buffer, 2 * index, value[0])
    put(buffer, 2 * index + 1, value[1])


@inlined
def times(a: Complex, b: Complex) -> Complex:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


@inlined
def sum_and_difference(a: Complex, b: Complex) -> tuple[Complex, Complex]:
    return (a[0] + b[0], a[1] + b[1]), (a[0] - b[0], a[1] - b[1])


@inlined
def _minus_and_plus_i(a: Complex, b: Complex) -> tuple[Complex, Complex]:
    """a - ib and a + ib."""
    return (a[0] + b[1], a[1] - b[0]), (a[0] - b[1], a[1] + b[0])


@inlined
def _add_scaled(a: Complex, b: Complex, scale: float) -> Complex:
    return fma(b[0], scale, a[0]), fma(b[1], scale, a[1])


@inlined
def _put_turned(z: np.ndarray, index: int, value: Complex, roots: np.ndarray, turn: int) -> None:
    """Store `value` times its twiddle factor."""
    if turn:
        (x, y), (cos, sin) = value, get_complex(roots, turn)
        value = fma(x, cos, y * -sin), fma(x, sin, y * cos)
    put_complex(z, index, value)


@piece
def run_passes(passes: Passes, z: np.ndarray, spare: np.ndarray) -> None:
    """Transform `z`. `spare` holds 2 * MAX_RADIX elements."""
    length, roots = len(passes.order), passes.roots
    for leaf in range(passes.n_leaves):
        start, span, n_spans = leaf * passes.leaf, length, 1
        for radix in passes.radices:
            gap, extent = span // radix, max(span, passes.leaf)
            # Depth first: a span longer than a leaf is split on reaching its first leaf.
            block, stop = start, start + extent if start % extent == 0 else start
            while block < stop:
                for offset in range(gap):
                    at, turn = block + offset, offset * n_spans
                    if radix == 4:
                        _radix_4(z, at, gap, roots, turn)
                    elif radix == 2:
                        _radix_2(z, at, gap, roots, turn)
                    elif radix == 3:
                        _radix_3(z, at, gap, roots, turn)
                    elif radix == 5:
                        _radix_5(z, at, gap, roots, turn)
                    else:
                        _odd_radix(z, (at, gap, radix), roots, turn, spare)
                block += span
            span, n_spans = gap, n_spans * radix


@inlined
def _radix_2(z: np.ndarray, at: int, gap: int, roots: np.ndarray, turn: int) -> None:
    y0, y1 = sum_and_difference(get_complex(z, at), get_complex(z, at + gap))
    put_complex(z, at, y0)
    _put_turned(z, at + gap, y1, roots, turn)


@inlined
def _radix_3(z: np.ndarray, at: int, gap: int, roots: np.ndarray, turn: int) -> None:
    first = get_complex(z, at)
    even, odd = sum_and_difference(get_complex(z, at + gap), get_complex(z, at + 2 * gap))
    y1, y2 = _minus_and_plus_i(_add_scaled(first, even, -0.5), (odd[0] * _SIN_60, odd[1] * _SIN_60))
    put_complex(z, at, sum_and_difference(first, even)[0])
    _put_turned(z, at + gap, y1, roots, turn)
    _put_turned(z, at + 2 * gap, y2, roots, 2 * turn)


@inlined
def _radix_4(z: np.ndarray, at: int, gap: int, roots: np.ndarray, turn: int) -> None:
    even0, odd0 = sum_and_difference(get_complex(z, at), get_complex(z, at + 2 * gap))
    even1, odd1 = sum_and_difference(get_complex(z, at + gap), get_complex(z, at + 3 * gap))
    y0, y2 = sum_and_difference(even0, even1)
    put_complex(z, at, y0)
    _put_turned(z, at + 2 * gap, y2, roots, 2 * turn)
    y1, y3 = _minus_and_plus_i(odd0, odd1)
    _put_turned(z, at + gap, y1, roots, turn)
    _put_turned(z, at + 3 * gap, y3, roots, 3 * turn)


@inlined
def _radix_5(z: np.ndarray, at: int, gap: int, roots: np.ndarray, turn: int) -> None:
    first = get_complex(z, at)
    even1, odd1 = sum_and_difference(get_complex(z, at + gap), get_complex(z, at + 4 * gap))
    even2, odd2 = sum_and_difference(get_complex(z, at + 2 * gap), get_complex(z, at + 3 * gap))
    put_complex(z, at, (first[0] + even1[0] + even2[0], first[1] + even1[1] + even2[1]))
    y1, y4 = _minus_and_plus_i(
        _add_scaled(_add_scaled(first, even1, _COS_72), even2, _COS_144),
        _add_scaled((odd1[0] * _SIN_72, odd1[1] * _SIN_72), odd2, _SIN_144),
    )
    _put_turned(z, at + gap, y1, roots, turn)
    _put_turned(z, at + 4 * gap, y4, roots, 4 * turn)
    y2, y3 = _minus_and_plus_i(
        _add_scaled(_add_scaled(first, even1, _COS_144), even2, _COS_72),
        _add_scaled((odd1[0] * _SIN_144, odd1[1] * _SIN_144), odd2, -_SIN_72),
    )
    _put_turned(z, at + 2 * gap, y2, roots, 2 * turn)
    _put_turned(z, at + 3 * gap, y3, roots, 3 * turn)


@inlined
def _odd_radix(
    z: np.ndarray, inputs: tuple[int, int, int], roots: np.ndarray, turn: int, spare: np.ndarray
) -> None:
    """The defining sum, halved by pairing each input with its mirror image."""
    (at, gap, radix), length = inputs, len(roots) >> 1
    first = total = get_complex(z, at)
    for j in range(1, radix // 2 + 1):
        mirror = get_complex(z, at + (radix - j) * gap)
        even, odd = sum_and_difference(get_complex(z, at + j * gap), mirror)
        put_complex(spare, 2 * j, even)
        put_complex(spare, 2 * j + 1, odd)
        total = sum_and_difference(total, even)[0]
    put_complex(z, at, total)
    unit, zero = length // radix, splat(z, 0)
    for k in range(1, radix // 2 + 1):
        cosines, sines, angle = first, (zero, zero), 0
        for j in range(1, radix // 2 + 1):
            angle += k * unit
            angle -= length if angle >= length else 0
            cos, minus_sin = get_complex(roots, angle)
            cosines = _add_scaled(cosines, get_complex(spare, 2 * j), cos)
            sines = _add_scaled(sines, get_complex(spare, 2 * j + 1), minus_sin)
        high, low = _minus_and_plus_i(cosines, sines)
        _put_turned(z, at + k * gap, low, roots, k * turn)
        _put_turned(z, at + (radix - k) * gap, high, roots, (radix - k) * turn)
