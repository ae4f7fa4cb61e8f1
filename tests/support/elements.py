"""Runs single element ops, and measures their errors."""

import ml_dtypes
import numpy as np

import tenon

NARROW_FLOATS = {
    np.float16: "f16",
    ml_dtypes.bfloat16: "bf16",
    ml_dtypes.float8_e3m4: "f8E3M4",
    ml_dtypes.float8_e4m3: "f8E4M3",
    ml_dtypes.float8_e4m3fn: "f8E4M3FN",
    ml_dtypes.float8_e4m3fnuz: "f8E4M3FNUZ",
    ml_dtypes.float8_e4m3b11fnuz: "f8E4M3B11FNUZ",
    ml_dtypes.float8_e5m2: "f8E5M2",
    ml_dtypes.float8_e5m2fnuz: "f8E5M2FNUZ",
    ml_dtypes.float8_e8m0fnu: "f8E8M0FNU",
    ml_dtypes.float6_e2m3fn: "f6E2M3FN",
    ml_dtypes.float6_e3m2fn: "f6E3M2FN",
    ml_dtypes.float4_e2m1fn: "f4E2M1FN",
}
OTHERS = {
    np.bool_: "i1",
    np.float32: "f32",
    np.float64: "f64",
    np.complex64: "complex<f32>",
    np.complex128: "complex<f64>",
}


def tensor_type(shape, dtype):
    dtype = np.dtype(dtype)
    element = (NARROW_FLOATS | OTHERS).get(dtype.type) or dtype.name.replace("int", "i")
    return "tensor<" + "".join(f"{extent}x" for extent in shape) + element + ">"


def compile_op(op, operands, result=None, attributes="", **options):
    types = [tensor_type(x.shape, x.dtype) for x in operands]
    out = tensor_type(operands[0].shape, result or operands[0].dtype)
    names = [f"%x{i}" for i in range(len(types))]
    parameters = ", ".join(f"{name}: {type_}" for name, type_ in zip(names, types, strict=True))
    name = op if "." in op else f"stablehlo.{op}"
    source = f"""func.func @main({parameters}) -> {out} {{
      %0 = "{name}"({", ".join(names)}) {{{attributes}}} : ({", ".join(types)}) -> {out}
      return %0 : {out}
    }}"""
    return tenon.compile(source, cache=False, **options)


def run(op, *operands, **options):
    return compile_op(op, operands, **options)(*operands)


def pairs(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


def edges(dtype):
    info = np.finfo(dtype)
    limits = [info.smallest_subnormal, info.tiny, np.log(info.max), info.max]
    positive = np.array([0, 0.5, 1, 2, 2.5, 3, np.inf, np.nan, *limits], dtype)
    return np.concatenate([positive, -positive])


def samples(dtype, count=2000, seed=0):
    """Edge values, random bit patterns, and uniform numbers at several scales."""
    random = np.random.default_rng(seed)
    patterns = np.frombuffer(random.bytes(count * np.dtype(dtype).itemsize), dtype)
    scales = (0.3, 1, 4, 30, 1.2 * np.log(np.finfo(dtype).max))
    uniform = [random.uniform(-scale, scale, count).astype(dtype) for scale in scales]
    return np.concatenate([edges(dtype), patterns, *uniform])


def widened(x):
    wider = {"f": np.float64, "d": np.longdouble, "F": np.complex128, "D": np.clongdouble}
    return x.astype(wider[x.dtype.char])


def ulp_errors(got, exact):
    """Infinite where a NaN, an infinity or the sign of a zero is wrong."""
    info = np.finfo(got.dtype)
    exponent = np.where(exact == 0, info.minexp, np.frexp(exact)[1] - 1)
    unit = np.ldexp(exact.dtype.type(1), np.maximum(exponent, info.minexp) - info.nmant)
    errors = np.abs(got - exact) / unit
    errors[np.isinf(got) & (got == exact.astype(got.dtype))] = 0
    errors[np.isnan(errors) | (np.signbit(got) != np.signbit(exact))] = np.inf
    errors[np.isnan(got) & np.isnan(exact)] = 0
    return errors


def assert_within(bound, got, exact, *operands):
    errors = ulp_errors(got, exact)
    at = errors.argmax()
    assert errors[at] <= bound, f"{[x[at] for x in operands]} gave {got[at]}, not {exact[at]}"


def assert_same(got, want):
    """Equal in type, in value and in the signs of zeros. All NaNs are alike."""
    assert got.dtype == want.dtype
    got, want = got.astype(np.float64), want.astype(np.float64)
    np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(want[got == 0]))
