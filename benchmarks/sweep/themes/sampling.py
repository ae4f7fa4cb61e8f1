"""Random numbers, which must be XLA's."""

import jax
import jax.numpy as jnp
from jax import random

from sweep.draw import FLOATS, WIDE, Call, Draw, family


@family("i32 i8 u8")
def integers(d: Draw) -> Call:
    shape, limit = d.shape(1, 2, 3, low=5e3, high=5e5), d.size("limit", 2, 127)
    return lambda key: random.randint(key, shape, 0, limit, d.dtype), d.key()


@family(FLOATS, sampler=True)
def continuous(d: Draw) -> Call:
    f = d.function(random, "uniform normal normal exponential gumbel laplace logistic")
    shape = d.shape(1, 2, 3, low=5e3, high=1e6)
    return lambda key: f(key, shape, d.dtype), d.key()


@family(FLOATS, sampler=True)
def dropout(d: Draw) -> Call:
    x = d.tensor(2, 3, low=1e4, high=1e6)
    return lambda key, x: jnp.where(random.bernoulli(key, 0.9, x.shape), x / 0.9, 0), d.key(), x


@family(WIDE, sampler=True)
def categorical(d: Draw) -> Call:
    rows, classes = d.sizes(5e3, 1e6, rows=(1, 1e5), classes=(2, 1e5))
    return random.categorical, d.key(), d.array(rows, classes)


@family("f32 i32")
def shuffle(d: Draw) -> Call:
    return random.permutation, d.key(), d.array(d.size("n", 300, 5e4), d.size("width", 1, 32))


@family(WIDE, sampler=True)
def by_rejection(d: Draw) -> Call:
    f, n = d.function(random, "gamma poisson chisquare"), d.size("n", 200, 10_000)
    return f, d.key(), d.uniform(0.2, d.size("largest", 1, 100), n)


@family(WIDE, sampler=True)
def a_key_for_each(d: Draw) -> Call:
    keys, n = d.sizes(3e3, 3e5, keys=(4, 1e5), n=(1, 1e4))
    each = jax.vmap(lambda key: random.normal(key, (n,), d.dtype))
    return lambda key: each(random.split(key, keys)), d.key()
