"""Tenon compiles StableHLO programs to native code and runs them."""

from tenon._api import compile, jit, load, parse
from tenon._native import Error, Executable, Module

__all__ = ["Error", "Executable", "Module", "compile", "jit", "load", "parse"]
