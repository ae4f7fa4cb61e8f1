"""Tenon compiles StableHLO programs to native code and runs them."""

from tenon import _native
from tenon._api import (
    build,
    compile,
    configure_jax,
    inspect,
    jit,
    join_ranks,
    load,
    parse,
    profile,
    verify,
)
from tenon._native import Error, Executable, Module
from tenon._options import (
    BackendOptions,
    BuildOptions,
    CompileOptions,
    ExamineOptions,
    JitOptions,
    Weights,
)
from tenon._registry import ArrayType, Decline, Handler, Op, Registry
from tenon._reports import Inspection, Profile, Verification
from tenon._sources import FilePath, Source

__version__: str = _native.VERSION

__all__ = [
    "ArrayType",
    "BackendOptions",
    "BuildOptions",
    "CompileOptions",
    "Decline",
    "Error",
    "ExamineOptions",
    "Executable",
    "FilePath",
    "Handler",
    "Inspection",
    "JitOptions",
    "Module",
    "Op",
    "Profile",
    "Registry",
    "Source",
    "Verification",
    "Weights",
    "build",
    "compile",
    "configure_jax",
    "inspect",
    "jit",
    "join_ranks",
    "load",
    "parse",
    "profile",
    "verify",
]
