"""Factorisations and solvers, on well-conditioned matrices. Results are the unique ones."""

import jax.numpy as jnp
import jax.scipy.linalg as sla
import numpy as np
from jax import Array, lax

from suite.registry import Tree
from sweep.draw import FIELDS, WIDE, Call, Draw, family


def squares(d: Draw, batch: int, n: int) -> np.ndarray:
    return d.normal(batch, n, n, scale=0.3 * n**-0.5) + 2 * np.eye(n, dtype=d.dtype)


def large(d: Draw, most: int = 700) -> np.ndarray:
    return squares(d, 1, d.size("n", 24, most // 2 if d.dtype == np.complex64 else most))[0]


def many(d: Draw, work: float = 3e6) -> np.ndarray:
    n = d.size("n", 2, 48)
    most = min(2e4, work // (n**3 + 100))
    return squares(d, d.size("batch", max(2, most // 100), max(2, most)), n)


def either(d: Draw, most: int, work: float) -> np.ndarray:
    return large(d, most) if d.pick("form", "large", "many") == "large" else many(d, work)


def hermitian(a: np.ndarray) -> np.ndarray:
    return (a + a.conj().swapaxes(-1, -2)) / 2


@family(FIELDS)
def solve(d: Draw) -> Call:
    a = large(d)
    return jnp.linalg.solve, a, d.array(len(a), d.size("columns", 1, 256))


@family(FIELDS)
def solve_many(d: Draw) -> Call:
    a = many(d)
    return jnp.linalg.solve, a, d.array(*a.shape[:2], d.size("columns", 1, 8))


@family(FIELDS)
def cholesky(d: Draw) -> Call:
    return jnp.linalg.cholesky, hermitian(large(d, 1000))


@family(FIELDS)
def cholesky_many(d: Draw) -> Call:
    return jnp.linalg.cholesky, hermitian(many(d))


@family(FIELDS)
def triangular_solve(d: Draw) -> Call:
    a, lower = either(d, 1000, 3e6), d.pick("lower", False, True)
    b = d.array(*a.shape[:-1], d.size("columns", 1, 256 if a.ndim == 2 else 16))
    return lambda a, b: sla.solve_triangular(a, b, lower=lower), a, b


@family(FIELDS)
def inverse_or_determinant(d: Draw) -> Call:
    return d.function(jnp.linalg, "inv slogdet"), either(d, 500, 3e6)


@family(FIELDS)
def qr(d: Draw) -> Call:
    batch, m, n = d.sizes(3e3, 2e5, batch=(1, 1000), m=(2, 5000), n=(2, 256))

    def factors(a: Array) -> Tree:
        q, r = jnp.linalg.qr(a)
        return q @ r, jnp.abs(r)

    return factors, d.normal(batch, m, n)


@family(FIELDS)
def eigh(d: Draw) -> Call:
    def rebuilt(a: Array) -> Tree:
        values, vectors = jnp.linalg.eigh(a)
        return values, vectors * values[..., None, :] @ vectors.conj().mT

    return rebuilt, hermitian(either(d, 256, 2e5))


@family(FIELDS)
def svd(d: Draw) -> Call:
    batch, m, n = d.sizes(300, 3e4, batch=(1, 500), m=(2, 1000), n=(2, 128))

    def rebuilt(a: Array) -> Tree:
        u, s, vh = jnp.linalg.svd(a, full_matrices=False)
        return s, u * s[..., None, :] @ vh

    return rebuilt, d.normal(batch, m, n)


@family(FIELDS)
def matrix_exponential(d: Draw) -> Call:
    return sla.expm, large(d, 200)


@family(WIDE)
def tridiagonal_solve(d: Draw) -> Call:
    batch, n, columns = d.sizes(9e3, 6e5, batch=(1, 1000), n=(8, 1e5), columns=(1, 32))
    below, above = d.uniform(-1, 1, batch, n), d.uniform(-1, 1, batch, n)
    below[:, 0] = above[:, -1] = 0
    diagonal, b = d.uniform(3, 4, batch, n), d.array(batch, n, columns)
    return lax.linalg.tridiagonal_solve, below, diagonal, above, b
