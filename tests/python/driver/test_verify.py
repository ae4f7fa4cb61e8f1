"""`tenon verify` and `tenon inspect`, and their Python twins."""

import re
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tenon
from tests.support.programs import SYMBOLIC_RELU, UNKNOWN_CALL, binary, composite
from tests.support.rules_files import write

RELU = composite(
    "%zero = stablehlo.constant dense<0.0> : T\n%y = stablehlo.maximum %x, %zero : T", "8xf32"
)
relu = jax.lax.composite(lambda x: jnp.maximum(x, 0), "my.op")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cli(command, source, *arguments, status=0):
    """Standard output, and then standard error."""
    Path("m.mlir").write_text(source)
    done = subprocess.run(["tenon", command, "m.mlir", *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def claim(function):
    registry = tenon.Registry()
    registry.composite("my.op")(lambda op: function)
    return registry


def test_options_reach_every_command(relu_kernels):
    kernel = "--kernel", f"my.op={relu_kernels}:leaky"
    assert cli("run", RELU, *kernel, "--input", "8xf32=-100").startswith("8xf32=-1,-1")
    assert "median" in cli("bench", RELU, *kernel)
    cli("compile", RELU, *kernel, "-o", "m.so")
    Path(relu_kernels.name).symlink_to(relu_kernels)
    assert tenon.load("m.so")(np.full(8, -100, np.float32))[0] == -1
    assert "warning: " in cli("inspect", binary(), *kernel)
    assert "--kernel" in cli("run", RELU, "--kernel", "my.op", status=2)
    assert "missing.so" in cli("inspect", RELU, "--plugin", "missing.so", status=1)


def test_a_right_kernel_passes(relu_kernels):
    report = cli("verify", RELU, "--kernel", f"my.op={relu_kernels}:relu")
    assert report.startswith("ok       composite my.op@0 at m.mlir:2:8\n")
    assert f"kernel {relu_kernels}:relu, on random inputs" in report
    assert report.endswith("2 passed, 0 failed, 0 skipped\n")


@pytest.mark.parametrize(
    "symbol, message",
    [
        ("leaky", r"tolerance 0.0001: result 0 at \[\d\] is -0.0\d+; expected 0"),
        ("last_is_nan", r"largest error inf.*at \[7\] is nan"),
        ("idle", "largest error"),
        ("broken", "out of order"),
    ],
)
def test_a_wrong_kernel_fails(relu_kernels, symbol, message):
    report = cli("verify", RELU, "--kernel", f"my.op={relu_kernels}:{symbol}", status=1)
    assert report.startswith("FAILED   composite my.op@0")
    assert re.search(message, report)


def test_inputs_and_tolerance(relu_kernels):
    kernel = "--kernel", f"my.op={relu_kernels}:capped"
    cli("verify", RELU, *kernel)
    report = cli("verify", RELU, *kernel, "--input", "8xf32=125", status=1)
    assert "from the given inputs, in 1 call\n         largest error 0.2," in report
    assert "FAILED   the whole program" in report
    cli("verify", RELU, *kernel, "--input", "8xf32=125", "--tolerance", "0.3")
    assert "argument 0" in cli("verify", RELU, "--input", "2xf32=1", status=1)
    cli("verify", RELU, "--tolerance", "-1", status=2)


def test_values_inside_loops_and_branches():
    def f(x, go):
        peak = jax.lax.fori_loop(0, 100, lambda i, _: relu(x * i), x)
        return jax.lax.cond(go, lambda: relu(x[None])[0], lambda: jnp.minimum(peak, 1))

    inputs = np.float32([1, 2]), np.False_
    lowered = jax.jit(f).lower(*inputs)
    with pytest.raises(tenon.Error) as caught:
        tenon.verify(lowered, *inputs, registry=claim(lambda x: jnp.clip(x, 0, 100)))
    report = str(caught.value)
    assert "in 33 of 100 calls" in report and "is 100; expected 126" in report
    assert "on random inputs, in 8 calls, because the given inputs do not reach it" in report
    assert "2 passed, 1 failed" in report


def test_symbolic_shapes(relu_kernels):
    for inputs in (), [-np.ones(5, np.float32)]:
        assert "2 passed" in tenon.verify(
            SYMBOLIC_RELU, *inputs, kernels={"my.op": f"{relu_kernels}:relu"}
        )
        with pytest.raises(tenon.Error, match="FAILED   composite"):
            tenon.verify(SYMBOLIC_RELU, *inputs, kernels={"my.op": f"{relu_kernels}:leaky"})


@pytest.mark.parametrize(
    "x, shape, near, wrong",
    [
        (np.int32([2**30]), "1xi32", lambda x: -x, lambda x: 1 - x),
        (np.float64([1]), "1xf64", lambda x: -x - 1e-13, lambda x: -x - 1e-8),
        (np.float16([1]), "1xf16", lambda x: -x - 1e-3, lambda x: -x - 0.1),
        (np.complex64([1j]), "1xcomplex<f32>", lambda x: 1e-6 - x, lambda x: x),
        (np.float32([np.inf, np.nan]), "2xf32", lambda x: -x, lambda x: x),
        (np.float32([1e30, 1, 1]), "3xf32", lambda x: -x, lambda x: 1 - x),
        (np.float32([1e-20]), "1xf32", lambda x: -x, lambda x: -2 * x),
    ],
)
def test_default_tolerances(x, shape, near, wrong):
    source = composite("%y = stablehlo.negate %x : T", shape)
    assert "2 passed" in tenon.verify(source, x, registry=claim(near))
    with pytest.raises(tenon.Error, match="2 checks failed"):
        tenon.verify(source, x, registry=claim(wrong))


def test_shipped_handlers_meet_the_decomposition():
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 3"), np.float32)
    exported = jax.export.export(jax.jit(jax.lax.erf), platforms=["tpu", "cpu"])(shape)
    assert re.search(r"ok +composite chlo.erf@1 .*\n +shipped handler", tenon.verify(exported))


def test_says_what_it_did_not_check(relu_kernels):
    assert "no composite is claimed" in cli("verify", RELU)
    assert "nothing could be checked" in cli("verify", RELU, "-O0", status=1)
    assert "only NaNs" in cli("verify", RELU, "--input", "8xf32=nan", status=1)
    call = UNKNOWN_CALL.replace("(%a) :", "(%a) {api_version = 4 : i32} :")
    report = cli("verify", call, "--kernel", f"nobody.knows={relu_kernels}:leaky", status=1)
    assert "0 passed, 0 failed, 2 skipped" in report
    assert "skipped  custom call nobody.knows\n         it has no decomposition" in report
    tenon.compile(RELU).save("m.so")
    with pytest.raises(tenon.Error, match="verify its source"):
        tenon.verify("m.so")


def test_a_decomposition_that_calls_the_same_kernel_is_no_reference(relu_kernels):
    call = "%y = stablehlo.custom_call @my.op(%x) {api_version = 4 : i32} : (T) -> T"
    kernel = "--kernel", f"my.op={relu_kernels}:leaky"
    assert "0 passed" in cli("verify", composite(call, "8xf32"), *kernel, status=1)


def test_rules_that_change_nothing_give_no_reference():
    assert "its own reference" in cli("verify", RELU, "-O0", "--rules", write(), status=1)


def test_a_callback_is_part_of_the_program():
    x = np.ones(8, np.float32)
    lowered = jax.jit(lambda x: jax.pure_callback(np.sin, x, x) + 1).lower(x)
    assert "1 passed, 0 failed" in tenon.verify(lowered)


def test_inspect():
    registry = claim(tenon.Decline("not\ntoday"))
    report = tenon.inspect(
        jax.jit(lambda x: relu(relu(x))).lower(np.ones(64, "f")), registry=registry
    )
    assert report.startswith("function    main(tensor<64xf32>) -> (tensor<64xf32>)\n")
    assert "kernels     1\nworkspace   0 bytes\nnamed ops   2\n" in report
    assert report.endswith(
        ", and 1 more\n  declined by user handler: not\\x0atoday\n  handled by its decomposition\n"
    )


def test_inspect_an_unknown_call_with_a_hostile_name():
    report = cli("inspect", UNKNOWN_CALL.replace("@nobody.knows", r'@"é\1B[2J\C2\9B"'), status=1)
    assert report.startswith("function    main(tensor<4xf32>) -> (tensor<4xf32>)\n")
    assert "custom call é\\x1b[2J\\xc2\\x9b at m.mlir:2:8\n  handled by nobody\n" in report
    assert "error: " in report and "\x1b" not in report
    assert "\nerror: <text>:2:8" in tenon.inspect(UNKNOWN_CALL)
