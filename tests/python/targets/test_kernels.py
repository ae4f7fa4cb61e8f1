"""Values out of each kernel emitter, at sizes on both sides of vector, task and split bounds."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon

SHAPES = [(1, 1), (3, 2), (5, 9), (2, 67), (131, 3), (37, 128), (301, 515)]


def check(function, *arguments):
    """Optimised and plain code agree with JAX, and two threads with one bit for bit."""
    jitted = jax.jit(lambda *xs: jax.tree.leaves(function(*xs)), keep_unused=True)
    text = jitted.lower(*arguments).as_text()

    def run(**options):
        results = tenon.compile(text, **options)(*arguments)
        return results if isinstance(results, tuple) else (results,)

    serial = run(threads=1)
    for one, two in zip(serial, run(threads=2), strict=True):
        np.testing.assert_array_equal(one, two)
    for results in serial, run(optimize=False):
        for got, want in zip(results, map(np.asarray, jitted(*arguments)), strict=True):
            assert got.dtype == want.dtype
            if want.dtype.kind in "iub":
                np.testing.assert_array_equal(got, want)
            else:
                scale = np.abs(want[np.isfinite(want)]).max(initial=0)
                np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4 * scale)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def integers(low, high, *shape):
    return np.random.default_rng(1).integers(low, high, shape, dtype=np.int32)


def views(x):
    return x.T * 2, x[::-1, ::-1] + x, x[:, ::2] - 1, x[:, ::7] * 3, x.T.reshape(x.shape) + x


def edges(x):
    padded = jnp.pad(x, ((1, 2), (3, 1)), constant_values=5)
    stencil = padded[:-3, 3:-1] + padded[3:, 3:-1] + padded[1:-2, :-4] + padded[1:-2, 4:]
    spread = lax.pad(x, 1.0, ((0, 1, 1), (-1, 2, 2)))
    return (
        stencil,
        spread,
        jnp.concatenate([x, x * 2, x[:, :1]], 1),
        jnp.roll(x, (1, 2), (0, 1)) + x,
    )


def reductions(x):
    positive = (x > 0).astype(jnp.int32)
    sums = x.sum(0), x.sum(1), (x * x).sum(), positive.sum(1)
    return sums, x.max(0), x.min(1), (x > 2).any(1), x.argmax(0), x.argmin(1)


def rows(x):
    centred = x - x.mean(1, keepdims=True)
    norm = centred * lax.rsqrt((centred * centred).mean(1, keepdims=True) + 1e-3)
    return jax.nn.softmax(x), norm, jax.nn.log_softmax(x, 0)


def scans(x):
    return x.cumsum(0), jnp.exp(x.cumsum(1) / 50), lax.cummax(x, 1, True), lax.cummin(x, 0, True)


def sorts(x):
    return jnp.sort(x, 0), jnp.argsort(jnp.round(x), 1)


def windows(x):
    def pool(x):
        return lax.reduce_window(x, -jnp.inf, lax.max, (3, 2), (2, 1), "SAME")

    dilated = lax.reduce_window(x, 0.0, lax.add, (2, 5), (1, 3), ((1, 1), (4, 4)), (2, 1), (1, 2))
    return pool(x), jax.grad(lambda x: (pool(x) ** 2).sum())(x), dilated


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("function", [views, edges, reductions, rows, scans, sorts, windows])
def test_matrix_functions(function, shape):
    check(function, normal(*shape))


@pytest.mark.parametrize("shape", [(100003,), (1031, 257), (7, 211, 97), (16, 32, 32, 24)], ids=str)
def test_split_reductions(shape):
    leading = tuple(range(max(1, len(shape) - 1)))
    check(
        lambda x, n: (x.sum(leading), x.max(), n.sum(leading)),
        normal(*shape),
        integers(0, 9, *shape),
    )


@pytest.mark.parametrize("width", [1, 3, 40, 64])
def test_gather_clamps_and_scatter_drops(width):
    def function(table, updates, at):
        added = table.at[at].add(updates, mode="drop")
        return table.at[at].get(mode="clip") * updates, added, table[:, 0].at[at].max(updates[:, 0])

    check(function, normal(50, width), normal(3000, width, seed=1), integers(0, 70, 3000))


def test_batched_gather_and_scatter():
    def function(x, at):
        return jnp.take_along_axis(x, at, 1), jax.vmap(lambda r, i: r.at[i].add(1.0))(x, at)

    check(function, normal(19, 23), integers(0, 23, 19, 11))


@pytest.mark.parametrize("start", [0, 4, 1000])
def test_dynamic_slices_clamp(start):
    def function(x, i):
        window = lax.dynamic_slice(x, (i, i), (3, 17))
        return window, lax.dynamic_update_slice(x * 2, window + 1, (i + 1, i))

    check(function, normal(9, 40), np.int32(start))


def test_update_that_reads_its_target():
    check(lambda x: (x * 3).at[2:].set((x * 3)[:-2]), normal(40, 33))


@pytest.mark.parametrize("size", [1, 3, 9, 10, 300])
def test_control_flow(size):
    def function(x, y, n):
        def step(state, i):
            a, b = state
            a = lax.cond(i % 2 == 0, lambda: a + b, lambda: a * 0.5)
            b = lax.switch(i - 1, [jnp.sin, jnp.negative, lambda v: v[::-1]], b)
            return (b, a), a.sum() * b

        final, history = lax.scan(step, (x, y), jnp.arange(6))
        return final, history, lax.fori_loop(0, n, lambda i, s: (s[1], s[0] + s[1] * i), (x, y))

    check(function, normal(size), normal(size, seed=1), np.int32(5))


@pytest.mark.parametrize("reverse", [False, True])
def test_scans_with_any_reducer(reverse):
    x = normal(5, 19)
    check(
        lambda x: (lax.cumlogsumexp(x, 1, reverse), lax.cumprod(lax.complex(x, x), 0, reverse)), x
    )

    # This reducer is not commutative, and XLA reorders its terms.
    def first_nonzero(x):
        padding = ((0, 0), (0, 18) if reverse else (18, 0))
        return lax.reduce_window(
            x, 0.0, lambda a, b: jnp.where(a != 0, a, b), (1, 19), (1, 1), padding
        )

    expected = x if reverse else np.broadcast_to(x[:, :1], x.shape)
    np.testing.assert_array_equal(tenon.jit(first_nonzero)(x), expected)


def test_short_inner_axis():
    def energy(x):
        return lax.rsqrt(((x - x[:, None]) ** 2).sum(-1) + 0.1).sum()

    check(jax.value_and_grad(energy), normal(300, 3))


def test_random_bits():
    check(lambda seed: jax.random.bits(jax.random.key(seed), (37, 11)), np.int32(3))


def test_long_sum_stays_accurate():
    total = tenon.jit(jnp.sum)(np.full(1 << 24, 0.1, np.float32))
    np.testing.assert_allclose(total, float(np.float32(0.1)) * (1 << 24), rtol=2e-5)


def random_view(rng, x):
    axis = int(rng.integers(x.ndim))
    match int(rng.integers(7)):
        case 0:
            return x.transpose(rng.permutation(x.ndim))
        case 1:
            size = int(rng.choice([d for d in range(1, x.size + 1) if x.size % d == 0]))
            return x.reshape(size, -1) if rng.integers(2) else x.reshape(-1, 1, size)
        case 2:
            return jnp.flip(x, axis)
        case 3:
            start, stride = int(rng.integers(x.shape[axis])) // 2, int(rng.integers(1, 4))
            return lax.slice_in_dim(x, start, None, stride, axis)
        case 4:
            config = [
                tuple(map(int, rng.integers(0, 3, 3))) if d == axis else (0, 0, 0)
                for d in range(x.ndim)
            ]
            return lax.pad(x, 7, config)
        case 5:
            return jnp.concatenate([x, x + lax.broadcasted_iota(jnp.int32, x.shape, axis)], axis)
        case _:
            return x - x.max(axis, keepdims=True)


@pytest.mark.parametrize("seed", range(40))
def test_random_chains_of_views(seed):
    def function(x):
        rng = np.random.default_rng(seed)
        for _ in range(6):
            x = random_view(rng, x) * 3 + 1
        return x

    check(function, integers(-99, 99, *np.random.default_rng(seed).choice([2, 3, 8, 12, 20], 3)))


@pytest.mark.parametrize("shape", [(1, 67, 17), (3, 131, 70), (2, 700, 333)], ids=str)
def test_transposed_accesses_with_partial_tiles(shape):
    x = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    y = 3 * x.swapaxes(1, 2).copy()
    np.testing.assert_array_equal(tenon.jit(lambda x, y: x.swapaxes(1, 2) + y)(x, y), y // 3 * 4)
