"""A product with a few terms and few rows or columns fuses like element ops."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tenon


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int8"])
@pytest.mark.parametrize(
    "spec, sizes, is_fused",
    [
        ("nsk,nk->ns", {"n": 90, "s": 11, "k": 3}, True),
        ("nk,kc->nc", {"n": 90, "k": 4, "c": 4}, True),
        ("jnic,inj->nc", {"n": 90, "i": 2, "j": 2, "c": 7}, True),
        ("nk,kc->nc", {"n": 90, "k": 5, "c": 4}, False),
        ("nk,kc->nc", {"n": 90, "k": 4, "c": 5}, False),
    ],
)
def test_short_products_fuse_with_their_operands(spec, sizes, is_fused, dtype):
    rng = np.random.default_rng(0)
    shapes = [[sizes[c] for c in part] for part in spec.partition("->")[0].split(",")]
    a, b = (rng.integers(-50, 50, shape) for shape in shapes)
    inputs = a.astype(jnp.dtype(dtype)), b.astype(jnp.dtype(dtype))
    lowered = jax.jit(lambda a, b: jnp.einsum(spec, -a, b)).lower(*inputs)
    kinds = [kernel.kind for kernel in tenon.inspect(lowered).kernels]
    assert ("contraction" not in kinds) == is_fused
    # A narrow float is rounded once.
    expected = np.einsum(spec, -a, b).astype(jnp.dtype(dtype))
    np.testing.assert_array_equal(tenon.compile(lowered)(*inputs), expected)


@pytest.mark.parametrize("shape", [(3,), (2, 3), (300, 3), (3000,)])
def test_a_sum_of_products_starts_from_positive_zero(shape):
    x, y = np.zeros(shape, np.float32), -np.ones(shape[-1], np.float32)
    assert not np.signbit(tenon.compile(jax.jit(jnp.dot).lower(x, y))(x, y)).any()
