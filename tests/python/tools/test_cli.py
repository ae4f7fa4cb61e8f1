import os
import re
import subprocess
from pathlib import Path

import jax
import numpy as np
import pytest

import tenon
from tests.support.programs import ELEMENTS, UNKNOWN_CALL, binary, identity

CUBE = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def subtract(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "subtract.so"
    tenon.compile(binary("subtract", "2x3x4xf32")).save(path)
    return path


@pytest.fixture(scope="module")
def every_type(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "every_type.so"
    tenon.compile(identity(*(f"2x{name}" for name in ELEMENTS))).save(path)
    return path


def cli(*arguments, status=0):
    """Standard output, or standard error for a command that is meant to fail."""
    done = subprocess.run(["tenon", *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def model(text):
    Path("model.mlir").write_text(text)
    return "model.mlir"


def inputs(*values):
    return [word for value in values for word in ("--input", value)]


def arrays(path):
    with np.load(path) as file:
        return list(file.values())


@pytest.mark.parametrize(
    "options", [[], ["-O0"], ["--threads", "1", "--no-cache"], ["--cpu", "x86-64-v3"]]
)
def test_run(options):
    given = inputs("2x2xf32=1, 2,3,0.1", "2x2xf32=-1")
    output = cli("run", *given, model(binary("multiply", "2x2xf32")), *options)
    assert output == "2x2xf32=-1,-2,-3,-0.1\n"


def test_compile_then_run():
    model(binary() + binary("multiply", name="other"))
    cli("compile", "model.mlir", "--function", "other", "--dump", "phases", "-o", "out.so")
    assert sorted(os.listdir()) == ["model.mlir", "out.h", "out.so", "phases"]
    assert cli("run", "out.so", *inputs("4xf32=2", "4xf32=3")) == "4xf32=6,6,6,6\n"


def test_serialized_export():
    exported = jax.export.export(jax.jit(lambda unused, x: -x))(1, 1.0)
    Path("model.bin").write_bytes(exported.serialize())
    assert cli("run", "model.bin", *inputs("i32=0", "f32=2")) == "f32=-2\n"
    printed = subprocess.check_output(["tenon-opt", "model.bin"], text=True)
    assert "stablehlo.negate %arg1" in printed


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_in_stored_order(subtract, save):
    save("in.npz", z=3 * CUBE, a=CUBE)
    assert cli("run", subtract, "--input", "in.npz", "--output", "out.npz") == ""
    np.testing.assert_array_equal(arrays("out.npz"), [2 * CUBE], strict=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("convert", [np.asfortranarray, lambda x: x.astype(">f4")])
def test_npy_layouts(subtract, version, convert):
    with open("a=1.npy", "wb") as file:
        np.lib.format.write_array(file, convert(CUBE), version)
    cli("run", subtract, *inputs("a=1.npy", "2x3x4xf32=1"), "--output", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), CUBE - 1, strict=True)


def test_every_type_through_files_and_text(every_type):
    given = [np.array([1, 0.5]).astype(name) for name in ELEMENTS.values()]
    given[-1] = np.array([1e-9 - 2e30j, 3j], ">c16")
    np.savez("in.npz", *given)
    printed = cli("run", every_type, "--input", "in.npz").split()
    assert {"2xi4=1,0", "2xbf16=1,0.5", "2xcomplex<f64>=1e-09-2e+30j,0+3j"} < set(printed)

    cli("run", every_type, *inputs(*printed), "--output", "out.npz")
    given[-1] = given[-1].astype("<c16")
    assert [x.tobytes() for x in arrays("out.npz")] == [x.tobytes() for x in given]


def test_extreme_inline_values():
    values = [
        "5xf32=nan,-inf,-0,1e-45,3.4028235e+38",
        "2xi64=-9223372036854775808,9223372036854775807",
        "ui64=18446744073709551615",
        "2xi4=-8,7",
        "0x2xf32=",
    ]
    program = model(identity(*(value.split("=")[0] for value in values)))
    assert cli("run", program, *inputs(*values)).split() == values


@pytest.mark.parametrize(
    "value, message",
    [
        ("2x3x4xf32=1,2", "found 2 values; expected 24"),
        ("2x3x4xf32=one", "'one' is not a value of type f32"),
        ("2x3x4xf32=1e39", "'1e39' is not a value of type f32"),
        ("2x3x4xfloat=1", "'float' is not an element type"),
        ("2,3xf32=1", "'2,3xf32' is not a type"),
        ("i8=128", "'128' is not a value of type i8"),
        ("ui8=-1", "'-1' is not a value of type ui8"),
        ("i32=1.5", "'1.5' is not a value of type i32"),
        ("f4E2M1FN=nan", "'nan' is not a value"),
        ("9999999999x9999999999xf32=1", "too large"),
        ("2x3x4xf64=1", "argument 1(?=.*2x3x4xf64)(?=.*2x3x4xf32)"),
        ("24xf32=1", "argument 1(?=.*24xf32)(?=.*2x3x4xf32)"),
        ("absent.npy", "cannot read absent.npy"),
        ("words.npy", "words.npy: this array has the dtype '<U1'"),
        ("cut.npy", "cut.npy: found 95 bytes of data; expected 96"),
        ("cut.npz", "cut.npz: .*damaged or cut short"),
        ("flipped.npz", "flipped.npz: arr_0.npy: damaged"),
        ("table.csv", "table.csv: expected a .npy or .npz file"),
    ],
)
def test_wrong_input(subtract, value, message):
    np.save("words.npy", ["a"])
    np.save("whole.npy", CUBE)
    np.savez("whole.npz", CUBE)
    for kind in "npy", "npz":
        Path(f"cut.{kind}").write_bytes(Path(f"whole.{kind}").read_bytes()[:-1])
    flipped = Path("whole.npz").read_bytes().replace(CUBE.tobytes(), (-CUBE).tobytes())
    Path("flipped.npz").write_bytes(flipped)
    Path("table.csv").write_text("1,2\n")
    Path("out.npz").write_text("earlier")

    error = cli("run", subtract, *inputs("whole.npy", value), "--output", "out.npz", status=1)
    assert re.fullmatch(f"error: .*{message}.*\n", error)
    assert Path("out.npz").read_text() == "earlier"


@pytest.mark.parametrize("text", [binary("ad"), binary("and"), UNKNOWN_CALL])
def test_wrong_program(text):
    error = cli("compile", model(text), "-o", "out.so", status=1)
    assert error.startswith("error: model.mlir:2:8: ") and error.count("error:") == 1
    assert os.listdir() == ["model.mlir"]


@pytest.mark.parametrize(
    "line", ["", "fly", "run", "compile m", "run m --fast", "run m --threads 0", "run m -O3"]
)
def test_wrong_command_line(line):
    assert "--help" in cli(*line.split(), status=2)


def test_output_through_a_link(subtract):
    Path("real.npy").touch()
    Path("link.npy").symlink_to("real.npy")
    cli("run", subtract, *inputs("2x3x4xf32=3", "2x3x4xf32=1"), "--output", "link.npy")
    assert Path("link.npy").is_symlink() and (np.load("real.npy") == 2).all()


def test_bench_makes_the_same_inputs_each_time():
    program = model(identity("64xf32", "256x64xf32", "64xi32"))
    assert re.search(r"^run +[\d.]+ [mu]?s", cli("bench", program, "--output", "a.npz"), re.M)
    cli("bench", program, "-O0", "--output", "b.npz")
    assert Path("a.npz").read_bytes() == Path("b.npz").read_bytes()
    vector, matrix, integers = arrays("a.npz")
    assert vector.min() > 0 and set(integers) == {0, 1}
    assert matrix.std() == pytest.approx(64**-0.5, rel=0.05)


def test_bench_needs_inputs_for_unknown_sizes():
    assert "--input" in cli("bench", model(identity("?xf32")), status=1)


def test_nan_of_a_type_with_no_significand_is_printed_as_nan():
    Path("model.mlir").write_text(identity("f8E8M0FNU"))
    command = ["tenon", "run", "model.mlir", "--input", "f8E8M0FNU=nan"]
    assert subprocess.check_output(command, text=True) == "f8E8M0FNU=nan\n"
