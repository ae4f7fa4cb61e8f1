"""Narrow floats are summed in f32 and rounded once, and long sums are blocked."""

import re

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.schedules import compile_with_schedules

NARROW = [ml_dtypes.bfloat16, np.float16, ml_dtypes.float8_e5m2]
NHWC = ("NHWC", "HWIO", "NHWC")
levels = pytest.mark.parametrize("optimize", [True, False], ids=["O1", "O0"])


def zero(x):
    return np.zeros((), x.dtype)


def total(x, *axes):
    """A reduce in the type of `x`, which jnp.sum would widen by itself."""
    return lax.reduce(x, zero(x), lax.add, axes)


def sum_and_max(x):
    def combine(a, b):
        return a[0] + b[0], lax.max(a[1], b[1])

    return lax.reduce((x, x), (zero(x), zero(x)), combine, (0,))


def sum_and_argmax(x):
    def combine(a, b):
        return lax.max(a[0], b[0]), a[1] + b[1], lax.select(a[0] >= b[0], a[2], b[2])

    places = lax.broadcasted_iota(np.int32, x.shape, 0)
    return lax.reduce((x, x, places), (zero(x), zero(x), np.int32(0)), combine, (0,))


def moving_sum(x, width):
    return lax.reduce_window(x, zero(x), lax.add, (width, 1), (7, 1), "VALID")


def pooling_gradient(x):
    def pool(y):
        return lax.reduce_window(y, np.array(-np.inf, x.dtype), lax.max, (2999, 1), (1, 1), "SAME")

    peak = jnp.zeros_like(x).at[1500].set(1)
    return jax.vjp(pool, peak)[1](x)[0]


def scatter_into(rows, method="add"):
    def scatter(x):
        places = np.arange(len(x)) % 2 * (rows - 1)
        return getattr(jnp.ones((rows, x.shape[1]), x.dtype).at[places], method)(x)

    return scatter


SUMS = {
    "columns": lambda x: total(x, 0),
    "rows": lambda x: total(x.T, 1),
    "a pair": sum_and_max,
    "a window": lambda x: moving_sum(x, 2500),
    "prefixes of columns": lambda x: lax.cumsum(x, 0),
    "suffixes of rows": lambda x: lax.cumsum(x.T, 1, reverse=True),
    "many updates": scatter_into(2),
    "few updates": scatter_into(20_000),
    "few subtractions": scatter_into(20_000, "subtract"),
    "the gradient of pooling": pooling_gradient,
    "a product": lambda x: x.T @ x,
}


@levels
@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("name", SUMS)
def test_narrow_sums_round_once(name, dtype, optimize):
    x = np.random.default_rng(0).integers(1, 3, (3000, 5)).astype(np.float32)
    found = tenon.jit(SUMS[name], optimize=optimize)(x.astype(dtype))
    for got, want in zip(jax.tree.leaves(found), jax.tree.leaves(SUMS[name](x)), strict=True):
        np.testing.assert_array_equal(got, np.asarray(want).astype(dtype), strict=True)


def test_totals_that_meet_stay_together():
    x = np.random.default_rng(0).permuted(np.arange(300, dtype="f").reshape(100, 3), axis=0)
    for got, want in zip(
        tenon.jit(sum_and_argmax)(x), (x.max(0), x.sum(0), x.argmax(0)), strict=True
    ):
        np.testing.assert_array_equal(got, want)


@levels
@pytest.mark.parametrize("rows", [2, 20_000])
def test_a_narrow_scatter_with_a_reducer_of_its_own(rows, optimize):
    x = np.ones((3000, 5), ml_dtypes.bfloat16)
    text = str(tenon.parse(jax.jit(scatter_into(rows)).lower(x)))
    pattern = r"(%\w+) = stablehlo.add (%arg\d+), (%arg\d+) : tensor<bf16>"
    squares = (
        r"%s = stablehlo.multiply \3, \3 : tensor<bf16>\n\1 = stablehlo.add \2, %s : tensor<bf16>"
    )
    text, count = re.subn(pattern, squares, text)
    assert count == 1
    assert (tenon.compile(text, optimize=optimize)(x)[0] == ml_dtypes.bfloat16(1501)).all()


@pytest.mark.parametrize(
    "name, op",
    [("columns", "reduce"), ("a window", "reduce_window"), ("many updates", "scatter")],
)
def test_a_rule_that_converts_to_linalg_keeps_the_wide_sum(name, op, tmp_path):
    rules = tmp_path / "rules.mlir"
    rules.write_text(f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%program: !transform.any_op) {{
        %ops = transform.structured.match ops{{["stablehlo.{op}"]}} in %program
            : (!transform.any_op) -> !transform.any_op
        transform.tenon.to_linalg %ops : (!transform.any_op) -> !transform.any_op
        transform.yield
      }}
    }}""")
    x = np.ones((3000, 5), ml_dtypes.bfloat16)
    found = tenon.jit(SUMS[name], rules=[rules])(x)
    np.testing.assert_array_equal(found, np.asarray(SUMS[name](x.astype("f"))).astype(x.dtype))


def test_a_long_product_does_not_drift():
    x = np.full(200_000, 1.00001, np.float32)
    whole, prefixes = tenon.jit(lambda x: (jnp.prod(x), jnp.cumprod(x)))(x)
    np.testing.assert_allclose([whole, prefixes[-1]], np.prod(x.astype(float)), rtol=2e-7)


@pytest.mark.parametrize("inner", [48, 100])
def test_a_run_time_depth_of_zero(inner):
    def product(a, b):
        return jnp.einsum("nik,nkj->ij", a[1:], b[1:])

    a, b = np.ones((9, 40, inner), "f"), np.ones((9, inner, 40), "f")
    compiled, _ = compile_with_schedules(product, a, b, symbolic=["n, _, _"] * 2)
    assert (compiled(a, b) == 8 * inner).all()
    assert (compiled(a[:1], b[:1]) == 0).all()


@levels
def test_narrow_products_round_once(optimize):
    def products(x):
        table = jnp.ones(9000, x.dtype).at[np.zeros(len(x), np.int32)].multiply(x)
        return lax.reduce(x, np.ones((), x.dtype), lax.mul, (0,)), lax.cumprod(x), table[0]

    x = np.full(300, 1 + 2**-7, ml_dtypes.bfloat16)
    exact = np.cumprod(x.astype(float))
    found = tenon.jit(products, optimize=optimize)(x)
    for got, want in zip(found, (exact[-1], exact, exact[-1]), strict=True):
        np.testing.assert_allclose(got.astype(float), want, rtol=2**-8)


@pytest.mark.parametrize("name, widens", [("few updates", True), ("many updates", False)])
def test_few_updates_do_not_convert_the_whole_table(name, widens):
    _, schedules = compile_with_schedules(SUMS[name], np.ones((3000, 5), ml_dtypes.bfloat16))
    assert ("widened-scatter" in schedules) == widens


@pytest.mark.parametrize(
    "dtype, shape, mode",
    [
        (ml_dtypes.bfloat16, (3001,), "static"),
        (ml_dtypes.bfloat16, (3001,), "symbolic"),
        (np.float32, (300_007,), "O0"),
        (np.float32, (300_007,), "symbolic"),
        (np.float32, (4099, 5), "static"),
        (np.float64, (300_007,), "static"),
    ],
)
@pytest.mark.parametrize("reverse", [False, True])
def test_a_cumulative_logsumexp_does_not_drift(dtype, shape, mode, reverse):
    x = np.zeros(shape, dtype)
    with jax.enable_x64():
        compiled, _ = compile_with_schedules(
            lambda x: lax.cumlogsumexp(x, 0, reverse),
            x,
            symbolic=["n"] if mode == "symbolic" else None,
            optimize=mode != "O0",
        )
    expected = np.log(np.cumsum(np.ones(shape), 0))[:: -1 if reverse else 1]
    rounding = float(jnp.finfo(dtype).eps) * (1 if dtype is ml_dtypes.bfloat16 else 4)
    np.testing.assert_allclose(compiled(x).astype(float), expected, rtol=rounding)


def test_a_reducer_that_keeps_its_own_errors_is_left_as_written():
    def kahan(x):
        def combine(a, b):
            term = b[0] - a[1]
            next_total = a[0] + term
            return next_total, (next_total - a[0]) - term

        return lax.reduce((x, x), (zero(x), zero(x)), combine, (0,))

    x = np.float32([1] + [2**-30] * 99)
    found, excess = tenon.jit(kahan)(x)
    assert float(found) - float(excess) == 1 + 99 * 2**-30


def filter_gradient(x, groups):
    features = x.shape[-1]
    images = x.reshape(-1, 50, 50, features)

    def convolve(w):
        return lax.conv_general_dilated(
            images, w, (1, 1), "VALID", dimension_numbers=NHWC, feature_group_count=groups
        )

    w = np.ones((1, 1, features // groups, features), x.dtype)
    return jax.vjp(convolve, w)[1](jnp.ones_like(images))[0]


LONG = 400_000
# Each gives the sum of all its rows, or of each prefix. The second entry is the number of columns.
LONG_SUMS = {
    "one column": (lambda x: total(x, 0), 1),
    "columns": (lambda x: total(x, 0), 19),
    "rows": (lambda x: total(x.T, 1), 9),
    "two dimensions": (lambda x: total(x.reshape(-1, 50, 9).transpose(2, 0, 1), 1, 2), 9),
    "a pair": (lambda x: sum_and_max(x)[0], 3),
    "a sum beside an argmax": (lambda x: sum_and_argmax(x)[1], 3),
    "a dot product": (lambda x: x[:, 0] @ jnp.ones_like(x[:, 0]), 1),
    "a streamed product": (lambda x: jnp.ones_like(x[:, 0]) @ x, 20),
    "a tiled product": (lambda x: jnp.ones_like(x).T @ x, 14),
    "a filter gradient": (lambda x: filter_gradient(x, 1), 8),
    "a depthwise filter gradient": (lambda x: filter_gradient(x, 8), 8),
    "a scatter": (lambda x: jnp.zeros((2, 3), x.dtype).at[jnp.zeros(x.shape[0], int)].add(x)[0], 3),
    "prefixes of a row": (lambda x: lax.cumsum(x[:, 0])[:, None], 1),
    "prefixes of columns": (lambda x: lax.cumsum(x, 0), 5),
    "suffixes of columns": (lambda x: lax.cumsum(x, 0, reverse=True)[::-1], 5),
}


def assert_sums_equal_terms(name, compiled, x):
    """Equal terms round the same way again and again, so one running sum would be 0.1% off."""
    counts = np.arange(1.0, len(x) + 1)[:, None] if "fixes" in name else len(x)
    found = np.asarray(compiled(x))
    expected = np.broadcast_to(counts * x[0, 0].item(), found.shape)
    np.testing.assert_allclose(found, expected, rtol=32 * np.finfo(x.dtype).eps)


@pytest.mark.parametrize("mode", ["static", "symbolic", "O0"])
@pytest.mark.parametrize("name", LONG_SUMS)
def test_long_sums_do_not_drift(name, mode):
    function, columns = LONG_SUMS[name]
    x = np.full((LONG, columns), 0.1, np.float32)
    symbolic = ["2500 * n, _"] if mode == "symbolic" else None
    compiled, _ = compile_with_schedules(function, x, symbolic=symbolic, optimize=mode != "O0")
    assert_sums_equal_terms(name, compiled, x)
    if symbolic:
        assert_sums_equal_terms(name, compiled, x[:2500])


@pytest.mark.parametrize("dtype", [np.float64, np.complex64, np.complex128])
@pytest.mark.parametrize(
    "name", ["columns", "rows", "a dot product", "prefixes of a row", "prefixes of columns"]
)
def test_long_sums_of_other_types(name, dtype):
    function, columns = LONG_SUMS[name]
    x = np.full((LONG, columns), 0.1 - 0.3j if np.dtype(dtype).kind == "c" else 0.1, dtype)
    with jax.enable_x64():
        assert_sums_equal_terms(name, tenon.jit(function), x)


def test_a_long_window_and_a_long_packed_weight():
    x = np.full((20_000, 32), 0.1, np.float32)
    assert_sums_equal_terms("", tenon.jit(lambda x: moving_sum(x, len(x))), x)
    weight = x + np.eye(*x.shape, dtype=np.float32) * 1e-8
    compiled, schedules = compile_with_schedules(lambda x: (x[:, 0] * 10) @ weight, x)
    assert "rhs-in-panels" in schedules
    assert_sums_equal_terms("", compiled, x)


def test_a_crowded_complex_scatter():
    x = np.full((LONG, 3), 0.1 - 0.3j, np.complex64)
    assert_sums_equal_terms("a scatter", tenon.jit(LONG_SUMS["a scatter"][0]), x)


@pytest.mark.parametrize(
    "function, shape, schedule",
    [
        (lambda x: total(x, 0), (64, 64), "blocked-sum"),
        (lambda x: moving_sum(x, len(x)), (64, 64), "blocked-sum"),
        (lambda x: lax.cumsum(x, 0), (64, 64), "blocked-scan"),
    ],
)
def test_blocks_begin_past_64_terms(function, shape, schedule):
    def choose(rows, dtype):
        return compile_with_schedules(function, np.ones((rows, shape[1]), dtype))[1]

    assert schedule not in choose(shape[0], np.float32)
    assert schedule in choose(shape[0] + 1, np.float32)
    assert schedule not in choose(shape[0] + 1, np.int32)


@levels
@pytest.mark.parametrize("special", [np.inf, -np.inf, np.nan, 3e38])
def test_blocks_keep_infinities_and_negative_zeros(special, optimize):
    def sums(x):
        start = x[0, 1]
        whole = lax.reduce(x, start, lax.add, (0,)), lax.reduce(x.T, start, lax.add, (1,))
        return *whole, jnp.ones_like(x[:, 0]) @ x, lax.cumsum(x, 0), lax.cumsum(x.T, 1).T

    x = np.ones((70_000, 9), np.float32)
    x[:, 1] = -0.0
    x[[5000, 60_000], 0] = special
    with np.errstate(over="ignore"):
        expected = np.cumsum(x, 0)
    columns, rows, product, down, across = tenon.jit(sums, optimize=optimize)(x)
    for found in columns, rows, product:
        np.testing.assert_array_equal(found, expected[-1])
    assert np.signbit(columns[1]) and np.signbit(rows[1])
    np.testing.assert_array_equal(down, expected)
    np.testing.assert_array_equal(across, expected)
