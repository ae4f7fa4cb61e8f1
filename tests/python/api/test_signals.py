"""A user's signal handlers run during native work, and stop it by raising."""

import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import asyncio, os, signal, sys, threading, time
import jax, jax.numpy as jnp, numpy as np, pytest, tenon

def loop(x):
    return jax.lax.while_loop(lambda x: x > 0, jnp.sqrt, x)

def send(number, times=1):
    def press():
        for _ in range(times):
            time.sleep(0.2)
            os.kill(os.getpid(), number)
    threading.Thread(target=press, daemon=True).start()

def expire(*_):
    raise TimeoutError

jit = jax.jit if os.environ["JAX_PLATFORMS"] == "tenon" else tenon.jit
endless, TWO = jit(loop), np.float32(2)
assert endless(np.float32(0)) == 0
"""


@pytest.fixture(params=["cpu", "tenon"], ids=["direct", "backend"])
def run(request):
    def run(script):
        python = "env", "--default-signal=INT", sys.executable
        environment = os.environ | {"JAX_PLATFORMS": request.param}
        source = PRELUDE + textwrap.dedent(script)
        subprocess.run([*python, "-c", source], env=environment, check=True, timeout=120)

    return run


def test_asyncio_stops_at_the_second_ctrl_c(run):
    run("""
        async def main():
            send(signal.SIGINT, times=2)
            endless(TWO)

        with pytest.raises(KeyboardInterrupt):
            asyncio.run(main())
        with pytest.raises(KeyboardInterrupt):
            send(signal.SIGINT)
            endless(TWO)
    """)


def test_what_a_handler_raises_reaches_the_caller(run):
    run("""
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGALRM:
            before = signal.signal(number, expire)
            with pytest.raises(TimeoutError):
                send(number)
                endless(TWO)
            assert endless(np.float32(-3)) == -3
            signal.signal(number, before)

        lowered = jax.jit(loop).lower(TWO)
        signal.signal(signal.SIGALRM, expire)
        with pytest.raises(TimeoutError):
            signal.alarm(1)
            tenon.verify(lowered, TWO)
    """)


def test_a_handler_that_returns_lets_the_call_finish(run):
    run("""
        events = []

        def ask_to_stop(number, frame):
            events.append(threading.current_thread())
            signal.signal(number, signal.SIG_IGN)

        def goes_on():
            assert threading.current_thread() is threading.main_thread()
            return np.bool_(not events)

        def wait(x):
            ask = lambda _: jax.experimental.io_callback(goes_on, np.bool_(True))
            return jax.lax.while_loop(ask, lambda x: x, x) + 1

        signal.signal(signal.SIGTERM, ask_to_stop)
        send(signal.SIGTERM)
        assert jit(wait)(TWO) == 3 and events == [threading.main_thread()]
    """)


def test_the_child_of_a_fork_has_handlers_too(run):
    run("""
        signal.signal(signal.SIGTERM, expire)
        assert endless(np.float32(-1)) == -1
        if os.fork() == 0:
            with pytest.raises(TimeoutError):
                send(signal.SIGTERM)
                endless(TWO)
            os._exit(0)
        assert os.wait()[1] == 0
    """)


def test_only_a_call_that_can_be_stopped_goes_to_another_thread(run):
    run("""
        def list_threads():
            return {int(name) for name in os.listdir("/proc/self/task")}

        straight = jit(lambda x: x + 1)
        assert straight(TWO) == 3
        signal.signal(signal.SIGTERM, expire)
        before, processors = list_threads(), os.sched_getaffinity(0)
        straight(TWO)
        assert list_threads() <= before
        for mask in processors, {min(processors)}, processors:
            os.sched_setaffinity(0, mask)
            endless(np.float32(0))
            (deputy,) = list_threads() - before
            assert os.sched_getaffinity(deputy) == mask
    """)
