"""How a C program finds its libraries, and what a call refuses or withstands."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import tenon
from tests.support.c_programs import C99, CPP, link, run
from tests.support.programs import binary, identity

CALLER = """#include "{folder}/m.h"
#include <stdio.h>
float {folder}(void) {{
  static tenon_context context;
  float x[] = {{3, 3, 3, 3}}, y[4];
  return m_call(&context, x, x, y) ? (printf("%s", context.error), 0) : y[0];
}}"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build_namesakes(name, *options):
    for op in "add", "multiply":
        os.mkdir(op)
        Path(f"{op}.c").write_text(CALLER.format(folder=op))
        words = [option.format(op) for option in options]
        command = ["tenon", "compile", "-", "-o", f"{op}/{name}", *words]
        subprocess.run(command, input=binary(op), text=True, check=True)


def call_namesakes(*files):
    body = "CHECK(add() == 6 && multiply() == 9);"
    link(body, ["add/m.h"], files, before="float add(void), multiply(void);")
    return run()


def test_two_static_libraries_of_one_name():
    build_namesakes("m.a")
    assert call_namesakes("add.c", "multiply.c", "add/m.a", "multiply/m.a") == ""


def test_two_plugins_that_each_have_a_library_of_one_name():
    build_namesakes("m.so")
    for op in "add", "multiply":
        command = f"cc -shared -fPIC {op}.c {op}/m.so -o {op}/plugin.so"
        subprocess.run(command.split(), check=True)
    plugins = "add/plugin.so", "multiply/plugin.so", "-fuse-ld=lld"
    assert call_namesakes(*plugins) == ""


@pytest.mark.parametrize(
    "flags", ["", "-O2 -fuse-ld=lld -Wl,--gc-sections -fvisibility=protected -s"]
)
def test_a_plugin_does_not_get_the_library_of_another(flags):
    build_namesakes("m.so", "--soname", "libm_model.so")
    os.symlink("add/m.so", "libm_model.so")
    for op in "add", "multiply":
        command = f"cc -shared -fPIC {flags} {op}.c {op}/m.so -Wl,-rpath,{os.getcwd()} -o {op}.so"
        subprocess.run(command.split(), check=True)
    script = """
import ctypes
add, multiply = ctypes.CDLL("./add.so").add, ctypes.CDLL("./multiply.so").multiply
add.restype = multiply.restype = ctypes.c_float
assert multiply() == 0 and add() == 6"""
    assert b"two different headers" in subprocess.check_output([sys.executable, "-c", script])
    assert "two different headers" in call_namesakes("./add.so", "./multiply.so")


def test_two_shared_libraries_of_one_name():
    build_namesakes("m.so", "--soname", "$ORIGIN/{}/m.so")
    files = "add.c", "multiply.c", "-Wl,--no-as-needed", "add/m.so", "multiply/m.so"
    assert call_namesakes(*files) == ""


@pytest.mark.parametrize("flags", [[], ["-fuse-ld=lld", "-Wl,--gc-sections", "-O2"]])
def test_a_library_does_not_stand_in_for_a_namesake_that_the_linker_dropped(flags):
    build_namesakes("m.so")
    os.symlink("add/m.so", "m.so")
    printed = call_namesakes("add.c", "multiply.c", "add/m.so", "multiply/m.so", *flags)
    assert "two different headers named m" in printed


@pytest.mark.parametrize("flags", [[], ["-fno-pie", "-no-pie"], ["-fuse-ld=lld", "-O2", "-fPIC"]])
def test_a_shared_library_can_be_replaced(flags):
    tenon.build(binary("add"), "m.so")
    body = 'float x[] = {3, 3, 3, 3}, y[4]; CHECK(!m_call(&context, x, x, y)); printf("%g", *y);'
    link(body, ["m.h"], ["m.so", *flags])
    assert subprocess.getoutput("./main") == "6"
    tenon.build(binary("multiply"), "m.so")
    assert subprocess.getoutput("./main") == "9"


def test_one_header_serves_both_kinds_of_library():
    for names in ["m.so", "m.a"], ["m.a", "m.so"]:
        for name in names:
            tenon.build(binary(), name)
        link("float x[4] = {1}, y[4]; CHECK(!m_call(&context, x, x, y));", ["m.h"], names[:1])
        assert run() == ""


@pytest.mark.parametrize("compiler", [C99, CPP])
def test_names_outside_ascii(compiler):
    tenon.build(binary("add"), "模型.so")
    tenon.build(binary("multiply"), "网络.so")
    tenon.build(binary("subtract"), "é" * 115 + ".so")
    body = """float x[] = {3, 3, 3, 3}, y[4];
    CHECK(!model_u6a21u578b_call(&context, x, x, y) && y[0] == 6);
    CHECK(!model_u7f51u7edc_call(&context, x, x, y) && y[0] == 9);"""
    link(body, ["模型.h", "网络.h"], ["模型.so", "网络.so"], compiler)
    assert run() == ""


def test_a_program_does_not_look_in_the_current_folder():
    os.makedirs("lib")
    body = "float x[4] = {3}, y[4]; CHECK(!{}_call(&context, x, x, y) && y[0] == 6);"
    for name in "m", "libm2":
        tenon.build(binary("multiply"), f"lib/{name}.so")
        tenon.build(binary("add"), f"{name}.so")
    link(body.replace("{}", "m"), ["m.h"], ["./m.so"])
    assert run("../main", cwd="lib") == ""
    link(body.replace("{}", "libm2"), ["libm2.h"], ["-L.", "-lm2", f"-Wl,-rpath,{os.getcwd()}"])
    os.rename("main", "lib/main")
    assert run(cwd="lib") == ""


def test_overlapping_buffers_are_refused():
    def step(state, x):
        return state + x, (x @ x) @ x

    x = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, n"), np.float32)
    tenon.build(jax.export.export(jax.jit(step, donate_argnums=0))(x, x), "m.so")
    before = """#include "m.h"
    static tenon_status call(tenon_context *c, float *s, float *x, float *sum, float *cube) {
      const int64_t shape[] = {8, 8}, *shapes[] = {shape, shape};
      const void *arguments[] = {s, x};
      void *results[] = {sum, cube};
      return m_function(c)->call(m_function(c), c, shapes, arguments, results);
    }
    #define REFUSED(s, x, sum, cube, text) \\
      CHECK(call(&context, s, x, sum, cube) == TENON_BAD_SHAPE && strstr(context.error, text))"""
    body = """static float m[256];
    float *work;
    PREPARE(m_prepare(&context, 8, &context.workspace_bytes));
    work = context.workspace;
    CHECK(!call(&context, m, m + 64, m + 128, m + 192));
    CHECK(!call(&context, m, m, m + 128, m + 64));
    CHECK(!call(&context, m + 128, m + 64, m + 128, m));
    REFUSED(m, m + 128, m + 1, m + 192, "result 0 overlaps argument 0");
    REFUSED(m, m, m, m + 192, "result 0 overlaps argument 1");
    REFUSED(m, m + 64, m + 128, m, "result 1 overlaps argument 0");
    REFUSED(m, m + 64, m + 192, m + 127, "result 1 overlaps argument 1");
    REFUSED(m, m + 64, m + 191, m + 128, "result 0 overlaps result 1");
    REFUSED(m, m + 64, m, work, "result 1 overlaps the workspace");
    REFUSED(m, work, m, m + 64, "argument 1 overlaps the workspace");"""
    link(body, [], ["m.so"], before=before)
    assert run() == ""


def test_each_of_many_buffers_is_checked():
    tenon.build(identity(*["2xi8"] * 300), "m.so")
    body = """static char m[1201];
    const tenon_function *f = m_function(&context);
    const void *arguments[300];
    void *results[300];
    int i, j;
    for (i = 0; i < 300; ++i)
      arguments[i] = m + i * 77 % 300 * 4, results[i] = m + i * 91 % 300 * 4 + 2;
    CHECK(!f->call(f, &context, NULL, arguments, results));
    for (i = 0; i < 300; ++i)
      for (j = i % 7; j < 600; j += 7) {
        void *own = results[i];
        results[i] = j < 300 ? (void *)arguments[j] : results[j - 300];
        CHECK(results[i] == own || f->call(f, &context, NULL, arguments, results));
        results[i] = own;
      }"""
    link(body, ["m.h"], ["m.so"])
    assert run() == ""


def test_a_spread_program_refuses_them_too():
    mesh = jax.sharding.AbstractMesh((2,), ("i",), (jax.sharding.AxisType.Auto,))
    f = jax.shard_map(lambda s, x: s + x, mesh=mesh, in_specs=jax.P("i"), out_specs=jax.P("i"))
    x = np.zeros(4, np.float32)
    tenon.build(jax.export.export(jax.jit(f, donate_argnums=0))(x, x), "m.so")
    assert re.search(r"inout_s", Path("m.h").read_text())
    body = """float m[8] = {0};
    PREPARE(m_prepare(&context, &context.workspace_bytes));
    CHECK(!m_call(&context, m, m + 4) && m_call(&context, m, m + 3) == TENON_BAD_SHAPE);"""
    link(body, ["m.h"], ["m.so"])
    assert run() == ""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="sets x86's MXCSR")
def test_a_call_ignores_the_callers_float_mode_and_keeps_it():
    tenon.build(binary("multiply", "1000000xf32"), "m.so")
    before = """#include "m.h"
    #include <xmmintrin.h>
    enum { FLUSH_AND_ROUND_UP = 0x1f80 | 0x8040 | 0x4000 };
    static void in_order(void *self, int32_t threads, int64_t count, tenon_task task, void *data) {
      unsigned mode = _mm_getcsr();
      for (*(int32_t *)self = threads, _mm_setcsr(FLUSH_AND_ROUND_UP); count > 0;)
        task(data, --count, 0);
      _mm_setcsr(mode);
    }"""
    body = """static float x[1000000] = {1e-20f, 1.0000001f}, y[1000000];
    const float expected[] = {1e-20f * 1e-20f, 1.0000001f * 1.0000001f};
    int32_t used = 0;
    const tenon_executor own = {in_order, &used};
    _mm_setcsr(FLUSH_AND_ROUND_UP);
    for (context.executor = &own, context.threads = 1; context.threads < 3; ++context.threads)
      CHECK(!m_call(&context, x, x, y) && !memcmp(y, expected, sizeof expected));
    CHECK(used == 2 && (_mm_getcsr() & ~63) == FLUSH_AND_ROUND_UP);"""
    link(body, [], ["m.so"], before=before)
    assert run() == ""
