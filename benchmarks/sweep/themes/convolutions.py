"""Convolutions and their gradients."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy import signal

from suite.registry import Tree
from sweep.draw import FIELDS, FLOATS, Call, Draw, Range, family


def layer(
    d: Draw,
    rank: int,
    k: int,
    work: float,
    groups: int = 1,
    inputs: Range = (1, 256),
    outputs: Range = (1, 256),
    stride: int = 1,
    dilation: int = 1,
) -> Call:
    """A convolution of at most `work` multiplications, with its input and filter."""
    work = work / groups / k**rank / (1 if d.dtype == np.float32 else 8)
    sides = (k * dilation, {1: 20_000, 2: 128, 3: 32}[rank])
    ranges = dict.fromkeys("dhw"[-rank:], sides)
    batch, i, o, *space = d.sizes(
        work / 100, work, batch=(1, 16), inputs=inputs, outputs=outputs, **ranges
    )
    axes, padding = "DHW"[-rank:], d.pick("padding", "SAME", "SAME", "VALID")
    x, w = d.array(batch, *space, i * groups), d.weights(*[k] * rank, i, o * groups)
    layout = (f"N{axes}C", f"{axes}IO", f"N{axes}C")
    if d.pick("channels", "last", "last", "first") == "first":
        x, w = np.moveaxis(x, -1, 1), np.moveaxis(w, (-1, -2), (0, 1))
        layout = (f"NC{axes}", f"OI{axes}", f"NC{axes}")

    def convolve(x: Array, w: Array) -> Tree:
        steps, gaps = (stride,) * rank, (dilation,) * rank
        return lax.conv_general_dilated(x, w, steps, padding, None, gaps, layout, groups)

    return convolve, x, w


def image_layer(d: Draw, work: float) -> Call:
    return layer(d, 2, d.pick("k", 1, 3, 3, 5, 7), work, stride=d.pick("stride", 1, 1, 2))


def hidden_layer(d: Draw) -> Call:
    """3x3, between numbers of channels such as networks have."""
    inputs, outputs = [(16 * d.size(name, 1, 16),) * 2 for name in ("inputs/16", "outputs/16")]
    return layer(d, 2, 3, 1e9, 1, inputs, outputs)


@family(FLOATS)
def conv1d(d: Draw) -> Call:
    return layer(d, 1, d.size("k", 2, 64), 1e8, stride=d.pick("stride", 1, 1, 2, 4))


@family(FLOATS + " c64")
def conv2d(d: Draw) -> Call:
    return image_layer(d, 5e8)


@family(FLOATS)
def conv3d(d: Draw) -> Call:
    return layer(d, 3, d.pick("k", 2, 3, 5), 1e8, inputs=(1, 32), outputs=(1, 32))


@family(FLOATS)
def depthwise(d: Draw) -> Call:
    rank, k, groups = d.pick("rank", 1, 2, 2), d.size("k", 3, 9), d.size("groups", 3, 256)
    return layer(d, rank, k, 1e7, groups, (1, 1), (1, 2), d.pick("stride", 1, 2))


@family(FLOATS)
def grouped(d: Draw) -> Call:
    return layer(d, 2, 3, 5e7, d.size("groups", 2, 32), (2, 32), (2, 32))


@family(FLOATS)
def dilated(d: Draw) -> Call:
    return layer(d, d.pick("rank", 1, 2), 3, 1e8, dilation=d.size("dilation", 2, 12))


@family(FLOATS)
def transposed(d: Draw) -> Call:
    k, stride = d.size("k", 2, 5), d.pick("stride", 2, 2, 3, 4)
    h, w, i, o = d.sizes(2e4, 1e6, h=(4, 64), w=(4, 64), inputs=(1, 256), outputs=(1, 256))
    x, kernel = d.array(1, h, w, i), d.weights(k, k, i, o)
    return lambda x, kernel: lax.conv_transpose(x, kernel, (stride, stride), "SAME"), x, kernel


@family(FLOATS)
def input_gradient(d: Draw) -> Call:
    f, x, w = image_layer(d, 5e7)
    return jax.grad(lambda x, w: jnp.sum(f(x, w) ** 2)), x, w


@family(FLOATS)
def filter_gradient(d: Draw) -> Call:
    f, x, w = image_layer(d, 3e7)
    return jax.grad(lambda x, w: jnp.sum(f(x, w) ** 2), 1), x, w


@family("f32")
def conv3x3(d: Draw) -> Call:
    return hidden_layer(d)


@family("f32")
def missing_pixels(d: Draw) -> Call:
    f, x, w = hidden_layer(d)
    x.flat[d.indices(x.size, 2)] = np.nan
    return f, x, w


@family("f32")
def grow_mask(d: Draw) -> Call:
    f, x, w = hidden_layer(d)
    return lambda x, w: f(x.astype(w.dtype), w) > 0, d.mask(20 / x.size, *x.shape), abs(w)


@family(FIELDS)
def filter_signal(d: Draw) -> Call:
    n, taps = d.sizes(3e4, 5e6, n=(1000, 5e5), taps=(2, 1000))
    f, mode = d.function(jnp, "convolve correlate"), d.pick("mode", "full", "same", "valid")
    return lambda x, w: f(x, w, mode), d.array(n), d.array(taps)


@family("f32 f64")
def filter_image(d: Draw) -> Call:
    k = d.size("k", 2, 21)
    h, w = d.sizes(3e4 / k**2, 3e6 / k**2, h=(21, 1000), w=(21, 1000))
    return lambda x, w: signal.convolve2d(x, w, "same"), d.array(h, w), d.array(k, k)
