"""Statistics, decisions, and machine learning without deep networks."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from suite.layers import normal
from suite.registry import Function, Program, Rng, Tree, workload


@workload("fields")
def boosted_trees(rng: Rng) -> Program:
    trees, depth, features = 120, 6, 30

    def predict(feature: Array, threshold: Array, leaf: Array, x: Array) -> Array:
        def descend(_: object, node: Array) -> Array:
            return 2 * node + 1 + (x[feature[node]] > threshold[node])

        return leaf[lax.fori_loop(0, depth, descend, 0) - len(feature)]

    def forest(model: Tree, xs: Array) -> Array:
        each: Function = jax.vmap(predict, (0, 0, 0, None))
        return jax.vmap(lambda x: jax.nn.sigmoid(each(*model, x).sum()))(xs)

    feature = rng.integers(0, features, (trees, 2**depth - 1), dtype=np.int32)
    model = feature, normal(rng, *feature.shape), normal(rng, trees, 2**depth, scale=0.1)
    return forest, (model, normal(rng, 3000, features))


@workload("fields", x64=True)
def savings_policy(rng: Rng) -> Program:
    """Iterates a household's value function until it settles."""

    def solve(wealth: Array, income: Array, moves: Array) -> Tree:
        spent = 1.01 * wealth[:, None, None] + income[:, None] - wealth
        utility = jnp.where(spent > 0, -(spent**-1.5) / 1.5, -jnp.inf)

        def improve(state: Tree) -> Tree:
            value = (utility + 0.9 * moves @ state[0].T).max(-1)
            return value, jnp.abs(value - state[0]).max()

        start = jnp.zeros(utility.shape[:2]), jnp.inf
        value = lax.while_loop(lambda state: state[1] > 1e-3, improve, start)[0]
        return value, (utility + 0.9 * moves @ value.T).argmax(-1)

    return solve, (np.linspace(0, 5, 150), rng.uniform(0.5, 2, 15), rng.dirichlet(np.ones(15), 15))


@workload("fields")
def gaussian_mixture(rng: Rng) -> Program:
    def fit(x: Array, means: Array) -> Tree:
        def step(_: object, model: Tree) -> Tree:
            weights, means, spreads = model
            density = jax.vmap(jax.scipy.stats.multivariate_normal.logpdf, (None, 0, 0))
            shares = jax.nn.softmax(density(x, means, spreads) + jnp.log(weights)[:, None], 0)
            counts = shares.sum(1)
            means = shares @ x / counts[:, None]
            apart = x - means[:, None]
            spreads = jnp.einsum("kn,kni,knj->kij", shares, apart, apart) / counts[:, None, None]
            return counts / len(x), means, spreads + 1e-3 * jnp.eye(x.shape[1])

        start = jnp.ones(len(means)), means, jnp.tile(jnp.eye(x.shape[1]), (len(means), 1, 1))
        return lax.fori_loop(0, 6, step, start)

    means = normal(rng, 9, 7, scale=3)
    return fit, (means[rng.integers(0, 9, 6000)] + normal(rng, 6000, 7), means)


@workload("fields")
def recommender(rng: Rng) -> Program:
    """Half a step of alternating least squares, and each user's best items."""

    def recommend(items: Array, rated: Array, ratings: Array) -> Tree:
        def user(rated: Array, ratings: Array) -> Array:
            seen = items[rated]
            return jnp.linalg.solve(seen.T @ seen + jnp.eye(items.shape[1]), ratings @ seen)

        users = jax.vmap(user)(rated, ratings)
        return users, lax.top_k(users @ items.T, 10)[0]

    rated = rng.integers(0, 1700, (900, 50), dtype=np.int32)
    return recommend, (normal(rng, 1700, 20), rated, normal(rng, 900, 50))
