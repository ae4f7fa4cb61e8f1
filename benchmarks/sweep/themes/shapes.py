"""Ops that move elements."""

import jax.numpy as jnp
import numpy as np
from jax import lax

from sweep.draw import ANY, FLOATS, NUMBERS, Call, Draw, family


@family(ANY)
def transpose(d: Draw) -> Call:
    return jnp.transpose, d.tensor(2)


@family(ANY)
def permute_axes(d: Draw) -> Call:
    x = d.tensor(3, 4, 5, 6)
    order = d.record("order", tuple(d.generator("order").permutation(x.ndim).tolist()))
    return lambda x: x.transpose(order), x


@family(ANY)
def image_to_patches(d: Draw) -> Call:
    p = d.size("patch", 2, 16)
    h, w, c = d.sizes(1e5 / p**2, 4e6 / p**2, h=(2, 200), w=(2, 200), c=(1, 64))
    x = d.array(h * p, w * p, c)
    return lambda x: x.reshape(h, p, w, p, c).swapaxes(1, 2).reshape(h * w, -1), x


@family(ANY)
def concatenate_vectors(d: Draw) -> Call:
    count, longest = d.sizes(3e5, 1e7, count=(2, 200), longest=(100, 1e6))
    return jnp.concatenate, [d.array(n) for n in d.lengths(count, longest)]


@family(ANY)
def concatenate_columns(d: Draw) -> Call:
    count, rows, widest = d.sizes(3e5, 9e6, count=(2, 100), rows=(2, 1e5), widest=(1, 2000))
    return lambda xs: jnp.concatenate(xs, 1), [d.array(rows, n) for n in d.lengths(count, widest)]


@family(ANY)
def stack(d: Draw) -> Call:
    count = d.size("count", 2, 128)
    xs = [d.tensor(1, 2, low=1e5 / count, high=4e6 / count) for _ in range(count)]
    axis = d.pick("axis", 0, 1, -1)
    return lambda xs: jnp.stack(xs, axis), xs


@family(ANY)
def split(d: Draw) -> Call:
    x = d.tensor(2, 3)
    axis = d.axis(x)
    count = min(d.size("count", 2, 100), x.shape[axis])
    return lambda x: jnp.array_split(x, count, axis), x


@family(ANY)
def pad(d: Draw) -> Call:
    x, mode = d.tensor(1, 2, 3, high=1e6), d.pick("mode", "constant", "edge", "reflect", "wrap")
    widths = [(min(d.size("width", 1, 100), n // 2),) * 2 for n in x.shape]
    return lambda x: jnp.pad(x, widths, mode), x


@family(ANY)
def roll(d: Draw) -> Call:
    x, shift = d.tensor(1, 2, 3), d.size("shift", 1, 1000)
    axis, is_constant = d.axis(x), d.pick("constant", False, True)
    return lambda x, by: jnp.roll(x, shift if is_constant else by, axis), x, np.int32(shift)


@family(ANY)
def tile(d: Draw) -> Call:
    times = d.size("times", 2, 500)
    x = d.tensor(1, 2, 3, low=1e5 / times, high=4e6 / times)
    repeats = [times if axis == d.axis(x) else 1 for axis in range(x.ndim)]
    return lambda x: jnp.tile(x, repeats), x


@family(ANY)
def repeat(d: Draw) -> Call:
    times = d.size("times", 2, 100)
    x = d.tensor(1, 2, 3, low=1e5 / times, high=4e6 / times)
    axis = d.axis(x)
    return lambda x: jnp.repeat(x, times, axis), x


@family(ANY)
def flip(d: Draw) -> Call:
    x = d.tensor(1, 2, 3)
    axis = d.axis(x)
    return lambda x: jnp.flip(x, axis), x


@family(ANY)
def strided_slice(d: Draw) -> Call:
    x, step = d.tensor(1, 2, 3, low=2e5, high=4e6), d.size("step", 2, 16)
    axis = d.axis(x)
    return lambda x: lax.slice_in_dim(x, 1, None, step, axis), x


@family(NUMBERS)
def strided_update(d: Draw) -> Call:
    step = d.size("step", 2, 16)
    return lambda x: x.at[..., ::step].multiply(2), d.tensor(1, 2, 3, high=1e6)


@family(NUMBERS)
def triangle_and_diagonal(d: Draw) -> Call:
    n = d.size("n", 3, 1400)
    x = d.array(d.size("batch", max(1, 1e5 // n**2), 4e6 // n**2), n, n)
    return lambda x: (jnp.tril(x) + jnp.triu(x.mT, 1), jnp.diagonal(x, 0, 1, 2)), x


@family(FLOATS)
def differences(d: Draw) -> Call:
    x = d.tensor(1, 2, 3)
    f, axis = d.function(jnp, "diff gradient"), d.axis(x)
    return lambda x: f(x, axis=axis), x
