"""A JAX outside the range that is tested, and the one file that knows JAX's private names."""

import re

import jax
import numpy as np
import pytest

import tenon
from tests.support.backend import run_script
from tests.support.paths import ROOT

X = np.ones(2, np.float32)


def test_an_older_jax_is_refused(monkeypatch):
    lowered = jax.jit(abs).lower(X)
    monkeypatch.setattr(jax, "__version__", "0.9.12")
    for use in lambda: tenon.jit(abs), lambda: tenon.compile(lowered), tenon.configure_jax:
        with pytest.raises(tenon.Error, match=r"needs JAX 0\.10\.2 or later, and this is 0\.9\.12"):
            use()


def test_a_newer_jax_is_accepted_until_it_lacks_something(monkeypatch):
    monkeypatch.setattr(jax, "__version__", "1.0.0.dev20300101")
    assert tenon.jit(lambda x: -x)(X).tolist() == [-1, -1]
    monkeypatch.delattr("jax.interpreters.mlir.LoweringParameters")
    with pytest.raises(tenon.Error, match=r"LoweringParameters.*tested with JAX 0\.10\.2 to 0\."):
        tenon.jit(lambda x: -x)(X)
    assert tenon.compile(jax.jit(lambda x: -x).lower(X))(X).tolist() == [-1, -1]


@pytest.mark.parametrize(
    "change, message",
    [
        ("jax.__version__ = '0.9.0'", "needs JAX 0.10.2 or later"),
        ("import jaxlib.lapack; del jaxlib.lapack.registrations", "tested with JAX 0.10.2 to"),
    ],
)
def test_the_backend_says_so_when_it_is_asked_for(change, message):
    script = f"""
        import jax, pytest
        {change}
        with pytest.raises(RuntimeError, match="{message}"):
            jax.devices()
    """
    run_script(script, JAX_PLATFORMS="tenon")


def test_jax_is_not_troubled_when_the_backend_is_not_asked_for():
    script = """
        import jax, jax.extend.backend
        del jax.extend.backend.register_backend_factory
        print(jax.devices()[0].device_kind)
    """
    assert run_script(script, JAX_PLATFORMS="cpu") == "cpu\n"


def test_one_file_has_the_private_names():
    private = re.compile(r"jax\._src|jax\.interpreters|(from|import) jaxlib|\._lowering\b")
    files = [file.name for file in ROOT.glob("python/*/*.py") if private.search(file.read_text())]
    assert files == ["_jax_private.py"]
