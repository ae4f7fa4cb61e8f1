"""`inspect`, `verify` and `profile` as data: objects in Python, and JSON from the command."""

import copy
import dataclasses
import json
import pickle
import subprocess
import types
import typing
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tenon
from tests.support.programs import SYMBOLIC_RELU, UNKNOWN_CALL, binary, composite

SQUARE = composite("%y = stablehlo.multiply %x, %x : T", "4096xf32")
PRODUCT = """func.func @main(%a: tensor<64x48xf32>, %b: tensor<48x32xf32>) -> tensor<64x32xf32> {
  %0 = stablehlo.dot %a, %b : (tensor<64x48xf32>, tensor<48x32xf32>) -> tensor<64x32xf32>
  return %0 : tensor<64x32xf32>
}"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def claim(answer):
    registry = tenon.Registry()
    registry.composite("my.op")(lambda op: answer)
    return registry


def cli(command, source, *arguments, status=0):
    Path("m.mlir").write_text(source)
    done = subprocess.run(["tenon", command, "m.mlir", *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout


def parse(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is no JSON"))


def plain(report):
    return json.loads(json.dumps(dataclasses.asdict(report)))


def has_type(value, kind):
    options = typing.get_args(kind)
    if isinstance(kind, types.UnionType):
        return any(has_type(value, option) for option in options)
    if typing.get_origin(kind) is typing.Literal:
        return value in options
    if typing.get_origin(kind) is tuple:
        return type(value) is tuple and all(has_type(item, options[0]) for item in value)
    fields = typing.get_type_hints(kind).items() if dataclasses.is_dataclass(kind) else ()
    return type(value) is kind and all(has_type(getattr(value, n), k) for n, k in fields)


@pytest.mark.parametrize("command", ["inspect", "verify"])
@pytest.mark.parametrize("source", [SQUARE, PRODUCT])
def test_python_gives_what_the_command_prints(command, source):
    text, data = cli(command, source), parse(cli(command, source, "--json"))
    report = getattr(tenon, command)("m.mlir")
    assert report == text and plain(report) == data
    assert has_type(report, {"inspect": tenon.Inspection, "verify": tenon.Verification}[command])


def test_a_report_is_an_immutable_string():
    report = tenon.verify(binary())
    assert "1 passed, 0 failed" in report and hash(report) == hash(str(report))
    for record, field in (report, "passed"), (report.checks[0], "verdict"):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(record, field, None)
    for twin in pickle.loads(pickle.dumps(report)), copy.deepcopy(report):
        assert twin == report and twin.checks == report.checks


def test_inspect_lists_declines_rules_and_weights():
    Path("rules.mlir").write_text("""module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
        %0 = transform.structured.match ops{["stablehlo.multiply"]} in %root
            : (!transform.any_op) -> !transform.any_op
        transform.yield
      }
    }""")
    report = tenon.inspect(SQUARE, registry=claim(tenon.Decline("too\ndear")), rules=["rules.mlir"])
    (op,), (rule,) = report.named_ops, report.rules
    assert (op.name, op.version, op.handled_by) == ("my.op", 0, "decomposition @plain")
    assert op.declines == (tenon.Inspection.Decline("user handler", "too\ndear"),)
    assert [match.op for match in rule.matches] == ["stablehlo.multiply"]
    assert has_type(report, tenon.Inspection)

    lowered = jax.jit(lambda w, x: w * x).lower(*np.ones((2, 3), np.float32))
    report = tenon.inspect(lowered, bind={"w": np.ones(3, np.float32)})
    assert [(each.name, each.type) for each in report.bound] == [("w", "tensor<3xf32>")]


def test_inspect_reports_a_program_that_cannot_be_compiled():
    data = parse(cli("inspect", UNKNOWN_CALL, "--json", status=1))
    report = tenon.inspect("m.mlir")
    assert plain(report) == data and report.endswith(f"error: {report.error}\n")
    assert "nobody.knows" in report.error and report.kernel_count is None
    assert report.named_ops[0].handled_by is None


def test_verify_gives_each_checks_error():
    report = tenon.verify(SQUARE, registry=claim(lambda x: x * x * 1.001), tolerance=0.01)
    assert (report.passed, report.failed, report.skipped, report.failure) == (2, 0, 0, None)
    alone, whole = report.checks
    assert alone.subject.startswith("composite my.op@0") and whole.subject == "the whole program"
    assert alone.error == pytest.approx(1e-3, rel=0.01) and alone.tolerance == 0.01
    assert alone.method.startswith("user handler") and report.has_claimed_composites


@pytest.mark.parametrize(("wrong", "is_finite"), [(2.0, True), (np.nan, False)])
def test_a_failed_verify_raises_with_its_report(wrong, is_finite):
    with pytest.raises(tenon.Error, match="2 checks failed") as caught:
        tenon.verify(SQUARE, registry=claim(lambda x: x * x * wrong))
    report = caught.value.report
    assert str(caught.value) == f"{report.failure}\n{report}"
    assert [check.verdict for check in report.checks] == ["failed", "failed"]
    assert (report.checks[0].error is not None) == is_finite


def test_only_a_failed_check_gives_an_error_a_report():
    with pytest.raises(tenon.Error, match="nobody.knows") as caught:
        tenon.verify(UNKNOWN_CALL)
    assert caught.value.report is None


def test_the_command_prints_json_although_nothing_was_checked():
    data = parse(cli("verify", binary(), "-O0", "--json", status=1))
    assert data["failure"] == "m.mlir: nothing could be checked"
    assert [(c["verdict"], c["method"]) for c in data["checks"]] == [("skipped", None)]


def test_a_name_that_is_not_unicode_stays_text():
    source = UNKNOWN_CALL.replace("@nobody.knows", '@"\\22\\FF"')
    (op,) = parse(cli("inspect", source, "--json", status=1))["named_ops"]
    assert op["name"] == '"\\xff'


def test_profile_gives_its_rows():
    report = tenon.profile(PRODUCT, threads=1, trace="trace.json")
    assert has_type(report, tenon.Profile) and report.machine.threads == 1
    kernel, other = sorted(report.rows, key=lambda row: row.name)
    assert (kernel.launches, other.launches, other.name) == (1, None, "other")
    assert kernel.flops_per_second * kernel.seconds == pytest.approx(2 * 64 * 48 * 32)
    assert kernel.share + other.share == pytest.approx(1) and kernel.origins == ("<text>:2:8",)
    assert f"{kernel.name} {kernel.description}" in report and report.startswith("machine ")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events] == ["call", kernel.name]

    data = parse(cli("profile", PRODUCT, "--json"))
    assert data.keys() == plain(report).keys()
    assert {row["name"] for row in data["rows"]} == {kernel.name, "other"}


def test_profile_runs_callbacks_on_the_inputs_and_leaves_a_donated_one_alone():
    seen = []

    def step(state):
        jax.debug.callback(lambda first: seen.append(float(first)), state[0])
        return state + 1

    state = np.full(64, 5, np.float32)
    tenon.profile(jax.jit(step, donate_argnums=0).lower(jnp.asarray(state)), state)
    assert seen[:3] == [5, 6, 7] and (state == 5).all()


def test_profile_refuses_what_it_cannot_do():
    with pytest.raises(tenon.Error, match="size is not known; give the inputs"):
        tenon.profile(SYMBOLIC_RELU)
    with pytest.raises(tenon.Error, match="tensor<3xf32>"):
        tenon.profile(binary(), *np.ones((2, 3), np.float32))
    Path("m.mlir").write_text(binary())
    with pytest.raises(tenon.Error, match="m.mlir"):
        tenon.profile("m.mlir", trace="m.mlir")
    assert Path("m.mlir").read_text() == binary()


@pytest.mark.parametrize("option", ["function", "cpu", "dump"])
def test_an_option_of_the_wrong_type_is_named(option):
    with pytest.raises(TypeError, match=f"{option} is 3; expected a"):
        tenon.compile(binary(), **{option: 3})
