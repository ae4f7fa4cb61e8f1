"""Reductions, normalisations and cumulative ops."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax, nn

from suite.registry import Function, Tree
from sweep.draw import FIELDS, FLOATS, NUMBERS, ORDERED, WIDE, Call, Draw, family


def along_an_axis(d: Draw, f: Function, x: np.ndarray) -> Call:
    axis = d.axis(x)
    return lambda x: f(x, axis=axis), x


@family(NUMBERS + " bool")
def sum_an_axis(d: Draw) -> Call:
    return along_an_axis(d, jnp.sum, d.tensor(1, 2, 3))


@family(NUMBERS)
def mean_of_several_axes(d: Draw) -> Call:
    x = d.tensor(3, 4, 5)
    axes = d.pick("axes", (0, 1), (0, 2), (1, 2), (0, -1), (-2, -1), tuple(range(x.ndim - 1)))
    return lambda x: x.mean(axes), x


@family(ORDERED)
def extreme(d: Draw) -> Call:
    return along_an_axis(d, d.function(jnp, "max min ptp"), d.tensor(1, 2, 3))


@family("bool")
def any_or_all(d: Draw) -> Call:
    f = d.function(jnp, "any all count_nonzero")
    return along_an_axis(d, f, d.mask(0.999 if f is jnp.all else 0.001, *d.shape(1, 2, 3, low=5e5)))


@family(ORDERED)
def argmax(d: Draw) -> Call:
    return along_an_axis(d, d.function(jnp, "argmax argmin"), d.tensor(1, 2, 3))


@family(FLOATS + " c64")
def spread(d: Draw) -> Call:
    return along_an_axis(d, d.function(jnp, "var std"), d.tensor(1, 2, 3))


@family(FLOATS)
def skipping_nans(d: Draw) -> Call:
    x = d.tensor(1, 2, 3, high=1e6)
    x[d.mask(0.05, *x.shape)] = np.nan
    return along_an_axis(d, d.function(jnp, "nansum nanmean nanmax nanstd nanargmax"), x)


@family(FLOATS + " c64")
def unit_vectors(d: Draw) -> Call:
    x = d.tensor(2, 3)
    axis, order = d.axis(x), d.pick("order", 1, 2, np.inf)
    return lambda x: x / jnp.linalg.norm(x, order, axis, keepdims=True), x


@family(FLOATS)
def softmax(d: Draw) -> Call:
    x = d.normal(*d.shape(2, 3), scale=d.size("scale", 1, 60))
    return along_an_axis(d, d.function(nn, "softmax log_softmax logsumexp"), x)


@family(FLOATS)
def cross_entropy_gradient(d: Draw) -> Call:
    n, classes = d.sizes(6e4, 4e6, n=(2, 2e5), classes=(2, 1e5))
    f = jax.value_and_grad(lambda x, y: -nn.log_softmax(x)[jnp.arange(n), y].mean())
    return f, d.normal(n, classes, scale=d.size("scale", 1, 20)), d.indices(classes, n)


@family(FLOATS)
def layer_norm(d: Draw) -> Call:
    rows, features = d.sizes(1e5, 4e6, rows=(1, 2e5), features=(16, 1e5))
    return lambda x, scale: nn.standardize(x) * scale, d.array(rows, features), d.array(features)


@family(FLOATS)
def batch_norm_gradient(d: Draw) -> Call:
    shape = d.sizes(1e5, 1e6, batch=(16, 256), pixels=(1, 1e4), features=(2, 2048))

    def loss(x: Array, scale: Array, bias: Array, g: Array) -> Tree:
        return jnp.sum((nn.standardize(x, (0, 1)) * scale + bias) * g)

    x, g = d.array(2, *shape)
    return jax.grad(loss, (0, 1, 2)), x, *d.array(2, shape[-1]), g


@family(NUMBERS)
def cumsum(d: Draw) -> Call:
    return along_an_axis(d, jnp.cumsum, d.tensor(1, 2, 3, low=1e4, high=1e6))


@family(WIDE)
def other_cumulative(d: Draw) -> Call:
    x = d.uniform(0.99, 1.01, *d.shape(1, 2, 3, low=1e4, high=3e5))
    f, axis = d.function(lax, "cummax cummin cumprod cumlogsumexp"), d.axis(x)
    reverse = d.pick("reverse", False, True)
    return lambda x: f(x, axis, reverse), x


@family(FIELDS)
def associative_scan(d: Draw) -> Call:
    x = d.tensor(1, 2, low=5e3, high=3e5)
    axis = d.axis(x)

    def recur(decay: Array, x: Array) -> Tree:
        step = lambda a, b: (a[0] * b[0], a[1] * b[0] + b[1])  # noqa: E731
        return lax.associative_scan(step, (decay, x), axis=axis)[1]

    return recur, d.uniform(0.5, 1, *x.shape), x
