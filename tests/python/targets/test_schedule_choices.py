"""Each schedule of the emitters, on both sides of each threshold that chooses it.

The two sides of a constant are adjacent. Those of a cost model lie further apart, so that it can
be tuned.
"""

import pytest

from tests.networks.schedules import list_schedules
from tests.support.decisions import (
    batched_product,
    case,
    convolution,
    decide,
    gather,
    masked_product,
    negation,
    normalization,
    pooling,
    product,
    running_total,
    scatter,
    sort,
    top,
    total,
    transposition,
    two_products,
    weighted_product,
)

# By the schedule and what decides it: a program that has the schedule, and one that does not.
THRESHOLDS = {
    "tasks: work of a loop": (case(negation, 1 << 17), case(negation, 1 << 15)),
    "tasks: work of a product": (case(product, 64, 128, 64), case(product, 64, 64, 64)),
    "vector-loop: optimisation": (case(negation, 1 << 15), case(negation, 1 << 15, optimize=False)),
    "vector-loop: the axis that is kept": (case(total, 64, 64, 0), case(total, 64, 64, 1)),
    "vector-reduction: the axis summed": (case(total, 64, 64, 1), case(total, 64, 64, 0)),
    "tiled-loop: lines": (case(transposition, 17, 64), case(transposition, 16, 64)),
    "tiled-loop: a tile's side": (case(transposition, 64, 16), case(transposition, 64, 15)),
    "blocked-sum: terms": (case(total, 65, 64, 0), case(total, 64, 64, 0)),
    "blocked-sum: rounding": (case(total, 65, 64, 0), case(total, 65, 64, 0, "int32")),
    "rows: a row's length": (case(normalization, 8, 1 << 16), case(normalization, 8, 65537)),
    "rows: their number": (case(normalization, 8, 8192), case(normalization, 7, 8192)),
    "rows: a small whole": (case(normalization, 4, 8192), case(normalization, 4, 8193)),
    "scan-along-rows: adjacent elements": (
        case(running_total, 64, 16, 1),
        case(running_total, 64, 16, 0),
    ),
    "scan-in-order: optimisation": (
        case(running_total, 64, 16, 1, optimize=False),
        case(running_total, 64, 16, 1),
    ),
    "blocked-scan: steps": (case(running_total, 65, 16, 0), case(running_total, 64, 16, 0)),
    "blocked-scan: vectors": (case(running_total, 1, 520, 1), case(running_total, 1, 519, 1)),
    "blocked-scan: rounding": (
        case(running_total, 65, 16, 0),
        case(running_total, 65, 16, 0, "int32"),
    ),
    "rhs-in-place: bytes of rhs": (case(product, 64, 64, 64), case(product, 64, 65, 64)),
    "rhs-in-place: work for tiles": (case(batched_product, 9), case(batched_product, 8)),
    "rhs-in-place: optimisation": (
        case(product, 64, 64, 64),
        case(product, 64, 64, 64, optimize=False),
    ),
    "packed-rhs: bytes of rhs": (case(product, 64, 65, 64), case(product, 64, 64, 64)),
    "packed-rhs: rows": (case(product, 13, 128, 64), case(product, 12, 128, 64)),
    "streamed-rhs: rows": (case(product, 12, 128, 64), case(product, 13, 128, 64)),
    "streamed-rhs: bytes of rhs": (case(product, 1, 65, 64), case(product, 1, 64, 64)),
    "rhs-in-panels: bytes of a weight": (
        case(weighted_product, 128, 64),
        case(weighted_product, 127, 64),
    ),
    "packed-lhs: stride": (case(product, 129, 9, 64, "dm,dn"), case(product, 128, 9, 64, "dm,dn")),
    "packed-lhs: depth": (case(product, 129, 9, 64, "dm,dn"), case(product, 129, 8, 64, "dm,dn")),
    "along-depth: rows": (case(product, 12, 32, 32, "md,nd"), case(product, 13, 32, 32, "md,nd")),
    "along-depth: depth": (case(product, 2, 4, 32, "md,nd"), case(product, 2, 3, 32, "md,nd")),
    "split-depth: depth": (case(product, 4, 1 << 15, 16), case(product, 4, 512, 16)),
    "blocked-depth: blocks": (case(product, 1024, 12289, 1024), case(product, 1024, 12287, 1024)),
    "masked-tiles: a known mask": (case(masked_product, True), case(masked_product, False)),
    "products-in-rows: bytes passed": (
        case(two_products, 32, 32, 2048),
        case(two_products, 32, 32, 2047),
    ),
    "products-in-rows: rows of a matrix": (
        case(two_products, 32, 32, 2048),
        case(two_products, 64, 31, 2048),
    ),
    "products-in-rows: rows in all": (
        case(two_products, 32, 32, 2048),
        case(two_products, 31, 32, 4096),
    ),
    "products-in-rows: columns": (
        case(two_products, 32, 32, 2048),
        case(two_products, 32, 32, 2048, 15),
    ),
    "padded-input: padding": (case(convolution, 4, 8), case(convolution, 4, 8, padding="VALID")),
    "padded-input: a depthwise window": (
        case(convolution, 8, 8, groups=8, window=(2, 5)),
        case(convolution, 8, 8, groups=8, window=(3, 3)),
    ),
    "depthwise: outputs of a group": (
        case(convolution, 2, 8, groups=2),
        case(convolution, 2, 16, groups=2),
    ),
    "depthwise: inputs of a group": (
        case(convolution, 32, 8, groups=8),
        case(convolution, 40, 8, groups=8),
    ),
    "winograd: work saved": (case(convolution, 64, 64), case(convolution, 8, 16, side=6)),
    "narrow-convolution: output features": (case(convolution, 8, 6), case(convolution, 8, 7)),
    "narrow-convolution: pixels": (case(convolution, 8, 2, 4), case(convolution, 8, 2, 3)),
    "winograd: precision": (
        case(convolution, 64, 64),
        case(convolution, 64, 64, precision="highest"),
    ),
    "winograd-4x4: the option": (
        case(convolution, 64, 64, inexact_convolutions=True),
        case(convolution, 64, 64),
    ),
    "scatter: the op": (case(scatter, 33), case(gather)),
    "widened-scatter: elements for each update": (case(scatter, 33), case(scatter, 32)),
    "widened-scatter: narrow floats": (case(scatter, 33), case(scatter, 33, "float32")),
    "widened-scatter: repeated places": (case(scatter, 33), case(scatter, 33, unique=True)),
    "select-and-scatter: the op": (case(pooling, True), case(pooling, False)),
    "insertion-sort: length": (case(sort, 32), case(sort, 33)),
    "sorting-network: length": (case(sort, 33), case(sort, 32)),
    "sorting-network: bits of keys": (case(sort, 33), case(sort, 33, 2)),
    "radix-sort: length": (case(sort, 1025), case(sort, 1024)),
    "radix-sort: length for each byte of keys": (case(sort, 64, 2), case(sort, 63, 2)),
    "merge-sort: length for each byte of keys": (case(sort, 63, 2), case(sort, 64, 2)),
    "merge-sort: optimisation": (case(sort, 33, optimize=False), case(sort, 33)),
    "selection: length": (case(top, 4, 48), case(top, 4, 47)),
    "selection: places": (case(top, 80, 512), case(top, 81, 512)),
}


def choose(program):
    return {schedule for kernel in decide(program) for schedule in kernel.schedules}


@pytest.mark.parametrize("threshold", THRESHOLDS)
def test_a_schedule_is_chosen_on_one_side_only(threshold):
    schedule = threshold.partition(":")[0]
    inside, outside = THRESHOLDS[threshold]
    assert schedule in choose(inside)
    assert schedule not in choose(outside)


def test_every_schedule_has_a_threshold():
    assert list_schedules() <= {threshold.partition(":")[0] for threshold in THRESHOLDS}
