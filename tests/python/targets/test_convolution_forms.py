"""Convolutions with few output features, with phases, and over images of run-time size."""

import jax
import numpy as np
import pytest
from jax import lax

import tenon
from tests.generator.guards import guarded
from tests.support.contractions import convolution_error, convolve
from tests.support.decisions import CPU, array, kernels_of
from tests.support.programs import for_every_size

LAST, FIRST = "b01f 01io b01f", "bf01 oi01 bf01"
SAME = {"pad": [[1, 1], [1, 1]]}

CASES = {
    "along the depth": (LAST, (2, 9, 21, 40), (3, 3, 40, 3), SAME),
    "along a long depth": (LAST, (1, 9, 30, 700), (3, 3, 700, 2), {}),
    "along the line": (FIRST, (3, 7, 71, 2), (3, 5, 2, 3), {"pad": [[1, 0], [2, 3]]}),
    "along a long line": (LAST, (1, 18, 1100, 1), (17, 17, 1, 1), {}),
    "along the outputs": (LAST, (2, 19, 5, 1), (3, 2, 1, 6), {"stride": [1, 2]}),
    "narrow groups": (FIRST, (2, 8, 13, 35), (3, 3, 7, 25), {"feature_groups": 5}),
    "phases of one shape": (LAST, (1, 7, 9, 24), (4, 4, 24, 40), SAME | {"lhs_dilate": [2, 2]}),
    "phases that wrap": (
        LAST,
        (2, 6, 7, 20),
        (5, 7, 20, 2),
        {"lhs_dilate": [4, 5], "pad": [[2, 5], [4, 6]], "reverse": [True, False]},
    ),
    "phases of a depthwise": (
        LAST,
        (1, 5, 6, 20),
        (4, 4, 1, 20),
        {"lhs_dilate": [2, 2], "pad": [[2, 2], [2, 2]], "feature_groups": 20},
    ),
    "depthwise lines": (
        LAST,
        (2, 9, 37, 21),
        (5, 11, 1, 42),
        {"stride": [1, 2], "pad": [[2, 2], [5, 6]], "feature_groups": 21},
    ),
    "a deep depthwise": (FIRST, (1, 20, 31, 19), (17, 19, 1, 19), {"feature_groups": 19}),
    "many phases": (
        "bf0 oi0 bf0",
        (2, 20, 33),
        (400, 33, 1),
        {"lhs_dilate": [100], "pad": [[399, 399]]},
    ),
    "one long line": ("b0f 0io b0f", (1, 1100, 17), (2, 17, 20), {"pad": [[5, 3]]}),
    "long lines": (LAST, (1, 2, 1100, 17), (2, 2, 17, 20), {"pad": [[1, 2], [0, 3]]}),
    "Winograd on odd features": (FIRST, (2, 17, 19, 43), (3, 3, 43, 46), SAME),
    "Winograd on few patches": (LAST, (1, 7, 9, 200), (3, 3, 200, 90), {"pad": [[2, -1], [0, 3]]}),
}


@pytest.mark.parametrize("name", CASES)
def test_static_sizes(name):
    layouts, x_shape, w_shape, attributes = CASES[name]
    assert convolution_error(layouts, x_shape, w_shape, precision="DEFAULT", **attributes) == 0


def layer(dilation=1, padding=1):
    def apply(x, w):
        numbers, edges = ("NHWC", "HWIO", "NHWC"), [(padding, padding)] * 2
        return lax.conv_general_dilated(x, w, (1, 1), edges, (dilation,) * 2, None, numbers)

    return apply


@pytest.mark.parametrize(
    "inputs, outputs, dilation, schedule",
    [
        (32, 48, 1, "winograd"),
        (160, 128, 1, "winograd"),
        (1, 2, 1, "narrow-convolution"),
        (24, 3, 2, "narrow-convolution"),
    ],
)
def test_run_time_sizes(inputs, outputs, dilation, schedule):
    function = layer(dilation)
    types = array(*jax.export.symbolic_shape("n, h, w"), inputs), array(3, 3, inputs, outputs)
    (kernel,) = kernels_of(function, *types)
    assert schedule in kernel.schedules
    compiled = for_every_size(jax.export.export(jax.jit(function))(*types), cpu=CPU)
    rng = np.random.default_rng(0)
    w = rng.choice([-2, -1, 1, 2], types[1].shape).astype(np.float32)
    for index, size in enumerate([(1, 1, 1), (2, 2, 7), (1, 9, 1), (3, 13, 34)]):
        x = rng.integers(-3, 4, (*size, inputs)).astype(np.float32)
        expected = convolve(x, w, [1, 1], SAME["pad"], [dilation] * 2, [1, 1], [], 1, 1)
        np.testing.assert_array_equal(compiled(guarded(x, index % 2 == 0), w), expected)


@pytest.mark.parametrize(
    "inputs, outputs, size", [(32, 47, (2, 8, 9)), (160, 112, (1, 5, 7)), (3, 2, (1, 6, 21))]
)
def test_run_time_sizes_keep_what_is_not_finite_in_its_window(inputs, outputs, size):
    types = array(*jax.export.symbolic_shape("n, h, w"), inputs), array(3, 3, inputs, outputs)
    compiled = for_every_size(jax.export.export(jax.jit(layer()))(*types))
    rng = np.random.default_rng(0)
    w = rng.choice([-2, -1, 1, 2], types[1].shape).astype(np.float32)
    x = rng.integers(-3, 4, (*size, inputs)).astype(np.float32)
    x[0, 0, 3, 0], x[-1, -1, -1, -1] = np.nan, np.inf
    for weight in 1, 0:
        w[1, 2, 0, -1] = weight
        with np.errstate(invalid="ignore"):
            expected = convolve(x, w, [1, 1], SAME["pad"], [1, 1], [1, 1], [], 1, 1)
        np.testing.assert_array_equal(compiled(x, w), expected)


@pytest.mark.parametrize("outputs", [2, 48])
def test_empty_images(outputs):
    types = f"tensor<?x?x?x32xf32>, tensor<3x3x32x{outputs}xf32>", f"tensor<?x?x?x{outputs}xf32>"
    compiled = for_every_size(f"""
    func.func @main(%x: tensor<?x?x?x32xf32>, %w: tensor<3x3x32x{outputs}xf32>) -> {types[1]} {{
      %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
        window = {{pad = [[2, 2], [1, 1]]}}
        {{feature_group_count = 1 : i64, batch_group_count = 1 : i64}} : ({types[0]}) -> {types[1]}
      return %0 : {types[1]}
    }}""")
    w = np.ones((3, 3, 32, outputs), np.float32)
    for n, height, width in (0, 3, 3), (2, 0, 5), (2, 4, 0):
        result = compiled(np.ones((n, height, width, 32), np.float32), w)
        assert result.shape == (n, height + 2, width, outputs) and not result.any()


def test_phases_of_one_shape_are_one_product():
    def decoder(stride):
        function = layer(stride, 2 * stride - 1)
        (kernel,) = kernels_of(function, array(1, 8, 8, 16), array(2 * stride, 2 * stride, 16, 32))
        return kernel

    assert len(decoder(2).products) == len(decoder(100).products) == 1


@pytest.mark.parametrize("channels", [2, 4, 32])
def test_signals_side_by_side_are_filtered_along_transposed_lines(channels):
    function = jax.vmap(lambda x, w: jax.numpy.correlate(x, w), (1, None), 1)
    rng = np.random.default_rng(0)
    x, w = (rng.integers(-3, 4, shape).astype(np.float32) for shape in ((900, channels), 200))
    (kernel,) = [k for k in kernels_of(function, x, w) if k.kind == "contraction"]
    assert {"narrow-convolution", "padded-input"} <= set(kernel.schedules)
    expected = np.stack([np.correlate(column, w) for column in x.T], 1)
    np.testing.assert_array_equal(tenon.compile(jax.jit(function).lower(x, w))(x, w), expected)
