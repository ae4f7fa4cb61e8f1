"""Tenon's calls and kernels in the traces of `jax.profiler`."""

import contextlib
import gzip
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tenon
from tests.support.paths import ROOT

X = np.linspace(-1, 1, 64 * 64, dtype=np.float32).reshape(64, 64)


class Event(NamedTuple):
    name: str
    start: float
    end: float
    stats: dict

    def holds(self, other):
        return self.start <= other.start <= other.end <= self.end


@contextlib.contextmanager
def trace(folder, **options):
    """Gives a list, which afterwards has the events of the host in order."""
    events, settings = [], jax.profiler.ProfileOptions()
    settings.python_tracer_level = 0
    with jax.profiler.trace(folder, profiler_options=settings, **options):
        yield events
    (file,) = folder.rglob("*.xplane.pb")
    data = jax.profiler.ProfileData.from_file(str(file))
    for line in data.find_plane_with_name("/host:CPU").lines:
        events += [Event(e.name, e.start_ns, e.end_ns, dict(e.stats)) for e in line.events]
    events.sort(key=lambda event: event.start)


def named(events, name):
    return [event for event in events if event.name == name]


def launches(events, program):
    return [event for event in events if event.stats.get("hlo_module") == program]


def test_a_trace_has_each_call_and_its_kernels(tmp_path):
    @jax.jit
    def step(x):
        return jnp.sort(jnp.tanh(x @ x))

    expected = step(X)
    with trace(tmp_path, create_perfetto_trace=True) as events:
        with jax.profiler.TraceAnnotation("steps"):
            results = [step(X), step(X)]
    assert all(np.array_equal(result, expected) for result in results)

    (steps,), calls = named(events, "steps"), named(events, "jit_step")
    kernels = launches(events, "jit_step")
    assert len(calls) == 2 and all(map(steps.holds, calls))
    assert [sum(map(call.holds, kernels)) for call in calls] == [len(kernels) / 2] * 2
    text = step.lower(X).compile().as_text()
    assert {kernel.name for kernel in kernels} == set(re.findall(r"tenon\.kernel @(\S+)", text))
    product = kernels[0]
    assert product.name.startswith("contraction.") and product.stats["flops"] >= 2 * 64**3
    line = step.__wrapped__.__code__.co_firstlineno + 2
    assert f"test_profiler.py:{line} " in product.stats["origin"]

    (file,) = tmp_path.rglob("perfetto_trace.json.gz")
    shown = json.loads(gzip.decompress(file.read_bytes()))["traceEvents"]
    origins = [event["args"]["origin"] for event in shown if event.get("name") == product.name]
    assert origins == [product.stats["origin"]] * 2


def test_probes_are_compiled_for_the_first_trace_only(tmp_path, configure):
    registry, offers, seen = tenon.Registry(), [], []

    @registry.composite("test.twice")
    def replace(op):
        offers.append(op.name)
        return lambda x: jax.pure_callback(np.negative, x, x)

    @jax.jit
    def step(x):
        jax.debug.callback(lambda y: seen.append(y.shape), x)
        return jax.lax.composite(lambda x: x + x, name="test.twice")(x)

    configure(registry=registry)
    step(X)
    assert len(offers) == 1
    for number, compilations in enumerate([1, 0]):
        with trace(tmp_path / str(number)) as events:
            assert np.array_equal(step(X), -X)
        assert np.array_equal(step(X), -X)
        assert len(named(events, "compile jit_step with probes")) == compilations
        assert len(named(events, "jit_step")) == 1
        assert len(named(launches(events, "jit_step"), "native")) == 2
    assert (len(offers), len(seen)) == (1, 5)


def test_threads_and_devices_keep_their_launches_apart(tmp_path):
    mesh = jax.sharding.Mesh(jax.devices(), "d")

    @jax.jit
    @jax.shard_map(mesh=mesh, in_specs=jax.P("d"), out_specs=jax.P())
    def spread(x):
        return jax.lax.psum(jnp.exp(x), "d")

    wave = jax.jit(lambda x: jnp.sin(x), donate_argnums=0)
    expected = spread(X)
    with trace(tmp_path) as events, ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: wave(jnp.array(X)), range(20), timeout=100))
        assert np.array_equal(spread(X), expected)
    np.testing.assert_allclose(results, [np.sin(X)] * 20, atol=1e-6)
    waves = named(launches(events, "jit__lambda"), "loop.0")
    assert len(named(events, "jit__lambda")) == len(waves) == 20
    (call,), kernels = named(events, "jit_spread"), launches(events, "jit_spread")
    assert kernels and all(map(call.holds, kernels))


def test_a_long_loop_is_cut_and_says_so(tmp_path):
    @jax.jit
    def spin(x):
        return jax.lax.fori_loop(0, 150_000, lambda _, y: jnp.sin(y), x)

    with trace(tmp_path) as events:
        spin(X[0])
    (call,) = named(events, "jit_spin")
    assert re.fullmatch(
        r"only the first 100000 of its \d{6} launches are shown", call.stats["note"]
    )
    assert len(launches(events, "jit_spin")) == 100_000


def test_a_call_that_fails_is_recorded(tmp_path):
    @jax.jit
    def broken(x):
        return jax.pure_callback(lambda _: 1 / 0, x, x)

    with trace(tmp_path) as events, pytest.raises(RuntimeError, match="ZeroDivisionError"):
        broken(X)
    (call,), (callback,) = named(events, "jit_broken"), launches(events, "jit_broken")
    assert call.holds(callback)


def test_a_kernel_keeps_its_state_through_a_trace(tmp_path, configure):
    library, source = tmp_path / "count.so", ROOT / "tests/support/native_kernels.cc"
    flags = "-std=c++17", "-shared", "-fPIC", "-isystem", jax.ffi.include_dir()
    subprocess.run(["c++", *flags, source, "-o", library], check=True)
    configure(kernels={"Count": f"{library}:Count"})

    @jax.jit
    def count():
        return jax.ffi.ffi_call("Count", jax.typeof(X[0, 0]))(start=np.float32(5))

    before = count()
    with trace(tmp_path / "trace") as events:
        during = count()
    assert [before, during, count()] == [5, 6, 7]
    (call,) = named(events, "jit_count")
    assert "not shown: a native kernel may keep state" in call.stats["note"]


def test_a_trace_runs_what_handlers_answered_the_first_time(tmp_path, configure):
    registry, answers = tenon.Registry(), [jnp.negative, None, jnp.exp, jnp.exp, jnp.exp, jnp.exp]
    registry.composite("test.twice")(lambda op: answers.pop(0))
    configure(registry=registry)
    twice = jax.lax.composite(lambda x: x + x, name="test.twice")
    compiled = jax.jit(lambda x: twice(twice(x) + 1)).lower(X).compile()
    before = compiled(X)
    with trace(tmp_path) as events:
        assert np.array_equal(compiled(X), before)
    assert launches(events, "jit__lambda") and "exponential" not in compiled.as_text()
    assert compiled.cost_analysis()["transcendentals"] == 0 and len(answers) == 4


def test_a_program_whose_kernel_has_changed_is_not_compiled_again(tmp_path, configure):
    library, source = tmp_path / "count.so", ROOT / "tests/support/native_kernels.cc"
    flags = "-std=c++17", "-shared", "-fPIC", "-isystem", jax.ffi.include_dir()
    subprocess.run(["c++", *flags, source, "-o", library], check=True)
    configure(kernels={"Count": f"{library}:Count"})
    call = jax.ffi.ffi_call("Count", jax.typeof(X[0, 0]))
    compiled = jax.jit(lambda: call(start=np.float32(5))).lower().compile()
    library.unlink()
    library.write_bytes(b"another")
    with trace(tmp_path / "trace") as events:
        assert compiled() == 5
    (event,) = named(events, "jit__lambda")
    assert "count.so has changed" in event.stats["note"]
    for describe in compiled.as_text, compiled.cost_analysis:
        with pytest.raises(RuntimeError, match=r"count\.so has changed"):
            describe()


def test_a_program_that_a_plugin_saw_is_not_compiled_again(tmp_path, configure):
    configure(plugins=[Path(tenon.__file__).parents[2] / "bin/fixtures/libExamplePlugin.so"])
    compiled = jax.jit(jax.lax.composite(lambda x: x + x, name="test.twice")).lower(X).compile()
    with trace(tmp_path) as events:
        assert np.array_equal(compiled(X), X + X)
    (note,) = (event.stats["note"] for event in events if "note" in event.stats)
    assert "a plug-in may answer differently" in note
    with pytest.raises(RuntimeError, match="a plug-in may answer differently"):
        compiled.as_text()
