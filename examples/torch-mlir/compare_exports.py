"""Exports models with torch-mlir, runs them with Tenon, and compares the results with PyTorch's.

Each is exported with fixed shapes, with a dynamic batch, and with a dynamic length too if it has
one. It runs from text through the command, from bytecode through Python, and as one saved library.
Needs requirements.txt, the `tenon` package, and its command on PATH.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_mlir import fx

import tenon

# By the number of dynamic dimensions: the batches and lengths to run. The first is the sample.
SIZES = [[(3, 5)], [(3, 5), (1, 5), (6, 5)], [(3, 5), (1, 2), (2, 9)]]


class Attention(nn.Module):
    """Learned positions, heads split by `view`, and a mask among the inputs."""

    def __init__(self) -> None:
        super().__init__()
        self.positions = nn.Embedding(64, 8)
        self.project = nn.Linear(8, 24)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        batch, length, _ = x.shape
        x = self.project(x + self.positions(torch.arange(length)))
        q, k, v = (part.view(batch, length, -1, 4).transpose(1, 2) for part in x.chunk(3, -1))
        scores = (q @ k.transpose(2, 3) / 2).masked_fill(~mask[:, None, None, :], -1e9)
        return (scores.softmax(-1) @ v).transpose(1, 2).reshape(batch, length, -1)


class Causal(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return functional.scaled_dot_product_attention(x, x, x, is_causal=True)[:, -1]


class Model(NamedTuple):
    module: nn.Module
    make_inputs: Callable[[int, int], tuple[Tensor, ...]]
    dynamic_dimensions: int


def make_models() -> dict[str, Model]:
    mlp = [nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 16), nn.GELU(), nn.Linear(16, 4)]
    norm = nn.BatchNorm2d(8)
    norm(torch.randn(4, 8, 2, 2) + 1)  # Moves its statistics off 0 and 1.
    cnn = [nn.Conv2d(3, 8, 3, padding=1), norm, nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(8, 8, 3)]
    head = [nn.AvgPool2d(2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 3)]
    return {
        "mlp": Model(nn.Sequential(*mlp), lambda b, _: (torch.randn(b, 8),), 1),
        "transformer": Model(
            nn.TransformerEncoderLayer(16, 4, 32, batch_first=True),
            lambda b, n: (torch.randn(b, n, 16),),
            2,
        ),
        "cnn": Model(nn.Sequential(*cnn, *head), lambda b, _: (torch.randn(b, 3, 12, 12),), 1),
        "embedding": Model(
            nn.Sequential(nn.Embedding(20, 8), nn.LayerNorm(8)),
            lambda b, n: (torch.randint(20, (b, n)),),
            2,
        ),
        "attention": Model(
            Attention(), lambda b, n: (torch.randn(b, n, 8), torch.rand(b, n) < 0.7), 2
        ),
        "causal": Model(Causal(), lambda b, n: (torch.randn(b, n, 8),), 2),
        # torch-mlir cannot export this one with a dynamic batch.
        "lstm": Model(nn.LSTM(4, 6, batch_first=True), lambda b, n: (torch.randn(b, n, 4),), 0),
    }


def run_command(program: Path, inputs: list[np.ndarray]) -> np.ndarray:
    output = program.with_name("results.npz")
    command: list[str | Path] = ["tenon", "run", program, "--output", output]
    for index, array in enumerate(inputs):
        np.save(program.with_name(f"{index}.npy"), array)
        command += ["--input", program.with_name(f"{index}.npy")]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    with np.load(output) as results:
        return next(iter(results.values()))


def first(results: Any) -> Any:
    return results[0] if isinstance(results, tuple) else results


def check(model: Model, dynamic: int, folder: Path) -> None:
    sample = model.make_inputs(*SIZES[dynamic][0])
    shapes = [dict.fromkeys(range(dynamic), torch.export.Dim.DYNAMIC) for _ in sample]
    program = torch.export.export(model.module.eval(), sample, dynamic_shapes=shapes)
    module = fx.export_and_import(program, output_type="stablehlo")
    text, bytecode, library = (folder / name for name in ("m.mlir", "m.mlirbc", "m.so"))
    text.write_text(str(module))
    with bytecode.open("wb") as file:
        module.operation.write_bytecode(file)
    subprocess.run(["tenon", "compile", text, "-o", library], check=True, stdout=subprocess.DEVNULL)
    executable = tenon.compile(bytecode)

    for sizes in SIZES[dynamic]:
        inputs = model.make_inputs(*sizes)
        expected = first(model.module(*inputs)).detach().numpy()
        arrays = [tensor.numpy() for tensor in inputs]
        for found in (
            run_command(text, arrays),
            first(executable(*arrays)),
            run_command(library, arrays),
        ):
            np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5, strict=True)


def main() -> None:
    torch.manual_seed(0)
    models = make_models()
    for name in sys.argv[1:] or models:
        for dynamic in range(models[name].dynamic_dimensions + 1):
            with tempfile.TemporaryDirectory() as folder:
                check(models[name], dynamic, Path(folder))
            print(f"{name}, {dynamic} dynamic dimensions: matches PyTorch", flush=True)


if __name__ == "__main__":
    main()
