"""Concatenates, pads and interleaved components: which code they get, and their values."""

import re

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax
from jax.flatten_util import ravel_pytree

import tenon
from tests.generator.guards import guarded
from tests.support.decisions import CPU, array, concatenation, inspect, kernels_of, symbolic
from tests.support.programs import for_every_size

CPUS = ["native", CPU]


def numbers(*shape, dtype=np.float32, seed=0):
    """Small integers, whose sums are exact in any order."""
    values = np.random.default_rng([seed, *shape]).integers(-9, 10, shape)
    return (values + 1j * values[::-1] if dtype == np.complex64 else values).astype(dtype)


def check(function, *arguments, shapes=None, cpu="native"):
    """`function(xp, ...)` gives what it does with NumPy, on one thread and on two, and reads
    nothing before or after its arguments."""
    traced = jax.jit(lambda *xs: tuple(function(jnp, *xs)), keep_unused=True)
    exported = jax.export.export(traced)(*(shapes or arguments))
    for threads in 1, 2:
        run = (for_every_size if shapes else tenon.compile)(exported, cpu=cpu, threads=threads)
        results = run(*(guarded(x, at_end=threads == 1) for x in arguments))
        results = results if isinstance(results, tuple | list) else [results]
        for got, want in zip(results, function(np, *arguments), strict=True):
            np.testing.assert_array_equal(got, want)


def has_whole_vectors(kernels):
    return all(k.vector_width > 1 and not k.lane_loads and not k.lane_stores for k in kernels)


@pytest.mark.parametrize("count", [16, 17, 100])
def test_a_concatenate_of_any_width_is_one_kernel_of_whole_vectors(count):
    kernels = concatenation(count, 1001)
    assert len(kernels) == 1 and has_whole_vectors(kernels)


def test_operands_in_memory_add_no_loops(tmp_path):
    def count_loops(count):
        inputs = [array(300 + n) for n in range(count)]
        exported = jax.export.export(jax.jit(lambda *x: 2 * jnp.concatenate(x)))(*inputs)
        tenon.compile(exported, cpu=CPU, dump=tmp_path / str(count))
        (emitted,) = (tmp_path / str(count)).glob("*emit*")
        return emitted.read_text().count("scf.for")

    assert 0 < count_loops(80) <= count_loops(20) + 1


def test_parts_that_are_joined_and_taken_apart_again_are_never_joined():
    def update(params, steps):
        flat, unravel = ravel_pytree(params)
        return unravel(flat - 2 * ravel_pytree(steps)[0])

    leaves = [array(20, 30), array(30)] * 10
    assert len(kernels_of(update, leaves, leaves)) == 2
    values = [numbers(*leaf.shape, seed=n) for n, leaf in enumerate(leaves * 2)]
    check(
        lambda xp, *x: (
            update(x[:20], x[20:])
            if xp is jnp
            else [p - 2 * s for p, s in zip(x[:20], x[20:], strict=True)]
        ),
        *values,
    )


WHOLE = {
    "a roll by a run-time shift": (jnp.roll, array(4096), array(dtype="int32")),
    "a pad of a dynamic length": (lambda x: jnp.pad(x, 3), symbolic("n")),
    "a pad of a pad": (lambda x: jnp.pad(jnp.pad(x, 5, "reflect"), 7), array(4096)),
    "interior padding": (lambda x: lax.pad(x, 0.0, [(1, 1, 2)]), array(4096)),
    "a wide padded window": (
        lambda x: lax.reduce_window(x, 1.0, lambda a, b: a * b + b, (131,), (1,), "SAME"),
        array(4096),
    ),
    "a pad, flattened and shifted": (lambda x: jnp.pad(x, 3).ravel()[1:], array(100, 100)),
    "three components": (jnp.cross, array(1024, 3), array(1024, 3)),
    "a scale for each group": (lambda x, a: x * a[:, None], array(1024, 3), array(1024)),
    "planes to pixels": (jnp.transpose, array(6, 1024)),
    "pixels to planes": (jnp.transpose, array(1024, 6)),
    "a square transpose": (lambda x: x.T + x, array(64, 64)),
    "bits": (jnp.packbits, array(8192, dtype="bool")),
}


@pytest.mark.parametrize("name", WHOLE)
def test_nothing_goes_lane_by_lane(name):
    assert has_whole_vectors(kernels_of(*WHOLE[name]))


def test_a_long_argmax_has_vectors_along_its_axis():
    def schedules(length):
        return inspect(lambda x: x.argmax(1), array(64, length)).kernels[0].schedules

    assert "vector-reduction" in schedules(32) and "vector-reduction" not in schedules(31)


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.complex64])
def test_wide_concatenates(dtype):
    def join(xp, scale, *parts):
        vectors, columns, blocks = parts[:20], parts[20:41], parts[41:]
        mixed = [x + x if n == 3 else x[1:] if n % 2 else x for n, x in enumerate(vectors)]
        return (
            xp.concatenate(mixed) * 2,
            xp.stack(columns, 1) + xp.stack(columns[::-1], 1),
            xp.concatenate(blocks, 1) * scale,
            xp.concatenate([x[:, :, 1] for x in blocks], 1),
        )

    shapes = [(2 + 37 * n * n,) for n in range(20)] + [(277,)] * 21
    shapes += [(133, 1 + n % 7, 3) for n in range(18)]
    parts = [numbers(*shape, dtype=dtype, seed=n) for n, shape in enumerate(shapes)]
    check(join, numbers(3, dtype=dtype), *parts)


@pytest.mark.parametrize("rows", [1, 700])
def test_a_wide_concatenate_of_a_dynamic_batch(rows):
    widths = [1] * 9 + [2, 40, 3] * 4
    (n,) = jax.export.symbolic_shape("n")
    parts = [numbers(rows, width, seed=k) for k, width in enumerate(widths)]
    check(lambda xp, *x: [-xp.concatenate(x, 1)], *parts, shapes=[array(n, w) for w in widths])


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16, np.complex64])
def test_rolls_by_run_time_shifts(cpu, dtype):
    def roll(x, shift):
        return jnp.roll(x, shift, 1), jnp.roll(x + x, -shift, 1)[:, ::-1]

    x = numbers(3, 131, dtype=dtype)
    run = tenon.compile(jax.jit(roll).lower(x, np.int32(0)), cpu=cpu)
    for shift in [*range(-2, 70), 130, 131, 1000]:
        plain, computed = run(x, np.int32(shift))
        np.testing.assert_array_equal(plain, np.roll(x, shift, 1))
        np.testing.assert_array_equal(computed, np.roll(x + x, -shift, 1)[:, ::-1])


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(
    ("count", "dtype"),
    [(2, np.complex64), (3, np.int8), (5, np.float32), (6, ml_dtypes.bfloat16), (8, np.int32)],
)
def test_interleaved_components(cpu, count, dtype):
    def components(xp, x, planes):
        turned = xp.stack([x[:, (n + 1) % count] - x[::-1, n] for n in range(count)], 1)
        return turned, x.T, planes.T + x, x * planes[0, :, None], x.ravel()[1:-1:count]

    check(components, numbers(203, count, dtype=dtype), numbers(count, 203, dtype=dtype), cpu=cpu)


@pytest.mark.parametrize("cpu", CPUS)
def test_transposes_in_registers(cpu):
    def turn(xp, x, z, small):
        return x.T, x[::-1, ::-1].T - x.T, z.T, small.swapaxes(1, 2)

    z, small = numbers(35, 50, dtype=np.complex64), numbers(3, 48, 33, dtype=np.int8)
    check(turn, numbers(301, 215), z, small, cpu=cpu)


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16, np.int8])
def test_a_long_argmax_finds_the_first_nan_or_else_the_first_best(dtype):
    x = numbers(6, 4099, dtype=dtype)
    x[1] = 0
    if dtype != np.int8:
        x[1, 1::2], x[2, [77, 78, 4098]], x[3], x[4] = -0.0, np.nan, -np.inf, np.inf
    check(lambda xp, x: (x.argmax(1), x.argmin(1), x.ravel().argmax(), x.T.argmin(0)), x)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_long_extremes_keep_nans_of_either_sign_and_order_the_zeros(dtype):
    x = numbers(8, 523, dtype=dtype)
    x[0, 99], x[1, 522], x[2], x[3], x[4] = np.nan, -np.nan, 0.0, -0.0, -np.inf
    x[2, 300], x[3, 300], x[5], x[6] = -0.0, 0.0, np.inf, -abs(x[6]) - 1
    extremes = jax.jit(lambda x, t: (x.max(1), x.min(1), t.max(0), t.min(0)))
    inputs = x, np.ascontiguousarray(x.T)
    lowered = extremes.lower(*inputs)
    plain = tenon.compile(lowered, optimize=False)(*inputs)
    for got, want in zip(tenon.compile(lowered)(*inputs), plain, strict=True):
        assert np.isnan(got[:2].astype(np.float32)).all()
        assert got[2:].tobytes() == want[2:].tobytes()


def test_what_a_dynamic_length_leaves_is_computed_and_no_more():
    def rows(x, small):
        return x.sum(1), (-abs(x) - 1).max(1), x.sum(0) + x[0], small + small

    (n,) = jax.export.symbolic_shape("n")
    run = for_every_size(jax.export.export(jax.jit(rows))(array(3, n), array(n, dtype="int8")))
    for length in [*range(1, 70), 127, 129, 5003]:
        inputs = [guarded(x, True) for x in (numbers(3, length), numbers(length, dtype=np.int8))]
        for got, want in zip(run(*inputs), rows(*inputs), strict=True):
            np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("cpu", CPUS)
def test_sources_that_change_at_a_dynamic_place_or_are_empty(cpu):
    def cut(xp, x):
        padded = xp.pad(x, 1)
        return padded[2:, 1:-1] - padded[1:-1, :-2], xp.concatenate([x[:, 1:], -x, x[:, 1:]], 1)

    exported = jax.export.export(jax.jit(lambda x: cut(jnp, x)))(symbolic("m, n"))
    run = for_every_size(exported, cpu=cpu)
    for length in range(1, 70):
        x = guarded(numbers(1 + length % 3, length), at_end=length % 4 > 0)
        for got, want in zip(run(x), cut(np, x), strict=True):
            np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("cpu", CPUS)
def test_interleaved_booleans(cpu):
    def components(xp, x):
        triples = x.reshape(-1, 3)
        return xp.packbits(x), triples[:, 0] ^ triples[::-1, 2], x.reshape(-1, 4).T

    check(components, numbers(24 * 101) > 0, cpu=cpu)


@pytest.mark.parametrize("count", [3, 5, 12])
def test_a_short_last_dimension_joins_the_loop_around_it(count):
    def patterns(xp, x, rows, columns):
        return x * rows[:, None] + columns, x[:, ::-1], x[::2], xp.repeat(rows, count)

    check(patterns, numbers(211, count), numbers(211), numbers(count))


def test_a_stencil_that_updates_its_interior_is_one_pass():
    def interior(u):
        return u[:-2, 1:-1] + u[2:, 1:-1] - u[1:-1, :-2] - u[1:-1, 2:]

    def step(xp, u):
        if xp is jnp:
            return [u.at[1:-1, 1:-1].set(interior(u))]
        result = u.copy()
        result[1:-1, 1:-1] = interior(u)
        return [result]

    assert [k.kind for k in kernels_of(lambda u: step(jnp, u), array(64, 64))] == ["loop"]
    for shape in (9, 8), (300, 201):
        check(step, numbers(*shape))


def test_results_far_larger_than_the_cache_are_streamed(tmp_path):
    def is_streamed(x, **options):
        exported = jax.export.export(jax.jit(jnp.negative, **options))(x)
        tenon.build(exported, tmp_path / "model.so", cpu=CPU, dump=tmp_path / "dump")
        return "nontemporal" in next((tmp_path / "dump").glob("*emit*")).read_text()

    assert is_streamed(array(1 << 22)) and not is_streamed(array((1 << 22) - 1))
    assert not is_streamed(array(1 << 22), donate_argnums=0)
    assert not is_streamed(symbolic("batch, length, 768"))
    check(lambda xp, x: (-x, x.T), np.arange(2049 * 2064, dtype=np.int32).reshape(2049, -1))


@pytest.mark.parametrize("cpu", CPUS)
def test_reshapes_and_spacings_for_which_no_loop_is_split(cpu):
    def spread(xp, x, step):
        if xp is jnp:
            return lax.pad(x, np.float32(5), [(2, 1, step - 1)])
        result = np.full(step * (len(x) - 1) + 4, 5, np.float32)
        result[2:-1:step] = x
        return result

    def irregular(xp, x):
        padded = xp.pad(x, ((0, 0), (1, 0)))
        flat = padded.ravel()[1:], x.T.ravel()[::-1][3:], xp.repeat(x[0], 37)[1:]
        return *flat, padded.reshape(-1, 71)[1:], *(spread(xp, x[0], n) for n in (3, 20, 150))

    check(irregular, numbers(71, 131), cpu=cpu)


def test_threads_share_a_short_sum_of_dear_terms():
    def count_tasks(term):
        return max(k.tasks for k in kernels_of(lambda x: term(x).sum(), array(40_000)))

    assert count_tasks(lambda x: jnp.log(jnp.exp(x) + jnp.sin(x))) > 1 == count_tasks(jnp.abs)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize(
    "shape, order",
    [
        ((4, 48, 20, 3, 4), (2, 4, 0, 3, 1)),
        ((300, 4, 4, 2), (2, 3, 1, 0)),
        ((48, 5, 2, 24), (3, 1, 0, 2)),
    ],
)
def test_permutations_with_short_axes_are_tiled(shape, order, dtype):
    x = np.random.default_rng(0).integers(-99, 99, shape).astype(dtype)
    function = jax.jit(lambda x: x.transpose(order))
    (kernel,) = tenon.inspect(function.lower(x)).kernels
    assert "tiled-loop" in kernel.schedules
    np.testing.assert_array_equal(tenon.compile(function.lower(x))(x), x.transpose(order))


@pytest.mark.parametrize("rows", [1, 70])
def test_a_roll_of_short_units_moves_whole_runs(rows, tmp_path):
    x = np.random.default_rng(0).integers(-99, 99, (rows, 36, 4), np.int8)
    lowered = jax.jit(lambda x: jnp.roll(x, 2, 1)).lower(x)
    result = tenon.compile(lowered, dump=tmp_path, cache=False)(x)
    np.testing.assert_array_equal(result, np.roll(x, 2, 1))
    assert "vector.shuffle" not in next(tmp_path.glob("*emit*")).read_text()


@pytest.mark.parametrize("axes", [0, (0, 2)])
@pytest.mark.parametrize("columns", [13, 127, 383])
def test_loops_carry_booleans_in_whole_masks(columns, axes, tmp_path):
    x = np.random.default_rng(0).random((50, 1 if axes == 0 else 40, columns))
    x = x < (0.02 if axes == 0 else 0.02 / columns)
    lowered = jax.jit(lambda x: x.any(axes)).lower(x)
    result = tenon.compile(lowered, dump=tmp_path, cache=False)(x)
    np.testing.assert_array_equal(result, x.any(axes))
    loops = re.findall(r"scf\.for .* -> \((.*)\)", next(tmp_path.glob("*emit*")).read_text())
    widths = [int(width) for width in re.findall(r"vector<(\d+)x", " ".join(loops))]
    assert widths and all(width.bit_count() == 1 for width in widths)
