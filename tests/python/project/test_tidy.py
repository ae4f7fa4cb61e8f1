"""Which files `make lint` gives to clang-tidy, tried on a project of three files."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.commands import run
from tests.support.paths import ROOT

FAULT = "inline int *none() { return 0; }\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / ".clang-tidy", tmp_path)
    folder, build = tmp_path / "compiler", tmp_path / "build"
    folder.mkdir()
    build.mkdir()
    (folder / "Shared.h").write_text("int one();\n")
    (folder / "One.cpp").write_text("int one() { return 1; }\n")
    (folder / "Two.cpp").write_text('#include "Shared.h"\nint two() { return one() + 1; }\n')
    (build / "build.ninja").write_text(
        "rule cc\n  command = clang++-22 -MD -MF $out.d -c $in -o $out\n"
        "  deps = gcc\n  depfile = $out.d\n"
        f"build one.o: cc {folder}/One.cpp\nbuild two.o: cc {folder}/Two.cpp\n"
    )
    run("ninja", "-C", build)
    commands = json.loads(run("ninja", "-C", build, "-t", "compdb"))
    (build / "compile_commands.json").write_text(json.dumps(commands))
    run("git", "init")
    run("git", "add", "compiler")
    return folder


def tidy():
    command = [sys.executable, ROOT / "scripts/tidy.py", "--record", "passed"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    assert (done.returncode != 0) == ("modernize-use-nullptr" in done.stdout), done.stdout
    return int(done.stdout.split()[2]), done.returncode == 0


def test_a_file_is_checked_until_it_passes(project):
    assert tidy() == (2, True)
    assert tidy() == (0, True)
    for name in "One.cpp", "Shared.h":
        clean = (project / name).read_text()
        (project / name).write_text(clean + FAULT)
        assert [tidy(), tidy()] == [(1, False)] * 2
        (project / name).write_text(clean)
        assert tidy() == (0, True)


def test_new_checks_see_every_file(project):
    tidy()
    with open(".clang-tidy", "a") as checks:
        checks.write("# Changed.\n")
    assert tidy() == (2, True)
