"""Libraries as files: several functions in one, static ones, and what a failed write leaves."""

import os
import re
import signal
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tenon
from tests.support.c_programs import CPP, link, list_symbols, run
from tests.support.programs import binary, composite

X = np.float32([1, -2, 3, 4])


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for op in "add", "multiply":
        Path(f"{op}.mlir").write_text(binary(op))


def cli(*arguments, **options):
    return subprocess.run(["tenon", *arguments], capture_output=True, text=True, **options)


def draw(*shape, seed=0):
    return np.random.default_rng(seed).normal(0, shape[0] ** -0.5, shape).astype(np.float32)


def export(function, *arguments):
    return jax.export.export(jax.jit(function))(*arguments)


def test_each_model_is_a_function():
    assert not cli("compile", "add.mlir", "times=multiply.mlir", "-o", "both.so").stderr
    assert tenon.load("both.so", function="add")(X, X).tolist() == [2, -4, 6, 8]
    assert tenon.compile("both.so", function="times")(X, X).tolist() == [1, 4, 9, 16]
    inputs = ["--input", "4xf32=3"] * 2
    assert cli("run", "both.so", "--function", "times", *inputs).stdout == "4xf32=9,9,9,9\n"
    assert "'add', 'times'; choose one with --function" in cli("run", "both.so", *inputs).stderr
    with pytest.raises(tenon.Error, match="'add', 'times', not 'main'"):
        tenon.load("both.so", function="main")


def test_main_or_the_only_function_is_the_default():
    tenon.build({"other": "add.mlir", "main": "multiply.mlir"}, "two.so")
    tenon.build({"other": "multiply.mlir"}, "one.so")
    for path in "one.so", "two.so":
        assert tenon.load(path)(X, X).tolist() == [1, 4, 9, 16]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("add.mlir add.mlir -o m.so", "two models are named 'add'"),
        ("1st=add.mlir -o m.so", "cannot name a function '1st'"),
        ("a*/=add.mlir -o m.so", "cannot read a*/=add.mlir"),
        ("add.mlir b=absent.mlir -o m.so", "cannot read absent.mlir"),
        ("add.mlir -o m.h", "where its header goes"),
        ("add.mlir -o m.weights --side-file", "where its weights go"),
        ("add.mlir -o /dev/null --side-file", "which is not a file"),
    ],
)
def test_wrong_requests(arguments, message):
    done = cli("compile", *arguments.split())
    assert done.returncode == 1 and message in done.stderr
    assert sorted(os.listdir()) == ["add.mlir", "multiply.mlir"]


def test_wrong_requests_from_python():
    for source, message in [({}, "at least one model"), ({3: "add.mlir"}, "name a function 3")]:
        with pytest.raises(tenon.Error, match=message):
            tenon.build(source, "m.so")
    with pytest.raises(tenon.Error, match="make a static one from the model"):
        tenon.compile("add.mlir").save("m.a")
    tenon.build("add.mlir", "m.a")
    with pytest.raises(tenon.Error, match="a static library can only be linked"):
        tenon.load("m.a")


def test_a_library_is_written_without_being_loaded():
    kernels = {"my.op": "libonly_on_the_target.so:op"}
    source = composite("%y = stablehlo.abs %x : T")
    tenon.build(source, "m.so", cpu="x86-64-v4", kernels=kernels)
    with pytest.raises(tenon.Error, match=r"libonly_on_the_target|this CPU lacks"):
        tenon.load("m.so")


def test_functions_call_their_own_kernels():
    a = np.float32([[2, 1], [1, 2]])
    functions = {"values": jnp.linalg.eigvalsh, "twice": lambda a: jnp.linalg.svdvals(2 * a)}
    tenon.build({name: export(f, a) for name, f in functions.items()}, "m.so")
    np.testing.assert_allclose(tenon.load("m.so", function="values")(a), [1, 3], rtol=1e-5)
    np.testing.assert_allclose(tenon.load("m.so", function="twice")(a), [6, 2], rtol=1e-5)


def language_model(weights, tokens):
    x = weights["embedding"][tokens]
    x = x + jnp.tanh(x @ weights["up"] + weights["bias"]) @ weights["down"].T
    return x @ weights["embedding"].T


@pytest.mark.parametrize("side_file", [False, True])
def test_functions_share_their_weights(side_file):
    shapes = {"embedding": (1000, 128), "up": (128, 512), "bias": (512,), "down": (128, 512)}
    weights = {name: draw(*shape, seed=i) for i, (name, shape) in enumerate(shapes.items())}
    tokens = {"prefill": np.arange(24, dtype=np.int32), "decode": np.int32([7])}
    models = {name: export(language_model, weights, x) for name, x in tokens.items()}
    tenon.build(models, "m.so", bind={"weights": weights}, side_file=side_file)
    size = os.path.getsize("m.weights" if side_file else "m.so")
    assert 0 < size - sum(w.nbytes for w in weights.values()) < 100_000
    for name, x in tokens.items():
        found = tenon.load("m.so", function=name)(x)
        np.testing.assert_allclose(found, language_model(weights, x), atol=1e-5)


def test_a_small_network_adds_little_to_its_weights():
    weights = [draw(784, 128), draw(128), draw(128, 64), draw(64), draw(64, 10), draw(10)]

    def network(weights, x):
        for w, b in zip(weights[::2], weights[1::2], strict=True):
            x = jax.nn.relu(x @ w + b)
        return jax.nn.softmax(x)

    for path in "m.so", "m.a":
        tenon.build(export(network, weights, draw(32, 784)), path, bind={"weights": weights})
        assert 0 < os.path.getsize(path) - sum(w.nbytes for w in weights) < 100_000
    needed = re.findall(r"library: \[(.*)\]", subprocess.getoutput("readelf -d m.so"))
    assert "libc.so.6" in needed and set(needed) <= {"libc.so.6", "libm.so.6"}


TWO_MODELS = """static float x[64 * 256], y[64 * 256];
int i;
for (i = 0; i < 64 * 256; ++i)
  x[i] = 1;
context.threads = 2;
PREPARE(first_prepare(&context, &context.workspace_bytes));
CHECK(!first_call(&context, x, y) && y[0] == 256 && y[64 * 256 - 1] == 256);
PREPARE(second_prepare(&context, &context.workspace_bytes));
CHECK(!second_call(&context, x, y) && y[0] == 512 && y[64 * 256 - 1] == 512);"""


def build_two(extension, **options):
    for scale, name in enumerate(["first", "second"], 1):
        w = np.eye(256, dtype=np.float32) * 256 * scale
        model = export(lambda w, x: x @ w, w, draw(64, 256))
        tenon.build(model, f"{name}.{extension}", bind={"w": w}, **options)
    return [f"./first.{extension}", f"./second.{extension}"]


@pytest.mark.parametrize("side_file", [False, True])
@pytest.mark.parametrize("extension", ["so", "a"])
def test_two_libraries_link_into_one_program(extension, side_file):
    libraries = build_two(extension, side_file=side_file)
    variants = [[], ["-fuse-ld=lld", "-Wl,--gc-sections"]]
    for flags in variants + [["-static"]] * (extension == "a"):
        link(TWO_MODELS, ["first.h", "second.h"], libraries + flags)
        assert run() == ""
    link(TWO_MODELS, ["first.h", "second.h"], libraries, compiler=CPP)
    assert run() == ""


def test_a_library_exports_only_its_entry_point():
    for path in "m.so", "m.a":
        tenon.build("add.mlir", path)
    exact = re.search(r"tenon_exact_\w+", Path("m.h").read_text())[0]
    assert list_symbols("m.so", "-D", "--defined-only") == {"tenon_query", "tenon_query_m", exact}
    assert list_symbols("m.a", "-g", "--defined-only") == {"tenon_query_m", exact}


def test_two_static_libraries_with_shipped_kernels():
    for name in "first", "second":
        tenon.build(export(jnp.linalg.eigvalsh, np.eye(2, dtype=np.float32)), f"{name}.a")
    body = "const float a[] = {2, 0, 0, 5}; float y[2];" + "".join(
        f"PREPARE({name}_prepare(&context, &context.workspace_bytes));\n"
        f"CHECK(!{name}_call(&context, a, y) && y[1] == 5);\n"
        for name in ("first", "second")
    )
    link(body, ["first.h", "second.h"], ["first.a", "second.a", "-l:liblapack.so.3"])
    assert run() == ""


def test_saving_gives_a_library_the_name_of_its_file():
    longest = "x" * 230
    tenon.compile("add.mlir").save("first.so")
    subprocess.run(["strip", "first.so"], check=True)
    tenon.load("first.so").save(f"{longest}.so")
    tenon.compile("multiply.mlir").save("second.so")
    body = f"""const float x[] = {{3, 3, 3, 3}};
    float y[4];
    CHECK(!first_call(&context, x, x, y) && y[0] == 6);
    CHECK(!second_call(&context, x, x, y) && y[0] == 9);
    CHECK(!{longest}_call(&context, x, x, y) && y[0] == 6);"""
    names = ["first", "second", longest]
    link(body, [f"{name}.h" for name in names], [f"./{name}.so" for name in names])
    assert run() == ""


# Writing to a file whose path contains $PART fills the disk, or with $KILL ends the process.
FAULTY_DISK = r"""#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>
ssize_t write(int file, const void *bytes, size_t size) {
  char link[64], path[4096] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (readlink(link, path, sizeof path - 1) < 0 || !strstr(path, getenv("PART")))
    return syscall(SYS_write, file, bytes, size);
  syscall(SYS_write, file, bytes, size / 2);
  if (getenv("KILL"))
    raise(SIGKILL);
  return errno = ENOSPC, -1;
}
int statfs(const char *path, struct statfs *disk) {
  int status = syscall(SYS_statfs, path, disk);
  if (strstr(path, getenv("PART")) && !(getenv("KILL") && raise(SIGKILL)))
    disk->f_bavail = 0;
  return status;
}"""


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize("part", ["/tenon-", "/m.so", "/m.weights", "/m.h"])
def test_a_failed_compilation_leaves_the_previous_files(part, is_killed):
    Path("disk.c").write_text(FAULTY_DISK)
    subprocess.run(["cc", "-shared", "-fPIC", "disk.c", "-o", "disk.so"], check=True)
    Path("new.mlir").write_text(binary("add", "512xf32"))
    np.savez("w.npz", **{"0": draw(512)})
    tenon.build("add.mlir", "m.so", side_file=True)
    before = {path: path.read_bytes() for path in Path().iterdir()}

    command = ["compile", "new.mlir", "--bind", "w.npz", "-o", "m.so", "--side-file"]
    faults = {"LD_PRELOAD": os.path.abspath("disk.so"), "PART": part, "TMPDIR": os.getcwd()}
    done = cli(*command, env=os.environ | faults | ({"KILL": "1"} if is_killed else {}))
    assert {path: path.read_bytes() for path in before} == before
    if is_killed:
        assert done.returncode == -signal.SIGKILL
    else:
        assert done.returncode == 1 and "No space left on device" in done.stderr
        assert set(Path().iterdir()) == set(before)

    assert cli(*command).returncode == 0
    assert all(path.read_bytes() != before[path] for path in before if path.stem == "m")


def test_a_header_that_cannot_be_written_spares_the_library():
    tenon.build("add.mlir", "m.so")
    os.remove("m.h")
    os.mkdir("m.h")
    with pytest.raises(tenon.Error, match=r"cannot write m\.h: Is a directory"):
        tenon.compile("multiply.mlir").save("m.so")
    assert tenon.load("m.so")(X, X).tolist() == [2, -4, 6, 8]
