"""A library for any sizes cuts each call into tasks by the sizes that the call has."""

import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.c_programs import link
from tests.support.decisions import CPU, symbolic

# For each line of two sizes, this prints the tasks of each step that is offered to threads.
EXECUTOR = """#include "m.h"
static void count_tasks(void *self, int32_t threads, int64_t count, tenon_task task, void *data) {
  (void)self, (void)threads;
  for (printf("%d ", (int)count); count > 0;)
    task(data, --count, 0);
}
static const tenon_executor counter = {count_tasks, NULL};
static float x[1 << 22], y[1 << 22];"""
CALLS = """int a, b;
context.executor = &counter, context.threads = 2;
for (; scanf("%d %d", &a, &b) == 2; puts(""), free(context.workspace)) {
  PREPARE(m_prepare(&context, a, b, &context.workspace_bytes));
  CHECK(!m_call(&context, a, b, x, y));
}"""


def convolve(*shape):
    weight = np.random.default_rng(0).standard_normal(shape, np.float32)
    numbers = ("NHWC", "HWIO", "NHWC") if len(shape) == 4 else ("NWC", "WIO", "NWC")

    def layer(x):
        x = x[None] if len(shape) == 4 else x
        strides = (1,) * (len(shape) - 2)
        return lax.conv_general_dilated(x, weight, strides, "SAME", dimension_numbers=numbers)

    return layer


MANY = 8
WEIGHT = np.random.default_rng(0).standard_normal((64, 64), np.float32)

# A function of x[a, b, 64], and how many of its steps can be shared.
CASES = {
    "loop": (lambda x: jnp.tanh(x - x[:1]), 1),
    "rows": (lambda x: x / x.sum(-1, keepdims=True), 1),
    "product": (lambda x: x @ WEIGHT, 1),
    "Winograd": (convolve(3, 3, 64, 64), 1),
    "padded copy and product": (convolve(3, 64, 32), 2),
    "padded copy and narrow convolution": (convolve(3, 64, 2), 2),
}


@pytest.mark.parametrize("name", CASES)
def test_tasks_follow_whichever_size_is_large(name, tmp_path, monkeypatch):
    function, steps = CASES[name]
    monkeypatch.chdir(tmp_path)
    tenon.build(jax.export.export(jax.jit(function))(symbolic("a, b, 64")), "m.so", cpu=CPU)
    link(CALLS, [], ["m.so"], before=EXECUTOR)
    lines = subprocess.check_output("./main", input="1 2\n1 8000\n8000 1\n", text=True)
    small, *large = ([int(count) for count in line.split()] for line in lines.splitlines())
    assert max(small, default=1) < MANY
    for counts in large:
        assert sum(count >= MANY for count in counts) >= steps
