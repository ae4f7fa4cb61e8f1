"""JAX's primitives in NumPy. Floats are held as float64, whatever their type in the program."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.special
from jax import lax

from tests.generator.elements import Array
from tests.generator.ops import basic
from tests.generator.ops.contractions import convolve
from tests.generator.ops.reductions import Window, taps

Primitive = Callable[..., Any]  # of the operands, and the parameters by name


def _plain(function: Callable[..., Any]) -> Primitive:
    return lambda *xs, **_: function(*xs)


def _reduction(function: Callable[..., Any]) -> Primitive:
    return lambda x, axes, **_: function(x, tuple(axes))


def _cumulative(ufunc: np.ufunc) -> Primitive:
    def run(x: Array, axis: int, reverse: bool) -> Array:
        flipped = (axis,) * reverse
        return np.flip(ufunc.accumulate(np.flip(x, flipped), axis), flipped)

    return run


def _extended(primitive: Primitive) -> Primitive:
    """NumPy adds terms in turn, which in float64 is less accurate than Tenon's blocked sums."""
    return lambda x, **p: primitive(x.astype(np.longdouble) if x.dtype.kind == "f" else x, **p)


def _divide(x: Array, y: Array) -> Array:
    return (x - np.fmod(x, y)) // y if x.dtype.kind in "iu" else x / y


def _integer_pow(x: Array, y: int) -> Array:
    power = math.prod([x] * abs(y), start=np.ones(()))
    return power if y >= 0 else 1 / power


def _select(which: Array, *cases: Array) -> Array:
    return np.where(which, cases[1], cases[0]) if len(cases) == 2 else np.choose(which, cases)


def _broadcast(x: Array, shape: Any, broadcast_dimensions: Any, **_: Any) -> Array:
    added = [d for d in range(len(shape)) if d not in broadcast_dimensions]
    return np.broadcast_to(np.expand_dims(x, added), shape)


def _slice(x: Array, start_indices: Any, limit_indices: Any, strides: Any) -> Array:
    return x[tuple(map(slice, start_indices, limit_indices, strides or [1] * x.ndim))]


def _window(shape: Sequence[int], sizes: Sequence[int], starts: Sequence[Array]) -> Any:
    firsts = [np.clip(start, 0, n - size) for start, n, size in zip(starts, shape, sizes)]
    return tuple(slice(first, first + size) for first, size in zip(firsts, sizes))


def _update(x: Array, update: Array, *starts: Array) -> Array:
    result = x.copy()
    result[_window(x.shape, update.shape, starts)] = update
    return result


def _dot(x: Array, y: Array, dimension_numbers: Any, **_: Any) -> Array:
    def as_matrices(a: Array, summed: Any, batch: Any) -> tuple[Array, list[int]]:
        free = [d for d in range(a.ndim) if d not in (*summed, *batch)]
        sizes = [math.prod(a.shape[d] for d in dims) for dims in (batch, free, summed)]
        return a.transpose(*batch, *free, *summed).reshape(sizes), [a.shape[d] for d in free]

    (left, rows), (right, columns) = map(as_matrices, (x, y), *dimension_numbers)
    batch = [x.shape[d] for d in dimension_numbers[1][0]]
    return (left @ right.swapaxes(1, 2)).reshape(batch + rows + columns)


def _convolution(x: Array, w: Array, dimension_numbers: Any, **p: Any) -> Array:
    (batch, feature, *space), (output, input, *window), y_order = dimension_numbers
    x, w = x.transpose(batch, *space, feature), w.transpose(*window, input, output)
    steps = zip(w.shape, p["window_strides"], p["padding"], p["lhs_dilation"], p["rhs_dilation"])
    windows = [Window(size, stride, *edges, *rest) for size, stride, edges, *rest in steps]
    groups = p["feature_group_count"] * p["batch_group_count"]
    y = convolve(windows, [], groups, p["batch_group_count"] > 1, x, w)
    return np.moveaxis(y, -1, 1).transpose(np.argsort(y_order))


def _taps(x: Array, fill: float, **p: Any) -> list[Array]:
    ones = [1] * x.ndim
    dilations = p.get("base_dilation", ones), p.get("window_dilation", ones)
    steps = zip(p["window_dimensions"], p["window_strides"], p["padding"], *dilations)
    windows = [Window(size, stride, *edges, *rest) for size, stride, edges, *rest in steps]
    return taps(windows, x, np.array(fill, x.dtype))


def _largest_in_windows(x: Array, **p: Any) -> Array:
    """The flat position of the first of the largest."""
    places = np.stack(_taps(np.arange(x.size).reshape(x.shape), -1, **p))
    best = np.argmax(_taps(x, -np.inf, **p), 0, keepdims=True)
    return np.take_along_axis(places, best, 0)[0]


def _select_and_scatter_add(source: Array, x: Array, **p: Any) -> Array:
    places = _largest_in_windows(x, **p)
    return np.bincount(places[places >= 0], source[places >= 0], x.size).reshape(x.shape)


def _positions(
    shape: Sequence[int], sizes: Sequence[int], indices: Array, numbers: Any
) -> tuple[Array, Array]:
    """Where each element of a gather's result lies, and whether its window was within bounds.

    A scatter's dimension numbers have the same meanings, in the same order.
    """
    window_dims, collapsed, indexed, batching, indices_batching = numbers[:5]
    starts = np.zeros(indices.shape[:-1], np.int64)
    inside = np.ones(starts.shape, bool)
    strides = [math.prod(shape[d + 1 :]) for d in range(len(shape))]
    for k, d in enumerate(indexed):
        start = np.clip(indices[..., k], 0, shape[d] - sizes[d])
        inside &= start == indices[..., k]
        starts += start * strides[d]
    for d, k in zip(batching, indices_batching):
        starts += np.indices(starts.shape, sparse=True)[k] * strides[d]
    positions = np.expand_dims(starts, window_dims)
    kept = [d for d in range(len(shape)) if d not in (*collapsed, *batching)]
    for d, axis in zip(kept, window_dims):
        steps = np.arange(sizes[d]) * strides[d]
        positions = positions + steps.reshape(-1, *[1] * (positions.ndim - axis - 1))
    return positions, np.broadcast_to(np.expand_dims(inside, window_dims), positions.shape)


def _gather(x: Array, indices: Array, dimension_numbers: Any, mode: Any, **p: Any) -> Array:
    positions, inside = _positions(x.shape, p["slice_sizes"], indices, dimension_numbers)
    fills = mode == lax.GatherScatterMode.FILL_OR_DROP and not inside.all()
    return np.where(inside, x.take(positions), p["fill_value"]) if fills else x.take(positions)


def _scatter(combine: Callable[[Array, Array, Array], None]) -> Primitive:
    def run(x: Array, indices: Array, updates: Array, dimension_numbers: Any, **p: Any) -> Array:
        window_dims, collapsed, _, batching, *_ = dimension_numbers
        extents = (updates.shape[d] for d in window_dims)
        sizes = [1 if d in (*collapsed, *batching) else next(extents) for d in range(x.ndim)]
        positions, inside = _positions(x.shape, sizes, indices, dimension_numbers)
        inside = inside | (p["mode"] == lax.GatherScatterMode.CLIP)
        result = x.flatten()
        combine(result, positions[inside], updates[inside])
        return result.reshape(x.shape)

    return run


def _sort(*xs: Array, dimension: int, num_keys: int, **_: Any) -> list[Array]:
    order = np.lexsort(xs[:num_keys][::-1], dimension)
    return [np.take_along_axis(x, order, dimension) for x in xs]


def _top_k(x: Array, k: int, axis: int, **_: Any) -> list[Array]:
    order = np.argsort(-x, axis, kind="stable").take(range(k), axis)
    return [np.take_along_axis(x, order, axis), order]


def _fft(x: Array, fft_type: Any, fft_lengths: Sequence[int]) -> Array:
    transform = getattr(np.fft, f"{fft_type.name.lower()}n")
    return transform(x, fft_lengths, range(-len(fft_lengths), 0))


# These move or choose elements, or change their signs.
EXACT: dict[str, Primitive] = {
    **{name: _plain(getattr(np, name)) for name in ("abs", "sign", "real", "imag", "conj")},
    "neg": _plain(np.negative),
    "max": _plain(np.maximum),
    "min": _plain(np.minimum),
    "eq": _plain(np.equal),
    "ne": _plain(np.not_equal),
    "lt": _plain(np.less),
    "le": _plain(np.less_equal),
    "gt": _plain(np.greater),
    "ge": _plain(np.greater_equal),
    "and": _plain(np.bitwise_and),
    "or": _plain(np.bitwise_or),
    "not": _plain(np.invert),
    "is_finite": _plain(np.isfinite),
    "complex": lambda x, y: x + 1j * y,
    "select_n": _select,
    "stop_gradient": lambda x: x,
    "copy": lambda x: x,
    "empty2": lambda dtype, **_: np.zeros((), dtype),
    "iota": lambda shape, dimension, **_: np.broadcast_to(
        np.indices(shape, sparse=True)[dimension], shape
    ),
    "broadcast_in_dim": _broadcast,
    "reshape": lambda x, new_sizes, dimensions, **_: (
        x.transpose(dimensions) if dimensions else x
    ).reshape(new_sizes),
    "squeeze": lambda x, dimensions: x.squeeze(tuple(dimensions)),
    "transpose": lambda x, permutation: x.transpose(permutation),
    "rev": lambda x, dimensions: np.flip(x, dimensions),
    "slice": _slice,
    "pad": lambda x, fill, padding_config: basic.padded(padding_config, x, fill),
    "concatenate": lambda *xs, dimension: np.concatenate(xs, dimension),
    "split": lambda x, sizes, axis: np.split(x, np.cumsum(sizes)[:-1], axis),
    "stack": lambda *xs, axis: np.stack(xs, axis),
    "unstack": lambda x, axis: np.unstack(x, axis=axis),
    "dynamic_slice": lambda x, *starts, slice_sizes: x[_window(x.shape, slice_sizes, starts)],
    "dynamic_update_slice": _update,
    "gather": _gather,
    "scatter": _scatter(np.put),
    "reduce_max": _reduction(np.max),
    "reduce_min": _reduction(np.min),
    "reduce_and": _reduction(np.all),
    "reduce_or": _reduction(np.any),
    "argmax": lambda x, axes, **_: np.argmax(x, axes[0]),
    "cummax": _cumulative(np.maximum),
    "reduce_window_max": lambda x, **p: functools.reduce(np.maximum, _taps(x, -np.inf, **p)),
    "select_and_gather_add": lambda tangent, x, **p: tangent.take(_largest_in_windows(x, **p)),
    "sort": _sort,
    "top_k": _top_k,
}

# These round each element of their result.
ROUNDED: dict[str, Primitive] = {
    **{
        name: _plain(getattr(np, name))
        for name in ("add", "exp", "expm1", "log", "log1p", "tanh", "sin", "cos", "sqrt", "square")
    },
    "add_any": _plain(np.add),
    "sub": _plain(np.subtract),
    "mul": _plain(np.multiply),
    "div": _divide,
    "rem": _plain(np.fmod),
    "integer_pow": _integer_pow,
    "one_minus_square": lambda x: (1 + x) * (1 - x),
    "polynomial": lambda x, *terms, **_: functools.reduce(lambda y, c: y * x + c, terms[::-1]),
    "rsqrt": _plain(lambda x: 1 / np.sqrt(x)),
    "erf": _plain(scipy.special.erf),
    "convert_element_type": lambda x, new_dtype, **_: x if new_dtype.kind == "c" else x.real,
}

# These accumulate. Each has the position of the operand whose elements are in its terms.
SUMS: dict[str, tuple[Primitive, int]] = {
    "reduce_sum": (_extended(_reduction(np.sum)), 0),
    "cumsum": (_extended(_cumulative(np.add)), 0),
    "cumprod": (_cumulative(np.multiply), 0),
    "reduce_window_sum": (lambda x, **p: sum(_taps(x, 0, **p)), 0),
    "select_and_scatter_add": (_select_and_scatter_add, 0),
    "scatter-add": (_scatter(np.add.at), 2),
    "dot_general": (_dot, 0),
    "conv_general_dilated": (_convolution, 0),
    "fft": (_fft, 0),
}
