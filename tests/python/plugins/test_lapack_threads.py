"""How many threads OpenBLAS has while a compiled program calls it, and afterwards."""

import subprocess
import sys

# For the CPU x86-64, even small matrices go to LAPACK.
# This stands in front of LAPACK's own ssyevd, and prints the count that each call has, or 0 if it changes.
SPY = r"""
#include <dlfcn.h>
#include <stdio.h>
void ssyevd_(void *mode, void *uplo, int *n, void *a, void *lda, void *w, void *work, int *size,
             void *integers, void *count, void *info, size_t one, size_t other) {
  void *lapack = dlopen("liblapack.so.3", RTLD_NOW);
  int (*get)(void) = dlsym(lapack, "openblas_get_num_threads"), before = get(), works = *size != -1;
  ((__typeof__(ssyevd_) *)dlsym(lapack, "ssyevd_"))(mode, uplo, n, a, lda, w, work, size, integers,
                                                    count, info, one, other);
  if (works)
    dprintf(1, "%d ", get() == before ? before : 0);
}
"""
PRELUDE = """
import concurrent.futures, ctypes, os
ctypes.CDLL("./spy.so", ctypes.RTLD_GLOBAL)
import jax, jax.numpy as jnp, numpy as np, tenon
blas = ctypes.CDLL("liblapack.so.3")

def solver(n, threads):
    f = tenon.jit(jnp.linalg.eigvalsh, threads=threads, cpu="x86-64")
    a = np.diag(np.arange(n, dtype=np.float32))
    return lambda *_: np.testing.assert_allclose(f(a), np.arange(n))

def report():
    os.write(1, b"then %d\\n" % blas.openblas_get_num_threads())
"""
SCRIPT = """
for chosen, n, threads in (4, 16, 4), (4, 200, 1), (4, 200, 3), (4, 200, 8), (2, 200, 8):
    blas.openblas_set_num_threads(chosen)
    solver(n, threads)()
    report()

small = [solver(16, 4), solver(17, 4)]
with concurrent.futures.ThreadPoolExecutor(8) as pool:
    list(pool.map(lambda i: small[i % 2](), range(200)))
report()
"""


def run(script, folder):
    command = ["clang-22", "-shared", "-fPIC", "-xc", "-", "-o", folder / "spy.so"]
    subprocess.run(command, input=SPY, text=True, check=True)
    return subprocess.check_output([sys.executable, "-c", PRELUDE + script], cwd=folder, text=True)


def test_the_count_suits_the_call_and_is_put_back(tmp_path):
    assert run(SCRIPT, tmp_path).splitlines() == [
        "1 then 4",
        "1 then 4",
        "3 then 4",
        "4 then 4",
        "2 then 2",
        "1 " * 200 + "then 2",
    ]


def test_calls_that_overlap_each_have_their_own_count(tmp_path):
    script = """
blas.openblas_set_num_threads(4)
solvers = [solver(200, 2), solver(16, 4), solver(200, 3), solver(200, 3)]
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    list(pool.map(lambda i: solvers[i % 4](), range(40)))
"""
    assert sorted(run(script, tmp_path).split()) == ["1"] * 10 + ["2"] * 10 + ["3"] * 20


def test_each_device_has_one_thread(tmp_path):
    script = """
blas.openblas_set_num_threads(4)
mesh = jax.sharding.AbstractMesh((2,), ("i",), (jax.sharding.AxisType.Auto,))
a = np.ones((400, 200), np.float32)
f = jax.shard_map(jnp.linalg.eigvalsh, mesh=mesh, in_specs=jax.P("i"), out_specs=jax.P("i"))
tenon.compile(jax.export.export(jax.jit(f))(a), threads=8, cpu="x86-64")(a)
"""
    assert run(script, tmp_path) == "1 1 "
