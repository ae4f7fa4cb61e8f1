"""Compiles and runs a program, and compares it with the reference."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np

import tenon
from tests.generator.check import Failure
from tests.generator.elements import Array
from tests.generator.guards import guarded

from .generate import Program
from .reference import Reference
from .schedules import read_schedules


@dataclass
class Outcome:
    failure: Failure | None = None
    schedules: set[str] = field(default_factory=set)  # those that the program's kernels have
    is_vague: bool = False


def _call(executable: tenon.Executable, arguments: list[Array], at_end: bool) -> list[Array]:
    copies = [guarded(array, at_end) for array in arguments]
    results = executable(*copies)
    if any(copy.tobytes() != array.tobytes() for copy, array in zip(copies, arguments)):
        raise Failure("wrong", "an argument has changed")
    return list(results) if isinstance(results, tuple) else [results]


def compare(reference: Reference, results: list[Array]) -> None:
    for number, (found, type) in enumerate(zip(results, reference.jaxpr.out_avals, strict=True)):
        if found.shape != type.shape or found.dtype != type.dtype:
            raise Failure("wrong", f"result {number} is {found.dtype}{found.shape}, not {type}")
        wrong = reference.find_wrong(number, found)
        if wrong.any():
            place = tuple(np.argwhere(wrong)[0].tolist())
            raise Failure(
                "wrong",
                f"result {number} has {float(found[place])} at {place}, expected "
                f"{reference.results[number][place]} within {reference.tolerances[number][place]:.2g} "
                f"({wrong.sum()} of {wrong.size} are wrong)",
            )


def _run(program: Program, source: Any, folder: Path) -> list[Array]:
    library = folder / "program.so"
    tenon.build(
        source,
        library,
        bind=program.weights if program.is_bound else None,
        optimize=program.optimize,
        cpu=program.cpu,
        dump=folder,
        cache=False,
    )
    arguments = jax.tree.leaves([{} if program.is_bound else program.weights, program.x])
    alone = _call(tenon.load(library, threads=1), arguments, at_end=True)
    shared = _call(tenon.load(library, threads=2), arguments, at_end=False)
    for number, (a, b) in enumerate(zip(alone, shared, strict=True)):
        if a.tobytes() != b.tobytes():
            raise Failure("two threads", f"result {number} has other bits than with one")
    return alone


def check(program: Program) -> Outcome:
    jaxpr, source = program.trace()
    outcome = Outcome()
    try:
        with tempfile.TemporaryDirectory() as folder:
            results = _run(program, source, Path(folder))
            outcome.schedules = read_schedules(Path(folder))
        reference = Reference(jaxpr, jax.tree.leaves([program.weights, program.x]))
        compare(reference, results)
        outcome.is_vague = reference.is_vague()
    except tenon.Error as error:
        outcome.failure = Failure("refused", str(error))
    except Failure as failure:
        outcome.failure = failure
    return outcome
