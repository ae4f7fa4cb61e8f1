"""Products and convolutions of small integers, whose sums are exact, with NumPy's answers."""

import itertools
import string

import ml_dtypes
import numpy as np

import tenon

TYPES = {
    "f32": np.float32,
    "f64": np.float64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "i8": np.int8,
    "ui8": np.uint8,
    "i32": np.int32,
    "i64": np.int64,
}


def tensor(shape, element):
    return f"tensor<{''.join(f'{n}x' for n in shape)}{element}>"


def integers(rng, shape, element):
    return rng.integers(0 if element == "ui8" else -3, 4, shape).astype(TYPES[element])


def program(op, lhs, rhs, result):
    """`op` of the first two arguments, less the third: an epilogue that differs at every place."""
    return f"""
    func.func @main(%x: {lhs}, %y: {rhs}, %z: {result}) -> {result} {{
      %0 = {op} : ({lhs}, {rhs}) -> {result}
      %1 = stablehlo.subtract %0, %z : {result}
      return %1 : {result}
    }}"""


def measure_error(op, x, y, expected, element, result, compiled=None):
    """The largest error, as a fraction of the largest result."""
    z = integers(np.random.default_rng(1), expected.shape, result)
    text = program(op, tensor(x.shape, element), tensor(y.shape, element), tensor(z.shape, result))
    actual = (compiled or tenon.compile(text))(x, y, z)
    expected = np.asarray(expected).astype(np.int64).astype(TYPES[result]) - z
    assert actual.shape == expected.shape
    actual, expected = actual.astype(float), expected.astype(float)
    return np.abs(actual - expected).max(initial=0) / np.abs(expected).max(initial=1)


def describe_dot(equation):
    """The op for "lhs,rhs" in einsum's letters, and its result's letters. Capitals are batches."""
    lhs, rhs = equation.split(",")
    batch = [c for c in lhs if c.isupper()]
    summed = [c for c in lhs if c in rhs and c.islower()]
    free = [c for c in lhs + rhs if c not in batch + summed]

    def pairs(letters):
        return " x ".join(str([side.index(c) for c in letters]) for side in (lhs, rhs))

    op = f"stablehlo.dot_general %x, %y, batching_dims = {pairs(batch)}, "
    return op + f"contracting_dims = {pairs(summed)}", "".join(batch + free)


def check_dot(equation, sizes, element="f32", result=None, compiled=None):
    rng = np.random.default_rng(0)
    op, letters = describe_dot(equation)
    x, y = (integers(rng, [sizes[c] for c in side], element) for side in equation.split(","))
    expected = np.einsum(f"{equation}->{letters}", x.astype(float), y.astype(float), optimize=True)
    assert measure_error(op, x, y, expected, element, result or element, compiled) == 0


LAYOUTS = ["mk,kn", "mk,nk", "km,kn", "km,nk"]


def convolve(x, w, stride, pad, lhs_dilate, rhs_dilate, reverse, feature_groups, batch_groups):
    """The specification's convolution of [batch, *pixels, feature] by [*taps, input, output]."""
    x, w = x.astype(float), w.astype(float)
    for axis, (dilation, (low, high)) in enumerate(zip(lhs_dilate, pad, strict=False), 1):
        x = np.moveaxis(x, axis, 0)
        padded = np.zeros(((len(x) - 1) * dilation + 1 + low + high, *x.shape[1:]))
        for i, plane in enumerate(x):
            if 0 <= i * dilation + low < len(padded):
                padded[i * dilation + low] = plane
        x = np.moveaxis(padded, 0, axis)
    w = np.flip(w, np.flatnonzero(reverse))
    groups = feature_groups * batch_groups
    inputs = np.split(x, groups, 0 if batch_groups > 1 else -1)
    total = 0
    for tap in itertools.product(*map(range, w.shape[:-2])):
        window = (
            slice(t * d, n - (taps - 1 - t) * d, s)
            for t, d, s, n, taps in zip(tap, rhs_dilate, stride, x.shape[1:], w.shape, strict=False)
        )
        window = (slice(None), *window)
        parts = [a[window] @ b for a, b in zip(inputs, np.split(w[tap], groups, -1), strict=False)]
        total = total + np.concatenate(parts, -1)
    return total


def convolution_error(layouts, x_shape, w_shape, element="f32", precision="HIGHEST", **given):
    """Shapes are in the order of `convolve`; `layouts` orders the dimensions in the program."""
    rank = len(x_shape) - 2
    window = {
        "stride": [1] * rank,
        "pad": [[0, 0]] * rank,
        "lhs_dilate": [1] * rank,
        "rhs_dilate": [1] * rank,
        "reverse": [False] * rank,
    }
    groups = {"feature_groups": 1, "batch_groups": 1}
    window, groups = ({k: given.get(k, v) for k, v in d.items()} for d in (window, groups))
    rng = np.random.default_rng(0)
    x, w = integers(rng, x_shape, element), integers(rng, w_shape, element)
    pixels = string.digits[:rank]
    arrays = [
        np.ascontiguousarray(array.transpose([order.index(c) for c in layout]))
        for array, order, layout in zip(
            (x, w, convolve(x, w, **window, **groups)),
            (f"b{pixels}f", f"{pixels}io", f"b{pixels}f"),
            layouts.split(),
            strict=False,
        )
    ]
    numbers = "[{}]x[{}]->[{}]".format(*map(", ".join, layouts.split()))
    attributes = ", ".join(f"{k} = {v}".lower() for k, v in window.items())
    op = f"""stablehlo.convolution(%x, %y) dim_numbers = {numbers}, window = {{{attributes}}}
      {{feature_group_count = {groups["feature_groups"]} : i64,
        batch_group_count = {groups["batch_groups"]} : i64,
        precision_config = [#stablehlo<precision {precision}>, #stablehlo<precision {precision}>]}}"""
    return measure_error(op, *arrays, element, element)


FORWARD, BY_INPUT, BY_FILTER = "b01f 01io b01f", "b01f 01oi b01f", "f01b i01o 01bf"

SAME = {"pad": [[1, 1], [1, 1]]}

CONVOLUTIONS = {
    "plain": (FORWARD, (2, 14, 13, 160), (3, 3, 160, 72), SAME),
    "channels first": ("bf01 oi01 bf01", (2, 14, 13, 24), (3, 3, 24, 40), SAME),
    "stem": (FORWARD, (1, 40, 40, 3), (7, 7, 3, 32), {"stride": [2, 2], "pad": [[2, 3], [2, 3]]}),
    "strided pointwise": (FORWARD, (1, 14, 14, 64), (1, 1, 64, 96), {"stride": [2, 2]}),
    "grouped": (FORWARD, (1, 9, 9, 64), (3, 3, 16, 96), SAME | {"feature_groups": 4}),
    "narrow groups": (FORWARD, (1, 9, 9, 33), (3, 3, 3, 44), SAME | {"feature_groups": 11}),
    "depthwise": (FORWARD, (2, 30, 30, 44), (3, 3, 1, 44), SAME | {"feature_groups": 44}),
    "wide depthwise": (FORWARD, (1, 12, 12, 44), (9, 9, 1, 44), SAME | {"feature_groups": 44}),
    "input gradient": (
        BY_INPUT,
        (4, 8, 8, 64),
        (3, 3, 64, 32),
        {"pad": [[2, 1], [2, 1]], "lhs_dilate": [2, 2], "reverse": [True, True]},
    ),
    "phases without taps": (BY_INPUT, (2, 7, 7, 16), (1, 1, 16, 24), {"lhs_dilate": [2, 2]}),
    "filter gradient": (BY_FILTER, (32, 16, 16, 24), (16, 16, 24, 40), SAME),
    "strided filter gradient": (
        BY_FILTER,
        (3, 32, 32, 16),
        (16, 16, 16, 32),
        {"pad": [[0, 1], [0, 1]], "rhs_dilate": [2, 2]},
    ),
    "depthwise filter gradient": (
        BY_FILTER,
        (40, 10, 10, 4),
        (10, 10, 4, 40),
        SAME | {"batch_groups": 40},
    ),
}
