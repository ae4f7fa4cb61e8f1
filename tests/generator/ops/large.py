"""Beginnings of programs at the sizes that Tenon's tuned schedules need, which chance seldom finds."""

from ..builder import Builder, Rule
from ..elements import ELEMENTS, F32, FLOAT, Element
from ..program import Type, Value
from . import basic, contractions, elementwise, indexing, reductions


def _float(b: Builder) -> Element:
    return b.choice([F32, F32, ELEMENTS["bf16"], ELEMENTS["f16"], b.element(FLOAT)])


def _times_matrix(b: Builder, x: Value, columns: int) -> Value:
    labels = b.choice([[1, 2], [1, 2], [2, 1]])
    shape = tuple(x.shape[1] if k == 1 else columns for k in labels)
    return contractions.multiply(b, x, [0, 1], b.source(Type(shape, x.element)), labels, [], [1])


def wide_product(b: Builder) -> None:
    rows, depth = b.choice([1, 3, 12, 13, 64, 150]), b.choice([64, 130, 300, 1024, 2051])
    x = b.argument(Type((rows, depth), b.choice([_float(b), b.element()])))
    _times_matrix(b, x, b.choice([16, 33, 64, 100, 257]))


def row_products(b: Builder) -> None:
    """They share a kernel if 8 MiB pass between them."""
    b.max_size = 1_200_000
    x = b.argument(Type((b.choice([16_384, 16_411]), b.choice([5, 16])), F32))
    hidden = _times_matrix(b, x, b.choice([128, 130]))
    bias = b.source(Type(hidden.shape[1:], hidden.element))
    hidden = elementwise.combine(b, hidden, b.aside(basic.broadcast(b, bias, hidden.shape, [1])))
    _times_matrix(b, hidden, b.choice([16, 21]))


def three_by_three(b: Builder) -> None:
    """With enough features and pixels for Winograd's algorithm."""
    shape = (b.between(1, 2), b.between(9, 20), b.between(9, 20), b.choice([32, 64, 64]))
    layouts = [[0, 1, 2, 3], [0, 1, 2, 3], [0, 2, 3, 1]]
    orders = [b.choice(layouts) for _ in range(3)]
    x = b.argument(Type(tuple(shape[orders[0].index(d)] for d in range(4)), _float(b)))
    edges = [1, 1, 1, 0, 2]
    windows = [reductions.Window(3, 1, b.choice(edges), b.choice(edges)) for _ in range(2)]
    contractions.apply_filter(b, x, orders, windows, b.choice([32, 64, 64, 96]))


def long_sum(b: Builder) -> None:
    length = b.choice([300, 1000, 4099, 32_768, 70_001])
    shape = b.shuffled([length, *b.some([1, 2, 3, 4], 0, 1)])
    type = Type(tuple(shape), _float(b))
    # A sum of like terms soon dwarfs the next, and rounds each the same way.
    tenths = type.element.fit(b.numbers.choice([0.1, 0.7], shape, p=[0.9, 0.1]))
    x = b.argument(type, tenths if b.chance(0.5) else None)
    if b.chance(0.5):
        reductions.accumulate(b, x, shape.index(length))
    else:
        reductions.reduce_dims(b, x, [shape.index(length)])


def crowded_scatter(b: Builder) -> None:
    """Many updates to each element."""
    b.extents = [1000, 4099]
    indexing.scatter_into(b, b.argument(Type(tuple(b.some([2, 3, 17], 1, 2)), _float(b))))


_BEGINNINGS: dict[Rule, float] = {
    wide_product: 4,
    row_products: 1,
    three_by_three: 4,
    long_sum: 6,
    crowded_scatter: 2,
}


def begin(b: Builder) -> None:
    b.max_size = 300_000
    rule = b.random.choices(list(_BEGINNINGS), list(_BEGINNINGS.values()))[0]
    any(b.attempt(rule) for _ in range(4))
