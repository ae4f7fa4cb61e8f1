"""One library serves every size of a `?` dimension, and refuses sizes that do not fit."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export, lax

import tenon
from tests.support.programs import for_every_size

both_levels = pytest.mark.parametrize("optimize", [False, True], ids=["O0", "optimized"])

HANDWRITTEN = """
func.func @main(%x: tensor<?x64xf32>, %y: tensor<?x64xf32>, %w: tensor<64x10xf32>)
    -> (tensor<?x64xf32>, tensor<?x64xf32>, tensor<?x10xf32>) {
  %sum = stablehlo.add %x, %y : tensor<?x64xf32>

  %rows = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x64xf32>) -> tensor<i32>
  %first = stablehlo.reshape %rows : (tensor<i32>) -> tensor<1xi32>
  %second = stablehlo.constant dense<64> : tensor<1xi32>
  %shape = stablehlo.concatenate %first, %second, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %lowest = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %max = stablehlo.reduce(%x init: %lowest) applies stablehlo.maximum across dimensions = [1] : (tensor<?x64xf32>, tensor<f32>) -> tensor<?xf32>
  %maxes = stablehlo.dynamic_broadcast_in_dim %max, %shape, dims = [0] : (tensor<?xf32>, tensor<2xi32>) -> tensor<?x64xf32>
  %shifted = stablehlo.subtract %x, %maxes : tensor<?x64xf32>
  %exp = stablehlo.exponential %shifted : tensor<?x64xf32>
  %total = stablehlo.reduce(%exp init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<?x64xf32>, tensor<f32>) -> tensor<?xf32>
  %totals = stablehlo.dynamic_broadcast_in_dim %total, %shape, dims = [0] : (tensor<?xf32>, tensor<2xi32>) -> tensor<?x64xf32>
  %softmax = stablehlo.divide %exp, %totals : tensor<?x64xf32>

  %product = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<?x64xf32>, tensor<64x10xf32>) -> tensor<?x10xf32>
  return %sum, %softmax, %product : tensor<?x64xf32>, tensor<?x64xf32>, tensor<?x10xf32>
}
"""


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def compile_symbolic(function, *shapes, optimize=True):
    scope = export.SymbolicScope()
    types = [jax.ShapeDtypeStruct(export.symbolic_shape(s, scope=scope), "f4") for s in shapes]
    return for_every_size(export.export(jax.jit(function))(*types), optimize=optimize)


def assert_close(found, expected):
    for got, want in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(got, np.asarray(want), rtol=1e-4, atol=1e-4, strict=True)


@both_levels
def test_one_library_runs_every_size(optimize, tmp_path):
    tenon.compile(HANDWRITTEN, optimize=optimize).save(tmp_path / "model.so")
    model, w = tenon.load(tmp_path / "model.so"), normal(64, 10)
    for rows in (1, 7, 1000, 0):
        x, y = normal(rows, 64), normal(rows, 64, seed=1)
        assert_close(model(x, y, w), (x + y, np.exp(x) / np.exp(x).sum(1, keepdims=True), x @ w))


def test_mismatched_extents_are_refused():
    model = for_every_size(HANDWRITTEN)
    with pytest.raises(tenon.Error):
        model(normal(3, 64), normal(4, 64), normal(64, 10))
    with pytest.raises(tenon.Error):
        model(normal(3, 63), normal(3, 63), normal(64, 10))


def attention(x, w):
    heads = (x @ w).reshape(*x.shape[:2], 2, 4).transpose(0, 2, 1, 3)
    mixed = jax.nn.softmax(heads @ heads.transpose(0, 1, 3, 2) / 8) @ heads
    return mixed.transpose(0, 2, 1, 3).reshape(x.shape)


SYMBOLIC = {
    "network": lambda x, w: jax.nn.softmax(jax.nn.gelu(x @ w, approximate=False)),
    "attention": attention,
    "means": lambda x, w: (x.mean(0), x.var((0, 1)) * w),
    "gradient": lambda x, w: jax.grad(lambda w: jnp.tanh(x @ w).mean())(w),
    "shapes": lambda x, w: (jnp.concatenate([x, x[::-1]]).reshape(-1, 4), jnp.pad(x, 1) + w[0, 0]),
    "slices": lambda x, w: (x[1:], x[:, 0, 2:5] + w[0, 0], x[-1], x[..., ::2]),
    "positions": lambda x, w: jnp.where(jnp.arange(x.shape[1])[:, None] < 2, x, w[0]),
    "loop": lambda x, w: lax.fori_loop(0, x.shape[0], lambda _, h: jnp.tanh(h @ w / 8), x),
    "branch": lambda x, w: lax.cond(w[0, 0] > 0, jnp.sin, jnp.cos, x),
}


@both_levels
@pytest.mark.parametrize("name", SYMBOLIC)
def test_symbolic_exports(name, optimize):
    model = compile_symbolic(SYMBOLIC[name], "b, n, 8", "8, 8", optimize=optimize)
    for sizes in [(1, 1), (3, 5), (20, 37)]:
        inputs = normal(*sizes, 8), normal(8, 8, seed=1)
        assert_close(model(*inputs), jax.jit(SYMBOLIC[name])(*inputs))


def test_shape_assertions_show_their_values():
    model = compile_symbolic(lambda x, y: jnp.concatenate([x, x]) + y, "b", "2 * b")
    x, y = normal(3), normal(6)
    assert_close(model(x, y), np.tile(x, 2) + y)
    with pytest.raises(tenon.Error, match=r"args\[1\].shape\[0\] \(= 5\).*'2\*b' \(= 6\)"):
        model(x, y[:5])
    with pytest.raises(tenon.Error, match="Expected value >= 1 for dimension variable 'b'"):
        model(x[:0], y[:0])


def test_a_slice_past_the_end_is_refused_at_run_time():
    model = for_every_size("""func.func @main(%x: tensor<?xf32>) -> tensor<3xf32> {
      %0 = stablehlo.slice %x [2:5] : (tensor<?xf32>) -> tensor<3xf32>
      return %0 : tensor<3xf32>
    }""")
    assert_close(model(normal(5)), normal(5)[2:])
    with pytest.raises(tenon.Error, match="found a size of 4 and expected at least 5"):
        model(normal(4))


def test_an_op_without_run_time_extents_is_refused_by_name():
    with pytest.raises(
        tenon.Error, match="(?s)'stablehlo.dynamic_reduce_window' is not.*tenon run"
    ):
        compile_symbolic(lambda x: lax.reduce_window(x, 0.0, lax.add, x.shape, (1,), "SAME"), "b")


def test_a_negative_extent_is_refused_at_run_time():
    model = for_every_size("""func.func @main(%x: tensor<?xf32>, %fill: tensor<f32>) -> tensor<?xf32> {
      %0 = stablehlo.pad %x, %fill, low = [-3], high = [0], interior = [0] : (tensor<?xf32>, tensor<f32>) -> tensor<?xf32>
      return %0 : tensor<?xf32>
    }""")
    assert_close(model(normal(5), np.float32(0)), normal(5)[3:])
    with pytest.raises(tenon.Error):
        model(normal(2), np.float32(0))


def pool_gradient(x):
    def pool(x):
        return lax.reduce_window(x, -np.inf, lax.max, (1, 3), (1, 2), "SAME")

    return jax.grad(lambda x: (pool(x) ** 2).sum())(x)


BESIDE_A_RUN_TIME_BATCH = {
    "select_and_scatter": pool_gradient,
    "narrowing bitcast": lambda x: lax.bitcast_convert_type(x, np.uint8),
    "widening bitcast": lambda x: lax.bitcast_convert_type(x.astype(np.int8)[:, :4], np.int32),
    "top_k": lambda x: lax.top_k(x, 3)[1],
    "empty result": lambda x: jnp.abs(x[:, :0]),
    "empty slice of an empty tensor": lambda x: x[:, :0][1:],
    "sum of nothing": lambda x: x[:, :0].sum(1),
    "empty carry": lambda x: lax.fori_loop(0, 20, lambda _, y: y * 2, x[:, :0]),
}


@both_levels
@pytest.mark.parametrize("name", BESIDE_A_RUN_TIME_BATCH)
def test_ops_along_static_dimensions_take_a_run_time_batch(name, optimize):
    function = BESIDE_A_RUN_TIME_BATCH[name]
    model = compile_symbolic(function, "b, 7", optimize=optimize)
    x = 10 * normal(5, 7)
    np.testing.assert_array_equal(model(x), jax.jit(function)(x), strict=True)
