"""The rules in examples/rules that match by IRDL: what they match, and the numbers."""

import re
import subprocess

import jax
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.contractions import describe_dot, integers, program, tensor
from tests.support.paths import ROOT

EXAMPLES = ROOT / "examples/rules"


def find_matches(source, **options):
    return re.findall(r"^  matched (\S+) at", tenon.inspect(source, **options), re.MULTILINE)


def test_add_is_told_from_multiply():
    x, y = np.float32([1, 2]), np.float32([3, 4])
    i, square = np.int32([1, 2]), np.ones((2, 2), np.float32)
    model = jax.jit(lambda x, y, i, m: (x + y, x * y, i + i, m + m)).lower(x, y, i, square)
    registry = tenon.Registry()
    registry.composite("demo.add")(lambda op: lambda x, y: x + y + 100)
    options = {"rules": [EXAMPLES / "add.mlir"], "registry": registry}
    assert find_matches(model, **options) == ["stablehlo.add"]
    found = tenon.compile(model, **options)(x, y, i, square)
    assert [a.tolist() for a in found] == [[104, 106], [3, 8], [2, 4], [[2, 2], [2, 2]]]


def test_the_manual_shows_the_example():
    _, code = (EXAMPLES / "add.mlir").read_text().split("\n", 1)
    assert code in (ROOT / "docs/extend/rules.md").read_text()


@pytest.fixture(scope="module")
def sgemm(tmp_path_factory):
    """The options that send large products to OpenBLAS."""
    library = tmp_path_factory.mktemp("kernels") / "sgemm.so"
    flags = ["-std=c++17", "-shared", "-fPIC", "-isystem", jax.ffi.include_dir()]
    command = ["c++", *flags, EXAMPLES / "sgemm.cc", "-l:libopenblas.so.0", "-o", library]
    subprocess.run(command, check=True)
    return {"rules": [EXAMPLES / "sgemm.mlir"], "kernels": {"blas.sgemm": f"{library}:Sgemm"}}


@pytest.mark.parametrize(
    "equation",
    "mk,kn mk,nk km,kn km,nk Bmk,Bkn Bkm,Bnk mBk,knB BCmk,CBkn mjk,kjn jkm,njk amk,kn akm,nkb "
    "m,n amnk,k k,amnk Bmnk,Bk Wk,Wk mz,zn".split(),
)
def test_sgemm_is_right_for_every_layout(sgemm, equation):
    sizes = {"m": 67, "n": 70, "k": 9, "j": 4, "a": 2, "b": 3, "B": 3, "C": 2, "W": 4096, "z": 0}
    op, letters = describe_dot(equation)
    rng = np.random.default_rng(0)
    x, y, z = (
        integers(rng, [sizes[c] for c in side], "f32") for side in [*equation.split(","), letters]
    )
    source = program(op, *(tensor(a.shape, "f32") for a in (x, y, z)))
    assert "handled by kernel" in tenon.inspect(source, **sgemm)
    expected = np.einsum(f"{equation}->{letters}", x, y) - z
    np.testing.assert_array_equal(tenon.compile(source, **sgemm)(x, y, z), expected)


def test_sgemm_gets_only_large_plain_f32_products(sgemm):
    def model(x):
        half = x.astype("bfloat16")
        return (
            jax.nn.relu(x @ x),
            x[:63] @ x,
            lax.dot(half, half, preferred_element_type="float32"),
            lax.dot(x, x, precision=lax.DotAlgorithmPreset.BF16_BF16_F32),
        )

    x = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    lowered = jax.jit(model).lower(x)
    assert find_matches(lowered, **sgemm) == ["stablehlo.dot_general"]
    assert "2 passed, 0 failed" in tenon.verify(lowered, x, **sgemm)
    found = tenon.compile(lowered, **sgemm)(x)[0]
    np.testing.assert_allclose(found, np.maximum(x @ x, 0), atol=1e-4)
