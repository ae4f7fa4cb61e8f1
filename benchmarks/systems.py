"""Exports a workload, and measures one system on it. Each step needs a process of its own."""

import functools
import importlib
import re
import resource
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

IREE_FLAGS = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-input-demote-f64-to-f32=false",
    "--iree-llvmcpu-stack-allocation-limit=1048576",
    "--iree-llvmcpu-link-embedded=false",  # float64 functions come from the system's libm
)
IREE_TUNING = ("--iree-opt-level=O3", "--iree-opt-data-tiling")


@dataclass
class Workload:
    suite: str
    name: str
    folder: Path

    def file(self, suffix: str) -> Path:
        return self.folder / f"{self.name}.{suffix}"

    def arrays(self, role: str) -> list[np.ndarray]:
        with np.load(self.file(f"{role}.npz")) as file:
            return list(file.values())

    def flat_program(self, seed: int = 0) -> tuple[Any, list[np.ndarray]]:
        """The workload as a jitted function of flat arrays, and those arrays."""
        import jax

        _, x64, make = importlib.import_module(self.suite).WORKLOADS[self.name]
        jax.config.update("jax_enable_x64", x64)
        jax.config.update("jax_cpu_enable_async_dispatch", False)
        function, arguments = make(np.random.default_rng(seed))
        leaves, tree = jax.tree.flatten(arguments)
        flat = jax.jit(
            lambda *xs: jax.tree.leaves(function(*jax.tree.unflatten(tree, xs))), keep_unused=True
        )
        return flat, [np.asarray(x) for x in leaves]

    def export(self) -> None:
        import jax

        # Otherwise the text would take closed-over arrays as further arguments.
        jax.config.update("jax_embedded_constants_max_bytes", 2**31 - 1)
        function, inputs = self.flat_program()
        others = self.flat_program(seed=1)[1]
        self.file("mlir").write_text(function.lower(*inputs).as_text())
        self.file("mlirbc").write_bytes(jax.export.export(function)(*inputs).mlir_module_serialized)
        self.file("group").write_text(importlib.import_module(self.suite).WORKLOADS[self.name][0])
        np.savez(self.file("inputs.npz"), *inputs)
        np.savez(self.file("other-inputs.npz"), *others)
        np.savez(self.file("other-expected.npz"), *function(*others))
        np.savez(self.file("expected.npz"), *function(*inputs))


class Prepared(NamedTuple):
    run: Callable[[], Any]
    compile_seconds: float
    # Gives `run` other arguments, at the same addresses where the system reads them in place.
    replace_inputs: Callable[[list[np.ndarray]], None] | None = None


def timed(function: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def prepare_tenon(workload: Workload, inexact: bool = False) -> Prepared:
    import tenon

    program, inputs = workload.file("mlirbc").read_bytes(), workload.arrays("inputs")
    executable, seconds = timed(
        lambda: tenon.compile(program, cache=False, inexact_convolutions=inexact)
    )

    def overwrite(others: list[np.ndarray]) -> None:
        for array, other in zip(inputs, others, strict=True):
            array[...] = other

    return Prepared(lambda: executable(*inputs), seconds, overwrite)


def prepare_jax(workload: Workload) -> Prepared:
    """On the backend that JAX_PLATFORMS names."""
    import jax

    function, inputs = workload.flat_program()
    inputs = jax.device_put(inputs)
    executable, seconds = timed(function.lower(*inputs).compile)

    def run() -> Any:
        results = executable(*inputs)
        results[0].block_until_ready()
        return results

    def replace(others: list[np.ndarray]) -> None:
        inputs[:] = jax.device_put(others)

    return Prepared(run, seconds, replace)


def prepare_iree(workload: Workload, tuning: Sequence[str] = IREE_TUNING) -> Prepared:
    from iree import compiler, runtime

    sdy = r", sdy.sharding_rule = #sdy.op_sharding_rule<.*?custom>|\n *sdy.mesh .*"
    text = re.sub(sdy, "", workload.file("mlir").read_text())
    flags = [*IREE_FLAGS, *tuning]
    binary, seconds = timed(
        lambda: compiler.compile_str(text, input_type="stablehlo", extra_args=flags)
    )
    driver = "local-sync" if workload.file("group").read_text() == "loops" else "local-task"
    context = runtime.SystemContext(config=runtime.Config(driver))
    module = runtime.VmModule.copy_buffer(context.instance, binary)
    context.add_vm_module(module)
    main = context.modules[module.name]["main"]
    inputs = [runtime.asdevicearray(context.config.device, x) for x in workload.arrays("inputs")]
    return Prepared(lambda: main(*inputs), seconds)


SYSTEMS: dict[str, Callable[[Workload], Prepared]] = {
    "tenon": prepare_tenon,
    "inexact": functools.partial(prepare_tenon, inexact=True),
    "pjrt": prepare_jax,
    "xla": prepare_jax,
    "iree": prepare_iree,
    "iree-untuned": functools.partial(prepare_iree, tuning=()),
}


def check(results: Any, expected: list[np.ndarray]) -> None:
    results = results if isinstance(results, list | tuple) else [results]
    for index, (result, want) in enumerate(zip(results, expected, strict=True)):
        got = np.asarray(result)
        if (got.shape, got.dtype) != (want.shape, want.dtype):
            raise ValueError(f"wrong type of result {index}")
        limit = 0 if want.dtype.kind in "iub" else 1e-7 if want.dtype == np.float64 else 2e-3
        error = np.linalg.norm(np.ravel(got.astype(complex) - want))
        if not error <= limit * np.linalg.norm(np.ravel(want)):
            raise ValueError(f"wrong result {index}")


def time_in_turns(runs: list[Callable[[], Any]], once: float) -> list[float]:
    """The median call of each, given about how long one takes."""
    samples: list[list[float]] = [[] for _ in runs]
    batch = max(1, int(0.002 / timed(runs[0])[1])) if once < 1 else 1
    while sum(samples[0]) * batch < 1.5 or len(samples[0]) < (5 if once < 2 else 1):
        for run, times in zip(runs, samples, strict=True):
            start = time.perf_counter()
            for _ in range(batch):
                run()
            times.append((time.perf_counter() - start) / batch)
    return [statistics.median(times) for times in samples]


def measure(system: str, workload: Workload) -> dict[str, float]:
    run, compile_seconds, replace_inputs = SYSTEMS[system](workload)
    results, once = timed(run)
    check(results, workload.arrays("expected"))

    (median,) = time_in_turns([run], once)
    processes = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = max(resource.getrusage(who).ru_maxrss for who in processes) / 1024
    figures = {"run": median, "compile": compile_seconds + max(0, once - median), "peak_mb": peak}

    # One process may be a third faster than the next, which would hide what the plug-in adds.
    if system == "pjrt":
        direct = prepare_tenon(workload).run
        direct()
        figures["through"], figures["direct"] = time_in_turns([run, direct], once)

    # Nothing may be remembered from earlier calls.
    if replace_inputs:
        replace_inputs(workload.arrays("other-inputs"))
        check(run(), workload.arrays("other-expected"))
    return figures
