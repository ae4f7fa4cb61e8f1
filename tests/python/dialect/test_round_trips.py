"""Every op keeps its properties through the custom form, the generic form and bytecode."""

import json
import re
import subprocess

import pytest

import tenon
from tests.support.cases import Element
from tests.support.opt_tool import assert_round_trips
from tests.support.paths import ROOT
from tests.support.samples import get_cases
from tests.support.support_page import PROBE


def is_valid(text):
    try:
        return bool(tenon.parse(text))
    except tenon.Error:
        return False


def find_ops(generic):
    return set(re.findall(r'"(\w+\.[\w-]+)"\(', generic))


def test_every_op_of_a_model():
    types = ["f32", "i32", "i1", "complex<f64>", "per-tensor", "per-axis"]
    cases = [case for name in types for case in get_cases(Element(name))]
    functions = [case.get_function(f"case{i}") for i, case in enumerate(cases)]
    generic = assert_round_trips("\n".join(filter(is_valid, functions)).encode())
    ops = json.loads(subprocess.check_output([PROBE], input=b"[]"))["ops"]
    assert ops and set(ops) - find_ops(generic) == set()


@pytest.mark.parametrize("dialect", ["StableHLO", "CHLO", "Sdy", "Tenon"])
def test_every_syntax(dialect):
    assert_round_trips((ROOT / "tests/lit/Dialect" / dialect / "syntax.mlir").read_bytes())


@pytest.mark.parametrize(
    ("dialect", "folder"), [("Sdy", "include/tenon/Dialect"), ("Tenon", "compiler/Dialect")]
)
def test_the_syntax_has_every_op(dialect, folder):
    header = (ROOT / "build" / folder / dialect / "Ops.h.inc").read_text()
    ops = set(re.findall(rf'StringLiteral\("({dialect.lower()}\.\w+)"\)', header))
    text = (ROOT / "tests/lit/Dialect" / dialect / "syntax.mlir").read_text()
    assert ops and not ops - set(re.findall(r"\w+\.\w+", text))
