"""Reducers, whose terms may be combined in any order. Narrow floats accumulate in f32."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ..bounds import Bounds, quantum, require, summation_error
from ..builder import Builder
from ..elements import BITS, BOOLEAN, COMPLEX, FLOAT, INTEGER, Array, Element
from ..program import Type, Value
from . import basic

# Combines the terms of each result with a ufunc. It takes one array for each operand.
Grouping: TypeAlias = Callable[..., Array]

# The additions that a term of a blocked sum meets: in its block, across lanes, and across parts.
_BLOCKED_CHAIN = 256

UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "multiply": np.multiply,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


def choose_reducer(b: Builder, element: Element) -> str:
    if element.kind == COMPLEX:
        return "add"
    if element.kind == FLOAT:
        return b.choice(["add"] * 6 + ["maximum", "maximum", "minimum", "multiply"])
    return b.choice(["add"] * 4 + list(UFUNCS))


def extreme(element: Element, highest: bool) -> Any:
    if element.kind == BOOLEAN:
        return highest
    if element.kind == FLOAT and np.isinf(element.fit(np.inf)):
        return np.inf if highest else -np.inf
    limit = element.info.max if highest else element.info.min
    return limit if element.kind in INTEGER else float(limit)


def initial_value(b: Builder, reducer: str, element: Element) -> Value:
    """The specification lets it join in any number of times, so that must make no difference."""
    if reducer in ("maximum", "minimum", "and", "or") and b.chance(0.3):
        return basic.like(b, Type((), element))
    if reducer in ("maximum", "minimum"):
        identity = extreme(element, reducer == "minimum")
    else:
        identity = {"multiply": 1, "and": -1}.get(reducer, 0)
    if b.chance(0.15):
        return b.aside(b.argument(Type((), element), element.fit(element.hold(identity))))
    return b.constant(identity, element)


def region(elements: Sequence[Element], *lines: str) -> str:
    """A region with the arguments %a, %b and so on, whose last line returns."""
    arguments = ", ".join(f"%{n}: {Type((), e)}" for n, e in zip("abcdef", elements))
    return f"{{ ^bb0({arguments}): {'  '.join(lines)} }}"


def reducer_region(b: Builder, reducer: str, element: Element) -> str:
    t = Type((), element)
    operands = "%a, %b" if b.chance(0.8) else "%b, %a"
    lines = [f"%r = stablehlo.{reducer} {operands} : {t}", f"stablehlo.return %r : {t}"]
    if reducer in ("maximum", "minimum") and element.kind in INTEGER and b.chance(0.3):
        test = comparison("%p", "GT" if reducer == "maximum" else "LT", "%a", "%b", element)
        lines[:1] = [test, f"%r = stablehlo.select %p, %a, %b : tensor<i1>, {t}"]
    return region([element] * 2, *lines)


def comparison(result: str, direction: str, x: str, y: str, e: Element, total: bool = False) -> str:
    t, order = Type((), e), ", TOTALORDER" * total
    return f"{result} = stablehlo.compare {direction}, {x}, {y}{order} : ({t}, {t}) -> tensor<i1>"


def _sum(element: Element, group: Grouping, xs: Sequence[Bounds], chain: float) -> Bounds:
    total = group(np.add, *(np.where(np.isfinite(x.magnitude), x.magnitude, 0) for x in xs))
    terms = group(np.add, *(np.ones(x.low.shape) for x in xs))
    error = summation_error(element.working, total, terms, min(quantum(x) for x in xs), chain)
    low = high = group(np.add, *(x.low for x in xs))
    unknown = total + error > float(element.working.info.max)
    if not all(x.is_exact for x in xs):
        high = group(np.add, *(x.high for x in xs))
        unknown = unknown | group(np.logical_or, *(x.unknown for x in xs))
    low, high = low - error, high + error
    # Without infinities, both ends can overflow to NaN although what lies between them does not.
    unknown = unknown | ((low < 0) & (high > 0) & np.isnan(element.fit(high)))
    return Bounds.between(element.fit(low), element.fit(high), unknown)


def _product(element: Element, group: Grouping, xs: Sequence[Bounds]) -> Bounds:
    require(all(quantum(x) == 1 for x in xs))
    largest = group(np.multiply, *(np.maximum(x.magnitude, 1) for x in xs))
    product = element.fit(group(np.multiply, *(x.low for x in xs)))
    return Bounds.between(product, product, ~(largest <= 2**element.working.info.nmant))


def fold(
    reducer: str, element: Element, group: Grouping, *xs: Bounds, chain: float = _BLOCKED_CHAIN
) -> Bounds:
    ufunc = UFUNCS[reducer]
    if element.kind in BITS:
        return Bounds.exactly(element.fit(group(ufunc, *(x.exact for x in xs))))
    if element.kind == COMPLEX:
        parts = zip(*(x.parts for x in xs))
        return Bounds.of_parts(
            *(fold(reducer, element.part, group, *part, chain=chain) for part in parts)
        )
    if reducer == "multiply":
        return _product(element, group, xs)
    if reducer == "add":
        result = _sum(element, group, xs, chain)
    else:
        low, high = group(ufunc, *(x.low for x in xs)), group(ufunc, *(x.high for x in xs))
        result = Bounds.between(low, high, group(np.logical_or, *(x.unknown for x in xs)))
    if result.is_exact and all(
        x.is_exact and x.signed_zeros and not np.signbit(x.low[x.low == 0]).any() for x in xs
    ):
        return Bounds.exactly(result.low + 0.0)
    return result


def scatter(
    reducer: str, element: Element, targets: Array, base: Bounds, updates: Bounds
) -> Bounds:
    """Joins each update in turn to the element at its flat position in `targets`, unless that is -1."""

    def group(ufunc: np.ufunc, base: Array, updates: Array) -> Array:
        result = base.flatten()
        ufunc.at(result, targets[targets >= 0], updates[targets >= 0])
        return result.reshape(base.shape)

    return fold(reducer, element, group, base, updates, chain=np.inf)
