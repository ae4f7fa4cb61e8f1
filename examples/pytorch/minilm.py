"""Exports a sentence embedder for any batch and length, and its weights, to the working folder."""

from pathlib import Path

import jax
import numpy as np
import safetensors.numpy
import torch
import transformers

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MAX_LENGTH = 512
DIMENSIONS = ({0: torch.export.Dim("batch"), 1: torch.export.Dim("length", max=MAX_LENGTH)},) * 2


class Embedder(torch.nn.Module):
    """Gives a unit vector for each sentence. `mask` is 1 at a token and 0 at padding."""

    def __init__(self) -> None:
        super().__init__()
        self.model = transformers.BertModel.from_pretrained(MODEL, add_pooling_layer=False)
        self.eval()

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        states = self.model(tokens, attention_mask=mask).last_hidden_state
        total = (states * mask[..., None]).sum(1)
        return total * (total * total).sum(1, keepdim=True).rsqrt()


def main() -> None:
    import torchax.export  # Only here: it breaks torch.compile, as in bert.py.

    torchax.default_env()  # Loads the ops that exported_program_to_jax needs.
    samples = tuple(torch.ones(2, 7, dtype=torch.int64) for _ in DIMENSIONS)
    program = torch.export.export(Embedder(), samples, dynamic_shapes=DIMENSIONS)
    names, values, call = torchax.export.exported_program_to_jax(program, export_raw=True)
    arrays = [value.int() if value.dtype == torch.int64 else value for value in values]
    weights = {
        name: np.ascontiguousarray(x.detach()) for name, x in zip(names, arrays, strict=True)
    }

    embed = jax.jit(lambda weights, *inputs: call([weights[name] for name in names], inputs)[0])
    shape = jax.export.symbolic_shape("batch, length", constraints=[f"length <= {MAX_LENGTH}"])
    rows = jax.ShapeDtypeStruct(shape, np.int32)
    exported = jax.export.export(embed)(weights, rows, rows)
    safetensors.numpy.save_file(weights, "minilm.safetensors")
    Path("minilm.mlirbc").write_bytes(exported.mlir_module_serialized)


if __name__ == "__main__":
    main()
