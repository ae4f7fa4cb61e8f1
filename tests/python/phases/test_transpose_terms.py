"""Short reductions over all pairs of points read transposed copies of the points."""

import jax.numpy as jnp
import numpy as np
import pytest

import tenon
from tests.support.decisions import array, kernels_of
from tests.support.one_op import integers


def distances(points, centres):
    return ((points[:, None] - centres) ** 2).sum(-1)


@pytest.mark.parametrize("features", [5, 10, 33])
def test_distances(features):
    points, centres = integers(301, features, dtype="f4"), integers(19, features, dtype="f4")
    expected = distances(points, centres)
    np.testing.assert_array_equal(tenon.jit(distances)(points, centres), expected)
    nearest = tenon.jit(lambda *x: jnp.argmin(distances(*x), 1))(points, centres)
    np.testing.assert_array_equal(nearest, expected.argmin(1))


def test_the_pairs_are_compared_in_whole_vectors_and_never_stored():
    kernels = kernels_of(lambda *x: jnp.argmin(distances(*x), 1), array(4000, 10), array(50, 10))
    assert not any("4000x50" in kernel.signature for kernel in kernels)
    search = max(kernels, key=lambda kernel: kernel.operations)
    assert search.vector_width >= 8
    assert search.lane_loads == 0


def test_points_that_are_read_once_are_not_copied():
    assert len(kernels_of(distances, array(4000, 10), array(2, 10))) == 1
