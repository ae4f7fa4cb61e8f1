"""Tenon compiles StableHLO programs to native code and runs them."""

from tenon._api import build, compile, configure_jax, inspect, jit, join_ranks, load, parse, verify
from tenon._native import Error, Executable, Module
from tenon._registry import Decline, Op, Registry

__all__ = [
    "Decline",
    "Error",
    "Executable",
    "Module",
    "Op",
    "Registry",
    "build",
    "compile",
    "configure_jax",
    "inspect",
    "jit",
    "join_ranks",
    "load",
    "parse",
    "verify",
]
