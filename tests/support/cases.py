"""Small programs of one op, on any element type, with NumPy's answers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import ml_dtypes
import numpy as np

import tenon
from tests.support.programs import ELEMENTS

PER_TENSOR, PER_AXIS = "per-tensor", "per-axis"
SCALE = 0.125


@dataclass(frozen=True)
class Element:
    """An element type. `element[2, 3]` is a tensor of it."""

    name: str

    def __getitem__(self, shape):
        return Tensor(self, shape if isinstance(shape, tuple) else (shape,))

    @cached_property
    def dtype(self):
        return np.dtype(ELEMENTS.get(self.name, "int8"))

    @cached_property
    def kind(self):
        """NumPy's letter, or `q` for a quantized type."""
        if self.name in (PER_TENSOR, PER_AXIS):
            return "q"
        return "b" if self.name == "i1" else self.name[0].replace("b", "f")

    @cached_property
    def bits(self):
        if self.kind in "bc":
            return 1 if self.kind == "b" else 8 * self.dtype.itemsize
        return (ml_dtypes.finfo if self.kind == "f" else ml_dtypes.iinfo)(self.dtype).bits

    @property
    def real(self):
        return Element(self.name[8:-1]) if self.kind == "c" else self

    @property
    def whole(self):
        return Element(PER_TENSOR) if self.kind == "q" else self

    def encode(self, values):
        values = np.asarray(values if self.kind == "c" else np.real(values))
        if self.kind == "q":
            values = np.rint(np.clip(np.nan_to_num(values / SCALE), -128, 127))
        if self.kind in "iu" and values.dtype.kind == "f":
            values = values.astype(np.int64)
        return values.astype(self.dtype)

    def decode(self, stored):
        wide = stored.astype({"b": "?", "i": "i8", "u": "u8", "c": "c16"}.get(self.kind, "f8"))
        return wide * SCALE if self.kind == "q" else wide

    def draw(self, random, shape):
        """Any integer, or floats so plain that their sums and products are exact."""
        if self.kind in "biu":
            return random.integers(0, 2**self.bits, shape, np.uint64)
        halves = random.integers(-4, 5, (2, *shape)) / 2
        if self.name == "f8E8M0FNU":
            return 2.0 ** np.rint(halves[0])
        return halves[0] + 1j * halves[1] if self.kind == "c" else halves[0]


TYPES = [Element(name) for name in [*ELEMENTS, PER_TENSOR, PER_AXIS]]


@dataclass(frozen=True)
class Tensor:
    element: Element
    shape: tuple
    values: object = None
    is_constant: bool = False

    def __str__(self):
        name = self.element.name
        if name == PER_AXIS and self.shape:
            name = f"!quant.uniform<i8:f32:0, {{{', '.join([str(SCALE)] * self.shape[0])}}}>"
        elif self.element.kind == "q":
            name = f"!quant.uniform<i8:f32, {SCALE}>"
        return f"tensor<{''.join(f'{n}x' for n in self.shape)}{name}>"

    def of(self, values):
        return Tensor(self.element, self.shape, values)

    def draw(self, random):
        values = self.element.draw(random, self.shape) if self.values is None else self.values
        return np.array(self.element.encode(np.broadcast_to(values, self.shape)), order="C")


def constant(values):
    return Tensor(Element("i64"), np.shape(values), values, is_constant=True)


def listed(items):
    return list(items) if isinstance(items, list | tuple) else [items]


def joined(items):
    return ", ".join(map(str, items))


@dataclass
class Case:
    """`op` on the operands %a0, %a1, ..., unless a `body` computes %r0, %r1, ... from them."""

    op: str
    operands: list
    results: list
    # From the operands' values, as float64, int64 and so on. None where no answer is fixed.
    model: Callable | None
    attributes: str = ""
    regions: str = ""
    body: str = ""
    # The error allowed, in units of the type's precision at the largest result.
    steps: int = 0
    declarations: str = ""

    def __post_init__(self):
        self.operands, self.results = listed(self.operands), listed(self.results)

    @property
    def arguments(self):
        return [x for x in self.operands if not x.is_constant]

    def get_function(self, name):
        lines, parameters = [], []
        for i, x in enumerate(self.operands):
            if x.is_constant:
                lines.append(f"%a{i} = stablehlo.constant dense<{x.values}> : {x}")
            else:
                parameters.append(f"%a{i}: {x}")
        operands = joined(f"%a{i}" for i in range(len(self.operands)))
        results, types = joined(f"%r{i}" for i in range(len(self.results))), joined(self.results)
        op, attributes = self.op, self.attributes
        if op.startswith("@"):
            op, target = "stablehlo.custom_call", f'call_target_name = "{op[1:]}"'
            attributes = joined(filter(None, [target, attributes]))
        lines.append(
            self.body
            or f'{results}{" = " if results else ""}"{op}"({operands}) '
            f"{f'({self.regions})' if self.regions else ''} {{{attributes}}} "
            f": ({joined(self.operands)}) -> ({types})"
        )
        lines.append(f"return {results} : {types}" if results else "return")
        header = f"func.func @{name}({joined(parameters)}) -> ({types})"
        text = "\n".join([header + " {", *lines, "}", self.declarations])
        return text.replace("@helper", f"@{name}_helper")

    def find_error(self, operands, results):
        values = [x.element.decode(stored) for x, stored in zip(self.operands, operands)]
        for tensor, got, want in zip(
            self.results, results, listed(self.model(*values)), strict=True
        ):
            element = tensor.element
            assert (got.dtype, got.shape) == (element.dtype, tensor.shape)
            got, want = element.decode(got), element.decode(element.encode(want))
            good = (got == want) | ((got != got) & (want != want))
            if self.steps and element.kind in "fcq":
                largest = np.abs(want[np.isfinite(want)]).max(initial=0)
                unit = (
                    SCALE
                    if element.kind == "q"
                    else largest * float(ml_dtypes.finfo(element.dtype).eps)
                )
                good |= np.abs(got - want) <= (1 if element.bits < 32 else self.steps) * unit
            if not np.all(good):
                want = np.broadcast_to(want, got.shape)
                return (
                    f"{self.op} on {joined(self.operands)}: {got[~good][:4]}, not {want[~good][:4]}"
                )
        return None


def get_program(cases):
    """One function that calls them all, because compiling is what takes time."""
    parameters, results, calls = [], [], []
    for i, case in enumerate(cases):
        inputs = [f"%a{i}_{j}" for j in range(len(case.arguments))]
        outputs = [f"%r{i}_{j}" for j in range(len(case.results))]
        parameters += [f"{name}: {x}" for name, x in zip(inputs, case.arguments)]
        results += outputs
        calls.append(
            f"{joined(outputs)} = call @case{i}({joined(inputs)}) "
            f": ({joined(case.arguments)}) -> ({joined(case.results)})"
        )
    types = joined(x for case in cases for x in case.results)
    header = f"func.func @main({joined(parameters)}) -> ({types}) {{"
    functions = [case.get_function(f"case{i}") for i, case in enumerate(cases)]
    return "\n".join([header, *calls, f"return {joined(results)} : {types}", "}", *functions])


@np.errstate(all="ignore")
def find_errors(cases, **options):
    cases = [case for case in cases if case.results]
    operands = [[x.draw(np.random.default_rng(i)) for i, x in enumerate(c.operands)] for c in cases]
    arguments = [
        stored
        for case, drawn in zip(cases, operands)
        for x, stored in zip(case.operands, drawn)
        if not x.is_constant
    ]
    results = iter(listed(tenon.compile(get_program(cases), cache=False, **options)(*arguments)))
    errors = []
    for case, drawn in zip(cases, operands):
        got = [next(results) for _ in case.results]
        errors.append(case.model and case.find_error(drawn, got))
    return [error for error in errors if error]
