"""Measures cases, in a process that may crash or hang."""

import functools
import importlib
import re
from argparse import Namespace
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.stages import Lowered
from systems import timed

from suite.registry import Function, Tree
from sweep.accuracy import Verdict, judge, judge_samples, widen
from sweep.draw import FAMILIES, Draw

Thunk = Callable[[], Tree]
Arrays = list[np.ndarray]

SLOW_FACTOR, SLOW_MARGIN = 1.25, 5e-6
POOLED_INPUTS = 4
# XLA's library kernels have faults, such as int8 differences that saturate.
WITHOUT_LIBRARY = {"xla_cpu_experimental_ynn_fusion_type": ""}


def fastest(calls: Sequence[Thunk], rounds: int, seconds: float) -> list[float]:
    """The shortest time of each call, over rounds that they take in turns."""
    best = [np.inf] * len(calls)
    for _ in range(rounds):
        for index, call in enumerate(calls):
            times: list[float] = []
            while sum(times) < seconds or (len(times) < 2 and sum(times) < 0.05):
                times.append(timed(call)[1])
            best[index] = min(best[index], *times)
        if max(best) > 0.2:
            break
    return best


def slowness(times: list[float]) -> float:
    return times[0] / (SLOW_FACTOR * times[1] + SLOW_MARGIN)


def speed(*calls: Thunk) -> dict[str, Any]:
    times = fastest(calls, rounds=4, seconds=0.008)
    if slowness(times) > 1:
        times = min(times, fastest(calls, rounds=6, seconds=0.025), key=slowness)
    return {"run": times[0], "xla_run": times[1], "slow": slowness(times) > 1}


def bind_xla(executable: Function, inputs: Tree) -> Thunk:
    def call() -> Tree:
        results = executable(*inputs)
        results[0].block_until_ready()
        return results

    return call


def compile_subject(lowered: Lowered, self_check: bool) -> Callable[[Tree], Thunk]:
    """Returns a function that binds the compiled program to inputs."""
    if self_check:  # An option, even at its default, makes XLA compile again.
        return functools.partial(bind_xla, lowered.compile({"xla_embed_ir_in_executable": False}))
    import tenon

    executable = tenon.compile(lowered, cache=False)
    return lambda inputs: functools.partial(executable, *map(np.asarray, inputs))


def arrays(results: Tree) -> Arrays:
    return [np.array(x) for x in (results if isinstance(results, list | tuple) else [results])]


class Case:
    """One draw of a family, as a function of flat arrays."""

    def __init__(self, label: str, options: Namespace) -> None:
        self.label, self.options = label, options
        self.family = FAMILIES[label.rpartition("/")[0]]
        draw, function, self.leaves, tree = self.make(data=0)
        self.drawn, self.is_f64 = draw.drawn, draw.dtype == np.float64

        def flat(*leaves: Tree) -> Tree:
            return jax.tree.leaves(function(*tree.unflatten(leaves)))

        self.function = jax.jit(flat, keep_unused=True)
        self.reference = jax.jit(flat, compiler_options=WITHOUT_LIBRARY)

    def make(self, data: int) -> tuple[Draw, Function, Arrays, Any]:
        draw = Draw(self.family.types, self.label, self.options.seed, dict(self.options.set), data)
        function, *arguments = self.family.make(draw)
        leaves, tree = jax.tree.flatten(arguments)
        return draw, function, [np.array(x, order="C") for x in leaves], tree

    def in_other_precision(self, leaves: Arrays) -> Arrays:
        with jax.enable_x64(not self.is_f64):
            if self.is_f64:
                return arrays(self.function(*leaves))  # Without x64, JAX rounds them to f32.
            return arrays(self.reference(*map(widen, leaves)))

    def worst_result(self, runs: list[tuple[Arrays, ...]]) -> Verdict:
        """Each run holds our results, XLA's, and unless they are samples those of the reference."""
        verdicts = []
        for index in range(len(runs[0][0])):
            pooled = [np.stack([x[index] for x in system]) for system in zip(*runs, strict=True)]
            if self.family.sampler:
                verdict = judge_samples(*pooled)
            else:
                verdict = judge(pooled[0], pooled[1], pooled[2], self.is_f64)
            verdicts.append(verdict | {"result": index})
        return max(verdicts, key=lambda verdict: verdict["excess"])

    def save(self, lowered: Lowered, folder: Path) -> None:
        stem = folder / f"{self.label.replace('/', '-')}-seed{self.options.seed}"
        folder.mkdir(parents=True, exist_ok=True)
        stem.with_suffix(".mlir").write_text(lowered.as_text())
        np.savez(stem.with_suffix(".npz"), *self.leaves)


def measure(case: Case, options: Namespace, tell: Callable[..., None]) -> None:
    """`tell` sends figures as they are known. `busy` says whom a crash or hang would be due to."""
    inputs = jax.device_put(case.leaves)
    lowered = case.function.lower(*inputs)
    if options.save:
        case.save(lowered, options.save)
    xla, xla_compile = timed(lowered.compile)
    expected = arrays(bind_xla(xla, inputs)())

    tell(busy="tenon", xla_compile=xla_compile)
    bind, seconds = timed(lambda: compile_subject(lowered, options.self_check))
    tell(compile=seconds)
    results = arrays(bind(inputs)())
    if [(x.shape, x.dtype) for x in results] != [(x.shape, x.dtype) for x in expected]:
        raise TypeError("the results have the wrong shapes or types")
    if options.only != "accuracy":
        tell(**speed(bind(inputs), bind_xla(xla, inputs)))
    if options.only == "speed":
        return

    def with_reference(leaves: Arrays, *results: Arrays) -> tuple[Arrays, ...]:
        tell(busy="xla")
        return results if case.family.sampler else (*results, case.in_other_precision(leaves))

    runs = [with_reference(case.leaves, results, expected)]
    verdict = case.worst_result(runs)
    if 1 < verdict["excess"] < 100:  # With few elements, one error can be small by luck.
        for data in range(1, POOLED_INPUTS):
            leaves = case.make(data)[2]
            inputs = jax.device_put(leaves)
            expected = arrays(bind_xla(xla, inputs)())
            tell(busy="tenon")
            runs.append(with_reference(leaves, arrays(bind(inputs)()), expected))
        verdict = case.worst_result(runs)
    tell(**verdict, inaccurate=not verdict["excess"] <= 1)


def serve(connection: Connection, options: Namespace) -> None:
    def tell(**figures: Any) -> None:
        connection.send(figures)

    jax.config.update("jax_cpu_enable_async_dispatch", False)
    importlib.import_module(options.suite)
    first = jax.jit(lambda x: [x * x]).lower(np.ones(99, np.float32))
    first.compile()  # Neither compiler's start-up counts towards a case.
    compile_subject(first, options.self_check)
    while label := connection.recv():
        try:
            tell(busy="xla")
            case = Case(label, options)
            tell(drawn=case.drawn)
            with jax.enable_x64(case.is_f64), np.errstate(all="ignore"):
                measure(case, options, tell)
        except Exception as error:
            tell(problem=re.sub(r"\s+", " ", f"{type(error).__name__}: {error}")[:200])
        tell(done=True)
