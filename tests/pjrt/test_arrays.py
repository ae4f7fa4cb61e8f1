"""Arrays: their types, and when they are copied."""

import gc
import os
import resource
import weakref

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest

from tests.support.backend import agree, aligned

NARROW = """int2 int4 uint2 uint4 bfloat16 float4_e2m1fn float8_e3m4 float8_e4m3 float8_e4m3fn
float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu"""
PLAIN = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64
complex128"""
DTYPES = [*map(np.dtype, PLAIN.split()), *(np.dtype(getattr(ml_dtypes, n)) for n in NARROW.split())]

increment = jax.jit(lambda x: x + 1)
increment_in_place = jax.jit(lambda x: x + 1, donate_argnums=0)


def address(array):
    return array.unsafe_buffer_pointer()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_element_type(dtype):
    is_signed = not dtype.name.startswith(("u", "float8_e8"))
    x = np.array([[1, -2, 1], [-1, -2, -2]] if is_signed else [[1, 2, 1], [2, 2, 1]]).astype(dtype)
    with jax.enable_x64(True):
        y, wide = jax.jit(
            lambda x: (x.T, x.astype(np.result_type(x.dtype.kind == "c" and 1j, 1.0)))
        )(x)
        assert y.dtype == dtype and np.array_equal(y, x.T)
        assert np.array_equal(wide, x.astype(wide.dtype))
        moved = jax.device_put(y, jax.devices("cpu")[0])
        assert np.array_equal(jax.device_put(moved, jax.devices()[1]), x.T)


def test_random_keys():
    agree(lambda: jax.random.key_data(jax.random.split(jax.random.key(1), 3)))
    key = jax.random.split(jax.random.key(7))[1]
    with jax.default_device(jax.devices("cpu")[0]):
        expected = jax.random.bits(jax.random.split(jax.random.key(7))[1], (5,))
    assert np.array_equal(jax.random.bits(key, (5,)), expected)


def test_a_token_among_the_arguments_and_results():
    step = jax.jit(lambda x, token, y: (x - y, jax.lax.after_all(token), y + 1), donate_argnums=2)
    x, y = jnp.float32([5, 6]), jnp.float32([1, 2])
    difference, token, y = step(x, jax.lax.create_token(), y)
    assert step(difference, token, y)[0].tolist() == [2, 1] and y.is_deleted()


def test_scalars_and_empty_arrays():
    agree(lambda x, y: (x * 2, y.sum(0), y + x), np.float32(3), np.zeros((0, 3), np.float32))
    assert jax.jit(lambda x: None)(1) is None


@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.complex64])
def test_strided_host_arrays(dtype):
    x = np.arange(120).astype(dtype).reshape(4, 5, 6)
    for view in x.T, x[::-1, :, ::2], x[:, 1:2], x[1:3, ::-1], np.broadcast_to(x[0], (2, 5, 6)):
        assert np.array_equal(jax.device_put(view), view)


def test_an_aligned_array_is_borrowed_while_it_is_needed_and_never_written():
    host = aligned(np.zeros(100, np.float32))
    x, lent = jax.device_put(host), weakref.ref(host.base)
    assert address(x) == host.ctypes.data
    y = increment_in_place(x)
    assert y[0] == 1 and host[0] == 0
    x = jax.device_put(host)
    del host
    gc.collect()
    assert lent() is not None
    del x
    gc.collect()
    assert lent() is None


@pytest.mark.parametrize("offset", [4, 16, 32])
def test_what_the_cpu_backend_copies_is_copied(offset):
    host = aligned(np.zeros(100, np.float32), offset)
    x = jax.device_put(host)
    host[0] = 1
    assert x[0] == 0


def test_numpy_and_dlpack_read_in_place_and_outlive_the_array():
    x = increment(np.zeros(1 << 15, np.float32))
    views = np.asarray(x), np.from_dlpack(x)
    assert all(view.ctypes.data == address(x) for view in views)
    y = increment_in_place(x)
    del x
    others = [increment(y) for _ in range(3)]
    assert all((view == 1).all() for view in views) and y[0] == 2 and others[2][0] == 3


def test_import_by_dlpack():
    host = aligned(np.arange(6, dtype=np.float32).reshape(2, 3))
    x = jnp.from_dlpack(host, device=jax.devices()[0])
    assert x.device == jax.devices()[0] and np.array_equal(increment(x), host + 1)


def test_a_donated_array_is_updated_in_place_and_deleted():
    x = increment(np.zeros(10, np.float32))
    before = address(x)
    y = increment_in_place(x)
    assert address(y) == before and y[0] == 2 and x.is_deleted()
    with pytest.raises((RuntimeError, ValueError), match="deleted"):
        increment(x)


def test_a_donated_array_that_changes_its_shape_is_deleted():
    x = increment(np.arange(6, dtype=np.float32))
    y = jax.jit(lambda x: x.reshape(2, 3).T, donate_argnums=0)(x)
    assert x.is_deleted() and y.tolist() == [[1, 4], [2, 5], [3, 6]]


def test_donation_leaves_other_readers_their_values():
    x = increment(np.arange(100, dtype=np.float32))
    alias = jax.device_put(jax.device_put(x, jax.devices()[1]), jax.devices()[0])
    assert address(alias) == address(x)
    assert np.all(jax.jit(lambda a, b: a + b[::-1], donate_argnums=0)(x, alias) == 101)
    x = increment(np.zeros(10, np.float32))
    elsewhere = jax.device_put(x, jax.devices()[1])
    assert address(elsewhere) == address(x)
    assert increment_in_place(x)[0] == 2 and elsewhere[0] == 1


def test_a_copy_that_is_asked_for_is_made():
    x = increment(np.zeros(10, np.float32))
    assert address(jax.device_put(x, may_alias=False)) != address(x)


def test_references_are_updated_in_place():
    total = jax.new_ref(jnp.zeros(8))
    before = address(total)

    @jax.jit
    def add(x):
        total[2] += x

    add(3.0), add(4.0)
    assert total[2] == 7 and address(total) == before


def test_large_results_and_workspaces_are_recycled_among_programs():
    x = jnp.ones(10_000_000)
    programs = [
        jax.jit(lambda x, n=n: jnp.cumsum(x * n)[::-1] + x).lower(x).compile() for n in range(2, 10)
    ]
    assert programs[0].memory_analysis().temp_size_in_bytes >= x.nbytes
    programs.pop()(x)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for program in programs * 5:
        program(x)
    # Fresh memory would take 20 faults for each result, even in huge pages.
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 100


def test_memory_kinds():
    host = jax.sharding.make_single_device_sharding(jax.devices()[0], memory_kind="pinned_host")
    y = jax.jit(lambda x: x * 2, out_shardings=host)(jnp.arange(3))
    assert y.sharding == host and y.tolist() == [0, 2, 4]
    assert jax.device_put(jnp.arange(3), host).sharding.memory_kind == "pinned_host"


def test_an_array_too_large_for_memory_is_an_error():
    with pytest.raises(jax.errors.JaxRuntimeError, match="RESOURCE_EXHAUSTED: out of memory"):
        jnp.zeros((1 << 21, 1 << 21))


def test_results_that_fit_only_one_by_one_are_an_error():
    def stop():
        raise AssertionError("the call began")

    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    # A callback's results are never written if it fails, so this is safe even if the call begins.
    quarter = jax.ShapeDtypeStruct((memory >> 12, 1024), np.int8)
    with pytest.raises(jax.errors.JaxRuntimeError, match="RESOURCE_EXHAUSTED: out of memory"):
        jax.jit(lambda: jax.pure_callback(stop, [quarter] * 5))()
