"""Appends ops to a program, evaluating each at once, and chooses their operands."""

import contextlib
import math
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .bounds import Bounds, Unsuitable, require
from .elements import ANY, BOOLEAN, COMPLEX, ELEMENTS, FLOAT, I32, INTEGER, Array, Element, join
from .program import Block, Known, Op, Program, Shape, Symbol, Type, Value, dense, is_static

T = TypeVar("T")
Rule: TypeAlias = Callable[["Builder"], object]

MAX_RANK = 5
_SMALL_EXTENTS = (1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 8, 9, 12, 13, 16, 17, 24, 31, 32, 33)
_LARGE_EXTENTS = (40, 48, 63, 64, 65, 100, 127, 128, 130, 256, 257, 515, 1000, 4099, 70001)


class Builder:
    """Each program draws its own few extents, types and rules, so that they meet often."""

    def __init__(self, seed: int, rules: dict[Rule, float]) -> None:
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.program = Program()
        self.known: Known = {}
        self.scopes = [self.program.main]
        self.auxiliary: set[Value] = set()

        self.rules = list(rules)
        self.weights = [weight * self.choice([0.05, 0.3, 1, 1, 4]) for weight in rules.values()]
        common = [ELEMENTS[name] for name in ("f32", "f32", "f32", "i32", "f64")]
        self.elements = [self.choice(common), *self.some(list(ELEMENTS.values()), 0, 2)]
        self.max_size = self.choice([12, 200, 200, 3000, 3000, 3000, 20_000, 20_000, 150_000])
        self.extents = self.some(_SMALL_EXTENTS, 3, 4)
        if self.max_size > 200:
            self.extents += self.some(_LARGE_EXTENTS, 1, 3)
        if self.chance(0.06):
            self.extents.append(0)
        if self.chance(0.15):
            self.extents += 2 * [Symbol(n) for n in self.some(self.extents, 1, 2)]
        self.has_extremes = self.chance(0.25)
        self.has_fractions = self.chance(0.25)

    # Choices.

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, low: int, high: int) -> int:
        require(low <= high)
        return self.random.randint(low, high)

    def choice(self, options: Sequence[T]) -> T:
        require(options)
        return self.random.choice(options)

    def some(self, options: Sequence[T], least: int = 0, most: int = MAX_RANK) -> list[T]:
        return self.random.sample(options, self.between(least, min(most, len(options))))

    def shuffled(self, options: Sequence[T]) -> list[T]:
        return self.random.sample(options, len(options))

    def element(self, kinds: str = ANY) -> Element:
        own = [element for element in self.elements if element.kind in kinds]
        return self.choice(own or [e for e in ELEMENTS.values() if e.kind in kinds])

    def shape(self, rank: int, beside: int = 1, static: bool = False) -> Shape:
        """Extents that stay within the size limit when multiplied by `beside`."""
        shape: list[int] = []
        for _ in range(rank):
            room = self.max_size // max(1, beside * math.prod(shape))
            fitting = [n for n in self.extents if n <= room and (not static or is_static([n]))]
            shape.append(self.choice(fitting or [1, min(2, max(room, 1))]))
        return tuple(self.shuffled(shape))

    def data(self, type: Type) -> Array:
        """Mostly small integers, whose sums and products are exact in any type."""
        element, shape = type.element, type.shape
        if element.kind == BOOLEAN:
            return np.asarray(self.numbers.random(shape) < self.choice([0.1, 0.5, 0.5, 0.9]))
        if element.kind == COMPLEX:
            return join(*(self.data(Type(shape, element.part)) for _ in range(2)))
        if element.kind in INTEGER and self.has_extremes and self.chance(0.5):
            values = element.fit(self.numbers.integers(-(2**63), 2**63, shape))
        elif element.kind == FLOAT and self.has_fractions:
            values = element.fit(self.numbers.standard_normal(shape))
        else:
            reach = self.choice([2, 4, 9])
            values = element.fit(element.hold(self.numbers.integers(-reach, reach + 1, shape)))
        if self.has_extremes and self.chance(0.5):
            extremes = [element.info.min, element.info.max]
            if element.kind == FLOAT:
                extremes += [element.info.smallest_subnormal, -0.0, np.inf, -np.inf, np.nan]
            table = element.fit(np.array([values.dtype.type(x) for x in extremes]))
            # A few in a large tensor leave most of its long sums finite.
            share = self.choice([0.04, min(0.04, 4 / max(1, values.size))])
            rare = self.numbers.random(shape) < share
            values = np.where(rare, self.numbers.choice(table, shape), values)
        return values

    # Operands.

    def visible(self) -> list[Value]:
        return [x for block in self.scopes for x in block.values()]

    def pick(self, kinds: str = ANY, test: Callable[[Value], object] = lambda x: True) -> Value:
        """An existing value, more likely a recent one, or else a new argument."""
        options = [x for x in self.visible() if x.element.kind in kinds and test(x)]
        options = [x for x in options if x not in self.auxiliary]
        if options and self.chance(0.95):
            back = int(self.random.expovariate(0.7 if self.chance(0.7) else 0.15))
            return options[-1 - back % len(options)]
        x = self.argument(Type(self.shape(self.choice([1, 2, 2, 2, 3, 3, 4])), self.element(kinds)))
        require(test(x))
        return x

    def argument(self, type: Type, data: Array | None = None) -> Value:
        require(math.prod(type.shape) <= 4 * self.max_size + 5000)
        x = Value(type)
        self.program.main.arguments.append(x)
        self.program.inputs[x] = self.data(type) if data is None else data
        self.known[x] = Bounds.exactly(self.program.inputs[x])
        return x

    def constant(self, values: Any, element: Element) -> Value:
        known = Bounds.exactly(element.fit(element.hold(values)))
        type = Type(known.low.shape, element)
        attribute = f"value = {dense(known.low, element)} : {type}"
        return self.aside(self.emit("constant", [], type, lambda: known, attribute))

    def source(self, type: Type, data: Array | None = None) -> Value:
        """A new argument or constant."""
        if is_static(type.shape) and math.prod(type.shape) <= 40_000 and self.chance(0.3):
            return self.constant(self.data(type) if data is None else data, type.element)
        return self.aside(self.argument(type, data))

    def extent(self, extent: int) -> Value:
        if not isinstance(extent, Symbol):
            return self.constant(extent, I32)
        x = self.choice([x for x in self.visible() if extent in x.shape])
        size = Bounds.exactly(int(extent))
        attribute = f"dimension = {x.shape.index(extent)} : i64"
        return self.aside(
            self.emit("get_dimension_size", [x], Type((), I32), lambda _: size, attribute)
        )

    def aside(self, x: Value) -> Value:
        """Keeps an index, a shape or a constant from becoming the subject of later ops."""
        self.auxiliary.add(x)
        return x

    # Ops.

    def append(self, op: Op) -> list[Value]:
        require(all(x.rank <= MAX_RANK and x.size <= 2 * self.max_size + 5000 for x in op.results))
        op.run(self.known)
        for x in op.results:
            known = self.known[x]
            assert known.low.shape == tuple(map(int, x.shape)), op.name
            assert known.low.dtype.kind == x.element.kind, op.name
            require(not known.is_vague())
        self.scopes[-1].ops.append(op)
        return op.results

    def emit(
        self,
        name: str,
        operands: Sequence[Value],
        type: Type,
        evaluate: Callable[..., Bounds],
        attributes: str = "",
        regions: Sequence[str] = (),
    ) -> Value:
        name = name if "." in name else f"stablehlo.{name}"
        op = Op(name, list(operands), [Value(type)], evaluate, attributes, [], regions)
        return self.append(op)[0]

    @contextlib.contextmanager
    def block(self, arguments: Sequence[Value] = ()) -> Iterator[Block]:
        """Ops go into a new block, whose arguments start as copies of `arguments`."""
        block = Block([Value(x.type) for x in arguments])
        self.known.update((x, self.known[y]) for x, y in zip(block.arguments, arguments))
        self.scopes.append(block)
        try:
            yield block
        finally:
            self.scopes.pop()

    def attempt(self, rule: Rule) -> bool:
        """Applies a rule, or leaves the program as it was."""
        ops, arguments = self.scopes[-1].ops, self.program.main.arguments
        op_count, argument_count = len(ops), len(arguments)
        try:
            rule(self)
        except Unsuitable:
            del ops[op_count:], arguments[argument_count:]
            return False
        return True

    def count_ops(self) -> int:
        return sum(len(block.ops) for block in self.scopes[-1].walk())

    def grow(self, op_count: int) -> None:
        """Applies random rules until the current block has about so many ops."""
        for _ in range(4 * op_count):
            if self.count_ops() >= op_count:
                return
            rule = self.random.choices(self.rules, self.weights)[0]
            any(self.attempt(rule) for _ in range(2))

    def unused(self) -> list[Value]:
        block = self.scopes[-1]
        used = {*block.reads(), *self.auxiliary}
        return [x for op in block.ops for x in op.results if x not in used]
