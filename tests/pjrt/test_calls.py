"""Running programs: callbacks, errors, threads and interruptions."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.errors import JaxRuntimeError
from jax.experimental import io_callback, serialize_executable
from jax.experimental.layout import Format, Layout

from tests.support.backend import agree, aligned
from tests.support.callbacks import NARROW_TYPES, check_narrow_callback


def test_linear_algebra():
    a = np.random.default_rng(0).standard_normal((2, 6, 6), np.float32)

    def factor(a):
        positive = a @ a.mT + 6 * jnp.eye(6)
        return (
            jnp.linalg.cholesky(positive),
            jnp.linalg.solve(positive, a),
            jnp.linalg.qr(a),
            jnp.linalg.eigvalsh(positive),
            jnp.linalg.svd(a, compute_uv=False),
            jnp.sort(abs(jnp.linalg.eigvals(a))),
        )

    agree(factor, a, tolerance=1e-4)


def test_a_pure_callback_may_use_jax():
    def function(x):
        return jax.pure_callback(lambda x: jnp.cumsum(x).T, jax.typeof(x.ravel()), x * 2) + 1

    agree(function, np.arange(6, dtype=np.int32).reshape(2, 3))


@pytest.mark.parametrize("dtype", NARROW_TYPES)
def test_a_callback_takes_and_gives_elements_narrower_than_a_byte(dtype):
    check_narrow_callback(jax.jit, dtype)


def test_ordered_callbacks_keep_their_order_within_and_between_calls(capsys):
    seen = []

    def note(value):
        seen.append(int(value))
        return np.int32(len(seen))

    @jax.jit
    def count(start):
        def step(total, i):
            jax.debug.print("{}", start + i, ordered=True)
            return total + io_callback(note, jax.typeof(i), start + i, ordered=True), None

        return jax.lax.scan(step, 0, jnp.arange(3))[0]

    assert [count(0), count(3)] == [6, 15]
    jax.effects_barrier()
    assert seen == list(range(6)) and capsys.readouterr().out.split() == list("012345")


def test_a_callback_that_gives_nothing_runs(capsys):
    jax.jit(lambda x: jax.debug.print("x = {}", x))(4)
    assert capsys.readouterr().out == "x = 4\n"


def test_what_a_callback_raises_arrives_whole():
    def check(x):
        if x < 0:
            raise ValueError("negative " * 300 + "indeed")
        return x

    checked = jax.jit(lambda x: jax.pure_callback(check, jax.typeof(x), x))
    with pytest.raises(JaxRuntimeError, match="(?s)in check.*ValueError: negative.*indeed"):
        checked(-1)
    assert checked(1) == 1


def test_a_refusal_names_its_cause_and_its_line():
    with pytest.raises(
        JaxRuntimeError, match=r"(?s)INVALID_ARGUMENT: <jit_\w+>: .*'unheard_of'.*test_calls.py:\d+"
    ):
        jax.ffi.ffi_call("unheard_of", jax.ShapeDtypeStruct((), np.float32))(1.0)


def test_another_layout_is_refused():
    columns = Format(Layout((1, 0)), jax.sharding.make_single_device_sharding(jax.devices()[0]))
    with pytest.raises(JaxRuntimeError, match="row-major"):
        jax.jit(lambda x: x + 1, out_shardings=columns)(np.zeros((2, 3)))


def test_compiling_ahead_of_time():
    x = np.ones((64, 64), np.float32)
    compiled = jax.jit(lambda x, y: x @ x @ y, donate_argnums=1).lower(x, x).compile()
    assert compiled(x, x)[0, 0] == 64 * 64
    memory = compiled.memory_analysis()
    assert memory.argument_size_in_bytes == 2 * x.nbytes
    assert memory.output_size_in_bytes == memory.alias_size_in_bytes == x.nbytes
    assert memory.temp_size_in_bytes >= x.nbytes
    loaded = serialize_executable.deserialize_and_load(
        *serialize_executable.serialize(compiled), execution_devices=jax.devices()[:1]
    )
    assert loaded(x, x)[0, 0] == 64 * 64


def test_an_export_can_be_called():
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), np.float32)
    assert jax.export.export(jax.jit(jnp.sum))(shape).call(np.float32([1, 2, 3])) == 6


def test_many_threads_compile_call_and_donate():
    shared = jnp.ones((200, 200))

    def work(n):
        step = jax.jit(
            lambda x, y: x + y @ y * jax.pure_callback(lambda: np.float32(n), jax.typeof(1.0)),
            donate_argnums=0,
        )
        x = jnp.zeros((200, 200))
        for _ in range(50):
            x = step(x, shared)
        return np.unique(x).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [[n * 200 * 50] for n in range(4)]


def count_resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_a_hundred_thousand_calls_leave_memory_flat():
    step = jax.jit(lambda x, y, z: (x + y, jnp.broadcast_to(z, (20_000,))), donate_argnums=0)
    x, borrowed = jnp.zeros(16), aligned(np.ones(16, np.float32))

    def run(x, count):
        for _ in range(count):
            x, large = step(x, borrowed, 1.0)
            np.asarray(large)
        return x, count_resident_bytes()

    x, before = run(x, 5_000)
    x, after = run(x, 100_000)
    # The smallest allocation, lost in each call, would take 3.2 MB.
    assert x[0] == 105_000 and after - before < 1 << 20


def test_ctrl_c_in_a_callback_stays_what_it_is():
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jax.jit(lambda: io_callback(interrupt, jax.typeof(1), ordered=True))()
    assert jax.jit(lambda: io_callback(lambda: np.int32(1), jax.typeof(1), ordered=True))() == 1
    jax.effects_barrier()
