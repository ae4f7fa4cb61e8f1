"""Several devices: the values and shardings of XLA's CPU backend, and no needless copies."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.errors import JaxRuntimeError
from jax.experimental import io_callback
from jax.sharding import AxisType, Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from tests.support.backend import aligned

X = np.arange(64, dtype=np.float32).reshape(8, 8)
SPECS = [P(), P("x"), P(None, "y"), P("y", "x"), P(("x", "y")), P(None, ("y", "x"))]


def make_mesh(platform="tenon", order=(0, 1, 2, 3), kind=AxisType.Auto):
    devices = np.array(jax.devices(platform))[list(order)]
    return Mesh(devices.reshape(-1, 2), ("x", "y"), axis_types=(kind, kind))


def put(array, mesh, spec):
    return jax.device_put(array, NamedSharding(mesh, spec))


def agree(program, **mesh):
    """`program` takes a mesh. Each device must get the shard that it does on XLA."""
    found, expected = (program(make_mesh(platform, **mesh)) for platform in ("tenon", "cpu"))
    for ours, theirs in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        for our, their in zip(ours.addressable_shards, theirs.addressable_shards, strict=True):
            assert (our.device.device_kind, their.device.device_kind) == ("tenon", "cpu")
            assert (our.device.id, our.index) == (their.device.id, their.index)
            np.testing.assert_allclose(our.data, their.data, rtol=1e-5, atol=1e-6)


def test_each_device_runs_programs_of_its_own():
    for device in jax.devices():
        y = jax.device_put(X, device) * 2
        assert y.device == device and np.array_equal(y, X * 2)


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 0, 3, 1), (3, 1)], ids=str)
def test_from_every_sharding_to_every_other(order):
    def program(mesh):
        shardings = [NamedSharding(mesh, spec) for spec in SPECS]
        step = jax.jit(lambda xs: [x.T + 1 for x in xs], out_shardings=shardings[::-1])
        return step(step([jax.device_put(X, sharding) for sharding in shardings]))

    agree(program, order=order)


def test_moving_an_array_to_the_same_devices_in_another_order():
    other = make_mesh(order=(3, 1, 0, 2))
    y = put(put(X, make_mesh(), P("x", "y")) + 1, other, P("y", "x"))
    assert all(np.array_equal(shard.data, X[shard.index] + 1) for shard in y.addressable_shards)


def test_results_inherit_shardings():
    def program(mesh):
        @jax.jit
        def function(x, y, plain):
            looped = jax.lax.fori_loop(0, 3, lambda i, x: x * 2, x)
            fixed = jax.lax.with_sharding_constraint(X + plain, NamedSharding(mesh, P("y")))
            return jnp.tanh(x) + plain, y, x.sum(), looped, fixed * 2, jnp.where(y > 3, y, 0)

        return function(put(X, mesh, P("x")), put(X, mesh, P(None, "y")), np.float32(2))

    agree(program)


def test_shardings_follow_dimensions():
    def program(mesh):
        @jax.jit
        def function(rows, columns):
            batch = rows.reshape(8, 2, 4)
            return (
                rows @ columns,
                rows + columns,
                columns.T,
                rows.sum(1),
                columns.max(0)[None, :, None] + jnp.zeros((3, 1, 2)),
                jnp.einsum("bij,bkj->bik", batch, batch),
                rows[:, :3],
            )

        return function(put(X, mesh, P("x")), put(X, mesh, P(None, "y")))

    agree(program)


def test_explicit_axes():
    def program(mesh):
        with jax.set_mesh(mesh):
            x, w = put(X, mesh, P("x")), put(X, mesh, P(None, "y"))
            return x @ w, x.sum(1), jnp.ones((4, 3), out_sharding=P("x"))

    agree(program, kind=AxisType.Explicit)


def test_random_keys():
    def program(mesh):
        keys = put(jax.random.split(jax.random.key(0), 4), mesh, P(("x", "y")))
        draw = jax.shard_map(
            lambda keys: jax.random.uniform(keys[0], (3,)),
            mesh=mesh,
            in_specs=P(("x", "y")),
            out_specs=P(("x", "y")),
        )
        return jax.jit(draw)(keys)

    agree(program)


@pytest.mark.parametrize("wrap", [jax.jit, lambda function: function], ids=["jit", "eager"])
def test_shard_map(wrap):
    def body(x):
        neighbour = jax.lax.ppermute(x, "x", [(0, 1), (1, 0)])
        return x + neighbour * jax.lax.axis_index("y"), jax.lax.psum(x, "x")

    def program(mesh):
        specs = {"in_specs": P("x", "y"), "out_specs": (P("x", "y"), P(None, "y"))}
        return wrap(jax.shard_map(body, mesh=mesh, **specs))(X)

    agree(program, order=(1, 3, 0, 2))


def test_training_in_parallel():
    def program(mesh):
        @jax.shard_map(mesh=mesh, in_specs=(P(), P(("x", "y"))), out_specs=P())
        def loss(w, x):
            return jax.lax.pmean(jnp.mean(jnp.tanh(x @ w) ** 2), ("x", "y"))

        step = jax.jit(lambda w, x: w - jax.grad(loss)(w, x), donate_argnums=0)
        w = put(np.sin(X), mesh, P())
        for _ in range(3):
            w = step(w, put(X / 64, mesh, P(("x", "y"))))
        return w

    agree(program)


def test_pmap():
    def program(mesh):
        share = jax.pmap(lambda x: x / jax.lax.psum(x, "i"), "i", devices=list(mesh.devices.flat))
        return share(share(X.reshape(4, 16) + 1))

    agree(program)


def test_callbacks_run_for_each_device_in_a_region_and_once_outside():
    mesh, seen = make_mesh(), []

    @jax.jit
    def function(x):
        @jax.shard_map(mesh=mesh, in_specs=P(("x", "y")), out_specs=P(("x", "y")))
        def body(x):
            jax.debug.callback(lambda x: seen.append(int(x[0, 0])), x)
            return x + 1

        io_callback(lambda total: seen.append(int(total)), None, body(x).sum(), ordered=True)

    function(put(X, mesh, P(("x", "y"))))
    function(put(X, mesh, P(("x", "y"))))
    jax.effects_barrier()
    assert sorted(seen) == sorted([0, 16, 32, 48, X.sum() + 64] * 2)


def accumulate_on_the_host(x):
    def body(x):
        return jax.pure_callback(jnp.cumsum, jax.ShapeDtypeStruct((32,), x.dtype), x)

    return jax.shard_map(body, in_specs=P("x"), out_specs=P("x"))(x)


def test_a_callback_computes_outside_the_callers_mesh():
    def program(mesh):
        with jax.set_mesh(mesh):
            y = jax.jit(accumulate_on_the_host)(put(X, mesh, P("x")))
            assert jax.sharding.get_mesh() == mesh
            return y

    agree(program, kind=AxisType.Explicit)


def test_an_eager_shard_map_may_call_back_but_take_no_results():
    mesh, seen = make_mesh(kind=AxisType.Explicit), []

    @jax.shard_map(in_specs=P("x"), out_specs=P("x"))
    def note(x):
        jax.debug.callback(lambda x: seen.append(int(np.asarray(x)[0, 0]) + 1), x)
        return x

    with jax.set_mesh(mesh):
        x = note(put(X, mesh, P("x")))
        assert set(seen) == {1, 33}
        with pytest.raises(JaxRuntimeError, match="apply jax.jit to the shard_map"):
            accumulate_on_the_host(x)


def count_spread(array):
    """The bytes between the first shard and the last."""
    addresses = [shard.data.unsafe_buffer_pointer() for shard in array.addressable_shards]
    return max(addresses) - min(addresses)


def test_shards_are_windows_into_one_block():
    mesh, double = make_mesh(), jax.jit(lambda x: x * 2)
    rows = put(aligned(X, offset=4), mesh, P(("x", "y")))
    assert count_spread(double(rows)) == X.nbytes * 3 // 4
    assert count_spread(rows) == X.nbytes * 3 // 4
    assert count_spread(double(put(X, mesh, P()))) == 0

    host = aligned(X)
    rows = put(host, mesh, P(("x", "y")))
    double(rows)
    assert rows.addressable_data(0).unsafe_buffer_pointer() == host.ctypes.data


@pytest.mark.parametrize("spec", [P(("x", "y")), P("y", "x"), P(None, ("y", "x"))], ids=str)
def test_a_sharded_array_is_donated_in_place(spec):
    mesh, rows = make_mesh(), P(("x", "y"))

    def step(x, spec):
        sharding = NamedSharding(mesh, spec)
        return jax.jit(lambda x: x + 1, donate_argnums=0, out_shardings=sharding)(x)

    # Only a shard of whole rows can give its address without being copied.
    x = put(X, mesh, rows) + 0
    before = x.addressable_data(0).unsafe_buffer_pointer()
    y = step(step(step(x, spec), spec), rows)
    assert x.is_deleted() and np.array_equal(y, X + 3)
    assert y.addressable_data(0).unsafe_buffer_pointer() == before


def test_a_shard_that_numpy_reads_survives_donation():
    x = put(X, make_mesh(), P("x")) + 0
    view = np.asarray(x.addressable_data(2))
    y = jax.jit(lambda x: x + 1, donate_argnums=0)(x)
    assert np.array_equal(view, X[4:]) and np.array_equal(y, X + 1)


HAS_STACKED_TERMS = jax.__version_info__ >= (0, 12)


@pytest.mark.skipif(not HAS_STACKED_TERMS, reason="this JAX leaves unreduced axes to XLA")
def test_each_device_has_its_term_of_an_unreduced_result():
    mesh = make_mesh(kind=AxisType.Explicit)
    x, w = put(X, mesh, P(None, "x")), put(X, mesh, P("x"))
    with jax.set_mesh(mesh):
        terms = jnp.dot(x, w, out_sharding=P(unreduced={"x"}))
        assert np.array_equal(jax.reshard(terms, P()), X @ X)
    for term, left, right in zip(*(a.addressable_shards for a in (terms, x, w)), strict=True):
        assert np.array_equal(np.squeeze(term.data), np.matmul(left.data, right.data))


@pytest.mark.skipif(HAS_STACKED_TERMS, reason="this JAX lowers unreduced axes to plain ones")
def test_an_unreduced_result_is_refused():
    mesh = make_mesh(kind=AxisType.Explicit)
    x, w = put(X, mesh, P(None, "x")), put(X, mesh, P("x"))
    with jax.set_mesh(mesh), pytest.raises(JaxRuntimeError, match="unreduced axes"):
        jnp.dot(x, w, out_sharding=P(unreduced={"x"}))


@pytest.mark.parametrize("wrap", [jax.jit, lambda function: function], ids=["jit", "eager"])
def test_replicas_that_differ_keep_their_values_and_go_into_no_sharded_program(wrap):
    def keep(mesh, x=X):
        specs = {"in_specs": P("x", "y"), "out_specs": (P("x"), P(), P(None, "y"))}
        return wrap(
            jax.shard_map(lambda x: (2 * x, x.sum(), -x), mesh=mesh, check_vma=False, **specs)
        )(x)

    agree(keep)
    agree(keep, order=(2, 0, 3, 1))
    assert keep(make_mesh(), np.ones_like(X))[0].sum() == 64
    for read in (np.asarray, jax.block_until_ready, lambda y: float(y.sum())) * 2:
        with pytest.raises(JaxRuntimeError, match="are replicas, but their values differ"):
            read(keep(make_mesh())[0] + 1)


@pytest.mark.parametrize("donated", [(), 0])
def test_a_replicated_program_runs_on_each_devices_own_replicas(donated):
    def step(mesh):
        y = jax.shard_map(
            jnp.negative, mesh=mesh, in_specs=P("x", "y"), out_specs=P(), check_vma=False
        )(X)
        return jax.jit(lambda y, z: (y + z, y.sum()), donate_argnums=donated)(y, np.float32(1))

    agree(step)
    agree(step, order=(2, 0, 3, 1))
    y = jax.pmap(lambda x: 2 * x, out_axes=None)(np.float32([1, 2])) + 1
    assert y == 3 and [shard.data.item() for shard in y.addressable_shards] == [3, 5]


def test_a_sharded_argument_whose_replicas_differ_is_refused():
    sharding, double = NamedSharding(make_mesh(), P(None, "x")), jax.jit(lambda x: 2 * x)

    def make(last):
        places = sharding.devices_indices_map(X.shape).items()
        shards = [jax.device_put(X[index] + last * (d.id == 3), d) for d, index in places]
        return jax.make_array_from_single_device_arrays(X.shape, sharding, shards)

    assert np.array_equal(double(make(0)), 2 * X)
    with pytest.raises(JaxRuntimeError, match="argument 0: .* values differ.* out_axes=None"):
        double(make(1)).block_until_ready()


def test_a_callback_on_shards_never_gets_the_whole_array():
    note = jax.jit(lambda x: jax.debug.callback(print, x, partitioned=True))
    with pytest.raises(JaxRuntimeError, match="partitioned=True is not supported outside"):
        note(put(X, make_mesh(), P("x")))
