"""Explicit SIMD for kernels, in LLVM's portable vector instructions.

A vector is 64 bytes on every CPU: 16 float32 or int32 lanes, or 8 of float64. LLVM splits it
where registers are narrower. Vectors take `+ - * /`, comparisons (which give masks), `& |` and
shifts; a scalar on either side is cast to the vector's type. Positions are flat indices into
C-contiguous arrays, and are checked only under NUMBA_BOUNDSCHECK.
"""

import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .registers import ask_if_wide

Vec = Any  # annotates vectors and masks in kernels
Primitive = Callable[..., Any]

VECTOR_BYTES = 64
LANES = 16  # of a 32-bit type

_I32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any, count: int | None = None) -> None:
        self.dtype = types.unliteral(dtype)
        self.count = count or 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"Vector({self.dtype}, {self.count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.count))


class Emitter:
    """Builds the instructions of one primitive; `types` are its arguments' Numba types."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder = context, builder
        self.types, self.result = signature.args, signature.return_type

    def cast(self, value: Any, position: int, to: Any = types.intp) -> Any:
        """Argument number `position` as type `to`, repeated in every lane if that is a vector."""
        given = self.types[position]
        if isinstance(given, Vector):
            return value
        if not isinstance(to, Vector):
            return self.context.cast(self.builder, value, given, to)
        blank = self.context.get_value_type(to)(ir.Undefined)
        first = self.builder.insert_element(blank, self.cast(value, position, to.dtype), _I32(0))
        return self.builder.shuffle_vector(first, blank, _lane_numbers([0] * to.count))

    def call(self, name: str, result: Any, *args: Any) -> Any:
        declared = ir.FunctionType(result, [arg.type for arg in args])
        function = cgutils.get_or_insert_function(self.builder.module, declared, f"llvm.{name}")
        return self.builder.call(function, args)

    def address(self, array: Any, index: Any, vector: Vector, n_lanes: Any = None) -> Any:
        """Pointer to a vector at `index` of `array`, which are arguments 0 and 1."""
        builder, index = self.builder, self.cast(index, 1)
        fields = self.context.make_array(self.types[0])(self.context, builder, array)
        if config.BOUNDSCHECK:
            count = index.type(vector.count)
            if n_lanes is not None:
                count = builder.select(builder.icmp_signed("<", n_lanes, count), n_lanes, count)
            with builder.if_then(builder.icmp_signed(">", count, index.type(0))):
                for touched in (index, builder.add(index, builder.sub(count, index.type(1)))):
                    cgutils.do_boundscheck(self.context, builder, touched, fields.nitems)
        pointer_type = self.context.get_value_type(vector).as_pointer()
        return builder.bitcast(builder.gep(fields.data, [index]), pointer_type)

    def first_lanes(self, n_lanes: Any, vector: Vector) -> Any:
        """A mask of as many lanes as argument 2 says."""
        limit = self.cast(n_lanes, 2, Vector(types.int32, vector.count))
        return self.builder.icmp_signed("<", _lane_numbers(range(vector.count)), limit)


def primitive(result_type: Callable[..., Any]) -> Callable[[Callable[..., Any]], Primitive]:
    """Turn `emit(emitter, *values)` into a function for kernels, typed by `result_type(*types)`."""

    def decorate(emit: Callable[..., Any]) -> Primitive:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = emit(Emitter(context, builder, signature), *values)
            return context.get_dummy_value() if signature.return_type == types.none else value

        def typer(_: Any, *given: Any) -> Any:
            return result_type(*given)(*given), lower

        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        typer.__signature__ = inspect.signature(emit)  # type: ignore[attr-defined]
        return intrinsic(typer)

    return decorate


def _lane_numbers(numbers: Sequence[int]) -> Any:
    return ir.VectorType(_I32, len(numbers))(list(numbers))


def _suffix(vector: Vector) -> str:
    return f"v{vector.count}{'f' if _is_float(vector) else 'i'}{vector.dtype.bitwidth}"


def _is_float(vector: Vector) -> bool:
    return isinstance(vector.dtype, types.Float)


def _vector_of(array: Any, *_: Any) -> Vector:
    if array.layout != "C":
        raise TypeError(f"vectors need a C-contiguous array, not {array}")
    return Vector(array.dtype)


def _common_vector(*given: Any) -> Any:
    vectors = {each for each in given if isinstance(each, Vector)}
    if len(vectors) != 1:
        raise TypeError(f"expected vectors of one type, not {given}")
    return vectors.pop()


def _stored(array: Any, _: Any, *rest: Any) -> Any:
    _common_vector(_vector_of(array), rest[-1])
    return types.none


@primitive(lambda array: types.intp)
def lanes(e: Emitter, array: Any) -> Any:
    """How many of this array's values fill a vector; a constant."""
    return e.context.get_constant(types.intp, Vector(e.types[0].dtype).count)


@primitive(_vector_of)
def load(e: Emitter, array: Any, index: Any) -> Any:
    return e.builder.load(e.address(array, index, e.result), align=1)


@primitive(_stored)
def store(e: Emitter, array: Any, index: Any, value: Any) -> None:
    vector = Vector(e.types[0].dtype)
    e.builder.store(e.cast(value, 2, vector), e.address(array, index, vector), align=1)


def _load_part(e: Emitter, array: Any, index: Any, n_lanes: Any) -> Any:
    pointer = e.address(array, index, e.result, e.cast(n_lanes, 2))
    zeros = e.context.get_constant_null(e.result)
    mask = e.first_lanes(n_lanes, e.result)
    return e.call(f"masked.load.{_suffix(e.result)}.p0", zeros.type, pointer, _I32(1), mask, zeros)


@primitive(_vector_of)
def load_part(e: Emitter, array: Any, index: Any, n_lanes: Any) -> Any:
    """Read only the first `n_lanes` (any number below 2**31); the other lanes are zero."""
    return _load_part(e, array, index, n_lanes)


@primitive(lambda array, _, __, like: Vector(_vector_of(array).dtype, Vector(like.dtype).count))
def load_like(e: Emitter, array: Any, index: Any, n_lanes: Any, like: Any) -> Any:
    """`load_part` into as many lanes as a vector of the array or type `like` has, to `convert`."""
    return _load_part(e, array, index, n_lanes)


@primitive(lambda vector, like: Vector(like.dtype, vector.count))
def convert(e: Emitter, vector: Any, like: Any) -> Any:
    """Floats in the type of the array or type `like`, lane by lane."""
    given, wanted = e.types[0].dtype.bitwidth, e.result.dtype.bitwidth
    how = "fptosi" if not _is_float(e.result) else "fpext" if wanted > given else "fptrunc"
    return getattr(e.builder, how)(vector, e.context.get_value_type(e.result))


@primitive(_stored)
def store_part(e: Emitter, array: Any, index: Any, n_lanes: Any, value: Any) -> None:
    """Write only the first `n_lanes`."""
    vector, count = Vector(e.types[0].dtype), e.cast(n_lanes, 2)
    pointer, value = e.address(array, index, vector, count), e.cast(value, 3, vector)
    with e.builder.if_else(ask_if_wide(e.context, e.builder)) as (wide, narrow):
        with wide:
            args = value, pointer, _I32(1), e.first_lanes(n_lanes, vector)
            e.call(f"masked.store.{_suffix(vector)}.p0", ir.VoidType(), *args)
        with narrow:  # elsewhere a masked store is missing or, on AMD's CPUs, very slow
            _store_by_halves(e.builder, pointer, count, value)


def _store_by_halves(builder: Any, pointer: Any, count: Any, value: Any) -> None:
    """Store a whole vector or else, by each bit of `count`, a half, a quarter and so on."""

    def store_at(start: Any, part: Any) -> None:
        at = builder.gep(builder.bitcast(pointer, part.type.element.as_pointer()), [start])
        builder.store(part, builder.bitcast(at, part.type.as_pointer()), align=1)

    number = count.type
    is_whole = builder.icmp_signed(">=", count, number(value.type.count))
    with builder.if_then(is_whole):
        store_at(number(0), value)
    with builder.if_then(builder.icmp_unsigned("<", count, number(value.type.count))):
        while half := value.type.count // 2:
            low, high = _halves(builder, value)
            is_due = builder.icmp_signed("!=", builder.and_(count, number(half)), number(0))
            with builder.if_then(is_due):
                store_at(builder.and_(count, number(-2 * half)), low)
            value = builder.select(is_due, high, low)


def _halves(builder: Any, vector: Any) -> list[Any]:
    half = vector.type.count // 2
    picks = (_lane_numbers(range(start, start + half)) for start in (0, half))
    return [builder.shuffle_vector(vector, vector, each) for each in picks]


@primitive(lambda array, value: Vector(array.dtype))
def splat(e: Emitter, like: Any, value: Any) -> Any:
    """`value` in every lane, in the type of the array or vector `like`."""
    return e.cast(value, 1, e.result)


@primitive(lambda like: Vector(like.dtype))
def lane_index(e: Emitter, like: Any) -> Any:
    """0, 1, 2, ... in the type of the array or vector `like`."""
    return e.context.get_value_type(e.result)(list(range(e.result.count)))


@primitive(lambda vector, _: vector.dtype)
def lane(e: Emitter, vector: Any, index: Any) -> Any:
    return e.builder.extract_element(vector, e.cast(index, 1))


@primitive(_common_vector)
def fma(e: Emitter, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the CPU can."""
    args = [e.cast(value, i, e.result) for i, value in enumerate((a, b, c))]
    return e.call(f"fmuladd.{_suffix(e.result)}", args[0].type, *args)


@primitive(_common_vector)
def sqrt(e: Emitter, vector: Any) -> Any:
    return e.call(f"sqrt.{_suffix(e.result)}", vector.type, vector)


@primitive(_common_vector)
def absolute(e: Emitter, vector: Any) -> Any:
    return e.call(f"fabs.{_suffix(e.result)}", vector.type, vector)


@primitive(lambda _, a, b: _common_vector(a, b))
def select(e: Emitter, mask: Any, a: Any, b: Any) -> Any:
    """`a` where the mask is set, `b` elsewhere."""
    return e.builder.select(mask, e.cast(a, 1, e.result), e.cast(b, 2, e.result))


@primitive(lambda _: types.intp)
def bits(e: Emitter, mask: Any) -> Any:
    """A mask as an integer, with lane 0 in the lowest bit."""
    packed = e.builder.bitcast(mask, ir.IntType(mask.type.count))
    return e.builder.zext(packed, cgutils.intp_t)


@primitive(lambda _: types.intp)
def lowest_bit(e: Emitter, number: Any) -> Any:
    """Position of the lowest set bit; 64 for 0."""
    return e.call("cttz.i64", cgutils.intp_t, e.cast(number, 0), cgutils.false_bit)


def shuffler(pattern: Callable[[int], Sequence[int]]) -> Primitive:
    """Make `shuffle(a, b)`, which picks lanes `pattern(n_lanes)` out of `a` followed by `b`."""

    @primitive(_common_vector)
    def shuffle(e: Emitter, a: Any, b: Any) -> Any:
        picks = _lane_numbers(pattern(e.result.count))
        return e.builder.shuffle_vector(e.cast(a, 0, e.result), e.cast(b, 1, e.result), picks)

    return shuffle


def _compare(builder: Any, symbol: str, vector: Vector, a: Any, b: Any) -> Any:
    if _is_float(vector):
        return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)
    return (builder.icmp_signed if vector.dtype.signed else builder.icmp_unsigned)(symbol, a, b)


def _combine(builder: Any, how: str, vector: Vector, a: Any, b: Any) -> Any:
    """Lane by lane: the instruction named `how`, or whichever of the two wins `<` or `>`."""
    if how in "<>":
        return builder.select(_compare(builder, how, vector, a, b), a, b)
    return getattr(builder, f"f{how}" if _is_float(vector) else how)(a, b)


def _lanewise(how: str) -> Primitive:
    @primitive(_common_vector)
    def lanewise(e: Emitter, a: Any, b: Any) -> Any:
        return _combine(e.builder, how, e.result, e.cast(a, 0, e.result), e.cast(b, 1, e.result))

    return lanewise


def _across_lanes(how: str) -> Primitive:
    @primitive(lambda vector: vector.dtype)
    def across_lanes(e: Emitter, vector: Any) -> Any:
        while vector.type.count > 1:
            vector = _combine(e.builder, how, e.types[0], *_halves(e.builder, vector))
        return e.builder.extract_element(vector, _I32(0))

    return across_lanes


minimum, maximum = _lanewise("<"), _lanewise(">")  # the second argument wherever either is NaN
total, least, greatest = _across_lanes("add"), _across_lanes("<"), _across_lanes(">")


def _define_operator(function: Any, how: str, gives_mask: bool) -> None:
    # Lowered directly: an `overload` would compile a function for each pair of types.
    @type_callable(function)
    def _(context: Any) -> Any:
        def typer(a: Any, b: Any) -> Any:
            if not isinstance(a, Vector) and not isinstance(b, Vector):
                return None
            vector = _common_vector(a, b)
            return Vector(types.boolean, vector.count) if gives_mask else vector

        return typer

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        e, vector = Emitter(context, builder, signature), _common_vector(*signature.args)
        a, b = (e.cast(value, i, vector) for i, value in enumerate(values))
        return (_compare if gives_mask else _combine)(builder, how, vector, a, b)

    for pair in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *pair)(lower)


_ARITHMETIC = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div"}
_BITWISE = {"and": "and_", "or": "or_", "xor": "xor", "lshift": "shl", "rshift": "ashr"}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
for _name, _how in (_ARITHMETIC | _BITWISE).items():
    _define_operator(getattr(operator, f"__{_name}__"), _how, gives_mask=False)
    _define_operator(getattr(operator, f"__i{_name}__"), _how, gives_mask=False)
for _name, _how in _COMPARISONS.items():
    _define_operator(getattr(operator, _name), _how, gives_mask=True)
