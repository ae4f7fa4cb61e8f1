"""What the reports and the command's messages tell a new user."""

import json
import re
import subprocess

import jax
import jax.numpy as jnp
import pytest

import tenon
from tests.support.decisions import array, inspect
from tests.support.paths import ROOT


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "model.mlir"
    path.write_text(jax.jit(lambda x: jnp.sin(x) @ x.T).lower(array(3, 64)).as_text())
    return path


def cli(*arguments, status=0):
    done = subprocess.run(["tenon", *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def test_the_docs_explain_each_tag_and_each_key_of_a_kernel():
    source = "".join(path.read_text() for path in (ROOT / "compiler").rglob("*.cpp"))
    tags = set(re.findall(r'\bnote\("(.*?)"', source))
    guide = (ROOT / "docs/guide/diagnose.md").read_text()
    table = guide.split("| Tags")[1].split("\n\n")[0]
    assert tags and [tag for tag in tags if f"`{tag}`" not in table] == []
    reference = (ROOT / "docs/reference/python.md").read_text()
    keys = tenon.Inspection.Kernel.__annotations__
    assert [key for key in keys if f"`{key}`" not in reference] == []


def test_tasks_are_not_also_a_tag():
    assert "4 tasks; vector-loop\n" in inspect(jnp.negative, array(1 << 17))


def test_a_long_signature_is_shortened_in_the_text_only():
    report = inspect(lambda *x: sum(x), *[array(64)] * 100)
    assert report.splitlines()[0].endswith("tensor<64xf32> and 89 more) -> (tensor<64xf32>)")
    assert report.function.count("tensor") == 101


# No machine has the features of both CPUs.
@pytest.mark.parametrize(
    "option", ["--target=aarch64-linux-gnu", "--cpu=bdver2", "--cpu=sapphirerapids"]
)
def test_inspect_needs_no_machine_that_runs_the_code(model, option):
    here, there = (json.loads(cli("inspect", model, "--json", *more)) for more in ([], [option]))
    assert there["error"] is None
    assert there["function"] == here["function"]
    assert there["kernel_count"] == len(there["kernels"]) > 0


@pytest.mark.parametrize("tolerance", ["1%", "-1", "nan"])
def test_a_bad_tolerance_is_told_what_one_is(model, tolerance):
    message = cli("verify", model, "--tolerance", tolerance, status=2)
    assert "such as 0.01" in message and len(message) < 200


def test_a_mistyped_subcommand_is_told_the_choices():
    assert "run, compile, bench, profile, inspect, verify" in cli("inspec", "x", status=2)


def test_an_input_that_is_only_a_type_is_told_to_add_values(model):
    assert "3x64xf32=0" in cli("inspect", model, "--input", "3x64xf32", status=1)
    assert "No such file" in cli("inspect", model, "--input", "f32.npy", status=1)


def test_a_jitted_function_is_told_to_lower():
    with pytest.raises(tenon.Error, match=r"\.lower\(\.\.\.\)"):
        tenon.inspect(jax.jit(jnp.sin), 1.0)
