from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

MAX_THREADS: int

class Error(Exception): ...

class Source:
    callbacks: list[Callable[..., Any]]
    def __init__(self, content: bytes, name: str | PathLike[str], /) -> None: ...
    def describe_export(
        self,
        platforms: Sequence[str],
        arguments: Sequence[tuple[object, Sequence[int], str]],
        kept: Sequence[int],
        /,
    ) -> None: ...

class Compilation:
    def __init__(
        self,
        function: str,
        platform_index: int | None,
        optimize: bool,
        inexact_convolutions: bool,
        cpu: str,
        dump: str | PathLike[str],
        cache: bool,
        trust_rules: bool,
        plugins: Sequence[str | PathLike[str]],
    ) -> None: ...
    def share_options(self) -> None: ...
    def add_rules(self, name: str | PathLike[str], text: bytes, /) -> None: ...
    def add_weight_file(self, path: str | PathLike[str], /) -> None: ...
    def add_weight(self, name: str, array: object, /) -> None: ...
    def add_file_kernel(self, spec: str, /) -> None: ...
    def add_capsule_kernel(self, name: str, stages: tuple[object, ...], /) -> None: ...
    def add_handler(
        self, name: str, version: int | None, handler: Callable[..., Source | str], /
    ) -> None: ...
    def compile(self, source: Source | Module, threads: int, /) -> Executable: ...
    def build(
        self,
        names: Sequence[str],
        sources: Sequence[Source],
        path: str | PathLike[str],
        target: str,
        side_file: bool,
        /,
    ) -> None: ...
    def inspect(
        self, source: Source, threads: int, inputs: tuple[object, ...] | None, /
    ) -> str: ...
    def verify(
        self,
        source: Source,
        threads: int,
        inputs: tuple[object, ...] | None,
        tolerance: float | None,
        /,
    ) -> str: ...

class Module: ...

class Executable:
    def __call__(self, *arguments: object) -> Any: ...
    def save(self, path: str | PathLike[str]) -> None: ...
    @property
    def kernel_count(self) -> int | None: ...
    @property
    def workspace_bytes(self) -> int | None: ...

def make_jax_host(
    compile: Callable[[Source, list[str], int], Executable], call_back: Callable[..., Any], /
) -> int: ...
def parse(source: Source, /) -> Module: ...
def print_with_locations(module: Module, /) -> str: ...
def load(
    path: str | PathLike[str], threads: int, function: str, weights: str | PathLike[str], /
) -> Executable: ...
