"""Reductions over dimensions and windows, cumulative ops and sorts."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..bounds import Bounds, move, require
from ..builder import Builder, Rule
from ..elements import FLOAT, I32, I64, ORDERED, Array
from ..program import Op, Shape, Type, Value, arrays, is_static
from . import arithmetic, basic, elementwise, folds
from .movement import has_dims


def _without(shape: Shape, dims: Sequence[int]) -> Shape:
    return tuple(n for d, n in enumerate(shape) if d not in dims)


def _choose_dims(b: Builder, x: Value) -> list[int]:
    return [x.rank - 1] if b.chance(0.4) else b.some(range(x.rank), b.chance(0.97))


def _along(dims: Sequence[int]) -> folds.Grouping:
    return lambda ufunc, a, initial: ufunc.reduce(a, tuple(dims), a.dtype, initial=initial[()])


def reduce_dims(b: Builder, x: Value, dims: Sequence[int]) -> Value:
    reducer = folds.choose_reducer(b, x.element)

    return b.emit(
        "reduce",
        [x, folds.initial_value(b, reducer, x.element)],
        Type(_without(x.shape, dims), x.element),
        functools.partial(folds.fold, reducer, x.element, _along(dims)),
        arrays(dimensions=dims),
        [folds.reducer_region(b, reducer, x.element)],
    )


def reduce(b: Builder) -> None:
    x = b.pick(test=has_dims)
    reduce_dims(b, x, _choose_dims(b, x))


def normalize(b: Builder) -> None:
    """Reductions that are broadcast back, as in softmax and the norms."""
    x = b.pick(test=has_dims)
    dims = _choose_dims(b, x)
    kept = [d for d in range(x.rank) if d not in dims]
    for _ in range(b.between(1, 2)):
        x = elementwise.combine(b, x, basic.broadcast(b, reduce_dims(b, x, dims), x.shape, kept))


def argmax(b: Builder) -> None:
    x = b.pick(ORDERED, has_dims)
    dim, highest, counter = b.between(0, x.rank - 1), b.chance(0.5), b.choice([I32, I32, I64])
    require(x.shape[dim] > 0)
    t, i = Type((), x.element), Type((), counter)
    # JAX's reducer: the first NaN wins, or else the first of the best.
    region = folds.region(
        [x.element, counter] * 2,
        folds.comparison("%better", "GT" if highest else "LT", "%a", "%c", x.element),
        folds.comparison("%nan", "NE", "%a", "%a", x.element),
        folds.comparison("%tie", "EQ", "%a", "%c", x.element),
        folds.comparison("%earlier", "LT", "%b", "%d", counter),
        "%wins = stablehlo.or %better, %nan : tensor<i1>",
        "%first = stablehlo.and %tie, %earlier : tensor<i1>",
        "%stays = stablehlo.or %wins, %first : tensor<i1>",
        f"%value = stablehlo.select %wins, %a, %c : tensor<i1>, {t}",
        f"%index = stablehlo.select %stays, %b, %d : tensor<i1>, {i}",
        f"stablehlo.return %value, %index : {t}, {i}",
    )

    def evaluate(x: Bounds, counts: Bounds, *_: Bounds) -> list[Bounds]:
        require((np.sum(x.exact != x.exact, dim) <= 1).all())
        best = (np.argmax if highest else np.argmin)(x.exact, dim, keepdims=True)
        value = np.take_along_axis(x.exact, best, dim).squeeze(dim)
        return [Bounds.exactly(value, signed_zeros=False), Bounds.exactly(best.squeeze(dim))]

    operands = [
        x,
        b.aside(basic.iota(b, Type(x.shape, counter), dim)),
        b.constant(folds.extreme(x.element, not highest), x.element),
        b.constant(0, counter),
    ]
    results = [Value(Type(_without(x.shape, [dim]), e)) for e in (x.element, counter)]
    attribute = arrays(dimensions=[dim])
    b.append(Op("stablehlo.reduce", operands, results, evaluate, attribute, [], [region]))


def reduce_pair(b: Builder) -> None:
    """One reduce with two unrelated reducers."""
    x = b.pick(test=has_dims)
    xs = [x, basic.like(b, Type(x.shape, b.element()))]
    dims = _choose_dims(b, x)
    elements = [x.element for x in xs]
    reducers = [folds.choose_reducer(b, element) for element in elements]
    s, t = (Type((), element) for element in elements)
    region = folds.region(
        elements * 2,
        f"%r = stablehlo.{reducers[0]} %a, %c : {s}",
        f"%s = stablehlo.{reducers[1]} %b, %d : {t}",
        f"stablehlo.return %r, %s : {s}, {t}",
    )

    def evaluate(*operands: Bounds) -> list[Bounds]:
        return [
            folds.fold(reducers[k], elements[k], _along(dims), *operands[k::2]) for k in range(2)
        ]

    operands = xs + [folds.initial_value(b, r, e) for r, e in zip(reducers, elements)]
    results = [Value(Type(_without(x.shape, dims), element)) for element in elements]
    attribute = arrays(dimensions=dims)
    b.append(Op("stablehlo.reduce", operands, results, evaluate, attribute, [], [region]))


@dataclass
class Window:
    """How a window slides along one dimension."""

    size: int = 1
    stride: int = 1
    low: int = 0
    high: int = 0
    base_dilation: int = 1
    dilation: int = 1

    @staticmethod
    def choose(b: Builder, extent: int, dilated: bool = True) -> "Window":
        if not is_static([extent]):
            return Window()
        edges = [0, 0, 0, 1, 1, 2, 3, -1]
        steps = [b.choice([1, 1, 1, 1, 2, 3]) if dilated else 1 for _ in range(2)]
        size, stride = b.choice([1, 2, 2, 3, 3, 3, 4, 5]), b.choice([1, 1, 1, 2, 2, 3])
        window = Window(size, stride, b.choice(edges), b.choice(edges), *steps)
        return window if window.count(extent) or b.chance(0.1) else Window()

    @property
    def padding(self) -> tuple[int, int, int]:
        return self.low, self.high, self.base_dilation - 1

    def count(self, extent: int) -> int:
        if self == Window():
            return extent
        room = basic.padded_shape((extent,), [self.padding])[0]
        return max(0, (room - (self.size - 1) * self.dilation - 1) // self.stride + 1)


def taps(windows: Sequence[Window], a: Array, fill: Array) -> list[Array]:
    """For each place in the window, in order, what it covers as the window slides."""
    counts = [w.count(n) for w, n in zip(windows, a.shape)]
    a = basic.padded([w.padding for w in windows], a, fill)
    return [
        a[
            tuple(
                slice(k * w.dilation, k * w.dilation + n * w.stride, w.stride)
                for k, w, n in zip(place, windows, counts)
            )
        ]
        for place in np.ndindex(*(w.size for w in windows))
    ]


def padding_attribute(windows: Sequence[Window]) -> str:
    pairs = [[w.low, w.high] for w in windows]
    return f"padding = dense<{pairs or ''}> : tensor<{len(pairs)}x2xi64>"


def _window_attributes(windows: Sequence[Window], dilated: bool = True) -> str:
    lists = {
        "window_dimensions": [w.size for w in windows],
        "window_strides": [w.stride for w in windows],
    }
    if dilated:
        lists["base_dilations"] = [w.base_dilation for w in windows]
        lists["window_dilations"] = [w.dilation for w in windows]
    return f"{arrays(**lists)}, {padding_attribute(windows)}"


def _choose_windows(b: Builder, x: Value, dilated: bool) -> list[Window]:
    dims = b.some(range(x.rank), 1, 2)
    return [Window.choose(b, n, dilated) if d in dims else Window() for d, n in enumerate(x.shape)]


def _reduce_window(b: Builder, x: Value, windows: list[Window], group: folds.Grouping) -> None:
    reducer = folds.choose_reducer(b, x.element)
    b.emit(
        "reduce_window",
        [x, folds.initial_value(b, reducer, x.element)],
        Type(tuple(w.count(n) for w, n in zip(windows, x.shape)), x.element),
        functools.partial(folds.fold, reducer, x.element, group),
        _window_attributes(windows),
        [folds.reducer_region(b, reducer, x.element)],
    )


def reduce_window(b: Builder) -> None:
    x = b.pick(test=has_dims)
    windows = _choose_windows(b, x, dilated=b.chance(0.5))

    def group(ufunc: np.ufunc, a: Array, initial: Array) -> Array:
        return functools.reduce(ufunc, taps(windows, a, initial), initial)

    _reduce_window(b, x, windows, group)


def cumulative(b: Builder) -> None:
    x = b.pick(test=has_dims)
    accumulate(b, x, b.choice([d for d, n in enumerate(x.shape) if is_static([n]) and n > 0]))


def accumulate(b: Builder, x: Value, dim: int) -> None:
    n, backward = x.shape[dim], b.chance(0.3)
    windows = [Window() for _ in x.shape]
    windows[dim] = Window(n, high=n - 1) if backward else Window(n, low=n - 1)

    def group(ufunc: np.ufunc, a: Array, initial: Array) -> Array:
        flipped = (dim,) * backward
        return ufunc(np.flip(ufunc.accumulate(np.flip(a, flipped), dim, a.dtype), flipped), initial)

    _reduce_window(b, x, windows, group)


def select_and_scatter(b: Builder) -> None:
    x = b.pick(ORDERED, has_dims)
    element, windows = x.element, _choose_windows(b, x, dilated=False)
    direction, reducer = b.choice(["GE", "GE", "LE", "GT"]), folds.choose_reducer(b, element)

    def evaluate(x: Bounds, source: Bounds, initial: Bounds) -> Bounds:
        values = x.exact
        require(values.size and (values == values).all())
        places = taps(windows, np.arange(values.size).reshape(values.shape), np.array(-1))
        chosen = places[0]
        for place in places[1:]:
            stays = arithmetic.DIRECTIONS[direction](values.take(chosen), values.take(place))
            chosen = np.where((place < 0) | ((chosen >= 0) & stays), chosen, place)
        require((chosen >= 0).all())
        base = move(lambda a: np.broadcast_to(a, values.shape), initial)
        return folds.scatter(reducer, element, chosen, base, source)

    source = basic.like(b, Type(tuple(w.count(n) for w, n in zip(windows, x.shape)), element))
    test = folds.comparison("%p", direction, "%a", "%b", element)
    regions = [
        folds.region([element] * 2, test, "stablehlo.return %p : tensor<i1>"),
        folds.reducer_region(b, reducer, element),
    ]
    operands = [x, source, folds.initial_value(b, reducer, element)]
    attributes = _window_attributes(windows, dilated=False)
    b.emit("select_and_scatter", operands, x.type, evaluate, attributes, regions)


def sort(b: Builder) -> None:
    x = b.pick(ORDERED, lambda x: x.rank and x.size < 30_000)
    xs = [x, *(basic.like(b, Type(x.shape, b.element()), x) for _ in range(b.choice([0, 1, 1, 2])))]
    dim, direction = b.between(-x.rank, x.rank - 1), b.choice(["LT", "GT"])
    total = x.element.kind == FLOAT and b.chance(0.3)
    two_keys = len(xs) > 1 and xs[1].element.kind in ORDERED and b.chance(0.4)
    lines = [folds.comparison("%p", direction, "%a", "%b", x.element, total)]
    if two_keys:
        lines += [
            folds.comparison("%tie", "EQ", "%a", "%b", x.element, total),
            folds.comparison("%q", direction, "%c", "%d", xs[1].element),
            "%r = stablehlo.select %tie, %q, %p : tensor<i1>, tensor<i1>",
        ]
    lines.append(f"stablehlo.return {'%r' if two_keys else '%p'} : tensor<i1>")

    def evaluate(*xs: Bounds) -> list[Bounds]:
        keys = [xs[1].exact] if two_keys else []
        keys.append(arithmetic.total_order(xs[0]) if total else xs[0].exact)
        require(all((key == key).all() for key in keys))
        if direction == "GT":
            keys = [-key if key.dtype.kind == FLOAT else ~key for key in keys]
        order = np.lexsort(keys, dim)
        return [move(lambda a: np.take_along_axis(a, order, dim), x) for x in xs]

    region = folds.region([x.element for x in xs for _ in range(2)], *lines)
    attributes = f"dimension = {dim} : i64, is_stable = true"
    b.append(
        Op("stablehlo.sort", xs, [Value(x.type) for x in xs], evaluate, attributes, [], [region])
    )


def top_k(b: Builder) -> None:
    x = b.pick(ORDERED, lambda x: x.rank and is_static(x.shape[-1:]) and x.size < 30_000)
    k = b.between(1, min(x.shape[-1], b.choice([1, 4, x.size])))

    def evaluate(x: Bounds) -> list[Bounds]:
        keys = arithmetic.total_order(x) if x.low.dtype.kind == FLOAT else x.exact
        order = np.argsort(~keys, kind="stable")[..., :k]
        return [move(lambda a: np.take_along_axis(a, order, -1), x), Bounds.exactly(order)]

    results = [Value(Type((*x.shape[:-1], k), element)) for element in (x.element, I32)]
    b.append(Op("chlo.top_k", [x], results, evaluate, f"k = {k} : i64"))


RULES: dict[Rule, float] = {
    reduce: 5,
    normalize: 3,
    argmax: 1.2,
    reduce_pair: 0.6,
    reduce_window: 2,
    cumulative: 1.5,
    select_and_scatter: 1,
    sort: 1,
    top_k: 0.3,
}
