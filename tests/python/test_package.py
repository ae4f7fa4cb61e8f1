"""The CMake package. The examples of docs/plugins.md build a plug-in with the build tree's."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(os.environ["TENON"])


def run(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_the_page_shows_the_example_as_it_is():
    page = (ROOT / "docs/plugins.md").read_text()
    for name in ("Example.cpp", "CMakeLists.txt"):
        assert (ROOT / "examples/plugin" / name).read_text() in page


def test_an_installation_is_whole_and_may_move(tmp_path):
    run("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    assert str(prefix) in run("ldd", prefix / "bin/tenon")

    # Preprocessing finds every header, at a fraction of the cost of compiling.
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_COMPILER=clang++-22"]
    run("cmake", "-S", ROOT / "examples/plugin", "-B", tmp_path, "-G", "Unix Makefiles", *options)
    run("cmake", "--build", tmp_path, "--target", "Example.i")
    (output,) = tmp_path.glob("CMakeFiles/example.dir/*.i")
    headers = re.findall(r'^# 1 "(.*/include/tenon/.*)"', output.read_text(), re.MULTILINE)
    assert headers and all(header.startswith(f"{prefix}/") for header in headers)
