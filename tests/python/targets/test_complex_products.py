"""Complex products become one real product, in whichever form copies the least."""

import numpy as np
import pytest

import tenon
from tests.support.contractions import LAYOUTS, describe_dot, program, tensor


def write(equation, sizes, element="complex<f32>"):
    op, letters = describe_dot(equation)
    sides = [*equation.split(","), letters]
    return program(op, *(tensor(map(sizes.get, side), element) for side in sides))


def check(compiled, equation, sizes, dtype=np.complex64):
    rng = np.random.default_rng(0)
    letters = describe_dot(equation)[1]
    x, y, z = (
        np.asarray(rng.integers(-3, 4, [*map(sizes.get, side), 2]) @ [1, 1j], dtype)
        for side in [*equation.split(","), letters]
    )
    np.testing.assert_array_equal(compiled(x, y, z), np.einsum(f"{equation}->{letters}", x, y) - z)


@pytest.mark.parametrize("equation", LAYOUTS)
@pytest.mark.parametrize("shape", [(40, 35, 9), (3, 50, 41), (50, 1, 41), (9, 2, 8), (1, 1, 300)])
def test_every_layout_and_aspect(equation, shape):
    sizes = dict(zip("mnk", shape, strict=True))
    check(tenon.compile(write(equation, sizes)), equation, sizes)


@pytest.mark.parametrize(
    "equation", ["mk,k", "k,kn", "k,k", "Bk,kB", "Bmk,Bkn", "mkB,knB", "jmk,knj", "mkp,qkn"]
)
def test_other_dimensions(equation):
    sizes = {"B": 3, "m": 9, "n": 10, "k": 33, "j": 2, "p": 3, "q": 2}
    check(tenon.compile(write(equation, sizes, "complex<f64>")), equation, sizes, np.complex128)


@pytest.mark.parametrize("depth, has_tiles", [(8, True), (7, False)])
def test_a_tiny_matrix_is_left_to_loops(depth, has_tiles):
    kernels = tenon.inspect(write("mk,kn", {"m": 4, "n": 500, "k": depth})).kernels
    assert any(kernel.products for kernel in kernels) == has_tiles


@pytest.mark.parametrize("equation", ["mk,kn", "km,nk"])
def test_run_time_extents(equation):
    compiled = tenon.compile(write(equation, dict.fromkeys("mnk", "?")))
    for shape in [(0, 2, 3), (2, 3, 0), (1, 1, 1), (20, 37, 70)]:
        check(compiled, equation, dict(zip("mnk", shape, strict=True)))
