"""A loop that adds a few windows of zeros to its carry touches only those, and changes no bit."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon

ROWS, COLUMNS, TRIPS = 200, 6, 11


def window(zeros, u, i):
    return lax.dynamic_update_slice(zeros, u, (i[0], 0))


def rows(zeros, u, i):
    return zeros.at[i].add(u)


def distinct_rows(zeros, u, i):
    return zeros.at[i[0] + jnp.arange(3)].add(u, unique_indices=True)


def fixed_window(zeros, u, i):
    return jnp.pad(u, ((2, ROWS - 5), (0, 0)))


TERMS = {
    "window": [window],
    "repeated rows": [rows],
    "distinct rows": [distinct_rows],
    "fixed window": [fixed_window],
    "overlapping windows": [window, window, window],
    "all kinds": [rows, window, fixed_window, distinct_rows],
}


def accumulate(terms, from_zeros):
    def run(start, updates, indices):
        def step(total, now):
            parts = [term(jnp.zeros_like(total), *pair) for term, *pair in zip(terms, *now)]
            return total + sum(parts[1:], parts[0]), total[3]

        return lax.scan(step, jnp.zeros_like(start) if from_zeros else start, (updates, indices))

    return jax.jit(run, keep_unused=True)


def make_inputs(count, dtype):
    rng = np.random.default_rng(count)
    values = np.array([-0.0, -0.0, 0.0, 0.3, -1.7, 1e4 / 3])
    indices = rng.choice([0, 1, 2, 3, 4, ROWS - 2, ROWS + 5], (TRIPS, count, 3)).astype(np.int32)
    shapes = (ROWS, COLUMNS), (TRIPS, count, 3, COLUMNS)
    return *(rng.choice(values, shape).astype(dtype) for shape in shapes), indices


def simplified(lowered, folder):
    tenon.compile(lowered, dump=folder, cache=False)
    return next(folder.glob("*simplify*")).read_text()


def count_whole_sums(text):
    return sum("stablehlo.add" in x and f"<{ROWS}x{COLUMNS}x" in x for x in text.splitlines())


@pytest.mark.parametrize("name", TERMS)
@pytest.mark.parametrize(
    "dtype, from_zeros",
    [("float32", True), ("float32", False), ("float16", False), ("int32", False)],
)
def test_only_the_windows_are_added(name, dtype, from_zeros, tmp_path):
    inputs = make_inputs(len(TERMS[name]), dtype)
    lowered = accumulate(TERMS[name], from_zeros).lower(*inputs)
    # A start that may hold -0 leaves the whole sums to a loop that runs until none is left.
    is_checked = not from_zeros and dtype != "int32"
    assert count_whole_sums(simplified(lowered, tmp_path)) == is_checked * len(TERMS[name])
    results, expected = (tenon.compile(lowered, optimize=x)(*inputs) for x in (True, False))
    assert [x.tobytes() for x in results] == [x.tobytes() for x in expected]


def test_a_carry_that_may_gain_negative_zeros_is_added_whole(tmp_path):
    def run(start, updates, indices):
        def step(total, now):
            return -total + window(jnp.zeros_like(total), now[0][0], now[1][0]), None

        return lax.scan(step, 0 * start, (updates, indices))[0]

    assert count_whole_sums(simplified(jax.jit(run).lower(*make_inputs(1, "f")), tmp_path)) == 1


def test_the_gradient_of_a_loop_that_indexes_an_array(tmp_path):
    def loss(x):
        def step(i, x):
            return x.at[i].set(jnp.tanh(x[i] + x[i - 1]))

        return jnp.sum(lax.fori_loop(1, ROWS, step, x) * jnp.arange(-2, COLUMNS - 2))

    x = np.random.default_rng(0).standard_normal((ROWS, COLUMNS), np.float32)
    lowered = jax.jit(jax.grad(loss)).lower(x)
    assert count_whole_sums(simplified(lowered, tmp_path).rpartition("stablehlo.while")[2]) == 0
    np.testing.assert_allclose(tenon.compile(lowered)(x), jax.grad(loss)(x), 1e-3, 1e-4)
