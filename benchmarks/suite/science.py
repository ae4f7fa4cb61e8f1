"""Simulation and inference in the natural sciences and engineering."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from suite.layers import normal
from suite.registry import Program, Rng, Tree, workload


@workload("fields")
def molecular_dynamics(rng: Rng) -> Program:
    """Velocity Verlet on a Lennard-Jones crystal, with a list of neighbours."""
    side = 14
    cells = np.indices((side,) * 3).reshape(3, -1).T
    offsets = np.delete(np.indices((3,) * 3).reshape(3, -1).T - 1, 13, 0)
    neighbours = ((cells[:, None] + offsets) % side @ [side**2, side, 1]).astype(np.int32)

    def energy(x: Array, neighbours: Array) -> Array:
        apart = x[:, None] - x[neighbours]
        apart -= 1.1 * side * jnp.round(apart / (1.1 * side))
        near = jnp.sum(apart**2, -1) ** -3
        return 2 * jnp.sum(near**2 - near)

    def simulate(x: Array, v: Array, neighbours: Array) -> Tree:
        def step(_: object, state: Tree) -> Tree:
            v = state[1] - 0.002 * jax.grad(energy)(state[0], neighbours)
            return state[0] + 0.002 * v, v

        return lax.fori_loop(0, 10, step, (x, v))

    x = 1.1 * cells.astype(np.float32) + normal(rng, side**3, 3, scale=0.02)
    return simulate, (x, normal(rng, side**3, 3), neighbours)


@workload("fields")
def quantum_circuit(rng: Rng) -> Program:
    qubits = 15

    def apply(state: Array, gate: Array, wires: tuple[int, ...]) -> Array:
        inputs = tuple(range(len(wires), 2 * len(wires)))
        state = jnp.tensordot(gate.reshape((2,) * 2 * len(wires)), state, (inputs, wires))
        return jnp.moveaxis(state, tuple(range(len(wires))), wires)

    def run(angles: Array) -> Array:
        def layer(state: Array, angles: Array) -> Tree:
            for wire in range(qubits):
                c, s = jnp.cos(angles[wire]), -1j * jnp.sin(angles[wire])
                state = apply(state, jnp.array([[c, s], [s, c]]), (wire,))
            for wire in range(0, qubits - 1, 2):
                state = apply(
                    state, jnp.eye(4, dtype="complex64")[jnp.array([0, 1, 3, 2])], (wire, wire + 1)
                )
            return state, None

        start = jnp.zeros((2,) * qubits, "complex64").at[(0,) * qubits].set(1)
        return jnp.abs(lax.scan(layer, start, angles)[0].ravel()) ** 2

    return run, (normal(rng, 6, qubits),)


@workload("fields")
def sequence_alignment(rng: Rng) -> Program:
    """Smith-Waterman scores of one protein against many."""

    def score(table: Array, query: Array, target: Array) -> Array:
        gaps = 4 * jnp.arange(len(query))

        def row(above: Array, letter: Array) -> Tree:
            diagonal = jnp.pad(above[:-1], (1, 0)) + table[letter, query]
            best = jnp.maximum(jnp.maximum(diagonal, above - 4), 0)
            best = lax.cummax(best + gaps) - gaps
            return best, best.max()

        return lax.scan(row, jnp.zeros_like(gaps), target)[1].max()

    table = rng.integers(-4, 2, (20, 20), dtype=np.int32) + 7 * np.eye(20, dtype=np.int32)
    letters = [rng.integers(0, 20, shape, dtype=np.int32) for shape in (230, (90, 310))]
    return jax.vmap(score, (None, None, 0)), (table, *letters)


@workload("fields", x64=True)
def finite_elements(rng: Rng) -> Program:
    """The internal forces of a neo-Hookean solid on tetrahedra."""
    nodes, elements = 9000, 42000

    def energy(u: Array, mesh: Array, shapes: Array) -> Array:
        f = jnp.eye(3) + jnp.einsum("eai,eaj->eij", u[mesh], shapes)
        volume = jnp.log(jnp.linalg.det(f))
        return jnp.sum((jnp.sum(f * f, (1, 2)) - 3) / 2 - volume + volume**2)

    mesh = (rng.integers(0, nodes, (elements, 1)) + [0, 1, 21, 441]) % nodes
    u, shapes = 0.01 * rng.standard_normal((nodes, 3)), rng.standard_normal((elements, 4, 3))
    return jax.value_and_grad(energy), (u, mesh, shapes)


@workload("fields", x64=True)
def particle_in_cell(rng: Rng) -> Program:
    cells, particles = 256, 60000

    def simulate(x: Array, v: Array) -> Tree:
        def step(_: object, state: Tree) -> Tree:
            x, v = state
            left = jnp.floor(x).astype(int)
            right, share = (left + 1) % cells, x - left
            charge = jnp.zeros(cells).at[left].add(1 - share).at[right].add(share)
            waves = jnp.fft.rfftfreq(cells).at[0].set(1)
            spectrum = (jnp.fft.rfft(charge) / (1j * waves)).at[0].set(0)
            field = jnp.fft.irfft(spectrum) / particles
            v += 0.1 * (field[left] * (1 - share) + field[right] * share)
            return (x + 0.1 * v) % cells, v

        return lax.fori_loop(0, 15, step, (x, v))

    return simulate, (rng.uniform(0, cells, particles), rng.standard_normal(particles))


@workload("fields")
def electromagnetic_waves(rng: Rng) -> Program:
    """Yee's scheme in three dimensions, with the components on the last axis."""

    def curl(f: Array, shift: int) -> Array:
        def slope(component: int, axis: int) -> Array:
            return shift * (f[..., component] - jnp.roll(f[..., component], shift, axis))

        return jnp.stack([slope(i - 1, i - 2) - slope(i - 2, i - 1) for i in range(3)], -1)

    def simulate(e: Array, h: Array, permittivity: Array) -> Tree:
        def step(_: object, state: Tree) -> Tree:
            e = state[0] + 0.3 * curl(state[1], 1) / permittivity[..., None]
            return e, state[1] - 0.3 * curl(e, -1)

        return lax.fori_loop(0, 20, step, (e, h))

    permittivity = rng.uniform(1, 3, (44, 50, 60)).astype(np.float32)
    return simulate, (*normal(rng, 2, 44, 50, 60, 3), permittivity)


@workload("fields", x64=True)
def multigrid(rng: Rng) -> Program:
    def residual(u: Array, f: Array) -> Array:
        p = jnp.pad(u, 1)
        return f - 4 * u + p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2]

    def cycle(u: Array, f: Array) -> Array:
        for _ in range(2):
            u += 0.2 * residual(u, f)
        if len(u) > 4:
            half = len(u) // 2
            coarse = residual(u, f).reshape(half, 2, half, 2).sum((1, 3))
            u += 0.5 * cycle(jnp.zeros_like(coarse), coarse).repeat(2, 0).repeat(2, 1)
        return u + 0.2 * residual(u, f)

    def solve(f: Array) -> Array:
        return lax.fori_loop(0, 8, lambda _, u: cycle(u, f), jnp.zeros_like(f))

    return solve, (rng.standard_normal((384, 384)),)


@workload("fields")
def ising_model(rng: Rng) -> Program:
    def sweep(key: Array, spins: Array) -> Tree:
        colours = jnp.indices(spins.shape).sum(0) % 2

        def update(spins: Array, i: Array) -> Tree:
            around = sum(jnp.roll(spins, by, axis) for by in (-1, 1) for axis in (0, 1))
            chance = jnp.array([1, 1, 1, 0.17, 0.03])[(spins * around + 4) // 2]
            luck = jax.random.uniform(jax.random.fold_in(key, i), spins.shape)
            spins = jnp.where((luck < chance) & (colours == i % 2), -spins, spins)
            return spins, spins.sum()

        return lax.scan(update, spins, jnp.arange(40))

    key = rng.integers(2**32, size=2, dtype=np.uint32)
    return sweep, (key, 2 * rng.integers(0, 2, (200, 200), dtype=np.int8) - 1)


@workload("fields", x64=True)
def spiking_network(rng: Rng) -> Program:
    """Leaky neurons, whose spikes wait in a ring of delays."""
    neurons, delays = 500, 12

    def simulate(weights: Array, delay: Array, drive: Array) -> Tree:
        def step(state: Tree, now: Tree) -> Tree:
            (v, ring), (t, drive) = state, now
            v = 0.95 * v + drive + ring[(t - delay) % delays, jnp.arange(neurons)] @ weights
            spikes = v > 1
            ring = ring.at[t % delays].set(spikes.astype(v.dtype))
            return (jnp.where(spikes, 0, v), ring), spikes.sum()

        start = jnp.zeros(neurons), jnp.zeros((delays, neurons))
        return lax.scan(step, start, (jnp.arange(len(drive)), drive))[1]

    weights, delay = 0.02 * rng.standard_normal((neurons,) * 2), rng.integers(1, delays, neurons)
    return simulate, (weights, delay, rng.uniform(0, 0.15, (300, neurons)))


@workload("fields", x64=True)
def phylogenetic_likelihood(rng: Rng) -> Program:
    """Felsenstein's pruning up a tree, and its gradient in the branches' lengths."""
    leaves, sites = 40, 1500

    def likelihood(lengths: Array, children: Array, letters: Array) -> Array:
        stay = jnp.exp(-lengths)[:, None, None]
        moves = stay * jnp.eye(4) + (1 - stay) / 4

        def join(partial: Array, node: Tree) -> Tree:
            index, (a, b) = node
            both = (partial[a] @ moves[a]) * (partial[b] @ moves[b])
            scale = both.max(-1, keepdims=True)
            return partial.at[index].set(both / scale), jnp.log(scale).sum()

        partial = jnp.pad(jax.nn.one_hot(letters, 4), ((0, leaves - 1), (0, 0), (0, 0)))
        partial, scales = lax.scan(join, partial, (leaves + jnp.arange(leaves - 1), children))
        return scales.sum() + jnp.log(partial[-1].mean(-1)).sum()

    children, letters = (
        np.arange(2 * leaves - 2).reshape(-1, 2),
        rng.integers(0, 4, (leaves, sites)),
    )
    return jax.value_and_grad(likelihood), (rng.uniform(0.1, 1, 2 * leaves - 1), children, letters)
