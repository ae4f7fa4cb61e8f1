"""A plug-in built with an installation's headers. scripts/check-install.sh runs this."""

import subprocess

import numpy as np

import tenon

MODEL = """
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.custom_call @example.scale(%x)
      {api_version = 4 : i32, backend_config = {factor = 10.0 : f32}}
      : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}"""


def test_a_plugin_builds_and_loads(tmp_path):
    settings = f"-DCMAKE_PREFIX_PATH={tenon.__path__[0]}", "-DCMAKE_CXX_COMPILER=clang++-22"
    subprocess.run(["cmake", "-S", "examples/plugin", "-B", tmp_path, *settings], check=True)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    scale = tenon.compile(MODEL, plugins=[tmp_path / "libexample.so"])
    assert scale(np.float32([1, 2])).tolist() == [10, 20]
