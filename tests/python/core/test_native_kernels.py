"""Kernels that follow XLA's FFI, from the handlers in native_kernels.cc."""

import ctypes
import gc
import re
import shutil
import subprocess
import sys

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenon
from tests.support.paths import ROOT, SUPPORT
from tests.support.programs import for_every_size

EFFECT = "api_version = 4 : i32, has_side_effect = true"
DOUBLE = "api_version = 4 : i32, backend_config = {factor = 2.0 : f32}"
IN_PLACE = "api_version = 4 : i32, output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]"  # noqa: E501
both_levels = pytest.mark.parametrize("optimize", [False, True])


class Handlers:
    def __init__(self, path):
        self.path = path

    def compile(self, source, **options):
        """Gives each target or `test.` composite the handler of that name."""
        text = source if isinstance(source, str) else source.mlir_module()
        names = re.findall(r'custom_call @([A-Z]\w+|stages)|composite "(test\.\w+)"', text)
        kernels = {a or b: f"{self.path}:{(a or b).removeprefix('test.')}" for a, b in names}
        build = for_every_size if "<?x" in text else tenon.compile
        return build(source, kernels=kernels, **options)

    @property
    def library(self):
        # It can be opened only after Tenon has offered XLA_FFI_GetApi.
        return ctypes.CDLL(str(self.path))

    def journal(self):
        take = self.library.TakeJournal
        take.restype = ctypes.c_char_p
        return take().decode().splitlines()


@pytest.fixture(scope="session")
def handlers(tmp_path_factory):
    path = tmp_path_factory.mktemp("handlers") / "handlers.so"
    source = SUPPORT / "native_kernels.cc"
    flags = ["-std=c++17", "-shared", "-fPIC", "-isystem", jax.ffi.include_dir()]
    subprocess.run(["c++", *flags, source, "-o", path], check=True)
    return Handlers(path)


def one_call(target, attributes, operand="tensor<3xf32>", result=None):
    result = result or operand
    return f"""func.func @main(%x: {operand}) -> {result} {{
      %y = stablehlo.custom_call @{target}(%x) {{{attributes}}} : ({operand}) -> {result}
      return %y : {result}
    }}"""


def export(function, *arguments):
    checks = [jax.export.DisabledSafetyCheck.custom_call(n) for n in ("Scale", "Describe")]
    return jax.export.export(jax.jit(function), disabled_checks=checks)(*arguments)


def floats(*values):
    return np.array(values, np.float32)


def like(x):
    return jax.ShapeDtypeStruct(x.shape, x.dtype)


def note(x):
    jax.ffi.ffi_call("Describe", (), has_side_effect=True)(x)


def scale(x, factor=2):
    return jax.ffi.ffi_call("Scale", like(x))(x, factor=np.float32(factor))


def noted(handlers):
    return [float(re.search(r"32\[(.*?)[],]", line)[1]) for line in handlers.journal()]


@both_levels
def test_between_fused_kernels(handlers, optimize):
    x = np.arange(100, dtype=np.float32)
    f = handlers.compile(export(lambda x: scale(x + 1, 3) - x, x), optimize=optimize)
    assert_array_equal(f(x), 2 * x + 3)


@pytest.mark.parametrize("name", ["api_version = 4 : i32, backend_config", "mhlo.backend_config"])
def test_attributes(handlers, name):
    config = """{z = "text", B = true, code = 200 : ui8, n = -3 : i32, pi = 3.5 : f64,
      dense = dense<[[1, 2], [3, 4]]> : tensor<2x2xi64>, splat = dense<1.5> : tensor<3xf32>,
      array = array<i32: 5, 6>, flags = dense<[true, false, true]> : tensor<3xi1>, list = [7, 8],
      nested = {b = 1 : i64, a = {}}}"""
    handlers.compile(one_call("Describe", f"{name} = {config}", "tensor<f32>"))(np.float32(9))
    assert handlers.journal() == [
        "B=scalar:pred[1] array=s32[5,6] code=scalar:u8[200] dense=s64[1,2,3,4] flags=pred[1,0,1] "
        "list=s64[7,8] n=scalar:s32[-3] nested={ a={ } b=scalar:s64[1] } pi=scalar:f64[3.5] "
        "splat=f32[1.5,1.5,1.5] z=text []f32[9] -> []"
    ]


@both_levels
@pytest.mark.parametrize("rows", ["2", "rows"])
def test_layouts_and_run_time_extents(handlers, optimize, rows):
    def f(x):
        result = jax.ShapeDtypeStruct((2 * x.shape[0], 3, 2), x.dtype)
        layouts = {"input_layouts": [(1, 0)], "output_layouts": (1, 2, 0)}
        return jax.ffi.ffi_call("Describe", result, **layouts)(x)

    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape(f"{rows}, 3"), np.float32)
    y = handlers.compile(export(f, spec), optimize=optimize)(floats([1, 2, 3], [4, 5, 6]))
    assert handlers.journal() == ["[2,3]f32[1,4,2,5,3,6] -> [4,3,2]"]
    assert_array_equal(y, np.arange(24).reshape(3, 2, 4).transpose(2, 0, 1))


@both_levels
def test_tuples_tokens_and_empty_tensors(handlers, optimize):
    given = "tuple<tensor<2xi32>, tuple<!stablehlo.token, tensor<0x2xf32>>>"
    made = "tuple<tuple<tensor<0xf32>, tensor<2xf32>>, !stablehlo.token>"
    f = handlers.compile(
        one_call("Describe", "api_version = 4 : i32", given, made), optimize=optimize
    )
    empty, pair = f(np.int32([7, 8]), np.zeros((0, 2), np.float32))
    assert handlers.journal() == ["[2]s32[7,8] []token [0,2]f32[] -> [0] [2] []"]
    assert (empty.shape, pair.tolist()) == ((0,), [0, 1])


@both_levels
def test_a_token_is_an_effect(handlers, optimize):
    source = """func.func @main(%t: !stablehlo.token, %n: tensor<i32>) -> !stablehlo.token {
      %one = stablehlo.constant dense<1> : tensor<i32>
      %r:2 = stablehlo.while(%u = %t, %i = %one) : !stablehlo.token, tensor<i32> cond {
        %go = stablehlo.compare LE, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %go : tensor<i1>
      } do {
        %v = stablehlo.custom_call @Describe(%u, %i) {api_version = 4 : i32}
            : (!stablehlo.token, tensor<i32>) -> !stablehlo.token
        %next = stablehlo.add %i, %one : tensor<i32>
        stablehlo.return %v, %next : !stablehlo.token, tensor<i32>
      }
      return %r#0 : !stablehlo.token
    }"""
    handlers.compile(source, optimize=optimize)(np.int32(3))
    assert noted(handlers) == [1, 2, 3]


@both_levels
def test_effects_run_in_program_order(handlers, optimize):
    def f(x, n):
        early = x + 1
        note(early)
        note(n)
        note(n)
        late = x + 2

        def body(i, total):
            note(n)
            jax.lax.cond(i == 1, lambda: note(i), lambda: None)
            jax.lax.switch(i, [lambda: note(i + 10), lambda: None, lambda: note(i + 20)])
            return total

        jax.lax.fori_loop(0, n, body, 0)
        jax.lax.while_loop(lambda i: (note(i), i < 1)[1], lambda i: i + 1, 0)
        return late * early

    arguments = np.full(64, 40, np.float32), np.int32(3)
    handlers.compile(export(f, *arguments), optimize=optimize)(*arguments)
    assert noted(handlers) == [41, 3, 3, 3, 10, 3, 1, 3, 22, 0, 1]


def test_fusion_moves_no_effect(handlers):
    def f(x, n):
        note(x + 1)
        note(n)
        note(x + 2)
        jax.lax.fori_loop(0, n, lambda i, _: note(i), None)
        note(x + 3)

    arguments = np.full(64, 40, np.float32), np.int32(1)
    handlers.compile(export(f, *arguments))(*arguments)
    assert noted(handlers) == [41, 1, 42, 0, 43]


def test_pure_calls_are_merged_and_dropped(handlers):
    call = "stablehlo.custom_call @Describe(%{}) {{api_version = 4 : i32}} : (tensor<f32>) -> tensor<f32>"
    handlers.compile(f"""func.func @main(%x: tensor<f32>, %y: tensor<f32>) -> tensor<f32> {{
      %a = {call.format("x")}
      %b = {call.format("x")}
      %unused = {call.format("y")}
      %sum = stablehlo.add %a, %b : tensor<f32>
      return %sum : tensor<f32>
    }}""")(np.float32(1), np.float32(2))
    assert noted(handlers) == [1]


def test_a_call_that_may_fail_stays_in_its_loop(handlers):
    def f(x, n):
        return jax.lax.fori_loop(0, n, lambda _, total: total + scale(x), x)

    arguments = floats(-1), np.int32(0)
    assert_array_equal(handlers.compile(export(f, *arguments))(*arguments), [-1])


@both_levels
@pytest.mark.parametrize("size", ["64", "?"])
def test_aliases(handlers, optimize, size):
    t = f"tensor<{size}xf32>"
    call = f"stablehlo.custom_call @Increment(%VALUE) {{{IN_PLACE}}} : ({t}) -> {t}"
    source = f"""func.func @main(%x: {t}) -> ({t}, {t}) {{
      %a = {call.replace("VALUE", "x")}
      %b = {call.replace("VALUE", "a")}
      %c = {call.replace("VALUE", "b")}
      return %a, %c : {t}, {t}
    }}"""
    x = np.zeros(64, np.float32)
    a, c = handlers.compile(source, optimize=optimize)(x)
    assert [set(value) for value in (x, a, c)] == [{0}, {1}, {3}]


def test_an_alias_of_a_dying_operand_needs_no_copy(handlers, tmp_path):
    t = "tensor<64xf32>"
    source = f"""func.func @main(%x: {t}) -> {t} {{
      %a = stablehlo.negate %x : {t}
      %b = stablehlo.custom_call @Increment(%a) {{{IN_PLACE}}} : ({t}) -> {t}
      return %b : {t}
    }}"""
    f = handlers.compile(source, dump=tmp_path)
    assert f.workspace_bytes == 0
    assert "tenon.copy" not in next(tmp_path.glob("*-plan.mlir")).read_text()


def test_each_site_has_its_own_state(handlers):
    call = f"stablehlo.custom_call @Count() {{{EFFECT}, backend_config = {{start = 5.0 : f32}}}}"
    f = handlers.compile(f"""func.func @main() -> (tensor<f32>, tensor<f32>) {{
      %a = {call} : () -> tensor<f32>
      %b = {call} : () -> tensor<f32>
      return %a, %b : tensor<f32>, tensor<f32>
    }}""")
    assert [tuple(f()), tuple(f())] == [(5, 5), (6, 6)]
    assert handlers.library.CountLiveCounters() == 2
    del f
    gc.collect()
    assert handlers.library.CountLiveCounters() == 0


def test_a_registered_bundle_runs_every_stage(handlers):
    f = handlers.compile(one_call("stages", EFFECT))
    assert handlers.journal() == ["0"]
    f(floats(1, 2, 3))
    assert handlers.journal() == ["1", "2", "3"]


@pytest.mark.parametrize("threads", [1, 3])
def test_futures_tasks_and_scratch(handlers, threads):
    f = handlers.compile(one_call("Square", EFFECT, "tensor<50xf32>"), threads=threads)
    x = np.arange(50, dtype=np.float32)
    assert_array_equal(f(x), x * x)
    with pytest.raises(tenon.Error, match="'Square' failed: late failure"):
        f(-x)


@both_levels
def test_an_error_ends_the_call(handlers, optimize):
    def f(x):
        def body(x):
            y = scale(x, 1) - 1
            note(y)
            return y

        # Only the error can end this loop.
        x = jax.lax.while_loop(lambda x: (x[0] < 9) | ~(x[0] < 8), body, x)
        note(x)

    compiled = handlers.compile(export(f, floats(1)), optimize=optimize)
    for _ in range(2):
        with pytest.raises(
            tenon.Error, match="'Scale' failed: element 0 is 100% negative"
        ) as error:
            compiled(floats(1))
        assert "from test_native_kernels.py:" in str(error.value)
        assert noted(handlers) == [0, -1]


@pytest.mark.parametrize(("rows", "twice"), [(3, 6), ("?", "?")])
def test_composite(handlers, rows, twice):
    x, y = f"tensor<{rows}xf32>", f"tensor<{twice}xf32>"
    f = handlers.compile(f"""
    func.func @main(%x: {x}) -> {y} {{
      %rows = stablehlo.get_dimension_size %x, dim = 0 : ({x}) -> tensor<i32>
      %y = stablehlo.composite "test.Describe" %rows, %x
          {{decomposition = @body, composite_attributes = {{label = "hi"}}}} : (tensor<i32>, {x}) -> {y}
      return %y : {y}
    }}
    func.func private @body(%rows: tensor<i32> {{jax.global_constant = "rows"}}, %x: {x}) -> {y} {{
      %y = stablehlo.concatenate %x, %x, dim = 0 : ({x}, {x}) -> {y}
      return %y : {y}
    }}""")
    assert_array_equal(f(floats(4, 5, 6)), np.arange(6))
    assert handlers.journal() == ["label=hi [3]f32[4,5,6] -> [6]"]
    assert f.kernel_count == 0


def test_a_composite_has_the_effects_of_its_decomposition(handlers):
    handlers.compile(f"""
    func.func @main(%x: tensor<f32>) {{
      stablehlo.composite "test.Describe" %x {{decomposition = @body}} : (tensor<f32>) -> ()
      return
    }}
    func.func private @body(%x: tensor<f32>) {{
      stablehlo.custom_call @print(%x) {{{EFFECT}}} : (tensor<f32>) -> ()
      return
    }}""")(np.float32(1))
    assert noted(handlers) == [1]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (one_call("Scale", ""), "2:12: custom call 'Scale' uses version 1 of the custom-call API"),
        (one_call("Scale", "api_version = 2 : i32"), "uses version 2"),
        (one_call("Scale", DOUBLE, "tensor<2xi4>"), "has a 'tensor<2xi4>'"),
        (one_call("Scale", DOUBLE, result="tensor<?xf32>"), "a result of unknown size"),
        (one_call("Scale", "mhlo.backend_config = {t = f32}"), "has the attribute t = f32"),
        (one_call("Scale", f"{DOUBLE}, indices_of_shape_operands = dense<1> : tensor<1xi64>"), "must list"),
        (one_call("TooNew", EFFECT), "uses version 0.99 of XLA's FFI, expected 0.1 to 0.20"),
        (one_call("Absent", EFFECT), "handlers.so has no symbol 'Absent'"),
        (one_call("Count", "mhlo.backend_config = {start = -1.0 : f32}"), "start is negative"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)  # fmt: skip
def test_refusals(handlers, source, message):
    with pytest.raises(tenon.Error, match=re.escape(message)):
        handlers.compile(source)


def test_a_program_cannot_call_a_kernel_itself():
    with pytest.raises(tenon.Error, match=r"'tenon\.native_call' is not supported"):
        tenon.compile("""func.func @main() {
          tenon.native_call "x"() {kernel = 0, input_layouts = [], result_layouts = [],
                                   aliases = array<i64>, has_effects} : () -> ()
          return
        }""")


MAIN = """
#include "model.h"
#include <stdio.h>
int main(void) {
  float x[] = {1, 2, 3}, y[3];
  tenon_context context = {0};
  if (model_call(&context, x, y) != TENON_OK)
    return puts(context.error), 1;
  x[1] = -1;
  printf("%g\\n", y[2]);
  printf("%d %s\\n", model_call(&context, x, y) == TENON_KERNEL_FAILED, context.error);
}
"""


def test_a_saved_library_works_in_a_new_process(handlers, tmp_path):
    def run(command):
        done = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, text=True)
        return done.stdout + done.stderr

    shutil.copy(handlers.path, tmp_path)
    (tmp_path / "model.mlir").write_text(one_call("twice", DOUBLE))
    (tmp_path / "main.c").write_text(MAIN)
    assert run("tenon compile model.mlir --kernel twice=handlers.so:Scale -o model.so") == ""
    assert run("cc main.c ./model.so -o main") == ""
    assert run("./main").splitlines() == [
        "6",
        "1 model.mlir:2:12: custom call 'twice' failed: element 1 is 100% negative",
    ]
    assert run("tenon run model.so --input 3xf32=1,2,3") == "3xf32=2,4,6\n"
    assert_array_equal(tenon.load(tmp_path / "model.so")(floats(1, 2, 3)), [2, 4, 6])

    (tmp_path / "handlers.so").unlink()
    missing = "custom call 'twice' cannot load its kernel: handlers.so: cannot open"
    assert missing in run("./main")
    assert missing in run("tenon run model.so --input 3xf32=1,2,3")


def test_a_library_without_kernels_has_no_host_for_them(tmp_path):
    tenon.compile("func.func @main() { return }").save(tmp_path / "plain.so")
    assert b"dlopen" not in (tmp_path / "plain.so").read_bytes()


def test_example():
    script = ROOT / "examples/ffi/rms_norm.py"
    subprocess.run([sys.executable, "-W", "error::RuntimeWarning", script], check=True)
