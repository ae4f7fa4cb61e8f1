"""dot_general and convolution against NumPy.

Elements are small integers, so sums are exact in any order.
"""

import string

import numpy as np
import pytest

import tenon
from tests.support.contractions import (
    BY_INPUT,
    CONVOLUTIONS,
    FORWARD,
    LAYOUTS,
    SAME,
    check_dot,
    convolution_error,
    convolve,
    describe_dot,
    integers,
    measure_error,
    program,
    tensor,
)


@pytest.mark.parametrize("equation", LAYOUTS)
@pytest.mark.parametrize(
    "m, n, k",
    [(131, 203, 419), (1, 1003, 301), (3, 517, 67), (1003, 1, 301), (27, 21, 20011), (1, 1, 70001)],
)
def test_blocks_and_their_edges(equation, m, n, k):
    check_dot(equation, {"m": m, "n": n, "k": k})


@pytest.mark.parametrize("element, result", [("f32", "f32"), ("i8", "i32")])
@pytest.mark.parametrize("m, n, k", [(203, 5003, 5), (67, 1111, 33)])
def test_short_depths_finish_a_slice_at_a_time(element, result, m, n, k):
    check_dot("mk,kn", {"m": m, "n": n, "k": k}, element, result)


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
