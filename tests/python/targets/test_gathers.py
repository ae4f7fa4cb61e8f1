"""Each way to load a vector at looked-up addresses, on each kind of processor."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tenon
from tests.support.decisions import array, kernels_of


def look_up(tables, rows, columns, places):
    found = [jnp.take(table, places, mode="clip") for table in tables]
    backwards = [jnp.take(table[::-2], places, mode="clip") for table in tables[1:3]]
    along = jnp.take_along_axis(rows, abs(places)[None], 0, mode="clip")
    return *found, *backwards, along, jnp.take(columns, places, 1, mode="clip")


@pytest.mark.parametrize("cpu", [None, "x86-64"])
@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "f4", "f8", "c8"])
def test_tables_of_each_size(dtype, cpu):
    rng = np.random.default_rng(0)

    def draw(*shape):
        values = rng.integers(2 if dtype == "?" else 128, size=shape).astype(dtype)
        return values + 1j * values[::-1] if dtype == "c8" else values

    tables, rows, columns = [draw(n) for n in (3, 19, 70, 256, 300)], draw(5, 333), draw(7, 13)
    places = rng.permutation(np.arange(-9, 324, dtype=np.int32))
    with jax.enable_x64():
        lowered = jax.jit(look_up).lower(tables, rows, columns, places)
    found = tenon.compile(lowered, cpu=cpu)(*tables, rows, columns, places)
    expected = [table.take(places, mode="clip") for table in tables]
    expected += [table[::-2].take(places, mode="clip") for table in tables[1:3]]
    expected += [np.take_along_axis(rows, abs(places).clip(0, 4)[None], 0)]
    expected += [columns.take(places, 1, mode="clip")]
    for got, want in zip(found, expected, strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def count_lane_loads(entries, dtype, cpu):
    inputs = array(entries, dtype=dtype), array(4096, dtype="int32")
    (kernel,) = tenon.inspect(jax.jit(lambda x, i: x[i]).lower(*inputs), cpu=cpu).kernels
    return kernel.lane_loads


@pytest.mark.parametrize(
    ("cpu", "dtype", "most"),
    [("x86-64-v3", "float32", 6), ("x86-64-v4", "float32", 128), ("znver4", "uint8", 256)],
)
def test_a_small_table_is_read_in_whole_vectors(cpu, dtype, most):
    assert count_lane_loads(most, dtype, cpu) == 0
    assert count_lane_loads(most + 1, dtype, cpu) > 0


def test_a_choice_among_few_rows_is_read_in_whole_vectors():
    inputs = array(4, 4096), array(4, 4096, dtype="int32")
    (kernel,) = kernels_of(lambda x, i: jnp.take_along_axis(x, i, 0), *inputs)
    assert kernel.lane_loads == 0
