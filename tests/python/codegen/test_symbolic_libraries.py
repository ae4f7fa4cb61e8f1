"""A saved library for every size runs real exports, and checks their constraints."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export, lax

import tenon
from tests.generator.guards import guarded
from tests.support.programs import for_every_size

both_levels = pytest.mark.parametrize("optimize", [False, True], ids=["O0", "optimized"])


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def export_for(function, *shapes, constraints=()):
    scope = export.SymbolicScope(constraints)
    types = [jax.ShapeDtypeStruct(export.symbolic_shape(s, scope=scope), "f4") for s in shapes]
    return export.export(jax.jit(function))(*types)


def assert_close(found, expected):
    for got, want in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(got, np.asarray(want), rtol=1e-4, atol=1e-4, strict=True)


def transformer(xp, weights, ids):
    def norm(x):
        return (x - x.mean(-1, keepdims=True)) / xp.sqrt(x.var(-1, keepdims=True) + 1e-5)

    batch, length = ids.shape
    x = weights["tokens"][ids] + weights["places"][:length]
    for layer in weights["layers"]:
        q, k, v = (
            part.reshape(batch, length, 2, 16).transpose(0, 2, 1, 3)
            for part in xp.split(norm(x) @ layer["qkv"], 3, -1)
        )
        visible = xp.arange(length)[:, None] >= xp.arange(length)
        scores = xp.where(visible, q @ k.swapaxes(-1, -2) / 4, -1e30)
        scores = xp.exp(scores - scores.max(-1, keepdims=True))
        mixed = scores / scores.sum(-1, keepdims=True) @ v
        x = x + mixed.transpose(0, 2, 1, 3).reshape(x.shape) @ layer["out"]
        x = x + xp.tanh(norm(x) @ layer["up"]) @ layer["down"]
    return norm(x), norm(x)[:, -1] @ weights["tokens"].T


SHAPES = {"qkv": (32, 96), "out": (32, 32), "up": (32, 128), "down": (128, 32)}
WEIGHTS = {
    "tokens": normal(50, 32),
    "places": normal(160, 32, seed=1),
    "layers": [{k: normal(*s, seed=i) / 8 for k, s in SHAPES.items()} for i in (2, 3)],
}


@pytest.fixture(scope="module", params=["passed", "bound"])
def model(request):
    shape = export.symbolic_shape("batch, seq", constraints=["batch <= 16", "seq <= 160"])
    function = jax.jit(lambda weights, ids: transformer(jnp, weights, ids))
    exported = export.export(function)(WEIGHTS, jax.ShapeDtypeStruct(shape, np.int32))
    if request.param == "bound":
        return for_every_size(exported, bind=WEIGHTS)
    library = for_every_size(exported)
    return lambda ids: library(*jax.tree.leaves(WEIGHTS), ids)


@pytest.mark.parametrize("length", [1, 17, 128, 160])
@pytest.mark.parametrize("batch", [1, 3, 16])
def test_one_transformer_serves_every_size(model, batch, length):
    ids = np.random.default_rng(0).integers(50, size=(batch, length), dtype=np.int32)
    assert_close(model(ids), transformer(np, WEIGHTS, ids))


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((17, 4), "constraint batch <= 16.*found -1"),
        ((2, 161), "constraint seq <= 160.*found -1"),
        ((0, 4), "Expected value >= 1 for dimension variable 'batch'"),
    ],
)
def test_the_transformer_checks_its_constraints(model, shape, message):
    with pytest.raises(tenon.Error, match=message):
        model(np.zeros(shape, np.int32))


@pytest.mark.parametrize(
    ("shapes", "constraints", "good", "bad", "message"),
    [
        (["2 * n"], [], [6], [7], "Division had remainder 1 when computing the value of 'n'"),
        (["n + 3"], [], [4], [3], "Expected value >= 1 for dimension variable 'n'"),
        (["n", "n + 1"], [], [4, 5], [4, 6], r"\(= 6\) and the specification 'n \+ 1' \(= 5\)"),
        (["rows", "rows"], [], [4, 4], [4, 5], "size 5 .* expected 4.* rows$"),
        (["m", "n"], ["m >= 2 * n"], [6, 3], [5, 3], r"constraint m >= 2 \* n"),
        (["n"], ["mod(n, 4) == 0"], [8], [6], r"constraint 4\*floordiv\(n, 4\) == n"),
    ],
)
def test_constraints_are_checked(shapes, constraints, good, bad, message):
    exported = export_for(lambda *xs: jnp.concatenate(xs) * 2, *shapes, constraints=constraints)
    library = for_every_size(exported)
    assert_close(library(*map(normal, good)), np.concatenate([normal(n) for n in good]) * 2)
    with pytest.raises(tenon.Error, match=message):
        library(*map(normal, bad))


def pool(x, window, stride, padding, add=False):
    init, op = (0.0, lax.add) if add else (-np.inf, lax.max)
    return lax.reduce_window(x, init, op, (1, window, 1), (1, stride, 1), padding)


def convolve(x, stride, padding, **options):
    numbers = ("NWC", "WIO", "NWC")
    filters = normal(3, 8 // options.get("feature_group_count", 1), 8) / 4
    return lax.conv_general_dilated(
        x, filters, (stride,), padding, dimension_numbers=numbers, **options
    )


def image_network(x):
    image = (x[:, :, None] * x[:, None]).transpose(0, 3, 1, 2)
    for stride in (2, 1, 2):
        image = jnp.tanh(lax.conv(image, normal(8, 8, 3, 3) / 8, (stride, stride), "SAME"))
    return image


def position(x):
    return (jnp.abs(x[0, 0, 1]) * 20).astype(np.int32) % x.shape[1]


def places(x):
    return (jnp.abs(x[..., 0]) * 20).astype(np.int32) % x.shape[1]


def cached_attention(x):
    cache = lax.dynamic_update_slice(x, x[:, :1] * 2, (0, position(x), 0))
    scores = jnp.einsum("bd,bnd->bn", x[:, 0], cache)
    scores = jnp.where(jnp.arange(x.shape[1]) <= position(x), scores, -1e30)
    return jnp.einsum("bn,bnd->bd", jax.nn.softmax(scores), cache), cache


# Each takes an array of shape (b, n, 8), where n is at least 4.
FUNCTIONS = {
    "cumulative": lambda x: (x.cumsum(1), lax.cummax(x, 0, reverse=True), lax.cumlogsumexp(x, 1)),
    "sort": lambda x: (x.sort(1), x.argsort(0), x.argmax(1)),
    "top_k": lambda x: (lax.top_k(x[..., 0], 3), lax.top_k(x[..., 1], x.shape[1] - 1)),
    "random": lambda x: x + jax.random.normal(jax.random.key(1), x.shape),
    "scan": lambda x: lax.scan(lambda c, y: (c / 2 + y, c * y), x[:, 0], x.swapaxes(0, 1)),
    "valid pooling": lambda x: pool(pool(x, 2, 2, "VALID"), 2, 1, "VALID", add=True),
    "same pooling": lambda x: (pool(x, 3, 2, "SAME"), pool(x, 2, 3, "SAME", add=True)),
    "pooling gradient": jax.grad(lambda x: (pool(x, 2, 2, "VALID") ** 2).sum()),
    "valid convolution": lambda x: convolve(convolve(x, 1, "VALID"), 2, [(1, 0)]),
    "same convolution": lambda x: convolve(convolve(x, 2, "SAME"), 3, "SAME"),
    "depthwise convolution": lambda x: convolve(x, 1, "SAME", feature_group_count=8),
    "transposed convolution": lambda x: convolve(x, 1, [(2, 2)], lhs_dilation=(2,)),
    "convolution gradient": jax.grad(lambda x: (convolve(x, 1, "SAME") ** 2).sum()),
    "filter gradient": lambda x: jax.grad(
        lambda w: (lax.conv(x.swapaxes(1, 2), w, (1,), "SAME") ** 2).mean()
    )(normal(20, 8, 3)),
    "global pooling": lambda x: pool(x, x.shape[1], 1, "VALID", add=True),
    "image network": image_network,
    "halves": lambda x: (x[:, : x.shape[1] // 2], x[:, x.shape[1] // 2 :], x[:, 1::3], x[:, ::-2]),
    "at most": lambda x: (x[:, :6] + 1, x[:, -6:].sum(1), x[:2, 5:], x[:, 2:-7]),
    "split": lambda x: jnp.split(x, 2, -1),
    "pad to a multiple": lambda x: jnp.pad(x, ((0, 0), (0, -x.shape[1] % 4), (0, 0))),
    "pad by a size": lambda x: lax.pad(x, 1.0, [(0, 0, 0), (x.shape[0] - 3, 2, 1), (0, 0, 0)]),
    "roll": lambda x: (jnp.roll(x, 2, 1), jnp.diff(x, axis=1), jnp.tile(x, (1, 2, 1))),
    "triangle": lambda x: jnp.tril(x[..., 0, None] * x[:, None, :, 1]),
    "window": lambda x: lax.dynamic_slice_in_dim(x, position(x), x.shape[1] - 2, 1),
    "gather": lambda x: (x[:, places(x)[0]], jnp.take_along_axis(x, places(x)[..., None], 1)),
    "gather windows": lambda x: jax.vmap(
        lambda i: lax.dynamic_slice_in_dim(x[0], i, x.shape[1] - 1)
    )(places(x)[:, 0]),
    "scatter": lambda x: (x.at[:, places(x)[0]].add(x), x.at[:, 1:3].set(0), x.at[0, 1:].mul(2)),
    "cache": cached_attention,
    "growing cache": lambda x: jnp.concatenate([x, x[:, -1:] * 2], 1)[:, 1:],
}


@both_levels
@pytest.mark.parametrize("name", FUNCTIONS)
def test_ops_along_run_time_extents(name, optimize):
    exported = export_for(FUNCTIONS[name], "b, n, 8", constraints=["n >= 4"])
    library = for_every_size(exported, optimize=optimize)
    for sizes in [(1, 4), (3, 7), (5, 38)]:
        x = normal(*sizes, 8)
        assert_close(library(x), jax.jit(FUNCTIONS[name])(x))


@pytest.mark.parametrize(("shape", "sizes"), [("2 * n", [2, 14]), ("4 * n + 2", [6, 42])])
def test_arguments_may_be_expressions(shape, sizes):
    def function(x):
        return x.reshape(-1, 2).cumsum(0).ravel() + x

    library = for_every_size(export_for(function, shape))
    for size in sizes:
        assert_close(library(normal(size)), function(normal(size)))


@pytest.mark.parametrize(
    ("function", "kernels"),
    [
        (lambda x: jax.nn.softmax(x @ x.swapaxes(1, 2)) @ x, 1),
        # The slices are read in place.
        (lambda x: x[:, 1:, :8] * x[:, :-1, 8:], 1),
    ],
)
def test_run_time_extents_fuse(function, kernels):
    library = for_every_size(export_for(function, "b, n, 16"))
    assert library.kernel_count == kernels
    for sizes in [(1, 1), (2, 145), (3, 300)]:
        x = normal(*sizes, 16)
        assert_close(library(x), function(x))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (jnp.sort(x), jnp.argsort(x), lax.top_k(x, 5)),
        lambda x: (x.mean(), x.max(), (x[:, None] * np.float32([1, 2, 3])).mean(0)),
    ],
    ids=["sorts", "reductions"],
)
def test_long_and_short_rows_take_their_own_paths(function):
    library = for_every_size(export_for(function, "n", constraints=["n >= 5"]))
    for size in (5, 31, 32, 129, 16384, 40001):
        assert_close(library(normal(size)), function(normal(size)))


@both_levels
def test_an_empty_piece_is_not_read(optimize):
    def function(x):
        pooled = lax.reduce_window(x[:-1], 0.0, lax.add, (3,), (1,), [(2, 2)])
        return jnp.concatenate([x[:-1], x, x[:-1]]), jnp.pad(x[:-1], 9), pooled

    library = for_every_size(export_for(function, "n"), optimize=optimize)
    for x in (normal(1), normal(21)):
        assert_close(library(guarded(x, at_end=False)), function(x))


def test_a_long_sum_keeps_its_accuracy():
    library = for_every_size(export_for(jnp.mean, "n"))
    assert library(np.full(10**7, 0.1, np.float32)) == pytest.approx(0.1, rel=1e-3)


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda x: lax.rng_bit_generator(np.ones(4, "u4"), x.shape), "dynamic_rng_bit_generator"),
        (lambda x: lax.approx_max_k(x, x.shape[0]), "dynamic_approx_top_k"),
    ],
)
def test_what_is_left_is_refused_by_name(function, name):
    with pytest.raises(tenon.Error, match=f"(?s){name}' is not supported.*tenon run"):
        for_every_size(export_for(function, "n"))
