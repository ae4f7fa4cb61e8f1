import json
import re
import subprocess
from collections import Counter
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.programs import SYMBOLIC_RELU, binary

CHANNELS_LAST = ("NHWC", "HWIO", "NHWC")
ROW = re.compile(r"^ *(\d+|-) +[\d.]+ [mu]?s +([\d.]+)% .*?  ([a-z]+(?:\.\d+)?) ([(a-z].*)$", re.M)


def run(folder, *arguments, status=0):
    done = subprocess.run(
        ["tenon", "profile", *arguments], capture_output=True, text=True, cwd=folder
    )
    assert done.returncode == status, done.stderr
    return done


class Profile:
    def __init__(self, folder, model, *arguments):
        (folder / "model").write_bytes(model.encode() if isinstance(model, str) else model)
        done = run(folder, "model", "--trace", "trace.json", *arguments)
        self.text, self.notes = done.stdout, done.stderr
        self.call, *self.events = json.loads((folder / "trace.json").read_text())["traceEvents"]
        self.rows = ROW.findall(self.text)

    def find(self, description):
        return [
            event["args"] for event in self.events if description in event["args"]["description"]
        ]


def unrelated_kernels(x, w, image, filters, table, ids, start, signal, wide, square, carry):
    return (
        jnp.tanh(x @ w),
        lax.conv_general_dilated(image, filters, (1, 1), "VALID", None, None, CHANNELS_LAST),
        table[ids],
        lax.dynamic_slice(table, (start, 0), (7, 16)) * 2,
        jnp.fft.fft(signal),
        wide.sum(axis=1),
        lax.linalg.tridiagonal(square)[1],
        lax.fori_loop(0, 5, lambda i, c: lax.dynamic_update_slice(c, x[:1], (i * i, 0)), carry),
    )


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    def of(*shape, element=np.float32):
        return jax.ShapeDtypeStruct(shape, element)

    exported = jax.export.export(jax.jit(unrelated_kernels))(
        *(of(20, 30), of(30, 40), of(1, 12, 12, 3), of(3, 3, 3, 5), of(1000, 16)),
        *(of(11, element=np.int32), of(element=np.int32), of(64, element=np.complex64)),
        *(of(13, 50), of(24, 24), of(100, 30)),
    )
    return Profile(tmp_path_factory.mktemp("profile"), bytes(exported.serialize()))


@pytest.mark.parametrize(
    ("description", "flops", "elements"),
    [
        ("-> (20x40xf32)", 20 * 40 * (2 * 30 + 1), 20 * 30 + 30 * 40 + 20 * 40),
        ("-> (1x10x10x5xf32)", 500 * 2 * 27, 3 * 144 + 5 * 27 + 500),
        ("-> (11x16xf32)", 0, 11 + 2 * 11 * 16),
        ("-> (64xcomplex<f32>)", 5 * 64 * 6, 4 * 64),
        ("-> (13xf32)", 13 * 50, 13 * 50 + 13),
    ],
)
def test_operations_and_bytes(mixed, description, flops, elements):
    (launch,) = mixed.find(description)
    assert (launch["flops"], launch["bytes"]) == (flops, 4 * elements)


def test_slices_and_updates_count_what_they_touch(mixed):
    (window,) = mixed.find("-> (7x16xf32)")
    updates = mixed.find("-> (100x30xf32)")
    assert len(updates) == 5
    for launch, elements in [(window, 7 * 16), (updates[0], 30)]:
        indices = launch["bytes"] - 2 * 4 * elements
        assert 0 < indices <= 16


def test_native_kernels_and_copies_are_rows(mixed):
    (native,) = mixed.find("lapack_ssytrd")
    assert "flops" not in native
    assert native["bytes"] == 4 * (2 * 24 * 24 + 24 + 2 * 23 + 1)
    assert mixed.find("a buffer of 12000 bytes")[0]["bytes"] == 24000
    assert {"native", "copy", "other"} <= {name for _, _, name, _ in mixed.rows}


def test_rows_add_up_and_agree_with_the_trace(mixed):
    shares = [float(share) for _, share, _, _ in mixed.rows]
    assert shares == sorted(shares, reverse=True)
    assert sum(shares) == pytest.approx(100, abs=0.051 * len(shares))
    launches = {(name, text): int(count) for count, _, name, text in mixed.rows if count != "-"}
    assert launches == Counter((e["name"], e["args"]["description"]) for e in mixed.events)


def test_origin_is_the_python_line(mixed):
    origin = mixed.find("-> (20x40xf32)")[0]["origin"]
    assert f"{Path(__file__).name}:{unrelated_kernels.__code__.co_firstlineno + 2} " in origin
    assert f"from {origin}\n" in mixed.text


def test_events_follow_each_other_inside_the_call(mixed):
    assert mixed.call["name"] == "call"
    assert "cut" not in mixed.call["args"]
    end = 0
    for event in mixed.events:
        assert (event["ph"], event["pid"], event["tid"]) == ("X", 1, 1)
        assert round(event["ts"] * 1000) >= end
        end = round((event["ts"] + event["dur"]) * 1000)
    assert end <= round(mixed.call["dur"] * 1000)


LOOP = r"""func.func @main(%n: tensor<i32>, %x: tensor<32xf32>) -> tensor<32xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %y = %x) : tensor<i32>, tensor<32xf32> cond {
    %more = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %z = stablehlo.composite "my.flip" %y {decomposition = @flip}
        : (tensor<32xf32>) -> tensor<32xf32>
    stablehlo.return %next, %z : tensor<i32>, tensor<32xf32>
  }
  return %r#1 : tensor<32xf32>
}
func.func private @flip(%x: tensor<32xf32>) -> tensor<32xf32> {
  %0 = stablehlo.negate %x : tensor<32xf32> loc("a\22b\\\0A\1B\FF"("net.py":7:1))
  return %0 : tensor<32xf32>
}"""


@pytest.fixture(scope="module")
def long_loop(tmp_path_factory):
    given = ["--input", "i32=100001", "--input", "32xf32=1", "--threads", "1"]
    return Profile(tmp_path_factory.mktemp("profile"), LOOP, *given)


def test_a_long_trace_is_cut_but_every_launch_is_counted(long_loop):
    assert [count for count, _, name, _ in long_loop.rows if name == "loop.0"] == ["100001"]
    assert len(long_loop.events) == 100_000
    assert "only the first 100000 " in long_loop.call["args"]["cut"]
    assert long_loop.notes == f"note: {long_loop.call['args']['cut']}\n"
    assert "on 1 thread\n" in long_loop.text


def test_names_stay_text(long_loop):
    launch = long_loop.find("-> (32xf32)")[0]
    assert launch["origin"].startswith(r'net.py:7 (a"b\\x0a\x1b\xff)')
    assert launch["in"] == "composite my.flip"
    assert f"from {launch['origin']}, in composite my.flip\n" in long_loop.text


def test_polymorphic_model_is_refined_and_gives_its_results(tmp_path):
    profile = Profile(tmp_path, SYMBOLIC_RELU, "--input", "40xf32=3", "--output", "y.npy")
    assert profile.find("(40xf32) -> (40xf32)")[0]["bytes"] == 320
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), np.full(40, 3))


def test_dynamic_code_is_timed_with_the_work_of_the_inputs_sizes(tmp_path):
    arguments = "--dynamic", "--input", "40xf32=3", "--output", "y.npy"
    profile = Profile(tmp_path, SYMBOLIC_RELU, *arguments)
    assert profile.find("(?xf32) -> (?xf32)")[0]["bytes"] == 320
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), np.full(40, 3))
    assert "--input" in run(tmp_path, "model", "--dynamic", status=1).stderr
    with pytest.raises(tenon.Error, match="argument 0"):
        tenon.profile(SYMBOLIC_RELU, np.ones((4, 4), np.float32), dynamic=True)


def test_library_is_refused(tmp_path):
    tenon.compile(binary()).save(tmp_path / "add.so")
    message = run(tmp_path, "add.so", "--trace", "trace.json", status=1).stderr
    assert "add.so: this is a compiled library, which has no probes; profile the model" in message
    assert not (tmp_path / "trace.json").exists()


def test_the_first_of_several_devices_is_timed(tmp_path):
    mesh, rows = jax.sharding.Mesh(jax.devices()[:4], "x"), jax.P("x")
    f = jax.shard_map(lambda x: lax.psum(x, "x") * x, mesh=mesh, in_specs=rows, out_specs=rows)
    profile = Profile(tmp_path, jax.export.export(jax.jit(f))(np.ones(400, np.float32)).serialize())
    assert {launches for launches, *_ in profile.rows} == {"1", "-"}
    assert len(profile.find("all_reduce")) == 1
