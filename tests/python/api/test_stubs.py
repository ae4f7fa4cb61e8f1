"""_native.pyi against the signatures that nanobind records, which mypy's stubtest cannot read."""

import ast
import re
from pathlib import Path

import pytest

from tenon import _native

STUBS = ast.parse(Path(_native.__file__).with_name("_native.pyi").read_text())
SCOPES = [(_native, STUBS)] + [
    (getattr(_native, node.name), node) for node in STUBS.body if isinstance(node, ast.ClassDef)
]


def declarations(scope):
    for node in scope.body:
        if isinstance(node, ast.AnnAssign):
            yield node.target.id, node
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, node


def kinds(annotation):
    """The alternatives of a type, without their modules and parameters."""
    if isinstance(annotation, ast.BinOp):
        return kinds(annotation.left) | kinds(annotation.right)
    return {re.sub(r"\[.*", "", ast.unparse(annotation)).rpartition(".")[2]}


def describe(function):
    """The keywords that a function takes, and the types of its parameters and result."""
    arguments = function.args
    keywords = [a.arg for a in arguments.args + arguments.kwonlyargs if a.arg != "self"]
    every = arguments.posonlyargs + arguments.args + arguments.kwonlyargs
    types = [a.annotation for a in every if a.arg != "self"] + [function.returns]
    return [k for k in keywords if not re.fullmatch(r"arg\d*", k)], [kinds(t) for t in types]


@pytest.mark.parametrize(("actual", "scope"), SCOPES, ids=[scope[0].__name__ for scope in SCOPES])
def test_the_stubs_agree_with_the_module(actual, scope):
    declared = dict(declarations(scope))
    present = {
        name
        for name, value in vars(actual).items()
        if not name.startswith("_") or name == "__call__" or hasattr(value, "__nb_signature__")
    }
    assert set(declared) == present - {"__repr__", "__str__"}

    for name, node in declared.items():
        # `__call__` is a slot of the type, which has no signature.
        if not isinstance(node, ast.FunctionDef) or name == "__call__":
            continue
        value = vars(actual)[name]
        assert isinstance(value, property) == bool(node.decorator_list), name
        signatures = getattr(value, "fget", value).__nb_signature__
        overloads = [
            describe(ast.parse(re.sub(r"\\=?\d+", "...", f"def f({rest}: ...")).body[0])
            for rest in (text.partition("(")[2] for text, _, _ in signatures)
        ]
        keywords, types = describe(node)
        assert all(keywords == found for found, _ in overloads), name
        for stated, *found in zip(types, *(found for _, found in overloads), strict=True):
            # Where C++ takes any object, the stub knows better.
            assert (accepted := set().union(*found)) == stated or "object" in accepted, name
