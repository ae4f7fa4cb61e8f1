"""Runs a program in several ways, and compares each with what NumPy allows."""

import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import tenon

from .bounds import Bounds
from .elements import Array
from .guards import guarded
from .program import Known, Program, Value, is_static


@dataclass
class Failure(Exception):
    way: str
    detail: str

    @property
    def symptom(self) -> str:
        """What a smaller program must keep."""
        return re.sub(r"'.*?'|\[.*?]|\d+", "", self.detail) if self.way == "refused" else self.way

    def __str__(self) -> str:
        return f"{self.way}: {self.detail}"


def _call(way: str, program: Program, executable: tenon.Executable) -> list[Array]:
    arguments = {
        x: guarded(x.element.store(program.inputs[x]), at_end=way != "two threads")
        for x in program.main.arguments
    }
    if way != "optimised":
        # Only an array that owns its memory is updated in place.
        arguments |= {x: array.copy() for x, array in arguments.items() if x in program.donated}
    before = {x: array.tobytes() for x, array in arguments.items() if x not in program.donated}
    results = executable(*arguments.values())
    if any(arguments[x].tobytes() != contents for x, contents in before.items()):
        raise Failure(way, "an argument has changed")
    return list(results) if isinstance(results, tuple) else [results]


def _compare(way: str, number: int, result: Value, found: Array, known: Bounds) -> None:
    if found.shape != known.low.shape or found.dtype != result.element.dtype:
        raise Failure(way, f"result {number} is {found.dtype}{found.shape}, not {result.type}")
    found = result.element.hold(found)
    wrong = ~known.admits(found)
    if wrong.any():
        place = tuple(np.argwhere(wrong)[0].tolist())
        expected = " to ".join(str(end[place]) for end in known.ends)
        raise Failure(
            way,
            f"result {number} has {found[place]} at {place}, expected {expected} "
            f"({wrong.sum()} of {wrong.size} are wrong)",
        )


def _verify(way: str, program: Program, known: Known, executable: tenon.Executable) -> list[Array]:
    found = _call(way, program, executable)
    for number, (result, array) in enumerate(zip(program.main.results, found, strict=True)):
        _compare(way, number, result, array, known[result])
    return found


def _check_library(program: Program, known: Known, module: tenon.Module, optimize: bool) -> None:
    """A saved library can be loaded twice, and reads any `?` extents at run time."""
    way, cpu = ("optimised", program.cpu) if optimize else ("-O0", None)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.so")
        tenon.compile(module, optimize=optimize, cpu=cpu, cache=False).save(path)
        alone = _verify(way, program, known, tenon.load(path, threads=1))
        if not optimize:
            return
        shared = _call("two threads", program, tenon.load(path, threads=2))
    for number, (a, b) in enumerate(zip(alone, shared, strict=True)):
        if a.tobytes() != b.tobytes():
            raise Failure("two threads", f"result {number} has other bits than with one")


@np.errstate(all="ignore")
def check(program: Program, edit: Callable[[str], str] = str) -> Failure | None:
    """`edit` changes the text that Tenon gets, to show that a wrong answer would be caught."""
    known = program.evaluate()
    try:
        module = tenon.parse(edit(str(program)))
        _check_library(program, known, module, optimize=False)
        _check_library(program, known, module, optimize=True)
        if not all(is_static(x.shape) for x in program.main.arguments):
            _verify("refined", program, known, tenon.compile(module, cache=False))
    except tenon.Error as error:
        return Failure("refused", str(error))
    except Failure as failure:
        return failure
    return None
