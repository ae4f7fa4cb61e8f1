"""Element types. Values are held as bool, int64, uint64, float64 or complex128."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]

BOOLEAN, SIGNED, UNSIGNED, FLOAT, COMPLEX = "biufc"
INTEGER = SIGNED + UNSIGNED
BITS = BOOLEAN + INTEGER
REAL = INTEGER + FLOAT
ORDERED = BOOLEAN + REAL
NUMBER = REAL + COMPLEX
ANY = BOOLEAN + NUMBER

_HELD_AS = {BOOLEAN: "?", SIGNED: "i8", UNSIGNED: "u8", FLOAT: "f8", COMPLEX: "c16"}


def join(real: Array, imaginary: Array) -> Array:
    """Unlike `real + 1j * imaginary`, this keeps infinities and the signs of zeros."""
    result = np.empty(np.shape(real), np.complex128)
    result.real, result.imag = real, imaginary
    return result


@dataclass(frozen=True)
class Element:
    name: str
    kind: str
    bits: int
    numpy_name: str

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.numpy_name)

    @cached_property
    def info(self) -> Any:
        return ml_dtypes.iinfo(self.dtype) if self.kind in INTEGER else ml_dtypes.finfo(self.dtype)

    @property
    def part(self) -> "Element":
        return ELEMENTS[f"f{self.bits // 2}"] if self.kind == COMPLEX else self

    @property
    def working(self) -> "Element":
        """The type that functions, sums and products of this one are computed in."""
        return F32 if self.kind == FLOAT and self.bits < 32 else self

    def hold(self, values: Any) -> Array:
        return np.asarray(values).astype(_HELD_AS[self.kind], copy=False)

    def store(self, values: Array) -> Array:
        """A fresh array as Tenon takes it."""
        return values.astype(self.dtype, order="C")

    def fit(self, values: Any) -> Array:
        """Wraps integers around, and rounds floats once, to nearest even."""
        values = np.asarray(values)
        if self.kind in INTEGER:
            spare = 64 - self.bits
            return np.asarray(self.hold(values) << spare >> spare)
        if self.kind == FLOAT and self.bits < 32:
            # ml_dtypes would round to f32 first.
            exponent = np.maximum(np.frexp(values)[1] - 1, self.info.minexp) - self.info.nmant
            values = self.hold(np.ldexp(np.rint(np.ldexp(values, -exponent)), exponent))
            # Where there is no NaN, ml_dtypes would look at its sign.
            values = np.where(np.isnan(values), np.nan, values)
        return self.hold(values.astype(self.dtype, copy=False))


ELEMENTS = {
    element.name: element
    for element in [
        Element("i1", BOOLEAN, 1, "bool"),
        *(Element(f"i{n}", SIGNED, n, f"int{n}") for n in (2, 4, 8, 16, 32, 64)),
        *(Element(f"ui{n}", UNSIGNED, n, f"uint{n}") for n in (2, 4, 8, 16, 32, 64)),
        Element("f4E2M1FN", FLOAT, 4, "float4_e2m1fn"),
        *(
            Element(f"f8{name}", FLOAT, 8, f"float8_{name.lower()}")
            for name in ("E4M3FN", "E5M2", "E4M3FNUZ")
        ),
        Element("bf16", FLOAT, 16, "bfloat16"),
        *(Element(f"f{n}", FLOAT, n, f"float{n}") for n in (16, 32, 64)),
        *(Element(f"complex<f{n}>", COMPLEX, 2 * n, f"complex{2 * n}") for n in (32, 64)),
    ]
}
I1, I32, I64, F32, F64 = (ELEMENTS[name] for name in ("i1", "i32", "i64", "f32", "f64"))
