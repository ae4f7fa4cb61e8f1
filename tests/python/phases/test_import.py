"""Every format reads as the same StableHLO, and a damaged file gets a message."""

import io
import re
import subprocess
import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.extend.mlir import ir
from jax.interpreters.mlir import make_ir_context
from jaxlib.mlir.dialects import stablehlo

import tenon
from tests.support.programs import binary, identity


def many_ops(x, w, indices):
    y = lax.conv_general_dilated(x, w, (2, 1), ((1, 0), (0, 1)), rhs_dilation=(1, 2))
    y = lax.reduce_window(y, -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 1), "SAME").reshape(4, -1)
    y = jnp.dot(y, y.T, precision="highest")[indices].at[indices].add(1.0)
    y = lax.while_loop(lambda y: y[0, 0] < 9, jnp.exp, jnp.pad(y, 1)[::-1, 1::2])
    mask = np.arange(y.size).reshape(y.shape) % 3 == 0
    return jnp.sort(jnp.where(mask, y, 0.5)), jnp.fft.rfft(y), y.astype(jnp.float8_e4m3fn)


@pytest.fixture(scope="module")
def lowered():
    x, w = jnp.ones((1, 3, 8, 8)), jnp.ones((4, 3, 2, 2))
    return jax.jit(many_ops).lower(x, w, jnp.arange(3))


def as_jaxlib_reads(artifact):
    with make_ir_context() as context:
        return str(stablehlo.deserialize_portable_artifact(context, artifact))


def normalized(text):
    """What jaxlib's own trip through a portable artifact leaves, which has no spelled-out default."""
    return as_jaxlib_reads(stablehlo.serialize_portable_artifact_str(text, "1.15.0"))


@pytest.mark.parametrize("version", ["0.9.0", "0.14.0", "0.20.0", "1.5.0", "1.10.0", "1.15.0"])
def test_portable_artifact(lowered, version):
    artifact = stablehlo.serialize_portable_artifact_str(lowered.as_text(), version)
    printed = str(tenon.parse(artifact))
    assert "vhlo" not in printed
    assert normalized(printed) == as_jaxlib_reads(artifact)


def test_bytecode_from_jaxlib(lowered):
    with make_ir_context():
        ir.Module.parse(lowered.as_text()).operation.write_bytecode(file := io.BytesIO())
    assert str(tenon.parse(file.getvalue())) == str(tenon.parse(lowered.as_text()))


def sharded(key, x, narrow):
    mesh = jax.sharding.Mesh(jax.devices()[:1], ("x",))
    sharding = jax.NamedSharding(mesh, jax.P("x"))
    narrow = lax.with_sharding_constraint(narrow, sharding)
    return jax.random.key_data(key), jnp.linalg.cholesky(x), narrow


def test_artifact_mixed_with_sdy():
    arguments = jax.random.key(0), jnp.ones((2, 3, 3)), jnp.ones((2, 2), jnp.float8_e5m2)
    exported = jax.export.export(jax.jit(sharded))(*arguments)
    printed = str(tenon.parse(exported))
    assert "unrealized_conversion_cast" not in printed

    def sdy_syntax(text):
        return re.findall(r"#sdy\.\w+<.*?[^-]>|sdy\.mesh @\w+ = <.*?>|<@\w+, .*?> :", text)

    assert len(sdy_syntax(printed)) >= 4
    assert sdy_syntax(printed) == sdy_syntax(str(tenon.parse(exported.mlir_module())))


@pytest.mark.parametrize("count", [1, 2, 8, 9, 17])
@pytest.mark.parametrize("period", [1, 2, 99])
def test_boolean_constants(count, period):
    values = ", ".join(str(i % period == 0).lower() for i in range(count))
    t = f"tensor<{count}xi1>"
    text = f"func.func @main() -> {t} {{ %0 = stablehlo.constant dense<[{values}]> : {t}\n return %0 : {t} }}"
    artifact = stablehlo.serialize_portable_artifact_str(text, "1.15.0")
    assert str(tenon.parse(artifact)) == str(tenon.parse(text))


@pytest.mark.parametrize("shape", [(101,), (11, 11), (16, 8)])
def test_boolean_constants_in_lowered_text(shape):
    mask = np.random.default_rng(0).random(shape) < 0.5
    lowered = jax.jit(lambda x: x ^ mask).lower(mask)
    assert 'dense<"0x' in lowered.as_text()
    np.testing.assert_array_equal(tenon.compile(lowered)(np.zeros(shape, bool)), mask)


def test_op_from_a_later_release():
    artifact = stablehlo.serialize_portable_artifact_str(binary("add"), "1.15.0")
    with pytest.raises(tenon.Error, match="unknown operation.*vhlo.add_v9"):
        tenon.parse(artifact.replace(b"add_v1", b"add_v9"))


@pytest.fixture(scope="module")
def exported():
    return jax.export.export(jax.jit(lambda x: jnp.sin(x).sum()))(jnp.ones(4))


def test_truncated_artifact(exported):
    content = exported.mlir_module_serialized
    for length in range(4, len(content), 7):
        with pytest.raises(tenon.Error, match="^<bytes>"):
            tenon.parse(content[:length])


def test_damaged_artifact_is_read_or_refused(exported):
    content, refused = exported.mlir_module_serialized, 0
    # A zero starts the widest kind of number, so it makes any count huge.
    for at in range(len(content)):
        try:
            tenon.parse(content[:at] + b"\0" + content[at + 1 :])
        except tenon.Error:
            refused += 1
    assert refused > 100


def test_truncated_export(exported):
    content = exported.serialize()
    for length in range(16, len(content) // 2, 31):
        with pytest.raises(tenon.Error, match="damaged or cut short"):
            tenon.parse(content[:length])


@pytest.mark.parametrize("content", [b"\x89PNG\x01\x00", binary().encode("utf-16")])
def test_file_of_another_kind(content):
    with pytest.raises(tenon.Error, match="not a program: expected StableHLO as UTF-8 text"):
        tenon.parse(content)


def test_byte_order_mark_and_crlf():
    windows = "\ufeff// A comment\r\n" + binary().replace("\n", "\r\n")
    assert (
        str(tenon.parse(windows))
        == str(tenon.parse(windows.encode()))
        == str(tenon.parse(binary()))
    )


def test_nesting_limit_holds_on_a_small_stack():
    def nested(depth):
        return "module {" * depth + "}" * depth

    counts = []
    previous = threading.stack_size(512 << 10)
    thread = threading.Thread(
        target=lambda: counts.append(str(tenon.parse(nested(1000))).count("{"))
    )
    thread.start()
    threading.stack_size(previous)
    thread.join()
    assert counts == [1000]
    with pytest.raises(tenon.Error, match="<text>:1:8008: brackets nest more than 1000 deep"):
        tenon.parse(nested(100_000))


def test_brackets_in_strings_and_comments_do_not_nest():
    brackets = "(" * 2000
    text = f'// {brackets}\nmodule attributes {{a.b = "\\"{brackets}\\\\"}} {{ {identity("f32")} }}'
    assert brackets in str(tenon.parse(text))


def test_bytecode_from_before_a_property_was_added():
    text = """func.func @main(%x: tensor<4xf32>) {
      %0 = stablehlo.custom_call @f(%x) {backend_config = "c"} : (tensor<4xf32>) -> tensor<4xf32>
      %1:2 = chlo.top_k(%x, k = 2) : tensor<4xf32> -> (tensor<2xf32>, tensor<2xi32>)
      %2 = "stablehlo.collective_broadcast"(%x) {replica_groups = dense<0> : tensor<1x1xi64>}
        : (tensor<4xf32>) -> tensor<4xf32>
      return
    }"""
    with make_ir_context():
        ir.Module.parse(text).operation.write_bytecode(file := io.BytesIO())
    assert str(tenon.parse(file.getvalue())) == str(tenon.parse(text))


@pytest.mark.parametrize("version", range(7))
def test_every_version_of_bytecode(version):
    text = """func.func @main(%x: tensor<2x!quant.uniform<i8:f32:0, {0.5:1, 2.0}>>, %b: memref<2xf32>)
        attributes {a.b = [@f::@g, -3 : i128, 1.5 : f80, "s" : i1, array<i1: true>, none, unit]} {
      %0 = stablehlo.constant dense_resource<r> : tensor<2xi16> loc(fused<1>["f":1:2 to 3:4])
      %1 = stablehlo.add %0, %0 : tensor<2xi16> loc(callsite("g"("f":1:2 to :5) at "f":7))
      return
    }
    {-# dialect_resources: {builtin: {r: "0x1000000001000200"}} #-}"""
    command = ["tenon-opt", "--emit-bytecode", f"--emit-bytecode-version={version}"]
    content = subprocess.check_output(command, input=text.encode())
    assert str(tenon.parse(content)) == str(tenon.parse(text))
