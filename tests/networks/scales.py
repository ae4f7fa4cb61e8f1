"""The families of sizes, and the share of programs that each gets.

Small programs are cheap, and try the most combinations. Each other family is just large enough for
some of Tenon's schedules.
"""

from .draw import Scale
from .layers import LAYERS

_FIRST_ORDER = ["", "", "grad", "grad", "grad", "jvp", "ensemble", "grad vmap", "grad checkpoint"]
_SECOND_ORDER = ["jvp grad", "grad grad", "grad jvp", "hessian", "jacobian", "grad ensemble"]
_ANY_ORDER = [
    *_FIRST_ORDER,
    *_SECOND_ORDER,
    *("vmap grad", "vmap grad", "ensemble grad", "vmap jvp", "jvp jvp", "vmap hessian", "descent"),
    *("laplacian", "grad laplacian", "grad jacobian", "grad vmap grad", "ensemble vmap grad"),
]

_SMALL = [1, 2, 3, 4, 5, 7, 8, 9, 12, 16, 17]
_WIDE = [1, 10, 48, 64, 65, 100, 128, 129, 256, 300, 512, 1024]
_EVERY_LAYER = dict.fromkeys(LAYERS, 1.0) | {"dense": 4, "convolution": 2, "residual": 2}
_VECTOR_LAYERS = {"dense": 8, "gate": 1, "norm": 1, "softmax": 1, "residual": 1}
_IMAGE_LAYERS = {"three_by_three": 10, "convolution": 3, "depthwise": 3, "transposed": 1} | {
    name: 1 for name in ("pooling", "norm", "residual", "dense")
}
_LONG_LAYERS = {"cumulative": 4, "lookup": 2, "embedding": 2, "summary": 2, "sort": 2} | {
    name: 1 for name in ("dense", "norm", "softmax", "spectral", "pooling", "convolution")
}


def _small(rank: int) -> Scale:
    sides = _SMALL if rank < 2 else _SMALL[1 : 14 - 3 * rank]
    return Scale(_SMALL[:8], [sides] * rank, _SMALL, _EVERY_LAYER, [1, 2, 2, 3, 4], _ANY_ORDER)


SCALES: list[tuple[float, Scale]] = [
    (10, _small(0)),
    (18, _small(1)),
    (12, _small(2)),
    (2, _small(3)),
    # Wide layers: packed, streamed and in-place operands.
    (
        15,
        Scale(
            [1, 1, 2, 3, 7, 12, 13, 32, 50, 129],
            [],
            _WIDE,
            _VECTOR_LAYERS | {"stack": 0.5, "experts": 1, "sort": 0.5, "lookup": 0.5},
            [1, 2, 3],
            _FIRST_ORDER + ["", "jvp grad", "jacobian"],
        ),
    ),
    # Many points through narrow layers: split depths and reductions.
    (
        10,
        Scale(
            [257, 1000, 1024, 2051, 4096],
            [],
            [1, 2, 2, 3, 3, 16, 20, 32, 40],
            _VECTOR_LAYERS,
            [1, 2, 3],
            ["grad", "grad", "laplacian", "grad laplacian", "grad laplacian", *_SECOND_ORDER],
        ),
    ),
    # Images with enough features and pixels for Winograd's algorithm.
    (
        14,
        Scale(
            [1, 1, 2, 3],
            [[7, 12, 14, 15, 16, 21, 28]] * 2,
            [3, 16, 24, 32, 64, 64, 64, 96, 128],
            _IMAGE_LAYERS,
            [1, 2, 3],
            _FIRST_ORDER + ["vmap grad", "jvp grad"],
        ),
    ),
    # Sequences: masked tiles, and products in loops.
    (
        8,
        Scale(
            [1, 2, 3],
            [[24, 33, 40, 64, 100, 130]],
            [8, 16, 24, 32, 50, 64],
            _EVERY_LAYER | {"attention": 16, "recurrence": 6, "mixer": 3},
            [1, 2, 3],
            _FIRST_ORDER + ["vmap grad", "jvp grad"],
        ),
    ),
    # Long signals: blocked sums, scans and scatters.
    (
        8,
        Scale(
            [1, 1, 2, 3],
            [[600, 1000, 4096, 5003, 20_000, 40_001]],
            [1, 1, 2, 3, 4],
            _LONG_LAYERS,
            [1, 2, 3],
            _FIRST_ORDER,
        ),
    ),
    # Products join a row kernel only where 8 MiB would pass between them.
    (
        1.5,
        Scale(
            [2], [[520, 544, 731]], [16, 24, 32], {"attention": 1}, [1], ["", "", "vmap", "grad"]
        ),
    ),
    (1.5, Scale([16_400, 17_003], [], [16, 24, 130], _VECTOR_LAYERS, [2, 3], ["", "", "grad"])),
]
