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
