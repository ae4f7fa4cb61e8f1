"""Trains an MLP with each batch split among the devices, which average their gradients.

python train.py 2              # the devices are threads
mpirun -n 2 python train.py 2  # the devices are ranks
"""

import itertools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import AbstractMesh, AxisType, Mesh, PartitionSpec

import tenon

Layers = list[tuple[Any, Any]]

LEARNING_RATE = 0.1


def cross_entropy(layers: Layers, x: jax.Array, labels: jax.Array) -> jax.Array:
    for weights, bias in layers[:-1]:
        x = jax.nn.relu(x @ weights + bias)
    weights, bias = layers[-1]
    scores = jax.nn.log_softmax(x @ weights + bias)
    return -(scores * jax.nn.one_hot(labels, len(bias))).sum(1).mean()


def make_program(mesh: Mesh | AbstractMesh) -> Callable[..., tuple[Layers, jax.Array]]:
    """One step of gradient descent, which gives the new layers and the old loss."""
    (axis,) = mesh.axis_names
    whole, split = PartitionSpec(), PartitionSpec(axis)

    def mean_loss(layers: Layers, x: jax.Array, labels: jax.Array) -> jax.Array:
        return jax.lax.pmean(cross_entropy(layers, x, labels), axis)

    @jax.shard_map(mesh=mesh, in_specs=(whole, split, split), out_specs=whole)
    def step(layers: Layers, x: jax.Array, labels: jax.Array) -> tuple[Layers, jax.Array]:
        # All devices have the same layers, so JAX sums their gradients over the axis.
        loss, gradients = jax.value_and_grad(mean_loss)(layers, x, labels)
        return jax.tree.map(lambda p, g: p - LEARNING_RATE * g, layers, gradients), loss

    return step


def make_arguments(
    batch: int = 64, widths: Sequence[int] = (32, 64, 10)
) -> tuple[Layers, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    layers = [
        (rng.standard_normal((m, n), np.float32) * (2 / m) ** 0.5, np.zeros(n, np.float32))
        for m, n in itertools.pairwise(widths)
    ]
    x = rng.standard_normal((batch, widths[0]), np.float32)
    return layers, x, x[:, : widths[-1]].argmax(1).astype(np.int32)


def main() -> None:
    rank = tenon.join_ranks()
    mesh = AbstractMesh((int(sys.argv[1]),), ("batch",), (AxisType.Auto,))
    step = tenon.jit(make_program(mesh))
    layers, x, labels = make_arguments()
    for count in range(31):
        layers, loss = step(layers, x, labels)
        if count % 10 == 0 and rank == 0:
            print(f"step {count}: loss {loss:.3f}")


if __name__ == "__main__":
    main()
