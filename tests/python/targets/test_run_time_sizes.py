"""The edges, blocks and tasks of products and loops over run-time sizes."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.generator.guards import guarded
from tests.support.decisions import array, kernels_of, symbolic
from tests.support.programs import for_every_size


def integers(*shape):
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(np.float32)


def library(function, *inputs, **options):
    return for_every_size(jax.export.export(jax.jit(function))(*inputs), **options)


@pytest.mark.parametrize("cpu", [{}, {"cpu": "x86-64-v3"}], ids=["host", "AVX2"])
@pytest.mark.parametrize("columns", [40, 192])
def test_every_edge_and_block_of_rows(cpu, columns):
    weight = integers(300, columns)
    compiled = library(lambda x: x @ weight + 1, symbolic("n, 300"), **cpu)
    for rows in [*range(1, 19), 37, 101, 529, 1100]:
        x = integers(rows, 300)
        np.testing.assert_array_equal(compiled(guarded(x, True)), x @ weight + 1)


@pytest.mark.parametrize("formula", ["md,nd->mn", "dm,dn->mn"])
def test_every_edge_of_columns(formula):
    rows, columns = jax.export.symbolic_shape("m, n")
    operands = formula[:2], formula[3:5]

    def shapes(m, n):
        return [[{"m": m, "n": n, "d": 200}[letter] for letter in each] for each in operands]

    inputs = [array(*shape) for shape in shapes(rows, columns)]
    compiled = library(lambda x, y: jnp.einsum(formula, x, y) - 1, *inputs)
    for m, n in enumerate([1, 3, 5, 16, 17, 37, 48, 63, 64, 65, 100, 129, 300], 1):
        x, y = (guarded(integers(*shape), True) for shape in shapes(m, n))
        np.testing.assert_array_equal(compiled(x, y), np.einsum(formula, x, y) - 1)


@pytest.mark.parametrize("batch", ["b, 3", "2, 3"])
def test_a_weight_that_a_batch_shares_is_prepacked(batch):
    weight = integers(128, 96)

    def dense(x):
        shared = jnp.broadcast_to(weight, (*x.shape[:2], *weight.shape))
        return jnp.einsum("abmd,abdn->abmn", x, shared)

    shape = symbolic(f"{batch}, 20, 128")
    (kernel,) = kernels_of(dense, shape)
    assert "rhs-in-panels" in kernel.schedules
    x = integers(2, 3, 20, 128)
    np.testing.assert_array_equal(library(dense, shape)(x), x @ weight)


def test_loops_are_shared_out_along_whichever_dimension_is_long():
    def function(x):
        return x - x[:, :1], x.sum(1), x.sum()

    compiled = library(function, symbolic("a, b, c"))
    for shape in (1, 1, 1), (1, 3, 40_001), (1, 30_001, 5), (301, 7, 65), (2, 131, 517):
        x = integers(*shape)
        for found, expected in zip(compiled(guarded(x, True)), function(x), strict=True):
            np.testing.assert_array_equal(found, expected)


def test_what_the_parts_of_a_sum_leave_over_has_vectors():
    kernels = kernels_of(jnp.sum, symbolic("m, n"))
    assert all("vector-reduction" in kernel.schedules for kernel in kernels)


@pytest.mark.parametrize("sizes", ["b, 3, s", "2, 3, 20"])
def test_merged_heads_are_read_in_place(sizes):
    weight = integers(96, 96)

    def project(x):
        return x.transpose(0, 2, 1, 3).reshape(x.shape[0], x.shape[2], 96) @ weight

    shape = symbolic(f"{sizes}, 32")
    (kernel,) = kernels_of(project, shape)
    assert kernel.products[0].lhs == "in_place"
    for size in [(2, 3, 20), *[(1, 3, 1), (3, 3, 7)] * ("b" in sizes)]:
        x = integers(*size, 32)
        np.testing.assert_array_equal(library(project, shape)(x), project(x))
