"""Every pass has a description with an example, and the example is true.

An example is a fenced block: a program, the line `// becomes`, and a part of what tenon-opt then
prints, in which `...` stands for anything and the program's type aliases may be used. A first line
`// tenon-opt FLAGS` gives the flags, if they are more than the pass's own.
"""

import re
import subprocess

import numpy as np
import pytest

from tests.support.paths import ROOT

OPT = ROOT / "build/bin/tenon-opt"


def read_passes():
    """The text of each pass's record, by its flag."""
    passes = {}
    for path in sorted((ROOT / "compiler").rglob("Passes.td")):
        for record in re.split(r"^def ", path.read_text(), flags=re.M)[1:]:
            passes[re.search(r'Pass<"([\w-]+)"', record)[1]] = record
    return passes


PASSES = read_passes()


def as_pattern(expected, program):
    for alias, type in re.findall(r"^ *(!\w+) = (.*)", program, re.M):
        expected = re.sub(rf"{alias}\b", type, expected)
    text = "".join(re.sub(r"//.*", "", expected).split())
    assert text.strip("."), "the example shows no output"
    return ".*?".join(map(re.escape, text.split("...")))


@pytest.mark.parametrize("name", PASSES)
def test_the_example_is_true(name, tmp_path):
    description = re.search(r"let description = \[\{(.*?)\}\];", PASSES[name], re.S)
    assert description, "the pass has no description"
    example = re.search(r"\w.*```mlir\n(.*?)// becomes\n(.*?)```", description[1], re.S)
    assert example, "the description needs a sentence and an example"
    program, expected = example.groups()
    given = re.match(r" *// tenon-opt (.*)", program)
    flags = given[1].split() if given else [f"--{name}"]
    assert f"--{name}" in (flag.split("=")[0] for flag in flags)

    np.savez(tmp_path / "weights.npz", w=np.linspace(0, 1, 8192, dtype=np.float32))
    command = [OPT, "--mlir-print-local-scope", *flags]
    done = subprocess.run(command, input=program, capture_output=True, text=True, cwd=tmp_path)
    assert bool(done.returncode) == ("error:" in expected), done.stderr
    output = done.stderr if done.returncode else done.stdout
    assert re.search(as_pattern(expected, program), "".join(output.split())), output
