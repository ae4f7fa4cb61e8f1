"""`set_tile_sizes`: the blocks are those asked for, and the numbers are right for any of them."""

import re
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest

import tenon
from tests.support.contractions import (
    CONVOLUTIONS,
    LAYOUTS,
    check_dot,
    convolution_error,
    describe_dot,
    program,
    tensor,
)
from tests.support.matchers import UNFUSE, rule, tile
from tests.support.programs import for_every_size

# Tile sizes that are not obeyed draw a warning.
pytestmark = pytest.mark.filterwarnings("error")
AWKWARD = [
    "rows 7 columns 48 depth 13",
    "rows 1 columns 16 depth 1",
    "rows 4096 columns 4096 depth 4096",
    "depth 37",
]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def set_tiles(monkeypatch):
    """Gives the rule to later compilations, and checks that the last one kept the sizes."""

    def set_tiles(sizes):
        rules = rule("dot_general convolution", tile(sizes))
        monkeypatch.setattr(tenon, "compile", partial(tenon.compile, rules=rules, dump="dump"))

    yield set_tiles
    assert "tenon.tile_sizes" in read_dump("plan")


def read_dump(phase):
    (path,) = Path("dump").glob(f"*-{phase}.mlir")
    return path.read_text()


def lower(function, *shapes):
    return jax.jit(function).lower(*(jax.ShapeDtypeStruct(s, np.float32) for s in shapes))


@pytest.mark.parametrize(
    "function, shapes",
    [
        (lambda x, y: x @ y, [(300, 500), (500, 400)]),
        (lambda x, y: (x.T @ y[0]).T, [(500, 300), (1, 500, 400)]),
        (lambda x, w: jax.lax.conv(x, w, (1, 1), "SAME"), [(1, 500, 20, 15), (400, 500, 3, 3)]),
    ],
)
@pytest.mark.parametrize("more", [[], [UNFUSE]], ids=["fused", "unfused"])
def test_the_code_has_the_sizes(function, shapes, more):
    def count_sizes(**options):
        tenon.compile(lower(function, *shapes), dump="dump", **options)
        constants = re.findall(r"arith.constant (\d+) : (?:index|i64)", read_dump("emit"))
        return len({"77", "176", "123"} & set(constants))

    rules = rule("dot_general convolution", tile("rows 77 columns 176 depth 123"), *more)
    assert count_sizes() < count_sizes(rules=rules) == 3


@pytest.mark.parametrize("sizes", AWKWARD)
@pytest.mark.parametrize("equation", LAYOUTS)
@pytest.mark.parametrize("m, n, k", [(131, 103, 219), (5, 117, 167)])
def test_products(set_tiles, sizes, equation, m, n, k):
    set_tiles(sizes)
    check_dot(equation, {"m": m, "n": n, "k": k})


@pytest.mark.parametrize("sizes", AWKWARD[::3])
@pytest.mark.parametrize(
    "equation, extents, element, result",
    [
        ("mk,kn", {"m": 2, "n": 2, "k": 2}, "f32", "f32"),
        ("mk,kn", {"m": 30, "n": 20, "k": 1}, "f32", "f32"),
        ("mk,kn", {"m": 203, "n": 1, "k": 101}, "f32", "f32"),
        ("k,k", {"k": 70001}, "f32", "f32"),
        ("mk,kn", {"m": 27, "n": 21, "k": 20011}, "f32", "f32"),
        ("aBjk,kBjn", {"a": 19, "B": 3, "j": 5, "k": 26, "n": 50}, "f64", "f64"),
        ("mk,nk", {"m": 29, "n": 57, "k": 150}, "bf16", "f32"),
        ("mk,kn", {"m": 29, "n": 57, "k": 150}, "i8", "i32"),
    ],
)
def test_unusual_products(set_tiles, sizes, equation, extents, element, result):
    set_tiles(sizes)
    check_dot(equation, extents, element, result)


@pytest.mark.parametrize("equation", ["mk,kn", "km,nk"])
def test_run_time_extents(set_tiles, equation):
    set_tiles(AWKWARD[0])
    compiled = for_every_size(program(describe_dot(equation)[0], *[tensor("??", "f32")] * 3))
    for size in 1, 13, 101:
        check_dot(equation, {"m": size, "n": size + 1, "k": size + 2}, compiled=compiled)


@pytest.mark.parametrize("sizes", [AWKWARD[0], "rows 50 depth 48"])
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolutions(set_tiles, sizes, name):
    set_tiles(sizes)
    *arguments, attributes = CONVOLUTIONS[name]
    assert convolution_error(*arguments, **attributes) == 0


def test_a_masked_product(set_tiles):
    set_tiles(AWKWARD[0])
    x = np.random.default_rng(0).integers(-3, 4, (150, 150)).astype(np.float32)
    compiled = tenon.compile(lower(lambda x: jax.numpy.tril(x @ x), x.shape))
    np.testing.assert_array_equal(compiled(x), np.tril(x @ x))


def test_sizes_without_effect_draw_a_warning():
    rules = rule("dot_general", tile("rows 4"))
    with pytest.warns(RuntimeWarning, match="have no effect: -O0 emits plain loops"):
        tenon.compile(lower(lambda x: x @ x, (20, 20)), rules=rules, optimize=False)
    # The reference is at -O0 too, which is no concern of the user's.
    assert "1 passed" in tenon.verify(lower(lambda x: x @ x, (20, 20)), rules=rules)
