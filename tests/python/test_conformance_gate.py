"""What makes CI fail on the conformance pack's report."""

import runpy
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "check_conformance.py"
find_faults = runpy.run_path(str(SCRIPT))["find_faults"]


@pytest.mark.parametrize(
    "why, is_fault",
    [
        ("error: Error: <text>:2:8: stablehlo.fft is not supported", False),
        ("crash", True),
        ("hang", True),
        ("wrong result: 1 for 2 at (0,), 1 of 4 differ", True),
        ("got float32[2], want float64[2]", True),
        ("error: ValueError: zip() argument 2 is longer than argument 1", True),
    ],
)
def test_only_refusals_are_tolerated(why, is_fault):
    assert bool(find_faults(f"FAIL jax/a.mlir: {why}\njax: 9/10\n", {"jax": 9}, {})) == is_fault


def test_every_suite_must_reach_its_count():
    assert find_faults("jax: 9/10 {'error': 1}\n", {"jax": 10, "spec": 0}, {}) == [
        "jax: 9 cases pass, and at least 10 must",
        "spec: did not run",
    ]


def test_a_disputed_case_may_give_only_its_recorded_report():
    disputed = {"jax/a.mlir": "wrong result: 1 for 2"}
    assert not find_faults("FAIL jax/a.mlir: wrong result: 1 for 2\n", {}, disputed)
    assert find_faults("FAIL jax/a.mlir: wrong result: 7 for 2\n", {}, disputed)
