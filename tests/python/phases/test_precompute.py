"""What depends only on large constants is computed once, and products' weights are packed."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.cases import listed


def draw(*shape, dtype=np.float32):
    """Small integers, so that sums are exact in any order."""
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


class Compiled:
    """`function`, whose results have been compared with JAX's."""

    def __init__(self, folder, function, *arguments, tolerance=0, **options):
        with jax.enable_x64():
            lowered = jax.jit(function).lower(*arguments)
            expected = listed(lowered.compile()(*arguments))
        self.program = tenon.compile(lowered, dump=folder, **options)
        for found, wanted in zip(listed(self.program(*arguments)), expected, strict=True):
            np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance)
        self.core, self.code = (
            next(folder.glob(f"*-{p}.mlir")).read_text() for p in ("simplify", "emit")
        )
        self.constants = re.findall(r"constant dense<\"0x\w+\"> : tensor<(\w+)>", self.core)


@pytest.mark.parametrize("cpu", [None, "x86-64-v2"])
@pytest.mark.parametrize("rows", [1, 5, 11, 50])
@pytest.mark.parametrize(("depth", "columns"), [(300, 160), (1024, 48), (70, 203)])
def test_products_read_their_weights_in_place(tmp_path, rows, depth, columns, cpu):
    w, v = draw(depth, columns), draw(columns, depth)
    c = Compiled(tmp_path, lambda x: (x @ w, x @ v.T + 1), draw(rows, depth), cpu=cpu)
    assert c.constants == [f"{-(-columns // 16)}x{depth}x16xf32"] * 2
    # A block that is packed at run time would add to the workspace.
    if rows == 50:
        unpacked = tenon.compile(jax.jit(jnp.dot).lower(draw(rows, depth), w), cpu=cpu)
        assert c.program.workspace_bytes < unpacked.workspace_bytes


@pytest.mark.parametrize("rows", [2, 40])
@pytest.mark.parametrize(
    ("stored", "computed", "packed"),
    [
        (np.float64, np.float64, "16x256x8xf64"),
        (jnp.bfloat16, jnp.bfloat16, "8x256x16xbf16"),
        (jnp.bfloat16, np.float32, "8x256x16xbf16"),
        (np.int8, np.float32, "8x256x16xi8"),
    ],
)
def test_weights_keep_their_type(tmp_path, rows, stored, computed, packed):
    w = draw(256, 128, dtype=stored)

    def layer(x):
        weights = lax.optimization_barrier(jnp.asarray(w)).astype(computed)
        return jnp.dot(x, weights, preferred_element_type=np.result_type(computed, np.float32))

    assert Compiled(tmp_path, layer, draw(rows, 256, dtype=computed)).constants == [packed]


def test_several_dimensions_on_each_side(tmp_path):
    w = draw(5, 24, 6, 40)
    c = Compiled(tmp_path, lambda x: jnp.einsum("bij,aicj->bac", x, w), draw(20, 24, 40))
    assert c.constants == ["2x960x16xf32"]


@pytest.mark.parametrize(
    ("size", "window", "stride", "features"),
    [(16, 3, 1, 64), (9, 3, 2, 72), (8, 1, 1, 256), (6, 5, 1, 16)],
)
def test_filters(tmp_path, size, window, stride, features):
    w = draw(features, 48, window, window)
    c = Compiled(
        tmp_path,
        lambda x: lax.conv(x, w, (stride, stride), "SAME"),
        draw(2, 48, size, size),
        tolerance=0.01,
    )
    assert c.constants == [f"{-(-features // 16)}x{48 * window**2}x16xf32"]


def test_a_loop_reads_one_packed_copy(tmp_path):
    w = draw(128, 128)

    def recur(x):
        return lax.fori_loop(0, 30, lambda _, h: jnp.sign(h @ w), x @ w)

    c = Compiled(tmp_path, recur, draw(3, 128))
    assert c.constants == ["8x128x16xf32"]
    assert c.program.workspace_bytes < w.nbytes


def test_every_number_of_rows(tmp_path):
    w = draw(300, 400)
    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 300"), np.float32)
    tenon.compile(jax.export.export(jax.jit(lambda x: x @ w))(rows)).save(tmp_path / "m.so")
    for x in (draw(n, 300) for n in (1, 3, 4, 7, 600)):
        np.testing.assert_array_equal(tenon.load(tmp_path / "m.so")(x), x @ w)


def test_arithmetic_on_weights_leaves_the_program(tmp_path):
    w, a, b, variance = draw(96, 128), draw(96, 4), draw(4, 128), draw(128) ** 2

    def layer(x):
        scale = lax.rsqrt(jnp.asarray(variance) + 1e-5)
        return x @ (w + jnp.dot(a, b)) * scale, jnp.where(jnp.asarray(w).max(0) > 3, x[0, 0], 0)

    c = Compiled(tmp_path, layer, draw(8, 96), tolerance=0.1)
    assert not re.search("rsqrt|reduce|compare", c.core) and c.core.count("dot_general") == 1


def test_nothing_is_stored_twice_or_wider(tmp_path):
    table, levels, scales = draw(200, 64), draw(64, 640, dtype=np.int8), draw(640)

    def model(ids):
        x = jnp.asarray(table)[ids]
        return x @ jnp.asarray(table).T, x @ (jnp.asarray(levels) * jnp.asarray(scales))

    c = Compiled(tmp_path, model, np.int32([3, 199, 0]))
    assert sorted(c.constants) == ["200x64xf32", "640xf32", "64x640xi8"]
