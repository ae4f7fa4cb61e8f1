"""What a native kernel is told, and which code runs, in a process that lives long."""

import ctypes
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import jax
import numpy as np
import pytest

import tenon
from tests.support.paths import SUPPORT

CALL = """func.func @main(%x: tensor<1xi32>) -> tensor<1xi32> {
  %y = stablehlo.custom_call @mine(%x) {api_version = 4 : i32} : (tensor<1xi32>) -> tensor<1xi32>
  return %y : tensor<1xi32>
}"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("call.mlir").write_text(CALL)


def build(library="kernel.so", **macros):
    flags = [f"-D{name}={value}" for name, value in macros.items()]
    source = SUPPORT / "context_kernels.c"
    command = ["clang-22", "-shared", "-fPIC", f"-I{jax.ffi.include_dir()}", *flags, source]
    subprocess.run([*command, "-o", library], check=True)


def load(symbol, library="./kernel.so"):
    f = tenon.compile(CALL, kernels={"mine": f"{library}:{symbol}"})
    return lambda: int(f(np.int32([0]))[0])


def output(*command, **variables):
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("minor", [1, 2])
def test_older_versions_keep_state(minor):
    build(MINOR=minor)
    options = "--kernel", "mine=./kernel.so:State", "--input", "1xi32=0"
    lines = output("tenon", "run", "call.mlir", *options).splitlines()
    assert sorted(lines) == ["1xi32=7", "destroyed 7"]


def test_functions_of_version_6():
    build(MINOR=6)
    assert [load(name)() for name in ("HasExtension", "OptionCount", "LogicalDevice")] == [0, 0, 11]


def test_logical_devices():
    build(MINOR=6)
    text = CALL.replace("  %y =", "  %id = stablehlo.replica_id : tensor<ui32>\n  %y =")
    grid = "mhlo.num_replicas = 2 : i32, mhlo.num_partitions = 3 : i32"
    source = f"module attributes {{{grid}}} {{ {text} }}"
    f = tenon.compile(source, kernels={"mine": "./kernel.so:LogicalDevice"})
    assert f(np.zeros((6, 1), np.int32)).ravel().tolist() == [23, 123, 223, 1023, 1123, 1223]


@pytest.mark.parametrize("minor", [7, 20])
def test_a_later_version_runs_until_it_calls_a_later_function(minor):
    build(MINOR=minor)
    assert load("Value")() == 7
    with pytest.raises(tenon.Error, match="came to XLA's FFI after version 0.6"):
        load("FromTheFuture")()


@pytest.mark.parametrize("first_user", ["tenon", "ctypes"])
def test_a_rebuilt_file_is_refused(first_user):
    build()
    old = load("Value") if first_user == "tenon" else ctypes.CDLL(Path("kernel.so").resolve())
    build("new.so", VALUE=8)
    shutil.copy("new.so", "renamed.so")
    os.replace("new.so", "kernel.so")
    with pytest.raises(tenon.Error, match="kernel.so has changed .* start a new process"):
        load("Value")
    assert load("Value", "./renamed.so")() == 8
    assert first_user == "ctypes" or old() == 7


def test_a_link_that_leads_elsewhere_is_refused():
    build("one.so", VALUE=1)
    build("two.so", VALUE=2)
    Path("kernel.so").symlink_to("one.so")
    assert load("Value")() == load("Value", "./one.so")() == 1
    Path("kernel.so").unlink()
    Path("kernel.so").symlink_to("two.so")
    with pytest.raises(tenon.Error, match="has changed"):
        load("Value")


def test_a_rebuilt_plugin_is_refused():
    for _ in range(2):
        build("new.so")
        os.replace("new.so", "plugin.so")
        with pytest.raises(tenon.Error) as refusal:
            tenon.compile(CALL, plugins=["plugin.so"])
    assert "plugin.so: it has changed since" in str(refusal.value)


def test_no_two_calls_share_a_run_id():
    build()
    one, other = load("RunId"), load("RunId")
    assert len({one(), other(), one(), other(), load("RunId")()}) == 5


def test_devices():
    build()
    script = """
import ctypes, jax, numpy as np
library, devices, P = ctypes.CDLL("./kernel.so"), jax.devices(), jax.sharding.PartitionSpec
def call(name):
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(getattr(library, name)), platform="cpu")
    return jax.ffi.ffi_call(name, np.int32([0]))
def on(f, *chosen):
    mesh = jax.sharding.Mesh([devices[i] for i in chosen], "x")
    sharded = jax.shard_map(f, mesh=mesh, in_specs=P("x"), out_specs=P("x"), check_vma=False)
    return jax.jit(sharded)(np.zeros(len(chosen), np.int32)).tolist()
ordinal, run_id = call("Ordinal"), call("RunId")
print(on(ordinal, 0, 1, 2), on(ordinal, 2, 0), jax.jit(ordinal)(jax.device_put(0, devices[1])))
print(len(set(on(run_id, 0, 1, 2))))
"""
    said = output(sys.executable, "-c", script, JAX_PLATFORMS="tenon", JAX_NUM_CPU_DEVICES="3")
    assert said == "[0, 1, 2] [2, 0] [1]\n1\n"


def test_each_thread_has_the_processors_of_its_own_mask():
    build()
    threads, seen = load("Threads"), []
    usual = load("Threads")()
    if usual == 1:
        pytest.skip("needs two processors")

    def call_pinned_and_then_free():
        everywhere = os.sched_getaffinity(0)
        for mask in {min(everywhere)}, everywhere:
            os.sched_setaffinity(0, mask)
            time.sleep(0.05)
            seen.append(threads())

    first = threading.Thread(target=call_pinned_and_then_free)
    first.start()
    first.join()
    assert (seen, threads()) == ([1, usual], usual)
