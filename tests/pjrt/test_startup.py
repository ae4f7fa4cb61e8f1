"""What takes a new process: being found, counting devices, caching and ending."""

import pytest

from tests.support.backend import run_script


def test_tenon_is_not_even_loaded_unless_it_is_asked_for():
    script = """
        import sys, jax
        print(jax.numpy.ones(1).device.device_kind, "tenon" in sys.modules)
        try:
            jax.devices("tenon")
        except RuntimeError as error:
            print(error)
    """
    first, second = run_script(script, JAX_PLATFORMS=None).splitlines()
    assert first == "cpu False" and "JAX_PLATFORMS=cpu,tenon" in second


@pytest.mark.parametrize(
    "setup, environment, expected",
    [
        ("", {}, "tenon 1"),
        ("", {"XLA_FLAGS": "--xla_force_host_platform_device_count=3"}, "tenon 3"),
        ("jax.config.update('jax_num_cpu_devices', 2)", {"JAX_PLATFORMS": "cpu,tenon"}, "cpu 2"),
        ("jax.config.update('jax_platforms', 'tenon')", {"JAX_PLATFORMS": None}, "tenon 1"),
    ],
)
def test_platforms_and_device_counts(setup, environment, expected):
    script = f"""
        import jax
        {setup}
        print(jax.device_put(1).device.device_kind, jax.device_count("tenon"))
    """
    assert run_script(script, JAX_NUM_CPU_DEVICES=None, **environment).strip() == expected


@pytest.mark.parametrize("platforms, kind", [("tenon", "tenon"), ("tenon,cpu", "cpu")])
def test_xla_is_there_only_if_it_is_listed(platforms, kind):
    script = """
        import jax, jax.numpy as jnp, numpy as np
        data = np.ones(16, np.float32)
        for x in jax.device_put(data, jax.devices("cpu")[1]), jnp.from_dlpack(data):
            print((x + 1).device.device_kind)

        def add_up(x):
            print(x.device.device_kind)
            return jnp.cumsum(x)

        assert jax.jit(lambda x: jax.pure_callback(add_up, data, x))(data)[-1] == 16
        with jax.set_mesh(jax.make_mesh((2,), ("x",))):
            body = lambda x: jax.pure_callback(jnp.cumsum, data[:8], x)
            sharded = jax.shard_map(body, in_specs=jax.P("x"), out_specs=jax.P("x"))
            assert np.asarray(jax.jit(sharded)(jax.device_put(data, jax.P("x"))))[-1] == 8
    """
    assert run_script(script, JAX_PLATFORMS=platforms).split() == [kind] * 3


def test_dlpack_arrays_of_any_alignment_and_order_come_to_tenon():
    script = """
        import itertools, jax.numpy as jnp, numpy as np, pytest
        block = np.arange(64, dtype=np.float32)
        for start, axes, copy in itertools.product(range(16), [(0, 1, 2), (2, 0, 1)], [None, True]):
            host = block[start : start + 24].reshape(2, 3, 4).transpose(axes)
            x = jnp.from_dlpack(host, copy=copy)
            assert x.device.device_kind == "tenon" and np.array_equal(x + 1, host + 1)
            assert not (copy and np.shares_memory(x, host))
        aligned = block[-block.ctypes.data % 64 // 4 :]
        assert np.shares_memory(jnp.from_dlpack(aligned, copy=False), aligned)
        for host in aligned[1:], aligned[:6].reshape(2, 3).T:
            with pytest.raises(ValueError, match="copy=False"):
                jnp.from_dlpack(host, copy=False)
        assert jnp.from_dlpack(block[:0]).size == 0 and jnp.from_dlpack(np.array(3)) == 3
        assert np.array_equal(jnp.from_dlpack(jnp.arange(3)), [0, 1, 2])
    """
    run_script(script, JAX_PLATFORMS="tenon")


def test_a_second_run_compiles_nothing(tmp_path, kernels):
    script = """
        import ctypes, os, jax, tenon
        # Neither is reached, so neither may turn the cache off.
        jax.ffi.register_ffi_target("idle", jax.ffi.pycapsule(ctypes.CDLL(os.environ["LIB"]).relu))
        registry = tenon.Registry()
        registry.custom_call("absent")(print)
        tenon.configure_jax(registry=registry)

        @jax.jit
        def function(x):
            return jax.pure_callback(lambda x: x * int(os.environ["SCALE"]), jax.typeof(x), x + 1)

        print(jax.numpy.negative(function(2)))
    """

    def run(scale):
        output = run_script(
            script, TENON_CACHE_DIR=tmp_path, TENON_CACHE_SIZE="10M", SCALE=scale, LIB=kernels
        )
        return int(output), {file.name: file.stat().st_ino for file in tmp_path.iterdir()}

    tmp_path.chmod(0o700)
    (first, written), (second, after) = run(1), run(2)
    # The program without a callback is also stored without its locations.
    assert (first, second) == (-3, -6) and len(written) == 3 and after == written


def test_jaxs_own_cache_keeps_the_two_backends_apart(tmp_path):
    script = "import jax; print(jax.numpy.negative(3))"
    cache = {
        "JAX_COMPILATION_CACHE_DIR": tmp_path,
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": 0,
    }
    for platform, entries in ("cpu", 1), ("tenon", 2), ("tenon", 2):
        assert run_script(script, JAX_PLATFORMS=platform, **cache) == "-3\n"
        assert len(list(tmp_path.glob("jit_negative*"))) == entries


def test_ctrl_c_while_compiling_ends_the_process_cleanly():
    script = """
        import os, signal, threading, jax, jax.numpy as jnp

        def function(x):
            for n in range(500):
                x = jnp.sort(jnp.sin(jnp.append(x, n)))
            return x

        lowered = jax.jit(function).lower(jax.ShapeDtypeStruct((100,), "float32"))
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            lowered.compile()
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run_script(script) == "stopped\n"


def test_ctrl_c_stops_a_loop_though_the_first_program_used_lapack():
    script = """
        import os, signal, threading, jax, numpy as np

        jax.jit(jax.numpy.linalg.eigvals)(np.eye(8))
        spin = jax.jit(lambda x, end: jax.lax.while_loop(lambda x: x != end, lambda x: x * x % 7, x))
        spin(2, 4)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            spin(2, 3)
        except KeyboardInterrupt:
            print("stopped", spin(2, 4))
    """
    assert run_script(script) == "stopped 4\n"
