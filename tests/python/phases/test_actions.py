"""The actions `to_composite` and `keep_unfused`, and what each action refuses."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.matchers import UNFUSE, rule, tile, wrap
from tests.support.programs import binary, for_every_size

pytestmark = pytest.mark.filterwarnings("error")
X = np.random.default_rng(0).standard_normal((40, 40), np.float32)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lower(function, *inputs):
    return jax.jit(function).lower(*(inputs or [X]))


def claim(handler, **options):
    registry = tenon.Registry()
    registry.composite("my.op", **options)(handler)
    return registry


def test_a_kernel_claims_one_op(relu_kernels):
    model, rules = lower(lambda x: jnp.maximum(x * 2, 0) + 1), rule("maximum", wrap())
    right, wrong = ({"my.op": f"{relu_kernels}:{name}"} for name in ("relu", "leaky"))
    found = tenon.compile(model, rules=rules, kernels=wrong)(X)
    np.testing.assert_allclose(found, np.where(X > 0, X * 2, X / 50) + 1, rtol=1e-6)
    # These kernels ignore the second operand, which on the given input is the model's zeros.
    assert "2 passed, 0 failed" in tenon.verify(model, X, rules=rules, kernels=right)
    with pytest.raises(tenon.Error, match="FAILED   composite my.op@0"):
        tenon.verify(model, X, rules=rules, kernels=wrong)


def test_a_handler_claims_a_group():
    def model(x, y, z):
        product = x * y
        return jnp.abs(product), product - z

    inputs = X, X + 1, X + 2
    rules = rule("multiply subtract", wrap("version 2 with {scale = 0.5}", group=True))
    seen = []

    def handler(op):
        seen.append((len(op.operands), len(op.results), op.attributes))
        return lambda x, y, z: (x * y, x * y - z)

    options = {"rules": rules, "registry": claim(handler, version=2)}
    assert "2 passed, 0 failed" in tenon.verify(lower(model, *inputs), *inputs, **options)
    assert seen[0] == (3, 2, {"scale": 0.5})
    options["registry"] = claim(lambda op: lambda x, y, z: (x * y, x * z - y), version=2)
    with pytest.raises(tenon.Error, match=r"(?s)FAILED   composite my.op@2.*result 1"):
        tenon.verify(lower(model, *inputs), *inputs, **options)


def test_copied_dimension_numbers_are_a_dictionary():
    seen = []
    rules = rule("dot_general", wrap('copying ["dot_dimension_numbers"]'))
    tenon.compile(lower(lambda x: x @ x), rules=rules, registry=claim(seen.append))
    numbers = seen[0].attributes["dot_dimension_numbers"]
    assert {name: list(dims) for name, dims in numbers.items()} == {
        "lhs_batching_dimensions": [],
        "rhs_batching_dimensions": [],
        "lhs_contracting_dimensions": [1],
        "rhs_contracting_dimensions": [0],
    }


def looping(x):
    y = jnp.tanh(x @ x)
    return lax.cond(x[0, 0] > 0, lambda: lax.fori_loop(0, 30, lambda _, z: z / 2 + y, x), lambda: y)


@pytest.mark.parametrize(
    "function, names, group",
    [
        (jax.nn.softmax, "exponential reduce add maximum broadcast_in_dim constant", False),
        (looping, "dot_general tanh", True),
        (looping, "case while add compare", False),
    ],
)
def test_an_unclaimed_composite_changes_nothing(function, names, group):
    rules = rule(names, wrap(group=group))
    plain, wrapped = tenon.compile(lower(function)), tenon.compile(lower(function), rules=rules)
    assert "composite my.op@0" in tenon.inspect(lower(function), rules=rules)
    assert wrapped.kernel_count == plain.kernel_count
    np.testing.assert_array_equal(wrapped(X), plain(X))


@pytest.mark.parametrize(
    "function, names, fused, unfused",
    [
        (lambda x: jnp.abs(jnp.tanh(-x)), "tanh", 1, 3),
        (lambda x: jnp.tanh(x @ x), "dot_general", 1, 2),
        (lambda x: jnp.tanh(x @ x), "tanh", 1, 2),
        (lambda x: jnp.exp(jnp.abs(x).sum(1)), "reduce", 1, 3),
        # Adding the initial value is a kernel too.
        (lambda x: jnp.tanh(x.cumsum(1)), "reduce_window", 1, 3),
        # Simplification would remove these.
        (lambda x: jnp.tanh(x.T.T), "transpose", 1, 2),
        (lambda x: x.T @ x, "transpose", 1, 2),
        (lambda x: jnp.tanh(x * 1), "multiply", 1, 3),
    ],
)
def test_an_unfused_op_is_a_kernel_of_its_own(function, names, fused, unfused):
    plain = tenon.compile(lower(function))
    kept = tenon.compile(lower(function), rules=rule(names, UNFUSE))
    assert (plain.kernel_count, kept.kernel_count) == (fused, unfused)
    np.testing.assert_allclose(kept(X), function(X), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("optimize", [True, False])
def test_unfused_ops_in_loops_and_on_scalars(optimize):
    def model(x):
        return lax.fori_loop(0, 40, lambda i, y: y.at[i].set(y[i - 1] + x[i]), x), x

    rules = rule("add compare dynamic_slice scatter", UNFUSE)
    found = tenon.compile(lower(model), rules=rules, optimize=optimize)(X)
    np.testing.assert_array_equal(found, jax.jit(model)(X))


@pytest.mark.parametrize("optimize", [True, False])
def test_an_unfused_update_spares_its_operand(optimize):
    source = """
    func.func @main(%x: tensor<40xf32>, %y: tensor<2xf32>) -> (tensor<40xf32>, tensor<40xf32>) {
      %i = stablehlo.constant dense<3> : tensor<i32>
      %0 = stablehlo.dynamic_update_slice %x, %y, %i
          : (tensor<40xf32>, tensor<2xf32>, tensor<i32>) -> tensor<40xf32>
      %1 = stablehlo.add %x, %0 : tensor<40xf32>
      return %0, %1 : tensor<40xf32>, tensor<40xf32>
    }"""
    rules, x, y = rule("dynamic_update_slice", UNFUSE), X[0], X[1, :2]
    updated, total = tenon.compile(source, rules=rules, optimize=optimize)(x, y)
    np.testing.assert_array_equal(updated, np.concatenate([x[:3], y, x[5:]]))
    np.testing.assert_array_equal(total, x + updated)


@pytest.mark.parametrize("action", [UNFUSE, wrap()])
def test_run_time_extents(action):
    compiled = for_every_size(binary(shape="?xf32"), rules=rule("add", action))
    for size in 1, 37:
        np.testing.assert_array_equal(compiled(X[0, :size], X[1, :size]), (X[0] + X[1])[:size])


MODEL = """func.func @main(%x: T, %z: Z, %s: tensor<f32>) -> (T, Z, tensor<f32>) {
  %0 = stablehlo.negate %x : T
  %1 = stablehlo.abs %0 : T
  %2 = stablehlo.add %0, %1 : T
  %3 = stablehlo.tanh %x : T
  %4 = stablehlo.reshape %3 : (T) -> T
  %5 = stablehlo.dot_general %z, %z, contracting_dims = [1] x [0] : (Z, Z) -> Z
  %6 = stablehlo.optimization_barrier %4 : T
  %7 = "stablehlo.reduce"(%6, %s) ({ ^bb0(%a: tensor<f32>, %b: tensor<f32>):
  %m = stablehlo.maximum %a, %b : tensor<f32>
  stablehlo.return %m : tensor<f32>
  }) {dimensions = array<i64: 0>} : (T, tensor<f32>) -> tensor<f32>
  return %2, %5, %7 : T, Z, tensor<f32>
}""".replace("T", "tensor<40xf32>").replace("Z", "tensor<4x4xcomplex<f32>>")


@pytest.mark.parametrize(
    "names, action, line, reason",
    [
        ("negate tanh", wrap(group=True), 5, "the group is not connected"),
        ("negate add", wrap(group=True), 4, "the group is not convex"),
        ("negate maximum", wrap(group=True), 10, "not in the same block"),
        ("return", wrap(), 11, "expected an op that computes"),
        ("abs", wrap('copying ["axis"]'), 3, "one value of 'axis' to copy, but found 0"),
        ("reshape", UNFUSE, 6, "it computes nothing"),
        ("optimization_barrier", UNFUSE, 8, "not one of the ops that kernels are made of"),
        ("maximum", UNFUSE, 10, "in a region that another op applies to each element"),
        ("add", tile("rows 4"), 4, "expected a dot_general or a convolution"),
        ("dot_general", tile("rows 4"), 7, "only products of integers and real numbers"),
    ],
)
def test_a_refusal_gives_the_rule_and_the_op(names, action, line, reason):
    Path("model.mlir").write_text(MODEL)
    with pytest.raises(tenon.Error, match=rf"(?s)^rules.mlir:6:1: .*{reason}.*model.mlir:{line}:"):
        tenon.compile("model.mlir", rules=rule(names, action))
