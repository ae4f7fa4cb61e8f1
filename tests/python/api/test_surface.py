"""What the package exports, and which flags each command takes."""

import inspect
import operator
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

import tenon
from tests.support.paths import ROOT
from tests.support.programs import binary

COMMANDS = {"run", "compile", "bench", "profile", "inspect", "verify"}


def test_the_version_is_the_projects_and_the_commands():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert tenon.__version__ == project["project"]["version"]
    printed = subprocess.check_output(["tenon", "--version"], text=True)
    assert printed == f"tenon {tenon.__version__}\n"


def annotations_of(name):
    """Those of a function, or of a class and its public methods."""
    value = getattr(tenon, name)
    members = vars(value).items() if inspect.isclass(value) else ()
    methods = [member for key, member in members if not key.startswith("_")]
    for each in [value, *methods]:
        yield from getattr(each, "__annotations__", {}).values()


def test_the_types_in_signatures_are_exported():
    # With postponed annotations, each is the text that the source has.
    texts = [text for name in tenon.__all__ for text in annotations_of(name) if type(text) is str]
    used = set(re.findall(r"\b[A-Z][\w.]+", " ".join(texts)))
    pythons = {"Any", "Callable", "Literal", "Mapping", "None", "Unpack"}
    for name in used - pythons - {"AnyHandler", "FMA"}:  # A type variable, and a literal.
        assert name.partition(".")[0] in tenon.__all__
        assert inspect.isclass(operator.attrgetter(name)(tenon)) or "." not in name


@pytest.mark.parametrize(
    ("flag", "users"),
    [
        (["--threads", "1"], COMMANDS - {"compile"}),
        (["--no-cache"], {"run", "compile", "bench"}),
        (["--json"], {"profile", "inspect", "verify"}),
    ],
)
@pytest.mark.parametrize("command", sorted(COMMANDS))
def test_a_command_takes_only_the_flags_that_it_uses(command, flag, users, tmp_path):
    Path(tmp_path, "model.mlir").write_text(binary())
    needs = {"run": ["--input", "4xf32=1"] * 2, "compile": ["-o", "model.so"]}.get(command, [])
    line = ["tenon", command, "model.mlir", *needs, *flag]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == (0 if command in users else 2), done.stderr
    assert (flag[0] in done.stderr) == (command not in users)
