"""Cumulative ops along short rows, and down few columns."""

import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.decisions import running_total
from tests.support.one_op import integers


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((50, 7), 1), ((9, 29), 1), ((1001, 2), 0), ((3, 200, 19), 1), ((70, 32), 0), ((70, 33), 0)],
)
def test_sums_and_extremes(shape, axis):
    x = integers(*shape, dtype="f4")
    sums, least = tenon.jit(lambda x: (lax.cumsum(x, axis), lax.cummin(x, axis, reverse=True)))(x)
    np.testing.assert_array_equal(sums, x.cumsum(axis))
    np.testing.assert_array_equal(
        np.flip(least, axis), np.minimum.accumulate(np.flip(x, axis), axis)
    )


def test_a_long_sum_down_few_columns_does_not_drift():
    x = np.full((300000, 2), 0.1, "f4")
    np.testing.assert_allclose(tenon.jit(lambda x: x.cumsum(0))(x), x.astype("f8").cumsum(0), 1e-6)


def test_threads_do_not_divide_narrow_rows():
    assert [kernel.tasks for kernel in running_total(100000, 40, 0)] == [1]
    assert [kernel.tasks for kernel in running_total(100000, 64, 0)] == [2]
