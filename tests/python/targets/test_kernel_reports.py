"""The numbers that `inspect` gives for each kernel, and its text about them."""

import re

import jax
import jax.numpy as jnp
import pytest

from tests.support.commands import run
from tests.support.decisions import (
    array,
    case,
    convolution,
    decide,
    fold_padded,
    folded_pad,
    inspect,
    kernels_of,
    negation,
    product,
    symbolic,
    total,
    weighted_product,
)


def only(program):
    (kernel,) = decide(program)
    return kernel


@pytest.mark.parametrize(
    ("program", "width"),
    [
        (case(negation, 1024, optimize=False), 1),
        (case(negation, 15), 8),
        (case(negation, 16), 16),
        (case(kernels_of, jnp.sin, array(1024)), 16),
        (case(kernels_of, lambda x: jnp.sin(jnp.sin(x)), array(1024)), 8),
        (case(total, 64, 31, 1), 16),
        (case(total, 64, 32, 1), 32),
        (case(kernels_of, jnp.cumsum, array(1024)), 8),
        (case(kernels_of, jnp.fft.fft, array(8, 64, dtype="complex64")), 8),
        (case(product, 64, 64, 64), 8),
        (case(convolution, 8, 8, groups=8), 8),
        (case(kernels_of, jnp.sort, array(8, 32)), 8),
        (case(kernels_of, jnp.sort, array(8, 1025)), 1),
    ],
)
def test_vector_width(program, width):
    assert only(program).vector_width == width


@pytest.mark.parametrize(
    ("program", "tasks"),
    [
        (case(negation, 1 << 15), 1),
        (case(negation, 1 << 17), 4),
        (case(negation, 1 << 22), 128),
        (case(negation, 1 << 24), 128),
        (case(product, 64, 64, 64), 1),
        (case(product, 64, 128, 64), 4),
        (case(kernels_of, jnp.negative, symbolic("n")), None),
    ],
)
def test_tasks(program, tasks):
    assert only(program).tasks == tasks


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        (
            case(product, 96, 256, 64),
            dict(tile_rows=3, tile_columns=32, lhs="in_place", rhs="packed"),
        ),
        (case(product, 96, 1000, 16), dict(tile_rows=6, tile_columns=16)),
        (case(product, 96, 1024, 16), dict(tile_rows=4, tile_columns=16)),
        (case(product, 64, 192, 64), dict(depth_block=96)),
        (case(product, 65, 192, 64), dict(depth_block=192)),
        (case(product, 1, 256, 96), dict(tile_rows=1, tile_columns=96, rhs="streamed")),
        (
            case(product, 64, 64, 64),
            dict(row_block=66, column_block=64, rhs="in_place", depth_parts=1),
        ),
        (case(product, 4, 1 << 15, 16), dict(depth_parts=32)),
        (case(product, 129, 9, 64, "dm,dn"), dict(lhs="packed")),
        (case(product, 128, 9, 64, "dm,dn"), dict(lhs="in_place")),
        (case(product, 64, 64, 4), dict(is_transposed=True)),
        (case(product, 64, 64, 5), dict(is_transposed=False)),
        (case(product, 64, 256, 6), dict(is_transposed=True)),
        (case(product, 64, 255, 6), dict(is_transposed=False)),
        (case(weighted_product, 128, 64), dict(rhs="prepacked")),
        (case(convolution, 64, 64), dict(tile_columns=16, column_block=16, depth_block=64)),
    ],
)
def test_tiles_blocks_and_packing(program, expected):
    (found,) = only(program).products
    assert {name: getattr(found, name) for name in expected} == expected


def test_lane_by_lane_accesses_are_counted_and_weighed():
    kernel = only(case(kernels_of, lambda x: x[::20], array(20 * 64)))
    assert (kernel.lane_loads, kernel.lane_stores, kernel.lane_share) == (1, 0, 0.5)
    assert not kernel.is_slow


def test_bounds_at_irregular_places_are_slow():
    fast, slow = (only(case(folded_pad, length)) for length in (40, 101))
    assert (fast.is_slow, fast.lane_loads) == (False, 0)
    assert slow.is_slow and slow.lane_loads >= 1 and slow.lane_share > 0.4


def test_the_text_says_why_a_pad_is_slow():
    fast, slow = (str(inspect(lambda x, n=n: fold_padded(x, n), array(101, 34))) for n in (40, 101))
    assert "slow" not in fast and "lane" not in fast
    assert re.search("slow: bounds tested per element: .* at irregular places", slow)
    assert "lane-by-lane load" in slow


def test_a_reason_names_the_neighbour_or_the_op():
    kernels = kernels_of(lambda x: jnp.sin(x) @ x, array(64, 64))
    loop, product = sorted(kernels, key=lambda kernel: kernel.kind == "contraction")
    assert {r.code: list(r.subjects) for r in loop.reasons}["product-operand"] == ["sine"]
    assert {r.code: list(r.subjects) for r in product.reasons}["fits-cache"] == [loop.name]


def test_a_large_report_is_short_and_leads_with_what_is_slow():
    def model(rows, vectors, matrices):
        return [-x for x in vectors], [x @ x for x in matrices], fold_padded(rows, 101)

    vectors = [array(1024 + n) for n in range(30)]
    matrices = [array(8 * n, 8 * n) for n in range(1, 26)]
    inspection = inspect(model, array(101, 34), vectors, matrices)
    assert [kernel.is_slow for kernel in inspection.kernels] == [True] + [False] * 55
    text = str(inspection)
    assert re.search(r"^named ops   0\n\nkernel loop.* -> \(40x100xf32\)", text, re.M)
    assert len(re.findall("^kernel ", text, re.M)) == 20
    assert re.search(r"^and \d+ more kernels; --json lists them all$", text, re.M)


def test_kernels_that_were_decided_alike_share_an_entry():
    text = str(inspect(lambda *xs: [-x for x in xs], *[array(1024 + n) for n in range(6)]))
    assert text.count("vectors of 16") == 1
    assert "likewise loop.4, loop.3, loop.2 and 2 more" in text


def test_inspecting_changes_no_code(tmp_path):
    def model(x):
        return jax.nn.softmax(jnp.pad(x @ x, 1)).T.sort()

    source = tmp_path / "model.mlir"
    source.write_text(jax.jit(model).lower(array(64, 64)).as_text())
    run("tenon", "inspect", source, "--dump", tmp_path / "inspected")
    run("tenon", "compile", source, "--dump", tmp_path / "compiled", "-o", tmp_path / "model.so")
    inspected, compiled = (path.read_text() for path in tmp_path.glob("*/*-lower.mlir"))
    assert inspected == compiled
