"""Products with block scales and structured sparsity."""

import ml_dtypes
import numpy as np
import pytest

import tenon
from tests.support.elements import tensor_type
from tests.support.programs import for_every_size

SPARSE = "num_non_zero = 1, block_size = 4, dimension = 1, stride = 2"


def draw(*shape, dtype=np.float32, low=-4, high=5):
    return np.random.default_rng(shape + (high,)).integers(low, high, shape).astype(dtype)


def product(operands, scaling="", sparsity="", result=np.float32):
    """`lhs @ rhs.T`"""
    types = [tensor_type(x.shape, x.dtype) for x in operands]
    out = tensor_type((len(operands[0]), len(operands[1])), result)
    configs = {"block_scaling_config": scaling, "sparsity_config": sparsity}
    attributes = ", ".join(f"{k} = #stablehlo.{k}<{v}>" for k, v in configs.items() if v)
    parameters = ", ".join(f"%x{i}: {t}" for i, t in enumerate(types))
    further = ", ".join(f"%x{i}" for i in range(2, len(types)))
    return f"""func.func @main({parameters}) -> {out} {{
      %0 = stablehlo.dot_general %x0, %x1, [{further}], contracting_dims = [1] x [1]
          {{{attributes}}} : ({", ".join(types)}) -> {out}
      return %0 : {out}
    }}"""


def run(operands, *configs, **options):
    return tenon.compile(product(operands, *configs, **options))(*operands)


def dense(stored, indices):
    out = np.zeros((len(stored), stored.shape[1] * 4))
    for (row, k), slot in np.ndenumerate(indices):
        out[row, k // 2 * 8 + slot * 2 + k % 2] = stored[row, k]
    return out


@pytest.mark.parametrize(
    ("fields", "block_of"),
    [
        ("", [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3]),
        (", block_sizes = [1, 7]", [0] * 7 + [1] * 7 + [2] * 2),
        (", block_sizes = [1, 99]", [0] * 16),
        (", strides = [0, 4], steps = [0, 2]", [0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 3, 3, 2, 2, 3, 3]),
    ],
)
def test_blocks(fields, block_of):
    x, w, scales, zeros = draw(3, 16), draw(5, 16), draw(3, 4), draw(3, 4, high=3)
    got = run([x, w, scales, zeros], f"lhs = <scale_idx = 2, zero_idx = 3{fields}>")
    np.testing.assert_array_equal(got, ((x - zeros[:, block_of]) * scales[:, block_of]) @ w.T)


@pytest.mark.parametrize(
    ("element", "scale", "result"),
    [
        (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e8m0fnu, np.float32),
        (ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e4m3fn, ml_dtypes.bfloat16),
        (np.int8, np.float32, np.float32),
        (np.int8, np.int8, np.int32),
        (np.complex64, np.float64, np.complex128),
    ],
)
def test_scaled_factors_are_not_rounded_to_their_own_type(element, scale, result):
    x, w = draw(3, 8, dtype=element), draw(5, 8, dtype=element)
    s, t = (2 ** draw(*shape, dtype=int, low=0, high=7) for shape in [(3, 2), (5, 4)])
    operands = [x, w, s.astype(scale), t.astype(scale)]
    got = run(operands, "lhs = <scale_idx = 2>, rhs = <scale_idx = 3>", result=result)
    want = (draw(3, 8) * s.repeat(4, 1)) @ (draw(5, 8) * t.repeat(2, 1)).T
    np.testing.assert_array_equal(got, want.astype(result))


def test_a_sparse_factor_is_scaled_as_it_is_stored():
    x, w, scales, indices = (
        draw(3, 16),
        draw(5, 4),
        draw(5, 2),
        draw(5, 4, dtype=int, low=0, high=4),
    )
    got = run([x, w, scales, indices], "rhs = <scale_idx = 2>", f"rhs = <{SPARSE}, idx = 3>")
    np.testing.assert_array_equal(got, x @ dense(w * scales.repeat(2, 1), indices).T)


def test_a_run_time_number_of_rows():
    x, w, scales, indices = (
        draw(3, 4),
        draw(5, 16),
        draw(3, 2),
        draw(3, 4, dtype=int, low=0, high=4),
    )
    text = product([x, w, scales, indices], "lhs = <scale_idx = 2>", f"lhs = <{SPARSE}, idx = 3>")
    f = for_every_size(text.replace("<3x", "<?x"))
    want = dense(x * scales.repeat(2, 1), indices) @ w.T
    for rows in (1, 3):
        np.testing.assert_array_equal(f(x[:rows], w, scales[:rows], indices[:rows]), want[:rows])
    with pytest.raises(tenon.Error):
        f(x, w, scales[:2], indices)


@pytest.mark.parametrize(
    ("scaling", "sparsity", "message"),
    [
        ("lhs = <scale_idx = 3>", "", "scale_idx to be the number of an operand"),
        ("lhs = <scale_idx = 2, zero_idx = 1>", "", "zero_idx to be the number of an operand"),
        ("", "", "further operands"),
        ("rhs = <scale_idx = 2>", "", "a scaled dimension"),
        ("lhs = <scale_idx = 2, block_sizes = [1, 3]>", "", "the number of scales"),
        ("lhs = <scale_idx = 2, block_sizes = [4]>", "", "block_sizes"),
        ("lhs = <scale_idx = 2, strides = [0, 4]>", "", "a stride and a step together"),
        ("lhs = <scale_idx = 2, strides = [0, 3], steps = [0, 3]>", "", "a block's size"),
        ("lhs = <scale_idx = 2, strides = [0, 8], steps = [0, 2]>", "", "strided blocks"),
        ("", f"lhs = <{SPARSE}, idx = 2>", "integer indices"),
    ],
)
def test_a_wrong_config_is_refused(scaling, sparsity, message):
    with pytest.raises(tenon.Error, match=message):
        tenon.parse(product([draw(3, 8), draw(5, 8), draw(3, 2)], scaling, sparsity))
