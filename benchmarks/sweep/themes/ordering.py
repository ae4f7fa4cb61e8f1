"""Sorting, selection and search."""

import jax.numpy as jnp
import numpy as np
from jax import lax

from sweep.draw import ORDERED, WIDE, Call, Draw, family

LIMITS = {"low": 1e3, "high": 1e5}


@family(ORDERED)
def sort(d: Draw) -> Call:
    x = d.tensor(1, 2, 3, **LIMITS)
    axis = d.axis(x)
    x = np.sort(x, axis) if d.pick("sorted", False, False, True) else x
    return lambda x: jnp.sort(x, axis), x


@family(ORDERED)
def argsort(d: Draw) -> Call:
    x = d.tensor(1, 2, 3, **LIMITS)
    axis, descending = d.axis(x), d.pick("descending", False, True)
    return lambda x: jnp.argsort(x, axis, descending=descending), x


@family("i32 f32 i8")
def lexsort(d: Draw) -> Call:
    n = d.size("n", 500, 5e4)
    return jnp.lexsort, [d.array(n) for _ in range(d.size("keys", 2, 5))]


@family(ORDERED)
def top_k(d: Draw) -> Call:
    rows, n = d.sizes(1e4, 1e6 if d.dtype == np.float32 else 1e5, rows=(1, 2e4), n=(4, 1e6))
    k = d.size("k", 1, min(n, 2000))
    return lambda x: lax.top_k(x, k), d.array(rows, n)


@family(WIDE)
def quantile(d: Draw) -> Call:
    x = d.tensor(1, 2, 3, **LIMITS)
    axis, q = d.axis(x), d.pick("q", 0.5, 0.75)
    return lambda x: jnp.quantile(x, q, axis), x


@family(ORDERED)
def searchsorted(d: Draw) -> Call:
    method = d.pick("method", "scan", "scan_unrolled", "sort", "compare_all")
    most = 1e7 if method == "compare_all" else 1e10
    n, queries = d.sizes(1e5, most, n=(4, 5e4 if method == "sort" else 1e6), queries=(300, 1e5))
    table = np.sort(d.array(n).astype(float)).astype(d.dtype)
    return lambda a, v: jnp.searchsorted(a, v, method=method), table, d.array(queries)


@family("i32 f32 i8")
def unique(d: Draw) -> Call:
    n = d.size("n", 500, 1e5)
    size = d.size("size", 4, n)
    x = d.indices(size, n).astype(d.dtype)
    return lambda x: jnp.unique(x, size=size, return_inverse=True, return_counts=True), x


@family("i32")
def membership(d: Draw) -> Call:
    n, members = d.sizes(1e5, 2e7, n=(100, 1e6), members=(2, 1e4))
    return jnp.isin, d.indices(4 * members, n), d.indices(4 * members, members)
