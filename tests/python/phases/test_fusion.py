"""What fusion and planning decide: how many kernels, how much memory, which copies."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon


def lower(function, *shapes):
    return jax.jit(function).lower(*(jax.ShapeDtypeStruct(s, np.float32) for s in shapes))


def layer_norm(x, weight):
    return (x - x.mean(-1, keepdims=True)) * lax.rsqrt(x.var(-1, keepdims=True) + 1e-5) * weight


def adam(p, m, v, g):
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    return p - 1e-3 * m / (jnp.sqrt(v) + 1e-8), m, v


def stencil(x):
    p = jnp.pad(x, 1)
    return p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * x


@pytest.mark.parametrize("shape", [(100,), (64, 1000), (4, 12, 128, 128)], ids=str)
def test_softmax_is_one_kernel_that_stores_no_whole_tensor(shape):
    compiled = tenon.compile(lower(jax.nn.softmax, shape), threads=1)
    assert compiled.kernel_count == 1
    assert compiled.workspace_bytes <= 16 << 10


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (layer_norm, [(8, 128, 256), (256,)]),
        (adam, [(300, 200)] * 4),
        (stencil, [(100, 100)]),
        (lambda x, w, b: jax.nn.gelu(x @ w + b), [(64, 96), (96, 128), (128,)]),
        (lambda x: (x.sum(1), (x * x).sum(1)), [(64, 500)]),
        (lambda x: jnp.exp(x.cumsum(1)).mean(1), [(512, 64)]),
        (lambda x: jnp.tanh(x.T.reshape(20, -1)[::2] + 1), [(40, 50)]),
    ],
)
def test_one_kernel(function, shapes):
    assert tenon.compile(lower(function, *shapes)).kernel_count == 1


def test_equal_layers_share_their_kernels():
    def network(depth):
        def run(x, *weights):
            for w in weights:
                x = jax.nn.softmax(x @ w)
            return x

        return tenon.compile(lower(run, (32, 64), *[(64, 64)] * depth))

    assert network(6).kernel_count == network(1).kernel_count == 2


def test_small_state_needs_no_kernel():
    def orbit(state):
        def step(_, s):
            return s + 0.01 * jnp.stack([s[1], -s[0]])

        return lax.fori_loop(0, 1000, step, state)

    assert tenon.compile(lower(orbit, (2,))).kernel_count == 0


def write_rows(row):
    return lax.scan(lambda r, _: (r * 0.5, r), row, length=4096)[1]


def accumulate_rows(row):
    def step(i, table):
        return table.at[i].set(table[i - 1] + row)

    return lax.fori_loop(1, 4096, step, jnp.zeros((4096, 256)))


def write_some_rows(row):
    def step(i, table):
        return lax.cond(i % 3 == 0, lambda t: t.at[i].add(row), lambda t: t, table)

    return lax.fori_loop(0, 4096, step, jnp.zeros((4096, 256)))


@pytest.mark.parametrize("function", [write_rows, accumulate_rows, write_some_rows])
def test_a_large_carry_is_never_copied(function):
    compiled = tenon.compile(lower(function, (256,)), threads=1)
    # The carry is 4 MB. With no room for a second one, it can only live in the result.
    assert compiled.workspace_bytes < 16 << 10
    row = np.linspace(1, 2, 256, dtype=np.float32)
    np.testing.assert_allclose(compiled(row), function(row), rtol=1e-5, atol=1e-30)


def test_a_product_reads_a_dynamic_slice_where_it_lies():
    def layers(x, weights):
        return lax.scan(lambda x, w: (x @ w, None), x, weights)[0]

    rng = np.random.default_rng(0)
    x, weights = (rng.standard_normal(s, np.float32) for s in [(2, 200), (3, 200, 200)])
    compiled = tenon.compile(lower(layers, x.shape, weights.shape), threads=1)
    assert compiled.workspace_bytes < weights[0].nbytes
    np.testing.assert_allclose(compiled(x, weights), layers(x, weights), atol=0.05)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32])
def test_tiny_tensors_are_indexed_without_kernels(dtype):
    def move(x, i, j):
        part = lax.dynamic_slice(x, (i, j), (2, 1), allow_negative_indices=False)
        return lax.dynamic_update_slice(x, -part.T, (j, i), allow_negative_indices=False)

    x, starts = (
        np.arange(9, dtype=np.float32).reshape(3, 3),
        np.array([-3, 0, 1, 2, 5]).astype(dtype),
    )
    reference = jax.jit(move)
    compiled = tenon.compile(reference.lower(x, starts[0], starts[0]))
    assert compiled.kernel_count == 0
    for i in starts:
        for j in starts:
            np.testing.assert_array_equal(compiled(x, i, j), reference(x, i, j))
