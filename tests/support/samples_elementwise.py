"""The samples of element ops. test_elements.py has their accuracy and their edge cases."""

import numpy as np
from scipy import special

from tests.support.cases import Case, Element

I1, F32 = Element("i1"), Element("f32")
# Smooth functions, which are sampled at 0.5 and 1.
FUNCTIONS = {
    "stablehlo.cbrt": lambda x: x ** (1 / 3),
    "stablehlo.cosine": np.cos,
    "stablehlo.exponential": np.exp,
    "stablehlo.exp2": np.exp2,
    "stablehlo.exponential_minus_one": np.expm1,
    "stablehlo.log": np.log,
    "stablehlo.log_plus_one": np.log1p,
    "stablehlo.log2": np.log2,
    "stablehlo.logistic": lambda x: 1 / (1 + np.exp(-x)),
    "stablehlo.rsqrt": lambda x: x**-0.5,
    "stablehlo.sine": np.sin,
    "stablehlo.sqrt": np.sqrt,
    "stablehlo.tan": np.tan,
    "stablehlo.tanh": np.tanh,
    "chlo.atan": np.arctan,
    "chlo.bessel_i1e": special.i1e,
    "chlo.digamma": special.digamma,
    "chlo.erfc": special.erfc,
    "chlo.erf_inv": special.erfinv,
    "chlo.lgamma": special.gammaln,
    "@cpu_digamma_ffi": special.digamma,
    "@cpu_lgamma_ffi": special.gammaln,
    **{
        f"{prefix}.{name}": special.erf if name == "erf" else getattr(np, name)
        for prefix in ("chlo", "@mhlo")
        for name in "acos acosh asin asinh atanh cosh erf sinh tan".split()
    },
}
EXACT = {
    "stablehlo.ceil": np.ceil,
    "stablehlo.floor": np.floor,
    "stablehlo.round_nearest_afz": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "stablehlo.round_nearest_even": np.rint,
    "stablehlo.negate": np.negative,
    "stablehlo.not": np.invert,
    "chlo.conj": np.conj,
    "chlo.square": np.square,
}
TESTS = {
    "stablehlo.is_finite": np.isfinite,
    "chlo.is_inf": np.isinf,
    "chlo.is_neg_inf": np.isneginf,
    "chlo.is_pos_inf": np.isposinf,
}


def get_unsigned(t, x):
    return x.astype(np.uint64) & np.uint64(2**t.bits - 1)


def get_signed(t, x):
    return x.astype(np.int64) << (64 - t.bits) >> (64 - t.bits)


def unary(t):
    x, positive = t[12], t[12].of([0.5, 1] * 6)
    for op, model in FUNCTIONS.items():
        yield Case(op, t[12].of(0.5 + 0.5j) if t.kind == "c" else positive, x, model, steps=8)
    for op, model in EXACT.items():
        yield Case(op, x, x, model)
    for op, model in TESTS.items():
        yield Case(op, x, I1[12], model)
    # A format without a zero gives its least number.
    zero = 2.0**-127 if t.name == "f8E8M0FNU" else 0
    for op, model in {"abs": np.abs, "real": np.real, "imag": lambda x: x.imag + zero}.items():
        yield Case(f"stablehlo.{op}", x, t.real[12], model, steps=2 * (t.kind == "c"))
    yield Case("stablehlo.sign", x, x, np.sign, steps=2 * (t.kind == "c"))
    yield Case("stablehlo.popcnt", x, x, lambda x: np.bitwise_count(get_unsigned(t, x)))
    yield Case(
        "stablehlo.count_leading_zeros",
        x,
        x,
        lambda x: np.array([t.bits - int(n).bit_length() for n in get_unsigned(t, x)]),
    )
    # With no mantissa, a tie rounds to the even exponent.
    values, rounded = [0.5, 1, 1.5, 2, 4, 0] * 2, [0.5, 1, 2, 2, 4, 0] * 2
    yield Case(
        "stablehlo.reduce_precision",
        x.of(values),
        x,
        lambda x: np.array(rounded),
        "exponent_bits = 8 : i32, mantissa_bits = 0 : i32",
        steps=1,
    )
    yield Case(
        "stablehlo.reduce_precision",
        x.of(values),
        x,
        lambda x: x,
        "exponent_bits = 5 : i32, mantissa_bits = 1 : i32",
    )
    yield Case("stablehlo.convert", x, F32[12], np.real)
    yield Case("stablehlo.convert", F32[12].of([0, 1] * 6), x, lambda x: x)
    yield Case("stablehlo.uniform_quantize", F32[12], x, lambda x: x)
    yield Case("stablehlo.uniform_dequantize", x, F32[12], lambda x: x)


def binary(t):
    """Each op has a CHLO twin that broadcasts."""
    x, positive, one = t[12], t[12].of([0.5, 1] * 6), t[12].of(1)
    is_integer = t.kind in "iu"
    for op, operands, model, steps in [
        ("stablehlo.add", [x, x], np.add, 0),
        ("stablehlo.subtract", [x, x], np.subtract, 0),
        ("stablehlo.multiply", [x, x], np.multiply, 0),
        (
            "stablehlo.divide",
            [x, one if is_integer else positive],
            np.floor_divide if is_integer else np.divide,
            0,
        ),
        ("stablehlo.remainder", [x, one], np.fmod, 0),
        ("stablehlo.power", [x, one] if is_integer else [positive, x], np.power, 8),
        ("stablehlo.atan2", [x.of(0.5), positive], lambda y, x: np.arctan(y / x), 8),
        ("stablehlo.maximum", [x, x], np.maximum, 0),
        ("stablehlo.minimum", [x, x], np.minimum, 0),
        ("stablehlo.and", [x, x], np.bitwise_and, 0),
        ("stablehlo.or", [x, x], np.bitwise_or, 0),
        ("stablehlo.xor", [x, x], np.bitwise_xor, 0),
        ("stablehlo.shift_left", [x, one], np.left_shift, 0),
        ("stablehlo.shift_right_arithmetic", [x, one], lambda x, _: get_signed(t, x) >> 1, 0),
        ("stablehlo.shift_right_logical", [x, one], lambda x, _: get_unsigned(t, x) >> 1, 0),
        (
            "chlo.next_after",
            [one, x.of(2)],
            lambda x, y: t.decode((t.encode(x).view(f"u{t.dtype.itemsize}") + 1).view(t.dtype)),
            0,
        ),
        ("chlo.polygamma", [one, positive], special.polygamma, 1000),
        ("chlo.zeta", [x.of(2), positive], special.zeta, 1000),
    ]:
        for name in (op, "chlo.broadcast_" + op.split(".")[1]):
            yield Case(name, operands, x, model, steps=steps)
    for dialect, prefix in [("stablehlo", "stablehlo."), ("chlo", "chlo.broadcast_")]:
        yield Case(
            prefix + "compare",
            [x, x],
            I1[12],
            np.less,
            f"comparison_direction = #{dialect}<comparison_direction LT>",
        )
        yield Case(prefix + "select", [I1[12], x, x], x, np.where)
        if t.name in ("f32", "f64"):
            yield Case(
                prefix + "complex",
                [x, x],
                Element(f"complex<{t.name}>")[12],
                lambda x, y: x + 1j * y,
            )
    yield Case(
        "stablehlo.clamp", [x, x, x], x, lambda low, x, high: np.minimum(np.maximum(x, low), high)
    )
    yield Case("stablehlo.fma", [x, x, x], x, lambda a, b, c: a * b + c)
    yield Case(
        "chlo.mulhi",
        [x, x],
        x,
        lambda x, y: (x.astype(object) * y.astype(object) >> t.bits).astype(x.dtype),
    )


def elementwise(t):
    return [*unary(t), *binary(t)]
