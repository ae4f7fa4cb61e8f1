"""Random networks agree with float64 on every schedule, and a wrong answer would be noticed."""

import functools
import platform

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest

from tests.generator.check import Failure
from tests.networks.check import check, compare
from tests.networks.generate import generate
from tests.networks.reference import Reference
from tests.networks.schedules import list_schedules

# These reach every schedule, each for a processor that it names, so on any x86-64 machine.
# `python -m tests.networks 0:2000 --all` lists what each seed reaches.
COVERING_SEEDS = [48, 151, 398, 409, 604, 784, 877, 942, 1132, 1790]
SEEDS = [*range(20), *COVERING_SEEDS]


@functools.cache
def outcome(seed):
    return check(generate(seed))


@pytest.mark.parametrize("seed", SEEDS)
def test_network_agrees(seed):
    assert outcome(seed).failure is None, str(generate(seed))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="schedules depend on the processor")
def test_the_seeds_reach_every_schedule():
    assert set().union(*(outcome(seed).schedules for seed in COVERING_SEEDS)) == list_schedules()


def test_a_seed_always_gives_the_same_program():
    first, again, other = (generate(seed).trace()[0] for seed in (5, 5, 6))
    assert str(first) == str(again) != str(other)
    assert np.array_equal(generate(5).x, generate(5).x)


def reference_of(function, *arguments):
    return Reference(jax.make_jaxpr(function)(*arguments), arguments)


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-3), (ml_dtypes.bfloat16, 0.2)])
def test_one_wrong_element_is_caught(dtype, error):
    rng = np.random.default_rng(0)
    w, x = ((rng.standard_normal(shape) / 4).astype(dtype) for shape in [(40, 64), (300, 40)])
    function = jax.grad(lambda w, x: jnp.sum(jax.nn.relu(x @ w) ** 2))
    reference, found = reference_of(function, w, x), np.array(function(w, x))
    compare(reference, [found])
    assert not reference.is_vague()
    found[17, 5] += error * found.astype(np.float32).std()
    with pytest.raises(Failure, match=r"at \(17, 5\).*\(1 of 2560"):
        compare(reference, [found])


def test_a_narrow_sum_may_not_accumulate_in_its_own_type():
    x = np.random.default_rng(0).uniform(0, 1, 500).astype(ml_dtypes.bfloat16)
    reference = reference_of(jax.lax.cumsum, x)
    compare(reference, [np.cumsum(x, dtype=np.float32).astype(x.dtype)])
    with pytest.raises(Failure):
        compare(reference, [np.cumsum(x, dtype=x.dtype)])


def test_only_what_lies_on_a_kink_may_go_either_way():
    x = np.float32([1, 1.001])
    reference = reference_of(jax.grad(lambda x: jax.nn.relu(x * x - 1).sum()), x)
    compare(reference, [np.float32([0, 2.002])])
    compare(reference, [np.float32([2, 2.002])])
    with pytest.raises(Failure):
        compare(reference, [np.float32([0, 0])])
