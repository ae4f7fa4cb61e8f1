"""Starts the native tools that a wheel keeps inside the package."""

import os
import sys
from pathlib import Path
from typing import NoReturn


def _start(name: str) -> NoReturn:
    os.execv(Path(__file__).parent / "bin" / name, [name, *sys.argv[1:]])


def tenon() -> NoReturn:
    _start("tenon")


def tenon_opt() -> NoReturn:
    _start("tenon-opt")
