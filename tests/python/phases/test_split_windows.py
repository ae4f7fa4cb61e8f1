"""Long windows are made from short ones, and those of several axes one axis at a time."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.decisions import array, kernels_of
from tests.support.one_op import integers
from tests.support.programs import for_every_size


def window(sizes, strides=None, padding="VALID", combine=lax.add, start=0, **dilations):
    def slide(x):
        steps = strides or (1,) * x.ndim
        return lax.reduce_window(
            x, x.dtype.type(start), combine, sizes, steps, padding, **dilations
        )

    return slide


def after_pad(fill, amounts, slide):
    return lambda x: slide(lax.pad(x, x.dtype.type(fill), amounts))


WINDOWS = {
    "prime": ((3, 700), window((1, 211))),
    "padded": ((2, 300), window((1, 128), padding="SAME", combine=lax.max, start=-np.inf)),
    "wider than its input": ((90,), window((150,), padding=[(140, 130)])),
    "cropped": ((400, 17), window((37, 1), padding=[(-5, -9), (1, -2)], combine=lax.min, start=2)),
    "start that counts": ((300,), window((47,), padding=[(9, 30)], start=3)),
    "strided": ((2, 900), window((1, 100), (1, 7), "SAME")),
    "long strides": ((1500, 2), window((170, 1), (32, 1))),
    "apart, padded": ((2, 1010), window((1, 40), (1, 40), "SAME", lax.max, 1)),
    "apart": ((3, 1000), window((1, 20), (1, 25))),
    "whole axis": ((50, 40), window((48, 1), (3, 1), start=1)),
    "dilated": ((500,), window((30,), padding=[(4, 7)], window_dilation=(3,))),
    "dilated input": ((200,), window((41,), padding=[(3, 2)], base_dilation=(3,))),
    "colours": ((2, 30, 33, 3), window((1, 7, 6, 1), padding="SAME")),
    "colours, short": ((9, 40, 3), window((2, 2, 1), padding="SAME")),
    "causal": (
        (300, 2),
        after_pad(0, [(39, 0, 0), (0, 0, 0)], window((40, 1), None, "VALID", lax.max, -np.inf)),
    ),
    "gradient of a pool": (
        (9, 11, 3),
        after_pad(0, [(7, 7, 1), (7, 6, 1), (0, 0, 0)], window((8, 8, 1))),
    ),
}


@pytest.mark.parametrize("name", WINDOWS)
def test_a_split_window_gives_what_a_whole_one_does(name):
    shape, slide = WINDOWS[name]
    x = integers(*shape, dtype=np.float32)
    x.flat[x.size // 3] = np.nan
    lowered = jax.jit(slide).lower(x)
    np.testing.assert_array_equal(
        tenon.compile(lowered)(x), tenon.compile(lowered, optimize=False)(x)
    )


def test_an_outlier_stays_in_its_windows():
    x = np.ones(1000, np.float32)
    x[500] = 1e30
    found = tenon.jit(window((100,)))(x)
    np.testing.assert_array_equal(np.flatnonzero(found != 100), np.arange(401, 501))


def test_a_dynamic_length_may_leave_no_window():
    compiled = for_every_size(
        """func.func @main(%x: tensor<?xi32>) -> tensor<?xi32> {
          %zero = stablehlo.constant dense<0> : tensor<i32>
          %y = "stablehlo.reduce_window"(%x, %zero) ({ ^bb0(%a: tensor<i32>, %b: tensor<i32>):
            %c = stablehlo.add %a, %b : tensor<i32>
            stablehlo.return %c : tensor<i32>
          }) {window_dimensions = array<i64: 50>} : (tensor<?xi32>, tensor<i32>) -> tensor<?xi32>
          return %y : tensor<?xi32>
        }"""
    )
    for length in 49, 50, 51, 333:
        x = integers(length)
        assert compiled(x).tolist() == [x[i : i + 50].sum() for i in range(length - 49)]


@pytest.mark.parametrize(
    ("shape", "slide", "most"),
    [
        ((8, 20000), window((1, 1000)), 40),
        ((20000, 8), window((997, 1), padding="SAME", combine=lax.max, start=-np.inf), 40),
        ((8, 20000), window((1, 1000), (1, 10)), 5),
        ((300, 300), window((9, 9)), 20),
    ],
)
def test_a_window_does_not_cost_its_width(shape, slide, most):
    kernels = kernels_of(slide, array(*shape))
    assert sum(kernel.operations for kernel in kernels) <= most * np.prod(shape)


def test_a_small_window_stays_one_kernel():
    assert len(kernels_of(window((3, 3), padding="SAME"), array(300, 300))) == 1


def test_a_reducer_that_must_go_in_order_is_not_split():
    slide = window((100,), combine=lambda a, b: jnp.abs(a) - b)
    assert len(kernels_of(slide, array(3000, dtype="int32"))) == 1
