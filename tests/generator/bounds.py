"""What is known of a tensor's values: for each element, the interval that a right answer lies in.

Integers are always known exactly. So are floats, until an elementary function or a sum that depends
on its order makes an interval. From -inf to inf means anything, NaN included. A complex number has
an interval for each part.
"""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .elements import COMPLEX, Array, Element, join


class Unsuitable(Exception):
    """The op does not fit its operands, or its result would have no single right answer."""


def require(condition: object) -> None:
    if not condition:
        raise Unsuitable


def same(a: Array, b: Array) -> Array:
    return (a == b) | ((a != a) & (b != b))


@dataclass(frozen=True, eq=False)
class Bounds:
    low: Array
    high: Array
    signed_zeros: bool  # whether the signs of zeros are known too

    @staticmethod
    def exactly(values: Any, signed_zeros: bool = True) -> "Bounds":
        values = np.asarray(values)
        return Bounds(values, values, signed_zeros)

    @staticmethod
    def between(low: Array, high: Array, unknown: Any = False) -> "Bounds":
        unknown = unknown | ~(same(low, high) | (np.isfinite(low) & np.isfinite(high)))
        low, high = np.where(unknown, -np.inf, low), np.where(unknown, np.inf, high)
        return Bounds(low, low if same(low, high).all() else high, False)

    @staticmethod
    def of_parts(real: "Bounds", imaginary: "Bounds") -> "Bounds":
        return move(join, real, imaginary)

    @property
    def is_exact(self) -> bool:
        return self.low is self.high

    @property
    def exact(self) -> Array:
        require(self.is_exact)
        return self.low

    @property
    def exact_bits(self) -> Array:
        """The values, for an op that sees the signs of zeros and the payloads of NaNs."""
        values = self.exact
        if values.dtype.kind in "fc":
            require(not np.isnan(values).any())
            require(self.signed_zeros or (values.dtype.kind == "f" and values.all()))
        return values

    @property
    def ends(self) -> tuple[Array, ...]:
        return (self.low,) if self.is_exact else (self.low, self.high)

    @property
    def unknown(self) -> Array:
        return (self.low == -np.inf) & (self.high == np.inf)

    @property
    def magnitude(self) -> Array:
        return np.maximum(np.abs(self.low), np.abs(self.high))

    @property
    def parts(self) -> tuple["Bounds", "Bounds"]:
        return move(np.real, self), move(np.imag, self)

    def admits(self, found: Array) -> Array:
        """Which elements of `found` are right."""
        if found.dtype.kind == "c":
            real, imaginary = self.parts
            return real.admits(found.real) & imaginary.admits(found.imag)
        right = same(found, self.low)
        if found.dtype.kind != "f":
            return right
        if self.signed_zeros and self.is_exact:
            return right & ((found != 0) | (np.signbit(found) == np.signbit(self.low)))
        return right | ((self.low <= found) & (found <= self.high)) | self.unknown

    def is_vague(self) -> bool:
        """Whether many elements have intervals too wide to catch a wrong answer."""
        if self.is_exact or self.low.size == 0:
            return False
        width = np.abs(self.high - self.low)
        tight = same(self.low, self.high) | (width < 0.15 * self.magnitude + 1e-3)
        return bool(tight.mean() < 0.75)


def move(function: Callable[..., Any], *operands: Bounds) -> Bounds:
    """Applies a function that only copies elements."""
    low = np.asarray(function(*(x.low for x in operands)))
    if all(x.is_exact for x in operands):
        return Bounds.exactly(low, all(x.signed_zeros for x in operands))
    high = np.asarray(function(*(x.high for x in operands)))
    return Bounds(low, low if np.array_equal(low, high) else high, False)


def slack(element: Element, magnitude: Array, ulps: float) -> Array:
    """An error of some ULP, and what NumPy's own float64 may be off by."""
    info = element.working.info
    error = ulps * (float(info.eps) * magnitude + float(info.smallest_subnormal))
    return np.where(np.isfinite(magnitude), error + 4 * 2.0**-52 * magnitude, 0)


def around(element: Element, centre: Array, radius: Array, unknown: Any = False) -> Bounds:
    if element.kind == COMPLEX:
        parts = (around(element.part, p, radius, unknown) for p in (centre.real, centre.imag))
        return Bounds.of_parts(*parts)
    return Bounds.between(element.fit(centre - radius), element.fit(centre + radius), unknown)


def monotone(
    function: Callable[..., Any],
    element: Element,
    *operands: Bounds,
    ulps: float = 0,
    unknown: Any = False,
) -> Bounds:
    """Applies a real function that is monotone in each operand, except where `unknown`."""
    corners = [function(*corner) for corner in itertools.product(*(x.ends for x in operands))]
    if len(corners) == 1 and not ulps and not np.any(unknown):
        return Bounds.exactly(element.fit(corners[0]), all(x.signed_zeros for x in operands))
    low, high = functools.reduce(np.minimum, corners), functools.reduce(np.maximum, corners)
    is_nan = np.isnan(low)
    if ulps:
        low, high = low - slack(element, abs(low), ulps), high + slack(element, abs(high), ulps)
    low, high = element.fit(low), element.fit(high)
    for x in operands:
        if not x.is_exact:
            unknown = unknown | x.unknown | ((is_nan | np.isnan(low)) & (x.low < x.high))
    return Bounds.between(low, high, unknown)


def quantum(x: Bounds) -> float:
    """A power of two that divides every finite element, or 0 if there is no large one."""
    if x.is_exact:
        finite = x.low[np.isfinite(x.low)]
        for step in (1, 2.0**-2, 2.0**-6):
            if (np.rint(finite / step) * step == finite).all():
                return step
    return 0


def summation_error(element: Element, total: Array, terms: Any, step: float, chain: float) -> Array:
    """The most that a sum in any order is off by, if its terms' magnitudes add up to `total`.

    That is nothing if they are multiples of `step`, and every such multiple up to `total` exists.
    No term passes through more than `chain` additions.
    """
    info = element.info
    # NumPy's own sum, in float64, is not blocked.
    growth = np.expm1((np.minimum(terms, chain) + 1) * float(info.eps) / 2 + (terms + 1) * 2.0**-52)
    error = growth * total + terms * float(info.smallest_subnormal)
    is_exact = (total <= step * 2.0**info.nmant) & (step >= float(info.smallest_subnormal))
    return np.where(is_exact, 0, error)
