"""By default a 3x3 convolution reads only its windows, and is exact on small integers."""

import numpy as np
import pytest
from jax import lax

from tests.support.schedules import compile_with_schedules

SIDE, FEATURES = 29, 64


def convolve(x, w, precision=None):
    numbers = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(
        x, w, (1, 1), "VALID", dimension_numbers=numbers, precision=precision
    )


def correlate(x, w):
    windows = np.lib.stride_tricks.sliding_window_view(x.astype(float), (3, 3), (1, 2))
    with np.errstate(invalid="ignore"):
        return np.einsum("nyxcij,ijco->nyxo", windows, w.astype(float))


def draw(seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((2, SIDE, SIDE, FEATURES), np.float32)
    return x, rng.standard_normal((3, 3, FEATURES, FEATURES), np.float32)


@pytest.fixture(scope="module")
def default():
    compiled, schedules = compile_with_schedules(convolve, *draw())
    assert "winograd" in schedules and "winograd-4x4" not in schedules
    return compiled


def test_small_integers_are_exact(default):
    x, w = (np.round(4 * array) for array in draw())
    w[w == 0] = 1
    np.testing.assert_array_equal(default(x, w), correlate(x, w))


@pytest.mark.parametrize("pixel", [np.nan, np.inf, -np.inf, 1e30])
def test_a_pixel_changes_no_bit_outside_its_windows(default, pixel):
    x, w = draw()
    clean = default(x, w)
    is_reached = np.zeros(clean.shape, bool)
    for row, column in (0, 0), (5, 6), (10, 10), (15, 17), (20, 23), (SIDE - 1, SIDE - 1):
        x[1, row, column, 7] = pixel
        is_reached[1, max(row - 2, 0) : row + 1, max(column - 2, 0) : column + 1] = True
    found = default(x, w)
    np.testing.assert_array_equal(found[~is_reached], clean[~is_reached])
    np.testing.assert_allclose(found[is_reached], correlate(x, w)[is_reached], atol=1e25)


@pytest.mark.parametrize("hidden", [np.s_[2], np.s_[2, 2, 63, 63]], ids=["a row", "one weight"])
def test_a_zero_weight_hides_its_pixel(default, hidden):
    x, w = draw()
    w[hidden] = 0
    clean = default(x, w)
    np.testing.assert_allclose(clean, correlate(x, w), atol=1e-4)
    x[1, 10, 10, 63] = 1e9
    assert default(x, w)[1, 8, 8, 63] == clean[1, 8, 8, 63]


def test_a_mask_is_positive_just_where_the_direct_sums_are(default):
    x, w = draw()
    mask = (x > 3).astype(np.float32)
    for weights in np.abs(w), np.maximum(w, 0):
        found = default(mask, weights)
        np.testing.assert_array_equal(np.sign(found), np.sign(correlate(mask, weights)))


def test_an_infinite_weight_gives_infinities(default):
    x, w = draw()
    w[1, 2, 3, 4] = np.inf
    np.testing.assert_allclose(default(x, w), correlate(x, w), atol=1e-4)


def test_the_transforms_do_not_overflow_before_the_sums(default):
    x, w = draw()
    x[..., 0], w[:, :, 0] = 3e38, 0.0625
    np.testing.assert_allclose(default(x, w), correlate(x, w), rtol=1e-6)


def test_larger_squares_are_an_option():
    x, w = draw()
    compiled, schedules = compile_with_schedules(convolve, x, w, inexact_convolutions=True)
    assert "winograd-4x4" in schedules
    np.testing.assert_allclose(compiled(x, w), correlate(x, w), atol=1e-3)


def test_a_higher_precision_keeps_the_direct_sums():
    _, schedules = compile_with_schedules(
        lambda x, w: convolve(x, w, "highest"), *draw(), inexact_convolutions=True
    )
    assert "winograd" not in schedules and "winograd-4x4" not in schedules
