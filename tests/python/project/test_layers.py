"""What `make lint` refuses about includes, tried on a copy of the sources."""

import shutil
import subprocess
import sys

import pytest

from tests.support.paths import ROOT


@pytest.fixture
def tree(tmp_path):
    for folder in ("compiler", "include", "mpi", "pjrt", "plugins", "python", "runtime", "tools"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return tmp_path


def find_faults(root):
    command = [sys.executable, ROOT / "scripts/check_layers.py", root]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == bool(done.stderr)
    return done.stderr.splitlines()


def test_the_sources_keep_the_rules():
    assert find_faults(ROOT) == []


@pytest.mark.parametrize(
    ("path", "header", "reason"),
    [
        ("compiler/Core/Ops/Bad.h", "Core/Index/Index.h", "Core/Index comes after Core/Ops"),
        ("compiler/Core/Ops/Bad.h", "../Index/Index.h", "Core/Index comes after Core/Ops"),
        ("compiler/Core/Ops/Bad.h", "Phases/Fuse/Passes.h.inc", "Phases/Fuse comes after"),
        ("compiler/Core/Ops/Bad.h", "tenon/Compiler.h", "Driver comes after Core/Ops"),
        ("compiler/Phases/Fuse/Bad.h", "Pipeline.h", "comes after Phases/Fuse"),
        ("compiler/Base/Arrays/Bad.h", "mlir/IR/Types.h", "Base includes nothing of mlir"),
        ("compiler/Phases/Plan/Bad.h", "Phases/Fuse/Group.h", "do not include each other"),
        ("compiler/Phases/Rules/Bad.h", "Phases/Import/Formats.h", "do not include each other"),
        ("compiler/Targets/Cpu/Bad.h", "Phases/Plan/Uses.h", "Targets includes nothing of Phases"),
        ("include/tenon/Dialect/Sdy/Bad.h", "Core/Mesh/Mesh.h", "Core/Mesh comes after"),
        ("python/native/Bad.h", "Phases/Fuse/Group.h", "only include/tenon, Base"),
        ("tools/tenon/Bad.h", "Driver/Registration.h", "only include/tenon, Base"),
        ("plugins/Bad.h", "compiler/Base/Support/Files.h", "only include/tenon"),
    ],
)
def test_a_bad_include_is_refused(tree, path, header, reason):
    (tree / path).write_text(f'#pragma once\n#include "{header}"\n')
    (fault,) = find_faults(tree)
    assert fault.startswith(f"{path}:2: cannot include {header}: ") and reason in fault


@pytest.mark.parametrize("path", ["compiler/Phases/New/New.cpp", "include/tenon/New.h"])
def test_a_new_folder_or_public_header_must_be_listed(tree, path):
    (tree / path).parent.mkdir(exist_ok=True)
    (tree / path).touch()
    (fault,) = find_faults(tree)
    assert fault.startswith(f"{path}: compiler/layers.toml does not list")


def test_an_exception_must_be_needed(tree):
    with (tree / "compiler/layers.toml").open("a") as rules:
        rules.write('[[exception]]\nfile = "tools/Bad.h"\nincludes = ["Pipeline.h"]\n')
    assert find_faults(tree) == [
        "compiler/layers.toml: tools/Bad.h needs no exception for Pipeline.h"
    ]
    (tree / "tools/Bad.h").write_text('#include "Pipeline.h"\n')
    assert find_faults(tree) == []
