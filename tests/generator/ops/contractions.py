"""Products and convolutions."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..bounds import Bounds, around, move, quantum, require, summation_error
from ..builder import Builder, Rule
from ..elements import BITS, ELEMENTS, F32, FLOAT, INTEGER, NUMBER, Array, Element
from ..program import Type, Value, arrays, is_static, struct
from . import basic
from .reductions import Window, padding_attribute, taps

# The additions that a term of a blocked product meets: in its block, across blocks and across parts.
_BLOCKED_CHAIN = 1200
_TINY = float(np.finfo(np.float32).smallest_normal)


def _limit_work(b: Builder, multiplications: int) -> None:
    require(multiplications <= max(3_000_000, 100 * b.max_size))


def _finite_part(x: Bounds) -> Bounds:
    return move(lambda a: np.where(np.isfinite(a), a, 0), x)


def _flushable(x: Bounds) -> Array:
    """The most that each element loses if subnormals count as zero."""
    return np.where((x.low < _TINY) & (x.high > -_TINY), np.minimum(x.magnitude, _TINY), 0)


def _contract(
    product: Callable[[Array, Array], Array],
    element: Element,
    depth: int,
    x: Bounds,
    y: Bounds,
    window_dims: Sequence[int] = (),
    flushes: bool = False,
) -> Bounds:
    """`window_dims` are those of `y` that Winograd's F(2x2, 3x3) may mix.

    With `flushes`, subnormal factors and sums may count as zero.
    """
    if element.kind in BITS:
        return Bounds.exactly(element.fit(product(x.exact, y.exact)))
    centre = np.asarray(product(x.low, y.low))
    if not all(np.isfinite(end).all() for end in x.ends + y.ends):
        require(element.kind == FLOAT and x.is_exact and y.is_exact)
        require(not flushes or not (_flushable(x).any() or _flushable(y).any()))
        x, y = _finite_part(x), _finite_part(y)
    weights, step = y.magnitude, quantum(x) * quantum(y)
    if window_dims:
        # Each input of a window meets sums and halves of all its taps, up to twice in each dimension.
        weights = np.broadcast_to(4 * weights.sum(tuple(window_dims), keepdims=True), weights.shape)
        step /= 4
    total = product(x.magnitude, weights)
    error = summation_error(element.working, total, 2 * depth, step, _BLOCKED_CHAIN)
    if flushes and step == 0:
        lost_x, lost_y = _flushable(x), _flushable(y)
        error = error + product(lost_x, weights) + product(x.magnitude, lost_y) + depth * _TINY
    if not (x.is_exact and y.is_exact):
        require(element.kind == FLOAT)
        error = error + product(x.high - x.low, y.magnitude) + product(x.magnitude, y.high - y.low)
    overflows = ~(total + error <= float(element.working.info.max))
    return around(element, centre, error, overflows)


def _result_element(b: Builder, element: Element) -> Element:
    if element.kind not in INTEGER + FLOAT or b.chance(0.6):
        return element
    wider = [e for e in ELEMENTS.values() if e.kind == element.kind and e.bits >= 32]
    return b.choice([e for e in wider if e.bits >= element.bits])


def dot_general(b: Builder) -> None:
    x = b.pick(test=lambda x: x.rank)
    dims = b.shuffled(range(x.rank)) if b.chance(0.6) else list(range(x.rank))[::-1]
    summed = dims[: b.choice([0, 1, 1, 1, 1, 1, 1, 2, 2])]
    batch = dims[len(summed) :][: b.choice([0, 0, 0, 1, 1, 2])]
    free = [d for d in range(x.rank) if d not in summed + batch]
    depth = math.prod(x.shape[d] for d in summed)
    batch_size = math.prod(x.shape[d] for d in batch)
    beside = batch_size * max(depth, math.prod(x.shape[d] for d in free))
    added = b.shape(b.choice([0, 1, 1, 1, 2]), beside // 2)
    _limit_work(b, x.size * math.prod(added))

    # Labels below x.rank are x's dimensions.
    extents = [*x.shape, *added]
    labels = b.shuffled([*batch, *summed, *range(x.rank, len(extents))])
    y = basic.like(b, Type(tuple(extents[k] for k in labels), x.element))
    (lhs, left), (rhs, right) = b.shuffled([(x, list(range(x.rank))), (y, labels)])
    multiply(b, lhs, left, rhs, right, batch, summed)


def multiply(
    b: Builder,
    lhs: Value,
    left: list[int],
    rhs: Value,
    right: list[int],
    batch: list[int],
    summed: list[int],
) -> Value:
    """`left` and `right` label the operands' dimensions, as for `np.einsum`."""
    extents = dict(zip(left + right, lhs.shape + rhs.shape))
    depth = math.prod(extents[k] for k in summed)
    output = batch + [k for k in left + right if k not in batch + summed]
    element = _result_element(b, lhs.element)
    flushes = lhs.element == ELEMENTS["bf16"] and element.bits <= 32

    def product(p: Array, q: Array) -> Array:
        # Given a broadcast, NumPy would take its value out of the sum, and lose NaNs.
        return np.einsum(p.copy(), left, q.copy(), right, output, optimize=p.size * q.size > 1e6)

    numbers = struct(
        "dot",
        lhs_batching_dimensions=[left.index(k) for k in batch],
        rhs_batching_dimensions=[right.index(k) for k in batch],
        lhs_contracting_dimensions=[left.index(k) for k in summed],
        rhs_contracting_dimensions=[right.index(k) for k in summed],
    )
    return b.emit(
        "dot_general",
        [lhs, rhs],
        Type(tuple(extents[k] for k in output), element),
        lambda p, q: _contract(product, element, depth, p, q, flushes=flushes),
        f"dot_dimension_numbers = {numbers}",
    )


def convolve(
    windows: list[Window], flips: list[bool], groups: int, by_batch: bool, x: Array, w: Array
) -> Array:
    """Layouts are batch, space, feature; and space, input feature, output feature."""
    w = np.flip(w, tuple(d for d, flip in enumerate(flips) if flip))
    inputs, outputs = w.shape[-2], w.shape[-1] // groups
    w = w.reshape(math.prod(w.shape[:-2]), inputs, groups, outputs)
    terms = []
    for tap, weights in zip(taps([Window(), *windows, Window()], x, np.zeros((), x.dtype)), w):
        if by_batch:
            tap = tap.reshape(groups, tap.shape[0] // groups, *tap.shape[1:])
        else:
            tap = np.moveaxis(tap.reshape(*tap.shape[:-1], groups, inputs), -2, 0)
        rows = tap.reshape(groups, math.prod(tap.shape[1:-1]), inputs)
        term = (rows @ weights.transpose(1, 0, 2)).transpose(1, 0, 2)
        terms.append(term.reshape(*tap.shape[1:-1], groups * outputs))
    return sum(terms[1:], terms[0])


def _image(b: Builder) -> Value:
    if b.chance(0.6):
        return b.pick(NUMBER, lambda x: 2 <= x.rank <= 5)
    sides = [b.between(3, 18) for _ in range(b.choice([1, 2, 2, 2]))]
    features = b.choice([1, 3, 4, 8, 12, 16, 32, 33, 64])
    return b.argument(Type((b.between(1, 3), *sides, features), b.element(NUMBER)))


def convolution(b: Builder) -> None:
    x = _image(b)
    dims = list(range(x.rank))
    # Each order lists a tensor's dimensions in the layout of `convolve`.
    orders = [b.choice([dims, dims, [0, *dims[2:], 1], b.shuffled(dims)]) for _ in range(3)]
    batch, *space, features = (x.shape[d] for d in orders[0])
    require(is_static([*space, features]) and features > 0)
    plain = b.chance(0.25)
    windows = [Window(3, 1, 1, 1) if plain else Window.choose(b, n, b.chance(0.5)) for n in space]
    by_batch = is_static([batch]) and batch > 1 and b.chance(0.15)
    divided = batch if by_batch else features
    groups = b.choice([1, 1, divided, b.choice([g for g in range(1, 9) if divided % g == 0])])
    outputs = groups * b.choice([1, 1, 2, 3] if groups > 4 else [1, 2, 5, 8, 16, 17, 32, 64])
    apply_filter(b, x, orders, windows, outputs, groups, by_batch)


def apply_filter(
    b: Builder,
    x: Value,
    orders: Sequence[list[int]],
    windows: list[Window],
    outputs: int,
    groups: int = 1,
    by_batch: bool = False,
) -> None:
    dims, spatial = list(range(x.rank)), x.rank - 2
    x_order, w_order, y_order = orders
    batch, *space, features = (x.shape[d] for d in x_order)
    flips = [b.chance(0.1) for _ in space]
    inputs = features if by_batch else features // groups
    depth = inputs * math.prod(w.size for w in windows)
    y_shape = [batch // groups if by_batch else batch, *map(Window.count, windows, space), outputs]
    _limit_work(b, depth * math.prod(y_shape))
    w_shape = [*(w.size for w in windows), inputs, outputs]
    w = basic.like(b, Type(tuple(w_shape[w_order.index(d)] for d in dims), x.element))
    element, highest = _result_element(b, x.element), b.chance(0.4)
    steps = [(w.size, w.stride, w.dilation) for w in windows]
    may_mix = element.working == F32 and not highest and steps.count((3, 1, 1)) == 2

    def product(p: Array, q: Array) -> Array:
        y = convolve(windows, flips, groups, by_batch, p.transpose(x_order), q.transpose(w_order))
        return y.transpose(np.argsort(y_order))

    def evaluate(p: Bounds, q: Bounds) -> Bounds:
        # A term that is multiplied by padding may be skipped, which only a finite filter hides.
        require(all(np.isfinite(end).all() for end in q.ends))
        return _contract(product, element, depth, p, q, w_order[:spatial] if may_mix else ())

    def layout(order: list[int], names: list[object]) -> str:
        return f"[{', '.join(str(names[order.index(d)]) for d in dims)}]"

    image: list[object] = ["b", *range(spatial), "f"]
    kernel = layout(w_order, [*range(spatial), "i", "o"])
    precision = f"#stablehlo<precision {'HIGHEST' if highest else 'DEFAULT'}>"
    attributes = [
        f"dimension_numbers = #stablehlo.conv<{layout(x_order, image)}x{kernel}->{layout(y_order, image)}>",
        arrays(
            window_strides=[w.stride for w in windows],
            lhs_dilation=[w.base_dilation for w in windows],
            rhs_dilation=[w.dilation for w in windows],
        ),
        padding_attribute(windows),
        f"window_reversal = array<i1{': ' * bool(flips)}{str(flips).lower()[1:-1]}>",
        f"feature_group_count = {1 if by_batch else groups} : i64",
        f"batch_group_count = {groups if by_batch else 1} : i64",
        f"precision_config = [{precision}, {precision}]",
    ]
    b.emit(
        "convolution",
        [x, w],
        Type(tuple(y_shape[y_order.index(d)] for d in dims), element),
        evaluate,
        ", ".join(attributes),
    )


RULES: dict[Rule, float] = {dot_general: 4, convolution: 2.5}
