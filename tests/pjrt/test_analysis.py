"""`cost_analysis`, `as_text` and `memory_analysis`."""

import re
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tenon
from tests.support.backend import run_script


def spec(*shape):
    return jax.ShapeDtypeStruct(shape, np.float32)


def count(function, *arguments):
    return jax.jit(function).lower(*arguments).compile().cost_analysis()


def layer(x, w, b):
    return jnp.tanh(x @ w + b)


@pytest.mark.parametrize("m, k, n", [(1, 2, 2), (16, 9, 4), (1001, 503, 301)])
def test_a_layer_costs_the_same_however_it_is_compiled(m, k, n):
    lowered = jax.jit(layer).lower(spec(m, k), spec(k, n), spec(n))
    cost = lowered.cost_analysis()
    assert cost == lowered.compile().cost_analysis()
    assert sorted(cost) == ["bytes accessed", "flops", "transcendentals"]
    assert (cost["flops"], cost["transcendentals"]) == (2 * m * k * n + m * n, m * n)
    assert cost["bytes accessed"] >= 4 * (m * k + k * n + n + m * n)


def test_a_fused_kernel_touches_only_its_arguments_and_results():
    cost = count(lambda x, y: jnp.exp(x * y) + jax.lax.erf(x), spec(1000), spec(1000))
    assert cost == {"flops": 2000, "transcendentals": 2000, "bytes accessed": 12000}


def test_the_cpu_backend_keeps_its_own_answers_and_they_agree():
    arguments = spec(16, 9), spec(9, 4), spec(4)
    ours = jax.jit(layer).lower(*arguments).cost_analysis()
    with jax.default_device(jax.devices("cpu")[0]):
        lowered = jax.jit(layer).lower(*arguments)
        theirs = lowered.cost_analysis()
        assert lowered.compile().as_text().startswith("HloModule")
    assert len(theirs) > len(ours)
    assert all(ours[key] == theirs[key] for key in ("flops", "transcendentals"))


@pytest.mark.parametrize("trips", [2, 50])
def test_a_loop_counts_each_of_its_trips(trips):
    def repeat(x):
        return jax.lax.scan(lambda y, _: (jnp.sin(y @ x), None), x, length=trips)[0]

    cost = count(repeat, spec(32, 32))
    assert (cost["flops"], cost["transcendentals"]) == (trips * 2 * 32**3, trips * 32**2)
    assert cost["bytes accessed"] >= trips * 2 * 4 * 32**2


def test_an_open_loop_counts_once_and_a_choice_as_its_costliest_branch():
    def loop(n, x):
        return jax.lax.fori_loop(0, n, lambda _, y: y @ x, x)

    assert count(loop, 5, spec(32, 32))["flops"] == 2 * 32**3

    def choose(condition, x):
        return jax.lax.cond(condition, lambda: x + x, lambda: x @ x)

    assert count(choose, True, spec(32, 32))["flops"] == 2 * 32**3


def test_the_figures_are_for_all_devices_together():
    mesh = jax.sharding.Mesh(jax.devices(), "d")
    x = jax.device_put(np.ones((64, 32), np.float32), jax.NamedSharding(mesh, jax.P("d")))
    manual = jax.shard_map(jnp.exp, mesh=mesh, in_specs=jax.P("d"), out_specs=jax.P("d"))
    for function in jnp.exp, manual:
        compiled = jax.jit(function).lower(x).compile()
        assert compiled.cost_analysis()["transcendentals"] == x.size
        assert compiled.memory_analysis().argument_size_in_bytes == x.nbytes
        assert "stablehlo.exponential" in compiled.as_text()


def test_the_text_has_the_kernels_and_their_lines_but_no_large_constant():
    table = np.full(100, 1234.5, np.float32).cumsum()
    compiled = jax.jit(lambda x: jnp.sin(x) * table).lower(spec(100)).compile()
    text = compiled.as_text()
    (kernel,) = re.findall(r"tenon\.kernel (@\S+)", text)
    assert re.search(rf"tenon\.launch {kernel}\(.*test_analysis\.py:\d+", text)
    assert "stablehlo.sine" in text and len(text) < 3000


def test_a_program_is_analysed_once_when_asked_and_with_its_own_options(configure, tmp_path):
    registry, offers = tenon.Registry(), []

    @registry.composite("test.twice")
    def replace(op):
        offers.append(jax.config.jax_enable_x64)
        return jnp.cos

    configure(registry=registry, dump=tmp_path)
    twice = jax.lax.composite(lambda x: x + x, name="test.twice")
    compiled = jax.jit(twice).lower(spec(100)).compile()
    configure()
    dumps = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")}
    assert offers == [False]
    with jax.enable_x64():
        assert "stablehlo.cosine" in compiled.as_text()
    assert compiled.cost_analysis()["transcendentals"] == 100 and offers == [False]
    assert dumps == {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")}


def test_threads_may_ask_at_once():
    compiled = jax.jit(jnp.exp).lower(spec(77)).compile()
    with ThreadPoolExecutor(4) as pool:
        costs = list(pool.map(lambda _: compiled.cost_analysis(), range(4), timeout=100))
    assert [cost["transcendentals"] for cost in costs] == [77] * 4


def test_a_program_that_outlives_python_holds_nothing_of_it():
    script = """
        import ctypes, jax
        compiled = jax.jit(jax.numpy.exp).lower(1.0).compile()
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(compiled))
        print(compiled.cost_analysis()["transcendentals"])
    """
    assert run_script(script) == "1.0\n"
