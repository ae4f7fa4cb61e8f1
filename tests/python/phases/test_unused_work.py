"""Products and reductions compute neither what a slice drops nor what a broadcast repeats."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon


def block(x, w):
    x = x + jax.nn.relu(jax.nn.standardize(x) @ w) @ w.T
    return x @ w


def repeat(x, *shape):
    return jnp.broadcast_to(x, shape)


# Of x[3, 40, 12], w[12, 20] and an index: the shapes that products and reductions then compute.
CASES = {
    "last position": (lambda x, w, i: block(x, w)[:, -1], {"3", "3x20", "3x12"}),
    "position by index": (lambda x, w, i: block(x, w)[:, i], {"3", "3x20", "3x12"}),
    "clamped window": (lambda x, w, i: lax.dynamic_slice_in_dim(x @ w, 9 * i, 4, 2), {"3x40x4"}),
    "member of a batch": (lambda x, w, i: (x @ x.mT)[1, 2:9].T, {"40x7"}),
    "through a transpose": (lambda x, w, i: jnp.exp(x.sum(1)).T[:5], {"3x5"}),
    "most of the rows": (lambda x, w, i: (x @ w)[:, 1:], {"3x40x20"}),
    "two slices": (lambda x, w, i: (x @ w)[0] * (x @ w)[1], {"3x40x20"}),
    "across a reshape": (lambda x, w, i: (x @ w).ravel()[30:50], {"3x40x20"}),
    "repeated rows": (lambda x, w, i: repeat(x[:, :1], 3, 50, 12) @ w, {"3x20"}),
    "repeated columns": (lambda x, w, i: x @ repeat(w[:, :1], 12, 9), {"3x40"}),
    "gradient of a sum": (lambda x, w, i: jax.grad(lambda w: (x @ w).sum())(w), {"12"}),
    "repeated terms": (lambda x, w, i: repeat(w[:, None], 7, 12, 9, 20).sum((1, 2)), {"20"}),
    "repeated extremes": (lambda x, w, i: repeat(w, 7, 12, 20).max(0), set()),
    "repeated factors": (lambda x, w, i: repeat(w, 7, 12, 20).prod(0), {"12x20"}),
}


@pytest.mark.parametrize("name", CASES)
def test_only_what_is_used_is_computed(name, tmp_path):
    function, shapes = CASES[name]
    rng = np.random.default_rng(0)
    inputs = *(rng.standard_normal(s, np.float32) for s in ((3, 40, 12), (12, 20))), np.int32(5)
    lowered = jax.jit(function, keep_unused=True).lower(*inputs)
    result = tenon.compile(lowered, dump=tmp_path, cache=False)(*inputs)
    np.testing.assert_allclose(result, function(*inputs), 1e-4, 1e-3)
    text = next(tmp_path.glob("*simplify*")).read_text()
    assert set(re.findall(r"(?:dot_general|reduce\().*-> tensor<([\dx]+)xf32>", text)) == shapes


@pytest.mark.parametrize("length", [(1 << 18) - 1, 1 << 18, (1 << 20) + 77])
def test_a_long_copy_is_shared_among_threads(length, tmp_path):
    x = np.random.default_rng(0).integers(0, 256, length, np.uint8)
    result = tenon.compile(jax.jit(lambda x: x).lower(x), dump=tmp_path, cache=False)(x)
    np.testing.assert_array_equal(result, x)
    assert ("@tenon_copy" in next(tmp_path.glob("*emit*")).read_text()) == (length >= 1 << 18)
