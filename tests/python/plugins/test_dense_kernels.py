"""The kernels of plugins/Dense: which calls they take, and each of their paths against NumPy."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.lax import linalg

import tenon
from tests.python.plugins.test_factorizations import adjoint, assert_close, definite, random
from tests.python.plugins.test_lapack import banded, check_eig, check_eigh, check_svd, hermitian
from tests.support.programs import for_every_size

# Lanes with a last group that is not full, threads over single matrices, and several strips.
CASES = [
    ("f4", (37,), 11, 7, None),
    ("c16", (9,), 5, 9, None),
    ("c8", (3,), 37, 21, None),
    ("f4", (), 150, 133, None),
    ("c16", (), 50, 71, None),
    ("f4", (), 140, 3, None),
    ("c8", (), 34, 61, None),
    ("c8", (19,), 6, 5, "haswell"),
    ("f8", (), 101, 70, "haswell"),
]


@pytest.fixture(autouse=True)
def double_precision():
    with jax.enable_x64():
        yield


def run(function, *arguments, cpu=None):
    """The results, which must not depend on the number of threads."""
    lowered, leaves = jax.jit(function).lower(*arguments), jax.tree.leaves(arguments)
    results, shared = (tenon.compile(lowered, cpu=cpu, threads=n)(*leaves) for n in (1, 3))
    for one, several in zip(results, shared, strict=True):
        assert one.tobytes() == several.tobytes()
    return results


def check_factorizations(dtype, batch, m, n, cpu):
    a, p, c = (
        random(dtype, (*batch, m, n)),
        definite(dtype, (*batch, m, m)),
        random(dtype, (*batch, m, n), 1),
    )

    def factor(a, p, c):
        packed, taus = jnp.linalg.qr(a, mode="raw")
        products = [
            linalg.ormqr(packed.mT, taus, c if left else c.mT, left=left, transpose=not left)
            for left in (True, False)
        ]
        lower = linalg.cholesky(p, symmetrize_input=False)
        return *linalg.lu(a), lower, *jnp.linalg.qr(a, mode="complete"), *products

    spoilt = np.where(np.tri(m, dtype=bool), p, np.nan)
    lu, _, order, lower, q, r, left, right = run(factor, a, spoilt, c, cpu=cpu)
    k = min(m, n)
    multipliers = np.tril(lu[..., :k], -1) + np.eye(m, k, dtype=dtype)
    assert_close(multipliers @ np.triu(lu[..., :k, :]), np.take_along_axis(a, order[..., None], -2))
    assert np.abs(multipliers).max() <= (2**0.5 if dtype[0] == "c" else 1)
    assert_close(lower, np.linalg.cholesky(p))
    assert_close(q @ r, a)
    assert_close(adjoint(q) @ q, np.broadcast_to(np.eye(m), q.shape))
    assert_close(left, q @ c)
    assert_close(right, c.mT @ adjoint(q))


def check_solves(dtype, batch, m, n, cpu):
    a, b = (
        random(dtype, (*batch, m, m)) / m + 2 * np.eye(m, dtype=dtype),
        random(dtype, (*batch, m, n), 1),
    )
    flags = list(itertools.product([True, False], [True, False], "NTC"))
    cases = [(*each, i % 5 == 0, columns) for i, each in enumerate(flags) for columns in (1, n)]
    used = [np.tri(m, dtype=bool), np.tri(m, dtype=bool).T]

    def solve(triangles, sides):
        return [
            linalg.triangular_solve(
                triangles[not lower],
                sides[left, columns],
                left_side=left,
                lower=lower,
                unit_diagonal=unit,
                transpose_a=form != "N",
                conjugate_a=form == "C",
            )
            for left, lower, form, unit, columns in cases
        ]

    sides = {(True, k): b[..., :k].copy() for k in (1, n)}
    sides |= {(False, k): b[..., :k].mT.copy() for k in (1, n)}
    solutions = run(solve, [np.where(x, a, np.nan) for x in used], sides, cpu=cpu)
    for x, (left, lower, form, unit, columns) in zip(solutions, cases, strict=True):
        t = np.where(np.eye(m, dtype=bool) & unit, 1, a * used[not lower])
        t = {"N": t, "T": t.mT, "C": adjoint(t)}[form]
        assert_close(t @ x if left else x @ t, sides[left, columns])


def check_spectra(a, cpu=None):
    k = min(a.shape[-2:])
    h = a[..., :k, :k].copy()

    def decompose(a, h):
        eigh = linalg.eigh(h, lower=k % 2 == 0, symmetrize_input=False)
        return *eigh[::-1], *linalg.svd(a), *linalg.svd(a, full_matrices=False)

    results = run(decompose, a, h, cpu=cpu)
    check_eigh(hermitian(h, k % 2 == 0), *results[:2])
    check_svd(a, *results[2:5])
    check_svd(a, *results[5:])


def check_tridiagonal(dtype, batch, m, n, cpu):
    bands, b = list(random(dtype, (3, *batch, m))), random(dtype, (*batch, m, n), 1)

    def solve(bands, b):
        return [linalg.tridiagonal_solve(*bands, x) for x in (b, b[..., :1])]

    for x in run(solve, bands, b, cpu=cpu):
        assert_close(banded(*bands) @ x, b[..., : x.shape[-1]], np.abs(x).max())


@pytest.mark.parametrize(("dtype", "batch", "m", "n", "cpu"), CASES)
def test_every_routine(dtype, batch, m, n, cpu):
    check_factorizations(dtype, batch, m, n, cpu)
    check_solves(dtype, batch, m, n, cpu)
    check_spectra(random(dtype, (*batch, m, n)), cpu)
    check_tridiagonal(dtype, batch, m, n, cpu)


def make_awkward_matrices(dtype, n):
    a, grades = random(dtype, (n, n)), np.logspace(0, -25, n)
    q = np.linalg.qr(a).Q
    wilkinson = np.diag(np.abs(np.arange(n) - n // 2)) + np.eye(n, k=1) + np.eye(n, k=-1)
    holes = np.diag(np.arange(n) % 3) + np.eye(n, k=1)
    graded = [
        a * grades,
        a * grades[::-1],
        a * grades * grades[:, None],
        a * np.outer(grades, grades)[::-1, ::-1],
    ]
    close = np.eye(n) + 3 * np.finfo(dtype).eps * a
    special = [0 * a, a**0, q, a[:, :2] @ adjoint(a[:, :2]), np.eye(n, k=1), np.eye(n)[::-1]]
    return np.stack([*graded, *special, close, wilkinson, holes]).astype(dtype)


@pytest.mark.parametrize(("dtype", "n"), [("f4", 14), ("c16", 14), ("f4", 70), ("f8", 41)])
def test_spectra_of_awkward_matrices(dtype, n):
    matrices = make_awkward_matrices(dtype, n)
    check_spectra(matrices)
    one = tenon.jit(lambda a: (jnp.linalg.eigh(a, symmetrize_input=False), linalg.svd(a)))
    for a, scale in zip(matrices, itertools.cycle([1, 2.0**100, 2.0**-100])):
        (w, v), (u, s, vt) = one(a * scale)
        check_eigh(hermitian(a), w / scale, v)
        check_svd(a, u, s / scale, vt)


@pytest.mark.parametrize("batch", [(), (5,)])
def test_a_large_neighbour_does_not_swamp_a_small_value(batch):
    covariance = np.tile(np.float32([[1e16, 5e7], [5e7, 1]]), (*batch, 1, 1))
    grades = np.logspace(-14, 0, 8)
    bidiagonal = np.tile(np.float32(np.diag(grades) + np.diag(grades[1:], 1)), (*batch, 1, 1))
    w, s = run(lambda a, b: (jnp.linalg.eigvalsh(a), jnp.linalg.svdvals(b)), covariance, bidiagonal)
    np.testing.assert_allclose(w[..., 0], 0.75, rtol=1e-5)
    np.testing.assert_allclose(s, np.linalg.svdvals(bidiagonal.astype("f8")), rtol=1e-5)


@pytest.mark.parametrize(("dtype", "batch", "n"), [("f4", (), 1), ("c8", (), 5), ("f4", (9,), 2)])
def test_tridiagonal_unknowns_of_very_different_sizes(dtype, batch, n):
    bands, b = random(dtype, (3, *batch, 12)), random(dtype, (*batch, 12, n), 1)
    scales = np.random.default_rng(0).choice(np.float32([2**-80, 2**80]), (*batch, 12))
    scaled = [band * np.roll(scales, 1 - i, -1) for i, band in enumerate(bands)]
    x = tenon.jit(linalg.tridiagonal_solve)(*np.array(scaled, dtype), b) * scales[..., None]
    assert_close(banded(*bands) @ x, b, np.abs(x).max())


def test_a_bad_matrix_spares_the_other_lanes():
    def everything(a):
        bands = a[:, 0], a[:, 1], a[:, 2]
        factors = linalg.cholesky(a), linalg.lu(a), linalg.qr(a), jnp.linalg.inv(a)
        return jax.tree.leaves(
            [factors, linalg.eigh(a), linalg.svd(a), linalg.tridiagonal_solve(*bands, a)]
        )

    good = definite("f4", (20, 6, 6))
    bad = good.copy()
    bad[0], bad[3, 1, 1], bad[7, 2, 2], bad[18] = 0, np.nan, np.inf, -1e30 * bad[18]
    spared = np.setdiff1d(range(20), [0, 3, 7, 18])
    program = tenon.jit(everything)
    for found, expected in zip(program(bad), program(good), strict=True):
        np.testing.assert_array_equal(found[spared], expected[spared])
        assert found.dtype.kind == "i" or np.isnan(found[3]).any()


def test_a_batch_of_any_size():
    def everything(a):
        return jnp.linalg.inv(a), jnp.linalg.cholesky(a), *jnp.linalg.eigh(a)

    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 9, 9"), np.float32)
    program = for_every_size(jax.export.export(jax.jit(everything))(shape))
    for batch in 1, 3, 1100:
        a = definite("f4", (batch, 9, 9))
        inverse, lower, *spectrum = program(a)
        assert_close(inverse, np.linalg.inv(a))
        assert_close(lower, np.linalg.cholesky(a))
        check_eigh(a, *spectrum)


def test_threads_share_a_batch_that_lapack_serves():
    a = random("c8", (45, 9, 9))
    a[20, 1, 1] = np.nan
    w, v = run(jnp.linalg.eig, a)
    assert np.isnan(w[20]).all()
    check_eig(*(np.delete(x, 20, 0) for x in (a, w, v)))


def test_threads_share_the_reductions_of_one_matrix():
    check_spectra(random("c16", (150, 140)))


def test_a_matrix_beyond_the_caches_takes_several_updates_at_once():
    a = random("c16", (100, 11000))
    lu, _, order, r = run(lambda a: (*linalg.lu(a), jnp.linalg.qr(a, mode="r")), a)
    assert_close((np.tril(lu[:, :100], -1) + np.eye(100)) @ np.triu(lu), a[order])
    assert_close(adjoint(r[:, :100]) @ r, adjoint(a[:, :100]) @ a)


def test_narrow_floats_and_the_ops_of_other_platforms():
    text = """func.func @main(%a: tensor<2x20x20xf16>) -> tensor<2x20x20xf16> {
      %u = stablehlo.cholesky %a, lower = false : tensor<2x20x20xf16>
      return %u : tensor<2x20x20xf16>
    }"""
    a = definite("f4", (2, 20, 20)).astype(np.float16)
    a[1, 9, 9] = -1
    good, bad = tenon.compile(text)(a)
    np.testing.assert_allclose(good, np.linalg.cholesky(a[0].astype("f4")).T, rtol=1e-3, atol=1e-6)
    assert np.isnan(bad).all()


def test_spectra_that_are_not_finite():
    program = tenon.jit(lambda a: jax.tree.leaves([linalg.eigh(a), linalg.svd(a)]))
    for bad in np.nan, np.inf:
        a = random("c8", (20, 20))
        a[17, 2] = bad
        assert all(np.isnan(x).all() for x in program(a))


@pytest.mark.parametrize(
    ("shape", "cpu", "is_native"),
    [
        ((8, 8), None, False),
        ((9, 9), "haswell", True),
        ((4, 5, 5), None, False),
        ((5, 5, 5), "haswell", True),
        ((100, 4, 4), None, False),
        ((9, 9), "x86-64", False),
    ],
)
def test_only_tiny_matrices_and_old_processors_get_generated_code(shape, cpu, is_native, tmp_path):
    a = definite("f4", shape)
    program = tenon.compile(jax.jit(jnp.linalg.cholesky).lower(a), cpu=cpu)
    assert_close(program(a), np.linalg.cholesky(a))
    program.save(tmp_path / "model.so")
    assert (b"tenon_dense_sCholesky" in (tmp_path / "model.so").read_bytes()) == is_native


def test_what_jax_builds_on_spectra_needs_no_lapack(tmp_path):
    def everything(a):
        values = jnp.linalg.eigvalsh(a), jnp.linalg.svdvals(a), jnp.linalg.matrix_rank(a)
        return *values, jnp.linalg.pinv(a), jnp.linalg.lstsq(a, a[0])

    tenon.compile(jax.jit(everything).lower(definite("f4", (6, 6)))).save(tmp_path / "model.so")
    assert b"liblapack" not in (tmp_path / "model.so").read_bytes()
