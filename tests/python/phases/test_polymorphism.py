"""Polymorphic and multi-platform exports are compiled for the arguments that they are given."""

import gc
import re
import subprocess
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.extend
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export, lax, random
from jax.core import max_dim, min_dim

import tenon
from tests.support.programs import SYMBOLIC_RELU, identity


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def symbolic(function, *shapes, platforms=("cpu",)):
    scope = export.SymbolicScope()
    types = [jax.ShapeDtypeStruct(export.symbolic_shape(s, scope=scope), "f4") for s in shapes]
    unchecked = [export.DisabledSafetyCheck.custom_call("foreign")]
    return export.export(jax.jit(function), platforms=platforms, disabled_checks=unchecked)(*types)


def foreign(x):
    return jax.ffi.ffi_call("foreign", jax.ShapeDtypeStruct(x.shape, x.dtype))(x)


def claim(handler):
    registry = tenon.Registry()
    registry.composite("my.op", version=0)(handler)
    return registry


def cli(*arguments, status=0):
    done = subprocess.run(["tenon", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def windows(x):
    strided = lax.conv(x[None, None], jnp.ones((1, 1, 3, 3)), (2, 2), "SAME")
    pooled = lax.reduce_window(x, -jnp.inf, lax.max, (2, 3), (2, 2), "SAME")
    return strided, pooled, jnp.cumsum(x, 0)


def slices(x):
    rows, columns = x.shape
    half = lax.dynamic_slice(x, (jnp.argmax(x[:, 0]), 0), ((rows + 1) // 2, columns))
    return half, x[::-2, max_dim(columns - 3, 0) :], jnp.pad(x, ((columns, 0), (0, rows % 3)))


def control(x):
    _, rows = lax.scan(lambda carry, row: (jnp.tanh(carry + row), carry), x[0], x)
    return lax.cond(x[0, 0] > 0, lambda: rows, lambda: -rows).sum()


PROGRAMS = {
    "windows": windows,
    "slices": slices,
    "order": lambda x: (jnp.argsort(x, 0), lax.top_k(x, min_dim(3, x.shape[1]))),
    "indices": lambda x: x.at[jnp.arange(x.shape[0]) // 2].add(x[:, jnp.argsort(x[0])]),
    "gradient": jax.grad(control),
    "random": lambda x: random.bits(random.key(1), (x.size,), "u1"),
    "factors": lambda x: (lax.linalg.lu(x), jnp.linalg.eigvalsh(x @ x.T)),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees_with_jax(name):
    f = tenon.compile(symbolic(PROGRAMS[name], "a, b", platforms=["cuda", "cpu"]))
    for x in normal(1, 1), normal(7, 4):
        expected = jax.tree.leaves(jax.jit(PROGRAMS[name])(x))
        for found, right in zip(jax.tree.leaves(f(x)), expected, strict=True):
            np.testing.assert_allclose(found, np.asarray(right), rtol=1e-4, atol=1e-5, strict=True)


@pytest.mark.parametrize("name", ["windows", "gradient"])
def test_has_the_kernels_of_its_static_twin(name):
    x, function = normal(16, 24), PROGRAMS[name]
    pattern = r"(?s)function.*workspace.*?\n"
    found, expected = (
        re.search(pattern, tenon.inspect(exported, x))[0]
        for exported in (symbolic(function, "a, b"), export.export(jax.jit(function))(x))
    )
    assert found == expected


def test_compiles_once_for_each_signature_and_once_to_save(tmp_path):
    seen = []
    f = tenon.compile(SYMBOLIC_RELU, registry=claim(lambda op: seen.append(op.results[0].shape)))
    assert (seen, f.kernel_count, f.workspace_bytes) == ([], None, None)
    together = threading.Barrier(6)

    def call(size):
        together.wait()
        return f(np.ones(size, np.float32)).sum()

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(call, [3, 5] * 6)) == [3, 5] * 6
    assert sorted(seen) == [(3,), (5,)]
    for name in "a.so", "b.so":
        f.save(tmp_path / name)
    assert seen[2:] == [(None,)]
    assert tenon.load(tmp_path / "b.so")(np.ones(7, np.float32)).sum() == 7


def test_a_handlers_program_is_refined_too():
    answer = symbolic(jnp.cumsum, "n")
    f = tenon.compile(SYMBOLIC_RELU, registry=claim(lambda op: answer))
    assert f(np.ones(3, np.float32)).tolist() == [1, 2, 3]


def test_a_failed_compilation_is_not_kept_and_a_cycle_is_collected():
    def handler(op):
        return handler.executable(normal(9)) if op.operands[0].shape == (2,) else None

    f = handler.executable = tenon.compile(SYMBOLIC_RELU, registry=claim(handler))
    for _ in range(2):
        with pytest.raises(tenon.Error, match="being compiled"):
            f(normal(2))
    assert f(np.float32([-1])).tolist() == [0]
    alive = weakref.ref(handler)
    handler = f = None
    gc.collect()
    assert alive() is None


def test_arguments_that_do_not_fit():
    f = tenon.compile(symbolic(lambda x, y: x.reshape(-1) + y, "b, 2", "2 * b"))
    x, y = normal(3, 2), normal(6)
    for arguments, message in [
        ((x, y[:5]), r"args\[1\].shape\[0\] \(= 5\).*'2\*b' \(= 6\)"),
        ((x[:0], y[:0]), "Expected value >= 1 for dimension variable 'b'"),
        ((x,), "expected 2 arguments, found 1"),
        ((x.T, y), r"argument 0 is a tensor<2x3xf32>, expected a tensor<\?x2xf32>"),
        ((x, x), r"argument 1 is a tensor<3x2xf32>, expected a tensor<\?xf32>"),
        ((x, y.astype("f8")), "argument 1 is a tensor<6xf64>"),
    ]:
        assert f(x, y).shape == (6,)
        with pytest.raises(tenon.Error, match=message):
            f(*arguments)


def test_bounds():
    f = tenon.compile(identity("?xf32, #stablehlo.bounds<4>"))
    assert [f(normal(size)).size for size in (0, 4)] == [0, 4]
    with pytest.raises(tenon.Error, match=r"shape \[5\].*bounds<4>"):
        f(normal(5))


def test_errors_that_need_no_shapes_come_early():
    for options, message in [
        ({}, "custom call 'foreign' is not supported"),
        ({"cpu": "abacus"}, "abacus"),
        ({"function": "absent"}, "absent"),
        ({"plugins": ["absent.so"]}, "absent.so"),
    ]:
        with pytest.raises(tenon.Error, match=message):
            tenon.compile(symbolic(foreign, "n"), **options)


def test_a_call_that_the_shapes_make_dead_is_no_error():
    f = tenon.compile(symbolic(lambda x: lax.cond(jnp.array(x.size) > 2, foreign, abs, x), "n"))
    assert f(np.float32([-1, 2])).tolist() == [1, 2]
    with pytest.raises(tenon.Error, match="custom call 'foreign' is not supported"):
        f(normal(3))


def portable(x):
    return lax.platform_dependent(x, cpu=jnp.negative, default=foreign)


@pytest.mark.parametrize("shape", ["2", "n"])
def test_platforms(shape):
    exported, x = symbolic(portable, shape, platforms=["tpu", "cpu", "cuda"]), np.float32([1, 2])
    bare = exported.mlir_module_serialized
    assert tenon.compile(exported.serialize())(x).tolist() == [-1, -2]
    assert tenon.compile(tenon.parse(bare), platform_index=1)(x).tolist() == [-1, -2]
    assert "foreign" not in tenon.inspect(exported)
    for source, index, message in [
        (bare, None, "--platform-index N .platform_index=N in Python"),
        (bare, 0, "custom call 'foreign' is not supported"),
        (bare, -1, "platform_index is -1"),
        (exported, 1, "takes no platform index"),
        (symbolic(abs, shape, platforms=["tpu"]), None, "exported for tpu; "),
        (symbolic(abs, shape, platforms=["tpu", "cuda"]).serialize(), None, "for tpu, cuda; "),
    ]:
        with pytest.raises(tenon.Error, match=message):
            tenon.compile(source, platform_index=index)


def test_tokens_and_unused_arguments():
    effect = type("Ordered", (jax.extend.core.Effect,), {})
    # JAX exports no ordered effect of its own.
    jax._src.effects.ordered_effects.add_type(effect)
    jax._src.effects.lowerable_effects.add_type(effect)
    step = jax.extend.core.Primitive("step")
    effects = {effect()}
    step.def_effectful_abstract_eval(lambda x: (x, effects))

    def lower(context, x):
        context.set_tokens_out(context.tokens_in)
        return [x]

    jax.interpreters.mlir.register_lowering(step, lower)
    exported = symbolic(
        lambda unused, x, spare: jnp.cumsum(step.bind(x)) * unused.shape[0],
        *("m", "n", "2"),
        platforms=["tpu", "cpu"],
    )
    assert "stablehlo.token" in exported.mlir_module()
    assert tenon.compile(exported)(normal(5), np.float32([1, 2]), normal(2)).tolist() == [5, 15]


def test_command_line(tmp_path):
    exported = symbolic(lambda x: jnp.cumsum(portable(x)), "2 * n", platforms=["tpu", "cpu"])
    (model := tmp_path / "model").write_bytes(exported.mlir_module_serialized)
    assert "--platform-index N" in cli("run", model, "--input", "2xf32=1", status=1)
    given = model, "--platform-index", 1, "--input"
    assert cli("run", *given, "4xf32=1") == "4xf32=-1,-2,-3,-4\n"
    assert "remainder 1" in cli("run", *given, "3xf32=1", status=1)
    assert "main(tensor<4xf32>) -> (tensor<4xf32>)" in cli("inspect", *given, "4xf32=1")
    assert "1 passed" in cli("verify", *given, "4xf32=1")
    assert "--input" in cli("bench", *given[:-1], status=1)
    cli("compile", *given[:-1], "-o", library := tmp_path / "model.so")
    assert cli("run", library, "--input", "4xf32=1") == "4xf32=-1,-2,-3,-4\n"


def test_only_the_libraries_that_were_called_last_are_kept():
    def count_mappings():
        with open("/proc/self/maps") as maps:
            return len(maps.readlines())

    def negate_the_first(op):
        compiled.append(op.operands[0].shape[0])
        return body.replace("?", str(compiled[-1]))

    head = "func.func @main(%x: tensor<?xf32>) -> tensor<1xf32> {\n"
    tail = " : (tensor<?xf32>) -> tensor<1xf32>\n return %y : tensor<1xf32> }"
    body = f"{head} %n = stablehlo.negate %x : tensor<?xf32>\n %y = stablehlo.slice %n [0:1]{tail}"
    compiled, registry = [], tenon.Registry()
    registry.custom_call("first")(negate_the_first)
    f = tenon.compile(f"{head} %y = stablehlo.custom_call @first(%x){tail}", registry=registry)
    counts = []
    for sizes in range(2, 520), range(520, 560), [2]:
        for size in sizes:
            assert f(np.ones(size, np.float32)) == f(np.ones(1, np.float32)) == -1
        counts.append(count_mappings())
    assert counts[1] - counts[0] < 40
    assert (compiled.count(1), compiled.count(2)) == (1, 2)
