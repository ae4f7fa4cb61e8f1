"""An update window that is partly out of bounds: JAX drops it, and StableHLO its outer elements."""

import re

import jax
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.one_op import assert_export_agrees

ONE_WINDOW = lax.ScatterDimensionNumbers((0,), (), (0,))
SQUARES = lax.ScatterDimensionNumbers((1, 2), (), (0, 1))


def add_three(x, start):
    return lax.scatter_add(x, start, np.ones(3, x.dtype), ONE_WINDOW, mode="drop")


@pytest.mark.parametrize("start", [-3, -1, 0, 2, 3, 5])
def test_one_window(start):
    assert_export_agrees(add_three, np.zeros(5, "f"), np.int32([start]), levels=(True, False))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32])
def test_many_windows(dtype):
    def scatter(x, starts, updates):
        def loops(old):
            return lax.fori_loop(0, old.astype(int) % 2, lambda _, value: value + 5, old) + 1

        added = lax.scatter_add(x, starts, updates, SQUARES, mode="drop")
        shape = updates.shape
        return added, lax.scatter_apply(x, starts, loops, SQUARES, update_shape=shape, mode="drop")

    starts = np.random.default_rng(0).integers(-4, 40, (50, 2)).astype(dtype)
    inputs = np.zeros((33, 37), "f"), starts, np.ones((50, 3, 20), "f")
    counts = np.zeros((33, 37), "f")
    for row, column in starts.astype(int):
        if 0 <= row <= 30 and 0 <= column <= 17:
            counts[row : row + 3, column : column + 20] += 1
    for optimize in True, False:
        added, applied = tenon.jit(scatter, optimize=optimize)(*inputs)
        np.testing.assert_array_equal(added, counts)
        np.testing.assert_array_equal(applied, np.where(counts > 0, 6 * counts - 5, 0))


def test_the_gradient_of_a_filled_slice_is_zero():
    def total(x, start):
        numbers = lax.GatherDimensionNumbers((0,), (), (0,))
        return lax.gather(x, start, numbers, (3,), mode="fill", fill_value=0).sum()

    assert tenon.jit(jax.grad(total))(np.ones(5, "f"), np.int32([3])).tolist() == [0] * 5


def test_other_producers_get_the_specification():
    inputs = np.zeros(5, "f"), np.int32([3])
    text = jax.jit(add_three).lower(*inputs).as_text()
    assert tenon.compile(text)(*inputs).tolist() == [0, 0, 0, 0, 0]
    plain = re.sub(r"\{jax\.\w+ = .*?\}", "", text).replace("@jit_add_three", "@model")
    assert tenon.compile(plain)(*inputs).tolist() == [0, 0, 0, 1, 1]
