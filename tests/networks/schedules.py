"""The names that the emitter gives to the ways in which it runs kernels."""

import re
from pathlib import Path

_EMITTER = [Path(__file__).parents[2] / "compiler" / name for name in ("Codegen/Kernel", "Targets")]
# Only an option gives this one, whose errors are larger than the reference allows.
_INEXACT = {"winograd-4x4"}


def _quoted(pattern: str, text: str) -> set[str]:
    return set(re.findall(r'"(.*?)"', "".join(re.findall(pattern, text))))


def list_schedules() -> set[str]:
    """From the emitter's source, so that a new schedule shows as unreached."""
    source = "".join(path.read_text() for folder in _EMITTER for path in folder.rglob("*.cpp"))
    return _quoted(r"\bnote\(([^;]*);", source) - _INEXACT


def read_schedules(dump: Path) -> set[str]:
    """Those of the program that was compiled with `dump`."""
    (emitted,) = dump.glob("*-emit.mlir")
    return _quoted(r"tenon\.schedules = \[(.*?)]", emitted.read_text())
