"""Writes the binary files of this folder. Run it with the newest JAX."""

import io
from pathlib import Path

import jax
import jax.numpy as jnp
from jax.extend.mlir import ir
from jax.interpreters.mlir import make_ir_context
from jaxlib.mlir.dialects import stablehlo

FOLDER = Path(__file__).parent


def write_program(name, text):
    with make_ir_context():
        module = ir.Module.parse(text)
        module.operation.write_bytecode(file := io.BytesIO())
        (FOLDER / f"{name}.bytecode").write_bytes(file.getvalue())
        version = stablehlo.get_current_version()
        artifact = stablehlo.serialize_portable_artifact(module, version, True)
        (FOLDER / f"{name}.artifact").write_bytes(artifact)


def function(x, unused_key, weights):
    return jax.lax.fma(x, weights["used"], jnp.exp2(x))


if __name__ == "__main__":
    write_program("program", (FOLDER / "program.mlir").read_text())
    write_program("f8E5M3FNU", "func.func @main(%x: tensor<f8E5M3FNU>) { return }")
    # Locations would hold the paths of this machine.
    jax.config.update("jax_traceback_in_locations_limit", 0)
    arguments = jnp.ones(3), jax.random.key(0), {"unused": jnp.ones(2, "int8"), "used": 2.0}
    exported = jax.export.export(jax.jit(function))(*arguments)
    (FOLDER / "function.exported").write_bytes(exported.serialize())
