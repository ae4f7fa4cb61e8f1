"""Products as stages of a row kernel, and tiles that a mask hides."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon


def draw(*shapes, dtype=np.float32):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape).astype(dtype) for shape in shapes]


def build(function, arguments, **options):
    return tenon.compile(jax.jit(function).lower(*arguments), **options)


def softmax(xp, x):
    e = xp.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def attention(xp, q, k, v):
    return softmax(xp, q @ k.swapaxes(-1, -2) / 4) @ v


def causal(xp, q, k, v):
    """The first five rows are wholly masked."""
    scores = q @ k.swapaxes(-1, -2) / 4
    visible = xp.arange(scores.shape[-2])[:, None] > xp.arange(scores.shape[-1] + 4)[4:]
    return softmax(xp, xp.where(visible, scores, -1e30)) @ v


def with_weights(xp, q, k, v):
    weights = softmax(xp, q @ k.swapaxes(-1, -2) / 4)
    return weights @ v, weights


def transposed_weights(xp, q, k, v):
    return softmax(xp, q @ k.swapaxes(-1, -2) / 4).swapaxes(-1, -2) @ v


def weights_as_rhs(xp, q, k, v):
    return v @ softmax(xp, q @ k.swapaxes(-1, -2) / 4)


def two_layers(xp, x, w, u):
    return xp.tanh(x @ w / 4) @ u / 16


@pytest.mark.parametrize(
    ("function", "shapes", "kernels"),
    [
        (attention, [(3, 701, 19), (3, 1033, 19), (3, 1033, 21)], 1),
        (attention, [(7, 9, 37, 8), (7, 9, 901, 8), (7, 9, 901, 16)], 1),
        (causal, [(2, 1031, 17), (2, 1031, 17), (2, 1031, 33)], 1),
        (with_weights, [(1451, 16), (1453, 16), (1453, 16)], 1),
        (two_layers, [(4099, 24), (24, 515), (515, 40)], 1),
        # The second product needs other rows than its own.
        (transposed_weights, [(2, 1025, 16), (2, 1025, 16), (2, 1025, 16)], 2),
        (weights_as_rhs, [(2, 1025, 16), (2, 1025, 16), (2, 1025, 1025)], 2),
        # The scores stay in the cache anyway.
        (attention, [(12, 128, 16)] * 3, 3),
        # Packing the weights again for each block would cost more than is saved.
        (two_layers, [(2048, 256), (256, 1024), (1024, 256)], 2),
    ],
)
def test_kernels_and_values(function, shapes, kernels):
    arguments = draw(*shapes)
    compiled = build(lambda *xs: function(jnp, *xs), arguments)
    assert compiled.kernel_count == kernels
    expected = function(np, *(x.astype(np.float64) for x in arguments))
    for got, want in zip(*map(jax.tree.leaves, (compiled(*arguments), expected)), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4)


def test_attention_stores_no_scores_and_ignores_the_thread_count():
    def function(q, k, v):
        return jax.nn.dot_product_attention(q, k, v, is_causal=True)

    arguments = draw(*[(2, 1000, 4, 32)] * 3)
    one, three = (build(function, arguments, threads=count) for count in (1, 3))
    assert one.workspace_bytes <= 3 << 20  # The scores have 32 MB.
    np.testing.assert_array_equal(one(*arguments), three(*arguments))
    np.testing.assert_allclose(one(*arguments), function(*arguments), atol=1e-5)


MASKS = {
    "lower": lambda i, j, x: jnp.where(i >= j, x, 7),
    "strictly upper": lambda i, j, x: jnp.where(i < j, 2 * x, 7),
    "negated": lambda i, j, x: jnp.where(i <= j, 7, x),
    "both": lambda i, j, x: jnp.where((i > j) & (j % 3 > 0), x, 7),
    "either": lambda i, j, x: jnp.where((i > j) | (j % 3 > 0), x, 7),
    "reversed": lambda i, j, x: jnp.where(i[::-1] > j, x, 7),
    "also used unmasked": lambda i, j, x: jnp.where(i >= j, x, 7) + x,
}


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize(("rows", "depth", "columns"), [(97, 300, 83), (5, 64, 70)])
def test_masked_product(mask, rows, depth, columns):
    def function(x, y):
        i, j = (lax.broadcasted_iota(np.int32, (rows, columns), axis) for axis in (0, 1))
        return MASKS[mask](i, j, x @ y.T)

    arguments = [x.round() for x in draw((rows, depth), (columns, depth))]
    np.testing.assert_array_equal(build(function, arguments)(*arguments), function(*arguments))
