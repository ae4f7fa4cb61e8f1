"""The forms in which people give arrays to the command line."""

import subprocess
import zipfile
from pathlib import Path

import jax
import ml_dtypes
import numpy as np
import pytest

import tenon
from tests.support.programs import identity


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(model, *inputs, command="run", options=()):
    """All that the command prints."""
    words = [word for value in inputs for word in ("--input", value)]
    done = subprocess.run(["tenon", command, model, *words, *options], capture_output=True)
    assert done.returncode == (b"error: " in done.stderr)
    return (done.stderr + done.stdout).decode().strip()


def echo(types, *inputs, **options):
    Path("model.mlir").write_text(identity(*types))
    return run("model.mlir", *inputs, **options)


def test_inline_values_as_people_type_them():
    matrix = [
        "2x2xf32=[[1, 2], [3, 4]]",
        "2x2xf32=[[1. 2.]\n [3. 4.]]",
        "2x2xf32=[1 2][3 4]",
        "2x2xf32=[1 2; 3 4]",
        "2x2xf32=1 2\t3 4",
        "2x2xf32=(1, 2, 3, 4,)",
        "2x2xf32={{1,2},{3,4}}",
        " 2 x 2 x f32 = +1, 2, 3e0, 4 ",
        "tensor<2x2xf32>=1,2,3,4",
    ]
    pair = ["[(1+2j), (-0-3j)]", "1 + 2j, -0 - 3j", "[ 1. +2.j -0. -3.j]", "1+2j -0-3j"]
    expected = dict.fromkeys(matrix, "2x2xf32=1,2,3,4")
    expected |= {f"2xcomplex<f32>={text}": "2xcomplex<f32>=1+2j,-0-3j" for text in pair}
    expected |= {
        "2xcomplex<f32>=1 -2j": "2xcomplex<f32>=1+0j,0-2j",
        "3xcomplex<f32>=1 + 2j": "3xcomplex<f32>=1+2j,1+2j,1+2j",
        "2xi1=[ True False]": "2xi1=1,0",
        "2x0xi8=[[], []]": "2x0xi8=",
        "2xf16=1e-9,-1e-400": "2xf16=0,-0",
        "2xf32=1e-50,-1e-46": "2xf32=0,-0",
        "2xf64=1e-400,-1e-99999": "2xf64=0,-0",
        "bf16=1e-60": "bf16=0",
        "f8E4M3FN=1e-30": "f8E4M3FN=0",
        "f4E2M1FN=1e-30": "f4E2M1FN=0",
    }
    types = [value.split("=")[0] for value in expected.values()]
    assert echo(types, *expected).split() == list(expected.values())


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("2x3xf32=[[1, 2], [3, 4], [5, 6]]", "found 2 values in brackets"),
        ("2x2xf32=[1, [2, 3], 4]", "found 2 values in brackets"),
        ("2xf32=[1, 2", "expected a ']'"),
        ("2xf32=[1, 2)", "')' that closes nothing"),
        ("2xf32=1,,2", "no value before a ','"),
        ("2xf32=1,5 2,5", "found 4 values; expected 2"),
        ("2xcomplex<f32>=(1, 2)", "expected a complex number as 1+2j"),
        ("f64=1e400", "not a value of type f64: it overflows"),
        ("2xf32=1e39", "not a value of type f32: it overflows"),
        ("i8=-129", "not a value of type i8: it overflows"),
        ("f4E2M1FN=1e400", "not a value of type f4E2M1FN"),
    ],
)
def test_doubtful_inline_values(value, message):
    assert message in echo([value.split("=")[0]], value)


@pytest.mark.filterwarnings("ignore:.*created on Python 2")
def test_whatever_numpy_reads():
    x, names = np.int8([[1, 0, 1]]), []
    types = {"f32": "f4 <f =f4 float32 >f", "f64": "d float64", "i64": "l int64", "i1": "? b1"}
    headers = [(t, d, "(1, 3)") for t, descriptions in types.items() for d in descriptions.split()]
    headers += [("ui8", "B", "(1L, 3L)"), ("i16", "i2", "(\n1,\t3,\n)")]
    for _, description, shape in headers:
        text = f'{{"shape":\t{shape},\n"fortran_order" : False, "descr": "{description}"}}\n'
        start = b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text.encode()
        names.append(f"{len(names)}.npy")
        Path(names[-1]).write_bytes(start + x.astype(description).tobytes() + b"\nand more")
        assert (np.load(names[-1]) == x).all()
    types = [f"1x3x{element}" for element, *_ in headers]
    assert echo(types, *names).split() == [f"{type}=1,0,1" for type in types]


def test_eight_bit_types_are_told_apart_where_the_file_allows():
    np.save("e4.npy", np.ones(2, ml_dtypes.float8_e4m3fn))
    np.savez("e4.npz", np.ones(2, ml_dtypes.float8_e4m3fn))
    assert "save it again as array.view(ml_dtypes.float8_e5m2)" in echo(["2xf8E5M2"], "e4.npy")
    assert "read as f8E4M3FN\n2xf8E4M3FN=1,1" in echo(["2xf8E4M3FN"], "e4.npy")
    with pytest.warns(RuntimeWarning, match="'arr_0' of e4.npz: .* read as f8E4M3FN"):
        tenon.compile("model.mlir", bind="e4.npz")
    echo(["2xf8E5M2"], "2xf8E5M2=3", options=["-o", "own.npy"])
    assert np.load("own.npy").view(ml_dtypes.float8_e5m2).tolist() == [3, 3]
    assert echo(["2xf8E5M2"], "own.npy") == "2xf8E5M2=3,3"
    assert "is a tensor<2xf8E5M2>, expected" in echo(["2xf8E4M3FN"], "own.npy")


@pytest.mark.parametrize("shape", ["1", "n"])
def test_an_archives_arrays_go_by_their_names(shape):
    one, x = np.float32([1]), jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), "f")
    f = jax.jit(lambda x, p, y: 1000 * x + 100 * p["a"] + 10 * p["b"] + y)
    Path("m.jax").write_bytes(jax.export.export(f)(x, {"a": x, "b": x}, x).serialize())
    tenon.build("m.jax", "m.so")
    np.savez("all.npz", y=4 * one, b=3 * one, a=2 * one, x=one)
    np.savez("p.npz", **{"p.b": 3 * one, "p.a": 2 * one})
    np.savez("mixed.npz", one, b=3 * one, y=4 * one, a=2 * one)
    np.savez("other.npz", s=one, r=2 * one, q=3 * one, o=4 * one)
    np.savez("slashes.npz", **{"p/b": 3 * one, "y": 4 * one, "p/a": 2 * one, "x": one})
    np.savez("typo.npz", yy=4 * one, b=3 * one, a=2 * one, x=one)
    with zipfile.ZipFile("all.npz", "a") as archive:
        archive.writestr("__MACOSX/._x.npy", "")
    for model in "m.jax", "m.so":
        for inputs in "all.npz", "p.npz 1xf32=1 1xf32=4", "mixed.npz", "slashes.npz":
            assert run(model, *inputs.split()) == "1xf32=1234"
        assert "could change places, and neither has the name" in run(model, "other.npz")
    assert "no argument is named 'yy'" in run("m.jax", "typo.npz")
    assert "is given by all.npz: b.npy too" in run("m.jax", "all.npz", "p.npz")
    assert "no input is for the argument 'y'" in run("m.jax", "p.npz", "1xf32=1")
    for command in "inspect", "verify", "profile":
        assert "no argument is named 'yy'" in run("m.jax", "typo.npz", command=command)


def test_other_names_go_in_stored_order_in_silence_only_where_it_cannot_matter():
    one, two = np.float32([1]), np.float32([2, 3])
    np.savez("alike.npz", b=one, a=2 * one)
    np.savez("unlike.npz", b=one, a=two)
    warning, *results = echo(["1xf32", "1xf32"], "alike.npz").splitlines()
    assert "could change places" in warning and results == ["1xf32=1", "1xf32=2"]
    assert echo(["1xf32", "2xf32"], "unlike.npz") == "1xf32=1\n2xf32=2,3"
    tenon.build(jax.export.export(jax.jit(lambda x, y: x + y))(one, two), "m.so")
    assert run("m.so", "unlike.npz") == "2xf32=3,4"
