"""What is past a limit, or needs more memory than there is, gets a message under a 2 GB cap."""

import io
import itertools
import json
import re
import subprocess
import sys
import zipfile

import jax
import numpy as np
import pytest

import tenon
from tests.support.programs import identity


def capped(*command):
    limited = ["prlimit", f"--as={2 << 30}", "--cpu=30", *command]
    return subprocess.run(limited, capture_output=True, text=True, errors="replace")


def with_attribute(value, aliases=""):
    return f"{aliases}\nmodule attributes {{a.b = {value}}} {{ {identity('f32')} }}"


def aliases(count, first, rule):
    return "\n".join([first, *(rule.format(i + 1, i) for i in range(count))])


def returning(shape, *lines):
    body = "\n".join(lines).replace("!t", t := f"tensor<{shape}>")
    return f"func.func @main() -> {t} {{\n{body}\nreturn %r : {t} }}"


def doubled_calls(levels):
    t = "tensor<2xf32>"
    text = "func.func private @f0(%x: !t) -> !t { %r = stablehlo.sine %x : !t\nreturn %r : !t }\n"
    for i in range(levels):
        name = "@main" if i == levels - 1 else f"private @f{i + 1}"
        text += f"""func.func {name}(%x: !t) -> !t {{
          %y = call @f{i}(%x) : (!t) -> !t
          %r = call @f{i}(%y) : (!t) -> !t
          return %r : !t }}\n"""
    return text.replace("!t", t)


def number(value):
    return b"\0" + value.to_bytes(8, "little")


def bytecode(attributes):
    """An empty module whose location is the last of these builtin attributes."""
    sections = {
        0: number(2) + number(7) + number(8) + b"builtin\0module\0",
        1: b"".join(map(number, [1, 0, 1, 0, 1, 3])),
        2: b"".join(attributes),
        3: b"".join(map(number, [len(attributes), 0, 0, len(attributes)]))
        + b"".join(number(2 * len(entry) + 1) for entry in attributes),
        4: number(2)
        + number(0)
        + b"\x10"
        + b"".join(map(number, [len(attributes) - 1, 2, 1, 0, 0])),
    }
    body = b"".join(bytes([id]) + number(len(data)) + data for id, data in sections.items())
    return b"ML\xefR" + number(6) + b"\0" + body


def call_sites(count, caller):
    return bytecode(
        [number(15), *(number(10) + number(i) + number(caller(i)) for i in range(count))]
    )


ONE = "%r = stablehlo.constant dense<1.0> : !t"
PROGRAMS = {
    "brackets": (with_attribute("[" * 10**6), "nest more than 1000 deep"),
    "deep alias": (
        with_attribute("#a5000", aliases(5000, "#a0 = 1", "#a{0} = [#a{1}]")),
        "nest more than 1000 deep",
    ),
    "wide alias": (
        with_attribute("!a60", aliases(60, "!a0 = f32", "!a{0} = tuple<!a{1}, !a{1}>")),
        "alias expands to more than",
    ),
    "brackets behind a comment": (
        with_attribute("#stablehlo.bounds<1 // >, c.d = " + "[" * 10**6 + "\n>"),
        "comment within an attribute",
    ),
    "affine map": (with_attribute("affine_map<(d) -> (" + "- " * 10**6), "not a part of StableHLO"),
    "long number": (with_attribute("9" * 10**6), "1000000 characters; the limit is 1000"),
    "wide integer": (with_attribute("-1 : i16000000"), "needs 1 to 128 bits"),
    "result number": (returning("f32", "%r = stablehlo.abs %x#4000000000 : !t"), "no result 4000"),
    "alignment": (
        '{-# dialect_resources: {builtin: {r: "0x0000008000"}} #-}',
        "power of two up to",
    ),
    "no alignment": ('{-# dialect_resources: {builtin: {r: "0x0000000000"}} #-}', "aligned to 0"),
    "array of index": (with_attribute("array<index: 1>"), "an array needs an integer"),
    "array of an alias": (
        with_attribute("array<!t: 1>", "!t = index"),
        "an array needs an integer",
    ),
    "empty reference": (with_attribute('@f::@""'), "symbol with an empty name"),
    "empty symbol": ('func.func private @""()', "symbol with an empty name"),
    "rank": (returning("1x" * 33 + "f32", ONE), "rank 33; the limit is 32"),
    "bytes": (returning(f"{2**45}xf32", ONE), "too large"),
    "overflow": (returning(f"{2**32}x{2**32}xf32", ONE), "too large"),
    "splat attribute": (
        returning(
            "f32",
            ONE.replace("%r", "%x"),
            '%r = "stablehlo.collective_permute"(%x) {source_target_pairs = '
            f"dense<0> : tensor<{2**40}x2xi64>}} : (!t) -> !t",
        ),
        "the limit is 65536",
    ),
    "operations": (doubled_calls(40), "the limit is 5000000"),
    "deep entry": (call_sites(5000, lambda i: 0), "nests more than 1000 deep"),
    "wide entry": (call_sites(60, lambda i: i), "expands to more than"),
    "entry within itself": (call_sites(1, lambda i: 1), "nests more than 1000 deep"),
    "long list": (bytecode([number(12) + number(2**60)]), "damaged or cut short"),
    "splat result": (returning(f"{2**40}xf32", ONE), f"out of memory: {2**42} bytes are needed"),
    "workspace": (
        returning(
            "f32",
            f"%x = stablehlo.iota dim = 0 : tensor<{2**30}xf32>",
            '%s = "stablehlo.sort"(%x) ({ ^b(%a: !t, %b: !t):',
            "  %c = stablehlo.compare GT, %a, %b : (!t, !t) -> tensor<i1>",
            f"  stablehlo.return %c : tensor<i1> }}) : (tensor<{2**30}xf32>) -> tensor<{2**30}xf32>",
            f"%e = stablehlo.slice %s [0:1] : (tensor<{2**30}xf32>) -> tensor<1xf32>",
            "%r = stablehlo.reshape %e : (tensor<1xf32>) -> !t",
        ),
        "out of memory: .* workspace",
    ),
}

RUN_EACH = """
import json, pathlib, sys, tenon
def run(path):
    try:
        tenon.compile(path.read_bytes())()
    except tenon.Error as error:
        return str(error)
print(json.dumps({path.name: run(path) for path in pathlib.Path(sys.argv[1]).iterdir()}))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (program, _) in PROGRAMS.items():
        (folder / name).write_bytes(program if isinstance(program, bytes) else program.encode())
    return folder


@pytest.fixture(scope="module")
def python_errors(folder):
    result = capped(sys.executable, "-c", RUN_EACH, folder)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def assert_refused(message, *arguments):
    result = capped("tenon", *arguments)
    assert result.returncode == 1
    assert re.search(message, result.stderr), result.stderr


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(folder, python_errors, name):
    assert_refused(PROGRAMS[name][1], "run", folder / name)
    assert re.search(PROGRAMS[name][1], python_errors[name])


def test_what_is_within_the_limits_is_read():
    assert "module" in str(tenon.parse(call_sites(999, lambda i: 0)))
    assert "[" * 998 in str(
        tenon.parse(with_attribute("#a998", aliases(998, "#a0 = 1", "#a{0} = [#a{1}]")))
    )
    assert "1x" * 32 in str(tenon.parse(returning("1x" * 32 + "f32", ONE)))
    assert "vector" in str(tenon.parse(with_attribute("{vector = @i1000, xi8 = 1 : i128}")))


def test_export_with_a_dropped_argument_of_too_high_a_rank():
    export = jax.export.export(jax.jit(lambda x, unused: x))
    content = export(1.0, jax.ShapeDtypeStruct((1,) * 33, "float32")).serialize()
    with pytest.raises(tenon.Error, match="an argument of rank 33; the limit is 32"):
        tenon.parse(content)


def test_dropped_arguments_return_to_their_places():
    arguments = [np.ones(size, np.float32) for size in range(1, 8)]
    exported = jax.export.export(jax.jit(lambda *xs: (-xs[2], -xs[3], -xs[5])))(*arguments)
    signature = re.search(r"@main\((.*?)\) ->", str(tenon.parse(exported.serialize())))[1]
    assert re.findall(r"tensor<(\d)xf32>", signature) == list("1234567")


def npy(shape):
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_2_0(file := io.BytesIO(), header)
    return file.getvalue()


def npz_that_claims(size):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", npy((0,)))
        archive.getinfo("x.npy").file_size = size
    return file.getvalue()


@pytest.mark.parametrize(
    "array, message",
    [
        ("1x" * 33 + "f32=1", "rank 33; the limit is 32"),
        (f"{2**45}xf32=1", "too large; the limit is"),
        (f"0x{2**62}x{2**62}xf32=", "too large; the limit is"),
        (f"{2**30}xf32=1", f"out of memory: {2**32} bytes"),
        (npy((1,) * 33), "rank 33; the limit is 32"),
        (npy((1,) * 10**5), "header is damaged"),
        (npy((2**40,)), "found 0 bytes of data"),
        (npz_that_claims(2**40), f"out of memory: {2**40} bytes"),
    ],
    ids=range(8),
)
def test_input(tmp_path, array, message):
    (tmp_path / "model.mlir").write_text(identity("f32"))
    if isinstance(array, bytes):
        (tmp_path / "array").write_bytes(array)
        array = tmp_path / "array"
    assert_refused(message, "run", tmp_path / "model.mlir", "--input", array)


def test_results_that_fit_only_one_at_a_time(tmp_path):
    t = f"tensor<{2**28}xf32>"
    (tmp_path / "model").write_text(f"""func.func @main() -> ({t}, {t}, {t}) {{
      %r = stablehlo.iota dim = 0 : {t}
      return %r, %r, %r : {t}, {t}, {t} }}""")
    message = f"out of memory: {3 * 2**30} bytes are needed for the call's results"
    assert_refused(message, "run", tmp_path / "model")
    assert message in capped(sys.executable, "-c", RUN_EACH, tmp_path).stdout


EXHAUST = """
import re, resource, sys, tenon
long, wide = (tenon.parse(open(path).read()) for path in sys.argv[1:3])
used = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
_, unlimited = resource.getrlimit(resource.RLIMIT_DATA)
resource.setrlimit(resource.RLIMIT_DATA, (used + (288 << 20), unlimited))
for work in [lambda: tenon.compile(long), lambda: str(wide), lambda: str(wide)]:
    try:
        work()
    except tenon.Error as error:
        print(error)
resource.setrlimit(resource.RLIMIT_DATA, (unlimited, unlimited))
print(tenon.compile(sys.argv[3])())
"""


def test_compiler_runs_out_of_memory_and_the_process_goes_on(tmp_path):
    (long := tmp_path / "long.mlir").write_text(doubled_calls(19))
    constant = f'%r = stablehlo.constant dense<"0x{"0102" * 2**24}"> : !t'
    (wide := tmp_path / "wide.mlir").write_text(returning(f"{2**25}xi8", constant))
    result = capped(sys.executable, "-c", EXHAUST, long, wide, returning("f32", ONE))
    foreseen, *rest = result.stdout.splitlines()
    assert re.search(r"out of memory: \d+ bytes are needed for compiling \d+ ops", foreseen)
    assert rest == [
        "<text>: out of memory while compiling",
        "<text>: compiling was cut short earlier; read the program again",
        "1.0",
    ], result.stderr


def test_command_line_reports_whichever_allocation_fails(tmp_path):
    (path := tmp_path / "model.mlir").write_text(doubled_calls(12))
    # The compiler's stack alone takes the first of these limits.
    for megabytes in itertools.count(256, 3):
        limit = f"--data={megabytes << 20}"
        result = capped("prlimit", limit, "tenon", "compile", "-O0", path, "-o", f"{path}.so")
        if result.returncode == 0:
            break
        assert result.returncode == 1
        assert re.fullmatch(r"error: .*out of memory.*\n", result.stderr)
    assert megabytes > 256
