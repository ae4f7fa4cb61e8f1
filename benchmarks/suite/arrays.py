"""Stencils, graphs, sorting, FFT and linear algebra."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from suite.layers import (
    dense,
    linear,
    normal,
)
from suite.registry import Program, Rng, Tree, workload


@workload("arrays")
def wave_stencil(rng: Rng) -> Program:
    def propagate(u: Array, speed: Array) -> Array:
        def step(_: object, s: Tree) -> Tree:
            p = jnp.pad(s[1], 1)
            bend = p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * s[1]
            return s[1], 2 * s[1] - s[0] + speed * bend

        return lax.fori_loop(0, 200, step, (u, u))[1]

    return propagate, (normal(rng, 512, 512), rng.uniform(0.1, 0.2, (512, 512)).astype(np.float32))


@workload("arrays")
def nbody_forces(rng: Rng) -> Program:
    def energy(x: Array, mass: Array) -> Array:
        return jnp.sum(mass * mass[:, None] * lax.rsqrt(jnp.sum((x - x[:, None]) ** 2, -1) + 0.01))

    return jax.value_and_grad(energy), (
        normal(rng, 2048, 3),
        rng.uniform(0.5, 1, 2048).astype(np.float32),
    )


@workload("arrays")
def graph_attention(rng: Rng) -> Program:
    nodes, edges = 20000, 200000

    def layer(p: Tree, x: Array, source: Array, target: Array) -> Array:
        h = linear(x, p)
        score = jnp.sum(h[source] * h[target], -1) / 8
        weight = jnp.exp(score - jax.ops.segment_max(score, target, nodes)[target])
        weight /= jax.ops.segment_sum(weight, target, nodes)[target]
        return jax.nn.relu(jax.ops.segment_sum(weight[:, None] * h[source], target, nodes))

    return layer, (
        dense(rng, 64, 64),
        normal(rng, nodes, 64),
        *rng.integers(0, nodes, (2, edges), dtype=np.int32),
    )


@workload("arrays")
def nucleus_filter(rng: Rng) -> Program:
    def keep(logits: Array) -> Tree:
        order = jnp.argsort(-logits)
        mass = jnp.cumsum(jax.nn.softmax(jnp.take_along_axis(logits, order, -1)), -1)
        return order, mass, lax.top_k(logits, 40)

    return keep, (normal(rng, 8, 50000, scale=3),)


@workload("arrays")
def spectral_flow(rng: Rng) -> Program:
    def evolve(vorticity: Array) -> Array:
        kx, ky = jnp.fft.fftfreq(256, 1 / 256)[:, None], jnp.fft.rfftfreq(256, 1 / 256)
        k2 = jnp.maximum(kx**2 + ky**2, 1)

        def step(_: object, w: Array) -> Tree:
            u, v, wx, wy = (
                jnp.fft.irfft2(1j * k * f)
                for k, f in [(ky, w / k2), (-kx, w / k2), (kx, w), (ky, w)]
            )
            return (w - 1e-3 * jnp.fft.rfft2(u * wx + v * wy)) * jnp.exp(-1e-6 * k2)

        return jnp.fft.irfft2(lax.fori_loop(0, 20, step, jnp.fft.rfft2(vorticity)))

    return evolve, (normal(rng, 256, 256),)


@workload("arrays", x64=True)
def gaussian_process(rng: Rng) -> Program:
    def evidence(lengths: Array, x: Array, y: Array) -> Array:
        z = x / lengths
        factor = jnp.linalg.cholesky(
            jnp.exp(-jnp.sum((z - z[:, None]) ** 2, -1) / 2) + 0.1 * jnp.eye(len(y))
        )
        return (
            y @ jax.scipy.linalg.cho_solve((factor, True), y) / 2 + jnp.log(jnp.diag(factor)).sum()
        )

    return jax.value_and_grad(evidence), (
        np.ones(4),
        rng.standard_normal((768, 4)),
        rng.standard_normal(768),
    )


@workload("arrays")
def monte_carlo_option(rng: Rng) -> Program:
    def price(spot: Array, volatility: Array, seed: Array) -> Array:
        shocks = jax.random.normal(jax.random.key(seed), (32768, 64))
        paths = spot * jnp.exp(jnp.cumsum(volatility / 8 * shocks - volatility**2 / 128, 1))
        return jnp.maximum(paths.mean(1) - 100, 0).mean()

    return jax.value_and_grad(price, (0, 1)), (
        np.float32(100),
        np.float32(rng.uniform(0.15, 0.25)),
        np.int32(3),
    )


@workload("arrays")
def lattice_boltzmann(rng: Rng) -> Program:
    moves = np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)])
    weights = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4, np.float32)[:, None, None]

    def flow(f: Array) -> Tree:
        def step(_: object, f: Array) -> Tree:
            density = f.sum(0)
            u = jnp.einsum("qd,qxy->dxy", moves.astype(np.float32), f) / density
            along = 3 * jnp.einsum("qd,dxy->qxy", moves.astype(np.float32), u)
            f += 1.2 * (weights * density * (1 + along + along**2 / 2 - 1.5 * (u * u).sum(0)) - f)
            return jnp.stack([jnp.roll(f[q], m, (0, 1)) for q, m in enumerate(moves)])

        return lax.fori_loop(0, 40, step, f)

    return flow, (weights * (1 + normal(rng, 9, 300, 100, scale=0.1)),)


@workload("arrays", x64=True)
def sparse_cg(rng: Rng) -> Program:
    rows, cols = rng.integers(0, 30000, (2, 150000), dtype=np.int32)

    def solve(values: Array, rows: Array, cols: Array, b: Array) -> Tree:
        def apply(x: Array) -> Tree:
            return 12 * x + jnp.zeros_like(x).at[rows].add(values * x[cols]).at[cols].add(
                values * x[rows]
            )

        return jax.scipy.sparse.linalg.cg(apply, b, tol=1e-12, maxiter=25)[0]

    return solve, (rng.uniform(-1, 1, 150000), rows, cols, rng.standard_normal(30000))


@workload("arrays")
def kmeans(rng: Rng) -> Program:
    def cluster(points: Array, centres: Array) -> Tree:
        def step(_: object, centres: Array) -> Tree:
            nearest = jnp.sum((points[:, None] - centres) ** 2, -1).argmin(1)
            return (
                jnp.zeros_like(centres).at[nearest].add(points)
                / jnp.maximum(jnp.bincount(nearest, length=50), 1)[:, None]
            )

        return lax.fori_loop(0, 5, step, centres)

    centres = normal(rng, 50, 10, scale=4)
    return cluster, (centres[rng.integers(0, 50, 40000)] + normal(rng, 40000, 10), centres)


@workload("arrays")
def selective_scan(rng: Rng) -> Program:
    def mix(decay: Array, x: Array) -> Tree:
        return lax.associative_scan(
            lambda a, b: (a[0] * b[0], b[0] * a[1] + b[1]), (jnp.exp(-jax.nn.softplus(decay)), x)
        )[1].sum(-1)

    return mix, (normal(rng, 1000, 128, 16), normal(rng, 1000, 128, 16))


@workload("arrays")
def mel_spectrogram(rng: Rng) -> Program:
    def mel(audio: Array, bank: Array) -> Tree:
        frames = audio[jnp.arange(3000)[:, None] * 160 + jnp.arange(400)] * jnp.hanning(400)
        power = jnp.log10(jnp.maximum(jnp.abs(jnp.fft.rfft(frames)) ** 2 @ bank, 1e-10))
        return power - jnp.median(power, 0)

    return mel, (normal(rng, 480400), np.abs(normal(rng, 201, 80)))


@workload("arrays")
def shallow_water(rng: Rng) -> Program:
    """Depth and two momenta lie side by side on the last axis, on a periodic grid."""

    def simulate(state: Tree) -> Tree:
        def step(_: object, q: Array) -> Tree:
            h, u, v = q[..., 0], q[..., 1], q[..., 2]

            def slope(f: Array, axis: int) -> Array:
                return jnp.roll(f, -1, axis) - jnp.roll(f, 1, axis)

            return q - 0.05 * jnp.stack(
                [slope(u, 0) + slope(v, 1), slope(h, 0) - 0.1 * v, slope(h, 1) + 0.1 * u], -1
            )

        return lax.fori_loop(0, 40, step, state)

    return simulate, (normal(rng, 400, 450, 3),)
