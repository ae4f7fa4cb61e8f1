"""From the forms in which users give a program to its bytes."""

from __future__ import annotations

import importlib
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tenon import _native
from tenon._native import Error, Module

if TYPE_CHECKING:
    from jax.export import Exported
    from jax.stages import Lowered

FilePath: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = "FilePath | bytes | bytearray | memoryview | Module | Exported | Lowered"

# The oldest that works, and the newest that was tested.
JAX_RANGE = "0.10.2", "0.12.2"


def _parse_release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def import_jax(user: str, module: str = "_jax") -> Any:
    try:
        import jax
    except ModuleNotFoundError as error:
        raise Error(f"{user} needs JAX: {error}; install it with `pip install jax`") from error
    if _parse_release(jax.__version__) < _parse_release(JAX_RANGE[0]):
        raise Error(
            f"{user} needs JAX {JAX_RANGE[0]} or later, and this is {jax.__version__}; "
            "upgrade it with `pip install -U jax`"
        )
    return importlib.import_module(f"tenon.{module}")


def _is_path(text: str) -> bool:
    """Whether `text` names a file, or could not be a program and so was meant to."""
    return "\n" not in text and (bool(re.fullmatch(r"[^\s{(]+", text)) or os.path.isfile(text))


def read_file(file: FilePath) -> bytes:
    path = os.fsdecode(file)
    try:
        return Path(path).read_bytes()
    except (OSError, ValueError) as error:
        raise Error(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error


def read(source: object) -> _native.Source:
    if isinstance(source, Module):
        return _native.Source(_native.print_with_locations(source).encode(), "<module>")
    if isinstance(source, str) and not _is_path(source):
        return _native.Source(source.encode(errors="surrogatepass"), "<text>")
    if isinstance(source, str | os.PathLike):
        return _native.Source(read_file(source), os.fsdecode(source))
    if isinstance(source, bytes | bytearray | memoryview):
        return _native.Source(bytes(source), "<bytes>")
    if any(kind.__module__.startswith("jax.") for kind in type(source).__mro__):
        program: _native.Source | None = import_jax("reading JAX's objects").read(source)
        if program:
            return program
    is_jitted = callable(source) and hasattr(source, "lower")
    hint = "; call its .lower(...) with the arguments, and pass that" if is_jitted else ""
    raise Error(
        f"cannot read a program from an object of type {type(source).__name__}; "
        f"expected text, bytes, a path, a tenon.Module, or JAX's Exported or Lowered{hint}"
    )
