"""What an output may replace, who may read it afterwards, and what it says of its builder."""

import os
import shutil
import subprocess
from pathlib import Path

import jax
import numpy as np
import pytest

import tenon
from tests.support.programs import binary, composite

X = np.float32([1, -2, 3, -4])
NEGATE = composite("%y = stablehlo.negate %x : T")
ASSEMBLE = "clang-22 -c -xc /dev/null -o mine.so --target"
RULES = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    transform.yield
  }
}"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch, relu_kernels):
    monkeypatch.chdir(tmp_path)
    Path("m.mlir").write_text(NEGATE)
    Path("rules.mlir").write_text(RULES)
    np.save("x.npy", X)
    np.savez("w.npz", X)
    shutil.copy(relu_kernels, "k.so")


def shell(line):
    return subprocess.run(line, shell=True, capture_output=True, text=True)


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("tenon compile m.mlir -o ./m.mlir", "m.mlir"),
        ("tenon compile m.mlir -o rules.mlir", "rules.mlir"),
        ("tenon compile m.mlir --bind w.npz -o w.npz", "w.npz"),
        ("tenon compile m.mlir --kernel my.op=k.so:relu -o k.so", "k.so"),
        ("tenon compile m.mlir -o k.so", "k.so"),
        ("ar r mine.a k.so; tenon compile m.mlir -o mine.a", "mine.a"),
        ("ln -s m.mlir m.so; tenon compile m.mlir -o m.so", "m.so"),
        ("cp m.mlir m.so; tenon compile - -o m.so < m.so", "m.so"),
        ("echo 'int f();' > m.h; tenon compile m.mlir -o m.so", "m.h"),
        ("echo 'int f();' > m.h; tenon compile m.mlir -o m.a", "m.h"),
        ("cp m.mlir m.h; tenon compile m.h -o m.so", "m.h"),
        ("cp w.npz m.weights; tenon compile m.mlir -o m.so --side-file", "m.weights"),
        ("echo 'int f();' > m.h; tenon-opt m.mlir --tenon-phases --tenon-link=output=m.so", "m.h"),
        ("tenon-opt m.mlir -o m.mlir", "m.mlir"),
        ("tenon-opt m.mlir -o k.so", "k.so"),
        (f"{ASSEMBLE}=i386-linux-gnu; tenon compile m.mlir -o mine.so", "mine.so"),
        (f"{ASSEMBLE}=aarch64_be-linux-gnu; tenon compile m.mlir -o mine.so", "mine.so"),
        ("mkdir d; tenon compile m.mlir --kernel my.op=k.so:relu -o d/k.so", "d/k.so"),
        ("tenon compile m.mlir --kernel my.op=k.so:relu --soname k.so -o m.so", "m.so"),
        ("tenon run m.mlir --input x.npy -o x.npy", "x.npy"),
        ("ln x.npy y.npy; tenon run m.mlir --input x.npy -o y.npy", "y.npy"),
        ("tenon run m.mlir --bind w.npz -o w.npz", "w.npz"),
        ("tenon bench m.mlir -o m.mlir", "m.mlir"),
        ("tenon compile m.mlir -o m.so --side-file; tenon bench m.so -o m.weights", "m.weights"),
        ("tenon profile m.mlir --rules rules.mlir --trace rules.mlir", "rules.mlir"),
        ("tenon profile m.mlir --trace out -o ./out", "out"),
        ("echo notes > code0.s; tenon inspect m.mlir --dump .", "code0.s"),
        ("cp m.mlir 2-rules.mlir; tenon inspect m.mlir --dump .", "2-rules.mlir"),
        ("tenon inspect m.mlir --dump d; tenon inspect d/2-rules.mlir --dump d", "2-rules.mlir"),
    ],
)
def test_the_users_files_are_kept(line, kept):
    preparation, _, command = line.rpartition(";")
    assert shell(preparation).returncode == 0
    before, done = snapshot(), shell(command)
    assert done.returncode == 1 and "cannot write" in done.stderr and kept in done.stderr
    assert snapshot() == before


def test_saving_keeps_them_too():
    Path("m.h").write_text("int f();")
    before, f = snapshot(), tenon.compile("m.mlir", kernels={"my.op": "k.so:relu"})
    for path in "m.mlir", "k.so", "m.so":
        with pytest.raises(tenon.Error, match="that file exists, and is not a"):
            f.save(path)
    assert snapshot() == before


@pytest.mark.parametrize("name", ["m.so", "m.a", "m.bin"])
def test_tenons_own_files_are_replaced_and_stay_private(name):
    tenon.build("m.mlir", name, dump="d")
    files = [Path(name), Path("m.h"), *Path("d").iterdir()]
    for file in files:
        file.chmod(0o640)
    before = snapshot()
    tenon.build(binary(), name, dump="d", side_file=True)
    for file in [*files, Path("m.weights")]:
        assert file.read_bytes() != before.get(file)
        assert file.stat().st_mode & 0o777 == 0o640, file


def test_a_library_that_is_cut_short_is_replaced():
    tenon.build("m.mlir", "m.so")
    for size in 1000, 3, 0:
        os.truncate("m.so", size)
        tenon.build("m.mlir", "m.so")
    assert tenon.load("m.so")(X).tolist() == [-1, 2, -3, 4]


def test_results_keep_their_permissions():
    Path("y.npy").write_text("earlier")
    os.chmod("y.npy", 0o600)
    assert shell("tenon run m.mlir --input x.npy -o y.npy").returncode == 0
    assert np.load("y.npy")[0] == -1 and os.stat("y.npy").st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["m.so", "m.a"])
def test_a_library_holds_no_folder_and_is_the_same_from_any(name):
    def function(x):
        x = jax.lax.composite(lambda x: -x, "my.op")(x)
        return jax.numpy.linalg.eigvalsh(x.reshape(2, 2))

    exported, libraries = jax.export.export(jax.jit(function))(X).serialize(), set()
    for folder in Path("private").resolve(), Path("private2").resolve():
        folder.mkdir()
        (folder / "m.jax").write_bytes(exported)
        kernels = {"my.op": f"{shutil.copy('k.so', folder)}:relu"}
        tenon.build(folder / "m.jax", folder / name, kernels=kernels)
        libraries.add((folder / name).read_bytes())
    (library,) = libraries
    assert b"test_outputs.py:" in library and b"m.jax" in library
    assert b"private" not in library and b"tests/python" not in library


def test_a_kernel_is_found_beside_the_library_or_by_the_system():
    os.makedirs("shipped")
    tenon.compile("m.mlir", kernels={"my.op": "k.so:relu"}).save("shipped/m.so")
    command = "tenon run shipped/m.so --input x.npy"
    assert f"put k.so in LD_LIBRARY_PATH or in {os.getcwd()}/shipped/" in shell(command).stderr
    assert shell(f"LD_LIBRARY_PATH=. {command}").stdout == "4xf32=1,0,3,0\n"
    os.rename("k.so", "shipped/k.so")
    assert shell(command).stdout == "4xf32=1,0,3,0\n"


def test_two_kernels_files_of_one_name_are_refused():
    os.mkdir("other")
    kernels = {"my.a": "k.so:relu", "my.b": f"{shutil.copy('k.so', 'other')}:leaky"}
    models = {name[3:]: NEGATE.replace("my.op", name) for name in kernels}
    with pytest.raises(tenon.Error, match="by their files' names, and both"):
        tenon.build(models, "m.so", kernels=kernels)
    Path("k.so").write_text("an earlier one")
    with pytest.raises(tenon.Error, match=r"would load k\.so in place of the kernel /"):
        tenon.build("m.mlir", "m.so", kernels={"my.op": "other/k.so:relu"})


def test_native_code_is_loaded_only_under_a_librarys_name():
    tenon.build("m.mlir", "m.so")
    for name in "got.mlir", "got.so.mlir", "got":
        shutil.copy("m.so", name)
        for command in "run", "inspect", "bench":
            assert "found native code" in shell(f"tenon {command} {name} --input x.npy").stderr
    assert "found native code" in shell("tenon bench - < m.so").stderr
    for source in "got.mlir", Path("m.so").read_bytes():
        for door in tenon.compile, tenon.inspect, lambda source: tenon.inspect(source, X):
            with pytest.raises(tenon.Error, match="found native code"):
                door(source)
    for f in tenon.load("got"), tenon.compile(shutil.copy("m.so", "m.so.1.2")):
        assert f(X)[0] == -1


def test_a_name_that_would_not_be_loaded_draws_a_warning():
    assert "a name that ends in .so" in shell("tenon compile m.mlir -o m.o").stderr
    for name in "m.so", "m.so.1", "m.a", "/dev/null":
        assert shell(f"tenon compile m.mlir -o {name}").stderr == ""
