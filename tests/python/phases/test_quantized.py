"""Quantized types against a NumPy model of the specification."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np
import pytest

import tenon
from tests.support.programs import ELEMENTS


@dataclass(frozen=True)
class Q:
    storage: str
    scale: float | tuple
    zero: int | tuple = 0
    axis: int | None = None
    expressed: str = "f32"
    bounds: tuple = ()

    def __str__(self):
        storage = self.storage.replace("ui", "u") + (
            "<{}:{}>".format(*self.bounds) if self.bounds else ""
        )
        pairs = ", ".join(f"{float(s):.9e}:{z}" for s, z in np.broadcast(self.scale, self.zero))
        parameters = f", {pairs}" if self.axis is None else f":{self.axis}, {{{pairs}}}"
        return f"!quant.uniform<{storage}:{self.expressed}{parameters}>"

    @property
    def limits(self):
        info = ml_dtypes.iinfo(ELEMENTS[self.storage])
        return self.bounds or (info.min, info.max)

    def spread(self, numbers, x):
        return np.reshape(numbers, [-1 if d == self.axis else 1 for d in range(x.ndim)])

    def real(self, x):
        return np.asarray(x, np.float64).astype(ELEMENTS[self.expressed])

    def dequantize(self, x):
        steps = self.real(x.astype(np.int64) - self.spread(self.zero, x))
        return steps * self.real(self.spread(self.scale, x))

    def quantize(self, x):
        x = x / self.real(self.spread(self.scale, x)) + self.real(self.spread(self.zero, x))
        x = np.rint(np.clip(x.astype(np.float64), *self.real(self.limits).astype(np.float64)))
        return self.store(np.clip(np.nan_to_num(x), *self.limits))

    def store(self, x):
        return np.asarray(x).astype(np.int64).astype(ELEMENTS[self.storage])

    def draw(self, *shape, seed=0):
        return self.store(np.random.default_rng(seed).integers(*self.limits, shape, endpoint=True))


def check(signature, body, types, arguments, *wanted):
    """`body` computes %r0, %r1, ... `T<2x$a>` is a tensor of the element `types["a"]`."""
    results = ", ".join(f"%r{i}" for i in range(len(wanted)))
    returned = signature.split("->")[1].strip()[1:-1]
    source = f"func.func @main{signature} {{\n{body}\nreturn {results} : {returned}\n}}"
    for name, element in types.items():
        source = source.replace(f"${name}", str(element))
    got = tenon.compile(source.replace("T<", "tensor<"), cache=False)(*arguments)
    for x, want in zip(got if len(wanted) > 1 else [got], wanted, strict=True):
        np.testing.assert_array_equal(x, want, strict=True)


A, B, C = Q("i8", 0.25, -3), Q("i8", 0.125, 5), Q("i8", 0.5, 1)
WIDE = Q("i32", 0.0625, 7)
ROWS = Q("i8", (0.5, 0.25, 2.0), (1, 0, -7), axis=0)


@pytest.mark.parametrize(
    "q",
    [
        Q("i8", 0.1, -128),
        Q("ui8", 0.3, 200),
        Q("i4", 0.7, 3),
        Q("ui2", 1.5, 1),
        Q("i16", 0.01, -30000, expressed="f64"),
        Q("i32", 1e-6, -(2**31)),
        Q("ui32", 1e-6, 2**31),
        Q("i8", 0.1, 20, bounds=(10, 100)),
        Q("i16", 0.3, expressed="bf16", bounds=(-1023, 1023)),
        Q("i8", 0.3, 4, expressed="f16"),
        ROWS,
    ],
    ids=str,
)
@np.errstate(all="ignore")
def test_quantize_and_dequantize(q):
    edges = [np.nan, np.inf, -np.inf, 0, 1e4, -1e4, *(np.arange(-6, 6) + 0.5) * np.max(q.scale)]
    x = q.real([*edges, *np.random.default_rng(0).normal(0, 20, 42)]).reshape(3, 20)
    stored = q.draw(3, 20)
    stored[0, :2] = q.store(q.limits)
    check(
        "(%x: T<3x20x$f>, %s: T<3x20x$q>) -> (T<3x20x$q>, T<3x20x$f>)",
        """%r0 = stablehlo.uniform_quantize %x : (T<3x20x$f>) -> T<3x20x$q>
           %r1 = stablehlo.uniform_dequantize %s : (T<3x20x$q>) -> T<3x20x$f>""",
        {"q": q, "f": q.expressed},
        (x, stored),
        q.quantize(x),
        q.dequantize(stored),
    )


@np.errstate(all="ignore")
def test_operands_and_results_each_have_their_own_parameters():
    a, b = A.draw(3, 9), B.draw(3, 9, seed=1)
    x, y = A.dequantize(a), B.dequantize(b)
    check(
        "(%a: T<3x9x$a>, %b: T<3x9x$b>, %p: T<3x9x$p>) -> (T<3x9x$c>, T<3x9xi1>, T<3x9x$c>, "
        "T<3x9x$p>, T<3x9x$p>, T<3x9x$c>, T<3x9xi1>)",
        """%r0 = stablehlo.divide %a, %b : (T<3x9x$a>, T<3x9x$b>) -> T<3x9x$c>
           %r1 = stablehlo.compare LT, %a, %b : (T<3x9x$a>, T<3x9x$b>) -> T<3x9xi1>
           %r2 = stablehlo.select %r1, %a, %b : (T<3x9xi1>, T<3x9x$a>, T<3x9x$b>) -> T<3x9x$c>
           %r3 = stablehlo.add %a, %p : (T<3x9x$a>, T<3x9x$p>) -> T<3x9x$p>
           %r4 = stablehlo.uniform_quantize %a : (T<3x9x$a>) -> T<3x9x$p>
           %r5 = stablehlo.iota dim = 1 : T<3x9x$c>
           %r6 = stablehlo.is_finite %a : (T<3x9x$a>) -> T<3x9xi1>""",
        {"a": A, "b": B, "c": C, "p": ROWS},
        (a, b, b),
        C.quantize(x / y),
        x < y,
        C.quantize(np.minimum(x, y)),
        ROWS.quantize(x + ROWS.dequantize(b)),
        ROWS.quantize(x),
        C.quantize(np.indices((3, 9), np.float32)[1]),
        np.full((3, 9), True),
    )


def test_products_and_hybrid_products():
    weights, out = Q("i8", (0.5, 0.25, 2.0), axis=1), Q("i32", (0.5, 1.0, 4.0), (1, 2, 3), axis=1)
    a, w = A.draw(5, 4), weights.draw(4, 3, seed=1)
    x = A.dequantize(a)
    product = x @ weights.dequantize(w)
    convolve = (
        "dim_numbers = [b, f]x[i, o]->[b, f], window = {} "
        "{batch_group_count = 1 : i64, feature_group_count = 1 : i64}"
    )
    check(
        "(%a: T<5x4x$a>, %x: T<5x4xf32>, %w: T<4x3x$w>) -> "
        "(T<5x3x$o>, T<5x3xf32>, T<5x3x$o>, T<5x3xf32>)",
        f"""%r0 = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0] : (T<5x4x$a>, T<4x3x$w>) -> T<5x3x$o>
            %r1 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (T<5x4xf32>, T<4x3x$w>) -> T<5x3xf32>
            %r2 = stablehlo.convolution(%a, %w) {convolve} : (T<5x4x$a>, T<4x3x$w>) -> T<5x3x$o>
            %r3 = stablehlo.convolution(%x, %w) {convolve} : (T<5x4xf32>, T<4x3x$w>) -> T<5x3xf32>""",
        {"a": A, "w": weights, "o": out},
        (a, x, w),
        *[out.quantize(product), product] * 2,
    )


def test_moving_keeps_integers_that_floats_cannot_hold():
    s = WIDE.draw(2, 9)
    check(
        "(%s: T<2x9x$q>, %p: T<i1>) -> (T<9x2x$q>, T<2x9x$q>, T<2x9x4xui8>)",
        """%r0 = stablehlo.transpose %s, dims = [1, 0] : (T<2x9x$q>) -> T<9x2x$q>
           %t = stablehlo.reverse %s, dims = [1] : T<2x9x$q>
           %r1 = stablehlo.select %p, %t, %s : T<i1>, T<2x9x$q>
           %r2 = stablehlo.bitcast_convert %s : (T<2x9x$q>) -> T<2x9x4xui8>""",
        {"q": WIDE},
        (s, np.array(True)),
        s.T,
        s[:, ::-1],
        s.view(np.uint8).reshape(2, 9, 4),
    )


def test_reducers_work_in_their_own_type():
    a = A.draw(2, 6)
    add = """{ ^bb0(%x: T<$w>, %y: T<$w>):
      %z = stablehlo.add %x, %y : T<$w>
      stablehlo.return %z : T<$w> }"""
    x = A.dequantize(a)
    pairs, scattered = x.reshape(2, 3, 2), x.copy()
    scattered[1] += x.sum(0)
    chosen = np.arange(2) == pairs.argmax(2)[..., None]
    check(
        "(%a: T<2x6x$a>) -> (T<2x$w>, T<2x3x$w>, T<2x6x$w>, T<2x6x$w>)",
        f"""%zero = stablehlo.constant() <{{value = dense<-3> : T<i8>}}> : () -> T<$a>
        %r0 = "stablehlo.reduce"(%a, %zero) ({add}) {{dimensions = array<i64: 1>}}
          : (T<2x6x$a>, T<$a>) -> T<2x$w>
        %r1 = "stablehlo.reduce_window"(%a, %zero) ({add})
          {{window_dimensions = array<i64: 1, 2>, window_strides = array<i64: 1, 2>}}
          : (T<2x6x$a>, T<$a>) -> T<2x3x$w>
        %i = stablehlo.constant dense<1> : T<2xi32>
        %r2 = "stablehlo.scatter"(%a, %i, %a) ({add}) {{scatter_dimension_numbers = #stablehlo.scatter<
          update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0],
          index_vector_dim = 1>}} : (T<2x6x$a>, T<2xi32>, T<2x6x$a>) -> T<2x6x$w>
        %s = stablehlo.slice %a [0:2, 0:3] : (T<2x6x$a>) -> T<2x3x$a>
        %r3 = "stablehlo.select_and_scatter"(%a, %s, %zero) ({{ ^bb0(%x: T<$a>, %y: T<$a>):
          %p = stablehlo.compare GE, %x, %y : (T<$a>, T<$a>) -> T<i1>
          stablehlo.return %p : T<i1> }}, {add})
          {{window_dimensions = array<i64: 1, 2>, window_strides = array<i64: 1, 2>}}
          : (T<2x6x$a>, T<2x3x$a>, T<$a>) -> T<2x6x$w>""",
        {"a": A, "w": WIDE},
        (a,),
        *map(WIDE.quantize, [x.sum(1), pairs.sum(2), scattered]),
        WIDE.quantize((chosen * x[:, :3, None]).reshape(2, 6)),
    )


def test_loops_tuples_and_unsigned_constants():
    q = Q("ui8", 0.5, 128)
    want = s = q.draw(12)
    for _ in range(3):
        want = q.quantize(q.dequantize(want) + np.float32(1.5))
    check(
        "(%t: tuple<T<12x$q>>) -> (T<12x$q>)",
        """%s = stablehlo.get_tuple_element %t[0] : (tuple<T<12x$q>>) -> T<12x$q>
        %step = stablehlo.constant() <{value = dense<-125> : T<12xi8>}> : () -> T<12x$q>
        %one = stablehlo.constant dense<1> : T<i32>
        %end = stablehlo.constant dense<4> : T<i32>
        %n, %r0 = stablehlo.while(%i = %one, %x = %s) : T<i32>, T<12x$q> cond {
          %p = stablehlo.compare LT, %i, %end : (T<i32>, T<i32>) -> T<i1>
          stablehlo.return %p : T<i1>
        } do {
          %j = stablehlo.add %i, %one : T<i32>
          %y = stablehlo.add %x, %step : T<12x$q>
          stablehlo.return %j, %y : T<i32>, T<12x$q>
        }""",
        {"q": q},
        (s,),
        want,
    )


def test_run_time_extents():
    s = ROWS.draw(3, 11)
    check(
        "(%s: T<3x?x$p>) -> (T<3x?x$a>, T<3x?xf32>)",
        """%a = stablehlo.uniform_quantize %s : (T<3x?x$p>) -> T<3x?x$a>
           %r0 = stablehlo.abs %a : T<3x?x$a>
           %r1 = stablehlo.uniform_dequantize %s : (T<3x?x$p>) -> T<3x?xf32>""",
        {"a": A, "p": ROWS},
        (s,),
        A.quantize(abs(A.dequantize(A.quantize(ROWS.dequantize(s))))),
        ROWS.dequantize(s),
    )


def test_cholesky():
    factor = np.array([[2, 0], [1.5, 3]], np.float32)
    check(
        "(%a: T<2x2x$a>) -> (T<2x2x$b>)",
        "%r0 = stablehlo.cholesky %a, lower = true : (T<2x2x$a>) -> T<2x2x$b>",
        {"a": A, "b": B},
        (A.quantize(factor @ factor.T),),
        B.quantize(factor),
    )
