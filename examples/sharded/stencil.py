"""Lets heat spread over a plate, of which each device holds a band of rows.

python stencil.py 2              # the devices are threads
mpirun -n 2 python stencil.py 2  # the devices are ranks
"""

import sys
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AbstractMesh, AxisType, Mesh, PartitionSpec

import tenon

STEPS = 50


def make_program(mesh: Mesh | AbstractMesh) -> Callable[[jax.Array], jax.Array]:
    """The plate after some steps of the five-point stencil, with zeros all around it."""
    (axis,) = mesh.axis_names
    down = [(device, device + 1) for device in range(mesh.size - 1)]
    up = [(target, source) for source, target in down]

    def step(_: int, band: jax.Array) -> jax.Array:
        # A device that is sent nothing receives zeros.
        above = jax.lax.ppermute(band[-1:], axis, down)
        below = jax.lax.ppermute(band[:1], axis, up)
        u = jnp.pad(jnp.concatenate([above, band, below]), ((0, 0), (1, 1)))
        return 0.2 * (band + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])

    @jax.shard_map(mesh=mesh, in_specs=PartitionSpec(axis), out_specs=PartitionSpec(axis))
    def diffuse(band: jax.Array) -> jax.Array:
        return jax.lax.fori_loop(0, STEPS, step, band)

    return diffuse


def make_arguments() -> tuple[np.ndarray]:
    return (np.random.default_rng(0).random((64, 48), np.float32),)


def main() -> None:
    rank = tenon.join_ranks()
    mesh = AbstractMesh((int(sys.argv[1]),), ("rows",), (AxisType.Auto,))
    diffuse = tenon.jit(make_program(mesh))
    (plate,) = make_arguments()
    heat = diffuse(plate).sum()
    if rank == 0:
        print(f"{heat / plate.sum():.1%} of the heat is left")


if __name__ == "__main__":
    main()
