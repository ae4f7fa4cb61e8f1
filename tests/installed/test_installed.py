"""What any installation must do. scripts/check-install.sh runs these in a new environment."""

import importlib.metadata
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import tenon

PACKAGE = Path(tenon.__file__).parent


def run(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "model.mlir"
    path.write_text("""func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %0 = stablehlo.multiply %x, %x : tensor<2xf32>
      return %0 : tensor<2xf32>
    }""")
    return path


def test_the_package_is_the_installed_one_and_has_its_types():
    assert PACKAGE.is_relative_to(sys.prefix)
    assert (PACKAGE / "py.typed").exists() and (PACKAGE / "_native.pyi").exists()


def test_both_commands_work(model):
    assert run("tenon", "run", model, "--input", "2xf32=2,3") == "2xf32=4,9\n"
    assert "stablehlo.multiply" in run("tenon-opt", model)


def test_python_uses_the_cache(model, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for _ in range(2):
        run("python", "-c", f"import tenon; tenon.compile({str(model)!r})")
        assert sum(file.stat().st_size > 1000 for file in tmp_path.glob("cache/tenon/*")) == 1


@pytest.mark.skipif(
    Path(sys.base_prefix, "conda-meta").exists(),
    reason="conda's Python loads its own libstdc++, and the cache keeps such builds apart",
)
def test_python_and_the_command_share_the_cache(model):
    tenon.compile(model)
    assert "(from the cache)" in run("tenon", "bench", model)


def run_jax(**environment):
    script = "import jax; y = jax.numpy.arange(4).sum(); print(y, y.device.device_kind)"
    environment = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], **environment}
    done = subprocess.run(["python", "-c", script], env=environment, capture_output=True, text=True)
    return done.stdout + done.stderr


def test_jax_finds_tenon_and_keeps_its_default():
    (entry,) = importlib.metadata.entry_points(group="jax_plugins", name="tenon")
    assert callable(entry.load().initialize)
    assert run_jax() == "6 cpu\n"


def test_jax_runs_on_tenon():
    assert run_jax(JAX_PLATFORMS="tenon") == "6 tenon\n"


@pytest.mark.parametrize("script", sorted(Path("examples/jax").glob("*.py")), ids=str)
def test_an_example_runs_on_tenon(script):
    assert json.loads(run("env", "JAX_PLATFORMS=tenon", "python", script))


def test_cmake_finds_the_package(tmp_path):
    run("cmake", "-S", "examples/cmake", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={PACKAGE}")
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "app") == "10 40 90\n"
