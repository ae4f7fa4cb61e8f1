"""A script may canonicalize between its steps, and still finds the model's own ops."""

import numpy as np
import pytest

import tenon
from tests.support.rules_files import HANDLE, match, write

MODEL = """
func.func @main(%x: tensor<64xf32>) -> tensor<64xf32> {
  %two = stablehlo.constant dense<2.0> : tensor<64xf32>
  %0 = stablehlo.power %x, %two : tensor<64xf32>
  %1 = stablehlo.divide %0, %two : tensor<64xf32>
  return %1 : tensor<64xf32>
}"""


@pytest.mark.parametrize(
    "step",
    [
        "transform.apply_patterns to %f { transform.apply_patterns.canonicalization } : !op",
        f'%g = transform.apply_registered_pass "canonicalize" to %f : {HANDLE}',
    ],
)
@pytest.mark.filterwarnings("error")
def test_ops_stay(step, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rules = write(
        match("func.func", "%f"),
        step,
        match("stablehlo.power", "%power"),
        match("stablehlo.divide", "%divide"),
        f"%a = transform.tenon.to_linalg %power : {HANDLE}",
        f"%b = transform.tenon.to_linalg %divide : {HANDLE}",
    )
    x = np.arange(64, dtype=np.float32)
    np.testing.assert_allclose(tenon.compile(MODEL, rules=[rules])(x), x * x / 2, rtol=1e-6)
