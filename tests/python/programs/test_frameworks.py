"""Unchanged programs that use JAX's libraries, on Tenon's backend and on the CPU backend."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from tests.support.paths import ROOT

EXAMPLES = ROOT / "examples" / "jax"
# Runs a script, and then says which backend was in use.
LAUNCHER = """if True:
    import runpy, sys
    runpy.run_path(sys.argv[1], run_name="__main__")
    from jax.extend.backend import get_backend
    print(get_backend().devices()[0].device_kind)"""


def run(script, platform):
    command = [sys.executable, "-c", LAUNCHER, script]
    output = subprocess.check_output(command, env=os.environ | {"JAX_PLATFORMS": platform})
    results, backend = output.decode().splitlines()
    assert backend == platform
    return json.loads(results)


def run_on_both(name):
    with ThreadPoolExecutor() as pool:
        return pool.map(run, [EXAMPLES / name] * 2, ["tenon", "cpu"])


def test_flax_and_optax_train_a_perceptron():
    found, expected = run_on_both("mlp.py")
    assert found["first_loss"] == pytest.approx(expected["first_loss"], rel=1e-5)
    assert found["last_loss"] == pytest.approx(expected["last_loss"], rel=1e-2)
    assert found["accuracy"] == pytest.approx(expected["accuracy"], abs=1e-3)
    assert found["accuracy"] > 0.99


def test_diffrax_solves_with_adaptive_steps_and_differentiates():
    found, expected = run_on_both("ode.py")
    assert found.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-9, err_msg=name)


def test_diffrax_solves_a_stiff_system():
    found = run(__file__, "tenon")
    expected = solve_ivp(robertson, (0, 100), [1, 0, 0], "Radau", rtol=1e-10, atol=1e-12).y[:, -1]
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_numpyro_samples_a_posterior():
    found, expected = run_on_both("nuts.py")
    assert found.keys() == expected.keys() == {"slopes", "intercept", "noise"}
    # Rounding sends the chains apart. The posterior's deviations are about 0.02, so the means of
    # 4,000 draws differ by about 0.0005.
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], rtol=0, atol=0.003, err_msg=name)


def robertson(t, y):
    decay, exchange, pairing = 0.04 * y[0], 1e4 * y[1] * y[2], 3e7 * y[1] ** 2
    return [exchange - decay, decay - exchange - pairing, pairing]


def solve_robertson():
    import diffrax
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    term = diffrax.ODETerm(lambda t, y, _: jnp.stack(robertson(t, y)))
    controller = diffrax.PIDController(rtol=1e-8, atol=1e-10)
    start = jnp.array([1.0, 0, 0])
    solution = diffrax.diffeqsolve(
        term, diffrax.Kvaerno5(), 0, 100, 1e-4, start, stepsize_controller=controller
    )
    return solution.ys[-1].tolist()


if __name__ == "__main__":
    print(json.dumps(solve_robertson()))
