import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tenon

X = np.arange(4, dtype=np.float32)


def test_pytrees_and_keywords():
    @tenon.jit
    def f(layer, x, *, unused, shift):
        return {"y": layer["w"] * x + shift, "rest": (None, [x.sum()])}

    result = f({"w": X}, jnp.asarray(X), unused=X, shift=1.0)
    assert result["y"].tolist() == [1, 2, 5, 10]
    assert result["rest"] == (None, [6])
    assert f.__name__ == "f"


def test_compiles_once_for_each_signature(monkeypatch):
    compiles = []
    options = tenon._options.Options
    compile = options.compile
    monkeypatch.setattr(options, "compile", lambda o, s: compiles.append(s) or compile(o, s))
    f = tenon.jit(lambda x: x + x)
    for x in X, X + 1, X[:2], X.astype(np.int32), X[2:]:
        np.testing.assert_array_equal(f(x), x + x, strict=True)
    assert len(compiles) == 3


def test_types_follow_jax():
    def scale(x, factor):
        return x * factor

    f, half = tenon.jit(scale), X.astype(np.float16)
    for x64 in False, True:
        with jax.enable_x64(x64):
            for arguments in (X.astype(float), 2), (half, 2.0), (half, np.float32(2)):
                expected = np.asarray(jax.jit(scale)(*arguments))
                np.testing.assert_array_equal(f(*arguments), expected, strict=True)


def test_random_keys():
    key = jax.random.key(7)
    keys = tenon.jit(jax.random.split)(key)
    assert keys.dtype == key.dtype
    assert (keys == jax.random.split(key)).all()


def test_refusals():
    f = tenon.jit(jnp.sin)
    with pytest.raises(tenon.Error, match="type str is not an array"):
        f("text")
    with pytest.raises(tenon.Error, match="cannot be traced"):
        jax.grad(f)(1.0)


@pytest.mark.parametrize(
    "setting, function",
    [
        (
            lambda: jax.threefry_partitionable(False),
            lambda x: jax.random.bits(jax.random.key(0), (4,)),
        ),
        (
            lambda: jax.default_matmul_precision("BF16_BF16_F32"),
            lambda x: (x + 2**-12) @ jnp.eye(4),
        ),
    ],
)
def test_it_follows_jaxs_settings(setting, function):
    f = tenon.jit(function)
    before = f(X)
    with setting():
        during = f(X)
        np.testing.assert_array_equal(during, tenon.jit(lambda x: function(x))(X))
    assert during.tolist() != before.tolist() == f(X).tolist()


def test_it_follows_jaxs_checks():
    f = tenon.jit(lambda x: jnp.log(x[None] + x - 1))
    f(X)
    with jax.numpy_rank_promotion("raise"), pytest.raises(ValueError, match="rank_promotion"):
        f(X)
    with jax.debug_nans(True), pytest.raises(FloatingPointError, match="nan"):
        f(X)
    with jax.debug_infs(True), pytest.raises(FloatingPointError, match="inf"):
        f(X + 0.5)


def test_it_traces_again_once_jaxs_caches_are_cleared():
    scale = 2
    f = tenon.jit(lambda x: x * scale)
    assert f(X)[1] == 2
    scale = 3
    jax.clear_caches()
    assert f(X)[1] == 3


def test_an_unknown_option_is_refused():
    with pytest.raises(TypeError, match="jit.. got an unexpected keyword argument 'bind'"):
        tenon.jit(jnp.sin, bind={})
