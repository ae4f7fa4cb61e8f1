"""The numbers that `inspect` gives for each kernel, and its text about them."""

import re

import jax
import jax.numpy as jnp
import pytest
from jax import lax

import tenon
from tests.support.commands import run
from tests.support.decisions import (
    CPU,
    array,
    case,
    concatenation,
    convolution,
    decide,
    inspect,
    kernels_of,
    negation,
    product,
    symbolic,
    total,
    transposition,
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
        (case(kernels_of, jnp.sort, array(8, 33)), 1),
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
            dict(tile_rows=6, tile_columns=16, lhs="in_place", rhs="packed"),
        ),
        (case(product, 96, 1024, 64), dict(tile_rows=4, tile_columns=24)),
        (case(product, 64, 256, 64), dict(depth_block=128)),
        (case(product, 65, 256, 64), dict(depth_block=256)),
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
        (case(weighted_product, 128, 64), dict(rhs="prepacked")),
        (case(convolution, 64, 64), dict(tile_columns=16, column_block=16, depth_block=64)),
    ],
)
def test_tiles_blocks_and_packing(program, expected):
    (found,) = only(program).products
    assert {name: getattr(found, name) for name in expected} == expected


def test_lane_by_lane_accesses_are_counted_and_weighed():
    kernel = only(case(transposition, 64, 64))
    assert (kernel.lane_loads, kernel.lane_stores, kernel.lane_share) == (1, 0, 0.5)
    assert not kernel.is_slow


@pytest.mark.parametrize("length", [100, 1000, 1001, 1 << 16, 100_001])
def test_a_concatenate_is_slow_from_17_arrays_on(length):
    fast, slow = (only(case(concatenation, count, length)) for count in (16, 17))
    assert (fast.is_slow, fast.lane_loads) == (False, 0)
    assert slow.is_slow and slow.lane_loads >= 16 and slow.lane_share > 0.5


def test_the_text_says_why_a_concatenate_is_slow():
    fast, slow = (str(inspect(lambda *x: jnp.concatenate(x), *[array(1000)] * n)) for n in (16, 17))
    assert "slow" not in fast and "lane" not in fast
    assert re.search("slow: bounds tested per element: .* nests them for more than 16 arrays", slow)
    assert "lane-by-lane loads" in slow


def test_the_advice_for_a_slow_concatenate_works():
    def join(*parts):
        whole = jnp.zeros(17_000)
        for number, part in enumerate(parts):
            whole = lax.dynamic_update_slice(whole, part, (1000 * number,))
        return whole

    assert not any(kernel.lane_loads for kernel in kernels_of(join, *[array(1000)] * 17))


def test_a_single_concatenate_of_many_parts_is_fast():
    names = [f"%x{n}" for n in range(40)]
    arguments = ", ".join(f"{name}: tensor<1000xf32>" for name in names)
    source = f"""func.func @main({arguments}) -> tensor<40000xf32> {{
      %0 = stablehlo.concatenate {", ".join(names)}, dim = 0
        : ({", ".join(["tensor<1000xf32>"] * 40)}) -> tensor<40000xf32>
      return %0 : tensor<40000xf32>
    }}"""
    (kernel,) = tenon.inspect(source, cpu=CPU).kernels
    assert (kernel.is_slow, kernel.lane_loads) == (False, 0)


def test_a_reason_names_the_neighbour_or_the_op():
    kernels = kernels_of(lambda x: jnp.sin(x) @ x, array(64, 64))
    loop, product = sorted(kernels, key=lambda kernel: kernel.kind == "contraction")
    assert {r.code: list(r.subjects) for r in loop.reasons}["product-operand"] == ["sine"]
    assert {r.code: list(r.subjects) for r in product.reasons}["fits-cache"] == [loop.name]


def test_a_large_report_is_short_and_leads_with_what_is_slow():
    def model(parts, vectors, matrices):
        return [-x for x in vectors], [x @ x for x in matrices], jnp.concatenate(parts)

    vectors = [array(1024 + n) for n in range(30)]
    matrices = [array(8 * n, 8 * n) for n in range(1, 26)]
    inspection = inspect(model, [array(100)] * 17, vectors, matrices)
    assert [kernel.is_slow for kernel in inspection.kernels] == [True] + [False] * 55
    text = str(inspection)
    assert re.search(r"^named ops   0\n\nkernel loop.* -> \(1700xf32\)", text, re.M)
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
