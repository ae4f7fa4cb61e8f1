"""parse, compile, load and save: sources, options and refusals."""

import inspect
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tenon
from tests.support.programs import UNKNOWN_CALL, binary

X = np.arange(4, dtype=np.float32)


@pytest.mark.parametrize("convert", [str, str.encode, lambda t: bytearray(t.encode()), tenon.parse])
def test_source_in_memory(convert):
    assert tenon.compile(convert(binary()))(X, X).tolist() == [0, 2, 4, 6]


def test_a_library_does_not_depend_on_what_was_compiled_before(tmp_path):
    def compile_bytes(**options):
        tenon.compile(binary(), **options).save(tmp_path / "model.so")
        return (tmp_path / "model.so").read_bytes()

    choices = [{}, {"optimize": False}, {"cpu": "x86-64"}, {"cpu": "nocona"}, {"cpu": "core2"}]
    first = [compile_bytes(**options) for options in choices]
    assert first == [compile_bytes(**options) for options in reversed(choices)][::-1]


def test_source_in_a_file_is_known_by_content(tmp_path):
    text, library = tmp_path / "my model.so", tmp_path / "library.so"
    text.write_text(binary())
    tenon.compile(text).save(library)
    for source in str(text), library:
        assert tenon.compile(source)(X, X).tolist() == [0, 2, 4, 6]
    with pytest.raises(tenon.Error, match="compiled library"):
        tenon.parse(library)
    with pytest.raises(tenon.Error, match="compiled already"):
        tenon.compile(library, optimize=False)


def test_module_is_unchanged_by_compiling():
    module = tenon.parse(binary())
    before = str(module)
    for optimize in True, False:
        assert tenon.compile(module, optimize=optimize)(X, X).tolist() == [0, 2, 4, 6]
    assert str(module) == before


@pytest.mark.parametrize(
    "convert",
    [
        lambda f, *xs: f.lower(*xs),
        lambda f, *xs: jax.export.export(f)(*xs),
        lambda f, *xs: jax.export.export(f)(*xs).serialize(),
        lambda f, *xs: jax.export.export(f, platforms=["tpu", "cpu"])(*xs),
        lambda f, *xs: jax.export.export(f, platforms=["tpu", "cpu"])(*xs).serialize(),
    ],
)
def test_jax_program_takes_even_the_arguments_it_does_not_use(convert):
    def function(unused, a, key, b, last):
        return lax.platform_dependent(a, b, cpu=jnp.subtract, default=jnp.add)

    lax, key, last = jax.lax, jax.random.key(0), np.ones(2, jnp.bfloat16)
    f = tenon.compile(convert(jax.jit(function), np.int32(1), X, key, X, last))
    words = jax.random.key_data(key)
    assert f(np.int32(1), 3 * X, words, X, last).tolist() == [0, 2, 4, 6]
    with pytest.raises(tenon.Error, match="argument 0"):
        f(X, X, words, X, last)


def test_function_option():
    text = binary() + binary("multiply", name="other")
    assert tenon.compile(text, function="other")(X, X).tolist() == [0, 1, 4, 9]
    with pytest.raises(tenon.Error, match="absent"):
        tenon.compile(text, function="absent")


def test_dump_option(tmp_path):
    tenon.compile(binary(), dump=tmp_path / "phases")
    assert len(list((tmp_path / "phases").glob("*.mlir"))) > 2


@pytest.mark.parametrize(
    "source, options, message",
    [
        (binary("ad"), {}, "^<text>:2:8: .*stablehlo.ad"),
        (binary("sine"), {}, "^<text>:2:"),
        (binary("and"), {}, "^<text>:2:8: 'stablehlo.and' op"),
        (UNKNOWN_CALL, {}, "^<text>:2:8: .*nobody.knows"),
        ("", {}, "main"),
        ("absent.mlir", {}, "cannot read absent.mlir: No such file"),
        (b"\xff\xfe func", {}, "^<bytes>:1:1: "),
        (3, {}, "object of type int"),
        (binary(), {"threads": 0}, "threads is 0"),
        (binary(), {"cpu": "abacus"}, "abacus"),
    ],
)
def test_refusal(source, options, message, capfd):
    with pytest.raises(tenon.Error, match=message):
        tenon.compile(source, **options)
    assert capfd.readouterr() == ("", "")


def test_refusal_gives_the_python_line(tmp_path):
    line = inspect.currentframe().f_lineno + 3

    def function(x):
        return jax.ffi.ffi_call("nobody.knows", jax.ShapeDtypeStruct(x.shape, x.dtype))(x)

    checks = [jax.export.DisabledSafetyCheck.custom_call("nobody.knows")]
    exported = jax.export.export(jax.jit(function), disabled_checks=checks)(X)
    with pytest.raises(tenon.Error, match=rf"from \S*test_api.py:{line} "):
        tenon.compile(exported)

    (model := tmp_path / "model.mlir").write_text(text := exported.mlir_module())
    row = text[: text.index("custom_call")].count("\n") + 1
    with pytest.raises(tenon.Error, match=rf"(?s)model.mlir:{row}:.*test_api.py:{line} "):
        tenon.compile(model)


def test_overwritten_library_loads_as_the_new_program(tmp_path):
    path = tmp_path / "model.so"
    tenon.compile(binary("add")).save(path)
    old = tenon.load(path)
    tenon.compile(binary("multiply")).save(str(path))
    assert tenon.load(path)(X, X).tolist() == [0, 1, 4, 9]
    assert old(X, X).tolist() == [0, 2, 4, 6]
    assert sorted(file.name for file in tmp_path.iterdir()) == ["model.h", "model.so"]


def test_file_refusals(tmp_path):
    with pytest.raises(tenon.Error, match="cannot write .*absent/model.so"):
        tenon.compile(binary()).save(tmp_path / "absent" / "model.so")
    (tmp_path / "model.so").write_text(binary())
    for name in "model.so", "absent.so":
        with pytest.raises(tenon.Error, match=name):
            tenon.load(tmp_path / name)


def test_jax_is_not_imported():
    script = f"import sys, tenon; tenon.compile({binary()!r}); assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("serialize", [False, True])
def test_export_with_a_symbolic_batch(serialize):
    batch = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 4"), np.float32)
    exported = jax.export.export(jax.jit(lambda x, unused: x.sum(1)))(batch, X)
    f = tenon.compile(exported.serialize() if serialize else exported)
    for rows in 1, 5:
        assert f(np.tile(X, (rows, 1)), X).tolist() == [6] * rows


def test_build_takes_a_soname(tmp_path):
    tenon.build(binary(), tmp_path / "model.so", soname="libchosen.so.3")
    assert b"libchosen.so.3\0" in (tmp_path / "model.so").read_bytes()
