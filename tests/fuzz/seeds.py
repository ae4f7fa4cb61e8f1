"""seeds.py FOLDER: writes each fuzzer's first inputs and its dictionary to FOLDER."""

import contextlib
import hashlib
import io
import itertools
import json
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
from jax import lax
from jax.extend.mlir import ir
from jax.interpreters.mlir import make_ir_context
from jaxlib.mlir.dialects import stablehlo

LIT = Path(__file__).parents[1] / "lit"

# What no seed has, and mutation is slow to make up.
NUMBERS = [
    "-1",
    "65536",
    "2147483648",
    "4294967296",
    "1000000000000",
    str(2**63 - 1),
    str(-(2**63)),
]
SYNTAX = ["?x", "*x", "0x", "i1", "i128", "ui2", "index", "none", "f8E8M0FNU", "complex<f32>"]
SYNTAX += ["tuple<>", "memref<2xf32>", "dense<>", "dense<0>", 'dense<"0x00">', "array<i64>", "unit"]
SYNTAX += ["#a = ", "#a", "!t = ", "!t", "loc(unknown)", "^b:", "%0#1", "%0:2", "<{", "}>", "({})"]
SYNTAX += ["dense_resource<r>", '{-# dialect_resources: {builtin: {r: "0x0400000000000000"}} #-}']


def saved(save: Callable[..., object], *arrays: object) -> bytes:
    save(file := io.BytesIO(), *arrays)
    return file.getvalue()


def arrays() -> Iterator[np.ndarray]:
    dtypes = ["?", "i1", ">i2", "u4", "i8", "f2", ">f4", "f8", ">c8", "c16", "U1", "i1,f4"]
    for dtype in [*dtypes, ml_dtypes.bfloat16, ml_dtypes.int4, ml_dtypes.float8_e5m2]:
        for shape in (), (0, 2), (3,), (2, 1, 3):
            yield np.ones(shape, dtype)
        yield np.ones((2, 3), dtype).T


def npy() -> Iterator[bytes]:
    for array in arrays():
        yield saved(np.save, array)
    yield saved(np.lib.format.write_array, np.arange(3), (2, 0))


def npz() -> Iterator[bytes]:
    for save in np.savez, np.savez_compressed:
        yield saved(save)
        for pair in itertools.islice(itertools.pairwise(arrays()), 0, None, 7):
            yield saved(save, *pair)


def inline() -> Iterator[bytes]:
    yield from [b"2xi1=true,0", b"0x3xf32=", b"2xcomplex<f32>=1.5-2j,3j", b"complex<f64>=1e-3+infj"]
    for bits in 2, 4, 8, 16, 32, 64:
        yield from [b"2x1xi%d=-2,+1" % bits, b"3xui%d=3" % bits]
    narrow = ["f4E2M1FN", "f6E2M3FN", "f6E3M2FN", "f8E3M4", "f8E4M3", "f8E4M3FN", "f8E4M3FNUZ"]
    narrow += ["f8E4M3B11FNUZ", "f8E5M2", "f8E5M2FNUZ", "f8E8M0FNU"]
    for element in [*narrow, "bf16", "f16", "f32", "f64"]:
        yield from [f"2x{element}=0.5,2e0".encode(), f"3x{element}=nan,-inf,-0".encode()]


def exports() -> Iterator[jax.export.Exported]:
    def shaped(shape: str, dtype: Any = np.float32) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), dtype)

    mesh = jax.sharding.Mesh(jax.devices()[:1], ("x",))
    sharding = jax.NamedSharding(mesh, jax.P("x"))
    x, indices = shaped("2, 2"), shaped("2", np.int32)
    programs: list[tuple[Callable[..., Any], list[Any]]] = [
        (lambda x, unused: x, [x, shaped("3", jnp.bfloat16)]),
        (lambda unused, x: -x, [jax.random.key(0), x]),
        (lambda x: x.sum(0), [shaped("n, 2*m")]),
        (lambda x, i: (x @ x)[i].at[i].add(1), [x, indices]),
        (lambda x: lax.with_sharding_constraint(x, sharding), [x]),
        (lambda x: jax.shard_map(jnp.sin, mesh=mesh, in_specs=jax.P(), out_specs=jax.P())(x), [x]),
        (lambda x: lax.while_loop(lambda x: x[0, 0] < 1, jnp.exp, x), [x]),
        (lambda x: (lax.top_k(x, 1), x.astype(jnp.float8_e5m2), x > np.eye(2, dtype=bool)), [x]),
    ]
    for function, arguments in programs:
        for platforms in ["cpu"], ["tpu", "cpu"]:
            yield jax.export.export(jax.jit(function), platforms=platforms)(*arguments)


def export() -> Iterator[bytes]:
    return (bytes(exported.serialize()) for exported in exports())


def from_lit_tests() -> Iterator[bytes]:
    """Each case of the dialects' tests, and each function of a case, which mutates to more use."""
    for path in sorted([*LIT.glob("Dialect/*/*.mlir"), *LIT.glob("Phases/Import/*.mlir")]):
        for case in path.read_text().split("// -----"):
            case = re.sub(r"(?m)^\s*//.*\n", "", case)
            yield case.encode()
            for head, body in re.findall(r"(?ms)^(func\.func[^{]*\{\n)(.*?)^\}", case):
                yield f"{head}{body}}}".encode()
                for op in re.findall(r"(?ms)^  %.*?\n(?=  %|  return)", body):
                    yield f"{re.sub(r'->.*', '{', head)}{op}return }}".encode()


def modules() -> Iterator[ir.Module]:
    """What jaxlib can read of those."""
    for source in from_lit_tests():
        # jaxlib aborts on dimension numbers of this form that are out of range.
        if re.search(rb"conv<\s*raw", source):
            continue
        with make_ir_context() as context, contextlib.suppress(ir.MLIRError):
            context.attach_diagnostic_handler(lambda _: True)
            yield ir.Module.parse(source)


def text() -> Iterator[bytes]:
    yield from from_lit_tests()
    yield from (str(m.operation.get_asm(print_generic_op_form=True)).encode() for m in modules())
    yield from (exported.mlir_module().encode() for exported in exports())


def bytecode() -> Iterator[bytes]:
    for module in modules():
        yield saved(module.operation.write_bytecode)
        with contextlib.suppress(ValueError, ir.MLIRError):
            for version in "1.15.0", "1.0.0", "0.9.0":
                yield stablehlo.serialize_portable_artifact(ir.Module.parse(str(module)), version)
    yield from (exported.mlir_module_serialized for exported in exports())


if __name__ == "__main__":
    # Locations without the Python call stack keep the exports short.
    jax.config.update("jax_traceback_in_locations_limit", 1)
    for fuzzer in npy, npz, inline, text, bytecode, export:
        folder = Path(sys.argv[1], fuzzer.__name__)
        folder.mkdir(parents=True, exist_ok=True)
        seeds = set(fuzzer())
        for seed in seeds:
            (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
        words = {word.decode() for word in re.findall(rb"[A-Za-z][\w.]{2,40}", b" ".join(seeds))}
        words.update(NUMBERS, SYNTAX if fuzzer is text else [])
        folder.with_suffix(".dict").write_text("\n".join(map(json.dumps, sorted(words))))
