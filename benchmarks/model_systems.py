"""A worker of models.py: loads one model of the working folder into one system, and times it.

For each line of input, a number of seconds, it writes a line with the times of that many seconds'
calls. Each system imports only its own packages, since they are in different environments.
"""

import functools
import importlib
import json
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np


class Model(NamedTuple):
    """`script` is in examples/pytorch, has `module` and writes `program`. The results after its
    first are its last arguments, updated."""

    script: str
    module: str
    program: str
    # The batch and the length, if the exports leave them open.
    sizes: tuple[int, int] | None = None


MODELS = {
    "resnet50": Model("resnet50", "Classifier", "resnet50.mlirbc"),
    "bert": Model("bert", "Encoder", "bert.mlirbc"),
    "gpt2": Model("gpt2", "Step", "decode.mlirbc"),
} | {
    f"minilm-{batch}x{length}": Model("minilm", "Embedder", "minilm.mlirbc", (batch, length))
    for batch, length in [(1, 16), (1, 37), (1, 128), (8, 100)]
}

Run = Callable[[], Any]


def prepare_tenon(
    model: str, inputs: list[np.ndarray], threads: int, for_any_size: bool = True
) -> Run:
    import tenon

    script, _, program, sizes = MODELS[model]
    executable = tenon.compile(program, bind=f"{script}.safetensors", threads=threads)
    if sizes and for_any_size:
        with tempfile.TemporaryDirectory() as folder:
            executable.save(f"{folder}/model.so")
            executable = tenon.load(f"{folder}/model.so", threads=threads)
    return lambda: executable(*inputs)


def prepare_onnxruntime(model: str, inputs: list[np.ndarray], threads: int) -> Run:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    path = f"{MODELS[model].script}.onnx"
    session = ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    inputs = [widen(x) for x in inputs]
    first, *updated = read_arrays(f"{model}.expected.npz")
    outputs = [aligned(np.zeros_like(first)), *inputs[len(inputs) - len(updated) :]]
    binding = session.io_binding()
    for argument, x in zip(session.get_inputs(), inputs, strict=True):
        binding.bind_cpu_input(argument.name, x)
    for result, x in zip(session.get_outputs(), outputs, strict=True):
        binding.bind_output(result.name, "cpu", 0, x.dtype, x.shape, x.ctypes.data)

    def run() -> list[np.ndarray]:
        session.run_with_iobinding(binding)
        return outputs

    return run


def import_openvino() -> Any:
    # Without this package, importing OpenVINO reports nothing to its makers.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    return importlib.import_module("openvino")


def prepare_openvino(model: str, inputs: list[np.ndarray], threads: int) -> Run:
    ov = import_openvino()
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",  # The default is bf16, where the processor has that.
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        # Otherwise it takes fewer threads where two cores are halves of one.
        "ENABLE_HYPER_THREADING": True,
    }
    compiled = ov.Core().compile_model(f"{MODELS[model].script}.xml", "CPU", settings)
    request = compiled.create_infer_request()
    arguments = [widen(x) for x in inputs]
    return lambda: request.infer(arguments, share_inputs=True, share_outputs=True).to_tuple()


def prepare_pytorch(
    model: str, inputs: list[np.ndarray], threads: int, compiled: bool = False
) -> Run:
    import torch

    torch.set_num_threads(threads)
    module, arguments = load_module(model), to_arguments(model, inputs)
    if model == "resnet50":
        module = module.to(memory_format=torch.channels_last)
    if compiled:
        module = torch.compile(module, options={"freezing": True})
    return torch.inference_mode()(lambda: module(*arguments))


SYSTEMS: dict[str, Callable[[str, list[np.ndarray], int], Run]] = {
    "tenon": prepare_tenon,
    "tenon-static": functools.partial(prepare_tenon, for_any_size=False),
    "onnxruntime": prepare_onnxruntime,
    "openvino": prepare_openvino,
    "pytorch": prepare_pytorch,
    "torch.compile": functools.partial(prepare_pytorch, compiled=True),
}


def is_timed(system: str, model: str) -> bool:
    if system == "tenon-static":
        return MODELS[model].sizes is not None
    # OpenVINO would copy the cache in each call.
    return (system, model) != ("openvino", "gpt2")


def load_module(model: str) -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return getattr(importlib.import_module(MODELS[model].script), MODELS[model].module)()


def widen(x: np.ndarray) -> np.ndarray:
    """PyTorch's indices have 64 bits, where JAX's have 32."""
    return x.astype(np.int64) if x.dtype == np.int32 else x


def to_arguments(model: str, inputs: Sequence[np.ndarray]) -> tuple[Any, ...]:
    import torch

    tensors = [torch.from_numpy(widen(x)) for x in inputs]
    return (*tensors[:2], tensors[2:]) if model == "gpt2" else tuple(tensors)


def flatten(results: Any) -> list[np.ndarray]:
    if isinstance(results, list | tuple):
        return [x for result in results for x in flatten(result)]
    return [np.asarray(results)]


def check(results: Any, expected: Sequence[np.ndarray]) -> None:
    for result, want in zip(flatten(results), expected, strict=True):
        np.testing.assert_allclose(result, want, rtol=0, atol=1e-3, strict=True)


def read_arrays(path: str) -> list[np.ndarray]:
    with np.load(path) as file:
        return [aligned(x) for x in file.values()]


def aligned(x: np.ndarray) -> np.ndarray:
    """A copy that starts at a cache line, as each system's own allocator would give."""
    memory = np.empty(x.nbytes + 64, np.uint8)
    copy = np.ndarray(x.shape, x.dtype, memory, offset=-memory.ctypes.data % 64)
    copy[...] = x
    return copy


def time_calls(run: Run, seconds: float, expected: Sequence[np.ndarray]) -> list[float]:
    run()  # Wakes the threads, and refills the caches after another system's turn.
    times: list[float] = []
    while not times or sum(times) < seconds:
        start = time.perf_counter()
        results = run()
        times.append(time.perf_counter() - start)
    check(results, expected)
    return times


def main() -> None:
    system, model, threads = sys.argv[1:]
    run = SYSTEMS[system](model, read_arrays(f"{model}.inputs.npz"), int(threads))
    expected = read_arrays(f"{model}.expected.npz")
    for line in sys.stdin:
        print(json.dumps(time_calls(run, float(line), expected)), flush=True)


if __name__ == "__main__":
    main()
