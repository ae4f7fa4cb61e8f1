"""Layers. Each takes the shape of its input, and gives its function and the shape of its output.

The function makes no random choice, and takes any batch. A layer that does not fit gives None.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .draw import Draw, Function, Shape, Weights

Layer: TypeAlias = tuple[Function, Shape] | None

_ACTIVATIONS: list[Callable[[Any], Any]] = [
    lax.tanh,
    lax.sin,
    jax.nn.relu,
    jax.nn.relu,
    jax.nn.gelu,
    jax.nn.silu,
    jax.nn.sigmoid,
    jax.nn.softplus,
    jax.nn.leaky_relu,
    jax.nn.elu,
    lambda x: x * lax.erf(x),
    lambda x: jnp.clip(x, -1, 1),
    lambda x: x,
]


def _finish(d: Draw, function: Function, shape: Shape) -> Layer:
    """Adds a bias and an activation, which Tenon fuses into the product before them."""
    bias = d.weight(shape[-1]) if d.chance(0.5) else None
    activation = d.choice(_ACTIVATIONS)
    return lambda w, x: activation(function(w, x) + w[bias] if bias else function(w, x)), shape


def dense(d: Draw, shape: Shape) -> Layer:
    inputs, outputs = shape[-1], d.width()
    transposed, sums_wide = d.chance(0.3), d.chance(0.2) and d.dtype.itemsize < 4
    kernel = d.add(d.normal((outputs, inputs) if transposed else (inputs, outputs), inputs**-0.5))

    def apply(w: Weights, x: Any) -> Any:
        matrix = w[kernel].T if transposed else w[kernel]
        y = lax.dot_general(
            x,
            matrix,
            (((x.ndim - 1,), (0,)), ((), ())),
            preferred_element_type=np.float32 if sums_wide else None,
        )
        return y.astype(x.dtype)

    return _finish(d, apply, (*shape[:-1], outputs))


def mixer(d: Draw, shape: Shape) -> Layer:
    """A dense layer along the first dimension of space."""
    if len(shape) < 3:
        return None
    size = d.width()
    kernel = d.weight(shape[1], size)
    return _finish(
        d,
        lambda w, x: jnp.einsum("bs...,st->bt...", x, w[kernel]),
        (shape[0], size, *shape[2:]),
    )


def gate(d: Draw, shape: Shape) -> Layer:
    width = d.width()
    kernel = d.weight(shape[-1], 2 * width)

    def apply(w: Weights, x: Any) -> Any:
        value, opening = jnp.split(x @ w[kernel], 2, -1)
        return value * lax.logistic(opening)

    return apply, (*shape[:-1], width)


def _convolution(
    d: Draw,
    shape: Shape,
    size: int,
    outputs: int,
    stride: int = 1,
    dilation: int = 1,
    spread: int = 1,
    groups: int = 1,
) -> Layer:
    batch, *space, inputs = shape
    rank, reach = len(space), (size - 1) * dilation
    same = (reach // 2, reach - reach // 2)
    padding = [d.choice([same, same, same, (0, 0), (reach, 0)])] * rank
    space = [((n - 1) * spread + sum(padding[0]) - reach) // stride + 1 for n in space]
    if not space or min(space) < 1:
        return None
    d.convolves = True
    kernel = d.weight(*[size] * rank, inputs // groups, outputs)
    names, features_first = "HWD"[:rank], d.chance(0.25)
    layout = f"NC{names}" if features_first else f"N{names}C"
    precision = d.choice([None, None, None, "highest"])

    def apply(w: Weights, x: Any) -> Any:
        y = lax.conv_general_dilated(
            jnp.moveaxis(x, -1, 1) if features_first else x,
            w[kernel],
            [stride] * rank,
            padding,
            [spread] * rank,
            [dilation] * rank,
            (layout, f"{names}IO", layout),
            groups,
            precision=precision,
        )
        return jnp.moveaxis(y, 1, -1) if features_first else y

    return _finish(d, apply, (batch, *space, outputs))


def convolution(d: Draw, shape: Shape) -> Layer:
    groups = d.choice([1, 1, d.divisor(shape[-1])])
    outputs = groups * max(1, d.width() // groups)
    stride, dilation = (d.choice([1, 1, 2, 3]) for _ in range(2))
    return _convolution(
        d, shape, d.choice([1, 2, 3, 3, 4, 5]), outputs, stride, dilation, 1, groups
    )


def three_by_three(d: Draw, shape: Shape) -> Layer:
    return _convolution(d, shape, 3, d.width())


def depthwise(d: Draw, shape: Shape) -> Layer:
    size, outputs = d.choice([2, 3, 3, 5]), shape[-1] * d.choice([1, 1, 1, 2])
    return _convolution(d, shape, size, outputs, d.choice([1, 1, 2]), groups=shape[-1])


def transposed(d: Draw, shape: Shape) -> Layer:
    return _convolution(d, shape, d.choice([2, 3, 4]), d.width(), spread=2)


def pooling(d: Draw, shape: Shape) -> Layer:
    batch, *space, features = shape
    size, stride, edge = d.choice([2, 2, 3, 5]), d.choice([1, 2, 2, 3]), d.choice([0, 0, 1])
    space = [(n + 2 * edge - size) // stride + 1 for n in space]
    if not space or min(space) < 1:
        return None
    window, strides = ((1, *[n] * len(space), 1) for n in (size, stride))
    padding = [(0, 0), *[(edge, edge)] * len(space), (0, 0)]
    takes_largest = d.chance(0.5)

    def apply(w: Weights, x: Any) -> Any:
        if takes_largest:
            return lax.reduce_window(x, -np.inf, lax.max, window, strides, padding)
        return lax.reduce_window(x, 0.0, lax.add, window, strides, padding) / size

    return apply, (batch, *space, features)


def summary(d: Draw, shape: Shape) -> Layer:
    """Pools all of one dimension of space."""
    if len(shape) < 3:
        return None
    axis = d.choice(range(1, len(shape) - 1))
    kinds: list[Callable[..., Any]] = [jnp.mean, jnp.max, jax.nn.logsumexp]
    reduce = d.choice(kinds)
    return lambda w, x: reduce(x, axis), shape[:axis] + shape[axis + 1 :]


def flatten(d: Draw, shape: Shape) -> Layer:
    if len(shape) < 4:
        return None
    rest = (math.prod(shape[1:-1]), shape[-1])
    return lambda w, x: x.reshape(x.shape[0], *rest), (shape[0], *rest)


def norm(d: Draw, shape: Shape) -> Layer:
    """Over the features, the batch, the space, or groups of features."""
    rank, groups = len(shape), d.divisor(shape[-1])
    axes = d.choice([(rank - 1, rank), tuple(range(rank - 1)), (*range(1, rank - 1), rank)])
    if math.prod((*shape[:-1], groups, shape[-1] // groups)[axis] for axis in axes) < 3:
        return None
    gain, centres = d.weight(shape[-1]), d.chance(0.7)

    def apply(w: Weights, x: Any) -> Any:
        y = x.reshape(*x.shape[:-1], groups, shape[-1] // groups)
        y = y - y.mean(axes, keepdims=True) if centres else y
        y = y * lax.rsqrt((y * y).mean(axes, keepdims=True) + 0.01)
        return y.reshape(x.shape) * w[gain]

    return apply, shape


def softmax(d: Draw, shape: Shape) -> Layer:
    axis, function = d.choice(range(1, len(shape))), d.choice([jax.nn.softmax, jax.nn.log_softmax])
    return lambda w, x: function(x, axis), shape


def attention(d: Draw, shape: Shape) -> Layer:
    if len(shape) != 3:
        return None
    _, length, features = shape
    heads, size = d.choice([1, 2, 2, 4]), d.choice([n for n in d.scale.widths if n <= 64])
    key_heads = heads if d.chance(0.8) else 1
    kernels = [d.weight(features, n * size) for n in (heads, key_heads, key_heads)]
    is_causal, is_from_library = d.chance(0.6), d.chance(0.3) and d.dtype != np.float16

    def apply(w: Weights, x: Any) -> Any:
        batch = x.shape[0]
        q, k, v = ((x @ w[kernel]).reshape(batch, length, -1, size) for kernel in kernels)
        if is_from_library:
            y = jax.nn.dot_product_attention(q, k, v, is_causal=is_causal)
        else:
            k, v = (jnp.broadcast_to(t, q.shape) for t in (k, v))
            scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) * size**-0.5
            if is_causal:
                scores = jnp.where(jnp.tri(length, dtype=bool), scores, -1e4)
            y = jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), v)
        return y.reshape(batch, length, heads * size)

    return apply, (*shape[:-1], heads * size)


def lookup(d: Draw, shape: Shape) -> Layer:
    """Takes or adds up slices by indices that repeat."""
    axis = d.choice(range(1, len(shape)))
    old = shape[axis]
    new = d.width() if axis == len(shape) - 1 else d.choice([2, 5, old, old + 3])
    result = (*shape[:axis], new, *shape[axis + 1 :])
    if d.chance(0.5):
        sources = d.add(d.numbers.integers(0, old, new, np.int32))
        return lambda w, x: jnp.take(x, w[sources], axis), result
    # An index past the end is dropped.
    targets = d.add(d.numbers.integers(0, new + 1, old, np.int32))

    def apply(w: Weights, x: Any) -> Any:
        sums = jax.ops.segment_sum(jnp.moveaxis(x, axis, 0), w[targets], new)
        return jnp.moveaxis(sums, 0, axis) * min(1, (new / old) ** 0.5)

    return apply, result


def embedding(d: Draw, shape: Shape) -> Layer:
    """Adds a row of a table at each position."""
    count = d.choice([2, 7, 50, 300])
    table = d.add(d.normal((count, shape[-1])))
    tokens = d.add(d.numbers.integers(-count, count, shape[1:-1], np.int32))
    return lambda w, x: x + w[table][w[tokens]], shape


def experts(d: Draw, shape: Shape) -> Layer:
    """Each position chooses rows of a table by its own values."""
    count, width = d.choice([3, 4, 9, 40, 300, 300]), d.width()
    router, table = d.weight(shape[-1], count), d.add(d.normal((count, width)))
    takes_one = d.chance(0.4)

    def apply(w: Weights, x: Any) -> Any:
        scores = x @ w[router]
        if takes_one:
            return w[table][scores.argmax(-1)] * scores.max(-1, keepdims=True)
        best, places = lax.top_k(scores, 2)
        return (w[table][places] * best[..., None]).sum(-2)

    return apply, (*shape[:-1], width)


def recurrence(d: Draw, shape: Shape) -> Layer:
    if len(shape) != 3 or shape[1] > 40:
        return None
    width, is_gated, reverse = d.width(), d.chance(0.5), d.chance(0.3)
    entry, again = (d.weight(n, width * (1 + is_gated)) for n in (shape[-1], width))
    unroll = d.choice([1, 1, 1, 2])

    def apply(w: Weights, x: Any) -> Any:
        def step(state: Any, item: Any) -> tuple[Any, Any]:
            sums = item @ w[entry] + state @ w[again]
            new = lax.tanh(sums[:, :width])
            new = state + lax.logistic(sums[:, width:]) * (new - state) if is_gated else new
            return new, new

        start = jnp.zeros((x.shape[0], width), x.dtype)
        states = lax.scan(step, start, x.swapaxes(0, 1), reverse=reverse, unroll=unroll)[1]
        return states.swapaxes(0, 1)

    return apply, (*shape[:-1], width)


def stack(d: Draw, shape: Shape) -> Layer:
    """A scan over the weights of equal layers."""
    kernels = d.add(d.normal((d.choice([2, 3]), shape[-1], shape[-1]), shape[-1] ** -0.5))
    activation = d.choice(_ACTIVATIONS)
    return lambda w, x: lax.scan(lambda y, k: (activation(y @ k), None), x, w[kernels])[0], shape


def branch(d: Draw, shape: Shape) -> Layer:
    switch, kernel = d.weight(), d.weight(shape[-1], shape[-1])
    return lambda w, x: lax.cond(w[switch] > 0, lambda: x @ w[kernel], lambda: lax.sin(x)), shape


def cumulative(d: Draw, shape: Shape) -> Layer:
    axis, reverse = d.choice([1, d.choice(range(1, len(shape)))]), d.chance(0.3)
    length = shape[axis]
    kinds: list[Callable[[Any], Any]] = [
        lambda x: lax.cumsum(x, axis, reverse) * length**-0.5,
        lambda x: lax.cumsum(x * x, axis, reverse) * (1 / length),
    ]
    if length <= 8:
        # JAX differentiates these as a tree of slices, which is slow to trace.
        kinds += [
            lambda x: lax.cummax(x, axis, reverse),
            lambda x: lax.cumprod(lax.cos(x), axis, reverse),
        ]
    function = d.choice(kinds)
    return lambda w, x: function(x), shape


def sort(d: Draw, shape: Shape) -> Layer:
    axis = d.choice(range(1, len(shape)))
    return lambda w, x: jnp.sort(x, axis), shape


def spectral(d: Draw, shape: Shape) -> Layer:
    """Filters the first dimension after the batch through its Fourier transform."""
    length, wide = shape[1], np.promote_types(d.dtype, np.float32)
    gains = d.add(d.normal((length // 2 + 1, *shape[2:])))

    def apply(w: Weights, x: Any) -> Any:
        spectrum = jnp.fft.rfft(x.astype(wide), axis=1) * w[gains].astype(wide)
        return jnp.fft.irfft(spectrum, length, axis=1).astype(x.dtype)

    return (apply, shape) if length > 1 else None


def shift(d: Draw, shape: Shape) -> Layer:
    """Combines each element with another along one dimension."""
    axis, count = d.choice(range(1, len(shape))), d.choice([1, 2, 5])
    edges = [(count, -count, 0) if k == axis else (0, 0, 0) for k in range(len(shape))]
    kinds: list[Callable[[Any], Any]] = [
        lambda x: jnp.roll(x, count, axis),
        lambda x: jnp.flip(x, axis),
        lambda x: lax.pad(x, np.zeros((), x.dtype), edges),
    ]
    move = d.choice(kinds)
    return lambda w, x: x + 0.5 * move(x), shape


def residual(d: Draw, shape: Shape) -> Layer:
    function, inner = choose(d, shape)
    if inner[:-1] != shape[:-1]:
        return function, inner
    if inner == shape:
        return lambda w, x: x + function(w, x), shape
    joined = (*shape[:-1], shape[-1] + inner[-1])
    return lambda w, x: jnp.concatenate([x, function(w, x)], -1), joined


LAYERS: dict[str, Callable[[Draw, Shape], Layer]] = {
    layer.__name__: layer
    for layer in [
        *(dense, mixer, gate, attention, norm, softmax, residual, shift),
        *(convolution, three_by_three, depthwise, transposed, pooling, summary, flatten),
        *(lookup, embedding, experts, recurrence, stack, branch, cumulative, sort, spectral),
    ]
}


def choose(d: Draw, shape: Shape) -> tuple[Function, Shape]:
    while True:
        name = d.weighted(list(d.scale.layers.items()))
        if layer := LAYERS[name](d, shape):
            d.story.append(f"{name}{list(layer[1])}")
            return layer
