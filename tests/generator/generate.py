"""From a seed to a program."""

import math

import numpy as np

from .builder import Builder
from .ops import RULES, large
from .program import Program, Type


@np.errstate(all="ignore")
def generate(seed: int) -> Program:
    b = Builder(seed, RULES)
    main = b.program.main
    op_count = b.choice([4, 8, 12, 16, 20, 30])
    if b.chance(0.15):
        large.begin(b)
        op_count = b.count_ops() + b.choice([0, 2, 5])
    elif b.max_size > 10_000:
        # Most shapes fall far short of the limit, and only large ones are shared between threads.
        shape = max((b.shape(b.between(1, 4)) for _ in range(4)), key=math.prod)
        b.argument(Type(shape, b.element()))
    else:
        b.pick()
    b.grow(op_count)
    # Results that other ops read too, results that repeat, and arguments that are returned.
    main.results = b.shuffled(b.unused()[-6:] + b.some(main.values(), 0, 2)) or [b.pick()]
    if b.chance(0.2):
        b.program.donated = set(b.some(main.arguments, 1))
    if b.chance(0.15):
        # Narrower vectors, and no fused multiply-add.
        b.program.cpu = b.choice(["x86-64", "x86-64-v2", "sandybridge"])
    return b.program
