"""Kinds of program that other compilers have refused or got wrong, checked against NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def run(function, *arguments):
    with jax.enable_x64(any(x.dtype == np.float64 for x in arguments)):
        return tenon.compile(jax.export.export(jax.jit(function))(*arguments))(*arguments)


def test_the_gradient_of_a_prefix_sum_is_a_suffix_sum(rng):
    x, weights = rng.integers(-9, 9, (2, 7, 45)).astype(np.float32)
    gradient, peaks = run(
        lambda x, w: (
            jax.grad(lambda x: (x.cumsum(1) * w).sum())(x),
            lax.cummax(x, axis=0, reverse=True),
        ),
        x,
        weights,
    )
    np.testing.assert_array_equal(gradient, weights[:, ::-1].cumsum(1)[:, ::-1])
    np.testing.assert_array_equal(peaks, np.maximum.accumulate(x[::-1])[::-1])


@pytest.mark.parametrize("index_type", [np.int8, np.int32, np.uint32])
def test_a_gather_clamps_indices_that_nothing_guards(rng, index_type):
    table = rng.random((17, 5), np.float32)
    limits = np.iinfo(index_type)
    starts = np.array([limits.min, 0, 3, 15, 16, 17, 99, limits.max], index_type)
    numbers = lax.GatherDimensionNumbers((1, 2), (), (0,))
    windows = run(
        lambda t, s: lax.gather(t, s[:, None], numbers, (2, 5), mode="promise_in_bounds"),
        table,
        starts,
    )
    np.testing.assert_array_equal(windows, [table[s : s + 2] for s in starts.clip(0, 15)])


def test_a_scatter_with_batching_dimensions_repeats_and_drops(rng):
    bins, values = rng.random((2, 5, 9), np.float32), rng.random((2, 5, 23), np.float32)
    places = rng.integers(0, 13, values.shape, np.int32)
    expected = bins.copy()
    kept = places < 9
    np.minimum.at(expected, (*np.nonzero(kept)[:2], places[kept]), values[kept])
    lowest = jax.vmap(jax.vmap(lambda b, p, v: b.at[p].min(v, mode="drop")))
    np.testing.assert_array_equal(run(lowest, bins, places, values), expected)


def test_a_users_composite_beside_those_of_jax(rng):
    shrink = lax.composite(lambda x, *, by: x / by, name="my.shrink", version=3)
    x = rng.uniform(-2, 2, (4, 19)).astype(np.float32)
    mixed, top, places = run(
        lambda x: (jnp.arccos(shrink(x, by=4.0)) + jnp.cosh(x), *lax.top_k(x, 5)), x
    )
    np.testing.assert_allclose(mixed, np.arccos(x / 4) + np.cosh(x), 1e-6)
    np.testing.assert_array_equal(places, np.argsort(-x)[:, :5])
    np.testing.assert_array_equal(top, np.take_along_axis(x, places, 1))


def test_an_fft_over_two_axes_of_odd_lengths(rng):
    image = rng.standard_normal((3, 21, 11), np.float32)
    spectrum, back = run(lambda x: (s := jnp.fft.rfft2(x), jnp.fft.irfft2(s, (21, 11))), image)
    np.testing.assert_allclose(spectrum, np.fft.rfft2(image.astype(np.float64)), atol=2e-5)
    np.testing.assert_allclose(back, image, atol=2e-6)


def test_doubles_stay_double(rng):
    x = rng.uniform(10, 50, 27)

    def slope(x, h):
        return (jnp.log(x + h) * jnp.exp(jnp.cos(x + h)) - jnp.log(x) * jnp.exp(jnp.cos(x))) / h

    expected = np.exp(np.cos(x)) * (1 / x - np.log(x) * np.sin(x))
    np.testing.assert_allclose(run(slope, x, np.float64(1e-7)), expected, atol=1e-5)


def test_lapack_calls_side_by_side(rng):
    m = rng.standard_normal((12, 7))
    gram = m.T @ m

    def factor(m, gram, linalg=jnp.linalg):
        q, _ = linalg.qr(m)
        singular = linalg.svd(m, compute_uv=False)
        return q @ q.T, singular, linalg.cholesky(gram), linalg.inv(gram), linalg.eigvalsh(gram)

    for got, expected in zip(run(factor, m, gram), factor(m, gram, np.linalg), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-12)


@pytest.mark.parametrize("shift", [1, 3, -1, -3])
@pytest.mark.parametrize("shape", [(9, 4), (700, 300)], ids=str)
def test_an_update_reads_the_buffer_that_it_overwrites(rng, shape, shift):
    x = rng.integers(-99, 99, shape, np.int32)
    target, source = (np.s_[abs(shift) :], np.s_[: -abs(shift)])[:: np.sign(shift)]
    expected = x + 1
    expected[target] = expected[source]
    got = run(lambda x: (y := x + 1).at[target].set(y[source])[None], x)
    np.testing.assert_array_equal(got, expected[None])


def test_a_vector_loop_and_its_tail_give_the_same_bits(rng):
    x = 5 * rng.standard_normal(1029, np.float32)
    lengths = [1, 7, 8, 11, 75, 1029]
    results = run(lambda *xs: [jnp.arctan(x) for x in xs], *(x[-n:] for n in lengths))
    np.testing.assert_array_max_ulp(results[-1], np.arctan(x.astype(float)).astype(np.float32), 1)
    for n, result in zip(lengths, results, strict=True):
        np.testing.assert_array_equal(result, results[-1][-n:])


def test_log1p_and_atanh_in_double_precision(rng):
    x = rng.uniform(-0.95, 0.95, 3001)
    results = run(lambda x: (jnp.log1p(x), jnp.arctanh(x)), x)
    for got, function in zip(results, [np.log1p, np.arctanh], strict=True):
        np.testing.assert_array_max_ulp(got, function(x.astype(np.longdouble)).astype(float), 3)


def test_a_product_whose_epilogue_holds_a_short_sum():
    def epilogue(x, w, others):
        return x @ w + others.sum(0)

    rng = np.random.default_rng(0)
    shapes = (4096, 40), (40, 40), (2, 4096, 40)
    inputs = [rng.integers(-3, 4, shape).astype(np.float32) for shape in shapes]
    np.testing.assert_array_equal(tenon.jit(epilogue)(*inputs), epilogue(*inputs))


@pytest.mark.parametrize("shape", [(), (3, 4), (67,)])
@pytest.mark.parametrize("name", ["acos", "asin", "atan", "acosh", "asinh", "tan", "sinh", "cbrt"])
def test_float16_functions_that_compute_in_float64(name, shape):
    x = np.random.default_rng(0).uniform(0.1, 0.9, shape).astype(np.float16) + (name == "acosh")
    found = tenon.jit(getattr(jax.lax, name))(x)
    np.testing.assert_allclose(found, getattr(np, name)(x.astype(float)), rtol=2e-3)


def test_reduce_precision_without_a_mantissa_has_no_nan():
    x = np.float32([np.nan, 4])
    assert tenon.jit(lambda x: jax.lax.reduce_precision(x, 5, 0))(x).tolist() == [np.inf, 4]
    assert np.isnan(tenon.jit(lambda x: jax.lax.reduce_precision(x, 5, 1))(x)[0])
