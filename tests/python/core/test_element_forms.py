"""Element ops that have a faster form in vectors: that they get it, and that values stay right."""

import platform
import re

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest

import tenon
from tests.support.elements import (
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
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 processor")


def read_dump(folder, pattern):
    return "".join(path.read_text() for path in folder.glob(pattern))


def mixed_pairs(dtype):
    x = samples(dtype, 500)
    both = zip((x, np.random.default_rng(1).permutation(x)), pairs(edges(dtype)), strict=True)
    return [np.concatenate(parts) for parts in both]


@floats
def test_remainder_is_exact(dtype):
    x, y = mixed_pairs(dtype)
    # Next to a multiple the quotient rounds up, and from 2^24 or 2^53 on it is not exact.
    divisors = np.random.default_rng(2).uniform(0.1, 9, 2000).astype(dtype)
    multiples = divisors * np.round(np.geomspace(1, 2.0**56, divisors.size)).astype(dtype)
    x = np.concatenate([x, multiples, np.nextafter(multiples, 0), -np.nextafter(multiples, np.inf)])
    y = np.concatenate([y, divisors, -divisors, divisors])
    assert_same(run("remainder", x, y), np.fmod(x, y))


@floats
def test_tangent_next_to_its_zeros_and_poles(dtype):
    turns = np.round(np.geomspace(1, 1e15, 5000)).astype(np.longdouble)
    x = (turns * np.arccos(np.longdouble(0))).astype(dtype)
    assert_within(2, run("tan", x), np.tan(widened(x)), x)


@pytest.mark.parametrize("op", ["sine", "tan", "remainder"])
def test_huge_operands_of_f32_have_the_same_bits_at_any_width(op):
    x = np.geomspace(1e4, 1e30, 16 * 13 + 5, dtype=np.float32)
    operands = [x, np.full_like(x, 0.37)] if op == "remainder" else [x]
    assert_same(run(op, *operands), run(op, *operands, optimize=False))


@floats
def test_cube_roots_of_cubes_are_exact(dtype):
    roots = np.arange(-255, 256).astype(dtype)
    assert_same(run("cbrt", roots**3), roots)


@floats
@pytest.mark.parametrize(("op", "exact"), [("chlo.sinh", np.sinh), ("chlo.cosh", np.cosh)])
def test_hyperbolic_functions_overflow_no_sooner_than_they_should(op, exact, dtype):
    x = (np.log(np.finfo(dtype).max) + np.linspace(-1, 2, 300)).astype(dtype)
    assert_within(3, run(op, x), exact(widened(x)), x)


@on_x86
@floats
@pytest.mark.parametrize("op", ["exponential", "log"])
def test_avx512_changes_no_bit(op, dtype):
    middle = np.sqrt(dtype(2))
    x = np.concatenate([[np.nextafter(middle, 0), middle, np.nextafter(middle, 2)], samples(dtype)])
    x = np.resize(x.astype(dtype), 1 << 14)
    assert_same(run(op, x), run(op, x, optimize=False))


@on_x86
def test_avx512_scales_and_splits_floats(tmp_path):
    exported = jax.export.export(jax.jit(lambda x: jnp.log(x) + jnp.exp(x)))(np.ones(64, "f4"))
    tenon.build(exported, tmp_path / "wide.so", cpu="x86-64-v4", dump=tmp_path / "dump")
    code = read_dump(tmp_path / "dump", "*.s")
    assert "vscalefps" in code and "vgetmantps" in code


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32])
def test_integers_are_divided_as_floats(dtype, tmp_path):
    info, random = np.iinfo(dtype), np.random.default_rng(0)
    x, y = random.integers(info.min, info.max, (2, 1 << 14), endpoint=True)
    y = (y >> random.integers(0, info.bits, y.size)) | 1
    x[::2] = np.clip(x // y * y + random.integers(-1, 2, x.size), info.min, info.max)[::2]
    quotient = abs(x) // abs(y) * np.sign(x) * np.sign(y)
    operands = x.astype(dtype), y.astype(dtype)
    got = run("divide", *operands, dump=tmp_path)
    assert not re.search(r"= [su]div <", read_dump(tmp_path, "*.ll"))
    np.testing.assert_array_equal(got, quotient.astype(dtype))
    np.testing.assert_array_equal(run("remainder", *operands), (x - quotient * y).astype(dtype))


def test_shuffles_of_half_bytes():
    """This shape of code is what aborts LLVM's backend for AVX-512."""
    source = """func.func @main(%x: tensor<33x3xi4>) -> tensor<33x2xi4> {
      %zero = stablehlo.constant dense<0> : tensor<i4>
      %y = stablehlo.pad %x, %zero, low = [0, 0], high = [0, -5], interior = [0, 2]
        : (tensor<33x3xi4>, tensor<i4>) -> tensor<33x2xi4>
      return %y : tensor<33x2xi4>
    }"""
    x = np.arange(99).reshape(33, 3) % 16 - 8
    got = tenon.compile(source)(x.astype(ml_dtypes.int4))
    np.testing.assert_array_equal(got.astype(int), x[:, :2] * [1, 0])


def test_leading_zeros_of_bytes():
    x = np.arange(1000).astype(np.uint8)
    assert run("count_leading_zeros", x).tolist() == [8 - n.bit_length() for n in x.tolist()]


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
@pytest.mark.parametrize("op", ["maximum", "minimum"])
def test_extremes_of_vectors_keep_nans_and_order_zeros(op, dtype):
    x, y = pairs(edges(np.float32).astype(dtype))
    zero = np.where(np.signbit(x) == (op == "minimum"), x, y)
    assert_same(run(op, x, y), np.where((x == 0) & (y == 0), zero, getattr(np, op)(x, y)))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_a_long_extreme_of_narrow_floats_is_kept_in_f32(dtype, tmp_path):
    x = -abs(np.random.default_rng(0).normal(size=(3, 200))).astype(dtype)
    x[1, 7], x[2, 9] = np.nan, -0.0
    got = tenon.compile(jax.jit(lambda x: x.max(1)).lower(x), dump=tmp_path)(x)
    assert_same(got, x.astype(np.float32).max(1).astype(dtype))
    assert re.search(r"stablehlo.reduce.*x200xf32>", read_dump(tmp_path, "*simplify*"))


def test_halves_are_not_computed_in_their_own_type(tmp_path):
    def f(x):
        return jnp.clip(jnp.round(x * 32), -127, 127).astype(jnp.int8)

    x = np.linspace(-5, 5, 999).astype(np.float16)
    got = tenon.compile(jax.jit(f).lower(x), dump=tmp_path)(x)
    np.testing.assert_array_equal(got, np.clip(np.round(x * 32), -127, 127))
    assert not re.search(r"(maximum|minimum|fcmp|fptosi).*half", read_dump(tmp_path, "*.ll"))


def spread_complex(seed):
    """Complex numbers of f32 at every scale, with parts of like and of unlike sizes."""
    random = np.random.default_rng(seed)
    scales = 2 ** random.uniform(-148, 125, (2, 4000))
    scales[1, ::2] = scales[0, ::2]
    re, im = random.normal(size=scales.shape) * scales
    return (re + 1j * im).astype(np.complex64)


def test_complex_magnitude_sign_and_quotient_at_every_scale():
    z, w = spread_complex(0), spread_complex(1)
    z, w = z[(z != 0) & (w != 0)], w[(z != 0) & (w != 0)]
    wide = widened(z)
    assert_within(1.5, run("abs", z, result=np.float32), abs(wide), z)
    for got, exact, bound in [
        (run("sign", z), wide / abs(wide), 3),
        (run("divide", z, w), wide / widened(w), 1),
    ]:
        assert_within(bound, abs(got.real), abs(exact.real), z, w)
        assert_within(bound, abs(got.imag), abs(exact.imag), z, w)


def test_complex_quotients_of_both_widths_have_the_same_zeros():
    z = np.empty(25, np.complex64)
    z.real, z.imag = pairs(np.array([-2, -0.0, 0.0, 1, 4]))
    z, w = pairs(z)
    got, want = run("divide", z, w), run("divide", widened(z), widened(w)).astype(np.complex64)
    assert_same(got.real, want.real)
    assert_same(got.imag, want.imag)


def test_an_infinite_quotient_survives_a_nan_in_its_other_part():
    z = np.array([complex(np.inf, np.nan), complex(np.nan, -np.inf)], np.complex64).repeat(20)
    w = np.resize(np.array([2, -3j, 0, -1e-40, 1e30j], np.complex64), z.size)
    got, want = run("divide", z, w), run("divide", widened(z), widened(w)).astype(np.complex64)
    assert np.isinf(got).all()
    assert_same(got.real, want.real)
    assert_same(got.imag, want.imag)


def test_a_complex_number_over_a_real_one(tmp_path):
    z = np.empty(49, np.complex64)
    z.real, z.imag = pairs(np.array([-3, -0.0, 0.0, 1e-40, 1, 3e38, np.inf]))
    z, x = np.repeat(z, 7), np.tile(z.imag[:7], 49)
    got = tenon.compile(jax.jit(lambda z, x: z / x.astype(z.dtype)).lower(z, x), dump=tmp_path)(
        z, x
    )
    assert "double" not in read_dump(tmp_path, "*.ll")
    want = run("divide", widened(z), x.astype(np.complex128)).astype(np.complex64)
    assert_same(got.real, want.real)
    assert_same(got.imag, want.imag)


@pytest.mark.parametrize("op", ["chlo.lgamma", "chlo.digamma"])
def test_a_rare_lane_does_not_change_its_neighbours(op):
    x = np.linspace(0.1, 30, 64)
    f, mixed = compile_op(op, [x]), np.where(np.arange(64) % 5 == 0, -x, x)
    assert_same(f(mixed)[mixed > 0], f(x)[mixed > 0])


@on_x86
@pytest.mark.parametrize(
    ("steps", "cpu", "is_fused"),
    [(4, "x86-64-v3", True), (3, "x86-64-v3", False), (4, "x86-64", False)],
)
def test_horners_rule_is_fused(steps, cpu, is_fused, tmp_path):
    def f(x, y):
        for k in range(steps):
            y = y * x + (k + 0.1)
        return y

    x, y = np.random.default_rng(0).uniform(0.1, 1, (2, 500)).astype(np.float32)
    got = tenon.compile(jax.jit(f).lower(x, y), cpu=cpu, dump=tmp_path)(x, y)
    assert ("llvm.fma" in read_dump(tmp_path, "*.ll")) == is_fused
    assert np.array_equal(got, f(x, y)) != is_fused
    np.testing.assert_allclose(got, f(widened(x), widened(y)), rtol=3e-7)


def test_horners_rule_can_be_compensated():
    """The errors of all the steps are found at once, from their stacked results."""
    coefficients = np.poly([1] * 7).astype(np.float32)

    def split(a):
        high = a * 4097 - (a * 4097 - a)
        return high, a - high

    def f(x):
        sums = [jnp.ones_like(x)]
        for c in coefficients[1:]:
            sums.append(sums[-1] * x + c)
        before, after = jnp.stack(sums[:-1]), jnp.stack(sums[1:])
        (a, b), (c, d), product = split(before), split(x), before * x
        added = after - product
        errors = b * d - (product - a * c - b * c - a * d)
        errors += (product - (after - added)) + (coefficients[1:, None] - added)
        return sums[-1] + sum(error * x ** (6 - k) for k, error in enumerate(errors))

    x = np.linspace(1.1, 1.3, 500, dtype=np.float32)
    got = tenon.compile(jax.jit(f).lower(x))(x)
    np.testing.assert_allclose(got, (widened(x) - 1) ** 7, rtol=1e-4)
