"""The routines of plugins/Lapack, as JAX calls them, against their defining equations."""

import functools
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax._src.lax.linalg import geqp3
from jax.lax import linalg

import tenon
from tests.support.programs import for_every_size

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]
every_dtype = pytest.mark.parametrize("dtype", DTYPES)
# The larger one is past the sizes at which LAPACK starts to divide and conquer.
SQUARES = [(1, 1), (2, 3, 5, 5), (40, 40)]
RECTANGLES = [(2, 7, 3), (3, 7), (40, 30)]


@pytest.fixture(autouse=True)
def x64_and_silence(capfd):
    with jax.enable_x64(True):
        yield
    # LAPACK prints its complaints about arguments.
    assert "illegal value" not in "".join(capfd.readouterr())


def random(shape, dtype, seed=0):
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def hermitian(a, lower=True):
    """The matrix that one triangle of `a` describes."""
    strict = np.tril(a, -1) if lower else np.triu(a, 1)
    return strict + adjoint(strict) + a.real * np.eye(a.shape[-1], dtype=a.dtype)


def assert_close(got, want):
    scale = max(np.abs(want).max(initial=0), 1)
    tolerance = 300 * np.finfo(got.dtype).eps * scale
    np.testing.assert_allclose(got, np.broadcast_to(want, got.shape), 0, tolerance, equal_nan=False)


def assert_orthonormal(q):
    assert_close(adjoint(q) @ q, np.eye(q.shape[-1]))


def run_on_each(function, shapes, dtype):
    """Pairs of a random array and its results, from one program."""
    arrays = [random(shape, dtype) for shape in shapes]
    results = tenon.jit(lambda arrays: [function(a) for a in arrays])(arrays)
    return zip(arrays, results, strict=True)


def check_eigh(a, w, v):
    assert_close(a @ v, v * w[..., None, :])
    assert_orthonormal(v)
    assert (np.diff(w) >= 0).all()


def check_eig(a, w, v):
    assert_close(a @ v, v * w[..., None, :])
    assert_close(np.linalg.norm(v, axis=-2), 1)
    assert_close(w.sum(-1), np.trace(a, axis1=-2, axis2=-1))


def check_svd(a, u, s, vt):
    k = s.shape[-1]
    assert_close(s, np.linalg.svd(a, compute_uv=False))
    assert_close(u[..., :k] * s[..., None, :] @ vt[..., :k, :], a)
    assert_orthonormal(u)
    assert_orthonormal(adjoint(vt))


def check_schur(a, t, z):
    assert_close(z @ t @ adjoint(z), a)
    assert_orthonormal(z)
    assert not np.tril(t, -1 if a.dtype.kind == "c" else -2).any()


def check_lstsq(a, b, x):
    assert_close(x, np.linalg.pinv(a) @ b)


@every_dtype
def test_eigh_reads_only_its_triangle(dtype, either_cpu):
    def both(a):
        unread = jnp.triu(jnp.full_like(a, np.nan), 1)
        eigh = functools.partial(jnp.linalg.eigh, symmetrize_input=False)
        return eigh(a + unread, "L"), eigh(a + unread.mT, "U")

    for a, (lower, upper) in run_on_each(both, SQUARES, dtype):
        check_eigh(hermitian(a), *lower)
        check_eigh(hermitian(a, lower=False), *upper)


@every_dtype
def test_eig(dtype):
    def modes(a):
        left_only = linalg.eig(a, compute_right_eigenvectors=False)
        return jnp.linalg.eig(a), linalg.eig(a), left_only, jnp.linalg.eigvals(a)

    for a, (right, both, left, values) in run_on_each(modes, SQUARES, dtype):
        check_eig(a, *right)
        check_eig(a, both[0], both[2])
        for w, v, *_ in both, left:
            check_eig(adjoint(a), w.conj(), v)
        assert_close(np.abs(values[..., None] - right[0][..., None, :]).min(-2), 0)


@every_dtype
@pytest.mark.parametrize("algorithm", [linalg.SvdAlgorithm.DEFAULT, linalg.SvdAlgorithm.QR])
def test_svd(dtype, algorithm, old_cpu):
    def modes(a):
        svd = functools.partial(linalg.svd, a, algorithm=algorithm)
        return svd(), svd(full_matrices=False), svd(compute_uv=False)

    for a, (full, thin, values) in run_on_each(modes, RECTANGLES, dtype):
        check_svd(a, *full)
        check_svd(a, *thin)
        assert_close(values, full[1])


@every_dtype
def test_lstsq_and_pinv(dtype):
    a, b = random((2, 9, 4), dtype), random((2, 9, 3), dtype, seed=1)
    solve = jax.vmap(lambda a, b: (jnp.linalg.lstsq(a, b)[0], jnp.linalg.pinv(a)))
    x, inverse = tenon.jit(solve)(a, b)
    check_lstsq(a, b, x)
    assert_close(inverse, np.linalg.pinv(a))


@every_dtype
def test_schur(dtype):
    def modes(a):
        return jax.scipy.linalg.schur(a), linalg.schur(a, compute_schur_vectors=False)

    for a, ((t, z), (alone,)) in run_on_each(modes, SQUARES, dtype):
        check_schur(a, t, z)
        assert_close(alone, t)


@every_dtype
def test_hessenberg(dtype):
    reduce = functools.partial(jax.scipy.linalg.hessenberg, calc_q=True)
    for a, (h, q) in run_on_each(reduce, SQUARES[1:], dtype):
        assert_close(q @ h @ adjoint(q), a)
        assert_orthonormal(q)
        assert not np.tril(h, -2).any()


@every_dtype
def test_pivoted_qr(dtype):
    factor = functools.partial(jax.scipy.linalg.qr, mode="economic", pivoting=True)
    for a, (q, r, order) in run_on_each(factor, RECTANGLES[:2], dtype):
        assert_close(q @ r, np.take_along_axis(a, order[..., None, :], -1))
        assert_orthonormal(q)
        assert (np.diff(np.abs(np.diagonal(r, axis1=-2, axis2=-1))) <= 0).all()


def banded(lower, diagonal, upper):
    n = diagonal.shape[-1]
    bands = zip((lower, diagonal, upper), (-1, 0, 1), strict=True)
    return sum(band[..., None] * np.eye(n, k=k, dtype=band.dtype) for band, k in bands)


@every_dtype
def test_tridiagonal(dtype):
    def both(a):
        return linalg.tridiagonal(a), linalg.tridiagonal(a, lower=False)

    for a, results in run_on_each(both, SQUARES, dtype):
        for lower, (packed, d, e, tau) in zip((True, False), results, strict=True):
            zero = np.zeros_like(d[..., :1])
            t = banded(np.append(zero, e, -1), d, np.append(e, zero, -1))
            n = a.shape[-1]
            q = np.eye(n, dtype=dtype)
            for i in range(n - 1) if lower else reversed(range(n - 1)):
                stored = np.tril(packed, -2)[..., i] if lower else np.triu(packed, 2)[..., i + 1]
                v = (stored + np.eye(n, dtype=dtype)[i + lower])[..., None]
                q = q - tau[..., i, None, None] * (q @ v) @ adjoint(v)
            assert_close(q @ t @ adjoint(q), hermitian(a, lower))


@every_dtype
def test_tridiagonal_solve(dtype, old_cpu):
    def system(batch, n, columns):
        *bands, b = (random((*batch, n, columns), dtype, seed) for seed in range(4))
        return *(band[..., 0] for band in bands), b

    def solve(systems):
        return [
            [linalg.tridiagonal_solve(*s, perturb_singular=perturb) for perturb in (False, True)]
            for s in systems
        ]

    # Random bands need rows exchanged. The last system has one array as two of its bands.
    systems = [system((), 1, 1), system((), 2, 3), system((2, 3), 9, 2)]
    results = tenon.jit(lambda s: solve([*s, (s[2][0], s[2][1], s[2][0], s[2][3])]))(systems)
    dl, d, _, b = systems[2]
    for (*bands, rhs), solutions in zip([*systems, (dl, d, dl, b)], results, strict=True):
        for x in solutions:
            assert_close((banded(*bands) @ x - rhs) / np.abs(x).max(), 0)


def test_singular_tridiagonal_systems_are_as_in_jax(either_cpu):
    def solve(*system):
        return [linalg.tridiagonal_solve(*system, perturb_singular=p) for p in (False, True)]

    dl = np.float32([[0, 1], [0, 0], [0, 0], [0, 0], [0, 1]])
    d = np.float32([[1, 1], [0, 0], [0, 8], [8, -1e-20], [2, 3]])
    du = np.float32([[1, 0], [0, 0], [2, 0], [0, 0], [1, 0]])
    b = np.tile(np.float32([[1], [2]]), (5, 1, 1))
    plain, perturbed = tenon.jit(solve)(dl, d, du, b)
    assert np.isnan(plain[:3]).all() and np.isfinite(perturbed).all()
    np.testing.assert_allclose([plain, perturbed], jax.jit(solve)(dl, d, du, b), 1e-6)


def test_singular_matrices():
    a = np.stack([np.zeros((4, 4)), np.ones((4, 4)), np.eye(4, k=1)])
    b = random((3, 4, 2), np.float64)

    def everything(a, b):
        x = jax.vmap(jnp.linalg.lstsq)(a, b)[0]
        return jnp.linalg.eigh(a), jnp.linalg.eig(a), jnp.linalg.svd(a), linalg.schur(a), x

    eigh, eig, svd, schur, x = tenon.jit(everything)(a, b)
    check_eigh((a + adjoint(a)) / 2, *eigh)
    check_eig(a, *eig)
    check_svd(a, *svd)
    check_schur(a, *schur)
    np.testing.assert_allclose(x, jax.jit(everything)(a, b)[-1], atol=1e-12)


@every_dtype
def test_a_matrix_that_is_not_finite_gives_nan_and_spares_the_rest(dtype, old_cpu):
    def everything(a):
        by_qr = linalg.svd(a, algorithm=linalg.SvdAlgorithm.QR)
        pivoted = geqp3(a, jnp.zeros(a.shape[:-1], np.int32))
        results = linalg.eigh(a), linalg.eig(a), linalg.svd(a), by_qr, linalg.schur(a), pivoted
        return jax.tree.leaves(results), (linalg.hessenberg(a)[0], linalg.tridiagonal(a)[0])

    program = tenon.jit(everything)
    good = random((4, 5, 5), dtype)
    bad = good.copy()
    bad[0, 3, 1], bad[2, 0, 0], bad[3, 4, 4] = np.nan, np.inf, -np.inf
    (results, reductions), (expected, _) = program(bad), program(good)
    for got, want in zip(results, expected, strict=True):
        np.testing.assert_array_equal(got[1], want[1])
        if got.dtype == np.int32:
            assert (got[[0, 2, 3]] == np.arange(1, 6)).all()
        else:
            assert np.isnan(got[[0, 2, 3]]).all()
    for reduced in reductions:
        assert np.isfinite(reduced).all((1, 2)).tolist() == [False, True, False, False]


def test_a_modulus_that_overflows_counts_as_infinite(either_cpu):
    a = np.complex64([[[3e38 + 3e38j, 0], [0, 1]], [[2e38 + 2e38j, 0], [0, 1e38]]])
    s = tenon.jit(jnp.linalg.svdvals)(a)
    np.testing.assert_allclose(s, [[np.nan, np.nan], [8**0.5 * 1e38, 1e38]], 1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_empty_arrays(dtype):
    def everything(none, empty, flat):
        squares = [(linalg.eigh(a), linalg.eig(a), linalg.schur(a)) for a in (none, empty)]
        pivoted = [geqp3(a, jnp.zeros((2, a.shape[-1]), np.int32)) for a in (flat, flat.mT)]
        solved = linalg.tridiagonal_solve(*[jnp.ones((2, 3), dtype)] * 3, flat.mT)
        return squares, linalg.svd(none), linalg.svd(flat), pivoted, solved

    arrays = [np.zeros(shape, dtype) for shape in [(0, 3, 3), (2, 0, 0), (2, 0, 3)]]
    got = tenon.jit(everything)(*arrays)
    shapes = jax.eval_shape(everything, *arrays)
    assert [x.shape for x in jax.tree.leaves(got)] == [x.shape for x in jax.tree.leaves(shapes)]
    assert got[3][0][1].tolist() == [[1, 2, 3]] * 2


def export(function, *specs, **options):
    return jax.export.export(jax.jit(function), **options)(*specs)


def symbolic(shape, dtype):
    return jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), dtype)


def test_extents_known_only_at_run_time():
    def everything(a):
        gram = a.mT @ a
        square = *jnp.linalg.eigh(gram), *jnp.linalg.eig(gram), *linalg.schur(gram)
        return *jnp.linalg.svd(a, full_matrices=False), linalg.svd(a, compute_uv=False), *square

    program = for_every_size(export(everything, symbolic("b, n + more, n", np.float64)))
    for shape in (1, 5, 2), (3, 6, 4):
        a = random(shape, np.float64)
        results, gram = program(a), adjoint(a) @ a
        check_svd(a, *results[:3])
        assert_close(results[3], results[1])
        check_eigh(gram, *results[4:6])
        check_eig(gram, *results[6:8])
        check_schur(gram, *results[8:])


def test_singular_values_alone_need_no_room_for_vectors():
    a = random((5000, 3), np.float32)
    program = tenon.compile(export(lambda a: linalg.svd(a, compute_uv=False), a))
    assert program.workspace_bytes < 3 * a.nbytes
    assert_close(program(a), np.linalg.svd(a, compute_uv=False))


@pytest.mark.parametrize(
    "dtype, lower, shape", [(np.float32, True, "2, 6, 6"), (np.complex128, False, "b, n, n")]
)
def test_eigh_lowered_for_a_tpu(dtype, lower, shape):
    jacobi = linalg.EighImplementation.JACOBI
    eigh = functools.partial(
        linalg.eigh, lower=lower, symmetrize_input=False, implementation=jacobi
    )
    exported = export(eigh, symbolic(shape, dtype), platforms=["tpu"])
    assert "@Eigh" in exported.mlir_module()
    a = random((2, 6, 6), dtype)
    v, w = for_every_size(exported.mlir_module())(a)
    check_eigh(hermitian(a, lower), w, v)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_exported_files_through_tenon_run(dtype, tmp_path):
    def everything(a, b):
        x = jax.vmap(jnp.linalg.lstsq)(a, b)[0]
        schur = jax.scipy.linalg.schur(a)
        return *jnp.linalg.eigh(a), *jnp.linalg.eig(a), *jnp.linalg.svd(a), *schur, x

    a, b = random((2, 4, 4), dtype), random((2, 4, 1), dtype, seed=1)
    (tmp_path / "model").write_bytes(export(everything, a, b).serialize())
    np.savez(tmp_path / "in.npz", a, b)
    command = ["tenon", "run", "model", "--input", "in.npz", "--output", "out.npz"]
    subprocess.run(command, cwd=tmp_path, check=True)
    with np.load(tmp_path / "out.npz") as file:
        results = list(file.values())
    check_eigh((a + adjoint(a)) / 2, *results[:2])
    check_eig(a, *results[2:4])
    check_svd(a, *results[4:7])
    check_schur(a, *results[7:9])
    check_lstsq(a, b, results[9])


def save(function, path):
    tenon.compile(export(function, np.eye(2))).save(path)
    return path


def test_a_saved_library_works_in_a_new_process(tmp_path, old_cpu):
    path = save(jnp.linalg.eigvalsh, tmp_path / "eigvalsh.so")
    script = """
import numpy, pathlib, sys, tenon
assert "liblapack" not in pathlib.Path("/proc/self/maps").read_text()
for _ in range(2):
    print(*tenon.load(sys.argv[1])(numpy.array([[2.0, 1], [1, 2]])).round(9))
"""
    output = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert output == "1.0 3.0\n" * 2


def test_only_programs_that_use_lapack_depend_on_it(tmp_path):
    def needs_lapack(function):
        return b"liblapack.so.3" in save(function, tmp_path / "model.so").read_bytes()

    assert needs_lapack(jnp.linalg.eigvals)
    assert not needs_lapack(lambda a: (jnp.linalg.eigh(a), jnp.linalg.svd(a)))
    assert not needs_lapack(lambda a: a @ a)
    assert not needs_lapack(lambda a: linalg.tridiagonal_solve(a[0], a[1], a[0], a))
    assert not needs_lapack(lambda a: (jnp.linalg.inv(a), jnp.linalg.cholesky(a), jnp.linalg.qr(a)))


def test_a_machine_without_lapack_is_told_so(tmp_path):
    path = save(jnp.linalg.eigvals, tmp_path / "model.so")
    path.write_bytes(path.read_bytes().replace(b"liblapack.so.3", b"liblapack.so.X"))
    with pytest.raises(tenon.Error, match=r"liblapack\.so\.X.*install"):
        tenon.load(path)
