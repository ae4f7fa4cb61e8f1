"""The typed functions of a generated header, and what a call through them does."""

import re
import subprocess
from pathlib import Path

import jax
import numpy as np
import pytest

import tenon
from tests.support.c_programs import C99, CPP, link, run
from tests.support.paths import SUPPORT
from tests.support.programs import binary


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(function, *arguments, **options):
    return jax.export.export(jax.jit(function, keep_unused=True, **options))(*arguments)


def get_parameters(header, function):
    text = re.search(rf"{function}\(\n(.*?)\) {{", Path(header).read_text(), re.DOTALL)[1]
    return [line.strip().rstrip(",") for line in text.splitlines()[1:]]


def test_parameters_have_names_and_shapes_and_a_donor_is_one():
    def step(token, cache):
        return token * 2, {"keys": cache["keys"].at[0].add(token)}

    cache = {"keys": jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 2"), np.int32)}
    model = export(step, np.int32([0, 0]), cache, donate_argnums=1)
    tenon.build({"add": binary(), "step": model}, "m.so")
    assert get_parameters("m.h", "m_step_call") == [
        "int64_t dim_n",
        "const int32_t *in_token /* i32[2] */",
        "int32_t *inout_cache_keys /* cache.keys: i32[n, 2] */",
        "int32_t *out_0 /* i32[2] */",
    ]
    body = """int32_t token[] = {1, 2}, keys[] = {10, 20, 30, 40}, twice[2];
    float x[] = {1, 2, 3, 4}, y[4];
    PREPARE(m_step_prepare(&context, 2, &context.workspace_bytes));
    CHECK(!m_step_call(&context, 2, token, keys, twice));
    CHECK(!m_step_call(&context, 2, token, keys, twice));
    CHECK(keys[1] == 24 && keys[3] == 40 && twice[1] == 4);
    CHECK(!m_add_call(&context, x, x, y) && y[3] == 8);"""
    link(body, ["m.h"], ["./m.so"])
    assert run() == ""


@pytest.mark.parametrize("compiler", [C99, CPP])
def test_any_name_makes_a_parameter(compiler):
    names = ["class", "errno", "NULL", "context", "function", "s0", "a.b", "a_b", "a__b", "2"]
    names += ["", "10", "*/ #error /*", "??/\\0A", "é", "a\\00b", "a"]
    arguments = ", ".join(
        f'%a{i}: tensor<f32> {{tenon.name = "{name}"}}' for i, name in enumerate(names)
    )
    source = f"func.func @main({arguments}) -> tensor<f32> {{ return %a7 : tensor<f32> }}"
    tenon.compile(source).save("in.so")
    assert "in_errno" in Path("in.h").read_text()
    pointers = ", ".join(f"x + {i}" for i in range(len(names)))
    body = f"""float x[{len(names)}] = {{0, 1, 2, 3, 4, 5, 6, 7}}, y;
    CHECK(!in_call(&context, {pointers}, &y) && y == 7);"""
    link(body, ["in.h"], ["./in.so"], compiler, before="#include <errno.h>")
    assert run() == ""


@pytest.mark.parametrize("compiler", [C99, CPP])
def test_extents_have_the_names_of_the_export(compiler):
    x = jax.ShapeDtypeStruct(jax.export.symbolic_shape("new, s2, 2 * k"), np.float32)
    tenon.build(export(lambda x: (x.reshape(-1)[1:], x[:2, :, ::2]), x), "m.so")
    assert get_parameters("m.h", "m_call") == [
        "int64_t dim_new",
        "int64_t dim_s2",
        "int64_t dim_s2_2",
        "const float *in_x /* f32[new, s2, s2_] */",
        "float *out_0 /* f32[new * s2 * s2_ - 1] */",
        "float *out_1 /* f32[new - new * (new - 2 > 0) + (new - 2 > 0) * 2, s2, s2_ floordiv 2] */",
    ]
    body = """float x[] = {1, 2, 3, 4}, y[3], z[2];
    PREPARE(m_prepare(&context, 1, 1, 4, &context.workspace_bytes));
    CHECK(!m_call(&context, 1, 1, 4, x, y, z) && y[2] == 4 && z[1] == 3);"""
    link(body, ["m.h"], ["./m.so"], compiler)
    assert run() == ""


def test_a_stale_header_is_an_error():
    x = np.zeros(4, np.float32)
    tenon.build(export(lambda a, b: a - b, x, x), "m.so")
    body = "float x[] = {3, 3, 3, 3}, y[4];\nCHECK(!m_call(&context, x, x, y) && y[0] < 7);"
    link(body, ["m.h"], ["./m.so"])
    for fitting in [
        export(lambda a, b: a + b, x, x),
        {"other": binary(), "main": export(lambda a, b: a + b, x, x)},
    ]:
        tenon.build(fitting, "m.so")
        assert run() == ""
    for changed in [
        export(lambda a, b: a - b, x[:3], x[:3]),
        export(lambda a, b: a - b, x, x.astype(np.int32)),
        export(lambda b, a: a - b, x, x),
        export(lambda a, b: (a - b, a), x, x),
        export(lambda a, b: a - b, x, x, donate_argnums=0),
        {"renamed": export(lambda a, b: a - b, x, x)},
    ]:
        tenon.build(changed, "m.so")
        assert "the header of m is stale" in run()


def test_the_signature_hash_is_the_same_in_every_release():
    tenon.build(binary(), "m.so")
    assert "UINT64_C(0x5401c6019c5b3203)" in Path("m.h").read_text()


def test_the_structures_keep_their_layout():
    tenon.build(binary(), "m.so")
    layout = {
        "sizeof(tenon_type)": 32,
        "sizeof(tenon_executor)": 16,
        "sizeof(tenon_context)": 1128,
        "offsetof(tenon_context, cancel)": 32,
        "offsetof(tenon_context, error)": 104,
        "offsetof(tenon_function, signature_hash)": 48,
        "offsetof(tenon_function, call)": 72,
        "offsetof(tenon_library, functions)": 8,
        "offsetof(tenon_library, load_weights)": 32,
    }
    link("\n".join(f"CHECK({what} == {value});" for what, value in layout.items()), ["m.h"], [])
    assert run() == ""


THREADS_AND_ALLOCATIONS = """static float x[128 * 256], y[128 * 256];
long before;
int i;
context.threads = 2;
PREPARE(m_prepare(&context, &context.workspace_bytes));

context.threads = 1;
before = allocation_count;
CHECK(!m_call(&context, x, y) && allocation_count == before && count_threads() == 1);

context.threads = 2;
context.executor = &own;
before = allocation_count;
CHECK(!m_call(&context, x, y) && allocation_count == before && count_threads() == 1 && loops);

context.executor = NULL;
CHECK(!m_call(&context, x, y) && count_threads() == 2);
before = allocation_count;
for (i = 0; i < 20; ++i)
  CHECK(!m_call(&context, x, y) && allocation_count == before);"""

HELPERS = """#include <sys/stat.h>
#include "m.h"
extern volatile long allocation_count;
static int loops;
static void in_order(void *self, int32_t threads, int64_t count, tenon_task task, void *closure) {
  int64_t index;
  for (++*(int *)self, index = 0; index < count; ++index)
    task(closure, index, threads - 1);
}
static const tenon_executor own = {in_order, &loops};
static int count_threads(void) {
  struct stat folder;
  return stat("/proc/self/task", &folder) ? 0 : (int)folder.st_nlink - 2;
}"""


@pytest.mark.parametrize("side_file", [False, True])
def test_a_call_allocates_nothing_and_starts_only_the_threads_it_may(side_file):
    w, x = np.eye(256, dtype=np.float32), np.zeros((128, 256), np.float32)
    model = export(lambda w, x: jax.nn.softmax(x @ w) @ w, w, x)
    tenon.build(model, "m.a", bind={"w": w}, side_file=side_file)
    counter = SUPPORT / "count_allocations.c"
    subprocess.run(["cc", "-c", counter], check=True)
    link(THREADS_AND_ALLOCATIONS, [], ["m.a", "count_allocations.o"], before=HELPERS)
    assert run() == ""
