"""Products on the processors' dot instructions, and on their twins in plain vector ops."""

import jax
import ml_dtypes
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.contractions import LAYOUTS, TYPES, describe_dot, tensor

TYPES = TYPES | {"i16": np.int16, "i4": ml_dtypes.int4}
SIGNS = [("i8", "i8"), ("ui8", "i8"), ("i8", "ui8"), ("ui8", "ui8")]


@pytest.fixture(params=["native", "x86-64", "emulated"])
def cpu(request, monkeypatch):
    if request.param == "emulated":
        monkeypatch.setenv("TENON_EMULATE_DOTS", "1")
    return "x86-64" if request.param == "x86-64" else "native"


def write(equation, sizes, lhs, rhs, precision="DEFAULT"):
    op, letters = describe_dot(equation)
    sides = [*equation.split(","), letters]
    types = lhs, rhs, "f32" if lhs == "bf16" else "i32"
    x, y, z = (tensor(map(sizes.get, side), t) for side, t in zip(sides, types, strict=True))
    return f"""
    func.func @main(%x: {x}, %y: {y}) -> {z} {{
      %0 = {op}, precision = [{precision}, {precision}] : ({x}, {y}) -> {z}
      return %0 : {z}
    }}"""


def draw(rng, shape, element):
    """Two thirds of the integers are the least or the greatest, which would saturate."""
    if element == "bf16":
        return rng.integers(-9, 10, shape).astype(TYPES[element])
    limits = ml_dtypes.iinfo(TYPES[element])
    low, high = int(limits.min), int(limits.max)
    return (
        rng.integers(2 * low - high, 2 * high - low, shape).clip(low, high).astype(TYPES[element])
    )


def check(compiled, equation, sizes, lhs, rhs):
    rng = np.random.default_rng(0)
    sides = zip(equation.split(","), (lhs, rhs), strict=True)
    x, y = (draw(rng, [sizes[c] for c in side], element) for side, element in sides)
    formula = f"{equation}->{describe_dot(equation)[1]}"
    expected = np.einsum(formula, x.astype(float), y.astype(float), optimize=True)
    np.testing.assert_array_equal(compiled(x, y), expected.astype(np.int64).astype(np.int32))


@pytest.mark.parametrize("lhs, rhs", [*SIGNS, ("i8", "i4"), ("i16", "i16"), ("bf16", "bf16")])
def test_sums_are_exact(cpu, lhs, rhs):
    shapes = [(37, 70, 1100), (131, 203, 67), (16, 17, 4097), (100, 5, 30)]
    shift = len(lhs) + 2 * len(rhs)
    for equation, shape in zip(LAYOUTS, np.roll(shapes, shift, 0).tolist(), strict=True):
        sizes = dict(zip("mnk", shape, strict=True))
        compiled = tenon.compile(write(equation, sizes, lhs, rhs), cpu=cpu)
        check(compiled, equation, sizes, lhs, rhs)


@pytest.mark.parametrize("equation, element", [("mk,kn", "i8"), ("km,nk", "bf16")])
def test_run_time_extents(cpu, equation, element):
    compiled = tenon.compile(write(equation, dict.fromkeys("mnk", "?"), element, element), cpu=cpu)
    for shape in [(0, 3, 5), (3, 5, 0), (1, 1, 1), (9, 50, 7), (20, 130, 513), (150, 33, 1026)]:
        check(compiled, equation, dict(zip("mnk", shape, strict=True)), element, element)


def test_an_infinity_stays_in_its_row_at_an_odd_depth(cpu):
    sizes = {"m": 16, "n": 32, "k": 9}
    x, y = np.ones((16, 9), ml_dtypes.bfloat16), np.ones((9, 32), ml_dtypes.bfloat16)
    x[3, 8] = x[5, 0] = y[8, 7] = np.inf
    actual = tenon.compile(write("mk,kn", sizes, "bf16", "bf16"), cpu=cpu)(x, y)
    np.testing.assert_array_equal(actual, np.einsum("mk,kn", x.astype(float), y.astype(float)))


def test_a_higher_precision_keeps_subnormals():
    sizes = {"m": 16, "n": 32, "k": 8}
    x, y = np.full((16, 8), 2.0**-130, ml_dtypes.bfloat16), np.ones((8, 32), ml_dtypes.bfloat16)
    actual = tenon.compile(write("mk,kn", sizes, "bf16", "bf16", "HIGHEST"))(x, y)
    np.testing.assert_array_equal(actual, np.full((16, 32), 2.0**-127))


def test_a_ragged_product_keeps_its_precision():
    x, y = (
        np.full((64, 16), 2.0**-130, ml_dtypes.bfloat16),
        np.ones((2, 16, 32), ml_dtypes.bfloat16),
    )

    def products(x, y, sizes):
        rows = lax.ragged_dot(x, y, sizes, "highest", np.float32)
        by_group = lax.RaggedDotDimensionNumbers((([0], [0]), ([], [])), [0], [])
        ones = y.reshape(64, 16)
        return rows, lax.ragged_dot_general(x, ones, sizes, by_group, "highest", np.float32)

    inputs = x, y, np.int32([32, 32])
    exported = jax.export.export(jax.jit(products), platforms=["tpu"])(*inputs)
    rows, groups = tenon.compile(exported.mlir_module_serialized)(*inputs)
    np.testing.assert_array_equal(rows, np.full((64, 32), 2.0**-126))
    np.testing.assert_array_equal(groups, np.full((2, 16, 16), 2.0**-125))


@pytest.mark.parametrize("algorithm", ["BF16_BF16_F32_X3", "BF16_BF16_F32_X6"])
def test_an_algorithm_keeps_subnormal_components(algorithm):
    x, y = np.full((16, 8), 2.0**-120 + 2.0**-130, np.float32), np.ones((8, 32), np.float32)
    lowered = jax.jit(lambda x, y: jax.numpy.dot(x, y, precision=algorithm)).lower(x, y)
    np.testing.assert_array_equal(tenon.compile(lowered)(x, y), np.full((16, 32), 8 * x[0, 0]))


@pytest.mark.parametrize(
    "model, element, instruction",
    [
        ("znver4", "i8", "vpdpbusd"),
        ("alderlake", "ui8", "vpdpbusd"),
        ("x86-64-v3", "i8", "vpmaddwd"),
        ("znver4", "bf16", "vdpbf16ps"),
        ("sapphirerapids", "bf16", "vfmadd"),
        ("neoverse-n1", "i8", "sdot"),
        ("neoverse-n1", "ui8", "udot"),
    ],
)
def test_each_processor_gets_its_instruction(tmp_path, model, element, instruction):
    target = "aarch64-linux-gnu" if model.startswith("neoverse") else "x86_64-linux-gnu"
    text = write("mk,kn", dict.fromkeys("mnk", 48), element, element)
    tenon.build(text, tmp_path / "model.so", cpu=model, target=target, dump=tmp_path / "dump")
    assert any(instruction in code.read_text() for code in (tmp_path / "dump").glob("*.s"))
