"""Products that become reductions, and products whose right operand is packed before a loop."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.contractions import check_dot
from tests.support.decisions import array, kernels_of
from tests.support.one_op import integers


def list_kinds(function, *shapes):
    return [kernel.kind for kernel in kernels_of(function, *(array(*shape) for shape in shapes))]


def assert_exact(function, *shapes):
    inputs = [integers(*shape, dtype=np.float32) for shape in shapes]
    compiled = tenon.compile(jax.export.export(jax.jit(function))(*inputs))
    np.testing.assert_array_equal(compiled(*inputs), function(*inputs))


def test_dot_products_are_reductions():
    assert list_kinds(jnp.vecdot, (500, 12), (500, 12)) == ["reduce"]


def test_a_computed_matrix_is_not_stored_for_one_vector():
    assert list_kinds(lambda a, v: jnp.exp(a) @ v, (99, 50), (50,)) == ["reduce"]
    assert list_kinds(lambda a, v: a @ v, (99, 50), (50,)) == ["contraction"]
    assert "contraction" in list_kinds(lambda a, v: jnp.exp(a) @ v, (99, 50), (50, 2))


@pytest.mark.parametrize("equation", ["Bk,Bk", "kB,Bk", "AkBj,jBAk", "Bmk,nkB"])
@pytest.mark.parametrize("element, result", [("bf16", "bf16"), ("i8", "i32"), ("f32", "f64")])
def test_dot_products_in_any_layout(equation, element, result):
    check_dot(equation, {"A": 2, "B": 19, "j": 3, "k": 70, "m": 1, "n": 1}, element, result)


@pytest.mark.parametrize("equation", ["mk,k->m", "k,kn->n", "mkBp,kB->Bmp", "Bok,nkB->Bon"])
def test_a_computed_matrix_in_any_layout(equation):
    sizes = {"B": 3, "k": 21, "m": 9, "n": 17, "p": 2, "o": 1}
    shapes = ([sizes[c] for c in side] for side in equation.split("->")[0].split(","))
    assert_exact(lambda x, y: jnp.einsum(equation, abs(x), abs(y)), *shapes)


def recur(w, xs, changes=False):
    def step(carry, x):
        h, w = carry
        return ((h @ w + x @ w.T) % 5, w + 1 if changes else w), None

    return lax.scan(step, (xs[0], w), xs)[0][0]


@pytest.mark.parametrize(
    "rows, changes, is_packed", [(9, False, True), (8, False, False), (9, True, False)]
)
def test_an_invariant_operand_of_many_rows_is_packed_once(rows, changes, is_packed):
    kernels = kernels_of(lambda *x: recur(*x, changes), array(96, 96), array(20, rows, 96))
    forms = [product.rhs for kernel in kernels for product in kernel.products]
    assert ("prepacked" in forms) == is_packed


def test_an_operand_that_is_packed_once_keeps_its_values():
    assert_exact(recur, (75, 75), (12, 17, 75))
