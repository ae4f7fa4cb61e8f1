"""Kernels on vectors of complex numbers give what the scalar code of -O0 gives."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon

SPECIAL = [0.0, -0.0, 1.0, -2.5, 1e-40, 1e30, np.inf, -np.inf, np.nan]


def elements(z, w):
    chosen = jnp.where(z == w, z.real, lax.max(z, w))
    return z * w - z.conj(), z / w, abs(z), jnp.sqrt(z), jnp.exp(z), jnp.log1p(w), chosen


def movement(z, w):
    rows = jnp.argsort(w.real[:, 0])
    joined = jnp.concatenate([z[:, ::2], w[:, ::-1], jnp.pad(z, ((0, 0), (3, 2)))], 1)
    return joined, z.T + 1j, z[rows], z.at[rows].add(w), z.astype(jnp.complex128)


def sums(z, w):
    product = (z.real @ w.imag.T) * (1 + 2j)
    return z.sum(0), z.sum(1), z.cumsum(0), z.cumsum(1), z @ w.T, product


def assert_levels_agree(function, z, w):
    with jax.enable_x64():
        lowered = jax.jit(function).lower(z, w)
    plain, fast = (tenon.compile(lowered, optimize=level)(z, w) for level in (False, True))
    for found, expected in zip(fast, plain, strict=True):
        np.testing.assert_array_equal([found.real, found.imag], [expected.real, expected.imag])


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_elements(dtype):
    values = np.array([complex(re, im) for re in SPECIAL for im in SPECIAL], dtype)
    assert_levels_agree(elements, *map(np.ravel, np.meshgrid(values, values)))


@pytest.mark.parametrize("function", [movement, sums])
def test_arrays(function):
    # Sums of small integers are exact in any order.
    re, im = np.random.default_rng(0).integers(-9, 9, (2, 2, 19, 37))
    assert_levels_agree(function, *(re + 1j * im).astype(np.complex64))
