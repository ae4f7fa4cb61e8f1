"""The keywords that steer a compilation, and their way to the compiler."""

import dataclasses
import functools
import numbers
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeAlias, TypedDict

from tenon import _native
from tenon._native import Error, Executable, Module
from tenon._registry import ArrayType, Decline, Handler, Op, Registry
from tenon._sources import FilePath, import_jax, read, read_file

Weights: TypeAlias = FilePath | Iterable[FilePath] | Mapping[str, object]

_STAGES = ("instantiate", "prepare", "initialize", "execute")


class _Code(TypedDict, total=False):
    optimize: bool
    inexact_convolutions: bool
    registry: Registry | None
    kernels: Mapping[str, object] | None
    plugins: Iterable[FilePath]
    rules: Iterable[FilePath]
    trust_rules: bool


class _Files(TypedDict, total=False):
    cache: bool
    dump: FilePath | None


class _Entry(_Code, total=False):
    bind: Weights | None
    function: str | None
    platform_index: int | None
    cpu: str | None


class ExamineOptions(_Entry, total=False):
    threads: int | None


class BuildOptions(_Entry, _Files): ...


class CompileOptions(ExamineOptions, _Files): ...


class BackendOptions(_Code, _Files, total=False):
    threads: int | None


class JitOptions(BackendOptions, total=False):
    cpu: str | None
    static_argnums: int | Sequence[int] | None
    static_argnames: str | Iterable[str] | None
    donate_argnums: int | Sequence[int] | None
    donate_argnames: str | Iterable[str] | None


@dataclasses.dataclass(frozen=True)
class Options:
    """Those of any function, checked and copied, so that they can serve many compilations."""

    function: str | None = None
    platform_index: int | None = None
    threads: int = 0
    optimize: bool = True
    inexact_convolutions: bool = False
    cpu: str | None = None
    target: str | None = None
    dump: FilePath | None = None
    cache: bool = True
    bind: Weights | None = None
    rules: tuple[FilePath, ...] = ()
    trust_rules: bool = False
    plugins: tuple[FilePath, ...] = ()
    kernels: Mapping[str, object] = dataclasses.field(default_factory=dict)
    registry: Registry | None = None

    @classmethod
    def accept(cls, user: str, kind: Any, given: Mapping[str, Any], **fixed: Any) -> Self:
        """From the keywords of the function `user`, which takes those of the `TypedDict` `kind`."""
        if unknown := given.keys() - kind.__optional_keys__:
            raise TypeError(f"{user}() got an unexpected keyword argument {min(unknown)!r}")
        if not isinstance(registry := given.get("registry"), Registry | None):
            raise Error(f"registry is {registry!r}; expected a tenon.Registry")
        if not isinstance(kernels := given.get("kernels"), Mapping | None):
            raise Error(
                f"kernels is {kernels!r}; expected a dict such as {{'my.op': 'lib.so:symbol'}}"
            )
        index = given.get("platform_index")
        if index is not None and not (
            isinstance(index, numbers.Integral) and 0 <= int(index) < 2**31
        ):
            raise Error(f"platform_index is {index!r}; expected None or a position from 0")
        checked: dict[str, Any] = {
            "kernels": dict(kernels or {}),
            "plugins": _paths("plugins", given.get("plugins", ())),
            "rules": _paths("rules", given.get("rules", ())),
            "threads": thread_limit(given.get("threads")),
        }
        return cls(**{**given, **checked, **fixed})

    @property
    def handlers(self) -> dict[tuple[str, int | None], Handler]:
        return dict(self.registry._handlers) if self.registry else {}

    def prepare(self) -> _native.Compilation:
        compilation = _native.Compilation(self)
        for path in self.rules:
            compilation.add_rules(path, read_file(path))
        for name, kernel in self.kernels.items():
            _add_kernel(compilation, name, kernel)
        for (name, version), handler in self.handlers.items():
            compilation.add_handler(name, version, functools.partial(_offer, handler))
        _bind(compilation, self.bind)
        return compilation

    def compile(self, source: object) -> Executable:
        return self.prepare().compile(source if isinstance(source, Module) else read(source))


def thread_limit(threads: int | None) -> int:
    if threads is None:
        return 0
    if not isinstance(threads, numbers.Integral) or not 1 <= threads <= _native.MAX_THREADS:
        raise Error(f"threads is {threads!r}; expected None or 1 to {_native.MAX_THREADS}")
    return int(threads)


def _paths(option: str, given: Iterable[FilePath]) -> tuple[FilePath, ...]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        paths = tuple(given)
        if all(isinstance(path, str | os.PathLike) for path in paths):
            return paths
    raise Error(f"{option} is {given!r}; expected a list of paths")


def _bind(compilation: _native.Compilation, bind: Weights | None) -> None:
    if isinstance(bind, Mapping):
        for name, array in bind.items():
            _add_weight(compilation, str(name), array)
    elif bind is not None:
        files = list(bind) if isinstance(bind, Iterable) and not isinstance(bind, str) else [bind]
        for file in files:
            if not isinstance(file, str | os.PathLike):
                raise Error(
                    f"bind holds an object of type {type(file).__name__}; "
                    "expected a path, a list of paths, or a dict of arrays by name"
                )
            compilation.add_weight_file(file)


def _add_weight(compilation: _native.Compilation, name: str, value: Any) -> None:
    """Adds the leaves of dicts, lists and tuples under the names that JAX gives them."""
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping | list | tuple):
        for key, child in value.items() if isinstance(value, Mapping) else enumerate(value):
            _add_weight(compilation, f"{name}.{key}", child)
    else:
        compilation.add_weight(name, value)


def _add_kernel(compilation: _native.Compilation, name: str, kernel: object) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[^=]+", name):
        raise Error(f"a kernel's name is {name!r}; expected 'NAME' or 'NAME@VERSION'")
    if isinstance(kernel, str):
        return compilation.add_file_kernel(f"{name}={kernel}")
    stages = kernel if isinstance(kernel, Mapping) else {"execute": kernel}
    if "execute" not in stages or any(
        stage not in _STAGES or type(capsule).__name__ != "PyCapsule"
        for stage, capsule in stages.items()
    ):
        raise Error(
            f"the kernel for {name!r} is {kernel!r}; expected 'LIB.so:SYMBOL', a capsule, or a "
            "dict of capsules for 'execute' and any of 'instantiate', 'prepare' and 'initialize'"
        )
    compilation.add_capsule_kernel(name, tuple(map(stages.get, _STAGES)))


def _offer(
    handler: Handler,
    name: str,
    version: int | None,
    operands: list[Any],
    results: list[Any],
    attributes: dict[str, Any],
) -> _native.Source | str:
    """The program that `handler` gives for an op, or the reason why it gives none."""
    takes, gives = (tuple(ArrayType(*pair) for pair in pairs) for pairs in (operands, results))
    op = Op(name, version, takes, gives, attributes)
    answer = handler(op)
    if answer is None:
        return "it returned None"
    if isinstance(answer, Decline):
        return str(answer.reason).encode(errors="backslashreplace").decode()
    if callable(answer) and not isinstance(answer, Executable):
        source: _native.Source = import_jax("a handler that returns a function").trace(answer, op)
        return source
    return read(answer)
