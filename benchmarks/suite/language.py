"""Benchmark programs from language models: narrow weights, narrow arithmetic and long attention.

A bfloat16 weight arrives as uint16 and an int4 weight as half a uint8, as they lie in checkpoints.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from suite.layers import affine, layer_norm, normal, rms_norm
from suite.registry import Function, Program, Rng, Tree, workload


def bf16_bits(x: np.ndarray) -> np.ndarray:
    return x.astype(jnp.bfloat16).view(np.uint16)


def from_bits(bits: Tree) -> Tree:
    return lax.bitcast_convert_type(bits, jnp.bfloat16)


def int8_weights(rng: Rng, fan_out: int, fan_in: int) -> Tree:
    return (
        rng.integers(-127, 128, (fan_out, fan_in), dtype=np.int8),
        rng.uniform(0.8, 1.2, fan_out).astype(np.float32) / np.float32(74 * fan_in**0.5),
    )


def int4_weights(rng: Rng, fan_out: int, fan_in: int, group: int) -> Tree:
    return (
        rng.integers(0, 256, (fan_out, fan_in // group, group // 2), dtype=np.uint8),
        (rng.uniform(0.8, 1.2, (fan_out, fan_in // group, 1)) / (4.6 * fan_in**0.5)).astype(
            np.float16
        ),
    )


def int4_linear(x: Array, p: Tree) -> Tree:
    """The low half of byte i is element i of its group, and the high half i + group / 2."""
    nibbles = jnp.concatenate([p[0] & 15, p[0] >> 4], -1)
    return (
        x
        @ ((nibbles.astype(jnp.float32) - 7.5) * p[1].astype(jnp.float32)).reshape(len(p[0]), -1).T
    )


def int8_linear(x: Array, p: Tree) -> Tree:
    return x @ (p[0].astype(jnp.float32) * p[1][:, None]).T


def w8a8_linear(x: Array, p: Tree) -> Tree:
    scale = jnp.abs(x).max(-1, keepdims=True) / 127
    narrow = jnp.round(x / scale).astype(jnp.int8)
    return (
        jnp.einsum("...i,oi->...o", narrow, p[0], preferred_element_type=jnp.int32) * scale * p[1]
    )


def gated_stack(linear: Function) -> Function:
    def run(layers: Tree, x: Array) -> Tree:
        for gate, up, down in layers:
            h = rms_norm(x, 1.0)
            x += linear(jax.nn.silu(linear(h, gate)) * linear(h, up), down)
        return x

    return run


def gated_weights(make: Function, width: int, inner: int, layers: int) -> Tree:
    return [(make(inner, width), make(inner, width), make(width, inner)) for _ in range(layers)]


@workload("language")
def int4_decode(rng: Rng) -> Program:
    weights = gated_weights(lambda o, i: int4_weights(rng, o, i, 32), 1024, 4096, 8)
    return gated_stack(int4_linear), (weights, normal(rng, 1, 1024))


@workload("language")
def int8_batch_decode(rng: Rng) -> Program:
    weights = gated_weights(lambda o, i: int8_weights(rng, o, i), 1024, 4096, 6)
    return gated_stack(int8_linear), (weights, normal(rng, 8, 1024))


@workload("language")
def w8a8_encoder(rng: Rng) -> Program:
    def encode(layers: Tree, x: Array) -> Tree:
        for up, down, norm in layers:
            x = layer_norm(x + w8a8_linear(jax.nn.gelu(w8a8_linear(x, up)), down) / 8, norm)
        return x

    layers = [
        (int8_weights(rng, 3072, 768), int8_weights(rng, 768, 3072), affine(rng, 768))
        for _ in range(4)
    ]
    return encode, (layers, normal(rng, 2, 128, 768))


@workload("language")
def bf16_prefill(rng: Rng) -> Program:
    def linear(x: Array, bits: Tree) -> Tree:
        return jnp.einsum(
            "ti,oi->to", x.astype(jnp.bfloat16), from_bits(bits), preferred_element_type=jnp.float32
        )

    weights = gated_weights(
        lambda o, i: bf16_bits(normal(rng, o, i, scale=0.5 * i**-0.5)), 768, 2048, 3
    )
    return gated_stack(linear), (weights, normal(rng, 256, 768))


@workload("language")
def grouped_attention_chunk(rng: Rng) -> Program:
    """A chunk of a prompt attends to the cache, with grouped heads and a run-time offset."""

    def attend(q: Array, k: Array, v: Array, start: Tree) -> Tree:
        mask = jnp.arange(k.shape[1]) <= start + jnp.arange(q.shape[1])[:, None]
        return jax.nn.dot_product_attention(q, k, v, mask=mask[None, None])

    return attend, (
        normal(rng, 1, 1000, 16, 64),
        normal(rng, 1, 4096, 4, 64),
        normal(rng, 1, 4096, 4, 64),
        np.int32(1500),
    )


@workload("language")
def attention_gradient(rng: Rng) -> Program:
    def loss(q: Array, k: Array, v: Array, direction: Tree) -> Tree:
        return jnp.vdot(jax.nn.dot_product_attention(q, k, v, is_causal=True), direction)

    return jax.grad(loss, (0, 1, 2)), tuple(normal(rng, 1, 2048, 8, 64) for _ in range(4))


@workload("language")
def mixture_of_experts(rng: Rng) -> Program:
    def route(router: Tree, up: Tree, down: Tree, x: Array) -> Tree:
        weight, expert = lax.top_k(jax.nn.softmax(x @ router), 2)
        order = jnp.argsort(expert.ravel())
        sizes = jnp.bincount(expert.ravel(), length=len(up))
        y = lax.ragged_dot(jax.nn.silu(lax.ragged_dot(x[order // 2], up, sizes)), down, sizes)
        return jnp.zeros_like(x).at[order // 2].add(y * weight.ravel()[order, None])

    return route, (
        normal(rng, 512, 16),
        normal(rng, 16, 512, 1024, scale=0.04),
        normal(rng, 16, 1024, 512, scale=0.03),
        normal(rng, 256, 512),
    )
