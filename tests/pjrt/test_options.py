"""Users' FFI targets, and the handlers, kernels and rules of `configure_jax`."""

import ctypes
import re
import warnings
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.errors import JaxRuntimeError

import tenon
from tests.support.backend import agree, run_script
from tests.support.paths import ROOT

X = np.float32([-100, 0, 200])


def register(name, library, symbol):
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(getattr(ctypes.CDLL(library), symbol)))


def call(name, x):
    return jax.ffi.ffi_call(name, jax.typeof(x))(x)


@jax.jit
@partial(jax.lax.composite, name="test.relu")
def relu(x):
    return jnp.maximum(x, 0)


def test_an_ffi_target_serves_both_backends(kernels):
    register("both", kernels, "leaky")
    assert agree(lambda x: call("both", x) + 1, X).tolist() == [0, 1, 201]


def test_the_error_of_an_ffi_target(kernels):
    register("failing", kernels, "broken")
    with pytest.raises(JaxRuntimeError, match="'failing' failed: out of order"):
        call("failing", X)


def test_a_kernel_takes_a_composite_from_now_on_and_comes_before_an_ffi_target(kernels, configure):
    register("replaced", kernels, "relu")
    function = jax.jit(lambda x: (relu(x), call("replaced", x)))
    assert np.array_equal(function(X), [[0, 0, 200], [0, 0, 200]])
    configure(kernels={"test.relu@0": f"{kernels}:leaky", "replaced": f"{kernels}:capped"})
    assert np.array_equal(function(X), [[-1, 0, 200], [0, 0, 100]])
    configure()
    assert np.array_equal(function(X), [[0, 0, 200], [0, 0, 200]])


def test_a_handler_may_use_jax_targets_and_callbacks(kernels, configure):
    register("inner", kernels, "leaky")
    registry = tenon.Registry()

    @registry.composite("test.relu")
    def handle(op):
        scale = float(jnp.arange(4).sum())
        return lambda x: jax.pure_callback(lambda x: x * scale, jax.typeof(x), call("inner", x))

    configure(registry=registry)
    assert relu(X).tolist() == [-6, 0, 1200]
    shifted = jax.jit(lambda x: relu(jax.pure_callback(lambda x: x - 100, jax.typeof(x), x)))
    assert shifted(X).tolist() == [-12, -6, 600]


def test_what_a_handler_raises_is_in_the_error(configure):
    registry = tenon.Registry()
    registry.composite("test.relu")(lambda op: {}["missing"])
    configure(registry=registry)
    with pytest.raises(JaxRuntimeError, match="(?s)KeyError: 'missing'"):
        relu(X)


def test_rules_see_each_program_and_may_be_idle(kernels, configure, tmp_path):
    rules, idle = ROOT / "examples/rules/schedule.mlir", {"idle": f"{kernels}:relu"}
    configure(rules=[rules], kernels=idle, dump=tmp_path)
    x = np.ones((8, 16), np.float32)
    with warnings.catch_warnings(action="error"):
        assert np.array_equal(jnp.dot(*jax.device_put((x, x.T))) + 1, np.full((8, 8), 17))
    scheduled = [
        any("scf.forall" in file.read_text() for file in folder.glob("*rules*"))
        for folder in tmp_path.iterdir()
    ]
    assert sorted(scheduled) == [False, True]
    with pytest.warns(RuntimeWarning) as caught:
        configure()
    assert [str(warning.message) for warning in caught] == [
        "the kernel for 'idle' was not used: no program reached an op of that name"
    ]


@pytest.mark.parametrize("name", ["test.rleu", "test_relu", "test.relu@1"])
def test_a_misspelt_kernel_is_pointed_out_at_once(kernels, configure, name):
    configure(kernels={name: f"{kernels}:leaky"})
    with pytest.warns(RuntimeWarning, match=f"'{name}' is not used; did you mean 'test.relu@0'"):
        relu(X)


def test_a_misspelt_handler_is_pointed_out_at_once(configure):
    registry = tenon.Registry()
    registry.composite("test.reluu")(lambda op: jnp.abs)
    configure(registry=registry)
    with pytest.warns(RuntimeWarning, match="handler for 'test.reluu@0' is not used; did you mean"):
        relu(X)


def test_a_rule_that_matches_in_no_program_is_pointed_out_at_the_end():
    script = f"""
        import sys, jax, tenon
        sys.stderr = sys.stdout
        tenon.configure_jax(rules=["{ROOT}/examples/rules/schedule.mlir"])
        jax.numpy.negative(1)
    """
    assert re.search(r"schedule.mlir:\d+.* matched nothing in any program", run_script(script))


def test_a_misspelt_symbol_is_an_error(kernels, configure):
    configure(kernels={"test.relu": f"{kernels}:rleu"})
    with pytest.raises(JaxRuntimeError, match="rleu"):
        relu(X)


def test_threads(configure):
    x = jnp.ones((512, 512))

    def count_workspace(threads):
        configure(threads=threads)
        compiled = jax.jit(lambda x: jax.nn.softmax(x @ x) @ x).lower(x).compile()
        assert compiled(x)[0, 0] == pytest.approx(1)
        return compiled.memory_analysis().temp_size_in_bytes

    assert count_workspace(1) < count_workspace(4)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"threads": 0}, "threads is 0"),
        ({"rules": ["absent.mlir"]}, "cannot read absent.mlir"),
        ({"kernels": {"name": 3}}, "the kernel for 'name' is 3"),
        ({"registry": {}}, "expected a tenon.Registry"),
    ],
)
def test_a_bad_option_is_refused_at_once(options, message):
    with pytest.raises(tenon.Error, match=message):
        tenon.configure_jax(**options)
    assert jnp.arange(3).sum() == 3
