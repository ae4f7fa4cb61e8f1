"""Products of every aspect."""

import jax
import jax.numpy as jnp
from jax import nn

from sweep.draw import FLOATS, NUMBERS, WIDE, Call, Draw, family


def matrices(d: Draw, m: int, n: int, k: int) -> Call:
    spec = d.pick("spec", "mk,kn->mn", "mk,kn->mn", "mk,nk->mn", "km,kn->mn", "km,nk->mn")
    shapes = [[{"m": m, "n": n, "k": k}[c] for c in part] for part in spec[:5].split(",")]
    return lambda a, b: jnp.einsum(spec, a, b), *(d.array(*shape) for shape in shapes)


@family(FLOATS)
def matmul(d: Draw) -> Call:
    return matrices(d, *d.sizes(3e6, 1e9, m=(16, 2048), n=(16, 2048), k=(16, 2048)))


@family(NUMBERS)
def few_rows(d: Draw) -> Call:
    n, k = d.sizes(2e5, 8e6, n=(16, 5e4), k=(16, 5e4))
    return matrices(d, d.size("m", 1, 16), n, k)


@family(NUMBERS)
def few_columns(d: Draw) -> Call:
    m, k = d.sizes(2e5, 4e6, m=(16, 2e5), k=(2, 1e4))
    return matrices(d, m, d.size("n", 1, 16), k)


@family(NUMBERS)
def long_depth(d: Draw) -> Call:
    m, n, k = d.sizes(6e5, 8e6, m=(1, 24), n=(1, 24), k=(5000, 2e6))
    return matrices(d, m, n, k)


@family(NUMBERS)
def short_depth(d: Draw) -> Call:
    m, n = d.sizes(2e5, 4e6, m=(8, 1e4), n=(8, 1e4))
    return matrices(d, m, n, d.size("k", 1, 16))


@family(NUMBERS)
def matrix_vector(d: Draw) -> Call:
    a = d.tensor(2)
    if d.pick("vector", "left", "right") == "left":
        return jnp.matmul, d.array(a.shape[0]), a
    return jnp.matmul, a, d.array(a.shape[1])


@family(NUMBERS)
def dot_products(d: Draw) -> Call:
    x = d.tensor(1, 2, 3)
    axis = d.axis(x)
    return lambda x, y: jnp.vecdot(x, y, axis=axis), x, d.array(*x.shape)


@family(NUMBERS)
def batched(d: Draw) -> Call:
    b, m, n, k = d.sizes(2e6, 6e7, batch=(2, 512), m=(8, 256), n=(8, 256), k=(8, 256))
    return jnp.matmul, d.array(b, m, k), d.array(b, k, n)


@family(NUMBERS)
def batched_tiny(d: Draw) -> Call:
    b, m, n, k = d.sizes(9e4, 6e6, batch=(100, 1e5), m=(2, 12), n=(1, 12), k=(2, 12))
    return jnp.matmul, d.array(b, m, k), d.array(b, k, n)


@family(NUMBERS)
def kronecker(d: Draw) -> Call:
    m, n, p, q = d.sizes(9e4, 4e6, m=(1, 500), n=(1, 500), p=(1, 500), q=(1, 500))
    return jnp.kron, d.array(m, n), d.array(p, q)


@family("i8 u8 i32")
def integer_matmul(d: Draw) -> Call:
    m, n, k = d.sizes(2e6, 2e8, m=(1, 1024), n=(16, 2048), k=(16, 2048))
    f = lambda a, b: jnp.matmul(a, b, preferred_element_type=jnp.int32)  # noqa: E731
    return f, d.array(m, k), d.array(k, n)


@family("c64")
def complex_matmul(d: Draw) -> Call:
    return matrices(d, *d.sizes(3e5, 1e8, m=(2, 1024), n=(2, 1024), k=(2, 1024)))


@family(FLOATS + " c64")
def tensor_contraction(d: Draw) -> Call:
    spec = d.pick("spec", "aibj,jci->abc", "iab,icb->acb", "abi,cib->cba", "iaj,jbic->cab")
    ranges = {c: (2, 128) for c in sorted(set(spec) - set(",->"))}
    size = dict(zip(ranges, d.sizes(9e5, 2e7, **ranges), strict=True))
    operands = [d.array(*(size[c] for c in part)) for part in spec.split("->")[0].split(",")]
    return lambda a, b: jnp.einsum(spec, a, b), *operands


@family(WIDE)
def pairwise_distances(d: Draw) -> Call:
    m, n, k = d.sizes(6e5, 2e7, m=(8, 4000), n=(8, 4000), k=(2, 256))
    order, x, y = d.pick("order", 1, 2), d.array(m, k), d.array(n, k)
    return lambda x, y: jnp.linalg.norm(x[:, None] - y, order, axis=-1), x, y


@family("f32 bf16")
def attention(d: Draw) -> Call:
    heads, n, keys, width = d.sizes(
        3e5, 6e7, heads=(1, 16), queries=(1, 1024), keys=(16, 2048), width=(16, 128)
    )
    group, causal = d.pick("group", 1, 1, 4), d.pick("causal", False, True)
    q = d.normal(n, heads * group, width, scale=d.size("scale", 1, 30))
    k, v = d.normal(keys, heads, width), d.array(keys, heads, width)
    return lambda q, k, v: nn.dot_product_attention(q, k, v, is_causal=causal), q, k, v


@family(FLOATS)
def dense_gradient(d: Draw) -> Call:
    b, m, n = d.sizes(9e5, 2e8, batch=(1, 8192), inputs=(4, 1024), outputs=(4, 1024))
    f = jax.grad(lambda w, bias, x: jnp.sum(jnp.tanh(x @ w + bias) ** 2), (0, 1, 2))
    return f, d.weights(m, n), d.array(n), d.array(b, m)
