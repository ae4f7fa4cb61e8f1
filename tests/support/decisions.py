"""Small programs by their sizes, and what the compiler decides about their kernels for one CPU."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import tenon

CPU = "x86-64-v3"  # It has 16 vector registers, which hold 8 of f32.


def array(*shape, dtype="float32"):
    return jax.ShapeDtypeStruct(shape, jnp.dtype(dtype))


def symbolic(shape):
    return array(*jax.export.symbolic_shape(shape))


def inspect(function, *inputs, **options):
    return tenon.inspect(jax.export.export(jax.jit(function))(*inputs), cpu=CPU, **options)


def kernels_of(function, *inputs, **options):
    inspection = inspect(function, *inputs, **options)
    assert inspection.error is None
    return inspection.kernels


def concatenation(count, length=1000):
    return kernels_of(lambda *x: jnp.concatenate(x), *[array(length)] * count)


def fold_padded(x, length):
    """Unless `length` is whole rows, vectors cross from row to row at irregular places."""
    return jnp.pad(x, ((0, 0), (3, 3))).reshape(-1, length)[:, 1:]


def folded_pad(length):
    return kernels_of(lambda x: fold_padded(x, length), array(101, 34))


def negation(length, **options):
    return kernels_of(jnp.negative, array(length), **options)


def transposition(rows, columns):
    return kernels_of(jnp.transpose, array(rows, columns))


def total(rows, columns, axis, dtype="float32"):
    return kernels_of(lambda x: x.sum(axis), array(rows, columns, dtype=dtype))


def running_total(rows, columns, axis, dtype="float32", **options):
    return kernels_of(lambda x: x.cumsum(axis), array(rows, columns, dtype=dtype), **options)


def normalization(rows, columns):
    return kernels_of(lambda x: x / x.sum(1, keepdims=True), array(rows, columns))


def product(rows, depth, columns, layout="md,dn", **options):
    extents = {"m": rows, "d": depth, "n": columns}
    inputs = [array(*map(extents.get, operand)) for operand in layout.split(",")]
    dimensions = tuple((operand.index("d"),) for operand in layout.split(",")), ((), ())
    return kernels_of(lambda a, b: lax.dot_general(a, b, dimensions), *inputs, **options)


def batched_product(depth):
    return kernels_of(jnp.matmul, array(64, 1, depth), array(64, depth, 2))


def weighted_product(depth, columns):
    weight = np.arange(depth * columns, dtype=np.float32).reshape(depth, columns)
    return kernels_of(lambda x: x @ weight, array(1, depth))


def masked_product(by_position):
    def masked(a, b, mask):
        return jnp.where(jnp.tri(32, dtype=bool) if by_position else mask, a @ b, 0)

    return kernels_of(masked, array(32, 16), array(16, 32), array(32, 32, dtype=bool))


def two_products(batch, rows, hidden, columns=16):
    inputs = array(batch, rows, 16), array(batch, 16, hidden), array(batch, hidden, columns)
    return kernels_of(lambda a, b, c: jnp.maximum(a @ b, 0) @ c, *inputs)


def convolution(
    inputs, outputs, side=16, window=(3, 3), padding="SAME", groups=1, precision=None, **options
):
    convolve = functools.partial(
        lax.conv_general_dilated,
        window_strides=(1, 1),
        padding=padding,
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
        feature_group_count=groups,
        precision=precision,
    )
    image, weight = array(1, side, side, inputs), array(*window, inputs // groups, outputs)
    return kernels_of(convolve, image, weight, **options)


def scatter(elements, dtype="bfloat16", unique=False):
    def add(x, places, values):
        return x.at[places].add(values, unique_indices=unique)

    places, updates = array(8, dtype="int32"), array(8, dtype=dtype)
    return kernels_of(add, array(elements, dtype=dtype), places, updates)


def gather():
    return kernels_of(lambda x, places: x[places], array(16), array(8, dtype="int32"))


def pooling(gradient):
    def pool(x):
        return lax.reduce_window(x, -np.inf, lax.max, (3,), (2,), "VALID").sum()

    return kernels_of(jax.grad(pool) if gradient else pool, array(33))


def sort(length, keys=1, **options):
    return kernels_of(lambda *x: lax.sort(x, num_keys=keys), *[array(length)] * keys, **options)


def top(places, length):
    return kernels_of(lambda x: lax.top_k(x, places), array(length))


def case(program, *arguments, **options):
    return program, arguments, tuple(options.items())


@functools.cache
def decide(case):
    program, arguments, options = case
    return program(*arguments, **dict(options))
