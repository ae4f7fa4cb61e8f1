"""Builds rms_norm.cc, fits it to a composite of a small model, and compares the model with JAX."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

import tenon


@partial(jax.lax.composite, name="example.rms_norm")
def rms_norm(x: jax.Array, weights: jax.Array, *, epsilon: float) -> jax.Array:
    return x * jax.lax.rsqrt(jnp.mean(x * x, axis=-1, keepdims=True) + epsilon) * weights


@jax.jit
def model(x: jax.Array, matrix: jax.Array, weights: jax.Array) -> jax.Array:
    return jnp.tanh(rms_norm(x @ matrix, weights, epsilon=1e-5))


def main() -> None:
    random = np.random.default_rng(0)
    arguments = [random.standard_normal(shape, np.float32) for shape in [(8, 32), (32, 64), (64,)]]
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "rms_norm.so"
        flags = ["-std=c++17", "-O2", "-shared", "-fPIC", "-isystem", jax.ffi.include_dir()]
        source = Path(__file__).with_suffix(".cc")
        subprocess.run(["c++", *flags, source, "-o", library], check=True)
        compiled = tenon.compile(
            jax.export.export(model)(*arguments), kernels={"example.rms_norm": f"{library}:RmsNorm"}
        )
    np.testing.assert_allclose(compiled(*arguments), model(*arguments), atol=1e-5)
    print("The model with the kernel agrees with JAX.")


if __name__ == "__main__":
    main()
