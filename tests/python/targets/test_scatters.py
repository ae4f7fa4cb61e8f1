"""Scatters in vectors and on several threads."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.decisions import array, kernels_of, symbolic
from tests.support.one_op import assert_export_agrees, integers
from tests.support.programs import for_every_size

NUMPY = {"add": np.add, "max": np.maximum, "min": np.minimum}


def scatter(method, is_sorted=False, change=lambda x: x):
    def apply(target, places, updates):
        at = getattr(target.at[places], method)
        return at(change(updates), indices_are_sorted=is_sorted, wrap_negative_indices=False)

    return apply


def scatter_in_numpy(method, target, places, updates):
    kept, expected = (places >= 0) & (places < len(target)), target.copy()
    NUMPY[method].at(expected, places[kept], updates[kept])
    return expected


@pytest.mark.parametrize(
    ("method", "dtype", "target", "count", "is_sorted"),
    [
        ("add", "f4", (5,), 50003, False),
        ("max", "i1", (3,), 1001, True),
        ("add", "c8", (2,), 1001, False),
        ("add", "f4", (3001,), 50003, False),
        ("add", "f4", (301,), 50003, True),
        ("min", "f2", (700,), 1001, True),
        ("add", "c8", (40,), 1001, True),
        ("add", "f4", (600001,), 20011, False),
        ("max", "f4", (50, 3), 30001, False),
        ("add", "i4", (9, 70), 9001, False),
    ],
)
def test_many_updates(method, dtype, target, count, is_sorted):
    places = np.random.default_rng(0).integers(-2, target[0] + 2, count, np.int32)
    places = np.sort(places) if is_sorted else places
    inputs = integers(*target, dtype=dtype), places, integers(count, *target[1:], dtype=dtype)
    if dtype == "f4":
        inputs[2][count // 2] = np.nan
    found = tenon.jit(scatter(method, is_sorted))(*inputs)
    np.testing.assert_array_equal(found, scatter_in_numpy(method, *inputs))


@pytest.mark.parametrize("method", ["add", "min"])
def test_runs_that_the_program_does_not_announce(method):
    rng = np.random.default_rng(0)
    places = np.repeat(rng.integers(-1, 21, 900, np.int32), rng.choice([1, 1, 2, 14, 40], 900))
    inputs = integers(20, dtype="f4"), places, integers(len(places), dtype="f4")
    found = tenon.jit(scatter(method))(*inputs)
    np.testing.assert_array_equal(found, scatter_in_numpy(method, *inputs))
    assert decide(scatter(method), (20,), 2048).vector_width > 1


def test_an_element_without_updates_keeps_its_sign():
    target, places = np.full(6, -0.0, "f4"), np.arange(60000, dtype=np.int32) % 5
    found = tenon.jit(scatter("add"))(target, places, np.ones(60000, "f4"))
    assert np.signbit(found).tolist() == [False] * 5 + [True]


def test_the_bits_do_not_depend_on_the_threads():
    rng = np.random.default_rng(0)
    inputs = np.zeros(999, "f4"), rng.integers(999, size=99999, dtype="i4"), rng.random(99999, "f4")
    one, two = (tenon.jit(scatter("add"), threads=threads)(*inputs) for threads in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_a_dynamic_number_of_updates():
    (count,) = symbolic("n").shape
    inputs = array(40, dtype="int32"), array(count, dtype="int32"), array(count, dtype="int32")
    compiled = for_every_size(jax.export.export(jax.jit(scatter("add", True)))(*inputs))
    for count in 1, 17, 40001, 200003:
        places = np.sort(np.random.default_rng(0).integers(-1, 41, count, np.int32))
        inputs = integers(40), places, integers(count)
        np.testing.assert_array_equal(compiled(*inputs), scatter_in_numpy("add", *inputs))


def test_computed_updates_keep_their_order():
    def halve(x):
        return jnp.exp2(x) / 2

    places, updates = integers(999) + 4, integers(999, dtype="f4")
    found = tenon.jit(scatter("set", change=halve))(np.zeros(8, "f4"), places, updates)
    assert found.tolist() == [2 ** updates[places == i][-1] / 2 for i in range(8)]


def decide(function, target, count, dtype="float32"):
    inputs = array(*target, dtype=dtype), array(count, dtype="int32")
    kernels = kernels_of(function, *inputs, array(count, *target[1:], dtype=dtype))
    return next(kernel for kernel in kernels if kernel.kind == "scatter")


def test_threads_share_many_updates_of_a_small_target():
    assert decide(scatter("add"), (3000,), 100000).tasks > 1
    assert decide(scatter("max"), (3000, 3), 100000).tasks > 1
    assert decide(scatter("set"), (3000,), 100000).tasks == 1


def test_threads_share_the_halves_of_a_large_target():
    assert decide(scatter("set"), (600000,), 100000).tasks == 2
    assert decide(scatter("set"), (600000,), 1000).tasks == 1


def test_the_last_update_of_a_large_target_stays():
    places = np.random.default_rng(0).integers(-2, 6003, 50001, np.int32) * 100
    inputs = np.zeros(600001, "i4"), places, np.arange(50001, dtype="i4")
    found, expected = tenon.jit(scatter("set"))(*inputs), scatter_in_numpy("max", *inputs)
    np.testing.assert_array_equal(found, expected)


def test_vectors_take_few_bins_sorted_places_and_computed_updates():
    assert decide(scatter("add"), (9,), 1000, "int32").vector_width == 1
    assert decide(scatter("add"), (8,), 1000, "int32").vector_width > 1
    assert decide(scatter("add", is_sorted=True), (99,), 1000).vector_width > 1
    assert decide(scatter("add", change=jnp.exp), (99,), 1000).vector_width > 1


def test_threads_share_the_rows_of_a_scatter_into_columns():
    inputs = array(300, 500), array(700, dtype="int32"), array(300, 700)
    kernels = kernels_of(lambda x, places, updates: x.at[:, places].add(updates), *inputs)
    (kernel,) = (kernel for kernel in kernels if kernel.kind == "scatter")
    assert kernel.tasks > 2
    assert kernel.lane_stores == 0


def test_vectors_take_windows_that_may_overlap():
    def overlap(signal, starts, frames):
        numbers = lax.ScatterDimensionNumbers((1,), (), (0,))
        return lax.scatter_add(signal, starts, frames, numbers)

    (kernel,) = kernels_of(overlap, array(9000), array(50, 1, dtype="int32"), array(50, 400))
    assert kernel.vector_width > 1


@pytest.mark.parametrize(
    ("shape", "sizes", "strides", "padding"),
    [
        ((3, 21, 37), (1, 3, 3), (1, 2, 2), [(0, 0), (1, 1), (1, 1)]),
        ((19, 23, 3), (5, 4, 1), (1, 3, 1), [(6, 0), (2, 5), (0, 0)]),
        ((40, 2), (2, 5), (2, 1), [(0, 0), (3, 3)]),
    ],
)
def test_the_gradient_of_a_pool_with_few_channels(shape, sizes, strides, padding):
    def total(x):
        pooled = lax.reduce_window(x, -np.inf, lax.max, sizes, strides, padding)
        return (pooled * (jnp.arange(pooled.size) % 7).reshape(pooled.shape)).sum()

    assert_export_agrees(jax.grad(total), integers(*shape, dtype="f4"))


def test_a_pool_selects_along_its_rows():
    def total(x):
        return lax.reduce_window(x, -np.inf, lax.max, (3, 3), (1, 1), "VALID").sum()

    kernels = kernels_of(jax.grad(total), array(300, 300))
    assert [kernel.vector_width > 1 and kernel.tasks > 2 for kernel in kernels] == [True]
