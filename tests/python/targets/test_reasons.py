"""Each reason for which fusion or a scheduler declines, on both sides of what decides it."""

import re
import tempfile

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.decisions import (
    CPU,
    array,
    batched_product,
    case,
    convolution,
    decide,
    folded_pad,
    kernels_of,
    negation,
    normalization,
    product,
    running_total,
    sort,
    symbolic,
    top,
    two_products,
    weighted_product,
)
from tests.support.paths import ROOT

VECTOR, MATRIX = array(1024), array(64, 64)


def of(function, *inputs, **options):
    return case(kernels_of, function, *inputs, **options)


def ruled(action, function, *inputs):
    """With `action` applied to each product."""
    script = f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: !transform.any_op) {{
        %op = transform.structured.match ops{{["stablehlo.dot_general"]}} in %root
          : (!transform.any_op) -> !transform.any_op
        transform.tenon.{action} : !transform.any_op
        transform.yield
      }}
    }}"""
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        file.write(script)
        file.flush()
        return kernels_of(function, *inputs, rules=[file.name])


def chain(length, op=jnp.sin, keep=()):
    """Applies `op` again and again, and also returns the steps in `keep`."""

    def apply(x):
        steps = [x]
        for _ in range(length):
            steps.append(op(steps[-1]))
        return steps[-1], [steps[step] for step in keep]

    return of(apply, VECTOR)


def shifts(count):
    return of(lambda x: sum((x * x)[i : i + 512] for i in range(count)), VECTOR)


def sum_of_sums(count):
    def add(*x):
        first = sum(x[1:12], x[0])
        return first, sum(x[12:], first)

    return of(add, *[VECTOR] * count)


def centred(times):
    def centre(x):
        for _ in range(times):
            x = jnp.sin(x - x.max(1, keepdims=True))
        return x

    return of(centre, MATRIX)


def read_after_update(update):
    def read(x, y):
        old = -x[:512]
        new = lax.dynamic_update_slice(x, y, (jnp.int32(y[0]),)) if update else x * y[0]
        return new, new[512:] + old

    return of(read, VECTOR, array(16))


def transposed_in_loop(transpose):
    def run(a, x):
        a = a.T if transpose else a
        return lax.fori_loop(0, 100, lambda _, x: x * a, x)

    return of(run, MATRIX, MATRIX)


def separated(steps):
    def run(x, y):
        first = jnp.sin(x)
        for _ in range(steps):
            y = y @ y
        return first, y, jnp.cos(first)

    return of(run, VECTOR, MATRIX)


def around_sort(sorts):
    def run(x, y):
        first = jnp.sin(x)
        return first, first + jnp.sort(first if sorts else y)

    return of(run, VECTOR, VECTOR)


def layers(a, b, c):
    return jnp.maximum(a @ b, 0) @ c


def layers_of_depth(depth):
    return of(layers, array(1024, depth), array(depth, 2048), array(2048, 16))


def layers_of_rows(shape):
    hidden = 1 << 14
    return of(layers, symbolic(f"{shape}, 16"), array(16, hidden), array(hidden, 16))


def fold(combine):
    return of(lambda x: lax.reduce(x, 0.0, combine, (0,)), VECTOR)


def strided(stride):
    return of(lambda x: lax.slice(x, (0,), x.shape, (stride,)), array(1024 * stride))


def pooled(times):
    def pool(x):
        for _ in range(times):
            x = lax.reduce_window(x, 0.0, lax.add, (2,), (2,), "VALID")
        return x

    return of(pool, VECTOR)


def scattered(updates):
    inputs = VECTOR, array(updates, dtype="int32"), array(updates)
    return of(lambda x, places, values: x.at[places].set(values), *inputs)


def update(length):
    inputs = VECTOR, array(length), array(dtype="int32")
    return of(lambda x, y, start: lax.dynamic_update_slice(x, y, (start,)), *inputs)


def typed_product(dtype):
    return of(jnp.matmul, *[array(4, 64, dtype=dtype), array(64, 4, dtype=dtype)])


def narrow_weight(rows):
    weight = np.linspace(0, 1, 256 * 256).reshape(256, 256).astype(np.float16)
    return of(lambda x: x @ weight, array(rows, 256, dtype="float16"))


def dilated(dilation):
    def convolve(x, w):
        return lax.conv_general_dilated(x, w, (1,), [(0, 0)], (dilation,), (2,))

    return of(convolve, array(1, 8, 4), array(8, 8, 3))


def image(shape):
    def convolve(x, w):
        return lax.conv_general_dilated(
            x, w, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )

    x = symbolic(shape)
    return of(convolve, x, array(3, 3, x.shape[-1], 64))


def sorted_by(comparison):
    source = f"""func.func @main(%x: tensor<1024xi32>) -> tensor<1024xi32> {{
      %0 = "stablehlo.sort"(%x) ({{
      ^bb0(%a: tensor<i32>, %b: tensor<i32>):
        %zero = stablehlo.constant dense<0> : tensor<i32>
        %gap = stablehlo.subtract %a, %b : tensor<i32>
        %less = stablehlo.compare LT, {comparison} : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %less : tensor<i1>
      }}) {{dimension = 0 : i64}} : (tensor<1024xi32>) -> tensor<1024xi32>
      return %0 : tensor<1024xi32>
    }}"""
    return tenon.inspect(source, cpu=CPU).kernels


def sorted_floats(order):
    source = f"""func.func @main(%x: tensor<1024xf32>) -> tensor<1024xf32> {{
      %0 = "stablehlo.sort"(%x) ({{
      ^bb0(%a: tensor<f32>, %b: tensor<f32>):
        %less = stablehlo.compare LT, %a, %b, {order} : (tensor<f32>, tensor<f32>) -> tensor<i1>
        stablehlo.return %less : tensor<i1>
      }}) {{dimension = 0 : i64}} : (tensor<1024xf32>) -> tensor<1024xf32>
      return %0 : tensor<1024xf32>
    }}"""
    return tenon.inspect(source, cpu=CPU).kernels


def convolved(then):
    return of(lambda x, w: then(lax.conv(x, w, (1,), "SAME"), w), array(1, 8, 64), array(8, 8, 3))


def softmax_of_product(shape):
    return of(lambda x, w: jax.nn.softmax(x @ w), symbolic(shape), MATRIX)


LAYERS = array(1024, 16), array(16, 2048), array(2048, 16)

# By the reason's code: a program that is given it, and one that is not.
REASONS = {
    # Inlining.
    "fusion-off": (of(lambda x: -abs(x), VECTOR, optimize=False), of(lambda x: -abs(x), VECTOR)),
    "product-operand": (of(lambda x: -x @ x, MATRIX), of(lambda x: x.T @ x, MATRIX)),
    "updated-later": (read_after_update(True), read_after_update(False)),
    "kernel-full": (chain(400), chain(40)),
    "read-in-loop": (transposed_in_loop(True), transposed_in_loop(False)),
    "needed-in-memory": (chain(2, keep=[1]), chain(2)),
    "many-readers": (shifts(17), shifts(16)),
    "nested-window": (pooled(2), pooled(1)),
    "dear-to-repeat": (
        of(lambda x, y: jnp.sin(x)[:, None] * y, VECTOR, VECTOR),
        of(lambda x, y: jnp.sin(x) * y, VECTOR, VECTOR),
    ),
    # Merging.
    "own-kernel": (
        of(jnp.fft.fft, array(1 << 20, dtype="complex64")),
        of(lambda x: -x.sum(0), MATRIX),
    ),
    "two-products": (
        convolved(lambda x, w: lax.conv(x, w, (1,), "SAME")),
        convolved(lambda x, w: -x),
    ),
    "other-space": (convolved(lambda x, w: x.max(2)), of(lambda x: -jnp.sort(x), VECTOR)),
    "second-reduction": (of(jnp.sum, array(1 << 22)), of(jnp.sum, VECTOR)),
    "dynamic-size": (softmax_of_product("n, 64"), softmax_of_product("32, 64")),
    "other-position": (
        of(lambda x: (jnp.sin(x), jnp.sin(x).T + x), MATRIX),
        of(lambda x: (jnp.sin(x), jnp.sin(x) + x), MATRIX),
    ),
    "too-much-code": (chain(60, keep=[30]), chain(10, keep=[5])),
    "too-many-reads": (sum_of_sums(25), sum_of_sums(24)),
    "other-rows": (
        of(lambda x: (x - x.max(1, keepdims=True)).sum(0), MATRIX),
        of(lambda x: (x - x.max(1, keepdims=True)).sum(1), MATRIX),
    ),
    "long-rows": (case(normalization, 8, 65537), case(normalization, 8, 65536)),
    "few-rows": (case(normalization, 7, 8192), case(normalization, 8, 8192)),
    "too-many-stages": (centred(8), centred(7)),
    "across-rows": (of(lambda x: x / x.sum(1), MATRIX), case(normalization, 64, 64)),
    "fits-cache": (case(two_products, 32, 32, 2047), case(two_products, 32, 32, 2048)),
    "small-product": (case(two_products, 64, 31, 2048), case(two_products, 32, 32, 2048)),
    "dynamic-rows": (layers_of_rows("n"), layers_of_rows("1024")),
    "own-blocks": (
        case(ruled, "set_tile_sizes %op depth 16", layers, *LAYERS),
        of(layers, *LAYERS),
    ),
    "dear-packing": (layers_of_depth(129), layers_of_depth(128)),
    "far-apart": (separated(256), separated(255)),
    "step-between": (around_sort(True), around_sort(False)),
    "kept-unfused": (case(ruled, "keep_unfused %op", layers, *LAYERS), of(layers, *LAYERS)),
    # Vectors.
    "plain-code": (case(negation, 1024, optimize=False), case(negation, 1024)),
    "in-order": (scattered(64), of(lambda x, i: x.at[i].add(1.0), MATRIX, array(8, dtype="int32"))),
    "ordered-reducer": (fold(lambda a, b: a - b), fold(lambda a, b: a + b)),
    "branches": (
        of(
            lambda x, i: jax.vmap(lambda x, i: x.at[i].add(1.0))(x, i),
            MATRIX,
            array(64, dtype="int32"),
        ),
        of(lambda x, i: x.at[:, i].add(1.0), MATRIX, array(dtype="int32")),
    ),
    "no-gain": (update(1), update(16)),
    "long-sort": (case(sort, 1025), case(sort, 1024)),
    # Cuts and lanes.
    "irregular-bounds": (case(folded_pad, 101), case(folded_pad, 40)),
    "clamped-address": (case(folded_pad, 101), case(folded_pad, 40)),
    "looked-up-address": (
        of(lambda x, i: x[i], VECTOR, array(1024, dtype="int32")),
        of(lambda x, i: x[i], MATRIX, array(1024, dtype="int32")),
    ),
    "strided-address": (strided(11), strided(10)),
    # Tasks.
    "little-work": (case(negation, 1 << 15), case(negation, 1 << 17)),
    "quick-product": (case(product, 64, 64, 64), case(product, 64, 128, 64)),
    "one-piece": (case(running_total, 1, 1 << 17, 1), case(running_total, 2, 1 << 17, 1)),
    "no-independent-loop": (scattered(1 << 16), scattered(64)),
    # Products.
    "element-type": (typed_product("bool"), typed_product("complex64")),
    "tiny-product": (case(batched_product, 8), case(batched_product, 9)),
    "out-of-proportion": (dilated(65), dilated(2)),
    "packed-each-call": (case(product, 13, 128, 64), case(product, 12, 128, 64)),
    "computed-operand": (
        of(lambda x: x @ jnp.sin(x), array(128, 128)),
        of(lambda x: jnp.sin(x) @ x.T, array(128, 128)),
    ),
    "converted-weight": (narrow_weight(13), narrow_weight(12)),
    "too-few-rows": (case(product, 12, 128, 64), case(weighted_product, 128, 64)),
    "small-operand": (case(product, 64, 64, 64), case(product, 64, 65, 64)),
    "other-window": (case(convolution, 64, 64, window=(3, 2)), case(convolution, 64, 64)),
    "precision": (case(convolution, 64, 64, precision="highest"), case(convolution, 64, 64)),
    "dynamic-features": (image("1, 16, 16, n"), image("n, h, w, 64")),
    "small-image": (case(convolution, 8, 16, side=6), case(convolution, 64, 64)),
    # Sorts.
    "opaque-comparator": (case(sorted_by, "%gap, %zero"), case(sorted_by, "%a, %b")),
    "partial-order": (case(sorted_floats, "FLOAT"), case(sorted_floats, "TOTALORDER")),
    "wide-keys": (case(sort, 63, 2), case(sort, 64, 2)),
    "many-places": (case(top, 4, 47), case(top, 4, 48)),
}


def list_codes(program):
    return {reason.code for kernel in decide(program) for reason in kernel.reasons}


@pytest.mark.parametrize("code", REASONS)
def test_a_reason_is_given_on_one_side_only(code):
    given, not_given = REASONS[code]
    assert code in list_codes(given)
    assert code not in list_codes(not_given)


@pytest.mark.parametrize(
    ("code", "false"),
    [
        ("partial-order", "opaque-comparator"),
        ("own-kernel", "other-space"),
        ("two-products", "other-space"),
        ("second-reduction", "other-rows"),
        ("dynamic-size", "fits-cache"),
        ("quick-product", "little-work"),
        ("computed-operand", "packed-each-call"),
    ],
)
def test_a_reason_that_would_be_false_is_not_given(code, false):
    assert false not in list_codes(REASONS[code][0])


def test_every_reason_has_a_case_and_a_code_of_its_own():
    source = "".join(path.read_text() for path in (ROOT / "compiler").rglob("*.*"))
    assert sorted(re.findall(r'\bReason::\w+,\s*"(.*?)"', source)) == sorted(REASONS)
