"""Reducers and comparators may hold any ops, and use values from outside."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.one_op import Program, integers

I32 = "tensor<i32>"
BOTH = (False, True)


def region(body, result=I32, count=2):
    arguments = ", ".join(f"%{name}: {I32}" for name in "xyzw"[:count])
    return f"{{ ^bb0({arguments}): {body}\n stablehlo.return %out : {result} }}"


# Each is what its name says, by way of a branch, a vector or the program's first argument, 1.
ADD = region(f"""%v = stablehlo.broadcast_in_dim %y, dims = [] : ({I32}) -> tensor<1xi32>
  %s = stablehlo.reshape %v : (tensor<1xi32>) -> {I32}
  %out = stablehlo.add %x, %s : {I32}""")
MULTIPLY = region(f"""%s = stablehlo.multiply %y, %a0 : {I32}
  %out = stablehlo.multiply %x, %s : {I32}""")


def comparator(direction, count=2):
    return region(
        f""" %out = "stablehlo.case"(%a0) ({{
          %c = stablehlo.compare NE, %x, %y : ({I32}, {I32}) -> tensor<i1>
          stablehlo.return %c : tensor<i1> }}, {{
          %c = stablehlo.compare {direction}, %x, %y : ({I32}, {I32}) -> tensor<i1>
          stablehlo.return %c : tensor<i1> }}) : ({I32}) -> tensor<i1>""",
        "tensor<i1>",
        count,
    )


@pytest.fixture
def program():
    program = Program()
    program.argument(np.int32(1))
    return program


def test_map_and_reduce(program):
    x, y, zero = integers(3, 4, 5), integers(5, 4, 3).T, np.int32(0)
    program.add(
        "stablehlo.map", [x, y], x + y, rest=f"({ADD}) {{dimensions = array<i64: 0, 1, 2>}}"
    )
    for operand in (x, x[:0]):
        rest = f"({ADD}) {{dimensions = array<i64: 2, 0>}}"
        program.add("stablehlo.reduce", [operand, zero], operand.sum((0, 2), "i4"), rest=rest)
    rest = f"({MULTIPLY}) {{dimensions = array<i64: 1>}}"
    program.add("stablehlo.reduce", [x, zero + 1], x.prod(1, "i4"), rest=rest)
    program.check(levels=BOTH)


def test_windows(program):
    x, zero = integers(7, 6), np.int32(0)
    window = """window_dimensions = array<i64: 2, 3>, window_strides = array<i64: 2, 1>,
      padding = dense<[[1, 0], [2, 1]]> : tensor<2x2xi64>"""
    padding = [(1, 0), (2, 1)]
    sums = lax.reduce_window(x, zero, lax.add, (2, 3), (2, 1), padding, (1, 2), (3, 1))
    dilations = "base_dilations = array<i64: 1, 2>, window_dilations = array<i64: 3, 1>"
    rest = f"({ADD}) {{{window}, {dilations}}}"
    program.add("stablehlo.reduce_window", [x, zero], sums, rest=rest)

    source, scattered = integers(4, 7), np.zeros_like(x)
    for i, j in np.ndindex(source.shape):
        corner = (max(2 * i - 1, 0), max(j - 2, 0))
        part = x[corner[0] : 2 * i + 1, corner[1] : j + 1]
        scattered[*np.add(corner, np.unravel_index(part.argmax(), part.shape))] += source[i, j]
    rest = f"({comparator('GE')}, {ADD}) {{{window}}}"
    program.add("stablehlo.select_and_scatter", [x, source, zero], scattered, rest=rest)
    program.check(levels=BOTH)


@pytest.mark.parametrize(
    "add", [ADD, region(f"%out = stablehlo.add %x, %y : {I32}")], ids=["loops", "kernel"]
)
def test_scatter_drops_only_the_elements_of_a_window_that_are_outside(program, add):
    x, updates = integers(5, 2), integers(2, 3, 4)
    starts = np.array([[3, -1, 1, 9], [0, 0, -3, 4]], np.int8)
    expected = x.copy()
    for batch, offset, i in np.ndindex(updates.shape):
        if 0 <= (row := starts[batch, i] + offset) < 5:
            expected[row, batch] += updates[batch, offset, i]
    rest = f"""({add}) {{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1],
      input_batching_dims = [1], scatter_indices_batching_dims = [0],
      scatter_dims_to_operand_dims = [0], index_vector_dim = 2>}}"""
    program.add("stablehlo.scatter", [x, starts, updates], expected, rest=rest).check(levels=BOTH)


def test_sort_is_stable(program):
    for shape in [(37, 3), (1, 2), (2, 1)]:
        keys, order = integers(*shape), np.indices(shape, "i4")[0]
        expected = np.sort(keys, 0), np.argsort(keys, 0, stable=True).astype("i4")
        rest = f"({comparator('LT', 4)}) {{dimension = 0, is_stable = true}}"
        program.add("stablehlo.sort", [keys, order], *expected, rest=rest)
    program.check(levels=BOTH)


def test_reducers_of_jax_with_loops_and_branches():
    def reductions(x):
        def add(a, b):
            return lax.fori_loop(0, b, lambda _, total: total + 1, a)

        return (
            lax.reduce(x, np.int32(0), jnp.gcd, (1,)),
            lax.reduce(x, np.int32(0), lambda a, b: lax.cond(a > b, lambda: a, lambda: b), (0,)),
            lax.reduce_window(x, np.int32(0), add, (2, 2), (1, 2), "SAME"),
        )

    x = 6 * abs(integers(4, 5))
    sums = lax.reduce_window(x, np.int32(0), lax.add, (2, 2), (1, 2), "SAME")
    found = tenon.compile(jax.jit(reductions).lower(x), cache=False)(x)
    for got, want in zip(found, [np.gcd.reduce(x, 1), x.max(0), sums], strict=True):
        np.testing.assert_array_equal(got, want)
