import functools

import pytest

import tenon


def compile_for(cpu, monkeypatch):
    for name in "jit", "compile":
        monkeypatch.setattr(tenon, name, functools.partial(getattr(tenon, name), cpu=cpu))


@pytest.fixture
def old_cpu(monkeypatch):
    """No kernel of plugins/Dense is built for it, so it gets generated code and LAPACK."""
    compile_for("x86-64", monkeypatch)


@pytest.fixture(params=["native", "x86-64"])
def either_cpu(request, monkeypatch):
    compile_for(request.param, monkeypatch)
