"""Compiles a JAX function, and tells which schedules the emitter chose for it."""

import re
import tempfile
from pathlib import Path

import jax

import tenon
from tests.support.programs import for_every_size


def compile_with_schedules(function, *inputs, symbolic=None, **options):
    """`symbolic` has the shapes of the inputs, such as "n, 3", for one library for every size."""
    if symbolic:
        inputs = jax.export.symbolic_args_specs(inputs, tuple(symbolic))
    exported = jax.export.export(jax.jit(function))(*inputs)
    with tempfile.TemporaryDirectory() as folder:
        compiled = (for_every_size if symbolic else tenon.compile)(exported, dump=folder, **options)
        emitted = Path(folder, "7-emit.mlir").read_text()
    lists = re.findall(r"tenon\.schedules = \[(.*?)\]", emitted)
    return compiled, set(re.findall(r'"(.*?)"', "".join(lists)))
