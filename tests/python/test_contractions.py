"""dot_general and convolution against NumPy.

Elements are small integers, so sums are exact in any order.
"""

import itertools
import string

import ml_dtypes
import numpy as np
import pytest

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


@pytest.mark.parametrize("equation", LAYOUTS)
@pytest.mark.parametrize(
    "m, n, k",
    [(131, 203, 419), (1, 1003, 301), (3, 517, 67), (1003, 1, 301), (27, 21, 20011), (1, 1, 70001)],
)
def test_blocks_and_their_edges(equation, m, n, k):
    check_dot(equation, {"m": m, "n": n, "k": k})


@pytest.mark.parametrize(
    "element, result",
    [
        ("f64", "f64"),
        ("f32", "f64"),
        ("bf16", "f32"),
        ("bf16", "bf16"),
        ("f16", "f16"),
        ("i8", "i32"),
        ("ui8", "ui8"),
        ("i64", "i64"),
    ],
)
def test_element_types(element, result):
    for equation, m in [("mk,nk", 1), ("mk,kn", 2), ("mk,nk", 29), ("km,kn", 29)]:
        check_dot(equation, {"m": m, "n": 37, "k": 150}, element, result)


@pytest.mark.parametrize("seed", range(40))
def test_random_dimensions(seed):
    rng = np.random.default_rng(seed)
    letters = iter(string.ascii_lowercase)
    batch, rows, columns, summed = (
        [next(letters) for _ in range(rng.integers(least, 3))] for least in (0, 0, 0, 1)
    )
    batch = [c.upper() for c in batch]
    sizes = {c: rng.choice([1, 2, 3]) for c in batch}
    for group in rows, columns, summed:
        choices = [1, 2, 5, 8, 16, 19] if len(group) > 1 else [2, 3, 7, 13, 64, 100, 401]
        sizes |= {c: rng.choice(choices) for c in group}
    lhs, rhs = ("".join(rng.permutation(batch + free + summed)) for free in (rows, columns))
    check_dot(f"{lhs},{rhs}", sizes, rng.choice(["f32", "f64"]))


@pytest.mark.parametrize("equation", [*LAYOUTS, "Bmk,Bkn"])
@pytest.mark.parametrize("unknown", ["m", "n", "k", "Bmnk"])
def test_run_time_extents(equation, unknown):
    known = {"B": 2, "m": 13, "n": 72, "k": 60}
    op, letters = describe_dot(equation)
    types = (
        tensor(["?" if c in unknown else known[c] for c in side], "f32")
        for side in [*equation.split(","), letters]
    )
    compiled = tenon.compile(program(op, *types))
    for size in 0, 1, 3, 4, 401:
        sizes = known | {c: min(size, 3) if c == "B" else size for c in unknown}
        check_dot(equation, sizes, compiled=compiled)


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


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolutions_of_networks(name):
    *arguments, attributes = CONVOLUTIONS[name]
    assert convolution_error(*arguments, **attributes) == 0


@pytest.mark.parametrize(
    "layouts, x_shape, outputs, attributes",
    [
        (FORWARD, (1, 28, 28, 128), 96, SAME),
        (BY_INPUT, (9, 15, 14, 96), 64, SAME | {"reverse": [True, False]}),
        ("bf01 oi01 bf01", (2, 13, 18, 80), 128, {"pad": [[-1, 0], [3, 2]]}),
    ],
)
def test_winograd_is_exact_at_every_precision(layouts, x_shape, outputs, attributes):
    arguments = layouts, x_shape, (3, 3, x_shape[-1], outputs)
    assert convolution_error(*arguments, precision="DEFAULT", **attributes) == 0
    assert convolution_error(*arguments, precision="HIGHEST", **attributes) == 0


@pytest.mark.parametrize("seed", range(40))
def test_random_convolutions(seed):
    rng = np.random.default_rng(seed)
    rank = rng.choice([0, 1, 1, 2, 2, 2, 3])

    def draw(*choices):
        return rng.choice(choices, rank).tolist()

    taps, rhs_dilate = draw(1, 2, 3), draw(1, 1, 2)
    pad = [list(pair) for pair in zip(draw(-1, 0, 0, 1, 4), draw(-1, 0, 0, 1, 4), strict=False)]
    pixels = [
        (t - 1) * d + 3 + extra
        for t, d, extra in zip(taps, rhs_dilate, draw(0, 1, 5), strict=False)
    ]
    groups = rng.choice([1, 1, 2, 11])
    feature_groups, batch_groups = rng.permutation([groups, 1]).tolist()
    batch, inputs, outputs = (rng.choice(sizes) for sizes in ([1, 3], [1, 3, 8], [1, 1, 2, 5, 16]))
    digits = string.digits[:rank]
    layouts = ("".join(rng.permutation(list(digits + rest))) for rest in ("bf", "io", "bf"))
    error = convolution_error(
        " ".join(layouts),
        (batch * batch_groups, *pixels, inputs * feature_groups),
        (*taps, inputs, outputs * groups),
        rng.choice(["f32", "f32", "f64", "bf16", "i32"]),
        stride=draw(1, 1, 2, 3),
        pad=pad,
        lhs_dilate=draw(1, 1, 1, 2, 3) if rank < 3 else [1, 2, 1],
        rhs_dilate=rhs_dilate,
        reverse=draw(False, True),
        feature_groups=feature_groups,
        batch_groups=batch_groups,
    )
    assert error == 0


@pytest.mark.parametrize("m, n, k", [(200, 300, 500), (1, 576, 1536), (20, 20, 50000)])
def test_same_bits_on_any_number_of_threads(m, n, k):
    rng = np.random.default_rng(0)
    shapes = (m, k), (k, n), (m, n)
    text = program(describe_dot("mk,kn")[0], *(tensor(shape, "f32") for shape in shapes))
    arguments = [rng.standard_normal(shape, np.float32) for shape in shapes]
    one, two = (tenon.compile(text, threads=threads)(*arguments) for threads in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize("inputs, groups", [(3, 1), (96, 1), (1, 96)])
def test_convolution_of_a_run_time_batch(inputs, groups):
    shapes = ("?", 12, 12, inputs * groups), (3, 3, inputs, 96), ("?", 12, 12, 96)
    op = f"""stablehlo.convolution(%x, %y) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
      window = {{pad = [[1, 1], [1, 1]]}}
      {{feature_group_count = {groups} : i64, batch_group_count = 1 : i64}}"""
    compiled = tenon.compile(program(op, *(tensor(shape, "f32") for shape in shapes)))
    rng = np.random.default_rng(0)
    for batch in 0, 1, 9:
        x, w = integers(rng, (batch, *shapes[0][1:]), "f32"), integers(rng, shapes[1], "f32")
        expected = convolve(x, w, [1, 1], SAME["pad"], [1, 1], [1, 1], [], groups, 1)
        assert measure_error(op, x, w, expected, "f32", "f32", compiled) < 1e-5
