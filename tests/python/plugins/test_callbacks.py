import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import diffrax
import equinox
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import io_callback

import tenon
from tests.support.callbacks import NARROW_TYPES, check_narrow_callback

X = np.arange(6, dtype=np.float32).reshape(2, 3)
both_levels = pytest.mark.parametrize("optimize", [True, False])


def test_print(capsys):
    tenon.jit(lambda x: jax.debug.print("sum {}", x.sum()))(X)
    assert capsys.readouterr().out == "sum 15.0\n"


@both_levels
@pytest.mark.parametrize("ordered", [True, False])
def test_program_order_in_control_flow(ordered, optimize):
    log = []

    def say(label, x):
        jax.debug.callback(lambda v: log.append((label, int(v))), x, ordered=ordered)

    def ask(x):
        return io_callback(lambda v: log.append(("ask", int(v))) or v + 1, x, x, ordered=ordered)

    def step(total, x):
        say("same", 7)
        jax.lax.cond(x % 2 == 0, lambda: say("even", x), lambda: say("odd", x))
        return total + x, None

    def f(n, unused):
        say("start", n)
        ask(n), ask(n)
        total, _ = jax.lax.scan(step, n, jnp.arange(2))
        total = jax.lax.while_loop(lambda t: t < 6, ask, total)
        say("end", total)
        return total

    assert tenon.jit(f, optimize=optimize)(3, X) == 6
    assert log == [
        *[("start", 3), ("ask", 3), ("ask", 3), ("same", 7), ("even", 0), ("same", 7), ("odd", 1)],
        *[("ask", 4), ("ask", 5), ("end", 6)],
    ]


@pytest.mark.parametrize("method", ["sequential", "expand_dims"])
def test_vmap(method):
    log = []

    def f(row):
        jax.debug.callback(lambda v: log.append(v.tolist()), row)
        return jax.pure_callback(lambda v: np.cumsum(v, -1), row, row, vmap_method=method)

    np.testing.assert_array_equal(tenon.jit(jax.vmap(f))(X), X.cumsum(1))
    assert log == X.tolist()


def test_types_layouts_and_kept_arguments():
    kept = []
    values = X.T, X > 2, X.astype(jnp.bfloat16), X * 1j, X[:0], np.int8(3)

    def host(*arrays):
        kept.append(arrays)
        return [np.array(array, order="F") for array in arrays]

    f = tenon.jit(lambda *xs: jax.pure_callback(host, xs, xs[0] + 0, *xs[1:]))
    results = f(*values)
    f(*map(np.zeros_like, values))
    for result, argument, value in zip(results, kept[0], values, strict=True):
        np.testing.assert_array_equal(result, value, strict=True)
        np.testing.assert_array_equal(argument, value)


def test_column_major_call(monkeypatch):
    lowered = jax.jit(lambda x: jax.pure_callback(lambda v: v.cumsum(1), x, x)).lower(X)
    text = lowered.as_text().replace("dense<[1, 0]>", "dense<[0, 1]>")
    assert "dense<[0, 1]>" in text
    monkeypatch.setattr(jax.stages.Lowered, "as_text", lambda self, **_: text)
    np.testing.assert_array_equal(tenon.compile(lowered)(X), X.cumsum(1))


@both_levels
def test_exceptions_stop_the_call(optimize):
    error, log = ValueError("too large"), []

    def check(v):
        if v > 1:
            raise error
        return v

    def f(n):
        def step(i, total):
            total += jax.pure_callback(check, i, i)
            io_callback(log.append, None, total)
            return total

        return jax.lax.fori_loop(0, n, step, 0)

    f = tenon.jit(f, optimize=optimize)
    with pytest.raises(ValueError) as caught:
        f(5)
    assert caught.value is error
    assert log == [0, 1]
    assert f(2) == 1


def test_pure_callbacks_do_not_run_where_the_program_does_not_go():
    def f(x, n):
        def never(*_):
            return jax.pure_callback(pytest.fail, x, x)

        return jax.lax.cond(n > 0, never, lambda: x) + jax.lax.fori_loop(0, n, never, x)

    assert tenon.jit(f)(1.0, 0) == 2


def test_wrong_result():
    with pytest.raises(RuntimeError, match="Incorrect output shape"):
        tenon.jit(lambda x: jax.pure_callback(np.transpose, x, x))(X)


def test_recursion_and_threads():
    def host(n):
        return np.int32(n * factorial(np.int32(n - 1)) if n else 1)

    factorial = tenon.jit(lambda n: jax.pure_callback(host, n, n))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(factorial, np.int32([3, 4, 5, 6]))) == [6, 24, 120, 720]


def test_handlers_bring_their_own_callbacks():
    log, registry = [], tenon.Registry()

    def say(label):
        jax.debug.callback(lambda: log.append(label), ordered=True)

    registry.custom_call("noisy")(lambda op: lambda x: say("handler") or x)

    def f(x):
        say("before")
        x = jax.ffi.ffi_call("noisy", x)(x)
        say("after")
        return x

    tenon.jit(f, registry=registry)(X)
    assert log == ["before", "handler", "after"]


def test_only_a_lowered_has_its_callables(tmp_path):
    lowered = jax.jit(lambda x: jax.pure_callback(np.sin, x, x)).lower(X)
    with pytest.raises(tenon.Error, match="cannot save .*xla_ffi_python_cpu_callback"):
        tenon.compile(lowered).save(tmp_path / "f.so")
    assert not any(tmp_path.iterdir())
    with pytest.raises(tenon.Error, match="callable is not part of the program"):
        tenon.compile(lowered.as_text())

    registry = tenon.Registry()
    registry.custom_call("sin")(lambda op: lowered.as_text())
    f = tenon.jit(
        lambda x: jax.pure_callback(np.cos, x, jax.ffi.ffi_call("sin", x)(x)), registry=registry
    )
    with pytest.raises(tenon.Error, match="only JAX's Lowered holds the Python callable"):
        f(X)


def test_text_runs_until_it_reaches_an_error_branch(tmp_path):
    lowered = jax.jit(lambda x: equinox.error_if(x, x.min() < 0, "negative") + 1).lower(X)
    tenon.compile(lowered.as_text()).save(tmp_path / "f.so")
    f = tenon.load(tmp_path / "f.so")
    np.testing.assert_array_equal(f(X), X + 1)
    with pytest.raises(tenon.Error, match="took a branch that calls Python"):
        f(-X)


def test_a_cycle_through_a_callback_is_collected():
    class Model:
        def __init__(self):
            self.f = tenon.jit(lambda x: jax.pure_callback(self.host, x, x))

        def host(self, x):
            return x

    model = Model()
    model.f(X)
    reference = weakref.ref(model)
    del model
    jax.clear_caches()
    gc.collect()
    assert reference() is None


def test_diffrax():
    def solve(rate, end):
        solution = diffrax.diffeqsolve(
            diffrax.ODETerm(lambda t, y, rate: jnp.stack([y[1], -rate * jnp.sin(y[0])])),
            diffrax.Tsit5(),
            t0=0.0,
            t1=end,
            dt0=None,
            y0=jnp.array([1.0, 0.0]),
            args=rate,
            stepsize_controller=diffrax.PIDController(rtol=1e-5, atol=1e-7),
        )
        return solution.ys[-1, 0]

    f = jax.jit(jax.value_and_grad(solve))
    compiled = tenon.jit(f)
    np.testing.assert_allclose(compiled(2.0, 3.0), f(2.0, 3.0), rtol=1e-3)
    with pytest.raises(Exception, match="maximum number of solver steps"):
        compiled(2.0, 1e6)


@both_levels
@pytest.mark.parametrize("dtype", NARROW_TYPES)
def test_elements_narrower_than_a_byte(dtype, optimize):
    check_narrow_callback(lambda function: tenon.jit(function, optimize=optimize), dtype)
