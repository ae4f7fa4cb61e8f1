"""JAX chooses its platforms once, so these tests have a process of their own, in which Tenon is the
default and XLA's CPU backend the reference."""

import os
import subprocess
from pathlib import Path

os.environ["JAX_PLATFORMS"] = "tenon,cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "4"
os.environ.setdefault("TENON_VERIFY_EACH", "1")
os.environ["TENON_CACHE_SIZE"] = "0"

import jax  # noqa: E402
import pytest  # noqa: E402

import tenon  # noqa: E402


@pytest.fixture(autouse=True, scope="session")
def tenon_is_the_default():
    assert jax.devices()[0].device_kind == "tenon", "run tests/pjrt apart from the other tests"


@pytest.fixture
def configure():
    yield tenon.configure_jax
    tenon.configure_jax()


@pytest.fixture(scope="session")
def kernels(tmp_path_factory):
    library = tmp_path_factory.mktemp("kernels") / "librelu.so"
    source, include = (
        Path(__file__).parents[1] / "support/relu_kernels.c",
        f"-I{jax.ffi.include_dir()}",
    )
    subprocess.run(["clang-22", "-shared", "-fPIC", include, source, "-o", library], check=True)
    return library
