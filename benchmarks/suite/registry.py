from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Tree: TypeAlias = Any
Function: TypeAlias = Callable[..., Tree]
Rng: TypeAlias = np.random.Generator
Program: TypeAlias = tuple[Function, tuple[Tree, ...]]
Maker: TypeAlias = Callable[[Rng], Program]

# By name: the group, whether it needs 64-bit types, and what makes its function and arguments.
WORKLOADS: dict[str, tuple[str, bool, Maker]] = {}


def workload(group: str, x64: bool = False) -> Callable[[Maker], Maker]:
    def register(make: Maker) -> Maker:
        WORKLOADS[make.__name__] = (group, x64, make)
        return make

    return register
