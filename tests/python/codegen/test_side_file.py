"""Weights in a file of their own, of which the library takes a copy."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tenon
from tests.support.c_programs import link, run
from tests.support.programs import binary

SIZE = 100_000
W = np.arange(SIZE, dtype=np.float32)
CALL = f"""static float x[{SIZE}], y[{SIZE}];
CHECK(!m_call(&context, x, y) && y[{SIZE - 1}] == {SIZE - 1});"""


def build(path, w=W):
    tenon.build(binary("add", f"{SIZE}xf32"), path, bind={"0": w}, side_file=True)


def link_in_lib(body, **options):
    link(body, ["lib/m.h"], ["lib/m.so"], **options)
    os.rename("main", "lib/main")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("lib")
    build("lib/m.so")


def test_a_loaded_library_keeps_its_weights_whatever_becomes_of_the_file():
    assert os.path.getsize("lib/m.so") < W.nbytes / 4
    f = tenon.load("lib/m.so")
    os.truncate("lib/m.weights", 0)
    np.testing.assert_array_equal(f(W), 2 * W)
    build("lib/m.so", -W)
    np.testing.assert_array_equal(f(W), 2 * W)
    np.testing.assert_array_equal(tenon.compile("lib/m.so")(W), 0)


def test_the_loader_guards_the_weights_of_a_library_that_cannot():
    # An early library is told by its lack of this symbol.
    code = Path("lib/m.so").read_bytes()
    Path("lib/m.so").write_bytes(code.replace(b"tenon_set_home", b"tenon_set_h0me"))
    f = tenon.load("lib/m.so")
    os.truncate("lib/m.weights", 70000)
    np.testing.assert_array_equal(f(W), 2 * W)
    with pytest.raises(tenon.Error, match=r"lib/m\.weights is truncated"):
        tenon.load("lib/m.so")


def test_a_linked_library_keeps_its_weights_too():
    body = f"""{CALL} CHECK(fopen("lib/m.weights", "w"));
    CHECK(!m_call(&context, x, y) && y[{SIZE - 1}] == {SIZE - 1});"""
    link_in_lib(body)
    assert run("lib/main") == ""


def test_loads_of_one_library_share_its_weights():
    def count_copies():
        return Path("/proc/self/maps").read_text().count("memfd:tenon")

    before = count_copies()
    loaded = [tenon.load("lib/m.so")]
    once = count_copies()
    loaded.append(tenon.load("lib/m.so"))
    assert count_copies() == once > before
    del loaded[0]
    np.testing.assert_array_equal(loaded.pop()(W), 2 * W)
    assert count_copies() == before


def test_the_file_is_found_beside_the_library_from_any_folder():
    link_in_lib(f'CHECK(!chdir("/"));\n{CALL}', before="#include <unistd.h>")
    assert run("lib/main") == ""
    printed = subprocess.getoutput(f"tenon run lib/m.so --input {SIZE}xf32=1")
    assert printed.startswith(f"{SIZE}xf32=1,2,3,")


def test_a_static_library_looks_beside_the_program():
    build("lib/m.a")
    link(CALL, ["lib/m.h"], ["lib/m.a"])
    assert f"cannot read the weights in {os.getcwd()}/m.weights: No such file" in run()
    os.rename("main", "lib/main")
    assert run("lib/main") == ""


def test_the_file_may_lie_elsewhere():
    os.rename("lib/m.weights", "moved")
    with pytest.raises(tenon.Error, match=r"cannot read the weights in lib/m\.weights: No such"):
        tenon.load("lib/m.so")
    np.testing.assert_array_equal(tenon.load("lib/m.so", weights="moved")(W), 2 * W)
    body = f"""CHECK(m_prepare(&context, &context.workspace_bytes) == TENON_UNUSABLE);
    CHECK(m_load_weights(&context, "main.c") == TENON_UNUSABLE);
    CHECK(!m_load_weights(&context, "moved"));
    CHECK(m_load_weights(&context, "main.c") == TENON_UNUSABLE);
    {CALL}"""
    link_in_lib(body)
    assert run("lib/main") == ""


def test_a_wrong_file_is_refused():
    link_in_lib(CALL)
    whole = Path("lib/m.weights").read_bytes()
    build("other.so", np.where(W == 5, 0, W))
    for contents, message in [
        (b"", "not a file of weights"),
        (W.tobytes(), "not a file of weights"),
        (whole[:12], "truncated"),
        (whole[:-1], f"has {len(whole) - 1} bytes, expected {len(whole)}"),
        (whole + b"\0", "truncated or damaged"),
        (whole[:8] + b"\2" + whole[9:], "has version 2 of the format, expected 1"),
        (whole[:-1] + b"\1", "is damaged: its weights are not those"),
        (whole[:70000] + bytes(64) + whole[70064:], "is damaged: its weights are not those"),
        (whole[:-128] + whole[-64:] + whole[-128:-64], "is damaged: its weights are not those"),
        (Path("other.weights").read_bytes(), "the weights of another library"),
    ]:
        Path("lib/m.weights").write_bytes(contents)
        assert message in run("lib/main")
        with pytest.raises(tenon.Error, match=message):
            tenon.load("lib/m.so")
    with pytest.raises(tenon.Error, match="Is a directory"):
        tenon.load("lib/m.so", weights="lib")


def test_a_library_is_not_parted_from_its_weights():
    with pytest.raises(tenon.Error, match="has a side file; copy its files"):
        tenon.load("lib/m.so").save("copy.so")
    tenon.build(binary(), "embedded.so")
    with pytest.raises(tenon.Error, match="has its weights embedded"):
        tenon.load("embedded.so", weights="lib/m.weights")


def test_a_model_without_weights():
    tenon.build(binary(), "m.so", side_file=True)
    assert tenon.load("m.so")(W[:4], W[:4]).tolist() == [0, 2, 4, 6]
