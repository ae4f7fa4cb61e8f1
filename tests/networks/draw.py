"""The random choices that make one program, and the weights that it has drawn."""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from tests.generator.elements import Array

T = TypeVar("T")
Shape: TypeAlias = tuple[int, ...]
Weights: TypeAlias = dict[str, Any]
Function: TypeAlias = Callable[[Weights, Any], Any]


@dataclass(frozen=True)
class Scale:
    """A family of sizes. Tensors are laid out as batch, space, features."""

    batches: Sequence[int]
    spaces: Sequence[Sequence[int]]  # the extents to choose from, for each dimension
    widths: Sequence[int]
    layers: Mapping[str, float]  # how likely each is
    depths: Sequence[int]
    transformations: Sequence[str]  # each is a list of names, the outermost first


class Draw:
    def __init__(self, seed: int, scales: Sequence[tuple[float, Scale]]) -> None:
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.scale = self.weighted([(scale, share) for share, scale in scales])
        name = self.weighted([("float32", 70), ("bfloat16", 14), ("float16", 7), ("float64", 9)])
        self.dtype = np.dtype(name)
        self.weights: Weights = {}
        self.convolves = False
        self.story: list[str] = []  # what was chosen, for a reader

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def choice(self, options: Sequence[T]) -> T:
        return self.random.choice(options)

    def weighted(self, options: Sequence[tuple[T, float]]) -> T:
        return self.random.choices(options, [weight for _, weight in options])[0][0]

    def width(self) -> int:
        return self.choice(self.scale.widths)

    def divisor(self, n: int) -> int:
        return self.choice([d for d in range(1, min(n, 8) + 1) if n % d == 0])

    def normal(self, shape: Shape, deviation: float = 1) -> Array:
        return np.asarray(self.numbers.standard_normal(shape) * deviation).astype(self.dtype)

    def add(self, values: Array) -> str:
        """Makes `values` an argument of the program, and gives its name among the weights."""
        name = f"w{len(self.weights)}"
        self.weights[name] = values
        return name

    def weight(self, *shape: int) -> str:
        """Sums over all its dimensions but the last keep their terms' size."""
        return self.add(self.normal(shape, math.prod(shape[:-1]) ** -0.5))
