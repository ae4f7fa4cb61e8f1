"""Manual regions as JAX writes them, against JAX's results on as many devices."""

import re
import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import io_callback
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

import tenon
from tests.support.programs import for_every_size

X = np.random.default_rng(0).standard_normal((8, 12), np.float32)
RING = [(i, (i + 1) % 4) for i in range(4)]


def line():
    return Mesh(jax.devices()[:4], ("x",))


def square():
    return Mesh(np.reshape(jax.devices()[:4], (2, 2)), ("x", "y"))


def on(mesh, body, inputs, outputs, **options):
    return jax.shard_map(body, mesh=mesh(), in_specs=inputs, out_specs=outputs, **options)


def export(function, *arguments):
    return jax.export.export(jax.jit(function))(*arguments)


def check(function, *arguments):
    expected = jax.tree.leaves(jax.jit(function)(*arguments))
    for optimize in True, False:
        found = tenon.compile(export(function, *arguments), optimize=optimize)(*arguments)
        for ours, theirs in zip(jax.tree.leaves(found), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5)


def relax(x):
    def step(x, _):
        return (x + lax.ppermute(x, "x", RING)) / 2, lax.pmax(x.max(), "x")

    return lax.scan(step, x, length=5)


BODIES = {
    "psum": (lambda x: lax.psum(x, "x"), P()),
    "groups": (lambda x: lax.pmin(x, "x", axis_index_groups=[[0, 3], [2, 1]]), P("x")),
    "all_gather": (lambda x: lax.all_gather(x, "x", axis=1) + x[:, None], P("x")),
    "psum_scatter": (lambda x: lax.psum_scatter(x, "x", scatter_dimension=1, tiled=True), P("x")),
    "all_to_all": (lambda x: lax.all_to_all(x, "x", 1, 0, tiled=True), P(None, "x")),
    "ppermute": (lambda x: lax.ppermute(x, "x", RING[:3]), P("x")),
    "axis_index": (lambda x: x * lax.axis_index("x"), P(None, "x")),
    "cond": (lambda x: lax.cond(lax.axis_index("x") % 2 == 0, jnp.sin, jnp.cos, x), P("x")),
    "scan": (relax, (P("x"), P())),
    "lapack": (lambda x: jnp.linalg.cholesky(x @ x.T), P("x")),
}


@pytest.mark.parametrize(("body", "outputs"), BODIES.values(), ids=BODIES)
def test_bodies(body, outputs):
    check(on(line, body, P("x"), outputs, check_vma=False), X)


SPECS = [P("x", "y"), P("y", "x"), P(("y", "x")), P(None, ("x", "y")), P("y"), P()]


@pytest.mark.parametrize(
    ("inputs", "outputs"), list(zip(SPECS, [*SPECS[1:4], *SPECS[:3]], strict=True))
)
def test_two_axes(inputs, outputs):
    def body(x):
        return x + 10 * lax.axis_index("x") + lax.axis_index("y")

    check(on(square, body, inputs, outputs), X)


def test_nested_regions():
    def outer(x):
        inner = jax.shard_map(
            lambda x: lax.ppermute(x, "y", [(0, 1), (1, 0)]),
            in_specs=P(None, "y"),
            out_specs=P(None, "y"),
            axis_names={"y"},
        )
        return inner(x) - lax.psum(x, "x")

    check(on(square, outer, P("x"), P("x"), axis_names={"x"}), X)


def test_gradient():
    def loss(w, x):
        return lax.pmean(jnp.mean(jnp.tanh(x @ w) ** 2), "x")

    check(jax.value_and_grad(on(line, loss, (P(), P("x")), P())), X.T / 3, X)


@pytest.mark.filterwarnings("ignore:.*jitted function")
def test_pmap():
    check(jax.pmap(lambda x: x / lax.psum(abs(x), "i"), "i"), X.reshape(4, 2, 12))


def test_no_operands():
    check(on(line, lambda: lax.axis_index("x")[None] ** 2, (), P("x")))


def test_unreduced_results():
    mesh = jax.make_mesh((4,), ("x",), (jax.sharding.AxisType.Explicit,))

    def f(x):
        terms = jax.shard_map(
            lambda x: lax.pcast(x.sum(0), "x", to="unreduced"), out_specs=P(None, unreduced={"x"})
        )(jax.reshard(x, P("x")))
        return jax.reshard(terms, P())

    with jax.set_mesh(mesh):
        exported = export(f, X)
    np.testing.assert_allclose(tenon.compile(exported)(X), X.sum(0), atol=1e-5)


def test_symbolic_shapes():
    f = on(line, lambda x: lax.all_gather(x, "x", tiled=True).mean(0) + x, P("x"), P("x"))
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("4*b, 12"), np.float32)
    exported = export(f, shape)
    model = tenon.compile(exported)
    for x in X, X[:4]:
        np.testing.assert_allclose(model(x), f(x), atol=1e-5)
    with pytest.raises(tenon.Error, match="needs static shapes on several devices"):
        for_every_size(exported)


def test_annotations_alone_run_once():
    def f(x):
        return lax.with_sharding_constraint(x @ x.T, NamedSharding(line(), P("x")))

    check(f, X)
    report = tenon.inspect(export(f, X))
    assert re.search(r"devices +4; code outside shard_map runs replicated", report)
    assert "workspace   0 bytes" in tenon.inspect(
        export(lambda x: lax.with_sharding_constraint(-x, NamedSharding(line(), P("x"))), X)
    )


def count_transfers(function, tmp_path):
    tenon.compile(export(function, X), dump=tmp_path)
    return next(tmp_path.glob("*-simplify.mlir")).read_text().count("channel = ")


def test_shards_pass_straight_between_regions(tmp_path):
    rows, columns = (on(line, jnp.sin, spec, spec) for spec in (P("x"), P(None, "x")))
    assert count_transfers(lambda x: rows(rows(rows(x))), tmp_path) == 1
    assert count_transfers(lambda x: columns(rows(x)), tmp_path) == 2
    check(lambda x: (y := rows(x), columns(rows(y))), X)


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_threads_do_not_change_results(threads):
    x = np.random.default_rng(1).standard_normal((512, 256), np.float32)
    exported = export(on(line, lambda x: lax.psum(jnp.tanh(x.T @ x), "x"), P("x"), P()), x)
    expected = tenon.compile(exported, threads=3)(x)
    np.testing.assert_array_equal(tenon.compile(exported, threads=threads)(x), expected)


def test_callbacks_run_on_the_calling_thread_once_outside_and_for_each_device_inside():
    log = []

    def note(label, x):
        def record(value):
            log.append((label, int(value), threading.current_thread()))
            return value + len(log) * (label == "outside")

        return io_callback(record, jax.ShapeDtypeStruct((), np.int32), x)

    def f(n):
        body = lambda n: note("inside", n + lax.axis_index("x"))[None]  # noqa: E731
        return on(line, body, P(), P("x"), check_vma=False)(note("outside", n))

    np.testing.assert_array_equal(tenon.jit(f)(np.int32(5)), [6, 7, 8, 9])
    calls = [("inside", n) for n in range(6, 10)] + [("outside", 5)]
    assert sorted(log) == [(*call, threading.current_thread()) for call in calls]


def test_a_failure_on_one_device_ends_all():
    def picky(index):
        if index == 2:
            raise ValueError("not two")
        return index

    def body():
        index = lax.axis_index("x")
        return lax.psum(io_callback(picky, jax.ShapeDtypeStruct((), np.int32), index), "x")

    with pytest.raises(ValueError, match="not two"):
        tenon.jit(on(line, body, (), P(), check_vma=False))()


@pytest.mark.parametrize("outputs", [P(), P("x"), P(None, "y")], ids=str)
def test_replicas_that_differ_are_refused(outputs):
    f = tenon.jit(on(square, lambda x: (x[:0], 2 * x), P("x", "y"), outputs, check_vma=False))
    assert (f(np.ones_like(X))[1] == 2).all()
    with pytest.raises(tenon.Error, match="result 1 differs between devices"):
        f(X)


def test_a_callback_on_shards_needs_a_region():
    seen = []

    def note(x):
        jax.debug.callback(lambda x: seen.append(x.shape), x, partitioned=True)
        return x

    tenon.jit(on(line, note, P("x"), P("x")))(X)
    tenon.jit(note)(X)
    assert seen == [(2, 12)] * 4 + [(8, 12)]
    with pytest.raises(tenon.Error, match="partitioned=True is not supported outside shard_map"):
        tenon.jit(lambda x: note(on(line, jnp.sin, P("x"), P("x"))(x)))(X)


def random_region(random):
    """A function from a 12x24 array to another, with random shardings and collectives."""
    specs = [*SPECS[:4], P(("x", "y")), P(None, ("y", "x"))]
    axes = ["x", "y", ("x", "y"), ("y", "x")]

    def pick(options):
        return options[random.integers(len(options))]

    def swap(x, axis):
        size = lax.axis_size(axis)
        # JAX takes the axes of this one only in the mesh's order.
        return lax.ppermute(x, tuple(sorted(axis)), [(i, (i + 1) % size) for i in range(size)])

    def scatter(x, axis):
        piece = lax.psum_scatter(x.ravel(), axis, tiled=True)
        return lax.all_gather(piece / 2, axis, tiled=True).reshape(x.shape) + x

    steps = [
        swap,
        scatter,
        lambda x, axis: x - lax.pmean(x, axis),
        lambda x, axis: jnp.sin(x) * lax.axis_index(axis),
        lambda x, axis: lax.all_to_all(x.ravel(), axis, 0, 0, tiled=True).reshape(x.shape),
        lambda x, axis: lax.fori_loop(0, 3, lambda i, x: swap(x, axis) + i, x),
        lambda x, axis: lax.cond(
            lax.psum(x[0, 0], ("x", "y")) > 0.1, lambda x: swap(x[::-1], axis), jnp.cos, x
        ),
    ]
    chosen = [(pick(steps), pick(axes)) for _ in range(3)]

    def body(x):
        for step, axis in chosen:
            x = step(x, axis)
        return x

    region = on(square, body, pick(specs), pick(specs), check_vma=False)
    return lambda x: region(x).reshape(12, 24)


@pytest.mark.parametrize("seed", range(8))
def test_random_programs(seed):
    random = np.random.default_rng(seed)
    first, second = random_region(random), random_region(random)
    x = random.standard_normal((12, 24), np.float32)
    check(lambda x: lax.fori_loop(0, 2, lambda _, x: second(first(x)) / 2, first(x)), x)


def test_an_abstract_mesh_gives_the_number_of_devices():
    def over(mesh):
        return on(mesh, lambda x: x * lax.axis_index("x") + lax.psum(x, "x"), P("x"), P("x"))

    abstract = over(lambda: line().abstract_mesh)
    for program in tenon.jit(abstract), tenon.compile(export(abstract, X)):
        np.testing.assert_allclose(program(X), jax.jit(over(line))(X), atol=1e-5)
