"""A large product whose columns go separate ways is one product for each way."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tenon
from tests.support.decisions import array, kernels_of

# The rows of a product of 32 by 96, what is done with it, and the kernels that then have a product.
CASES = {
    "two ways": (4200, lambda y: (y[:, :32] + 1, -y[:, 32:]), 2),
    "with a gap": (4200, lambda y: (y[:, 64:] + 1, -y[:, :32]), 2),
    "a small result": (1200, lambda y: (y[:, :32] + 1, -y[:, 32:]), 1),
    "overlapping": (4200, lambda y: (y[:, :64] + 1, -y[:, 32:]), 1),
    "narrower than the depth": (8400, lambda y: (y[:, :16] + 1, -y[:, 16:]), 1),
    "some of the rows": (4200, lambda y: (y[1:, :32] + 1, -y[:, 32:]), 1),
    "every other column": (4200, lambda y: (y[:, :64:2] + 1, -y[:, 64:]), 1),
    "the whole as well": (4200, lambda y: (y[:, :32] + 1, -y[:, 32:], y), 1),
    "a gate": (4200, lambda y: (abs(y[:, :48]) * (y[:, 48:] + 1),), 1),
}


@pytest.mark.parametrize("name", CASES)
def test_slices_get_products_of_their_own(name):
    rows, use, products = CASES[name]

    def function(x, w):
        return use(jnp.einsum("md,nd->mn", x, w))

    kernels = kernels_of(function, array(rows, 32), array(96, 32))
    assert sum(len(kernel.products) for kernel in kernels) == products
    rng = np.random.default_rng(0)
    x, w = (rng.integers(-4, 5, (n, 32)).astype(np.float32) for n in (rows, 96))
    results = tenon.compile(jax.jit(function).lower(x, w))(x, w)
    for found, expected in zip(jax.tree.leaves(results), use(x @ w.T), strict=True):
        np.testing.assert_array_equal(found, expected)
