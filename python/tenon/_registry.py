"""Python handlers, which claim a composite or a custom call by name."""

from __future__ import annotations

import dataclasses
import numbers
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np

from tenon._native import Error


@dataclasses.dataclass(frozen=True)
class ArrayType:
    """The type of an operand or a result. A size is None if it is known only at run time."""

    shape: tuple[int | None, ...]
    dtype: np.dtype[Any]


@dataclasses.dataclass(frozen=True)
class Op:
    """What a handler is shown. `version` is None for a custom call."""

    name: str
    version: int | None
    operands: tuple[ArrayType, ...]
    results: tuple[ArrayType, ...]
    attributes: Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class Decline:
    """What a handler returns to leave an op to others, with a reason for reports and errors."""

    reason: str


Handler: TypeAlias = Callable[[Op], object]
AnyHandler = TypeVar("AnyHandler", bound=Handler)


class Registry:
    """Handlers by name, for `registry=` of `compile`, `jit`, `inspect` and `verify`.

    A handler takes an `Op`. It returns a JAX function of the operands, or a program as `parse`
    takes it, to put in the op's place; or None or a `Decline`.
    """

    def __init__(self) -> None:
        self._handlers: dict[tuple[str, int | None], Handler] = {}

    def custom_call(self, name: str) -> Callable[[AnyHandler], AnyHandler]:
        """A decorator that claims the calls of a target that have no effects or aliases."""
        return self._claim(name, None)

    def composite(self, name: str, version: int = 0) -> Callable[[AnyHandler], AnyHandler]:
        """A decorator that claims one version of a composite."""
        if not isinstance(version, numbers.Integral) or not 0 <= version < 2**31:
            raise Error(f"the version of {name!r} is {version!r}; expected an integer from 0")
        return self._claim(name, int(version))

    def _claim(self, name: str, version: int | None) -> Callable[[AnyHandler], AnyHandler]:
        if not isinstance(name, str) or not name:
            raise Error(f"a handler's name is {name!r}; expected a string that is not empty")
        subject = f"custom call {name}" if version is None else f"composite {name}@{version}"

        def add(handler: AnyHandler) -> AnyHandler:
            if not callable(handler):
                raise Error(f"the handler of {subject} is {handler!r}; expected a function")
            if (name, version) in self._handlers:
                raise Error(f"{subject} has a handler already")
            self._handlers[name, version] = handler
            return handler

        return add
