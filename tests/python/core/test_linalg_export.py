"""Exports to linalg give the right numbers through upstream's passes and runner alone."""

import re
import runpy

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from tests.support.paths import ROOT

stock = runpy.run_path(str(ROOT / "scripts" / "stock_mlir.py"))


def draw(*shape, dtype=np.float32):
    """Small integers, so that sums are exact in any order. Unsigned ones wrap to large values."""
    x = np.random.default_rng(shape).integers(-4, 5, (2, *shape))
    return np.asarray(x[0] + 1j * x[1] if np.dtype(dtype).kind == "c" else x[0]).astype(dtype)


def check(function, *arguments, tolerance=0):
    """Compares with JAX, and returns the names of the export's ops."""
    jitted = jax.jit(function, keep_unused=True)
    exported = stock["export"](jitted.lower(*arguments).as_text())
    expected = [np.asarray(y) for y in jax.tree.leaves(jitted(*arguments))]
    results = stock["run"](exported, [np.asarray(x) for x in jax.tree.leaves(arguments)], expected)
    for number, (got, want) in enumerate(zip(results, expected, strict=True)):
        if tolerance:
            allowed = tolerance * np.abs(want).max()
            np.testing.assert_allclose(got, want, rtol=0, atol=allowed, err_msg=f"result {number}")
        else:
            np.testing.assert_array_equal(got, want, err_msg=f"result {number}")
    return set(re.findall(r"\b(?:linalg|scf)\.\w+", exported))


def test_demo_transformer():
    demo = runpy.run_path(str(ROOT / "examples" / "transformer.py"))
    random = np.random.default_rng(0)
    weights = demo["make_weights"](random)
    ids = random.integers(0, demo["VOCABULARY"], demo["LENGTH"], dtype=np.int32)
    assert "linalg.matmul" in check(demo["next_token_logits"], weights, ids, tolerance=1e-4)


def convolve(x, w, layouts=("NHWC", "HWIO", "NHWC"), strides=(1, 1), padding="SAME", **options):
    return lax.conv_general_dilated(x, w, strides, padding, dimension_numbers=layouts, **options)


def test_small_cnn():
    def cnn(x, first, depthwise, dense):
        x = jax.nn.relu(convolve(x, first, strides=(2, 2)))
        x = lax.reduce_window(x, -np.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")
        x = jax.nn.silu(convolve(x, depthwise, feature_group_count=8))
        return jax.nn.log_softmax(x.mean((1, 2)) @ dense)

    random = np.random.default_rng(0)
    shapes = (2, 16, 16, 3), (3, 3, 3, 8), (3, 3, 1, 8), (8, 10)
    ops = check(cnn, *(random.standard_normal(s, np.float32) for s in shapes), tolerance=1e-5)
    named = "conv_2d_nhwc_hwcf pooling_nhwc_max depthwise_conv_2d_nhwc_hwc matmul"
    assert ops >= {f"linalg.{name}" for name in named.split()}


@pytest.mark.parametrize("count", [1, 2, 3])
def test_convolutions(count):
    space = "XYZ"[:count]
    layouts = [
        (f"N{space}C", f"{space}IO", f"N{space}C"),
        (f"NC{space}", f"OI{space}", f"NC{space}"),
        (f"{space[::-1]}NC", f"O{space}I", f"CN{space}"),
    ]
    # Feature groups, batch groups, output features and padding.
    kinds = [(1, 1, 3, (2, 1)), (4, 1, 4, (0, 1)), (4, 1, 8, (1, 0)), (2, 1, 6, (1, 1))]
    kinds += [(1, 2, 4, (0, 0)), (1, 1, 3, (-1, 2))]
    cases, arrays = [], []
    for layout in layouts:
        for groups, batch_groups, features, padding in kinds:
            sizes = dict(N=2, C=4, X=5, Y=4, Z=3), dict(O=features, I=4 // groups, X=3, Y=2, Z=1)
            arrays.append([draw(*map(size.get, names)) for size, names in zip(sizes, layout)])
            cases.append(
                {
                    "layouts": layout,
                    "strides": (2, 1, 2)[:count],
                    "padding": [padding] * count,
                    "lhs_dilation": (3, 1, 1)[:count],
                    "rhs_dilation": (2, 2, 1)[:count],
                    "feature_group_count": groups,
                    "batch_group_count": batch_groups,
                }
            )
    check(lambda arrays: [convolve(*x, **case) for x, case in zip(arrays, cases)], arrays)


def movement(x, i):
    return [
        x.reshape(5, 12).T[1::2, ::-1],
        jnp.broadcast_to(x[:, :1], (2, 3, 6, 5)),
        jnp.concatenate([x, x[:, 1:]], 1),
        lax.pad(x, x[0, 0, 0], [(1, 0, 0), (0, 2, 0), (0, 0, 0)]),
        lax.pad(x, x[0, 0, 0], [(1, 0, 2), (0, 2, 1), (0, 0, 0)]),
        lax.pad(x, x[0, 0, 0], [(-1, 0, 2), (0, -2, 1), (3, -1, 0)]),
        lax.dynamic_slice(x, i[:3], (2, 2, 3)),
        lax.dynamic_update_slice(x, x[1:, 2:, 2:], i[3:]),
        x.at[:, i].get(mode="clip"),
        x.at[:, i].add(x[:, :1]),
        x + lax.broadcasted_iota(x.dtype, x.shape, 1),
    ]


def products(x, i):
    return [
        x[0] @ x[1].T,
        x @ x.mT,
        jnp.einsum("abc,dbc->da", x, x),
        lax.dot_general(x[0], x[1, 0], (((), ()), ((), ()))),
        x[0, 0] @ x[1, 1],
        x.sum((0, 2)),
        x[:, :2].prod(1),
        lax.cumsum(x, 1),
        lax.cumsum(x, 2, reverse=True),
    ]


def control_flow(x, i):
    branches = [jnp.negative, jnp.square, lambda x: x[::-1]]
    return [
        lax.while_loop(lambda c: c[0] < 3, lambda c: (c[0] + 1, c[2], c[1] + c[2]), (0, x, -x)),
        lax.scan(lambda total, row: (total + row, total), x[0], x),
        lax.cond(i[0] > 0, *branches[:2], x),
        [lax.switch(i[n], branches, x) for n in range(3)],
    ]


def orders(x, i):
    zero = np.zeros((), x.dtype)
    return [
        x.max(1),
        x.argmin(2),
        [jnp.argsort(x, axis) for axis in range(3)],
        jnp.sort(x.ravel()),
        lax.top_k(x, 2),
        x // x[::-1].clip(1),
        x < x[::-1],
        x.astype(np.float32),
        x.at[i].max(x[0]),
        [
            lax.reduce_window(x, zero, lax.add, window, (1, 1, 1), "SAME")
            for window in [(1, 2, 1), (1, 1, 3), (2, 2, 2)]
        ],
        lax.reduce_window(x, x.dtype.type(0), lax.max, (1, 3, 1), (1, 2, 1), "VALID"),
        lax.reduce_window(x, zero, lax.add, (1, 2, 1), (1, 1, 1), [(0, 0), (-1, 2), (0, 0)]),
    ]


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint32, np.complex64])
def test_op_families(dtype):
    families = [movement, products, control_flow] + [orders] * (dtype != np.complex64)
    x, i = draw(3, 4, 5, dtype=dtype), np.int32([1, 9, -2, 0, 1, -7])
    check(lambda x, i: [family(x, i) for family in families], x, i)


def test_products_in_wider_types():
    def widen(*arrays):
        wide = [np.int32, np.int32, np.float32]
        return [jnp.dot(x, x.T, preferred_element_type=t) for x, t in zip(arrays, wide)]

    check(widen, *(draw(3, 40, dtype=t) * t(25) for t in (np.uint8, np.int8, np.float16)))


def test_gradient_of_pooling():
    def pool(x):
        return lax.reduce_window(x, -np.inf, lax.max, (3, 2), (2, 1), "SAME").sum()

    check(jax.grad(pool), draw(7, 5))


def test_fourier_transforms():
    def transform(x, z, long, prime):
        real = [jnp.fft.rfft(x), jnp.fft.irfft(z), jnp.fft.irfft(z, 9), jnp.fft.rfft(long)]
        return [*real, jnp.fft.irfft(real[-1]), jnp.fft.fft2(z), jnp.fft.ifft(prime)]

    z, prime = draw(4, 5, dtype=np.complex64), draw(131, dtype=np.complex64)
    check(transform, draw(3, 12), z, draw(600), prime, tolerance=1e-5)


def test_ops_that_handlers_and_expansions_write():
    def solve(x, key):
        a = x @ x.T + jnp.eye(4)
        return jnp.linalg.solve(a, x), jnp.linalg.cholesky(a), jax.random.normal(key, (5,))

    check(solve, draw(4, 4), np.uint32([1, 2]), tolerance=1e-4)
