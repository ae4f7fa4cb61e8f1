"""The CMake package. docs/extend/plugins.md builds a plug-in with the build tree's."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import run
from tests.support.paths import ROOT
from tests.support.programs import composite


def test_the_page_shows_the_example_as_it_is():
    page = (ROOT / "docs/extend/plugins.md").read_text()
    (listing,) = re.findall(r"^```cpp\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    for excerpt in listing.split("\n\n"):
        assert excerpt in (ROOT / "examples/plugin/Example.cpp").read_text()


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


@pytest.fixture
def project(tmp_path):
    """The example's source, in a folder whose name needs quoting."""
    return Path(shutil.copytree(ROOT / "examples/cmake", tmp_path / "my project"))


def configure(project, generator="Ninja", prefix=ROOT / "build"):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_COMPILER=/nonexistent"]
    return run("cmake", "-S", project, "-B", project / "build", "-G", generator, *options)


def edit(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


def build_and_run(project):
    run("cmake", "--build", project / "build")
    return run(project / "build/app")


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_c_project_follows_its_model(project, generator, tmp_path):
    run("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved away")
    shutil.rmtree(prefix / "include")
    assert "MLIR" not in configure(project, generator, prefix)
    assert build_and_run(project) == "10 40 90\n"
    assert "Compiling" not in run("cmake", "--build", project / "build")
    edit(project / "scale.mlir", "multiply", "add")
    assert build_and_run(project) == "11 22 33\n"
    assert "Shared library: [scale.so]" in run("readelf", "-d", project / "build/app")


@pytest.mark.parametrize("options", ["STATIC", "SIDE_FILE CPU x86-64-v2"])
def test_a_c_project_with_several_models(project, options):
    models = f"MODELS one=scale.mlir two=scale.mlir {options}"
    edit(project / "CMakeLists.txt", "MODELS scale.mlir", models)
    edit(project / "main.c", "scale_call", "scale_two_call")
    configure(project)
    assert build_and_run(project) == "10 40 90\n"


@pytest.mark.parametrize("kind", ["", "STATIC"])
def test_a_c_project_finds_its_kernel_and_follows_its_rules(project, relu_kernels, kind):
    (project / "relu.mlir").write_text(composite("%y = stablehlo.negate %x : T", "3xf32"))
    (project / "rules.mlir").write_text(
        """module attributes {transform.with_named_sequence} {
          transform.named_sequence @__transform_main(%root: !transform.any_op) { transform.yield }
        }"""
    )
    options = f"{kind} OPTIONS --rules rules.mlir --kernel=my.op={relu_kernels}:relu"
    edit(project / "CMakeLists.txt", "scale.mlir", f"one=scale.mlir two=relu.mlir {options}")
    edit(project / "main.c", "scale_call", "scale_one_call")
    configure(project)
    assert build_and_run(project) == "10 40 90\n"
    edit(project / "rules.mlir", "%root", "%program")
    assert "Compiling the model" in run("cmake", "--build", project / "build")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("scale.mlir", "unknown arguments: scale.mlir"),
        ("STATIC", "expected MODELS"),
        ("MODELS scale.mlir BIND", "no value after BIND"),
    ],
)
def test_a_wrong_call_of_add_model_is_named(project, arguments, message):
    edit(project / "CMakeLists.txt", "MODELS scale.mlir", arguments)
    with pytest.raises(AssertionError, match=message):
        configure(project)


def test_a_plugin_is_warned_of_another_compiler(tmp_path):
    options = [f"-DCMAKE_PREFIX_PATH={ROOT / 'build'}", "-DCMAKE_CXX_COMPILER=g++"]
    assert "hasTrait" in run("cmake", "-S", ROOT / "examples/plugin", "-B", tmp_path, *options)


def test_all_missing_packages_are_named_before_anything_is_compiled(tmp_path):
    # Every search is confined to an empty folder.
    modes = [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("PROGRAM", "INCLUDE")]
    tools = [
        f"-DPython_EXECUTABLE={sys.executable}",
        f"-DCMAKE_MAKE_PROGRAM={shutil.which('make')}",
    ]
    (tmp_path / "empty").mkdir()
    options = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path / 'empty'}", *modes, *tools]
    done = subprocess.run(
        ["cmake", "-S", ROOT, "-B", tmp_path, *options], capture_output=True, text=True
    )
    assert done.returncode != 0 and done.stderr.count("CMake Error") == 1
    assert "compiler identification" not in done.stdout
    named = set(re.search("apt-get install (.*)", done.stderr)[1].split())
    assert {"clang-22", "libmlir-22-dev", "libzip-dev", "python3-dev"} <= named
    assert named <= set((ROOT / "packages.txt").read_text().split()) - {"libgtest-dev", "ccache"}
    page = (ROOT / "docs/start/install.md").read_text().replace("\\\n", "")
    assert named <= set(re.search("apt-get install (.*)", page)[1].split())
