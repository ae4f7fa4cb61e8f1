"""Inference and training of neural networks."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from suite.layers import (
    adam_state,
    adam_step,
    affine,
    conv,
    conv_norm,
    conv_weights,
    cross_entropy,
    dense,
    language_model,
    linear,
    max_pool,
    normal,
    rms_norm,
)
from suite.registry import Program, Rng, Tree, workload


@workload("networks")
def bert_base(rng: Rng) -> Program:
    hidden, params = language_model(rng, 30522, 128, 768, 12, 12, causal=False)
    return hidden, (params, rng.integers(0, 30522, (1, 128), dtype=np.int32))


@workload("networks")
def gpt_prefill_1024(rng: Rng) -> Program:
    hidden, params = language_model(rng, 16384, 1024, 384, 6, 6, causal=True)
    return (
        lambda p, ids: hidden(p, ids)[:, -1] @ p["tokens"].T,
        (params, rng.integers(0, 16384, (1, 1024), dtype=np.int32)),
    )


@workload("networks")
def llama_decode(rng: Rng) -> Program:
    """Eight tokens through a 135M-parameter decoder with a KV cache."""
    width, heads, kv_heads, size, inner, layers, vocabulary, length = (
        576,
        9,
        3,
        64,
        1536,
        30,
        49152,
        512,
    )
    shapes = {
        "q": (width, width),
        "k": (width, kv_heads * size),
        "v": (width, kv_heads * size),
        "out": (width, width),
        "gate": (width, inner),
        "up": (width, inner),
        "down": (inner, width),
    }
    blocks = [
        {name: dense(rng, *shape)[0] for name, shape in shapes.items()}
        | {"norm1": affine(rng, width)[0], "norm2": affine(rng, width)[0]}
        for _ in range(layers)
    ]

    def rotate(x: Array, position: Array) -> Array:
        angle = position * 1e4 ** (-jnp.arange(size // 2) / (size // 2))
        a, b = jnp.split(x, 2, -1)
        return jnp.concatenate(
            [a * jnp.cos(angle) - b * jnp.sin(angle), b * jnp.cos(angle) + a * jnp.sin(angle)], -1
        )

    def decode(table: Array, blocks: Tree, caches: Tree, ids: Array, start: Array) -> Array:
        def token(state: Tree, id_: Array) -> Tree:
            caches, position = state
            x, updated = table[id_], []
            for p, (keys, values) in zip(blocks, caches, strict=True):
                h = rms_norm(x, p["norm1"])
                q = rotate((h @ p["q"]).reshape(kv_heads, heads // kv_heads, size), position)
                keys = keys.at[:, position].set(
                    rotate((h @ p["k"]).reshape(kv_heads, size), position)
                )
                values = values.at[:, position].set((h @ p["v"]).reshape(kv_heads, size))
                scores = jnp.where(
                    jnp.arange(length) <= position, jnp.einsum("gqd,gtd->gqt", q, keys) / 8, -1e30
                )
                x += (
                    jnp.einsum("gqt,gtd->gqd", jax.nn.softmax(scores), values).reshape(width)
                    @ p["out"]
                )
                h = rms_norm(x, p["norm2"])
                x += (jax.nn.silu(h @ p["gate"]) * (h @ p["up"])) @ p["down"]
                updated.append((keys, values))
            return (updated, position + 1), table @ rms_norm(x, 1.0)

        return lax.scan(token, (caches, start), ids)[1]

    caches = [
        (normal(rng, kv_heads, length, size), normal(rng, kv_heads, length, size))
        for _ in range(layers)
    ]
    return decode, (
        normal(rng, vocabulary, width, scale=0.05),
        blocks,
        caches,
        rng.integers(0, vocabulary, 8, dtype=np.int32),
        np.int32(300),
    )


@workload("networks")
def resnet50(rng: Rng) -> Program:
    blocks, strides, channels = [], [], 64
    for stage, (count, width) in enumerate([(3, 64), (4, 128), (6, 256), (3, 512)]):
        for index in range(count):
            blocks.append(
                [
                    conv_weights(rng, 1, channels, width),
                    conv_weights(rng, 3, width, width),
                    conv_weights(rng, 1, width, 4 * width),
                ]
                + ([] if index else [conv_weights(rng, 1, channels, 4 * width)])
            )
            strides.append(2 if stage and not index else 1)
            channels = 4 * width

    def classify(stem: Tree, blocks: Tree, head: Tree, x: Array) -> Array:
        x = max_pool(jax.nn.relu(conv_norm(x, stem, 2)), 3, 2)
        for p, stride in zip(blocks, strides, strict=True):
            y = conv_norm(
                jax.nn.relu(conv_norm(jax.nn.relu(conv_norm(x, p[0])), p[1], stride)), p[2]
            )
            x = jax.nn.relu(y + (conv_norm(x, p[3], stride) if len(p) > 3 else x))
        return linear(x.mean((1, 2)), head)

    return classify, (
        conv_weights(rng, 7, 3, 64),
        blocks,
        dense(rng, 2048, 1000),
        normal(rng, 1, 224, 224, 3),
    )


@workload("networks")
def mobilenet_v2(rng: Rng) -> Program:
    blocks, strides, channels = [], [], 32
    for grow, width, count, stride in [
        (1, 16, 1, 1),
        (6, 24, 2, 2),
        (6, 32, 3, 2),
        (6, 64, 4, 2),
        (6, 96, 3, 1),
        (6, 160, 3, 2),
        (6, 320, 1, 1),
    ]:
        for index in range(count):
            inner = grow * channels
            blocks.append(
                [
                    conv_weights(rng, 1, channels, inner) if grow > 1 else None,
                    conv_weights(rng, 3, 1, inner),
                    conv_weights(rng, 1, inner, width),
                ]
            )
            strides.append(1 if index else stride)
            channels = width

    def classify(stem: Tree, blocks: Tree, last: Tree, head: Tree, x: Array) -> Array:
        x = jax.nn.relu6(conv_norm(x, stem, 2))
        for (expand, depthwise, project), stride in zip(blocks, strides, strict=True):
            y = jax.nn.relu6(conv_norm(x, expand)) if expand else x
            y = conv_norm(jax.nn.relu6(conv_norm(y, depthwise, stride, y.shape[-1])), project)
            x = x + y if x.shape == y.shape else y
        return linear(jax.nn.relu6(conv_norm(x, last)).mean((1, 2)), head)

    return classify, (
        conv_weights(rng, 3, 3, 32),
        blocks,
        conv_weights(rng, 1, 320, 1280),
        dense(rng, 1280, 1000),
        normal(rng, 1, 224, 224, 3),
    )


@workload("networks")
def gpt_train_step(rng: Rng) -> Program:
    hidden, params = language_model(rng, 2048, 128, 256, 4, 4, causal=True)
    step = adam_step(lambda p, ids, labels: cross_entropy(hidden(p, ids) @ p["tokens"].T, labels))
    return step, (params, *adam_state(params), *rng.integers(0, 2048, (2, 8, 128), dtype=np.int32))


@workload("networks")
def cnn_train_step(rng: Rng) -> Program:
    params = {
        "convs": [conv_weights(rng, 3, a, b) for a, b in [(3, 32), (32, 64), (64, 64), (64, 128)]],
        "head": dense(rng, 128, 10),
    }

    def loss(params: Tree, x: Array, labels: Array) -> Array:
        for (w, scale, shift), stride in zip(params["convs"], [1, 2, 1, 1], strict=True):
            x = conv(x, w, stride)
            x = jax.nn.relu(
                (x - x.mean((0, 1, 2))) * lax.rsqrt(x.var((0, 1, 2)) + 1e-5) * scale + shift
            )
            x = max_pool(x, 2, 2) if x.shape[-1] == 64 and stride == 1 else x
        return cross_entropy(linear(x.mean((1, 2)), params["head"]), labels)

    # Each class has a tint. On pure noise the gradient is so small that one ReLU rounded the
    # other way would fail it.
    labels = rng.integers(0, 10, 64, dtype=np.int32)
    images = normal(rng, 64, 32, 32, 3) + normal(rng, 10, 1, 1, 3, scale=2)[labels]
    return adam_step(loss), (params, *adam_state(params), images, labels)
