"""Ops whose indices are computed at run time, and may be out of range."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..bounds import Bounds, move, require
from ..builder import Builder, Rule
from ..elements import ELEMENTS, I32, INTEGER, Array, Element
from ..program import Shape, Type, Value, arrays, struct
from . import basic, elementwise, folds
from .movement import has_dims


def _index_element(b: Builder) -> Element:
    return I32 if b.chance(0.6) else b.choice([e for e in ELEMENTS.values() if e.kind in INTEGER])


def _indices(b: Builder, type: Type, extent: int) -> Value:
    computed = [x for x in b.visible() if x.element.kind in INTEGER and x.shape == type.shape]
    if computed and b.chance(0.5):
        return basic.convert(b, b.choice(computed[-6:]), type.element)
    if b.chance(0.1):
        return basic.like(b, type)
    margin = b.choice([0, 0, 2, 2, 5])
    values = type.element.fit(b.numbers.integers(-margin, max(1, extent) + margin, type.shape))
    if b.chance(0.15):
        extremes = np.array([type.element.info.min, type.element.info.max], values.dtype)
        far = b.numbers.choice(extremes, type.shape)
        values = np.where(b.numbers.random(type.shape) < 0.3, far, values)
    return b.source(type, values)


def _as_int64(indices: Bounds) -> Array:
    """Far beyond any extent is as good as farther."""
    return np.clip(indices.exact.astype(np.float64), -(2.0**40), 2.0**40).astype(np.int64)


def _starts(b: Builder, x: Value, sizes: Shape) -> list[Value]:
    type = Type((), _index_element(b))
    return [
        b.constant(0, type.element)
        if n == size and b.chance(0.7)
        else _indices(b, type, n - size + 1)
        for n, size in zip(x.shape, sizes)
    ]


def _window(shape: Shape, sizes: Shape, starts: Sequence[Bounds]) -> tuple[slice, ...]:
    firsts = [min(max(int(s.exact), 0), n - size) for s, n, size in zip(starts, shape, sizes)]
    return tuple(slice(first, first + size) for first, size in zip(firsts, sizes))


def _size_within(b: Builder, n: int) -> int:
    return int(b.choice([n, n, min(1, n), b.between(min(1, n), n)]))


def read_window(b: Builder, x: Value, sizes: Shape, starts: Sequence[Value]) -> Value:
    def evaluate(x: Bounds, *starts: Bounds) -> Bounds:
        return move(lambda a: a[_window(a.shape, sizes, starts)], x)

    type = Type(sizes, x.element)
    return b.emit("dynamic_slice", [x, *starts], type, evaluate, arrays(slice_sizes=sizes))


def dynamic_slice(b: Builder) -> None:
    x = b.pick(test=has_dims)
    sizes = tuple(_size_within(b, n) for n in x.shape)
    read_window(b, x, sizes, _starts(b, x, sizes))


def update_window(b: Builder, x: Value) -> Value:
    """Often the update is made from the same tensor, so that writing in place needs care."""
    sizes = tuple(_size_within(b, n) for n in x.shape)
    starts = _starts(b, x, sizes)
    update = basic.like(b, Type(sizes, x.element), avoid=x)
    if b.chance(0.5):
        old = read_window(b, x, sizes, starts if b.chance(0.5) else _starts(b, x, sizes))
        update = elementwise.combine(b, old, update) if b.chance(0.7) else old

    def evaluate(x: Bounds, update: Bounds, *starts: Bounds) -> Bounds:
        def write(a: Array, update: Array) -> Array:
            result = np.array(a)
            result[_window(a.shape, sizes, starts)] = update
            return result

        return move(write, x, update)

    return b.emit("dynamic_update_slice", [x, update, *starts], x.type, evaluate)


def dynamic_update_slice(b: Builder) -> None:
    update_window(b, b.pick(test=has_dims))


@dataclass
class _Windows:
    """The dimension numbers that gather and scatter share."""

    operand: Shape
    sizes: list[int]
    indexed: list[int]
    collapsed: list[int]
    batching: list[int]
    batch: list[int]  # the shape of the indices, without their vectors
    batch_places: list[int]  # where each of `batching` is in `batch`
    vector_dim: int
    window_dims: list[int]

    @staticmethod
    def choose(b: Builder, x: Value) -> "_Windows":
        require(x.size > 0)
        dims = range(x.rank)
        batching = sorted(b.some(dims, 0, min(2, x.rank - 1))) if b.chance(0.35) else []
        others = [d for d in dims if d not in batching]
        indexed = b.some(others, b.chance(0.97), 3)
        collapsed = [d for d in others if b.chance(0.7 if d in indexed else 0.1)]
        kept = [d for d in others if d not in collapsed]
        sizes = [_size_within(b, x.shape[d]) if d in kept else 1 for d in dims]
        batch = [x.shape[d] for d in batching]
        batch += b.shape(b.choice([0, 1, 1, 1, 2]), math.prod(sizes) * math.prod(batch))
        order = b.shuffled(range(len(batch)))
        rank = len(batch) + len(kept)
        window_dims = (
            range(len(batch), rank) if b.chance(0.5) else b.some(range(rank), len(kept), len(kept))
        )
        return _Windows(
            x.shape,
            sizes,
            indexed,
            collapsed,
            batching,
            [batch[d] for d in order],
            [order.index(d) for d in range(len(batching))],
            len(batch) if b.chance(0.6) else b.between(0, len(batch)),
            sorted(window_dims),
        )

    @property
    def kept(self) -> list[int]:
        return [d for d in range(len(self.operand)) if d not in self.collapsed + self.batching]

    @property
    def shape(self) -> Shape:
        """That of a gather's result, or of a scatter's updates."""
        batch, window = iter(self.batch), (self.sizes[d] for d in self.kept)
        rank = len(self.batch) + len(self.window_dims)
        return tuple(next(window if d in self.window_dims else batch) for d in range(rank))

    @property
    def indices_batching(self) -> list[int]:
        return [d + (d >= self.vector_dim) for d in self.batch_places]

    def make_indices(self, b: Builder) -> Value:
        shape = list(self.batch)
        if len(self.indexed) != 1 or self.vector_dim < len(shape) or b.chance(0.6):
            shape.insert(self.vector_dim, len(self.indexed))
        room = [self.operand[d] - self.sizes[d] + 1 for d in self.indexed]
        return _indices(b, Type(tuple(shape), _index_element(b)), b.choice(room or [1]))

    def positions(self, indices: Bounds, clamp: bool) -> list[Array]:
        """For each dimension of the operand, the index that each element of `shape` stands for."""
        vectors = _as_int64(indices)
        if vectors.ndim == len(self.batch):
            vectors = vectors[..., None]
        vectors = np.moveaxis(vectors, self.vector_dim, 0)
        grid = np.indices(self.shape, sparse=True)
        batch = [axis for d, axis in enumerate(grid) if d not in self.window_dims]
        positions = []
        for d, n in enumerate(self.operand):
            position = np.zeros((), np.int64)
            if d in self.indexed:
                position = vectors[self.indexed.index(d)][tuple(batch)]
                position = np.clip(position, 0, n - self.sizes[d]) if clamp else position
            if d in self.batching:
                position = batch[self.batch_places[self.batching.index(d)]]
            if d in self.kept:
                position = position + grid[self.window_dims[self.kept.index(d)]]
            positions.append(np.broadcast_to(position, self.shape))
        return positions


def gather(b: Builder) -> None:
    x = b.pick(test=has_dims)
    w = _Windows.choose(b, x)
    require(math.prod(w.shape) <= 2 * b.max_size)
    numbers = struct(
        "gather",
        offset_dims=w.window_dims,
        collapsed_slice_dims=w.collapsed,
        operand_batching_dims=w.batching,
        start_indices_batching_dims=w.indices_batching,
        start_index_map=w.indexed,
        index_vector_dim=w.vector_dim,
    )

    def evaluate(x: Bounds, indices: Bounds) -> Bounds:
        positions = tuple(w.positions(indices, clamp=True))
        return move(lambda a: a[positions], x)

    attributes = f"dimension_numbers = {numbers}, {arrays(slice_sizes=w.sizes)}"
    b.emit("gather", [x, w.make_indices(b)], Type(w.shape, x.element), evaluate, attributes)


def _overwrite(targets: Array, base: Array, updates: Array) -> Array:
    result = base.flatten()
    result[targets[targets >= 0]] = updates[targets >= 0]
    return result.reshape(base.shape)


def scatter_into(b: Builder, x: Value) -> Value:
    require(x.rank)
    w, element = _Windows.choose(b, x), x.element
    require(math.prod(w.shape) <= 2 * b.max_size)
    reducer = None if b.chance(0.4) else folds.choose_reducer(b, element)
    unique = b.chance(0.2)

    def evaluate(x: Bounds, indices: Bounds, updates: Bounds) -> Bounds:
        positions = w.positions(indices, clamp=False)
        inside = np.all([(0 <= p) & (p < n) for p, n in zip(positions, w.operand)], axis=0)
        targets = np.where(inside, np.ravel_multi_index(positions, w.operand, "clip"), -1)
        if unique or not reducer:
            require(np.bincount(targets[targets >= 0], minlength=1).max() <= 1)
            require(inside.all() or not unique)
        if reducer:
            return folds.scatter(reducer, element, targets, x, updates)
        return move(functools.partial(_overwrite, targets), x, updates)

    numbers = struct(
        "scatter",
        update_window_dims=w.window_dims,
        inserted_window_dims=w.collapsed,
        input_batching_dims=w.batching,
        scatter_indices_batching_dims=w.indices_batching,
        scatter_dims_to_operand_dims=w.indexed,
        index_vector_dim=w.vector_dim,
    )
    if reducer:
        region = folds.reducer_region(b, reducer, element)
    else:
        region = folds.region([element] * 2, f"stablehlo.return %b : {Type((), element)}")
    operands = [x, w.make_indices(b), basic.like(b, Type(w.shape, element))]
    attributes = f"scatter_dimension_numbers = {numbers}, unique_indices = {str(unique).lower()}"
    return b.emit("scatter", operands, x.type, evaluate, attributes, [region])


def scatter(b: Builder) -> None:
    scatter_into(b, b.pick(test=has_dims))


RULES: dict[Rule, float] = {dynamic_slice: 2, dynamic_update_slice: 2.5, gather: 3, scatter: 3}
