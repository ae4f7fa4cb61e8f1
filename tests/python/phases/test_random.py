"""`rng_bit_generator` has XLA's bits, and `rng` the specification's distributions."""

import jax
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.one_op import Program, assert_export_agrees

# The counter's lower half is about to wrap around.
STATE = np.array([0x0123456789ABCDEF, 2**64 - 3], np.uint64)


def generate(algorithm, state, *expected):
    attribute = f"{{rng_algorithm = #stablehlo<rng_algorithm {algorithm}>}}"
    return Program().add("stablehlo.rng_bit_generator", [state], *expected, rest=attribute)


@pytest.mark.parametrize("algorithm", list(lax.RandomAlgorithm), ids=lambda a: a.name)
def test_bits_and_state_are_those_of_xla(algorithm):
    draws = [((), "u4"), ((3, 6, 2), "u1"), ((3, 7, 5), "u2"), ((3, 5), "u8"), ((0, 3), "u4")]

    def draw(state):
        return [lax.rng_bit_generator(state, *each, algorithm=algorithm) for each in draws]

    with jax.enable_x64():
        assert_export_agrees(draw, STATE)


def test_philox_carries_into_the_third_word_of_its_state():
    # The first block is among the known answers of the generator's authors.
    ones = np.full(3, 2**64 - 1, np.uint64)
    bits = np.array([0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD], np.uint32)
    after = np.array([2**64 - 1, 0, 0], np.uint64)
    generate("PHILOX", ones, after, bits).check(levels=(False, True))
    generate("PHILOX", ones.view(np.int64), after.view(np.int64), bits.view(np.float32)).check()


def test_a_state_of_another_size_is_refused():
    state = np.zeros(3, np.uint64)
    with pytest.raises(tenon.Error, match="expects a state of 2 64-bit integers, but found"):
        generate("THREE_FRY", state, state, state).run()


@pytest.mark.parametrize("impl", ["rbg", "unsafe_rbg"])
def test_keys_of_jax(impl):
    def draw(seed):
        first, second = jax.random.split(jax.random.key(seed, impl=impl))
        return jax.random.bits(first, (3, 5)), jax.random.uniform(second, (7,))

    assert_export_agrees(draw, np.int32(7))


def test_rng_has_its_distribution():
    def constant(kind):
        return f"{{rng_distribution = #stablehlo<rng_distribution {kind}>}}"

    program, count = Program(), 40_000
    for kind, dtype in [("UNIFORM", "i1"), ("UNIFORM", "f2"), ("UNIFORM", "f8"), ("NORMAL", "f4")]:
        a, b = np.array([-100, 100], dtype)
        program.add("stablehlo.rng", [a, b, [count]], np.empty(count, dtype), rest=constant(kind))
    whole, half, double, normal = (x.astype(float) for x in program.run())
    assert set(whole) == set(range(-100, 100))
    for uniform in (whole, half, double):
        assert -100 <= uniform.min() and uniform.max() < 100
        assert np.abs(np.histogram(uniform, 10, (-100, 100))[0] / count - 0.1).max() < 0.01
    assert abs(np.corrcoef(half, double)[0, 1]) < 0.03
    assert abs(normal.mean() + 100) < 3 and abs(normal.std() - 100) < 2
    assert abs(np.mean(abs(normal + 100) < 100) - 0.6827) < 0.01


def test_rng_draws_anew_on_each_trip_of_nested_loops():
    def draw(limit):
        def row(_):
            return lax.map(lambda _: lax.rng_uniform(np.int32(0), limit, (2,)), np.arange(3))

        return lax.map(row, np.arange(4))

    limit = np.int32(2**31 - 1)
    drawn = tenon.compile(jax.jit(draw).lower(limit), cache=False)(limit)
    assert len(set(drawn.flat)) == 24


@pytest.mark.parametrize("optimize", [True, False])
def test_rng_draws_anew_at_each_call(optimize):
    draw = tenon.jit(lambda limit: lax.rng_uniform(np.int32(0), limit, (8,)), optimize=optimize)
    assert len({int(x) for _ in range(3) for x in draw(np.int32(2**31 - 1))}) == 24


def test_rng_differs_between_programs_and_is_not_verified():
    lowered = jax.jit(lambda limit: lax.rng_uniform(np.int32(0), limit, (8,))).lower(np.int32(0))
    assert (
        len({int(x) for _ in range(2) for x in tenon.compile(lowered)(np.int32(2**31 - 1))}) == 16
    )
    with pytest.raises(tenon.Error, match="nothing could be checked"):
        tenon.verify(lowered)


def test_rng_differs_between_devices_but_not_between_replicas():
    def draw(limit):
        return lax.rng_uniform(np.int32(0), limit, (1, 4))

    def on_devices(limit):
        mesh = jax.sharding.Mesh(jax.devices(), "x")
        specs = {"in_specs": jax.P(), "out_specs": jax.P("x"), "check_vma": False}
        both = jax.shard_map(lambda limit, shared: (draw(limit), shared), mesh=mesh, **specs)
        return both(limit, draw(limit))

    own, shared = tenon.jit(on_devices)(np.int32(2**31 - 1))
    assert (shared == shared[0]).all()
    assert len({*own.flat, *shared.flat}) == 20


def test_the_rounds_of_many_keys_are_one_kernel():
    draw = jax.jit(jax.vmap(lambda key: jax.random.bits(key, (7,))))
    keys = np.arange(2000, dtype=np.uint32).reshape(-1, 2)
    kernels = tenon.inspect(draw.lower(keys)).kernels
    assert sum("1000x7x" in kernel.signature for kernel in kernels) == 1
    np.testing.assert_array_equal(tenon.compile(draw.lower(keys))(keys), draw(keys))
