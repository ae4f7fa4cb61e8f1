"""Several devices with `jax_use_shardy_partitioner` off."""

import jax
import pytest
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

from tests.pjrt.test_devices import SPECS, X, agree, put


@pytest.fixture(autouse=True)
def gspmd():
    before = jax.config.jax_use_shardy_partitioner
    jax.config.update("jax_use_shardy_partitioner", False)
    yield
    jax.config.update("jax_use_shardy_partitioner", before)


@pytest.mark.parametrize("spec", SPECS)
def test_stated_shardings(spec):
    def program(mesh):
        double = jax.jit(lambda x: 2 * x, out_shardings=NamedSharding(mesh, spec))
        return double(put(X, mesh, P("y", "x")))

    agree(program, order=(2, 0, 3, 1))


@pytest.mark.parametrize("spec", SPECS)
def test_a_result_follows_its_argument(spec):
    agree(lambda mesh: jax.jit(lambda x: -x)(put(X, mesh, spec)))


def test_shard_map():
    def program(mesh):
        total = jax.shard_map(
            lambda x: jax.lax.psum(x, "x")[::-1], mesh=mesh, in_specs=P("y", "x"), out_specs=P("y")
        )
        return jax.jit(total)(put(X, mesh, P("x")))

    agree(program)
