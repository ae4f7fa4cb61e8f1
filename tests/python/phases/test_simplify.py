"""Simplification keeps every value, with and without optimisation."""

import math
import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon

both_levels = pytest.mark.parametrize("optimize", [False, True], ids=["O0", "optimized"])


def run(source, *inputs, optimize):
    results = tenon.compile(source, optimize=optimize, cache=False)(*inputs)
    return results if isinstance(results, tuple) else (results,)


def assert_same_bits(found, expected):
    assert len(found) == len(expected)
    for got, want in zip(found, map(np.asarray, expected), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)
        if want.dtype.kind == "f":
            numbers = ~np.isnan(want)
            np.testing.assert_array_equal(np.signbit(got[numbers]), np.signbit(want[numbers]))


def assert_agrees_with_jax(function, *inputs):
    lowered = jax.jit(function, keep_unused=True).lower(*inputs)
    expected = jax.tree.leaves(lowered.compile()(*inputs))
    for optimize in (False, True):
        assert_same_bits(run(lowered.as_text(), *inputs, optimize=optimize), expected)


def integers(*shape, dtype=np.int32):
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


def one_op(body, inputs, *results):
    """A function of `inputs`, named %a, %b and so on, whose one op has the types of `results`."""
    names = {"float32": "f32", "int32": "i32", "uint8": "ui8", "complex64": "complex<f32>"}
    names |= {"float64": "f64", "complex128": "complex<f64>"}

    def tensor(array):
        return f"tensor<{''.join(f'{n}x' for n in array.shape)}{names[array.dtype.name]}>"

    arguments = ", ".join(f"%{n}: {tensor(x)}" for n, x in zip("abcde", inputs, strict=False))
    types = ", ".join(map(tensor, results))
    values = ", ".join(f"%r#{i}" for i in range(len(results)))
    return f"""func.func @main({arguments}) -> ({types}) {{
      %r:{len(results)} = {body} : ({", ".join(map(tensor, inputs))}) -> ({types})
      return {values} : {types}
    }}"""


class RandomProgram:
    """Chains the ops that the rewrites look through. Integers make every result exact."""

    def __init__(self, seed, inputs):
        self.random = random.Random(seed)
        self.values = list(inputs)

    def results(self):
        steps = [getattr(self, name) for name in dir(self) if name.startswith("step_")]
        for _ in range(14):
            x = self.values[-1] if self.random.random() < 0.75 else self.random.choice(self.values)
            y = self.random.choice(steps)(x if x.ndim else x[None])
            if 0 < y.size <= 3000 and y.ndim <= 5:
                self.values.append(y)
        return self.values[-1], self.random.choice(self.values)

    def shuffled(self, items):
        return tuple(self.random.sample(list(items), len(items)))

    def other(self, shape):
        """A value of `shape`: a constant, an iota, or a rearrangement of an earlier value."""
        kind = self.random.randrange(5)
        if kind == 0:
            return jnp.full(shape, self.random.choice([0, 1, -1, 3]), jnp.int32)
        if kind == 1 and shape:
            return lax.broadcasted_iota(jnp.int32, shape, self.random.randrange(len(shape)))
        dims = self.shuffled(
            [d for d in range(len(shape)) if kind > 2 or self.random.random() < 0.5]
        )
        part = jnp.resize(self.random.choice(self.values), tuple(shape[d] for d in dims))
        return lax.broadcast_in_dim(part.transpose(np.argsort(dims)), shape, sorted(dims))

    def index(self):
        return self.other(()) % 9 - 2

    def step_element(self, x):
        ops = [lax.add, lax.sub, lax.mul, lax.max, lax.min, lax.bitwise_and, lax.bitwise_xor]
        return self.random.choice(ops)(*self.shuffled([x, self.other(x.shape)]))

    def step_select(self, x):
        return jnp.where(~(x < self.other(x.shape)), -x, self.other(x.shape))

    def step_convert(self, x):
        for _ in range(2):
            x = x.astype(self.random.choice([jnp.int8, jnp.uint8, jnp.int16, jnp.uint32, bool]))
        return x.astype(jnp.int32)

    def step_transpose(self, x):
        return x.transpose(self.shuffled(range(x.ndim)))

    def step_reshape(self, x):
        shape = list(x.shape)
        at = self.random.randrange(x.ndim)
        merged = math.prod(shape[at : at + self.random.randint(1, 2)])
        first = self.random.choice([n for n in range(1, merged + 1) if merged % n == 0])
        return x.reshape(*shape[:at], first, -1, *shape[at + 2 :])

    def step_merge(self, x):
        return lax.collapse(x, at := self.random.randrange(x.ndim), min(at + 2, x.ndim))

    def step_broadcast(self, x):
        at = self.random.randint(0, x.ndim)
        shape = (*x.shape[:at], self.random.randint(1, 3), *x.shape[at:])
        return jnp.broadcast_to(jnp.expand_dims(x, at), shape)

    def step_slice(self, x):
        starts = [self.random.choice([0, self.random.randrange(n)]) for n in x.shape]
        limits = [self.random.randint(s + 1, n) for s, n in zip(starts, x.shape, strict=True)]
        return lax.slice(x, starts, limits, [self.random.choice([1, 1, 2]) for _ in starts])

    def step_reverse(self, x):
        return jnp.flip(x, self.random.randrange(x.ndim))

    def step_pad(self, x):
        edges = [(0, 0, 0), (0, 0, 0), (1, 2, 0), (-1, 1, 0), (2, -1, 0), (0, 1, 1)]
        return lax.pad(x, self.other(()), [self.random.choice(edges) for _ in x.shape])

    def step_concatenate(self, x):
        pieces = self.shuffled([x, self.other(x.shape)])
        return lax.concatenate(pieces, self.random.randrange(x.ndim))

    def step_reduce(self, x):
        axes = self.shuffled(range(x.ndim))[: self.random.randint(1, 2)]
        return self.random.choice([jnp.sum, jnp.max])(x, axes, keepdims=self.random.random() < 0.5)

    def step_scan(self, x):
        scan = self.random.choice([lax.cumsum, lax.cummax])
        return scan(x, self.random.randrange(x.ndim), reverse=self.random.random() < 0.5)

    def step_dot(self, x):
        shared = self.shuffled(range(x.ndim))[: self.random.randint(0, x.ndim)]
        shape = [x.shape[d] for d in shared] + [self.random.randint(1, 4)]
        order = self.shuffled(range(len(shape)))
        y, places = self.other(shape).transpose(order), list(np.argsort(order)[:-1])
        cut = self.random.randint(0, len(shared))
        (a, i), (b, j) = self.shuffled([(x, shared), (y, places)])
        return lax.dot_general(a, b, ((i[:cut], j[:cut]), (i[cut:], j[cut:])))

    def step_convolve(self, x):
        x = x.reshape(x.shape[:3] + (1,) * (3 - x.ndim) + (-1,))
        w = self.other((self.random.randint(1, 3), x.shape[1], 2, self.random.randint(1, 2)))
        return lax.conv(x, w, (1, self.random.randint(1, 2)), "SAME")

    def step_pool(self, x):
        window = [self.random.choice([1, 1, 2]) for _ in x.shape]
        return lax.reduce_window(x, 0, lax.add, window, [1] * x.ndim, "SAME")

    def step_gather(self, x):
        return jnp.take(x, self.index(), self.random.randrange(x.ndim), mode="clip")

    def step_scatter(self, x):
        at = self.random.randrange(x.ndim)
        target = x.at[(slice(None),) * at + (self.index(),)]
        update = self.random.choice([target.set, target.add])
        return update(self.other(x.shape[:at] + x.shape[at + 1 :]), mode="drop")

    def step_update(self, x):
        window = self.other([self.random.randint(1, n) for n in x.shape])
        updated = lax.dynamic_update_slice(x, window, [self.index() for _ in x.shape])
        return jnp.where(self.index() > 1, *self.shuffled([x, updated]))

    def step_loop(self, x):
        y = self.other(x.shape)
        trips = self.random.choice([1, 3, 11])
        return lax.fori_loop(0, trips, lambda i, s: (s[1] + i, s[0] ^ (y * y)), (x, y))[0]


@pytest.mark.parametrize("seed", range(25))
def test_random_programs(seed):
    inputs = integers(2, 1, 6), integers(4, 3, 2, 5), integers(7, 12)
    assert_agrees_with_jax(lambda *xs: RandomProgram(seed, xs).results(), *inputs)


@both_levels
def test_algebra_keeps_zeros_infinities_and_nans(optimize):
    x = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1e-45, 3e38, 0.1], np.float32)

    def identities(x, xp):
        zero, one = np.float32(0), np.float32(1)
        sums = x + zero, x + -zero, x - zero, x - -zero
        return *sums, x * one, x * zero, x / 8, x / 2.0**-127, xp.maximum(x, -np.inf)

    with np.errstate(all="ignore"):
        expected = identities(x, np)
    source = jax.jit(lambda x: identities(x, jnp)).lower(x).as_text()
    assert_same_bits(run(source, x, optimize=optimize), expected)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.float16, np.float32])
def test_folded_constants_equal_computed_ones(dtype):
    values = np.array([0, 1, -1, 7, -128, 100, 33]).astype(dtype)
    ops = [lax.add, lax.sub, lax.mul, lax.div, lax.rem, lax.max, lax.min, lax.lt, lax.ge, lax.ne]
    if values.dtype.kind != "f":
        ops += [lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic]

    def table():
        a, b = jnp.meshgrid(values, values)
        converted = [a.astype(to) for to in (bool, np.uint8, np.int32, np.float16)]
        return [op(a, b) for op in ops] + converted

    source = jax.jit(table).lower().as_text()
    assert_same_bits(run(source, optimize=True), run(source, optimize=False))


def test_cumulative_sum_of_negative_zero_is_positive():
    assert_agrees_with_jax(jnp.cumsum, np.array([-0.0, -0.0, 1.0], np.float32))


def test_random_bits_are_one_kernel():
    def bits(seed):
        return jax.random.bits(jax.random.key(seed), (64, 64))

    assert_agrees_with_jax(bits, np.int32(7))
    assert tenon.compile(jax.jit(bits).lower(np.int32(7))).kernel_count == 1


def test_channels_first_gradient():
    def loss(w, v, x):
        y = jnp.maximum(lax.conv(x, w, (1, 1), "SAME"), 0)
        y = lax.reduce_window(y, -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")
        return (lax.conv(y, v, (1, 1), "SAME").sum((2, 3)) * jnp.arange(2)).sum()

    inputs = [integers(*s, dtype=np.float32) for s in [(4, 3, 3, 3), (2, 4, 1, 2), (2, 3, 6, 8)]]
    assert_agrees_with_jax(jax.value_and_grad(loss, (0, 1, 2)), *inputs)


def test_empty_tensors():
    def function(none, x):
        grown = jnp.concatenate([x, jnp.sin(none), x])
        looped = lax.fori_loop(0, 20, lambda _, s: (s[0] * 2, s[1] + s[0].sum()), (none, x))
        return grown, looped, none.T @ none, none.prod(0), jnp.pad(none, 1, constant_values=5)

    assert_agrees_with_jax(function, np.zeros((0, 3), np.float32), integers(2, 3, dtype=np.float32))


def test_top_k_keeps_the_order_of_ties():
    assert_agrees_with_jax(lambda x: lax.top_k(x, 5), integers(3, 20, dtype=np.float32))


@both_levels
@pytest.mark.parametrize(("wide", "narrow"), [("f4", "u1"), ("f8", "i4"), ("c16", "c8")])
def test_bitcasts_that_change_width(wide, narrow, optimize):
    whole = (np.arange(6).reshape(2, 3) * (0.75 - 2j if wide == "c16" else 0.75)).astype(wide)
    pieces = whole[..., None].view(narrow)
    for source, target in [(whole, pieces), (pieces, whole)]:
        program = one_op("stablehlo.bitcast_convert %a", [source], target)
        assert_same_bits(run(program, source, optimize=optimize), [target])


@both_levels
def test_einsum_and_index_select(optimize):
    a, b = integers(2, 3, 4, 6), integers(4, 2, 5)
    product = np.einsum("biks,kbj->jbi", a, b)
    program = one_op('stablehlo.einsum %a, %b, config = "biks,kbj->jbi"', [a, b], product)
    assert_same_bits(run(program, a, b, optimize=optimize), [product])

    index = np.array([[3, 0], [1, 1]], np.int32)
    picked = np.stack([a[i][:, index[i]] for i in range(2)])
    op = '"stablehlo.torch_index_select"(%a, %b) <{dim = 2 : i64, batch_dims = 1 : i64}>'
    assert_same_bits(run(one_op(op, [a, index], picked), a, index, optimize=optimize), [picked])


@both_levels
def test_batch_norm_and_its_gradient(optimize):
    rng = np.random.default_rng(0)
    x, cotangent = rng.standard_normal((2, 4, 3, 5), np.float32)
    scale, offset = rng.standard_normal((2, 3), np.float32)
    mean, variance = x.mean((0, 2)), x.var((0, 2))

    def normalize(x, scale, offset):
        return jax.nn.standardize(x, (0, 2), epsilon=0.25) * scale[:, None] + offset[:, None]

    y, backward = jax.vjp(normalize, x, scale, offset)
    for name, inputs, expected in [
        ("training", [x, scale, offset], [y, mean, variance]),
        ("inference", [x, scale, offset, mean, variance], [y]),
        ("grad", [x, scale, mean, variance, cotangent], backward(cotangent)),
    ]:
        operands = ", ".join(f"%{n}" for n in "abcde"[: len(inputs)])
        op = f'"stablehlo.batch_norm_{name}"({operands}) <{{epsilon = 0.25 : f32, feature_index = 1 : i64}}>'
        found = run(one_op(op, inputs, *expected), *inputs, optimize=optimize)
        for got, want in zip(found, expected, strict=True):
            np.testing.assert_allclose(got, want, atol=1e-5)


def test_only_a_live_custom_call_is_refused():
    source = """func.func @main(%x: tensor<f32>) -> tensor<f32> {
      %y = stablehlo.custom_call @my_kernel(%x) : (tensor<f32>) -> tensor<f32>
      return RESULT : tensor<f32>
    }"""
    assert tenon.compile(source.replace("RESULT", "%x"))(np.float32(3)) == 3
    with pytest.raises(tenon.Error, match=r":2:.*custom call 'my_kernel'"):
        tenon.compile(source.replace("RESULT", "%y"))


def test_exponential_inlining_is_refused():
    calls = "call @f{0}() : () -> ()\n" * 2
    source = "func.func private @f0() { return }\n" + "".join(
        f"func.func private @f{n + 1}() {{ {calls.format(n)} return }}\n" for n in range(60)
    )
    with pytest.raises(tenon.Error, match="once its calls are inlined; the limit is"):
        tenon.compile(source, function="f60")


@both_levels
def test_other_platforms_branches_are_dropped(optimize):
    def function(x):
        foreign = jax.ffi.ffi_call("tpu_only", x)
        return lax.platform_dependent(x, cpu=jnp.negative, default=foreign)

    allowed = [jax.export.DisabledSafetyCheck.custom_call("tpu_only")]
    export = jax.export.export(jax.jit(function), platforms=["tpu", "cpu"], disabled_checks=allowed)
    exported = export(np.float32(1))
    assert run(exported, np.float32(2), optimize=optimize) == (-2,)
    with pytest.raises(tenon.Error, match="multi-platform export"):
        tenon.compile(exported.mlir_module())


@pytest.mark.parametrize("columns", [1, 37])
def test_a_complex_product_is_one_real_product(columns):
    parts = np.random.default_rng(0).integers(-9, 9, (2, 3, 41, 29 + columns))
    z = (parts[0] + 1j * parts[1]).astype("c8")
    a, b = z[..., :29].copy(), z[..., 29:].copy()
    lowered = jax.jit(lambda a, b: jnp.einsum("bki,bkj->bij", a, b)).lower(a, b)
    (product,) = [k for k in tenon.inspect(lowered).kernels if k.kind == "contraction"]
    assert "xf32" in product.signature
    np.testing.assert_array_equal(tenon.compile(lowered)(a, b), np.einsum("bki,bkj->bij", a, b))


@pytest.mark.parametrize(("element", "dtype"), [("bf16", jnp.bfloat16), ("f16", np.float16)])
def test_a_narrow_cube_is_rounded_once(element, dtype):
    source = """func.func @main(%x: T) -> T {
      %three = stablehlo.constant dense<3.0> : T
      %y = stablehlo.power %x, %three : T
      return %y : T
    }""".replace("T", f"tensor<128x{element}>")
    x = (1 + np.arange(128) / 128).astype(dtype)
    np.testing.assert_array_equal(tenon.compile(source)(x), (x.astype(float) ** 3).astype(dtype))
