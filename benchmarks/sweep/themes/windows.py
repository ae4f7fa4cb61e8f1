"""Moving windows, pooling and stencils."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from suite.registry import Function
from sweep.draw import FLOATS, WIDE, Call, Draw, Shape, family

REDUCERS = {"max": (-jnp.inf, lax.max), "sum": (0.0, lax.add)}


def pooling(d: Draw, window: Shape, strides: Shape, reducer: str) -> Function:
    (start, combine), padding = REDUCERS[reducer], d.pick("padding", "SAME", "VALID", "causal")

    def pool(x: Array, padding: str = padding) -> Array:
        if padding == "causal":
            return pool(jnp.pad(x, [(k - 1, 0) for k in window]), "VALID")
        return lax.reduce_window(x, start, combine, window, strides, padding)

    return pool


def moving(d: Draw, reducer: str) -> Call:
    taps = d.size("taps", 2, 1000)
    n, series = d.sizes(1e6 / taps, min(2e6, 4e7 / taps), n=(2 * taps, 1e6), series=(1, 1000))
    if d.pick("axis", 0, 1):
        return pooling(d, (1, taps), (1, 1), reducer), d.array(series, n)
    return pooling(d, (taps, 1), (1, 1), reducer), d.array(n, series)


def images(d: Draw, reducer: str) -> Call:
    k = d.size("window", 2, 9)
    stride = d.pick("stride", 1, 2, k)
    work = stride**2 / k**2
    batch, h, w, c = d.sizes(
        5e4 * work, min(1e6, 4e6 * work), batch=(1, 32), h=(9, 256), w=(9, 256), c=(1, 256)
    )
    if d.pick("layout", "NHWC", "NCHW") == "NHWC":
        return pooling(d, (1, k, k, 1), (1, stride, stride, 1), reducer), d.array(batch, h, w, c)
    return pooling(d, (1, 1, k, k), (1, 1, stride, stride), reducer), d.array(batch, c, h, w)


@family(FLOATS)
def moving_sum(d: Draw) -> Call:
    return moving(d, "sum")


@family(FLOATS)
def moving_max(d: Draw) -> Call:
    return moving(d, "max")


@family(FLOATS)
def pool(d: Draw) -> Call:
    return images(d, d.pick("reducer", *REDUCERS))


@family(FLOATS)
def max_pool_gradient(d: Draw) -> Call:
    f, x = images(d, "max")
    return jax.grad(lambda x: jnp.sum(f(x) ** 2)), x


@family(FLOATS)
def mean_pool_gradient(d: Draw) -> Call:
    f, x = images(d, "sum")
    return jax.grad(lambda x: jnp.sum((f(x) / 4) ** 2)), x


@family(FLOATS)
def pool_volume(d: Draw) -> Call:
    k, side, c = d.sizes(30, 2000, window=(2, 4), side=(12, 64), c=(1, 8))
    f = pooling(d, (k, k, k, 1), (2, 2, 2, 1), d.pick("reducer", *REDUCERS))
    return f, d.array(side, side, side, c)


@family(WIDE)
def periodic_laplacian(d: Draw) -> Call:
    x = d.tensor(1, 2, 3, high=1e6)
    shifts = [(s, axis) for axis in range(x.ndim) for s in (-1, 1)]
    return lambda x: sum(jnp.roll(x, *shift) - x for shift in shifts), x


@family(FLOATS)
def shifted_slices(d: Draw) -> Call:
    taps, n = d.sizes(3e5, 2e7, taps=(3, 150), n=(2000, 1e6))
    return (
        lambda x, w: sum(w[i] * x[i : i + n] for i in range(taps)),
        d.array(n + taps),
        d.array(taps),
    )


@family(FLOATS)
def patches(d: Draw) -> Call:
    k = d.size("window", 2, 7)
    h, w, c = d.sizes(3e4 / k**2, 1e6 / k**2, h=(8, 256), w=(8, 256), c=(1, 32))
    x = d.array(1, c, h, w)
    return lambda x: lax.conv_general_dilated_patches(x, (k, k), (1, 1), "SAME"), x
