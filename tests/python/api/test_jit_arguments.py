"""Static and donated arguments of `tenon.jit`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tenon

X = np.arange(4, dtype=np.float32)


def repeat(x, count=2, /, scale=1, *, mode="tile"):
    return (jnp.tile if mode == "tile" else jnp.repeat)(x, count) * scale


def pad(x, before, after=0):
    return jnp.pad(x, (before, after))


def pick(x, *rest):
    return x[: rest[-1]] + sum(rest[:-1])


@pytest.mark.parametrize(
    "function, options, args, kwargs",
    [
        (pad, {"static_argnums": 1}, (X, 1), {}),
        (pad, {"static_argnums": np.int32(1)}, (), {"before": 1, "x": X}),
        (pad, {"static_argnums": [1, 2]}, (X, 1), {"after": 2}),
        (pad, {"static_argnums": (-1, -2)}, (X, 1, 2), {}),
        (pad, {"static_argnames": "before"}, (X, 1), {}),
        (pad, {"static_argnames": {"after", "before"}}, (X,), {"after": 1, "before": 3}),
        (repeat, {"static_argnums": 1, "static_argnames": "mode"}, (X, 3, 2.0), {"mode": "each"}),
        (repeat, {"static_argnames": "mode"}, (X,), {"scale": X[1:2], "mode": "each"}),
        (pick, {"static_argnums": -1}, (X, 5.0, 2), {}),
    ],
)
def test_static_arguments_are_those_of_jax(function, options, args, kwargs):
    expected = np.asarray(jax.jit(function, **options)(*args, **kwargs))
    found = tenon.jit(function, **options)(*args, **kwargs)
    np.testing.assert_array_equal(found, expected, strict=True)


def test_each_static_value_is_compiled_once():
    traces = []

    @tenon.jit(static_argnames=["factor", "label"], optimize=False)
    def scale(x, factor, label=None):
        traces.append(factor)
        return x * factor

    ones = np.ones(2, bool)
    for _ in range(2):
        found = [scale(ones, factor) for factor in (1, 1.0, True, 2)]
        assert [x.dtype for x in found] == [np.int32, np.float32, bool, np.int32]
        assert [x[0] for x in found] == [1, 1, 1, 2]
    assert len(traces) == 4 and scale.__name__ == "scale"
    assert scale(ones, factor=3, label="a")[0] == 3 and scale(ones, label="a", factor=4)[0] == 4


def test_mistakes_are_refused():
    with pytest.raises(tenon.Error, match="static argument 1, of type list, must be hashable"):
        tenon.jit(pad, static_argnums=1)(X, [1])
    with pytest.raises(ValueError, match="static_argnums"):
        tenon.jit(pad, static_argnums=3)
    with pytest.raises(ValueError, match="static_argnames"):
        tenon.jit(pad, static_argnames="befor")
    with pytest.raises(ValueError, match="static_argnames and donate_argnames"):
        tenon.jit(pad, static_argnums=1, donate_argnames="before")
    with pytest.raises(TypeError, match="'static_argnum'"):
        tenon.jit(static_argnum=1)
    with pytest.raises(TypeError, match="'static_argnums'"):
        tenon.compile(jax.jit(jnp.sin).lower(X), static_argnums=0)


def update(step, unused, state, rate):
    return {"w": state["w"] + step * rate * np.ones(1024, np.float32)}


@pytest.mark.parametrize("donation", [{"donate_argnums": 2}, {"donate_argnames": "state"}])
def test_a_donated_array_is_updated_in_place(donation):
    f = tenon.jit(update, static_argnums=0, **donation)
    w, rate = np.zeros(1024, np.float32), np.ones(1024, np.float32)
    state = f(2, X, {"w": w}, rate)
    address = state["w"].ctypes.data
    state = f(3, X, rate=rate, state=state)
    state = f(3, X, state, rate)
    assert state["w"].ctypes.data == address
    assert set(state["w"]) == {8} and set(w) == {0} and set(rate) == {1}


@pytest.mark.parametrize("size", [256, 1 << 16])
def test_only_results_are_updated_in_place(size):
    step, own = tenon.jit(lambda x: x + 1, donate_argnums=0), np.zeros(size, np.float32)
    first, state = step(own), step(own)
    address = state.ctypes.data
    state = step(state)
    assert state.ctypes.data == address
    state = step(x=state)
    assert state.ctypes.data == address
    assert (set(own), set(first), set(state)) == ({0}, {1}, {3})


@pytest.mark.parametrize("size", [256, 1 << 16])
@pytest.mark.parametrize(
    "share", [lambda x: x, lambda x: x[1:], memoryview, np.from_dlpack, jax.device_put, jnp.asarray]
)
def test_a_result_that_is_shared_is_left_alone(share, size):
    step = tenon.jit(lambda x: jax.tree.map(lambda y: y + 1, x), donate_argnums=0)
    state, tree = step(np.zeros(size, np.float32)), step([np.zeros(size, np.float32)])
    aliases = share(state), share(tree[0])
    state, tree = step(state), step(tree)
    assert set(state) == set(tree[0]) == {2}
    assert [set(np.asarray(alias)) for alias in aliases] == [{1}, {1}]


def test_other_donated_arrays_are_left_alone():
    f = tenon.jit(lambda x, y: x + y, donate_argnums=0)
    frozen, shared = X.copy(), X.copy()
    frozen.flags.writeable = False
    for x in jnp.asarray(X), frozen, shared[:], X.astype(np.float64):
        assert f(x, X).tolist() == (2 * X).tolist() and x.tolist() == X.tolist()
    assert f(shared, shared).tolist() == (2 * X).tolist() and shared.tolist() == X.tolist()


@pytest.mark.parametrize("share", [lambda x: x[1:], jax.device_put])
def test_an_unnamed_result_that_is_shared_is_left_alone(share):
    step = tenon.jit(lambda x: x + 1, donate_argnums=0)
    results = [step(np.zeros(1 << 16, np.float32))]
    alias = share(results[0])
    assert step(results.pop())[0] == 2 and alias[0] == 1
