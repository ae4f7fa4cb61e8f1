"""Inference and training of neural networks."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from suite.layers import (
    adam_state,
    adam_step,
    affine,
    block_weights,
    conv,
    conv_norm,
    conv_weights,
    cross_entropy,
    dense,
    language_model,
    layer_norm,
    linear,
    max_pool,
    normal,
    rms_norm,
    transformer_block,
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


@workload("networks")
def vit_small_batch3(rng: Rng) -> Program:
    def classify(patch: Array, token: Array, blocks: Tree, head: Array, x: Array) -> Tree:
        x = lax.conv(x, patch, (16, 16), "VALID").reshape(3, 384, -1).swapaxes(1, 2)
        x = jnp.concatenate([jnp.broadcast_to(token, (3, 1, 384)), x], 1)
        for p in blocks:
            x = transformer_block(x, p, 6, False)
        return linear(x[:, 0], head)

    return classify, (
        normal(rng, 384, 3, 16, 16, scale=0.04),
        normal(rng, 384),
        [block_weights(rng, 384) for _ in range(6)],
        dense(rng, 384, 1000),
        normal(rng, 3, 3, 224, 224),
    )


@workload("networks")
def unet_channels_first(rng: Rng) -> Program:
    def layer(x: Array, w: Array) -> Tree:
        x = lax.conv(x, w, (1, 1), "SAME")
        return jax.nn.silu(jax.nn.standardize(x.reshape(1, 8, -1), -1).reshape(x.shape))

    def segment(ws: Tree, x: Array) -> Tree:
        skips = []
        for w in ws[:3]:
            skips.append(layer(x, w))
            x = lax.reduce_window(skips[-1], 0.0, lax.add, (1, 1, 2, 2), (1, 1, 2, 2), "VALID") / 4
        for w in ws[3:]:
            x = layer(jnp.concatenate([x.repeat(2, 2).repeat(2, 3), skips.pop()], 1), w)
        return x

    sizes = [(3, 24), (24, 48), (48, 96), (192, 48), (96, 24), (48, 8)]
    return segment, (
        [normal(rng, b, a, 3, 3, scale=0.1) for a, b in sizes],
        normal(rng, 1, 3, 160, 120),
    )


@workload("networks")
def convnext_stage(rng: Rng) -> Program:
    def stage(blocks: Tree, x: Array) -> Tree:
        for depthwise, norm, up, down in blocks:
            x += linear(
                jax.nn.gelu(linear(layer_norm(conv_norm(x, depthwise, 1, 96), norm), up)), down
            )
        return max_pool(x, 2, 2)

    return stage, (
        [
            (conv_weights(rng, 7, 1, 96), affine(rng, 96), dense(rng, 96, 384), dense(rng, 384, 96))
            for _ in range(3)
        ],
        normal(rng, 2, 56, 56, 96),
    )


@workload("networks")
def lstm_train_step(rng: Rng) -> Program:
    params = {
        "embed": normal(rng, 100, 72),
        "cell": dense(rng, 72 + 200, 800),
        "head": dense(rng, 200, 100),
    }

    def loss(p: Tree, ids: Array, labels: Array) -> Tree:
        def step(state: Tree, x: Array) -> Tree:
            i, f, g, o = jnp.split(linear(jnp.concatenate([x, state[0]], -1), p["cell"]), 4, -1)
            c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
            return (jax.nn.sigmoid(o) * jnp.tanh(c), c), c

        return cross_entropy(
            linear(lax.scan(step, (jnp.zeros((20, 200)),) * 2, p["embed"][ids])[1], p["head"]),
            labels,
        )

    return adam_step(loss), (
        params,
        *adam_state(params),
        *rng.integers(0, 100, (2, 70, 20), dtype=np.int32),
    )


@workload("networks")
def int8_mlp_decode(rng: Rng) -> Program:
    def run(layers: Tree, x: Array) -> Tree:
        for w, scale in layers:
            x = jnp.tanh(jnp.einsum("bi,oi->bo", x, w.astype(jnp.float32)) * scale)
        return x

    return run, (
        [
            (rng.integers(-127, 127, (2048, 2048), dtype=np.int8), np.full(2048, 3e-4, np.float32))
            for _ in range(8)
        ],
        normal(rng, 2, 2048),
    )
