"""The fast sorts: which comparators get one, and that each agrees with a stable sort."""

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.one_op import integers


def run(function, *inputs, folder):
    """The results, and whether a merge sort gave them."""
    with jax.enable_x64():
        results = tenon.compile(jax.jit(function).lower(*inputs), dump=folder)(*inputs)
    return results, "math.ctlz" in (folder / "7-emit.mlir").read_text()


def draw(dtype, shape):
    """Any bits, with many ties, and for floats every special value."""
    rng = np.random.default_rng(0)
    if dtype is bool:
        return rng.random(shape) < 0.5
    pool = np.frombuffer(rng.bytes(shape[-1] * np.dtype(dtype).itemsize), dtype).copy()
    if not np.issubdtype(dtype, np.integer):
        pool[:6] = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan]
    return rng.choice(pool, shape)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("length", [7, 32, 77, 9001])
@pytest.mark.parametrize("dtype", [bool, "i1", "u2", "i4", "u8", "i8", "f2", "f4", "f8", "bf16"])
def test_argsort(tmp_path, dtype, length):
    x = draw(ml_dtypes.bfloat16 if dtype == "bf16" else dtype, (3 if length > 99 else 21, length))
    order, merges = run(jnp.argsort, x, folder=tmp_path)
    assert not merges
    exact = x.astype("f4") if dtype == "bf16" else x
    np.testing.assert_array_equal(order, np.argsort(exact, stable=True))


def test_several_keys_along_an_outer_axis(tmp_path):
    rng = np.random.default_rng(0)
    major, minor = rng.integers(-3, 3, (500, 2)), rng.integers(-9, 9, (500, 2)).astype("f4")
    order, merges = run(lambda *keys: jnp.lexsort(keys, 0), minor, major, folder=tmp_path)
    assert not merges
    np.testing.assert_array_equal(order, np.lexsort((minor, major), 0))


def test_descending_order_keeps_ties_in_place(tmp_path):
    x = np.random.default_rng(0).integers(-20, 20, 300).astype("f4")
    (_, order), merges = run(lambda x: lax.top_k(x, 200), x, folder=tmp_path)
    assert not merges
    np.testing.assert_array_equal(order, np.argsort(-x, stable=True)[:200])


@pytest.mark.parametrize(
    ("comparison", "is_radix", "expected"),
    [
        ("LT, %abs_a, %abs_b", True, lambda x: x[np.argsort(abs(x), stable=True)]),
        ("LT, %abs_b, %abs_a", True, lambda x: x[np.argsort(-abs(x), stable=True)]),
        ("GT, %b, %a", True, np.sort),
        ("LT, %abs_a, %b", False, None),
        ("LT, %a, %a", False, lambda x: x),
        ("LE, %a, %b", False, np.sort),
    ],
)
def test_only_one_function_of_both_sides_is_a_key(tmp_path, comparison, is_radix, expected):
    compiled = tenon.compile(
        f"""func.func @main(%x: tensor<99xi32>) -> tensor<99xi32> {{
          %y = "stablehlo.sort"(%x) ({{ ^bb0(%a: tensor<i32>, %b: tensor<i32>):
            %abs_a = stablehlo.abs %a : tensor<i32>
            %abs_b = stablehlo.abs %b : tensor<i32>
            %c = stablehlo.compare {comparison} : (tensor<i32>, tensor<i32>) -> tensor<i1>
            stablehlo.return %c : tensor<i1>
          }}) {{dimension = 0 : i64}} : (tensor<99xi32>) -> tensor<99xi32>
          return %y : tensor<99xi32>
        }}""",
        dump=tmp_path,
    )
    assert ("math.ctlz" not in (tmp_path / "7-emit.mlir").read_text()) == is_radix
    x = np.random.default_rng(0).integers(-30, 30, 99, "i4")
    np.testing.assert_array_equal(np.sort(compiled(x)), np.sort(x))
    if expected:
        np.testing.assert_array_equal(compiled(x), expected(x))


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize(("length", "k"), [(256, 1), (257, 32), (1001, 7), (4099, 300)])
def test_selection_on_rising_falling_tied_and_random_rows(length, k, optimize):
    rng, ramp = np.random.default_rng(0), np.arange(length)
    rows = [ramp, -ramp, ramp // 50, 0 * ramp, rng.integers(0, 9, length), rng.permutation(length)]
    x = np.float32(rows)
    compiled = tenon.compile(jax.jit(lambda x: lax.top_k(x, k)).lower(x), optimize=optimize)
    values, places = compiled(x)
    np.testing.assert_array_equal(places, np.argsort(-x, stable=True)[:, :k])
    np.testing.assert_array_equal(values, np.take_along_axis(x, places, 1))


def test_a_program_cannot_say_that_places_go_unread():
    x = np.random.default_rng(0).permutation(999).astype("i4")
    text = jax.jit(jnp.sort).lower(x).as_text()
    marked = text.replace("}) : (", "}) {tenon.places_read = 9, tenon.places_skipped = 8} : (")
    assert marked != text
    np.testing.assert_array_equal(tenon.compile(marked)(x), np.sort(x))


@pytest.mark.parametrize("cpu", [None, "x86-64"])
@pytest.mark.parametrize(("length", "k"), [(33, 33), (48, 8), (127, 100), (200, 9), (1025, 1025)])
def test_the_network_at_the_edges_of_its_blocks(length, k, cpu):
    x = draw("i4", (9, length))
    x[0], x[1] = np.iinfo("i4").min, np.iinfo("i4").max
    compiled = tenon.compile(jax.jit(lambda x: lax.top_k(x, k)).lower(x), cpu=cpu)
    np.testing.assert_array_equal(compiled(x)[1], np.argsort(~x, stable=True)[:, :k])


@pytest.mark.parametrize("cpu", [None, "x86-64"])
@pytest.mark.parametrize("k", [2, 8, 40, 700])
def test_selection_on_periodic_rows(k, cpu):
    rng, ramp = np.random.default_rng(0), np.arange(20011)
    noises = [ramp, -ramp, ramp // 999, rng.integers(0, 99, ramp.size), rng.permutation(ramp.size)]
    x = np.int32([ramp % period * 30000 + noise for period in (4, 16) for noise in noises])
    compiled = tenon.compile(jax.jit(lambda x: lax.top_k(x, k)).lower(x), cpu=cpu)
    np.testing.assert_array_equal(compiled(x)[1], np.argsort(-x, stable=True)[:, :k])


def test_selection_keeps_few_candidates_however_long_the_row():
    x = jax.ShapeDtypeStruct((1 << 20,), "i4")
    inspection = tenon.inspect(jax.jit(lambda x: lax.top_k(x, 8)).lower(x))
    rows = 3  # The keys, and the sort's two results.
    assert inspection.workspace_bytes < (rows + 0.1) * 4 * x.size


def test_narrow_keys_share_one_entry():
    major, minor = integers(40, 3, dtype="i1"), draw("f2", (40, 30))[:, :3].copy()
    order = tenon.jit(lambda *keys: jnp.lexsort(keys, 0))(minor, major)
    np.testing.assert_array_equal(order, np.lexsort((minor.astype("f4"), major), 0))


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    ("dtype", "length", "begin", "end"),
    [
        ("f4", 1001, 499, 501),
        ("i4", 300, 290, 300),
        ("i1", 777, 400, 440),
        ("f8", 90, 0, 5),
        ("u8", 333, 160, 161),
    ],
)
def test_a_few_ranks_of_tied_and_extreme_rows(dtype, length, begin, end):
    x = draw(dtype, (12, length))
    limits = np.finfo(dtype) if "f" in dtype else np.iinfo(dtype)
    x[0], x[1], x[2, ::2], x[3, 9:], x[4] = limits.min, limits.max, 0, 1, np.arange(length) % 3
    x[5, : begin + 1], x[6, :end], x[7, : length - begin] = limits.min, limits.min, limits.max
    with jax.enable_x64():
        lowered = jax.jit(lambda x: jnp.argsort(x)[:, begin:end]).lower(x)
    expected = np.argsort(x, stable=True)[:, begin:end]
    np.testing.assert_array_equal(tenon.compile(lowered)(x), expected)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_median_is_selected(dtype):
    x = np.random.default_rng(0).standard_normal((3000, 5)).astype(dtype)
    with jax.enable_x64():
        lowered = jax.jit(lambda x: jnp.median(x, 0)).lower(x)
    np.testing.assert_allclose(tenon.compile(lowered)(x), np.median(x, 0), rtol=1e-6)
    (sort,) = (kernel for kernel in tenon.inspect(lowered).kernels if kernel.kind == "sort")
    assert "selection" in sort.schedules
