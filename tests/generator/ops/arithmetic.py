"""What the element ops compute. docs/reference/numerics.md decides what the spec leaves open."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ..bounds import Bounds, around, monotone, move, require, slack
from ..elements import (
    BITS,
    BOOLEAN,
    COMPLEX,
    FLOAT,
    INTEGER,
    SIGNED,
    UNSIGNED,
    Array,
    Element,
)

Meaning: TypeAlias = Callable[..., Bounds]  # of an element type and the operands

ULPS = 3


def _unsigned(e: Element, x: Array) -> Array:
    return x.astype(np.uint64) & np.uint64(2**e.bits - 1)


def _remainder(e: Element, x: Array, y: Array) -> Array:
    return np.where(y == 0, x, np.fmod(x, np.where(y == 0, 1, y)))


def _quotient(e: Element, x: Array, y: Array) -> Array:
    return np.where(y == 0, ~np.zeros_like(x), (x - _remainder(e, x, y)) // np.where(y == 0, 1, y))


def _power(e: Element, x: Array, y: Array) -> Array:
    return np.where((y < 0) & (x != 1) & (x != -1), 0, x ** np.where(y < 0, y & 1, y))


def _shift_arithmetic(e: Element, x: Array, y: Array) -> Array:
    signed = x.astype(np.int64) << (64 - e.bits) >> (64 - e.bits)
    return signed >> np.minimum(_unsigned(e, y), 63).astype(np.int64)


def _leading_zeros(e: Element, x: Array) -> Array:
    smeared = functools.reduce(lambda x, n: x | x >> n, (1, 2, 4, 8, 16, 32), _unsigned(e, x))
    return e.bits - np.bitwise_count(smeared)


def _bits(function: Callable[..., Any]) -> Meaning:
    return lambda e, *xs: Bounds.exactly(e.fit(function(e, *(x.exact for x in xs))))


def _wrapping(function: Callable[..., Any]) -> Meaning:
    return _bits(lambda e, *xs: function(*xs))


def _rounded(function: Callable[..., Any], ulps: float = 0) -> Meaning:
    return lambda e, *xs: monotone(function, e, *xs, ulps=ulps)


def _near_zero(x: Bounds) -> Array:
    """Where it is not known which side of zero an element is on."""
    return (x.low <= 0) & (x.high >= 0) & (not (x.is_exact and x.signed_zeros))


def _abs(e: Element, x: Bounds) -> Bounds:
    if x.is_exact:
        return Bounds.exactly(np.abs(x.low))
    return Bounds.between(np.maximum(0, np.maximum(x.low, -x.high)), x.magnitude, x.unknown)


def _wave(function: Callable[..., Any]) -> Meaning:
    def evaluate(e: Element, x: Bounds) -> Bounds:
        y = function(x.low)
        width = np.where(x.low < x.high, x.high - x.low, 0)
        return around(e, y, width + slack(e, abs(y) + width, ULPS), x.unknown)

    return evaluate


def _float_power(e: Element, x: Bounds, y: Bounds) -> Bounds:
    unknown = _near_zero(x) | ((x.low <= 0) & (y.low < y.high))
    # `np.power` takes a square root for a uniform 0.5, which differs at -inf.
    return monotone(np.float_power, e, x, y, ulps=ULPS, unknown=unknown)


def _atan2(e: Element, y: Bounds, x: Bounds) -> Bounds:
    on_cut = (y.low <= 0) & (y.high >= 0) & (x.low <= 0) & (_near_zero(y) | _near_zero(x))
    return monotone(np.arctan2, e, y, x, ulps=ULPS, unknown=on_cut)


def _maximum(x: Array, y: Array) -> Array:
    return np.where(x == y, np.where(np.signbit(x), y, x), np.maximum(x, y))


def _round_away(x: Array) -> Array:
    return np.where(abs(x - np.trunc(x)) == 0.5, np.trunc(x) + np.sign(x), np.rint(x))


def _by_parts(function: Callable[..., Any]) -> Meaning:
    return lambda e, *xs: Bounds.of_parts(
        *(monotone(function, e.part, *parts) for parts in zip(*(x.parts for x in xs)))
    )


def _complex_product(e: Element, x: Bounds, y: Bounds) -> Bounds:
    (a, b), (c, d) = x.parts, y.parts
    times = functools.partial(monotone, np.multiply, e.part)
    return Bounds.of_parts(
        monotone(np.subtract, e.part, times(a, c), times(b, d)),
        monotone(np.add, e.part, times(a, d), times(b, c)),
    )


def complex_function(function: Callable[..., Any]) -> Meaning:
    """For a function without a branch cut, away from overflow. Errors are relative to the norm."""

    def evaluate(e: Element, *xs: Bounds) -> Bounds:
        y = np.asarray(function(*(x.exact for x in xs)))
        tame = abs(y) < 1e30
        for x in xs:
            tame = tame & (abs(x.exact) < 1e30)
        return around(e, y, slack(e, abs(y), 2 * ULPS), ~tame)

    return evaluate


UNARY: dict[tuple[str, str], Meaning] = {
    ("negate", INTEGER): _wrapping(np.negative),
    ("abs", SIGNED): _wrapping(np.abs),
    ("sign", SIGNED): _wrapping(np.sign),
    ("not", BITS): _wrapping(np.invert),
    ("popcnt", INTEGER): _bits(lambda e, x: np.bitwise_count(_unsigned(e, x))),
    ("count_leading_zeros", INTEGER): _bits(_leading_zeros),
    ("negate", FLOAT): _rounded(np.negative),
    ("abs", FLOAT): _abs,
    ("sign", FLOAT): _rounded(lambda x: np.copysign(np.sign(x), x)),
    ("floor", FLOAT): _rounded(np.floor),
    ("ceil", FLOAT): _rounded(np.ceil),
    ("round_nearest_even", FLOAT): _rounded(np.rint),
    ("round_nearest_afz", FLOAT): _rounded(_round_away),
    ("sqrt", FLOAT): _rounded(np.sqrt),
    ("rsqrt", FLOAT): lambda e, x: monotone(
        lambda x: 1 / np.sqrt(x), e, x, ulps=ULPS, unknown=_near_zero(x)
    ),
    ("cbrt", FLOAT): _rounded(np.cbrt, ULPS),
    ("exponential", FLOAT): _rounded(np.exp, ULPS),
    ("exponential_minus_one", FLOAT): _rounded(np.expm1, ULPS),
    ("log", FLOAT): _rounded(np.log, ULPS),
    ("log_plus_one", FLOAT): _rounded(np.log1p, ULPS),
    ("tanh", FLOAT): _rounded(np.tanh, ULPS),
    ("logistic", FLOAT): _rounded(lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-abs(x))), ULPS),
    ("chlo.erf", FLOAT): _rounded(np.vectorize(math.erf, otypes="d"), ULPS),
    ("sine", FLOAT): _wave(np.sin),
    ("cosine", FLOAT): _wave(np.cos),
    ("negate", COMPLEX): _by_parts(np.negative),
    ("exponential", COMPLEX): complex_function(np.exp),
    ("sine", COMPLEX): complex_function(np.sin),
}

BINARY: dict[tuple[str, str], Meaning] = {
    ("add", BITS): _wrapping(np.add),
    ("subtract", INTEGER): _wrapping(np.subtract),
    ("multiply", BITS): _wrapping(np.multiply),
    ("maximum", BITS): _wrapping(np.maximum),
    ("minimum", BITS): _wrapping(np.minimum),
    ("and", BITS): _wrapping(np.bitwise_and),
    ("or", BITS): _wrapping(np.bitwise_or),
    ("xor", BITS): _wrapping(np.bitwise_xor),
    ("divide", INTEGER): _bits(_quotient),
    ("remainder", INTEGER): _bits(_remainder),
    ("power", INTEGER): _bits(_power),
    ("shift_left", INTEGER): _bits(lambda e, x, y: _unsigned(e, x) << _unsigned(e, y)),
    ("shift_right_logical", INTEGER): _bits(lambda e, x, y: _unsigned(e, x) >> _unsigned(e, y)),
    ("shift_right_arithmetic", INTEGER): _bits(_shift_arithmetic),
    ("add", FLOAT): _rounded(np.add),
    ("subtract", FLOAT): _rounded(np.subtract),
    ("multiply", FLOAT): _rounded(np.multiply),
    ("maximum", FLOAT): _rounded(_maximum),
    ("minimum", FLOAT): _rounded(lambda x, y: -_maximum(-x, -y)),
    ("divide", FLOAT): lambda e, x, y: monotone(np.divide, e, x, y, unknown=_near_zero(y)),
    ("remainder", FLOAT): lambda e, x, y: Bounds.exactly(
        e.fit(np.fmod(x.exact, y.exact)), x.signed_zeros
    ),
    ("power", FLOAT): _float_power,
    ("atan2", FLOAT): _atan2,
    ("add", COMPLEX): _by_parts(np.add),
    ("subtract", COMPLEX): _by_parts(np.subtract),
    ("multiply", COMPLEX): _complex_product,
    ("divide", COMPLEX): complex_function(np.divide),
}

DIRECTIONS = {name.upper(): getattr(operator, name) for name in "eq ne lt le gt ge".split()}


def total_order(x: Bounds) -> Array:
    """Integers that are in the floats' total order."""
    bits = np.array(x.exact_bits).view(np.int64)
    return bits ^ ((bits >> 63) & (2**63 - 1))


def compare(direction: str, x: Bounds, y: Bounds) -> Bounds:
    if not (x.is_exact and y.is_exact):
        require(x.low.dtype.kind == FLOAT and not (x.unknown | y.unknown).any())
        points = ~(x.low < x.high) & ~(y.low < y.high)
        require((points | (x.high < y.low) | (y.high < x.low)).all())
    return Bounds.exactly(DIRECTIONS[direction](x.low, y.low))


def _truncate(e: Element, x: Array) -> Array:
    wide = np.nan_to_num(x).astype(np.longdouble)
    return e.hold(np.clip(np.trunc(wide), np.longdouble(e.info.min), np.longdouble(e.info.max)))


def convert(e: Element, x: Bounds) -> Bounds:
    kind = x.low.dtype.kind
    if e.kind == COMPLEX:
        parts = x.parts if kind == COMPLEX else (x, Bounds.exactly(np.zeros(x.low.shape)))
        return Bounds.of_parts(*(convert(e.part, part) for part in parts))
    if kind == COMPLEX:
        require(e.kind != BOOLEAN)
        return convert(e, move(np.real, x))
    if e.kind == BOOLEAN:
        return compare("NE", x, Bounds.exactly(np.zeros_like(x.low)))
    if e.kind == FLOAT:
        return monotone(lambda x: x if kind == FLOAT else x.astype(np.longdouble), e, x)
    if kind in BOOLEAN + SIGNED + UNSIGNED:
        return Bounds.exactly(e.fit(x.exact))
    ends = [_truncate(e, end) for end in x.ends]
    require(np.array_equal(ends[0], ends[-1]))
    return Bounds.exactly(ends[0])
