"""Gathers and scatters."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, nn
from jax.scipy import ndimage

from sweep.draw import ANY, FLOATS, NUMBERS, ORDERED, WIDE, Call, Draw, family


@family(ANY)
def take(d: Draw) -> Call:
    x = d.tensor(1, 2, 3)
    axis = d.axis(x)
    n = x.shape[axis]
    indices = d.indices(n, d.size("count", max(1, n // 4), 2 * n))
    return lambda x, i: jnp.take(x, i, axis), x, indices


@family(ANY)
def take_pairs(d: Draw) -> Call:
    x, n = d.tensor(2), d.size("count", 1e4, 1e6)
    return lambda x, i, j: x[i, j], x, d.indices(x.shape[0], n), d.indices(x.shape[1], n)


@family(ANY)
def take_along_axis(d: Draw) -> Call:
    x = d.tensor(2, 3, high=1e6)
    axis = d.axis(x)
    return lambda x, i: jnp.take_along_axis(x, i, axis), x, d.indices(x.shape[axis], *x.shape)


@family(FLOATS)
def many_embeddings(d: Draw) -> Call:
    count, batch, width = d.sizes(6e4, 4e6, tables=(2, 64), batch=(16, 8192), width=(2, 128))
    tables, ids = [d.array(500, width) for _ in range(count)], d.indices(500, batch, count)
    return lambda ts, ids: jnp.hstack([t[ids[:, i]] for i, t in enumerate(ts)]), tables, ids


@family(ANY)
def crops(d: Draw) -> Call:
    count, h, w = d.sizes(6e4, 4e6, count=(4, 2e4), h=(2, 128), w=(2, 128))
    crop = jax.vmap(lambda x, at: lax.dynamic_slice(x, at, (h, w)), (None, 0))
    return crop, d.array(512, 512), d.indices(384, count, 2)


@family(NUMBERS)
def scatter_add(d: Draw) -> Call:
    x = d.tensor(1, 2, 3, high=5e5)
    axis = d.axis(x)
    bins = d.size("bins", 2, 2 * x.shape[axis])
    total = d.array(*x.shape[:axis], bins, *x.shape[axis + 1 :])
    indices = d.indices(bins, x.shape[axis])
    return lambda t, i, x: t.at[(slice(None),) * axis + (i,)].add(x), total, indices, x


@family(ANY)
def scatter_set(d: Draw) -> Call:
    x = d.tensor(1, 2, high=1e6)
    rows = d.rng.permutation(len(x))[: d.size("count", max(1, len(x) // 30), len(x))]
    updates = d.array(len(rows), *x.shape[1:])
    return lambda x, i, u: x.at[i].set(u), x, rows.astype(np.int32), updates


@family(ORDERED)
def segments(d: Draw) -> Call:
    f, x = d.function(jax.ops, "segment_sum segment_max segment_min"), d.tensor(1, 2, high=1e6)
    count, ordered = d.size("segments", 2, len(x)), d.pick("sorted", False, True)
    ids = np.sort(d.indices(count, len(x))) if ordered else d.indices(count, len(x))
    return lambda x, ids: f(x, ids, count, indices_are_sorted=ordered), x, ids


@family("i32")
def bincount(d: Draw) -> Call:
    rows, n = d.sizes(2e4, 2e6, rows=(1, 1000), n=(100, 1e6))
    bins = d.size("bins", 2, n)
    return jax.vmap(lambda x: jnp.bincount(x, length=bins)), d.indices(bins, rows, n)


@family(WIDE)
def histogram(d: Draw) -> Call:
    edges = np.linspace(-4, 4, d.size("bins", 4, 4096) + 1, dtype=d.dtype)
    return lambda x, edges: jnp.histogram(x, edges)[0], d.array(d.size("n", 3000, 3e5)), edges


@family(FLOATS + " i32 bool")
def one_hot(d: Draw) -> Call:
    n, classes = d.sizes(6e4, 8e6, n=(8, 1e6), classes=(2, 5e4))
    return lambda i: nn.one_hot(i, classes, dtype=d.dtype), d.indices(classes, n)


@family(FLOATS)
def embedding_gradient(d: Draw) -> Call:
    tokens, width = d.sizes(4e4, 2e6, tokens=(32, 1e5), width=(4, 1024))
    rows = d.size("rows", 10, 2e6 // width)
    f = jax.grad(lambda table, ids, g: jnp.sum(table[ids] * g))
    return f, d.array(rows, width), d.indices(rows, tokens), d.array(tokens, width)


@family(ANY)
def compress(d: Draw) -> Call:
    n = d.size("n", 3000, 5e5)
    return lambda x, keep: x[jnp.nonzero(keep, size=n // 2)], d.array(n), d.mask(0.4, n)


@family(WIDE)
def interpolate(d: Draw) -> Call:
    knots, n = d.size("knots", 4, 1e5), d.size("n", 1000, 2e5)
    grid = np.arange(knots, dtype=d.dtype)
    return jnp.interp, d.uniform(0, knots, n), grid, d.array(knots)


@family(WIDE)
def warp(d: Draw) -> Call:
    side, order = d.size("side", 48, 700), d.pick("order", 0, 1)
    mode, at = d.pick("mode", "constant", "nearest", "wrap"), d.uniform(-2, side, 2, side, side)
    return lambda x, at: ndimage.map_coordinates(x, at, order, mode), d.array(side, side), at


@family(FLOATS)
def resize(d: Draw) -> Call:
    h, w, c = d.sizes(2e4, 6e5, h=(16, 512), w=(16, 512), c=(1, 64))
    method, by = d.pick("method", "nearest", "linear", "cubic"), d.pick("by", 0.3, 0.5, 1.5, 2)
    return lambda x: jax.image.resize(x, (int(h * by), int(w * by), c), method), d.array(h, w, c)
