"""Small state and many steps."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.experimental.ode import odeint

from suite.layers import (
    dense,
    linear,
    normal,
)
from suite.registry import Program, Rng, Tree, workload


@workload("loops")
def policy_call(rng: Rng) -> Program:
    """One control-loop step: the cost is the call itself."""

    def act(layers: Tree, x: Array) -> Array:
        for p in layers:
            x = jnp.tanh(linear(x, p))
        return x

    return act, ([dense(rng, 24, 64), dense(rng, 64, 64), dense(rng, 64, 8)], normal(rng, 24))


@workload("loops", x64=True)
def ode_gradient(rng: Rng) -> Program:
    """Reverse mode through 20,000 RK4 steps of a predator-prey model."""

    def loss(rates: Array, y: Array) -> Array:
        def slope(y: Array) -> Array:
            return jnp.stack(
                [rates[0] * y[0] - rates[1] * y[0] * y[1], rates[2] * y[0] * y[1] - rates[3] * y[1]]
            )

        def step(y: Array, _: object, h: float = 1e-3) -> Tree:
            a = slope(y)
            b = slope(y + h / 2 * a)
            c = slope(y + h / 2 * b)
            y = y + h / 6 * (a + 2 * b + 2 * c + slope(y + h * c))
            return y, y

        return jnp.mean((lax.scan(step, y, length=20000)[1] - 1) ** 2)

    return jax.value_and_grad(loss), (np.array([1.5, 1.0, 1.0, 3.0]), rng.uniform(0.9, 1.1, 2))


@workload("loops", x64=True)
def kalman_filter(rng: Rng) -> Program:
    def smooth(move: Array, look: Array, readings: Array) -> Array:
        def step(state: Tree, reading: Array) -> Tree:
            mean, cov = move @ state[0], move @ state[1] @ move.T + 0.1 * jnp.eye(6)
            gain = jnp.linalg.solve(look @ cov @ look.T + jnp.eye(3), look @ cov).T
            mean, cov = mean + gain @ (reading - look @ mean), cov - gain @ look @ cov
            return (mean, cov), mean

        return lax.scan(step, (jnp.zeros(6), jnp.eye(6)), readings)[1]

    return smooth, (
        0.95 * np.linalg.qr(rng.standard_normal((6, 6)))[0],
        rng.standard_normal((3, 6)),
        rng.standard_normal((10000, 3)),
    )


@workload("loops", x64=True)
def hmc_logistic(rng: Rng) -> Program:
    def sample(features: Array, labels: Array, seed: Array) -> Array:
        def energy(w: Array) -> Array:
            return jnp.sum(jnp.logaddexp(0, -labels * (features @ w))) + w @ w / 2

        def transition(w: Array, key: Array) -> Tree:
            kick, coin = jax.random.split(key)
            p = jax.random.normal(kick, w.shape)

            def leapfrog(_: object, s: Tree, h: float = 0.02) -> Tree:
                q = s[0] + h / 2 * s[1]
                r = s[1] - h * jax.grad(energy)(q)
                return q + h / 2 * r, r

            q, r = lax.fori_loop(0, 10, leapfrog, (w, p))
            w = jnp.where(
                jnp.log(jax.random.uniform(coin)) < energy(w) + p @ p / 2 - energy(q) - r @ r / 2,
                q,
                w,
            )
            return w, w

        return lax.scan(transition, jnp.zeros(10), jax.random.split(jax.random.key(seed), 500))[1]

    return sample, (rng.standard_normal((200, 10)), rng.choice([-1.0, 1.0], 200), np.int32(7))


@workload("loops")
def gru_sequence(rng: Rng) -> Program:
    def run(inner: Tree, outer: Tree, xs: Array) -> Array:
        def step(h: Array, x: Array) -> Tree:
            (a, b, c), (d, e, f) = jnp.split(linear(x, outer), 3), jnp.split(linear(h, inner), 3)
            keep = jax.nn.sigmoid(b + e)
            h = keep * h + (1 - keep) * jnp.tanh(c + jax.nn.sigmoid(a + d) * f)
            return h, h

        return lax.scan(step, jnp.zeros(32), xs)[1]

    return run, (dense(rng, 32, 96), dense(rng, 16, 96), normal(rng, 10000, 16))


@workload("loops", x64=True)
def robot_dynamics(rng: Rng) -> Program:
    """Accelerations of a seven-link arm from its Lagrangian: thousands of tiny ops, no loop."""

    def joints(q: Array, offsets: Array) -> Array:
        frame, at, points = jnp.eye(3), jnp.zeros(3), []
        for k in range(7):
            c, s = jnp.cos(q[k]), jnp.sin(q[k])
            frame = frame @ jnp.roll(jnp.array([[c, -s, 0], [s, c, 0], [0, 0, 1]]), k % 3, (0, 1))
            at = at + frame @ offsets[k]
            points.append(at)
        return jnp.stack(points)

    def accelerate(q: Array, v: Array, offsets: Array) -> Array:
        def lagrangian(q: Array, v: Array) -> Array:
            at, speed = jax.jvp(lambda q: joints(q, offsets), (q,), (v,))
            return jnp.sum(speed**2) / 2 + v @ v / 20 - 9.81 * at[:, 2].sum()

        momentum = jax.grad(lagrangian, 1)
        force = jax.grad(lagrangian)(q, v) - jax.jvp(lambda q: momentum(q, v), (q,), (v,))[1]
        return jnp.linalg.solve(jax.jacfwd(momentum, 1)(q, v), force)

    return accelerate, (rng.standard_normal(7), rng.standard_normal(7), rng.standard_normal((7, 3)))


@workload("loops", x64=True)
def adaptive_ode(rng: Rng) -> Program:
    def solve(y: Array, times: Array) -> Tree:
        return odeint(
            lambda y, t: jnp.array([y[1], 4 * (1 - y[0] ** 2) * y[1] - y[0]]),
            y,
            times,
            rtol=1e-10,
            atol=1e-10,
        )

    return solve, (np.array([2.0, rng.uniform(-0.1, 0.1)]), np.linspace(0, 200, 400))


@workload("loops")
def viterbi(rng: Rng) -> Program:
    def decode(moves: Array, emissions: Array) -> Tree:
        def forward(score: Array, emission: Array) -> Tree:
            total = score[:, None] + moves
            return total.max(0) + emission, total.argmax(0)

        last, back = lax.scan(forward, jnp.zeros(12), emissions)
        return lax.scan(lambda s, b: (b[s], s), last.argmax(), back, reverse=True)[1]

    return decode, (np.round(normal(rng, 12, 12) * 64), np.round(normal(rng, 20000, 12) * 64))


@workload("loops", x64=True)
def garch_gradient(rng: Rng) -> Program:
    def likelihood(p: Tree, returns: Array) -> Tree:
        def step(variance: Tree, r: Array) -> Tree:
            return p[0] + p[1] * r * r + p[2] * variance, jnp.log(variance) + r * r / variance

        return lax.scan(step, 1.0, returns)[1].sum()

    return jax.value_and_grad(likelihood), (np.array([0.1, 0.1, 0.8]), rng.standard_normal(50000))


@workload("loops", x64=True)
def lqr_rollouts(rng: Rng) -> Program:
    def control(a: Array, b: Array, starts: Array) -> Tree:
        def riccati(p: Tree, _: object) -> Tree:
            gain = jax.scipy.linalg.solve(jnp.eye(2) + b.T @ p @ b, b.T @ p @ a, assume_a="pos")
            return jnp.eye(5) + a.T @ p @ (a - b @ gain), gain

        gains = lax.scan(riccati, jnp.eye(5), length=2000, reverse=True)[1]

        def roll(x: Array) -> Array:
            def step(x: Array, gain: Array) -> Tree:
                return a @ x - b @ jnp.clip(gain @ x, -1, 1) + 0.1, x @ x

            return lax.scan(step, x, gains)[1].sum()

        return jax.vmap(roll)(starts)

    return control, (
        0.3 * rng.standard_normal((5, 5)),
        rng.standard_normal((5, 2)),
        rng.standard_normal((16, 5)),
    )
