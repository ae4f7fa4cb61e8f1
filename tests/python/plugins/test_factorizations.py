"""Cholesky, LU, QR and triangular solves, against residuals and against LAPACK under JAX."""

import itertools
import subprocess

import jax
import jax.numpy as jnp
import jax.scipy.linalg as jsl
import numpy as np
import pytest
from jax import lax

import tenon
from tests.support.programs import for_every_size

# One shape for each way that generated code computes: registers, vector lanes, a loop over the batch, strips, and
# padded tiles.
SQUARES = [
    ("f8", (5, 5)),
    ("c8", (3, 3)),
    ("f4", (5, 2, 3, 3)),
    ("f4", (2, 2, 19, 19)),
    ("c16", (2, 10, 10)),
    ("f8", (139, 139)),
]
OBLONGS = [("f4", (5, 4, 2)), ("c16", (2, 4)), ("f8", (41, 3)), ("c8", (2, 6, 13))]


@pytest.fixture(autouse=True)
def double_precision():
    with jax.enable_x64():
        yield


def random(dtype, shape, seed=0):
    real, imag = np.random.default_rng(seed).standard_normal((2, *shape))
    return (real + 1j * imag if dtype[0] == "c" else real).astype(dtype)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def definite(dtype, shape):
    a = random(dtype, shape)
    return a @ adjoint(a) / shape[-1] + np.eye(shape[-1], dtype=dtype)


def assert_close(found, expected, scale=1):
    """To within a few roundings of the largest element, or of `scale`."""
    assert found.shape == expected.shape
    scale = max(scale, np.abs(expected[np.isfinite(expected)]).max(initial=0))
    np.testing.assert_allclose(
        found, expected, rtol=0, atol=200 * np.finfo(found.dtype).eps * scale
    )


def assert_like_jax(function, *arguments, run=None):
    found = jax.tree.leaves((run or tenon.jit(function))(*arguments))
    for ours, theirs in zip(found, jax.tree.leaves(jax.jit(function)(*arguments)), strict=True):
        if ours.dtype.kind == "i":
            np.testing.assert_array_equal(ours, theirs, strict=True)
        else:
            assert_close(ours, np.asarray(theirs))


def call(target, results, operands, attributes=""):
    """A program of one custom call, on tensors of the given shapes."""
    inputs, outputs = (", ".join(f"tensor<{x}>" for x in xs) for xs in (operands, results))
    arguments = ", ".join(f"%a{i}: tensor<{x}>" for i, x in enumerate(operands))
    values = ", ".join(f"%a{i}" for i in range(len(operands)))
    return f"""func.func @main({arguments}) -> ({outputs}) {{
  %r:{len(results)} = stablehlo.custom_call @{target}({values})
      {{mhlo.backend_config = {{{attributes}}}}} : ({inputs}) -> ({outputs})
  return {", ".join(f"%r#{i}" for i in range(len(results)))} : {outputs}
}}"""


@pytest.mark.parametrize(("dtype", "shape"), SQUARES)
def test_solve_inverse_and_determinant(dtype, shape, old_cpu):
    a, b = random(dtype, shape), random(dtype, (*shape[:-1], 1), seed=1)
    x, inverse, det, (sign, log) = tenon.jit(
        lambda a, b: (
            jnp.linalg.solve(a, b),
            jnp.linalg.inv(a),
            jnp.linalg.det(a),
            jnp.linalg.slogdet(a),
        )
    )(a, b)
    assert_close(a @ x, b, np.abs(x).max())
    assert_close(a @ inverse, np.broadcast_to(np.eye(shape[-1]), shape), np.abs(inverse).max())
    for found in det, sign * np.exp(log):
        np.testing.assert_allclose(found, np.linalg.det(a), rtol=np.finfo(dtype).eps ** 0.5)


@pytest.mark.parametrize(("dtype", "shape"), [*OBLONGS, ("f8", (150, 131))])
def test_lu(dtype, shape, old_cpu):
    a = random(dtype, shape)
    lu = jax.vmap(jsl.lu) if a.ndim == 3 else jsl.lu
    (p, lower, upper), (_, pivots, _) = tenon.jit(lambda a: (lu(a), lax.linalg.lu(a)))(a)
    assert_close(p @ lower @ upper, a)
    np.testing.assert_array_equal(pivots, lax.linalg.lu(a)[1])


@pytest.mark.parametrize(("dtype", "shape"), SQUARES)
def test_cholesky_reads_one_triangle(dtype, shape, old_cpu):
    a = definite(dtype, shape)
    spoilt = np.where(np.tri(shape[-1], dtype=bool), a, np.nan)
    factor = tenon.jit(lambda a: jnp.linalg.cholesky(a, symmetrize_input=False))(spoilt)
    assert_close(factor, np.linalg.cholesky(a))
    assert_close(factor @ adjoint(factor), a)


@pytest.mark.parametrize(("dtype", "shape"), [*OBLONGS, ("f8", (6, 6)), ("f8", (131, 140))])
def test_qr(dtype, shape, old_cpu):
    a = random(dtype, shape)
    q, r = tenon.jit(lambda a: jnp.linalg.qr(a, mode="complete"))(a)
    assert_close(q @ r, a)
    assert_close(adjoint(q) @ q, np.broadcast_to(np.eye(shape[-2]), q.shape))
    assert_close(r, np.linalg.qr(a, mode="complete").R)


@pytest.mark.parametrize(("dtype", "m", "k"), [("c16", 3, 2), ("c8", 9, 6), ("f8", 20, 11)])
def test_multiplying_by_q(dtype, m, k, old_cpu):
    packed, taus = np.linalg.qr(random(dtype, (m, k)), mode="raw")

    def multiply(a, taus, c):
        return [
            lax.linalg.ormqr(a, taus, c if left else c.T, left=left, transpose=transpose)
            for left, transpose in itertools.product([True, False], repeat=2)
        ]

    assert_like_jax(multiply, packed.T, taus, random(dtype, (m, 3)))


@pytest.mark.parametrize(("dtype", "shape"), [("c16", (3, 3)), ("f4", (11, 11))])
def test_triangular_solves_with_every_flag(dtype, shape, old_cpu):
    n = shape[-1]
    a, b = random(dtype, shape) / n + 2 * np.eye(n, dtype=dtype), random(dtype, (n, 2), seed=1)
    forms = ["N", "T", "C"] if dtype[0] == "c" else ["N", "T"]
    flags = list(itertools.product([True, False], [True, False], [True, False], forms))

    def solve(a, b, left, lower, unit, form):
        used = np.tri(n, k=-unit, dtype=bool)
        return lax.linalg.triangular_solve(
            jnp.where(used if lower else used.T, a, np.nan),
            b if left else b.T,
            left_side=left,
            lower=lower,
            unit_diagonal=unit,
            transpose_a=form != "N",
            conjugate_a=form == "C",
        )

    solutions = tenon.jit(lambda a, b: [solve(a, b, *each) for each in flags])(a, b)
    for x, (left, lower, unit, form) in zip(solutions, flags, strict=True):
        t = np.tril(a) if lower else np.triu(a)
        t = np.where(np.eye(n, dtype=bool) & unit, 1, t)
        t = {"N": t, "T": t.T, "C": adjoint(t)}[form]
        assert_close(t @ x if left else (x @ t).T, b)


def test_tiled_solve_of_a_transpose(old_cpu):
    a = np.linalg.cholesky(definite("f8", (133, 133)))
    spoilt, b = np.where(np.tri(133, dtype=bool), a, np.nan), random("f8", (133, 5))
    x = tenon.jit(lambda a, b: jsl.solve_triangular(a, b, trans="T", lower=True))(spoilt, b)
    assert_close(a.T @ x, b)


@pytest.mark.parametrize("n", [3, 12])
def test_singular_and_indefinite_matrices(n, either_cpu):
    a = np.stack([definite("f8", (n, n))] * 4)
    a[1, :, 1] = a[1, 1] = 0
    a[2] *= -1
    a[3] = 0

    def factor(a):
        finite = jnp.isfinite(jnp.linalg.inv(a)).all((1, 2)).astype(np.int32)
        return jnp.linalg.cholesky(a), lax.linalg.lu(a), jnp.linalg.slogdet(a), finite

    assert_like_jax(factor, a)


@pytest.mark.parametrize("n", [3, 12])
def test_info_and_the_other_triangle(n, either_cpu):
    matrices, info = f"3x{n}x{n}xf64", "3xi32"
    a = np.stack([definite("f8", (n, n))] * 3)
    a[1, :, 1] = a[1, 1] = 0
    a[2, -1, -1] = -1
    getrf = call("lapack_dgetrf_ffi", [matrices, f"3x{n}xi32", info], [matrices])
    assert tenon.compile(getrf)(a)[2].tolist() == [0, 2, 0]

    spoilt = np.triu(a) + 7 * np.tri(n, k=-1)
    potrf = call("lapack_dpotrf_ffi", [matrices, info], [matrices], f"uplo = {ord('U')} : ui8")
    factors, failures = tenon.compile(potrf)(spoilt)
    assert failures.tolist() == [0, 2, n]
    assert_close(np.triu(factors[0]), np.linalg.cholesky(a[0]).T)
    np.testing.assert_array_equal(np.tril(factors, -1), np.tril(spoilt, -1))


@pytest.mark.parametrize("shape", [(4, 3), (21, 10)])
def test_extreme_values(shape, either_cpu):
    factor = tenon.jit(lambda a: (jnp.linalg.qr(a, mode="raw"), lax.linalg.lu(a)))
    a = random("f4", shape)
    taus = factor(a)[0][1]
    for scale in 2.0**120, 2.0**-100:
        np.testing.assert_array_equal(factor(a * np.float32(scale))[0][1], taus)
    # A column with nothing to remove is left alone, whatever its sign.
    (packed, taus), _ = factor(np.triu(a))
    assert not taus.any()
    np.testing.assert_array_equal(packed.T, np.triu(a))

    for bad in np.nan, np.inf:
        a[1:3, 1] = bad
        (packed, _), (lu, pivots, order) = factor(a)
        assert np.isnan(packed).any() and np.isnan(lu).any()
        assert all(k <= pivot < len(a) for k, pivot in enumerate(pivots))
        assert sorted(order) == list(range(len(a)))


@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (2, 0, 12), (0, 12, 12)])
def test_empty_matrices(shape):
    def factor(a):
        square = a @ a.mT + jnp.eye(a.shape[-2])
        qr = jnp.linalg.qr(a, mode="complete")
        return lax.linalg.lu(a), qr, jsl.solve_triangular(jnp.linalg.cholesky(square), a)

    assert_like_jax(factor, np.zeros(shape))


@pytest.mark.parametrize("platform", ["cpu", "tpu"])
def test_symbolic_batches_and_other_platforms(platform):
    def factor(a):
        lower = jnp.linalg.cholesky(a)
        x = jsl.solve_triangular(lower, a, lower=True)
        return lower, x, lax.linalg.lu(a), jnp.linalg.qr(a)

    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 2, 2"), np.float32)
    run = for_every_size(
        jax.export.export(jax.jit(factor), platforms=[platform])(shape).mlir_module()
    )
    for batch in 1, 5:
        a = definite("f4", (batch, 2, 2))
        a[1:2] *= -1
        assert_like_jax(factor, a, run=run)


@pytest.mark.parametrize(("dtype", "shape"), [("f8", (2, 5, 5)), ("c8", (2, 2, 2))])
def test_exported_files_through_the_command_line(dtype, shape, tmp_path):
    def everything(a):
        la = jnp.linalg
        # At larger norms, the approximation that JAX's expm uses is off by more than rounding.
        return la.solve(a, a.mT), la.inv(a), la.det(a), la.cholesky(a), *la.qr(a), jsl.expm(a / 4)

    a = definite(dtype, shape)
    (tmp_path / "model").write_bytes(jax.export.export(jax.jit(everything))(a).serialize())
    np.save(tmp_path / "a.npy", a)
    command = ["tenon", "run", "model", "--input", "a.npy", "--output", "out.npz"]
    subprocess.run(command, cwd=tmp_path, check=True)
    x, inverse, det, lower, q, r, exponential = np.load(tmp_path / "out.npz").values()
    assert_close(a @ x, a.swapaxes(1, 2))
    assert_close(inverse, np.linalg.inv(a))
    assert_close(det, np.linalg.det(a))
    assert_close(lower @ adjoint(lower), a)
    assert_close(q @ r, a)
    values, vectors = np.linalg.eigh(a)
    assert_close(exponential, vectors * np.exp(values / 4)[:, None] @ adjoint(vectors))


def test_code_does_not_grow_with_the_matrix(old_cpu):
    def count(n):
        matrix = f"{n}x{n}xf32"
        source = call("lapack_spotrf_ffi", [matrix, "i32"], [matrix], f"uplo = {ord('L')} : ui8")
        return tenon.compile(source).kernel_count

    assert count(4096) < 40


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (
            call("Qr", ["?x3xf32", "3xf32"], ["?x3xf32"]),
            "only its batch dimensions may be symbolic",
        ),
        (call("Qr", ["4x3xf32", "4xf32"], ["4x3xf32"]), "must have the form mn -> mn k"),
        (call("Qr", ["4x3xi32", "3xi32"], ["4x3xi32"]), "must have the form"),
        (call("Qr", ["3xf32"], []), "must have the form"),
        (call("lapack_dgeqrf_ffi", ["4x3xf32", "3xf32"], ["4x3xf32"]), "takes f64, not f32"),
        (call("lapack_sorgqr_ffi", ["4x3xf32"], ["4x3xf32", "4xf32"]), "must have the form"),
        (call("lapack_spotrf_ffi", ["3x3xf32", "i32"], ["3x3xf32"]), "`uplo` must be"),
    ],
    ids=["symbolic", "length", "integers", "count", "element", "reflections", "attribute"],
)
def test_refusals(source, reason):
    with pytest.raises(tenon.Error, match=reason):
        for_every_size(source)
