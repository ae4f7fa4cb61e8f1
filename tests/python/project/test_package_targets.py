"""Projects that build against the CMake package: a pass plug-in, and a program for MPI."""

import jax
from jax.sharding import AbstractMesh, AxisType, PartitionSpec

from tests.support.commands import run
from tests.support.paths import ROOT

BUFFERS = """\
func.func @f(%p: !llvm.ptr, %m: memref<4xf32>, %x: tensor<4xf32>) {
  tenon.run_native "scale"(%p, %p) {kernel = 0} : (none, tensor<4xf32>) -> tensor<4xf32>
  stablehlo.custom_call @fill(%x, %m) : (tensor<4xf32>, memref<4xf32>) -> ()
  return
}
"""

MPI_PROJECT = """\
cmake_minimum_required(VERSION 3.25)
project(Normalize LANGUAGES C)
find_package(Tenon 0.1 REQUIRED)
tenon_add_model(model MODELS model.jax)
add_executable(app main.c)
target_link_libraries(app PRIVATE model Tenon::MPI)
"""

MPI_MAIN = """\
#include "model.h"
#include <stdio.h>
#include <stdlib.h>
#include <tenon/mpi.h>

int main(void) {
  const float x[] = {1, 1, 2, 4};
  float y[4];
  tenon_context context = {0};
  if (tenon_mpi_join(&context) || model_prepare(&context, &context.workspace_bytes))
    return puts(context.error), 1;
  context.workspace = aligned_alloc(TENON_WORKSPACE_ALIGNMENT, context.workspace_bytes);
  if (model_call(&context, x, y))
    return puts(context.error), 1;
  if (context.transport->rank == 0)
    printf("%g %g\\n", y[0], y[3]);
}
"""


def build(source, folder, *options):
    prefix = f"-DCMAKE_PREFIX_PATH={ROOT / 'build'}"
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", prefix, *options)
    run("cmake", "--build", folder)


def test_a_plugin_adds_a_dialect_and_sees_effects(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build(ROOT / "examples/pass-plugin", "plugin", "-DCMAKE_CXX_COMPILER=clang++-22")
    (tmp_path / "op.mlir").write_text('"example.op"() : () -> ()')
    assert "example.op" in run("tenon-opt", "op.mlir", "--load-dialect-plugin=plugin/libpasses.so")

    (tmp_path / "buffers.mlir").write_text(BUFFERS)
    survey = "--pass-pipeline=builtin.module(example-survey)"
    output = run("tenon-opt", "buffers.mlir", "--load-pass-plugin=plugin/libpasses.so", survey)
    assert [line for line in output.splitlines() if "remark" in line] == [
        "buffers.mlir:2:3: remark: reads operand 0",
        "buffers.mlir:2:3: remark: writes operand 1",
        "buffers.mlir:3:3: remark: reads operand 1",
        "buffers.mlir:3:3: remark: writes operand 1",
    ]


def test_a_c_program_links_the_mpi_target(tmp_path):
    mesh, halves = AbstractMesh((2,), ("i",), (AxisType.Auto,)), PartitionSpec("i")

    @jax.jit
    @jax.shard_map(mesh=mesh, in_specs=halves, out_specs=halves)
    def normalize(x):
        return x / jax.lax.psum(x.sum(), "i")

    exported = jax.export.export(normalize)(jax.ShapeDtypeStruct((4,), "float32"))
    (tmp_path / "model.jax").write_bytes(exported.serialize())
    (tmp_path / "main.c").write_text(MPI_MAIN)
    (tmp_path / "CMakeLists.txt").write_text(MPI_PROJECT)
    build(tmp_path, tmp_path / "build")
    assert run("mpirun", "-n", "2", tmp_path / "build/app") == "0.125 0.5\n"
