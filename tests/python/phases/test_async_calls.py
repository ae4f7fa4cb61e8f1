"""The custom calls in which JAX writes asynchronous collectives."""

import json

import numpy as np
import pytest

import tenon

X = np.arange(8, dtype=np.float32).reshape(2, 4)
BOTH = {"replica_groups": [[0, 1]], "channel_id": 1}
GLOBAL = BOTH | {"use_global_device_ids": True}
SPLIT = {"split_dimension": 0, "concat_dimension": 0, "split_count": 2}


def program(name, config, size):
    out = f"tensor<{size}xf32>"
    notes = f"{{async_collective_config = {json.dumps(json.dumps(config))}}}"
    return f"""module attributes {{mhlo.num_partitions = 2 : i32}} {{
      sdy.mesh @mesh = <["i"=2]>
      func.func private @add(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {{
        %0 = stablehlo.add %a, %b : tensor<f32>
        return %0 : tensor<f32>
      }}
      func.func @main(%x: tensor<8xf32>) -> tensor<{2 * size}xf32> {{
        %y = sdy.manual_computation(%x) in_shardings=[<@mesh, [{{"i"}}]>]
            out_shardings=[<@mesh, [{{"i"}}]>] manual_axes={{"i"}} (%own: tensor<4xf32>) {{
          %0 = stablehlo.custom_call @"{name}-start"(%own) {{mhlo.frontend_attributes = {notes},
              called_computations = [{"@add" * ("reduce" in name)}]}} : (tensor<4xf32>) -> {out}
          %1 = stablehlo.custom_call @"{name}-done"(%0) : ({out}) -> {out}
          sdy.return %1 : {out}
        }} : (tensor<8xf32>) -> tensor<{2 * size}xf32>
        return %y : tensor<{2 * size}xf32>
      }}
    }}"""


@pytest.mark.parametrize(
    ("name", "config", "want"),
    [
        ("all-gather", GLOBAL | {"all_gather_dimension": 0}, np.stack([X, X])),
        ("all-reduce", GLOBAL, X + X[::-1]),
        ("all-to-all", BOTH | SPLIT, X.reshape(2, 2, 2).swapaxes(0, 1)),
        ("collective-permute", {"permutation": [[0, 1], [1, 0]], "channel_id": 1}, X[::-1]),
        ("reduce-scatter", GLOBAL | {"scatter_dimension": 0, "tiled": True}, X.sum(0)),
    ],
)
def test_on_two_devices(name, config, want):
    f = tenon.compile(program(name, config, want.size // 2))
    np.testing.assert_array_equal(f(X.ravel()), want.ravel())


@pytest.mark.parametrize(
    "config", [[], {}, {"replica_groups": 3}, {"replica_groups": [[0], [1, 2]]}]
)
def test_a_wrong_config_is_refused(config):
    with pytest.raises(tenon.Error, match="JAX's config|replica_groups"):
        tenon.compile(program("all-reduce", config, 4))
