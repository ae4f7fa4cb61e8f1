"""Export programs to linalg, and run the exports with nothing but a stock MLIR."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

# docs/internals/tenon-opt.md lists the same passes.
PASSES = [
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops",
    "--convert-bufferization-to-memref",
    "--convert-linalg-to-loops",
    "--convert-complex-to-standard",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-math-to-llvm=approximate-log1p=false",
    "--convert-math-to-libm",
    "--arith-expand",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
RUNNER = [
    "mlir-runner-22",
    "-e=run",
    "--entry-point-result=void",
    "--shared-libs=/usr/lib/llvm-22/lib/libmlir_c_runner_utils.so",
]
ELEMENTS = {
    "bool": "i1",
    **{f"{sign}int{n}": f"i{n}" for sign in ("", "u") for n in (2, 4, 8, 16, 32, 64)},
    **{f"float{n}": f"f{n}" for n in (16, 32, 64)},
    "bfloat16": "bf16",
    "complex64": "complex<f32>",
    "complex128": "complex<f64>",
}


class ToolError(Exception):
    pass


def call(command: Sequence[str], text: str) -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode:
        raise ToolError(f"{command[0]}: {done.stderr}")
    return done.stdout


def export(program: str) -> str:
    return call(["tenon-opt", "--stablehlo-to-linalg"], program)


def spell(kind: str, array: np.ndarray) -> str:
    return f"{kind}<{''.join(f'{n}x' for n in array.shape)}{ELEMENTS[array.dtype.name]}>"


def write_driver(inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> str:
    """A function that reads @main's arguments from stdin, and writes its results to stdout."""

    def transfer(function: str, file: int, name: str, array: np.ndarray) -> str:
        return f"""
          %{name}.file = arith.constant {file} : i32
          %{name}.size = arith.constant {array.nbytes} : index
          %{name}.at = memref.extract_aligned_pointer_as_index %{name}.buffer
              : {spell("memref", array)} -> index
          call @{function}(%{name}.file, %{name}.at, %{name}.size) : (i32, index, index) -> index"""

    before, after = [], []
    for i, x in enumerate(inputs):
        before.append(f"""
          %x{i}.buffer = memref.alloc() : {spell("memref", x)} {transfer("read", 0, f"x{i}", x)}
          %x{i} = bufferization.to_tensor %x{i}.buffer restrict
              : {spell("memref", x)} to {spell("tensor", x)}""")
    for i, y in enumerate(outputs):
        after.append(f"""
          %y{i}.buffer = memref.alloc() : {spell("memref", y)}
          bufferization.materialize_in_destination %y#{i} in writable %y{i}.buffer
              : ({spell("tensor", y)}, {spell("memref", y)}) -> ()
          {transfer("write", 1, f"y{i}", y)}""")
    return f"""
        func.func private @read(i32, index, index) -> index
        func.func private @write(i32, index, index) -> index
        func.func @run() {{ {"".join(before)}
          %y:{len(outputs)} = call @main({", ".join(f"%x{i}" for i in range(len(inputs)))})
              : ({", ".join(spell("tensor", x) for x in inputs)})
              -> ({", ".join(spell("tensor", y) for y in outputs)}) {"".join(after)}
          return
        }}"""


def run(
    exported: str, inputs: Sequence[np.ndarray], like: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """The results of the export's @main, which have the shapes and types of `like`."""
    module = exported.rstrip().removesuffix("}") + write_driver(inputs, like) + "}"
    with tempfile.TemporaryDirectory() as folder:
        lowered, arguments = Path(folder, "lowered.mlir"), Path(folder, "arguments")
        lowered.write_text(call(["mlir-opt-22", *PASSES], module))
        arguments.write_bytes(b"".join(x.tobytes() for x in inputs))
        with arguments.open("rb") as stdin:
            done = subprocess.run([*RUNNER, str(lowered)], stdin=stdin, capture_output=True)
    if done.returncode:
        raise ToolError(f"{RUNNER[0]} exits with {done.returncode}: {done.stderr.decode()}")
    starts = np.cumsum([0, *(y.nbytes for y in like)])
    return [
        np.frombuffer(done.stdout, y.dtype, y.size, start).reshape(y.shape)
        for y, start in zip(like, starts[:-1], strict=True)
    ]
