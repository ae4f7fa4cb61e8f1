"""Updates of all the leaves of a model."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree

from suite.registry import Tree
from sweep.draw import FLOATS, Call, Draw, family


def model(d: Draw, most: int = 100) -> Tree:
    """Matrices and their biases, in up to four shapes."""
    layers, widest = d.sizes(500, 5000, layers=(1, most // 2), widest=(8, 700))
    widths = [max(n, widest // 8) for n in d.lengths(3, widest)] + [widest]
    shapes = [(widths[i % 4], widths[(i + 1) % 4]) for i in range(layers)]
    return [{"w": d.array(*shape), "b": d.array(shape[1])} for shape in shapes]


@family(FLOATS)
def adam(d: Draw) -> Call:
    def update(p: Tree, g: Array, m: Array, v: Array) -> Tree:
        m, v = 0.9 * m + 0.1 * g, 0.99 * v + 0.01 * g * g
        return p - 0.01 * m / (jnp.sqrt(v) + 1e-3), m, v

    trees = [model(d, 60) for _ in range(4)]
    return lambda *trees: jax.tree.map(update, *trees), *trees[:3], jax.tree.map(abs, trees[3])


@family("f32 f64 bf16")
def clip_by_global_norm(d: Draw) -> Call:
    def clip(tree: Tree) -> Tree:
        norm = jnp.sqrt(sum(jnp.sum(g * g) for g in jax.tree.leaves(tree)))
        return jax.tree.map(lambda g: g / jnp.maximum(norm, 1), tree)

    return clip, model(d)


@family(FLOATS)
def average_models(d: Draw) -> Call:
    trees = model(d, 300), model(d, 300)
    return lambda *trees: jax.tree.map(lambda a, b: a + (b - a) / 64, *trees), *trees


@family(FLOATS)
def skip_if_not_finite(d: Draw) -> Call:
    def update(params: Tree, grads: Tree) -> Tree:
        is_finite = jnp.stack([jnp.isfinite(g).all() for g in jax.tree.leaves(grads)]).all()
        return jax.tree.map(lambda p, g: jnp.where(is_finite, p - g / 8, p), params, grads)

    return update, model(d), model(d)


@family(FLOATS)
def flat_update(d: Draw) -> Call:
    def update(params: Tree, grads: Tree) -> Tree:
        flat, unravel = ravel_pytree(params)
        step = ravel_pytree(grads)[0]
        return unravel(flat - step / jnp.abs(step).max())

    return update, model(d), model(d)
