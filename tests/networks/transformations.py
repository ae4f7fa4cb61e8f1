"""Transformations. Each takes a model and gives another, whose result may be any pytree."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .draw import Draw, Function, Shape, Weights


@dataclasses.dataclass(frozen=True)
class Model:
    function: Function
    shape: Shape  # of one example
    trained: list[str]  # the weights that it can be differentiated by

    def running(self, function: Function) -> "Model":
        return dataclasses.replace(self, function=function)


_LOSSES: list[Callable[[Any], Any]] = [
    lambda y: jnp.mean(y * y),
    lambda y: jnp.sum(y * y) / 8,
    lambda y: jnp.sum(lax.sin(y)),
    lambda y: jnp.sum(jnp.sqrt(1 + y * y)),
    lambda y: jnp.sum(jax.nn.logsumexp(jnp.atleast_1d(y), -1)),
]


def _loss(d: Draw, model: Model) -> Function:
    # The sum of a large result would overflow f16.
    loss = _LOSSES[0] if d.dtype == np.float16 else d.choice(_LOSSES)
    return lambda w, x: sum(map(loss, jax.tree.leaves(model.function(w, x))))


def _some_weights(d: Draw, model: Model) -> list[str]:
    return [name for name in model.trained if d.chance(0.7)] or model.trained[:1]


def _of_some(function: Function, w: Weights) -> Function:
    """`function` of some of the weights, with the others as in `w`."""
    return lambda some, x: function({**w, **some}, x)


def grad(d: Draw, model: Model) -> Model:
    loss, names = _loss(d, model), _some_weights(d, model)
    by = d.choice([(0,), (0,), (1,), (0, 1)]) if names else (1,)
    differentiate = d.choice([jax.grad, jax.grad, jax.value_and_grad])
    return model.running(
        lambda w, x: differentiate(_of_some(loss, w), by)({name: w[name] for name in names}, x)
    )


def jvp(d: Draw, model: Model) -> Model:
    names = _some_weights(d, model) if d.chance(0.6) else []
    tangents = {name: d.weight(*d.weights[name].shape) for name in names}

    def apply(w: Weights, x: Any) -> Any:
        if not names:
            return jax.jvp(lambda x: model.function(w, x), (x,), (jnp.flip(x, -1),))[1]
        return jax.jvp(
            lambda some: _of_some(model.function, w)(some, x),
            ({name: w[name] for name in names},),
            ({name: w[tangents[name]] for name in names},),
        )[1]

    return model.running(apply)


def vmap(d: Draw, model: Model) -> Model:
    """Over the examples, each as a batch of one."""
    axis = d.choice([0, 0, -1])
    return model.running(
        lambda w, x: jax.vmap(lambda row: model.function(w, row[None]), out_axes=axis)(x)
    )


def ensemble(d: Draw, model: Model) -> Model:
    """A vmap over weights, which makes batched products and grouped convolutions."""
    count, axis, stacks = d.choice([2, 3]), d.choice([0, 0, -1]), {}
    for name in _some_weights(d, model):
        old = d.weights[name].astype(np.float64)
        members = [d.normal(old.shape, np.sqrt(np.mean(old**2))) for _ in range(count)]
        stacks[name] = d.add(np.stack(members, axis))

    def apply(w: Weights, x: Any) -> Any:
        some = {name: w[stack] for name, stack in stacks.items()}
        return jax.vmap(_of_some(model.function, w), (axis, None), axis_size=count)(some, x)

    return Model(apply, model.shape, [stacks.get(name, name) for name in model.trained])


def _derivative(d: Draw, model: Model, function: Function, operator: Any) -> Function:
    """By the input if an example has few elements, or else along a few directions in it."""
    size = math.prod(model.shape)
    count = size if size <= 4 else d.choice([2, 3])
    directions = None if size <= 4 else d.add(d.normal((count, size), 0.5))

    def apply(w: Weights, x: Any) -> Any:
        def moved(step: Any) -> Any:
            step = step @ w[directions] if directions else step
            return function(w, x + step.reshape(model.shape))

        return operator(moved)(jnp.zeros(count, x.dtype))

    return apply


def jacobian(d: Draw, model: Model) -> Model:
    return model.running(_derivative(d, model, model.function, jax.jacfwd))


def hessian(d: Draw, model: Model) -> Model:
    operator = d.choice([jax.hessian, jax.hessian, lambda f: jax.jacrev(jax.grad(f))])
    return model.running(_derivative(d, model, _loss(d, model), operator))


def laplacian(d: Draw, model: Model) -> Model:
    """Of each example, as a physics-informed network takes it."""
    if len(model.shape) > 1 or model.shape[0] > 4:
        second = hessian(d, model).function
        return vmap(d, model.running(lambda w, x: jnp.trace(second(w, x))))

    def field(w: Weights, point: Any) -> Any:
        return sum(map(jnp.sum, jax.tree.leaves(model.function(w, point[None]))))

    return model.running(jax.vmap(lambda w, x: jnp.trace(jax.hessian(field, 1)(w, x)), (None, 0)))


def checkpoint(d: Draw, model: Model) -> Model:
    return model.running(jax.checkpoint(model.function))


def descent(d: Draw, model: Model) -> Model:
    """Two steps of training, in a loop."""
    loss, names = _loss(d, model), _some_weights(d, model)

    def apply(w: Weights, x: Any) -> Any:
        def step(some: Weights, _: None) -> tuple[Weights, Any]:
            value, slopes = jax.value_and_grad(_of_some(loss, w))(some, x)
            return jax.tree.map(lambda old, slope: old - lax.tanh(slope) / 16, some, slopes), value

        return lax.scan(step, {name: w[name] for name in names}, length=2)

    return model.running(apply)


TRANSFORMATIONS: dict[str, Callable[[Draw, Model], Model]] = {
    transformation.__name__: transformation
    for transformation in [
        *(grad, jvp, vmap, ensemble, jacobian),
        *(hessian, laplacian, checkpoint, descent),
    ]
}
