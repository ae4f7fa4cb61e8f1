"""What a jaxpr gives in float64, and how far rounding in its own types can move each element.

The second is measured: the jaxpr runs again with random errors, several times those of rounding,
in each op. A relu, a maximum or a sort that could go either way then does so in some run, and the
elements that depend on it get a wide tolerance, while the others keep a narrow one.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import ml_dtypes
import numpy as np
from jax.extend.core import Literal

from tests.generator.elements import Array

from .primitives import EXACT, ROUNDED, SUMS

# The most that an op's result is moved by, in epsilons. Rounding moves it by half of one.
_WIDE_ERROR, _NARROW_ERROR = 4, 1
# A blocked sum's error grows with its length only up to some point.
_MAX_CHAIN = 4096
_MAX_RUNS = 32
_NOISE = np.random.default_rng(0).uniform(-1, 1, 1 << 20)


@functools.cache
def _held_as(dtype: Any) -> Any:
    if jnp.issubdtype(dtype, jnp.floating):
        return np.float64
    return np.complex128 if dtype.kind == "c" else dtype


def hold(values: Any, dtype: Any) -> Array:
    return np.asarray(values).astype(_held_as(dtype), copy=False)


def _count_scan_operands(p: Any) -> tuple[int, int]:
    """The constants and the carried values. JAX 0.10 has their numbers, and later ones their trees."""
    if "num_consts" in p:
        return p["num_consts"], p["num_carry"]
    constants, carry, _ = p["ft_in"].unpack()
    return len(constants), len(carry)


class _Run:
    """Evaluates a jaxpr in float64."""

    def call(self, jaxpr: Any, arguments: Sequence[Any]) -> list[Array]:
        constants, jaxpr = getattr(jaxpr, "consts", []), getattr(jaxpr, "jaxpr", jaxpr)
        given = zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *arguments], strict=True)
        known = {name: hold(values, name.aval.dtype) for name, values in given}

        def read(x: Any) -> Array:
            dtype = x.aval.dtype
            if isinstance(x, Literal):
                return hold(np.asarray(x.val, dtype), dtype)
            return known[x]

        for op in jaxpr.eqns:
            for name, values in zip(op.outvars, self.apply(op, *map(read, op.invars)), strict=True):
                known[name] = hold(values, name.aval.dtype)
                assert known[name].shape == name.aval.shape, op
        return list(map(read, jaxpr.outvars))

    def apply(self, op: Any, *xs: Array) -> Sequence[Array]:
        name, p = op.primitive.name, op.params
        if name == "scan":
            return self.scan(xs, *_count_scan_operands(p), p)
        if name == "cond":
            return self.call(p["branches"][int(xs[0])], xs[1:])
        if body := p.get("jaxpr") or p.get("call_jaxpr"):
            return self.call(body, xs)
        if name in EXACT:
            result = EXACT[name](*xs, **p)
            return result if op.primitive.multiple_results else [result]
        if name == "bitcast_convert_type":
            return [xs[0].astype(op.invars[0].aval.dtype).view(p["new_dtype"])]
        if name == "logistic":
            # JAX writes it as three ops, each of which rounds.
            rounded = functools.partial(self.round, dtype=op.outvars[0].aval.dtype)
            return [rounded(1 / rounded(1 + rounded(np.exp(-xs[0]))))]
        if name in ROUNDED:
            return [self.round(ROUNDED[name](*xs, **p), op.outvars[0].aval.dtype)]
        return [self.round(self.accumulate(op, list(xs)), op.outvars[0].aval.dtype)]

    def scan(self, xs: Sequence[Array], num_consts: int, num_carry: int, p: Any) -> list[Array]:
        constants, carry = xs[:num_consts], xs[num_consts : num_consts + num_carry]
        order, outputs = -1 if p["reverse"] else 1, []
        for k in range(p["length"])[::order]:
            items = [x[k] for x in xs[num_consts + num_carry :]]
            results = self.call(p["jaxpr"], [*constants, *carry, *items])
            carry = results[:num_carry]
            outputs.append(results[num_carry:])
        return [*carry, *map(np.stack, zip(*outputs[::order]))]

    def round(self, values: Array, dtype: Any) -> Array:
        return values

    def accumulate(self, op: Any, xs: list[Array]) -> Array:
        return SUMS[op.primitive.name][0](*xs, **op.params)


def _count_terms(op: Any) -> float:
    """About how many go into each result of an op that accumulates."""
    shapes, p = [x.aval.shape for x in op.invars], op.params
    if op.primitive.name == "dot_general":
        return math.prod(shapes[0][d] for d in p["dimension_numbers"][0][0])
    if op.primitive.name == "conv_general_dilated":
        return math.prod(shapes[1]) / shapes[1][p["dimension_numbers"].rhs_spec[0]]
    if "axis" in p:
        return shapes[0][p["axis"]]
    return max(map(math.prod, shapes)) / max(1, op.outvars[0].aval.size)


class _DisturbedRun(_Run):
    """Run 0 only rounds narrow floats, whose errors need not cancel as random ones do."""

    def __init__(self, number: int) -> None:
        self.random = np.random.default_rng(number)
        self.narrow_error = _NARROW_ERROR if number else 0

    def noise(self, shape: tuple[int, ...]) -> Array:
        size, start = math.prod(shape), self.random.integers(_NOISE.size // 2)
        rest = _NOISE[start:]
        return (rest[:size] if size <= rest.size else np.resize(rest, size)).reshape(shape)

    def disturb(self, values: Array, error: float) -> Array:
        return values + values * (error * self.noise(np.shape(values)))

    def round(self, values: Array, dtype: Any) -> Array:
        if _held_as(dtype) not in (np.float64, np.complex128):
            return values
        info = ml_dtypes.finfo(dtype)
        if info.bits >= 32:
            return self.disturb(values, _WIDE_ERROR * float(info.eps))
        step = np.maximum(float(info.eps) * abs(values), float(info.smallest_subnormal))
        error = self.narrow_error * step * self.noise(np.shape(values))
        return hold(np.where(values == 0, values, values + error).astype(dtype), dtype)

    def accumulate(self, op: Any, xs: list[Array]) -> Array:
        """Partial sums are as large as their terms, or as the result, and are at least f32."""
        dtype, terms = op.outvars[0].aval.dtype, SUMS[op.primitive.name][1]
        if _held_as(dtype) not in (np.float64, np.complex128):
            return super().accumulate(op, xs)
        eps = min(float(ml_dtypes.finfo(dtype).eps), float(np.finfo(np.float32).eps))
        error = _WIDE_ERROR * eps * (1 + math.sqrt(min(_count_terms(op), _MAX_CHAIN)) / 4)
        xs[terms] = self.disturb(xs[terms], error)
        result = self.disturb(super().accumulate(op, xs), error)
        if op.primitive.name == "fft":
            # A small bin can be the difference of two halves of the largest.
            return result + eps * abs(result).max(-1, keepdims=True) * self.noise(result.shape)
        return result


class Reference:
    @np.errstate(all="ignore")
    def __init__(self, jaxpr: Any, arguments: Sequence[Array]) -> None:
        self.jaxpr, self.arguments = jaxpr, arguments
        self.results = _Run().call(jaxpr, arguments)
        # Random errors can average out, as in a long sort, where those of rounding do not.
        self.tolerances = [
            np.array(abs(result) * float(ml_dtypes.finfo(type.dtype).eps))
            for result, type in zip(self.results, jaxpr.out_avals)
        ]
        self.runs = 0
        self._widen()

    @np.errstate(all="ignore")
    def _widen(self) -> None:
        disturbed = _DisturbedRun(self.runs).call(self.jaxpr, self.arguments)
        self.runs += 1
        for tolerance, result, other in zip(self.tolerances, self.results, disturbed):
            # What overflows its type in one run may be anything.
            moved = np.nan_to_num(abs(other - result), nan=np.inf, posinf=np.inf)
            np.maximum(tolerance, 2 * moved + np.median(moved), out=tolerance)

    @np.errstate(all="ignore")
    def find_wrong(self, number: int, found: Array) -> Array:
        """Which elements of a result no run accounts for. Runs are made only while needed."""
        error = abs(hold(found, found.dtype) - self.results[number])
        while True:
            wrong = ~(error <= self.tolerances[number]) & np.isfinite(self.tolerances[number])
            if not wrong.any() or self.runs == _MAX_RUNS:
                return wrong
            self._widen()

    def is_vague(self) -> bool:
        """Whether most results could hide an error of a quarter of their elements' usual size."""
        vague = [
            not np.median(tolerance) <= np.sqrt(np.mean(result**2)) / 4
            for tolerance, result in zip(self.tolerances, self.results)
        ]
        return 2 * sum(vague) > len(vague)
