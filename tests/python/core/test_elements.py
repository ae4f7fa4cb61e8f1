"""The values of element ops: error bounds, special values and defined results."""

import math
import operator
import platform
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
import scipy.special

import tenon
from tests.support.elements import (
    NARROW_FLOATS,
    assert_same,
    assert_within,
    compile_op,
    edges,
    pairs,
    run,
    samples,
    widened,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
floats = pytest.mark.parametrize("dtype", [np.float32, np.float64])
complexes = pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
narrow_floats = pytest.mark.parametrize("dtype", NARROW_FLOATS)

INLINE = {
    "exponential": np.exp,
    "exp2": np.exp2,
    "exponential_minus_one": np.expm1,
    "log": np.log,
    "log_plus_one": np.log1p,
    "log2": np.log2,
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "sine": np.sin,
    "cosine": np.cos,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "chlo.erf": np.vectorize(math.erf, otypes="g"),
    "chlo.erfc": np.vectorize(math.erfc, otypes="g"),
}
INVERSE_AND_HYPERBOLIC = {
    "tan": np.tan,
    "chlo.acos": np.arccos,
    "chlo.acosh": np.arccosh,
    "chlo.asin": np.arcsin,
    "chlo.asinh": np.arcsinh,
    "chlo.atan": np.arctan,
    "chlo.atanh": np.arctanh,
    "chlo.cosh": np.cosh,
    "chlo.sinh": np.sinh,
}
REAL = INLINE | INVERSE_AND_HYPERBOLIC | {"cbrt": np.cbrt}


@floats
@pytest.mark.parametrize("op", REAL)
def test_real_functions_are_within_3_ulp(op, dtype):
    x = samples(dtype)
    # The reference for erfc is itself only an f64, with an error of its own.
    bound = 6 if (op, dtype) == ("chlo.erfc", np.float64) else 3
    assert_within(bound, run(op, x), REAL[op](widened(x)), x)


@floats
@pytest.mark.parametrize("op", ["sine", "cosine"])
def test_sine_and_cosine_are_accurate_next_to_their_zeros(op, dtype):
    turns = np.round(np.geomspace(1, 1e15, 5000)).astype(np.longdouble)
    x = (turns * np.arccos(np.longdouble(0))).astype(dtype)
    assert_within(2, run(op, x), REAL[op](widened(x)), x)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
def test_exp2_and_log2_are_exact_at_powers_of_two(dtype):
    info = np.finfo(dtype)
    n = np.arange(info.minexp - info.nmant, info.maxexp)
    powers = np.ldexp(1.0, n).astype(dtype)
    np.testing.assert_array_equal(run("exp2", n.astype(dtype)), powers)
    np.testing.assert_array_equal(run("log2", powers), n)


@floats
def test_power(dtype):
    x = samples(dtype)
    y = np.random.default_rng(1).uniform(-1.1, 1.1, x.size) * np.log(np.finfo(dtype).max)
    y = (y / np.log(abs(x))).astype(dtype)
    y[::2] = np.round(y[::2])
    x, y = (np.concatenate(both) for both in zip((x, y), pairs(edges(dtype)), strict=True))
    x[np.isnan(x)] = np.nan  # IEEE 754 lets a signalling NaN to the power 0 be either 1 or NaN.
    assert_within(1.5, run("power", x, y), np.power(widened(x), widened(y)), x, y)


@floats
def test_atan2(dtype):
    y, x = samples(dtype), np.random.default_rng(1).permutation(samples(dtype))
    y, x = (np.concatenate(both) for both in zip((y, x), pairs(edges(dtype)), strict=True))
    assert_within(1, run("atan2", y, x), np.arctan2(widened(y), widened(x)), y, x)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 processor")
@pytest.mark.parametrize("op", ["exponential", "sine", "chlo.erf"])
def test_a_processor_without_fma_or_half_conversions(op):
    x = samples(np.float32, 200)
    assert_within(1, run(op, x, cpu="x86-64"), REAL[op](widened(x)), x)
    half = x.astype(np.float16)
    assert_within(1, run(op, half, cpu="x86-64"), REAL[op](half.astype(np.float64)), half)


@pytest.mark.parametrize("exponent", [1.0, 2.0, 3.0, -1.0, 0.5, -0.5])
def test_constant_powers_keep_the_special_cases(exponent):
    x = samples(np.float32, 200)
    type_ = f"tensor<{x.size}xf32>"
    source = f"""func.func @main(%x: {type_}) -> {type_} {{
      %y = stablehlo.constant dense<{exponent}> : {type_}
      %0 = stablehlo.power %x, %y : {type_}
      return %0 : {type_}
    }}"""
    exact = np.power(widened(x), np.full(x.size, exponent))
    assert_within(2, tenon.compile(source, cache=False)(x), exact, x)


@floats
@pytest.mark.parametrize("op", [*INLINE, "tan", "cbrt", "chlo.asinh", "chlo.erf_inv"])
def test_a_vector_lane_and_a_scalar_agree_to_the_bit(op, dtype):
    x = samples(dtype, 11)
    scalar = compile_op(op, [np.array(x[0])])
    assert_same(run(op, x), np.array([scalar(np.array(value)) for value in x]))


@floats
@pytest.mark.parametrize(
    ("op", "reference", "bound"),
    [("chlo.erf_inv", scipy.special.erfinv, 6), ("chlo.bessel_i1e", scipy.special.i1e, 24)],
)
def test_special_functions(op, reference, bound, dtype):
    x = np.concatenate([samples(dtype), 1 - np.geomspace(1e-16, 0.1, 500).astype(dtype)])
    assert_within(bound, run(op, x), np.copysign(reference(x.astype(np.float64)), x), x)


@pytest.mark.parametrize(
    ("op", "reference"),
    [("chlo.lgamma", scipy.special.gammaln), ("chlo.digamma", scipy.special.digamma)],
)
def test_gamma_functions(op, reference):
    x = samples(np.float64)
    x = x[(abs(x) > 1e-300) & (x > -1e15)]
    np.testing.assert_allclose(run(op, x), reference(x), rtol=1e-13, atol=2e-14)


def test_zeta_and_polygamma():
    n, x = (a.ravel() for a in np.meshgrid([1.0, 2, 5, 30], [-20.3, -0.6, 0.01, 1, 7.5, 300]))
    np.testing.assert_allclose(run("chlo.zeta", n + 1, x), scipy.special.zeta(n + 1, x), rtol=1e-13)
    want = scipy.special.polygamma(n - 1, x)
    np.testing.assert_allclose(run("chlo.polygamma", n - 1, x), want, rtol=1e-13)


COMPLEX = INVERSE_AND_HYPERBOLIC | {
    op: INLINE[op] for op in ("exponential", "log", "log2", "tanh", "sine", "cosine")
}
COMPLEX["sqrt"] = np.sqrt


def complex_samples(dtype, seed=0):
    """Points at many scales, on both sides of the axes, and next to the unit circle."""
    random = np.random.default_rng(seed)
    z = np.empty(3000, dtype)
    z.real, z.imag = random.normal(size=(2, z.size)) * 10 ** random.uniform(-12, 1.3, (2, z.size))
    z[:500] = np.exp(1j * random.uniform(-4, 4, 500))
    z.real[-16:], z.imag[-16:] = pairs(np.array([-2, -0.0, 0.0, 2]))
    return z


@complexes
@pytest.mark.parametrize("op", COMPLEX)
def test_each_part_of_a_complex_function_is_accurate(op, dtype):
    z = complex_samples(dtype)
    got, exact = run(op, z), COMPLEX[op](widened(z))
    bound = 1 if dtype == np.complex64 else 8
    # Adding zero hides the signs of zeros. A wrong side of a branch cut still shows.
    assert_within(bound, got.real + 0, exact.real + 0, z)
    assert_within(bound, got.imag + 0, exact.imag + 0, z)


@complexes
def test_complex_division_and_magnitude_do_not_overflow(dtype):
    info = np.finfo(dtype)
    z = np.array([(3 + 4j) * float(scale) for scale in (1, info.max / 4.1, info.tiny)], dtype)
    np.testing.assert_allclose(run("divide", z, z.conj()), (-7 + 24j) / 25, rtol=4 * info.eps)
    np.testing.assert_allclose(run("abs", z, result=info.dtype), abs(z), rtol=2 * info.eps)
    quotient = run("divide", np.full(2, 1 - 1j, dtype), np.array([0, np.inf], dtype))
    np.testing.assert_array_equal(quotient, [complex(np.inf, -np.inf), 0])


def assert_same_parts(got, want):
    np.testing.assert_array_equal([got.real, got.imag], [np.real(want), np.imag(want)])


@complexes
def test_a_quotient_of_two_infinite_parts(dtype):
    """As in `sinc` far up the imaginary axis."""
    z, w = np.full(3, complex(np.inf, np.inf), dtype), np.array([2, 1e-9 + 1j, -1 + 1e-9j], dtype)
    want = [complex(np.inf, np.inf), complex(np.inf, -np.inf), complex(-np.inf, -np.inf)]
    assert_same_parts(run("divide", z, w), want)


@complexes
def test_complex_limits_are_those_of_c(dtype):
    inf, nan = np.inf, np.nan
    parts = [(inf, inf), (-inf, nan), (inf, 1), (99, inf), (1, nan), (nan, 0), (nan, 1)]
    z = np.array([complex(x, y) for x, y in parts], dtype)
    want = [1, -1, 1, complex(nan, nan), complex(nan, nan), complex(nan, 0), complex(nan, nan)]
    assert_same_parts(run("tanh", z), want)
    turned = run("tan", np.array([complex(-y, x) for x, y in parts], dtype))
    assert_same_parts(turned, [complex(-y.imag, y.real) for y in want])
    assert_same_parts(run("exp2", z[:2]), [complex(inf, nan), 0])


@complexes
def test_complex_exp2(dtype):
    z = complex_samples(dtype)
    np.testing.assert_allclose(run("exp2", z), np.exp2(widened(z)), rtol=40 * np.finfo(dtype).eps)


@pytest.mark.parametrize("shape", [(), (3,)])
def test_the_remainder_of_complex_numbers_is_refused(shape):
    z = np.ones(shape, np.complex64)
    with pytest.raises(tenon.Error, match=r":2:.*remainder.* not supported .*complex<f32>"):
        run("remainder", z, z)


def all_values(dtype):
    storage = f"u{np.dtype(dtype).itemsize}"
    return np.arange(2 ** ml_dtypes.finfo(dtype).bits).astype(storage).view(dtype)


def ties(dtype):
    """Each two neighbouring positive numbers of `dtype`, and the f64 half way between them."""
    values = all_values(dtype)
    values = values[np.isfinite(values) & (values.astype(np.float32) > 0)]
    wide = values.astype(np.float64)
    return values[:-1], (wide[:-1] + wide[1:]) / 2, values[1:]


@narrow_floats
def test_every_narrow_float_widens_exactly(dtype):
    x = all_values(dtype)
    assert_same(run("convert", x, result=np.float32), x.astype(np.float32))


@narrow_floats
def test_narrowing_agrees_with_ml_dtypes(dtype):
    middle = ties(dtype)[1].astype(np.float32)
    x = np.concatenate([middle, np.nextafter(middle, 0), np.nextafter(middle, np.inf)])
    x = np.concatenate([x, -x, samples(np.float32)])
    if ml_dtypes.finfo(dtype).bits < 8:
        x = x[~np.isnan(x)]
    if dtype == ml_dtypes.float8_e8m0fnu:
        x = x[~((x > 0) & (x < 2.0**-126))]  # There, ml_dtypes does not round to the nearest.
    assert_same(run("convert", x, result=dtype), x.astype(dtype))


@floats
@pytest.mark.parametrize("cpu", [{}, {"cpu": "x86-64"}] if platform.machine() == "x86_64" else [{}])
def test_fma_keeps_what_a_product_would_lose(dtype, cpu):
    a, b = np.random.default_rng(0).normal(size=(2, 100)).astype(dtype)
    rows = zip(a.tolist(), b.tolist(), (a * b).tolist(), strict=True)
    lost = [float(Fraction(x) * Fraction(y) - Fraction(product)) for x, y, product in rows]
    np.testing.assert_array_equal(run("fma", a, b, -(a * b), **cpu), lost)


@narrow_floats
def test_narrow_fma_rounds_once(dtype):
    values = all_values(dtype)
    values = np.unique(values[np.isfinite(values)].astype(np.float64))
    a, b, c = np.random.default_rng(0).choice(values, (3, 3000))
    # A product that is a tie, and an addend far too small to show in f64 beside it.
    if ml_dtypes.finfo(dtype).nmant > 1:
        a[:2], b[:2] = 1.5, 1 + float(ml_dtypes.finfo(dtype).eps)
        c[:2] = values[values > 0][0] * np.array([1, -1])
    got = run("fma", *(x.astype(dtype) for x in (a, b, c))).astype(np.float64)
    for x, y, z, result in zip(a, b, c, got, strict=True):
        exact = Fraction(x) * Fraction(y) + Fraction(z)
        if values[0] <= exact <= values[-1]:
            at = np.searchsorted(values, float(exact))
            nearest = min(abs(Fraction(v) - exact) for v in values[max(at - 1, 0) : at + 2])
            assert abs(Fraction(result) - exact) == nearest, (x, y, z)


@narrow_floats
def test_f64_is_narrowed_with_one_rounding(dtype):
    below, middle, above = ties(dtype)
    x = np.concatenate([np.nextafter(middle, 0), np.nextafter(middle, np.inf)])
    assert_same(run("convert", x, result=dtype), np.concatenate([below, above]))


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64, np.uint64])
def test_wide_integers_are_narrowed_with_one_rounding(dtype):
    power = 2 ** (np.iinfo(dtype).bits - 2)
    tie = power + power // 256
    got = run("convert", np.array([tie - 1, tie, tie + 1], dtype), result=ml_dtypes.bfloat16)
    assert [int(value) for value in got.astype(np.float64)] == [power, power, power + power // 128]


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn])
@pytest.mark.parametrize("op", ["add", "multiply", "divide"])
def test_narrow_arithmetic_is_correctly_rounded(op, dtype):
    x, y = np.random.default_rng(0).choice(all_values(dtype), (2, 5001))
    assert_same(run(op, x, y), getattr(np, op)(x, y))


INTEGERS = [ml_dtypes.int4, ml_dtypes.uint4, np.int8, np.uint16, np.int32, np.uint32, np.int64]


def integer_results(x, y, bits):
    quotient = -1 if y == 0 else abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1)
    amount = y if 0 <= y < bits else bits
    signed = (x + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)
    return {
        "divide": quotient,
        "remainder": x - quotient * y,
        "shift_left": x << amount,
        "shift_right_logical": (x % 2**bits) >> amount,
        "shift_right_arithmetic": signed >> amount,
        "power": pow(x, abs(y), 2**bits) if y >= 0 or abs(x) == 1 else 0,
        "chlo.mulhi": (x * y) >> bits,
    }


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("op", integer_results(0, 0, 8))
def test_integer_results_are_defined(op, dtype):
    info = ml_dtypes.iinfo(dtype)
    values = [info.min, -2, -1, 0, 1, 3, info.bits - 1, info.bits, info.max]
    x, y = pairs(np.array([value for value in values if value >= info.min]))
    got = run(op, x.astype(dtype), y.astype(dtype))
    for a, b, result in zip(x.tolist(), y.tolist(), got, strict=True):
        assert (int(result) - integer_results(a, b, info.bits)[op]) % 2**info.bits == 0, (a, b)


@pytest.mark.parametrize("source", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("dtype", [*INTEGERS, np.uint64])
def test_conversion_to_an_integer_saturates(dtype, source):
    info = ml_dtypes.iinfo(dtype)
    limits = np.array([float(info.min), float(info.max + 1)]).astype(source)
    x = np.concatenate([edges(source), limits, np.nextafter(limits, source(0))])
    want = [0 if math.isnan(v) else int(max(info.min, min(info.max, v))) for v in x.tolist()]
    assert [int(value) for value in run("convert", x, result=dtype)] == want


def test_any_non_zero_byte_is_true():
    x = np.arange(256, dtype=np.uint8)
    np.testing.assert_array_equal(run("not", x.view(np.bool_)).view(np.uint8), x == 0)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("direction", ["EQ", "NE", "LT", "GE"])
def test_total_order(direction, dtype):
    ordered = np.array([-np.nan, -np.inf, -1, -0.0, 0.0, 1, np.inf, np.nan], dtype)
    i, j = pairs(np.arange(ordered.size))
    attributes = (
        f"comparison_direction = #stablehlo<comparison_direction {direction}>, "
        "compare_type = #stablehlo<comparison_type TOTALORDER>"
    )
    got = run("compare", ordered[i], ordered[j], result=np.bool_, attributes=attributes)
    np.testing.assert_array_equal(got, getattr(operator, direction.lower())(i, j))


@floats
def test_maximum_keeps_nan_and_orders_zeros(dtype):
    x, y = np.array([[np.nan, 1, 0.0, -0.0], [1, np.nan, -0.0, 0.0]], dtype)
    assert_same(run("maximum", x, y), np.array([np.nan, np.nan, 0.0, 0.0], dtype))
    assert_same(run("minimum", x, y), np.array([np.nan, np.nan, -0.0, -0.0], dtype))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_next_after(dtype):
    x, y = pairs(edges(dtype))
    assert_same(run("chlo.next_after", x, y), np.where(x == y, y, np.nextafter(x, y)))


def test_reduce_precision_rounds_like_the_smaller_format():
    x = samples(np.float32)
    got = run("reduce_precision", x, attributes="exponent_bits = 5 : i32, mantissa_bits = 10 : i32")
    normal = ~(abs(x) < 2.0**-14)
    assert_same(got[normal], x[normal].astype(np.float16).astype(np.float32))
    assert not got[abs(x) < 2.0**-15].any()
