"""A donated argument is updated in place, and the results are the same either way."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.cases import listed


def draw(*shape, seed=0):
    return np.random.default_rng(seed).integers(-9, 9, shape).astype(np.float32)


def write_row(a, b, i):
    a = lax.dynamic_update_slice(a, b[:1], (i, 0))
    return a, b * a.sum()


PROGRAMS = {
    "window": write_row,
    "scatter": lambda a, b, i: (a.at[i].add(b[0]), b.at[:, i].set(a[:, 0])),
    "elementwise": lambda a, b, i: (a - 2 * b, b + a),
    "reversed": lambda a, b, i: (a[::-1], b[:, ::-1] + a),
    "unchanged": lambda a, b, i: (a, b, a),
    "swapped": lambda a, b, i: (b, a),
    "swapped_updates": lambda a, b, i: (b.at[i].set(1), a.at[i].set(2)),
    "unread": lambda a, b, i: (jnp.full_like(a, i), -b),
    "old_and_new": lambda a, b, i: (a.at[i].set(0), b, a),
    "loop": lambda a, b, i: lax.fori_loop(0, i, lambda n, c: write_row(*c, n)[:1] + c[1:], (a, b)),
    "ring": lambda a, b, i: lax.fori_loop(0, i, lambda n, c: (c[1], c[0] + c[1]), (a, b)),
    "choice": lambda a, b, i: lax.cond(i > 1, lambda: (a.at[0].set(5), b), lambda: (b, a + 1)),
    "choice_dropped": lambda a, b, i: (b + lax.cond(i > 1, a.at[i].set, a.at[0].set, 3.0), b),
}


def compile_donating(function, donated, *arguments, **options):
    jitted = jax.jit(function, donate_argnums=donated, keep_unused=True)
    return tenon.compile(jitted.lower(*arguments), **options)


@pytest.mark.parametrize("shape", [(3, 2), (40, 24)])
@pytest.mark.parametrize("name", PROGRAMS)
def test_results_in_place_and_apart(name, shape):
    function = PROGRAMS[name]
    compiled = compile_donating(function, (0, 1), draw(*shape), draw(*shape), np.int32(0))
    for i, writable in itertools.product(np.int32([1, 2]), [(0, 1), (0,), (1,), ()]):
        arguments = [draw(*shape), draw(*shape, seed=1)]
        expected = function(*map(jnp.array, arguments), i)
        for number, argument in enumerate(arguments):
            argument.flags.writeable = number in writable
        results = compiled(*arguments, i)
        np.testing.assert_equal(listed(results), listed(expected))
        for number, argument in enumerate(arguments):
            assert (results[number] is argument) == (number in writable)
            if number not in writable:
                np.testing.assert_array_equal(argument, draw(*shape, seed=number))


def test_a_window_is_written_without_a_copy_of_the_cache():
    cache, row = draw(4096, 64), draw(1, 64)
    compiled = compile_donating(write_row, 0, cache, row, np.int32(0))
    assert compiled.workspace_bytes < cache.nbytes / 100


def test_an_adam_step_needs_next_to_no_workspace():
    def update(p, m, v, g, t):
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        return p - 1e-3 * (m / (1 - 0.9**t)) / (jnp.sqrt(v / (1 - 0.999**t)) + 1e-8), m, v

    def step(*state, t):
        return list(zip(*(update(*own, t) for own in zip(*state, strict=True)), strict=True))

    weights = [jax.ShapeDtypeStruct((2048, 2048), np.float32)] * 12
    lowered = jax.jit(step, donate_argnums=(0, 1, 2)).lower(*[weights] * 4, t=np.float32(1))
    assert tenon.compile(lowered, threads=64).workspace_bytes < 4 << 10


def test_an_array_given_twice_is_left_alone():
    function, x = PROGRAMS["scatter"], draw(41, 24)
    compiled = compile_donating(function, (0, 1), x[1:], x[1:], np.int32(0))
    for a, b in [(x[1:], x[1:]), (x[1:], x[:-1])]:
        expected = function(jnp.array(a), jnp.array(b), 1)
        np.testing.assert_equal(listed(compiled(a, b, np.int32(1))), listed(expected))
        np.testing.assert_array_equal(x, draw(41, 24))


def test_every_size(tmp_path):
    cache = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 8"), np.float32)
    step = jax.jit(lambda cache, i: cache.at[i].add(1, mode="clip"), donate_argnums=0)
    tenon.compile(jax.export.export(step)(cache, np.int32(0))).save(tmp_path / "step.so")
    x, loaded = np.zeros((5, 8), np.float32), tenon.load(tmp_path / "step.so")
    assert all(loaded(x, i) is x for i in np.int32([1, 3, 3]))
    assert x[:, 0].tolist() == [0, 1, 0, 2, 0]


@pytest.mark.parametrize(
    ("mark", "taker"),
    [
        ("tf.aliasing_output = 3 : i32", 2),
        ("jax.buffer_donor = true", 1),
        ("tf.aliasing_output = 1 : i32", None),
        ("tf.aliasing_output = 9 : i32", None),
        ("tf.aliasing_output = -1 : i32", None),
    ],
)
def test_which_result_takes_the_argument(mark, taker):
    compiled = tenon.compile(
        f"""func.func @main(%t: !stablehlo.token, %x: T {{{mark}}})
              -> (!stablehlo.token, tensor<20xi32>, T, T) {{
          %i = stablehlo.convert %x : (T) -> tensor<20xi32>
          %n = stablehlo.negate %x : T
          %a = stablehlo.abs %x : T
          return %t, %i, %n, %a : !stablehlo.token, tensor<20xi32>, T, T
        }}""".replace("T", "tensor<20xf32>")
    )
    x = draw(20)
    results = compiled(x)
    np.testing.assert_equal(results, (draw(20), -draw(20), abs(draw(20))))
    assert [result is x for result in results] == [i == taker for i in range(3)]
