"""Control flow, with small and large bodies. Each iteration damps the errors of the last."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from suite.registry import Tree
from sweep.draw import FIELDS, FLOATS, NUMBERS, ORDERED, WIDE, Call, Draw, family


def recurrent(d: Draw, work: float) -> Call:
    n = d.size("width", 2, 512)
    most = work / (n**2 + 2000)
    steps, batch = d.sizes(most / 50, most, steps=(4, 5000), batch=(1, 64))

    def last(w: Array, xs: Array) -> Tree:
        return lax.scan(lambda h, x: (jnp.tanh(h @ w / 2 + x), None), xs[0], xs)[0]

    return last, d.weights(n, n), d.array(steps, batch, n)


@family(FLOATS + " c64")
def moving_average(d: Draw) -> Call:
    steps, n = d.sizes(3e4, 3e6, steps=(8, 1e5), n=(1, 1e5))
    return lambda xs: lax.scan(lambda m, x: (m + (x - m) / 8, m), xs[0], xs), d.array(steps, n)


@family(FLOATS)
def recurrent_layer(d: Draw) -> Call:
    return recurrent(d, 1e8)


@family(WIDE)
def recurrent_gradient(d: Draw) -> Call:
    f, w, xs = recurrent(d, 3e7)
    return jax.grad(lambda w, xs: jnp.sum(f(w, xs) ** 2)), w, xs


@family(FLOATS)
def stacked_layers(d: Draw) -> Call:
    n = d.size("width", 8, 512)
    layers, batch = d.size("layers", 2, min(64, 2e6 // n**2)), d.size("batch", 1, 128)
    ws = d.normal(layers, n, n, scale=0.3 * n**-0.5)
    return (
        lambda x, ws: lax.scan(lambda x, w: (x + jnp.tanh(x @ w) / 4, None), x, ws)[0],
        d.array(batch, n),
        ws,
    )


@family(FIELDS)
def diffusion(d: Draw) -> Call:
    steps, h, w = d.sizes(3e5, 3e7, steps=(2, 1000), h=(4, 700), w=(4, 700))

    def step(_: object, u: Array) -> Tree:
        return u.at[1:-1, 1:-1].set((u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4)

    return lambda u: lax.fori_loop(0, steps, step, u), d.array(h, w)


@family(NUMBERS)
def fill_a_buffer(d: Draw) -> Call:
    x = d.tensor(2, 3, low=1e4, high=1e6)
    axis = d.axis(x)
    at = lambda i: (slice(None),) * axis + (i,)  # noqa: E731

    def step(i: Tree, x: Array) -> Tree:
        return x.at[at(i)].set(jnp.where(i % 4 == 0, x[at(i)], x[at(i - 1)]))

    return lambda x: lax.fori_loop(1, x.shape[axis], step, x), x


@family("i32")
def batched_while(d: Draw) -> Call:
    def steps(n: Array) -> Tree:
        step = lambda s: (jnp.where(s[0] % 2, 3 * s[0] + 1, s[0] // 2), s[1] + 1)  # noqa: E731
        return lax.while_loop(lambda s: s[0] > 1, step, (n, 0))[1]

    return jax.vmap(steps), d.indices(10_000, d.size("n", 16, 5e4))


@family(FLOATS)
def occasional_update(d: Draw) -> Call:
    steps, n = d.sizes(3e5, 9e7, steps=(16, 1e4), n=(4, 5e5))

    def step(x: Array, is_due: Array) -> Tree:
        return lax.cond(is_due, lambda: x / 2 + 1, lambda: x), x[0]

    return lambda x, due: lax.scan(step, x, due), d.array(n), d.mask(0.1, steps)


@family(FLOATS)
def switch(d: Draw) -> Call:
    steps, n = d.sizes(3e4, 9e6, steps=(4, 1e4), n=(1, 1e5))
    branches = [lambda x, i=i: jnp.cos(x + i) / 2 for i in range(d.size("branches", 2, 40))]
    return (
        lambda x, ops: lax.scan(lambda x, op: (lax.switch(op, branches, x), None), x, ops)[0],
        d.array(n),
        d.indices(len(branches), steps),
    )


@family(ORDERED)
def map_over_rows(d: Draw) -> Call:
    x, f = d.tensor(2, 3, low=1e4, high=1e6), d.function(jnp, "max argmax cumsum flip")
    return lambda x: lax.map(f, x), x


@family(WIDE)
def viterbi(d: Draw) -> Call:
    states = d.size("states", 2, 512)
    steps = d.size("steps", 8, min(2e4, 1e7 // states**2))

    def scores(moves: Array, xs: Array) -> Tree:
        return lax.scan(lambda s, x: ((s[:, None] + moves).max(0) + x, s), xs[0], xs)[1]

    return scores, d.array(states, states), d.array(steps, states)


@family(FIELDS)
def power_iteration(d: Draw) -> Call:
    n = d.size("n", 4, 1500)
    steps = np.int32(d.size("steps", max(4, 1000 // n), min(5000, 5e7 // n**2)))

    def iterate(a: Array, v: Array, steps: Array) -> Tree:
        return lax.fori_loop(0, steps, lambda _, v: a @ v / jnp.linalg.norm(v) / n, v)

    return iterate, d.uniform(0, 2, n, n), d.uniform(0, 1, n), steps
