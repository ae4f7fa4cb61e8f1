"""What XLA's backends refuse, so that a program which runs here also runs there."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

REFUSED = jax.errors.JaxRuntimeError, ValueError


@pytest.mark.parametrize(
    "donated, message",
    [(0, "0 is donated.*argument 1"), (1, "1 is donated.*argument 0"), ((0, 1), "0 is donated")],
)
@pytest.mark.parametrize("device_count", [1, 4])
def test_a_donated_array_may_be_no_other_argument(donated, message, device_count):
    mesh = jax.sharding.Mesh(jax.devices()[:device_count], "d")
    x = jax.device_put(np.arange(8.0), jax.NamedSharding(mesh, jax.P("d")))
    f = jax.jit(lambda a, b: (a + b, a * b), donate_argnums=donated)
    with pytest.raises(jax.errors.JaxRuntimeError, match=message):
        f(x, x)
    assert f(jnp.copy(x), jnp.copy(x))[0].tolist() == list(range(0, 16, 2))
    with pytest.raises(REFUSED, match=message):
        f(x, x)
    assert x.tolist() == list(range(8))


def test_an_array_that_is_not_donated_may_be_several_arguments():
    x, y = jnp.ones(3), jnp.zeros(3)
    assert jax.jit(lambda a, b, c: a + b + c, donate_argnums=2)(x, x, y).tolist() == [2, 2, 2]
    assert y.is_deleted() and not x.is_deleted()


@pytest.mark.parametrize(
    "options, message",
    [
        ({"xla_embed_ir_in_executable": True, "zebra": 1}, "No such compile option: 'zebra'"),
        ({"xla_embed_ir_in_executable": "maybe"}, "'maybe' is not a valid bool value"),
    ],
)
def test_compiler_options_that_xla_does_not_know(options, message):
    with pytest.raises(jax.errors.JaxRuntimeError, match=message):
        jax.jit(lambda x: x + 1, compiler_options=options)(1.0)


def test_compiler_options_that_xla_knows_change_nothing(tmp_path):
    options = {"xla_dump_to": str(tmp_path), "xla_dump_max_hlo_modules": 5}
    y = jax.jit(lambda x: x + 1).lower(1.0).compile(options)(1.0)
    assert (y, y.device.device_kind, list(tmp_path.iterdir())) == (2, "tenon", [])
