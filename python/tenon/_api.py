from __future__ import annotations

import functools
import numbers
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tenon import _native
from tenon._native import Error, Executable, Module

if TYPE_CHECKING:
    from jax.export import Exported
    from jax.stages import Lowered

FilePath: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = "FilePath | bytes | bytearray | memoryview | Module | Exported | Lowered"


def parse(source: Source) -> Module:
    """Read and verify a program.

    `source` is StableHLO text, the bytes or the path of a model file, or JAX's `Exported` or
    `Lowered`. A `str` that names a file is a path.
    """
    return source if isinstance(source, Module) else _native.parse(_read(source))


def compile(
    source: Source,
    *,
    cache: bool = True,
    threads: int | None = None,
    function: str | None = None,
    optimize: bool = True,
    cpu: str | None = None,
    dump: FilePath | None = None,
) -> Executable:
    """Compile what `parse` accepts, or load a library that Tenon compiled.

    Args:
        cache: False forbids reusing an earlier compilation. Every compilation is fresh either way.
        threads: The most threads that a call uses. By default, as many as the process may use.
        function: The function to compile. By default `main`, or the only public one.
        optimize: False gives plain, unfused, scalar code.
        cpu: LLVM's name for the processor to compile for. By default, this machine's.
        dump: A folder that receives the program after each phase.
    """
    options = _native.Options(function or "", bool(optimize), cpu or "", dump or "")
    program = source if isinstance(source, Module) else _read(source)
    return _native.compile(program, options, _thread_limit(threads))


def load(path: FilePath, *, threads: int | None = None) -> Executable:
    """Load a private copy of a saved library. It is native code: load only what you trust."""
    return _native.load(path, _thread_limit(threads))


def jit(
    function: Callable[..., Any],
    *,
    cache: bool = True,
    threads: int | None = None,
    optimize: bool = True,
    cpu: str | None = None,
    dump: FilePath | None = None,
) -> Callable[..., Any]:
    """Run a JAX function through Tenon, compiling it once for each signature.

    Arguments and results are pytrees. The options are those of `compile`.
    """
    try:
        from tenon import _jax
    except ModuleNotFoundError as error:
        raise Error(f"tenon.jit needs JAX: {error}; install it with `pip install jax`") from error
    compiler = functools.partial(
        compile, cache=cache, threads=threads, optimize=optimize, cpu=cpu, dump=dump
    )
    return _jax.jit(function, compiler)


def _thread_limit(threads: int | None) -> int:
    if threads is None:
        return 0
    if not isinstance(threads, numbers.Integral) or not 1 <= threads <= _native.MAX_THREADS:
        raise Error(f"threads is {threads!r}; expected None or 1 to {_native.MAX_THREADS}")
    return int(threads)


def _is_path(text: str) -> bool:
    """Whether `text` names a file, or could not be a program and so was meant to."""
    return "\n" not in text and (bool(re.fullmatch(r"[^\s{(]+", text)) or os.path.isfile(text))


def _read(source: object) -> _native.Source:
    if isinstance(source, str) and not _is_path(source):
        return _native.Source(source.encode(errors="surrogatepass"), "<text>")
    if isinstance(source, str | os.PathLike):
        path = os.fsdecode(source)
        try:
            return _native.Source(Path(path).read_bytes(), path)
        except (OSError, ValueError) as error:
            raise Error(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    if isinstance(source, bytes | bytearray | memoryview):
        return _native.Source(bytes(source), "<bytes>")
    if "jax" in sys.modules:
        from tenon import _jax

        if program := _jax.read(source):
            return program
    raise Error(
        f"cannot read a program from an object of type {type(source).__name__}; "
        "expected text, bytes, a path, a tenon.Module, or JAX's Exported or Lowered"
    )
