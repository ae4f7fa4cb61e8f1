"""The arrays that a function closes over are constants, though JAX may lower them as arguments."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tenon
from tests.support.backend import run_script

W = np.arange(1024, dtype=np.float32).reshape(32, 32)
X = np.ones((2, 32), np.float32)


@jax.jit
def layer(x):
    return x @ W


def dense(unused, x):
    return layer(x) + jnp.asarray(W.T)[0]


EXPECTED = (X @ W + W.T[0]).tolist()


def test_every_function_takes_the_lowered_form(tmp_path):
    lowered = jax.jit(dense).lower(X[0], X)
    text = lowered.as_text()
    tenon.build(lowered, tmp_path / "dense.so")
    for program in (
        tenon.jit(dense),
        tenon.compile(lowered),
        tenon.compile(tenon.parse(lowered)),
        tenon.compile(jax.export.export(jax.jit(dense))(X[0], X)),
        tenon.load(tmp_path / "dense.so"),
    ):
        assert program(X[0], X).tolist() == EXPECTED
    assert "main(tensor<32xf32>, tensor<2x32xf32>)" in tenon.inspect(lowered)
    assert tenon.verify(lowered, X[0], X).passed and tenon.profile(lowered, X[0], X).calls
    assert lowered.as_text() == text


def test_the_arguments_keep_their_names_and_donations():
    def step(unused, state, bias):
        jax.debug.callback(seen.append, state[0, 0], ordered=True)
        return state + W + bias

    seen, state = [], np.ones_like(W)
    lowered = jax.jit(step, donate_argnums=1).lower(X, state, X[0])
    assert tenon.compile(lowered, bind={"bias": X[0]})(X, state) is state
    assert state.tolist() == (W + 2).tolist() and seen == [1]


def test_what_follows_from_them_is_computed_while_compiling(tmp_path):
    w = np.arange(2**17, dtype=np.float32)
    tenon.compile(jax.jit(lambda x: x * jnp.sqrt(w)).lower(w)).save(tmp_path / "root.so")
    library = (tmp_path / "root.so").read_bytes()
    is_root_stored, is_w_stored = np.sqrt(w).tobytes() in library, w.tobytes() in library
    assert is_root_stored and not is_w_stored


@pytest.mark.parametrize(
    "make",
    [
        lambda: W.astype(np.float64),
        lambda: W.T,
        lambda: np.broadcast_to(W[0], W.shape),
        lambda: np.tile(W, 2) % 3 == 0,
        lambda: (np.tile(W, 4) % 7).astype(jnp.int4),
        lambda: jnp.asarray(W, jnp.bfloat16),
        lambda: jax.random.split(jax.random.key(0), 512),
    ],
)
def test_constants_of_every_kind(make):
    constant = make()

    def function(index):
        row = jnp.asarray(constant)[index]
        return jax.random.key_data(row) if row.ndim == 0 else row

    jitted, index = jax.jit(function), np.int32(5)
    found = tenon.compile(jitted.lower(index))(index)
    np.testing.assert_array_equal(found, np.asarray(jitted(index)), strict=True)


def test_a_constant_on_several_devices():
    mesh = jax.make_mesh((2,), ("x",), (jax.sharding.AxisType.Auto,))
    w = jax.device_put(W, jax.NamedSharding(mesh, jax.P("x")))
    double = jax.shard_map(lambda a: 2 * a, mesh=mesh, in_specs=jax.P("x"), out_specs=jax.P("x"))
    found = tenon.compile(jax.jit(lambda x: x @ double(w)).lower(X))(X)
    assert found.tolist() == (2 * X @ W).tolist()


def test_a_handler_sees_none_and_may_have_its_own():
    @functools.partial(jax.lax.composite, name="my.layer")
    def named(x):
        return layer(x)

    registry = tenon.Registry()
    registry.composite("my.layer")(lambda op: lambda x: x @ W.T)
    assert tenon.jit(named, registry=registry)(X).tolist() == (X @ W.T).tolist()


def test_they_stay_out_of_the_cache(tmp_path):
    script = """
        import os, jax, numpy as np, tenon
        w = np.arange(1024, dtype=np.float32)
        tenon.jit(lambda x: x * w)(w)
        tenon.compile(jax.jit(lambda x: x - w).lower(w))
        print(len(os.listdir(os.environ["TENON_CACHE_DIR"])))
        tenon.jit(lambda x, w: x * w)(w, w)
    """
    tmp_path.chmod(0o700)
    assert run_script(script, TENON_CACHE_DIR=tmp_path, TENON_CACHE_SIZE="10M") == "0\n"
    assert list(tmp_path.iterdir())


def test_a_reference_is_refused():
    total = jax.new_ref(X)

    def add(x, ref=total):
        ref[...] += x

    for arguments in (X,), (X, total):
        with pytest.raises(tenon.Error, match=r"closes over a jax\.Ref"):
            tenon.compile(jax.jit(add).lower(*arguments))
    with pytest.raises(tenon.Error, match=r"closes over a jax\.Ref"):
        tenon.jit(add)(X)


def test_subclasses_of_jaxs_programs_are_read():
    x, jitted = np.ones(3, np.float32), jax.jit(lambda x: x + 1)
    for program in jitted.lower(x), jax.export.export(jitted)(x):
        subclass = type("Mine", (type(program),), {"__slots__": (), "__module__": __name__})
        object.__setattr__(program, "__class__", subclass)
        assert tenon.compile(program)(x).tolist() == [2, 2, 2]
