"""libTenon exports its public headers and no private part. test_package*.py link plug-ins to it."""

import re

import pytest

from tests.support.commands import run
from tests.support.paths import ROOT

LIBRARY = ROOT / "build/lib/libTenon.so"


def list_symbols(*flags):
    return run("llvm-nm-22", "--demangle", "--defined-only", "--just-symbol-name", *flags, LIBRARY)


@pytest.fixture(scope="module")
def exported():
    return list_symbols("--dynamic")


@pytest.mark.parametrize(
    "name",
    [
        "tenon::compile(",
        "tenon::TargetRegistry::addComposite(",
        "tenon::createDecomposeCompositesPass(",
        "tenon::populateScalarHloToArithConversionPatterns(",
        "tenon::stablehlo::AddOp::create(",
        "tenon::stablehlo::detail::verifyInferredTypes(",
        "tenon::stablehlo::symbolizePrecision(",
        "mlir::detail::TypeIDResolver<tenon::chlo::TopKOp, void>::id",
        "vtable for tenon::sdy::SdyDialect",
    ],
)
def test_a_public_name_is_exported(exported, name):
    assert f"\n{name}" in exported


@pytest.mark.parametrize(
    "name",
    [
        "tenon::compileForHost(",
        "tenon::createPeepholePass(",
        "tenon::TensorBuilder::",
        "tenon::KernelOp::",
        "tenon::stablehlo::Checker::",
        "lld::",
    ],
)
def test_a_private_name_is_not(exported, name):
    assert f"\n{name}" in list_symbols() and f"\n{name}" not in exported


def test_few_names_are_outside_the_dialects(exported):
    others = [name for name in exported.splitlines() if not re.search("stablehlo|chlo|sdy", name)]
    assert len(others) < 400
