"""Runs the examples of each page, from top to bottom, in a process and a folder of its own.

A block that opens with a comment holding only a file name is saved as that file. Otherwise `python`
blocks run in one namespace, and in `console` blocks each `$` line runs and must print what follows
it, where `...` stands for anything. Other blocks are only read by people.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
    if any(language in ("python", "console") for language, _ in BLOCK.findall(page.read_text()))
]


def run_session(text):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for step in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, _, expected = step.partition("\n")
        done = subprocess.run(
            ["bash", "-c", command.replace(".venv/bin/", "")],
            env=os.environ | {"PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (done.returncode != 0) == expected.startswith("error:"), done.stdout
        matches = doctest.OutputChecker().check_output(expected, done.stdout, doctest.ELLIPSIS)
        assert matches, f"$ {command}\n{done.stdout}"


def run_page(page):
    namespace = {}
    for language, text in BLOCK.findall(page.read_text()):
        if name := re.match(r"(?://|#) ([\w-]+\.\w+)\n", text):
            Path(name[1]).write_text(text)
        elif language == "python":
            exec(compile(text, page.name, "exec"), namespace)
        elif language == "console":
            run_session(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples(page, tmp_path):
    subprocess.run([sys.executable, __file__, page], cwd=tmp_path, check=True)


if __name__ == "__main__":
    run_page(Path(sys.argv[1]))
