import ctypes
import threading

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest

import tenon
from tests.support.programs import (
    SYMBOLIC_RELU,
    UNKNOWN_CALL,
    binary,
    composite,
    for_every_size,
    identity,
)

X = np.float32([-2, -1, 1, 2])
NEGATE = "%y = stablehlo.negate %x : T"
DOUBLE = composite("%y = stablehlo.add %x, %x : T", name="inner.double")


def claim(handler, name="my.op", version=0):
    registry = tenon.Registry()
    add = registry.custom_call(name) if version is None else registry.composite(name, version)
    assert add(handler) is handler
    return registry


def run(handler, x=X, shape="4xf32"):
    return tenon.compile(composite(NEGATE, shape), registry=claim(handler))(x)


def call_of(name):
    return lambda x, **attributes: jax.ffi.ffi_call(name, jax.typeof(x))(x, **attributes)


@pytest.mark.parametrize(
    "answer",
    [
        lambda: lambda x: x + x,
        lambda: jax.jit(lambda x: x + x),
        lambda: DOUBLE,
        lambda: DOUBLE.encode(),
        lambda: composite("%y = stablehlo.add %x, %x : T", "?xf32", name="inner.double"),
        lambda: tenon.parse(DOUBLE),
        lambda: jax.jit(lambda x: x + x).lower(X),
        lambda: jax.export.export(jax.jit(lambda x: x + x), platforms=["tpu", "cpu"])(X),
        lambda: lambda x: jax.pure_callback(lambda a: a + a, x, x),
    ],
)
def test_every_kind_of_answer(answer):
    assert run(lambda op: answer()).tolist() == [-4, -2, 2, 4]


def test_what_a_handler_sees():
    attributes = """, version = 3 : i32, composite_attributes = {
      i = -3 : i8, u = 255 : ui8, f = 0.5 : f32, b = true, flag, s = "é", t = bf16,
      list = [1, ["a"]], dict = {k = 1}, dense = dense<[[1, 2]]> : tensor<1x2xi16>,
      splat = dense<true> : tensor<9xi1>, bits = dense<[true, false]> : tensor<2xi1>,
      array = array<i64: 4, 5>, other = #stablehlo<precision HIGH>}"""
    seen = []
    for_every_size(
        composite(NEGATE, "?x2xbf16", attributes=attributes), registry=claim(seen.append, version=3)
    )
    (op,) = seen
    assert (op.name, op.version, op.operands) == ("my.op", 3, op.results)
    assert [(x.shape, x.dtype) for x in op.operands] == [((None, 2), ml_dtypes.bfloat16)]
    plain = {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in op.attributes.items()}
    assert plain == {
        **{"i": -3, "u": 255, "f": 0.5, "b": True, "flag": True, "s": "é"},
        **{"t": np.dtype(ml_dtypes.bfloat16), "list": (1, ("a",)), "dict": {"k": 1}},
        **{"dense": [[1, 2]], "splat": [True] * 9, "bits": [True, False], "array": [4, 5]},
        "other": "#stablehlo<precision HIGH>",
    }


def test_custom_calls_under_jit():
    registry = claim(lambda op: lambda x: x * op.attributes["by"], "scale", None)
    scale = call_of("scale")
    f = tenon.jit(lambda x: scale(scale(x, by=2.0), by=np.float32(5)), registry=registry)
    assert f(X).tolist() == [-20, -10, 10, 20]


def test_a_handler_takes_cholesky_by_the_ops_name():
    registry = claim(lambda op: lambda a: a * 2, "stablehlo.cholesky", None)
    program = """func.func @main(%a: tensor<2x2xf32>) -> tensor<2x2xf32> {
      %0 = stablehlo.cholesky %a, lower = true : tensor<2x2xf32>
      return %0 : tensor<2x2xf32>
    }"""
    assert tenon.compile(program, registry=registry)(X.reshape(2, 2)).tolist() == [[-4, -2], [2, 4]]


def test_64_bit_types_stay_wide():
    x = np.float64([1 + 2**-40])
    for double in lambda a: a * 2, lambda a: jax.pure_callback(lambda b: b * 2, a, a):
        assert run(lambda op, double=double: double, x, "1xf64").tolist() == [2 + 2**-39]


def test_symbolic_shapes():
    f = for_every_size(SYMBOLIC_RELU, registry=claim(lambda op: lambda x: x * x.shape[0]))
    assert (f(X).tolist(), f(X[:2]).tolist()) == ([-8, -4, 4, 8], [-4, -2])


def test_equal_extents_are_assumed_only_if_needed_and_then_checked():
    def f(x, y):
        return jax.lax.fori_loop(0, 2, lambda _, x: jax.ffi.ffi_call("mix", x)(x, y), x)

    shapes = [jax.ShapeDtypeStruct((n,), np.float32) for n in jax.export.symbolic_shape("a, b")]
    unchecked = [jax.export.DisabledSafetyCheck.custom_call("mix")]
    exported = jax.export.export(jax.jit(f), disabled_checks=unchecked)(*shapes)
    free = for_every_size(
        exported, registry=claim(lambda op: lambda x, y: x + y.sum(), "mix", None)
    )
    assert free(X, X[2:]).tolist() == [4, 5, 7, 8]
    tied = for_every_size(exported, registry=claim(lambda op: lambda x, y: x + y, "mix", None))
    assert tied(X, X).tolist() == [-6, -3, 3, 6]
    with pytest.raises(tenon.Error, match="argument 1"):
        tied(X, X[2:])


def test_tuples_are_their_leaves():
    source = """func.func @main(%a: tuple<T, tuple<T>>) -> tuple<T, T> {
      %0 = stablehlo.custom_call @swap(%a) : (tuple<T, tuple<T>>) -> tuple<T, T>
      return %0 : tuple<T, T>
    }""".replace("T", "tensor<4xf32>")
    f = tenon.compile(source, registry=claim(lambda op: lambda a, b: (b, a), "swap", None))
    np.testing.assert_array_equal(f(X, -X), [-X, X])


def test_unused_operands_and_nested_claims():
    registry = claim(lambda op: lambda a, b: call_of("inner")(b), "outer", None)
    registry.custom_call("inner")(lambda op: jnp.abs)
    f = tenon.jit(jax.ffi.ffi_call("outer", jax.typeof(X)), registry=registry)
    assert f(X * 0, X).tolist() == [2, 1, 1, 2]


def test_declining():
    assert run(lambda op: None).tolist() == [2, 1, -1, -2]
    picky = claim(lambda op: tenon.Decline("only on Sundays"), "nobody.knows", None)
    with pytest.raises(tenon.Error, match="declined: only on Sundays"):
        tenon.compile(UNKNOWN_CALL, registry=picky)
    other_version = claim(pytest.fail, version=1)
    assert tenon.compile(composite(NEGATE), registry=other_version)(X).tolist() == [2, 1, -1, -2]


def test_effects_are_not_shown_to_a_handler():
    effectful = UNKNOWN_CALL.replace("(%a) :", "(%a) {has_side_effect = true} :")
    with pytest.raises(tenon.Error, match="effect"):
        tenon.compile(effectful, registry=claim(pytest.fail, "nobody.knows", None))


@pytest.mark.parametrize(
    "answer, message",
    [
        (lambda x: x[:2], r"'my.op' returns \(tensor<2xf32>\); expected \(tensor<4xf32>\)"),
        (lambda x: x.astype(np.int32), r"returns \(tensor<4xi32>\)"),
        (lambda x: (x, x), r"returns \(tensor<4xf32>, tensor<4xf32>\)"),
        (binary(), r"takes \(tensor<4xf32>, tensor<4xf32>\); expected \(tensor<4xf32>\)"),
        ("func.func @main(", "returned a program that is not valid: <handler>:1"),
        (composite(NEGATE), "do not converge"),
    ],
)
def test_wrong_answers_are_located(answer, message):
    with pytest.raises(tenon.Error, match=r"^<text>:2:\d+: .*" + message):
        run(lambda op: answer)


def test_exceptions_reach_the_caller():
    error = KeyError("mine")

    def fail(_):
        raise error

    for handler in fail, lambda op: fail:
        with pytest.raises(KeyError) as caught:
            run(handler)
        assert caught.value is error
        assert any("<text>:2:8: in the handler of 'my.op'" in note for note in error.__notes__)
    with pytest.raises(tenon.Error, match="object of type int"):
        run(lambda op: 3)


def test_handlers_run_on_the_calling_thread_and_may_compile():
    threads = []

    def handler(op):
        threads.append(threading.current_thread())
        doubled = run(lambda op: DOUBLE)
        return lambda x: x + doubled

    assert run(handler).tolist() == [-6, -3, 3, 6]
    assert threads == [threading.current_thread()]

    module = tenon.parse(composite(NEGATE))
    with pytest.raises(tenon.Error, match="Module that is being compiled"):
        tenon.compile(module, registry=claim(lambda op: module))


def test_registering():
    registry = claim(print)
    registry.custom_call("my.op")(print)
    registry.composite("my.op", 1)(print)
    for wrong, message in [
        (lambda: registry.composite("my.op")(print), "my.op@0 has a handler already"),
        (lambda: registry.custom_call(""), "not empty"),
        (lambda: registry.composite("my.op", "1"), "expected an integer"),
        (lambda: registry.custom_call("x")(3), "expected a function"),
    ]:
        with pytest.raises(tenon.Error, match=message):
            wrong()


def test_kernels(relu_kernels, tmp_path):
    capsule = jax.ffi.pycapsule(ctypes.CDLL(relu_kernels).relu)
    for kernel in f"{relu_kernels}:relu", capsule, {"execute": capsule}:
        assert tenon.jit(call_of("r"), kernels={"r": kernel})(X).tolist() == [0, 0, 1, 2]
    f = tenon.compile(composite(NEGATE), kernels={"my.op@0": capsule})
    assert f(X).tolist() == [0, 0, 1, 2]
    with pytest.raises(tenon.Error, match="cannot save .*my.op"):
        f.save(tmp_path / "f.so")
    with pytest.warns(RuntimeWarning, match="is not used"):
        f = tenon.compile(composite(NEGATE), kernels={"my.op@2": capsule})
    assert f(X).tolist() == [2, 1, -1, -2]
    stages = {"instantiate": jax.ffi.pycapsule(ctypes.CDLL(relu_kernels).broken)}
    with pytest.raises(tenon.Error, match="out of order"):
        tenon.jit(call_of("r"), kernels={"r": stages | {"execute": capsule}})(X)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"kernels": {"a": 3}}, "expected 'LIB.so:SYMBOL', a capsule"),
        ({"kernels": {"a": {"execute": None}}}, "dict of capsules"),
        ({"kernels": {"a": "lib.so"}}, "SYMBOL"),
        ({"kernels": {3: "lib.so:f"}}, "a kernel's name is 3"),
        ({"kernels": ["a=lib.so:f"]}, "expected a dict"),
        ({"plugins": "lib.so"}, "expected a list of paths"),
        ({"plugins": ["missing.so"]}, "missing.so"),
        ({"registry": {}}, "expected a tenon.Registry"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(tenon.Error, match=message):
        tenon.compile(identity("f32"), **options)
