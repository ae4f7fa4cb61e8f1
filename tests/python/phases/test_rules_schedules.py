"""Ops that a rule turns into linalg and schedules run inside the compiled program."""

import os
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tenon
from tests.support.cases import listed
from tests.support.rules_files import match, to_linalg, write

EXAMPLE = Path(os.environ["TENON"]) / "examples/rules/schedule.mlir"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def arrays(*shapes, dtype=np.float32):
    """Small integers, so that every order of summing gives the same bits."""
    rng = np.random.default_rng(0)
    return [rng.integers(-3, 4, shape).astype(dtype) for shape in shapes]


def check(function, arguments, rules):
    """Compares with JAX, and returns the IR that the rules left."""
    found = tenon.jit(function, rules=[rules], dump="dump", threads=2)(*arguments)
    for result, expected in zip(listed(found), listed(jax.jit(function)(*arguments)), strict=True):
        np.testing.assert_array_equal(result, expected, strict=True)
    return dumped("rules")


def dumped(phase):
    return next(Path("dump").glob(f"*-{phase}.mlir")).read_text()


def step(name, arguments, loops=0, source="%op", result="%tile"):
    results = f"{result}, {result}_loops:{loops}" if loops else result
    types = f"({', '.join(['!op'] * (loops + 1))})" if loops else "!op"
    return f"{results} = transform.structured.{name} {source} {arguments} : (!op) -> {types}"


def tile(*sizes, more="", **handles):
    loops = np.count_nonzero(sizes)
    return step("tile_using_for", f"tile_sizes {list(sizes)} {more}", loops, **handles)


def forall(*sizes, by="tile_sizes", **handles):
    return step("tile_using_forall", f"{by} {list(sizes)}", 1, **handles)


def vectorize(*sizes, source="%tile"):
    given = f"vector_sizes {list(sizes)}" if sizes else ""
    return f"transform.structured.vectorize {source} {given} : !op"


def pad(source="%tile"):
    return (
        f"%padded, %pads, %back = transform.structured.pad {source} "
        "{padding_values = [0.0 : f32, 0.0 : f32, 0.0 : f32], padding_dimensions = [0, 1, 2]} "
        ": (!op) -> (!op, !op, !op)"
    )


FUNCTION = match("func.func", "%f")
VECTORIZE_ALL = FUNCTION, step("vectorize_children_and_apply_patterns", "", 0, "%f", "%g")
INNER = {"source": "%tile", "result": "%inner"}
MATMUL = *to_linalg("stablehlo.dot_general"), match("linalg.matmul")
# Each with an op that shows that it was applied.
SCHEDULES = {
    "none": ([], "linalg.matmul"),
    "for": ([tile(4, 8, 4)], "scf.for "),
    "interchanged tiles": ([tile(4, 8, 4, more="interchange = [2, 0, 1]")], "scf.for "),
    "forall": ([forall(4, 8)], "scf.forall"),
    "threads": ([forall(3, 2, by="num_threads")], "scf.forall"),
    "nested forall": ([forall(8, 16), forall(4, 8, **INNER)], "scf.forall"),
    "interchange": (
        [step("generalize", ""), step("interchange", "iterator_interchange = [2, 0, 1]", **INNER)],
        '["reduction", "parallel", "parallel"]',
    ),
    "masks": ([tile(4, 8, 4), vectorize(4, 8, 4)], "vector.multi_reduction"),
    "masks in forall": (
        [forall(4, 8), tile(0, 0, 4, **INNER), vectorize(4, 8, 4, source="%inner")],
        "vector<4x8xf32>",
    ),
    "whole": ([vectorize(source="%op")], "vector.multi_reduction"),
    "children": (VECTORIZE_ALL, "vector.contract"),
    "pad": ([tile(4, 8, 4), pad()], "materialize_in_destination"),
    "pad in forall": ([forall(4, 8), pad()], "materialize_in_destination"),
    "pad and vectorize": ([tile(4, 8, 4), pad(), *VECTORIZE_ALL], "vector.contract"),
    "hoist": (
        [
            tile(4, 8, 4),
            vectorize(4, 8, 4),
            "transform.apply_licm to %tile_loops#2 : !op",
            "transform.loop.hoist_loop_invariant_subsets %tile_loops#2 : !op",
        ],
        "vector.multi_reduction",
    ),
    "unroll": ([tile(0, 0, 1), "transform.loop.unroll %tile_loops {factor = 2} : !op"], "scf.for "),
    "pack": ([step("pack", "packed_sizes = [4, 8, 4]")], "linalg.pack"),
    "split sum in forall": (
        [
            "transform.structured.tile_reduction_using_forall %op by num_threads = [0, 0, 2] "
            "tile_sizes = [] : (!op) -> (!op, !op, !op, !op)"
        ],
        "scf.forall",
    ),
    "split sum": (
        [
            "%fill, %part, %sum, %loop = transform.structured.tile_reduction_using_for %op "
            "by tile_sizes = [0, 0, 4] : (!op) -> (!op, !op, !op, !op)"
        ],
        "linalg.reduce",
    ),
}


def layer(x, w):
    return jnp.maximum(-x @ w, 0)


@pytest.mark.parametrize("sizes", [(8, 12, 16), (13, 11, 19), (3, 5, 7)], ids=str)
@pytest.mark.parametrize("name", SCHEDULES)
def test_a_product(name, sizes):
    steps, sign = SCHEDULES[name]
    assert sign in check(layer, arrays(sizes[:2], sizes[1:]), write(*MATMUL, *steps))


@pytest.mark.parametrize("sizes", [(64, 48, 32), (37, 21, 45), (13, 19, 13), (2, 2, 2)], ids=str)
def test_the_example(sizes):
    arguments = arrays(sizes[:2], sizes[1:])
    report = tenon.inspect(jax.jit(layer).lower(*arguments), rules=[EXAMPLE])
    assert re.findall(r"matched (\S+)", report) == ["stablehlo.dot_general", "linalg.matmul"]
    assert "dot_general" not in check(layer, arguments, EXAMPLE)
    assert "tenon.kernel @contraction" not in dumped("fuse")
    assert re.search(r"vector.fma .*vector<16xf32>", dumped("emit"))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "float16", "bfloat16", "bool"])
def test_element_types(dtype):
    assert "vector<4x16x" in check(
        jnp.matmul, arrays((7, 5), (5, 19), dtype=jnp.dtype(dtype)), EXAMPLE
    )


def test_inside_a_loop():
    def power(x, w):
        return jax.lax.while_loop(lambda c: c[0] < 3, lambda c: (c[0] + 1, c[1] @ w), (0, x))

    assert "scf.forall" in check(power, arrays((9, 18), (18, 18)), EXAMPLE)


@pytest.mark.parametrize("kind", ["", "{use_forall}"])
def test_fusing_producers(kind):
    rules = write(
        *to_linalg('stablehlo.dot_general", "stablehlo.abs'),
        match("linalg.generic"),
        step("fuse", f"tile_sizes [4, 8] {kind}", 1 if kind else 2),
    )
    text = check(lambda x, w: abs(x @ w), arrays((13, 11), (11, 19)), rules)
    assert re.search(r"scf.for.*linalg.fill.*linalg.matmul.*linalg.generic", text, re.DOTALL)


CONVOLUTIONS = {
    "tiles": ([tile(1, 2, 4, 4)], "scf.for "),
    "threads": ([forall(1, 3)], "scf.forall"),
    "vectors": (
        [tile(1, 1, 3, 4, 1), step("decompose", "", **INNER), *VECTORIZE_ALL],
        "vector.contract",
    ),
    "img2col": ([step("convert_conv2d_to_img2col", "", 1)], "tensor.collapse_shape"),
}


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_a_convolution(name):
    def convolve(x, w):
        layout = "NHWC", "HWIO", "NHWC"
        return jax.lax.conv_general_dilated(x, w, (2, 1), "SAME", dimension_numbers=layout)

    steps, sign = CONVOLUTIONS[name]
    rules = write(*to_linalg("stablehlo.convolution"), match("linalg.conv_2d_nhwc_hwcf"), *steps)
    assert sign in check(convolve, arrays((2, 9, 9, 3), (3, 3, 3, 8)), rules)


@pytest.mark.parametrize("reduce", [jnp.sum, jnp.max, jnp.any])
@pytest.mark.parametrize(("axis", "sizes"), [(0, (8, 4)), (1, (4, 8)), (None, (4, 8))])
def test_a_reduction(reduce, axis, sizes):
    steps = match("linalg.generic"), tile(*sizes), vectorize(*sizes)
    rules = write(*to_linalg("stablehlo.reduce"), *steps)
    text = check(lambda x: reduce(x - 3, axis), arrays((13, 19)), rules)
    assert "vector.mask" in text


def test_elementary_functions_on_vectors():
    steps = match("linalg.generic"), tile(2, 8), vectorize(2, 8)
    rules = write(*to_linalg("stablehlo.exponential"), *steps)
    (x,) = arrays((5, 19))
    np.testing.assert_allclose(tenon.jit(jnp.exp, rules=[rules])(x), np.exp(x), rtol=1e-6)


def test_masked_lanes_do_not_divide_by_zero():
    steps = match("linalg.generic"), tile(8), vectorize(8)
    rules = write(*to_linalg("stablehlo.divide"), *steps)
    check(jax.lax.div, [np.arange(19, dtype=np.int32) * 7, np.arange(1, 20, dtype=np.int32)], rules)


def test_verify_takes_vector_code():
    lowered = jax.jit(layer).lower(*arrays((13, 11), (11, 19)))
    for rules in EXAMPLE, write(*MATMUL, *VECTORIZE_ALL):
        assert "1 passed, 0 failed" in tenon.verify(lowered, rules=[rules])


RACES = {
    "tiles": [forall(0, 0, 4)],
    "threads": [forall(2, 2, 2, by="num_threads")],
    "inside a loop": [tile(4), forall(0, 4, 4, **INNER)],
    "reordered": [
        step("generalize", ""),
        step("interchange", "iterator_interchange = [2, 0, 1]", **INNER),
        forall(4, source="%inner", result="%last"),
    ],
    "a parameter": [
        "%size = transform.param.constant 4 : i64 -> !transform.param<i64>",
        "transform.structured.tile_using_forall %op tile_sizes [0, 0, %size] "
        ": (!op, !transform.param<i64>) -> (!op, !op)",
    ],
    "fused": [step("fuse", "tile_sizes [4, 0, 4] {use_forall}", 1)],
    "fused in turn": [step("fuse", "tile_sizes [4, 0, 4]", 2)],
}


@pytest.mark.parametrize("trust", [False, True])
@pytest.mark.parametrize("case", RACES)
def test_tiles_that_would_spoil_a_sum_are_refused(case, trust):
    lowered = jax.jit(layer).lower(*arrays((8, 8), (8, 8)))
    with pytest.raises(tenon.Error, match=r"^rules.mlir:[678]:.*(would race|start again)"):
        tenon.compile(lowered, rules=[write(*MATMUL, *RACES[case])], trust_rules=trust)


REFUSED = {
    "huge vector": ([vectorize(source="%op")], r"vector<.*so tile before you vectorize"),
    "negative tile": ([tile(-4, 8)], "the size -4; expected 0 or more"),
    "negative task": ([forall(-4, 8)], "the size -4; expected 0 or more"),
    "empty vector": ([tile(5, 8, 4), vectorize(0, 8, 4)], "the size 0; expected 1 or more"),
    "short vector": ([tile(5, 8, 4), vectorize(4, 8, 4)], "size 4 for loop 0, .* up to 5 trips"),
    "no such loop": (
        [tile(4, 4, 4, more="interchange = [5, 0, 1]")],
        "(?<=:6:28: )this step failed",
    ),
    "scalable": ([tile(4, 8, 1), vectorize(4, [8], 1)], r"\[8\].*expected a fixed size"),
    "buffers": (
        [
            "%memory, %new = transform.structured.bufferize_to_allocation %op "
            "{bufferize_destination_only} : !op"
        ],
        "a rule created 'memref.alloc'",
    ),
    "outline": (
        ['%f, %call = transform.loop.outline %op {func_name = "f"} : (!op) -> (!op, !op)'],
        "'transform.loop.outline' is not supported",
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_lowered_is_refused_by_name(case):
    steps, cause = REFUSED[case]
    with pytest.raises(tenon.Error, match=f"^rules.mlir:.*{cause}"):
        f = tenon.jit(layer, rules=[write(*MATMUL, *steps)], trust_rules=True)
        f(*arrays((64, 64), (64, 64)))
