"""How a family is declared, and what it draws its case from."""

import math
import zlib
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import ml_dtypes
import numpy as np

from suite.registry import Rng

Shape: TypeAlias = tuple[int, ...]
Range: TypeAlias = tuple[float, float]
# A function, and then its arguments.
Call: TypeAlias = tuple[Any, ...]
Maker: TypeAlias = Callable[["Draw"], Call]

TYPES: dict[str, Any] = {
    "f32": np.float32,
    "f64": np.float64,
    "bf16": ml_dtypes.bfloat16,
    "f16": np.float16,
    "c64": np.complex64,
    "i32": np.int32,
    "u32": np.uint32,
    "i8": np.int8,
    "u8": np.uint8,
    "bool": np.bool_,
}
WIDE = "f32 f64"
FIELDS = "f32 f64 c64"
FLOATS = "f32 f64 bf16 f16"
ORDERED = FLOATS + " i32 i8"
NUMBERS = ORDERED + " c64"
ANY = NUMBERS + " bool"


class Family(NamedTuple):
    make: Maker
    types: list[str]
    sampler: bool


FAMILIES: dict[str, Family] = {}


def family(types: str, sampler: bool = False) -> Callable[[Maker], Maker]:
    """Declares `make(draw) -> (function, *arguments)`. The first type gets most of the draws.

    A sampler makes random numbers with float arithmetic, so a few of them may differ from XLA's.
    """

    def declare(make: Maker) -> Maker:
        theme = make.__module__.rpartition(".")[2]
        FAMILIES[f"{theme}/{make.__name__}"] = Family(make, types.split(), sampler)
        return make

    return declare


def nearest_round(size: float) -> float:
    """The nearest of 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on."""
    unit = 2 ** math.floor(math.log2(size) - 1)
    return round(size / unit) * unit


class Draw:
    """Each parameter has a generator of its own, so fixing one leaves the others as they were.

    `data` changes the arrays' values and nothing else. A third of the cases have round sizes.
    """

    def __init__(
        self, types: list[str], label: str, seed: int, fixed: dict[str, Any], data: int = 0
    ) -> None:
        self.label, self.seed, self.fixed = label, seed, fixed
        self.drawn: dict[str, Any] = {}
        self.rng = self.generator(f"data {data}")
        self.is_round = self.generator("round").random() < 1 / 3
        usual, *others = types
        self.dtype = TYPES[self.pick("type", *[usual] * (1 + len(others)), *others)]

    def generator(self, name: str) -> Rng:
        return np.random.default_rng([self.seed, zlib.crc32(f"{self.label} {name}".encode())])

    def whole(self, size: float, low: float, high: float) -> int:
        return int(min(max(nearest_round(size) if self.is_round else size, low), high))

    def log_uniform(self, rng: Rng, low: float, high: float) -> int:
        return self.whole(low * ((high + 1) / low) ** rng.random(), low, high)

    def record(self, name: str, value: Any) -> Any:
        return self.drawn.setdefault(name, self.fixed.get(name, value))

    def pick(self, name: str, *choices: Any) -> Any:
        return self.record(name, choices[self.generator(name).integers(len(choices))])

    def function(self, module: ModuleType, names: str) -> Any:
        return getattr(module, self.pick("function", *names.split()))

    def size(self, name: str, low: float, high: float) -> int:
        return self.record(name, self.log_uniform(self.generator(name), low, high))

    def sizes(self, low: float, high: float, **ranges: Range) -> list[int]:
        """A size from each named range, such that their product is from low to high."""
        rng = self.generator(" ".join(ranges))
        for _ in range(100_000):
            sizes = [self.log_uniform(rng, *bounds) for bounds in ranges.values()]
            if low <= math.prod(sizes) <= high:
                return [self.record(*pair) for pair in zip(ranges, sizes, strict=True)]
        raise ValueError(f"no sizes in {ranges} have a product from {low} to {high}")

    def lengths(self, count: int, longest: int) -> list[int]:
        """Unequal lengths, too many to record."""
        rng = self.generator("lengths")
        return [self.log_uniform(rng, max(1, longest // 100), longest) for _ in range(count)]

    def shape(self, *ranks: int, low: float = 1e5, high: float = 4e6) -> Shape:
        """Any aspect, with about low to high elements."""
        rng = self.generator("shape")
        total = self.log_uniform(rng, low, high)
        parts = total ** rng.dirichlet(np.ones(rng.choice(ranks)))
        return self.record("shape", tuple(self.whole(part, 2, total) for part in parts))

    def axis(self, x: np.ndarray) -> int:
        return self.pick("axis", *range(x.ndim))

    def tensor(self, *ranks: int, **limits: float) -> np.ndarray:
        return self.array(*self.shape(*ranks, **limits))

    def array(self, *shape: int) -> np.ndarray:
        """Ordinary values. In half of the cases floats have a mean, so that their sums grow."""
        if self.dtype == np.bool_:
            return self.mask(0.5, *shape)
        if np.issubdtype(self.dtype, np.integer):
            return self.rng.integers(-100, 101, shape).astype(self.dtype)
        return self.normal(*shape, mean=self.pick("mean", 0, 1))

    def normal(self, *shape: int, mean: float = 0, scale: float = 1) -> np.ndarray:
        values: np.ndarray = self.rng.normal(mean, scale, shape)
        if self.dtype == np.complex64:
            values = values + 1j * self.rng.normal(mean, scale, shape)
        return np.asarray(values).astype(self.dtype)

    def weights(self, *shape: int) -> np.ndarray:
        return self.normal(*shape, scale=math.prod(shape[:-1]) ** -0.5)

    def uniform(self, low: float, high: float, *shape: int) -> np.ndarray:
        return self.rng.uniform(low, high, shape).astype(self.dtype)

    def indices(self, limit: int, *shape: int) -> np.ndarray:
        return self.rng.integers(limit, size=shape, dtype=np.int32)

    def mask(self, share: float, *shape: int) -> np.ndarray:
        return self.rng.random(shape) < share

    def key(self) -> np.ndarray:
        return self.rng.integers(2**32, size=2, dtype=np.uint32)
