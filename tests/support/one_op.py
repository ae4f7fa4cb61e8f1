"""Programs of a few ops, written around the arrays that they take and return."""

import jax
import numpy as np

import tenon
from tests.support.programs import ELEMENTS

NAMES = {dtype: name for name, dtype in ELEMENTS.items()}


def tensor(array):
    return f"tensor<{''.join(f'{n}x' for n in array.shape)}{NAMES[array.dtype.name]}>"


def integers(*shape, dtype=np.int32):
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


class Program:
    """Independent ops in one function, since compiling costs more than running."""

    def __init__(self, functions=""):
        self.functions, self.inputs, self.lines, self.expected = functions, [], [], {}

    def argument(self, array):
        self.inputs.append(np.asarray(array))
        return f"%a{len(self.inputs) - 1}"

    def add(self, op, inputs, *expected, rest=""):
        """Appends `op` in generic form. `rest` holds its regions and attributes."""
        inputs, expected = list(map(np.asarray, inputs)), list(map(np.asarray, expected))
        name = f"%r{len(self.lines)}"
        self.lines.append(
            f'{name}:{len(expected)} = "{op}"({", ".join(map(self.argument, inputs))}) {rest} : '
            f"({', '.join(map(tensor, inputs))}) -> ({', '.join(map(tensor, expected))})"
        )
        self.expected |= {f"{name}#{i}": array for i, array in enumerate(expected)}
        return self

    def __str__(self):
        arguments = ", ".join(f"%a{i}: {tensor(x)}" for i, x in enumerate(self.inputs))
        types = ", ".join(map(tensor, self.expected.values()))
        lines = "\n".join([*self.lines, f"return {', '.join(self.expected)} : {types}"])
        return f"func.func @main({arguments}) -> ({types}) {{\n{lines}\n}}\n{self.functions}"

    def run(self, optimize=True):
        results = tenon.compile(str(self), optimize=optimize, cache=False)(*self.inputs)
        return results if isinstance(results, tuple) else (results,)

    def check(self, rtol=0, levels=(True,)):
        for optimize in levels:
            for (name, want), got in zip(self.expected.items(), self.run(optimize), strict=True):
                line = self.lines[int(name[2:].split("#")[0])]
                if rtol and want.dtype.kind in "fc":
                    np.testing.assert_allclose(got, want, rtol, err_msg=line, strict=True)
                else:
                    np.testing.assert_array_equal(got, want, err_msg=line, strict=True)


def assert_export_agrees(function, *inputs, platform="cpu", levels=(True,)):
    jitted = jax.jit(function, keep_unused=True)
    exported = jax.export.export(jitted, platforms=[platform])(*inputs)
    expected = jax.tree.leaves(jitted(*inputs))
    for optimize in levels:
        found = tenon.compile(exported.mlir_module_serialized, optimize=optimize)(*inputs)
        for got, want in zip(jax.tree.leaves(found), expected, strict=True):
            np.testing.assert_array_equal(got, np.asarray(want), strict=True)
