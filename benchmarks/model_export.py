"""Writes into the working folder all that models.py needs for one script: the StableHLO export and
weights, the exports for ONNX Runtime and OpenVINO, inputs, and PyTorch's results for them."""

import importlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from model_systems import MODELS, flatten, import_openvino, is_timed, load_module, to_arguments
from onnxscript import FLOAT, INT64
from onnxscript.onnx_opset import opset24

random = np.random.default_rng(0)


def make_inputs(model: str, module: Any) -> list[np.ndarray]:
    if model == "resnet50":
        return [random.standard_normal((1, 3, 224, 224), np.float32)]
    tokens = random.integers(1000, 30000, MODELS[model].sizes or (1, 128), np.int32)
    if model != "gpt2":
        return [tokens, np.ones_like(tokens)]
    # The token takes the cache's last place, so that no system can skip masked positions.
    import gpt2

    empty = [np.zeros(gpt2.CACHE_SHAPE, np.float32) for _ in range(gpt2.CACHE_ARRAYS)]
    start = np.array(0, np.int32)
    cache = flatten(module(*to_arguments(model, [tokens[:, :-1], start, *empty])))[1:]
    return [tokens[:, -1:], np.array(gpt2.CONTEXT - 1, np.int32), *cache]


def write_cache(
    self: FLOAT, indices: Sequence[INT64 | None], values: FLOAT, accumulate: bool = False
) -> FLOAT:
    """`cache[:, :, positions] = values`, for one position. This runs in place, where the exporter's
    own translation transposes the whole cache twice."""
    return opset24.TensorScatter(self, values, indices[2], axis=2)


def export_for_peers(model: str, module: Any, arguments: tuple[Any, ...]) -> None:
    script, _, _, sizes = MODELS[model]
    torch.onnx.export(
        module,
        arguments,
        f"{script}.onnx",
        dynamic_shapes=importlib.import_module(script).DIMENSIONS if sizes else None,
        opset_version=24,  # has Attention and TensorScatter
        custom_translation_table={torch.ops.aten.index_put.default: write_cache},
        verbose=False,
    )
    if is_timed("openvino", model):
        ov = import_openvino()
        shapes = [[-1] * x.ndim if sizes else list(x.shape) for x in arguments]
        converted = ov.convert_model(module, example_input=arguments, input=shapes)
        ov.save_model(converted, f"{script}.xml", compress_to_fp16=False)


def main() -> None:
    script = sys.argv[1]
    models = [name for name, model in MODELS.items() if model.script == script]
    module = load_module(models[0])
    expected = {}
    with torch.no_grad():
        for model in models:
            inputs = make_inputs(model, module)
            np.savez(f"{model}.inputs.npz", *inputs)
            arguments = to_arguments(model, inputs)
            expected[model] = [x.copy() for x in flatten(module(*arguments))]
        # The last has no size of 1, which an export would take as fixed.
        export_for_peers(models[-1], module, arguments)
    importlib.import_module(script).main()
    # Last, since their presence says that the rest is whole.
    for model, results in expected.items():
        np.savez(f"{model}.expected.npz", *results)


if __name__ == "__main__":
    main()
