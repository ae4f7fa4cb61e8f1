"""From a seed to a program."""

import contextlib
import platform
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax.errors import InconclusiveDimensionOperation

from tests.generator.elements import Array

from . import layers
from .draw import Draw, Function, Weights
from .scales import SCALES
from .transformations import TRANSFORMATIONS, Model

_OLDER_CPUS = {"x86_64": ["x86-64", "x86-64-v2", "sandybridge", "x86-64-v3", "x86-64-v3"]}


@dataclass
class Program:
    function: Function
    weights: Weights
    x: Array
    story: str
    is_bound: bool  # whether the weights are constants of the library
    is_symbolic: bool  # whether the library takes any batch
    cpu: str | None
    optimize: bool

    def __str__(self) -> str:
        options = ["bound"] * self.is_bound + ["symbolic"] * self.is_symbolic
        options += [self.cpu] if self.cpu else []
        return ", ".join([self.story, *options, *["-O0"] * (not self.optimize)])

    def trace(self) -> tuple[Any, Any]:
        """The jaxpr for the arguments in hand, and what Tenon is given."""
        jitted = jax.jit(
            lambda weights, x: jax.tree.leaves(self.function(weights, x)),
            # Binding nothing is an error, and a derivative may need no weight.
            keep_unused=self.is_bound,
        )
        with jax.enable_x64(self.x.dtype == np.float64):
            traced = jitted.trace(self.weights, self.x)
            if self.is_symbolic:
                shape = (*jax.export.symbolic_shape("batch"), *self.x.shape[1:])
                x = jax.ShapeDtypeStruct(shape, self.x.dtype)
                # JAX cannot export a convolution with one group for each example.
                with contextlib.suppress(InconclusiveDimensionOperation, NotImplementedError):
                    exported = jax.export.export(jitted, platforms=["cpu"])(self.weights, x)
                    return traced.jaxpr, exported
            return traced.jaxpr, traced.lower(lowering_platforms=("cpu",))


def _network(d: Draw, shape: tuple[int, ...]) -> Model:
    functions, output = [], shape
    for _ in range(d.choice(d.scale.depths)):
        function, output = layers.choose(d, output)
        functions.append(function)

    def apply(w: Weights, x: Any) -> Any:
        for function in functions:
            x = function(w, x)
        return x

    trained = [name for name, values in d.weights.items() if values.dtype == d.dtype]
    return Model(apply, shape[1:], trained)


def generate(seed: int) -> Program:
    d = Draw(seed, SCALES)
    shape = (d.choice(d.scale.batches), *map(d.choice, d.scale.spaces), d.width())
    model = _network(d, shape)
    names = d.choice(d.scale.transformations).split()
    for name in reversed(names):
        model = TRANSFORMATIONS[name](d, model)
    story = " of ".join([*names, " > ".join([f"{d.dtype}{list(shape)}", *d.story])])
    x = d.normal(shape)
    return Program(
        model.function,
        d.weights,
        x,
        story,
        is_bound=d.chance(0.3) and bool(d.weights),
        # An ensemble's filter gradient divides the batch into groups, which must not be dynamic.
        is_symbolic=d.chance(0.1) and not (d.convolves and "ensemble" in names),
        cpu=d.choice([None] * 15 + _OLDER_CPUS.get(platform.machine(), [])),
        optimize=d.chance(0.96) or x.size > 100_000,
    )
