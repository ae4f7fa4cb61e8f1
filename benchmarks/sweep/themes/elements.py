"""Element ops, special functions and casts."""

import jax
import jax.numpy as jnp
from jax import Array, lax, nn
from jax.scipy import special, stats

from suite.registry import Tree
from sweep.draw import ANY, FLOATS, NUMBERS, ORDERED, TYPES, WIDE, Call, Draw, family

ACTIVATIONS = "relu gelu silu sigmoid softplus elu selu mish log_sigmoid hard_swish leaky_relu"


@family(NUMBERS)
def scale_and_shift(d: Draw) -> Call:
    x = d.tensor(2, 3, 4)
    along = [n if axis == d.axis(x) else 1 for axis, n in enumerate(x.shape)]
    return lambda x, a, b: x * a + b, x, d.array(*along), d.array(*along)


@family(FLOATS)
def exponentials(d: Draw) -> Call:
    f = d.function(jnp, "exp expm1 exp2 log log1p log10 sqrt cbrt sinh tanh arcsinh reciprocal")
    return f, d.uniform(0.01, 8, *d.shape(1, 2, high=1e6))


@family(FLOATS)
def angles(d: Draw) -> Call:
    f, reach = d.function(jnp, "sin cos tan arctan sinc"), d.size("reach", 1, 60_000)
    return f, d.uniform(-reach, reach, *d.shape(1, 2, low=1e4, high=5e5))


@family(FLOATS)
def two_operands(d: Draw) -> Call:
    f = d.function(jnp, "power arctan2 hypot logaddexp fmod remainder floor_divide divide")
    shape = d.shape(1, 2, low=1e4, high=5e5)
    return f, d.uniform(0.1, 20, *shape), d.uniform(0.5, 3, *shape)


@family(FLOATS)
def activation(d: Draw) -> Call:
    return d.function(nn, ACTIVATIONS), d.normal(*d.shape(2, 3), scale=d.size("scale", 1, 50))


@family(FLOATS)
def activation_gradient(d: Draw) -> Call:
    f, x = d.function(nn, ACTIVATIONS), d.tensor(2, 3, high=1e6)
    return jax.grad(lambda x, g: jnp.sum(f(x) * g)), x, d.array(*x.shape)


@family(WIDE)
def special_function(d: Draw) -> Call:
    f = d.function(special, "erf erfc erfinv gammaln digamma ndtr ndtri log_ndtr i0e i1e logit")
    return f, d.uniform(0.001, 0.999, d.size("n", 5000, 500_000))


@family(WIDE)
def incomplete_function(d: Draw) -> Call:
    f, n = d.function(special, "gammainc gammaincc betainc"), d.size("n", 200, 20_000)
    shapes = [d.uniform(0.5, 10, n) for _ in range(2 if f is special.betainc else 1)]
    return f, *shapes, d.uniform(0.01, 0.99 if f is special.betainc else 10, n)


@family(WIDE)
def log_likelihood(d: Draw) -> Call:
    law, n = d.function(stats, "norm t gamma chi2 laplace cauchy"), d.size("n", 5000, 500_000)
    total = jax.value_and_grad(lambda a, x: law.logpdf(x, a).sum())
    return total, d.uniform(3, 5), d.uniform(0.1, 4, n)


@family(ANY.replace(" c64", " u8"))
def cast(d: Draw) -> Call:
    target = TYPES[d.pick("to", *"f32 bf16 f16 i32 i8 bool".split())]
    return lambda x: x.astype(target), d.tensor(1, 2)


@family("f32 bf16 f16")
def quantize(d: Draw) -> Call:
    f = lambda x: jnp.clip(jnp.round(x * 32), -127, 127).astype(jnp.int8)  # noqa: E731
    return f, d.tensor(1, 2)


@family("i32 i8 u8 u32")
def integer_division(d: Draw) -> Call:
    f, x = d.function(jnp, "floor_divide remainder divmod"), d.tensor(1, 2, high=5e5)
    if d.pick("divisor", "constant", "array") == "constant":
        divisor = d.size("by", 2, 100)
        return lambda x: f(x, divisor), x
    return f, x, d.uniform(1, 100, *x.shape)


@family("u32 i32 u8")
def bit_mixing(d: Draw) -> Call:
    f = d.function(lax, "population_count clz bitwise_not")
    return lambda x: f((x ^ (x >> 3)) * 45 + (x << 2)), d.tensor(1, 2)


@family("c64")
def complex_function(d: Draw) -> Call:
    f = d.function(jnp, "abs angle exp log sqrt tanh sin square reciprocal sign")
    return f, d.tensor(1, 2, low=5e3, high=3e5)


@family("f32 f64 c64")
def polynomial(d: Draw) -> Call:
    terms, n = d.sizes(3e5, 2e7, terms=(3, 200), n=(1000, 1e6))
    return jnp.polyval, d.array(terms), d.uniform(-1, 1, n)


@family(ORDERED)
def piecewise_choice(d: Draw) -> Call:
    count, n = d.sizes(3e5, 8e6, count=(2, 40), n=(1000, 1e6))

    def choose(x: Array, edges: Array) -> Tree:
        return jnp.select([x < edges[i] for i in range(count)], [x * i for i in range(count)])

    return choose, d.array(n), d.array(count)


@family(NUMBERS)
def many_operands(d: Draw) -> Call:
    count, n = d.sizes(3e5, 8e6, count=(3, 300), n=(100, 5e5))
    return lambda xs: sum(xs[1:], xs[0]), [d.array(n) for _ in range(count)]
