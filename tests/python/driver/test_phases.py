"""Compilation can stop after any phase, and tenon-opt can finish it from the printed IR."""

import re
import subprocess
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tenon
from tests.support.cases import listed
from tests.support.opt_tool import assert_round_trips, opt
from tests.support.programs import SYMBOLIC_RELU, binary, composite

X = np.random.default_rng(0).standard_normal((24, 40), dtype=np.float32)


def loops(x):
    def step(carry, row):
        carry = jax.lax.cond(row[0] > 0, jnp.tanh, lambda c: c * 0.5, carry + row)
        return carry, carry.sum()

    return jax.lax.scan(step, x[0], x)


def attention(x):
    weights = jnp.asarray(X.T[:, :16] / 8)
    return jax.nn.softmax(x @ weights) @ weights.T, (x.astype(jnp.float16) * 2).max(0)


def orders(x):
    return jnp.sort(x), jax.lax.top_k(x, 3)[0], x.argmax(1), jax.lax.cumsum(x, 1, reverse=True)


def reducers(x):
    """Their constants are used outside them too."""
    largest = jax.lax.reduce(x, 0.0, lambda a, b: jnp.maximum(jnp.maximum(a, b), 1.5), [1])
    return x / largest[:, None] + 1.5, x.at[jnp.array([3, 1])].apply(lambda v: v * 1.5)


def spectra(x):
    return jnp.fft.rfft(x), jnp.fft.ifft2(x)


def eigenvalues(x):
    return jnp.linalg.eigvalsh(x @ x.T / 40), jnp.linalg.svd(x, compute_uv=False)


def masks(x):
    return jnp.where(X[::-1] > 0, x, 0).at[2:5, 1].add(1), jnp.concatenate([x, -x])


@dataclass
class Program:
    text: str
    arguments: list
    expected: list
    # For tenon-opt's phases, and the same for `tenon compile`.
    options: str = ""
    flags: list = field(default_factory=list)


def export(function, shape="24, 40"):
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), X.dtype)
    text = jax.export.export(jax.jit(function))(spec).mlir_module()
    return Program(text, [X], listed(jax.jit(function)(X)))


def resource(_):
    weights = np.arange(16, dtype=np.float32)
    text = f"""func.func @main(%x: T) -> T {{
  %w = stablehlo.constant dense_resource<weights> : T
  %y = stablehlo.multiply %x, %w : T
  return %y : T
}}
{{-# dialect_resources: {{builtin: {{weights: "0x40000000{weights.tobytes().hex()}"}}}} #-}}
""".replace("T", "tensor<16xf32>")
    return Program(text, [X[0, :16]], [X[0, :16] * weights])


def native(library):
    kernel = f"my.op={library}:leaky"
    expected = np.where(X[0] > 0, X[0], X[0] / 100)
    return Program(SYMBOLIC_RELU, [X[0]], [expected], f"kernels={kernel}", ["--kernel", kernel])


def options(_):
    text = binary("add", "40xf32") + binary("divide", "40xf32", name="other")
    flags = ["--function", "other", "--cpu", "x86-64-v2", "-O0"]
    options = "function=other cpu=x86-64-v2 optimize=false"
    return Program(text, [X[0], X[1]], [X[0] / X[1]], options, flags)


PROGRAMS = {
    **{
        f.__name__: lambda _, f=f: export(f)
        for f in (loops, attention, orders, reducers, spectra, eigenvalues, masks)
    },
    "extents": lambda _: export(attention, "n, 40"),
    "composite": lambda _: Program(
        composite("%y = stablehlo.abs %x : T"), [X[0, :4]], [abs(X[0, :4])]
    ),
    **{f.__name__: f for f in (resource, native, options)},
}


@pytest.fixture(scope="module", params=PROGRAMS)
def compiled(request, relu_kernels, tmp_path_factory):
    """A program, the folder of its model and library, and its dump after each phase."""
    program, folder = PROGRAMS[request.param](relu_kernels), tmp_path_factory.mktemp("phases")
    (folder / "model.mlir").write_text(program.text)
    (folder / relu_kernels.name).symlink_to(relu_kernels)
    command = ["tenon", "compile", "model.mlir", "-o", "model.so", "--dump", "dump"]
    subprocess.run([*command, *program.flags], cwd=folder, check=True)
    return program, folder, {path.stem[2:]: path for path in sorted(folder.glob("dump/*.mlir"))}


def assert_right(program, library):
    found = listed(tenon.load(library)(*program.arguments))
    for result, expected in zip(found, program.expected, strict=True):
        np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-4)
    return [result.tobytes() for result in found]


def test_one_by_one_is_as_at_once(compiled):
    program, folder, dumps = compiled
    text = (folder / "model.mlir").read_bytes()
    for phase, dump in dumps.items():
        text = opt(f"--tenon-{phase}={program.options}", source=text)
        assert text.decode().strip().splitlines() == dump.read_text().strip().splitlines(), phase


def test_round_trips(compiled):
    _, _, dumps = compiled
    for phase in "simplify", "fuse", "plan", "emit":
        assert_round_trips(dumps[phase].read_bytes())


def test_a_dump_links(compiled):
    program, folder, dumps = compiled
    opt(dumps["lower"], f"--tenon-link=output={folder}/resumed.so")
    assert assert_right(program, folder / "resumed.so") == assert_right(
        program, folder / "model.so"
    )
    assert (folder / "resumed.h").exists()


def test_upstream_may_clean_up_between_the_phases(compiled):
    program, folder, dumps = compiled
    steps = [
        x for p in dumps for x in (f"--tenon-{p}={program.options}", "--canonicalize", "--cse")
    ]
    opt(folder / "model.mlir", *steps, f"--tenon-link=output={folder}/cleaned.so")
    assert_right(program, folder / "cleaned.so")


def test_a_reproducer_holds_the_whole_pipeline(compiled):
    program, folder, dumps = compiled
    reproducer = folder / "reproducer.mlir"
    phases = f"--tenon-phases={program.options}"
    opt(folder / "model.mlir", phases, f"--mlir-generate-reproducer={reproducer}")
    pipeline = re.search(r'pipeline: "(.*)"', reproducer.read_text())[1]
    replayed = opt(folder / "model.mlir", f"--pass-pipeline={pipeline}")
    assert replayed.strip() == dumps["lower"].read_bytes().strip()


FOREIGN = b"""func.func @main(%x: tensor<24x40xf32>) -> tensor<24x40xf32> {
  %0 = stablehlo.negate %x : tensor<24x40xf32>
  %1 = linalg.softmax dimension(1) ins(%0 : tensor<24x40xf32>) outs(%x : tensor<24x40xf32>)
      -> tensor<24x40xf32>
  return %1 : tensor<24x40xf32>
}"""


SWITCHES = b"""func.func @main(%x: T, %i: tensor<i32>) -> T {
  %e = tensor.empty() : T
  %c = tensor.extract %i[] : tensor<i32>
  %n = arith.index_cast %c : i32 to index
  %a = scf.index_switch %n -> T
  case 0 { %t = linalg.abs ins(%x : T) outs(%e : T) -> T  scf.yield %t : T }
  default { %t = linalg.negf ins(%x : T) outs(%e : T) -> T  scf.yield %t : T }
  %b = linalg.square ins(%x : T) outs(%e : T) -> T
  %y = arith.addf %a, %b : T
  return %y : T
}""".replace(b"T", b"tensor<24x40xf32>")


def test_a_switch_keeps_its_results_buffer(tmp_path):
    opt("--tenon-phases=after=dispatch", f"--tenon-link=output={tmp_path}/m.so", source=SWITCHES)
    for case, chosen in enumerate([abs(X), -X]):
        assert_right(Program("", [X, np.int32(case)], [chosen + X * X]), tmp_path / "m.so")


def test_foreign_kernels_through_bytecode(tmp_path):
    steps = FOREIGN
    for phase in "simplify", "fuse", "plan", "emit", "lower":
        steps = opt(f"--tenon-{phase}", "--emit-bytecode", source=steps)
    assert opt(source=steps) == opt("--tenon-phases=after=dispatch", source=FOREIGN)
    opt(f"--tenon-link=output={tmp_path}/model.so", source=steps)
    assert_right(Program("", [X], [jax.nn.softmax(-X)]), tmp_path / "model.so")
