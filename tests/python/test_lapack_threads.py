"""How many threads OpenBLAS has while a compiled program calls it, and afterwards."""

import subprocess
import sys

# Stands in front of LAPACK's own ssyevd, and prints the count that each call of it finds.
SPY = r"""
#include <dlfcn.h>
#include <stdio.h>
void ssyevd_(void *mode, void *uplo, int *n, void *a, void *lda, void *w, void *work, int *size,
             void *integers, void *count, void *info, size_t one, size_t other) {
  void *lapack = dlopen("liblapack.so.3", RTLD_NOW);
  if (*size != -1)
    dprintf(1, "%d ", ((int (*)(void))dlsym(lapack, "openblas_get_num_threads"))());
  ((__typeof__(ssyevd_) *)dlsym(lapack, "ssyevd_"))(mode, uplo, n, a, lda, w, work, size, integers,
                                                    count, info, one, other);
}
"""
SCRIPT = """
import concurrent.futures, ctypes, os
ctypes.CDLL("./spy.so", ctypes.RTLD_GLOBAL)
import jax.numpy as jnp, numpy as np, tenon
blas = ctypes.CDLL("liblapack.so.3")

def solver(n, threads):
    f = tenon.jit(jnp.linalg.eigvalsh, threads=threads)
    a = np.diag(np.arange(n, dtype=np.float32))
    return lambda *_: np.testing.assert_allclose(f(a), np.arange(n))

def report():
    os.write(1, b"then %d\\n" % blas.openblas_get_num_threads())

for chosen, n, threads in (4, 16, 4), (4, 200, 1), (4, 200, 3), (4, 200, 8), (2, 200, 8):
    blas.openblas_set_num_threads(chosen)
    solver(n, threads)()
    report()

small = [solver(16, 4), solver(17, 4)]
with concurrent.futures.ThreadPoolExecutor(8) as pool:
    list(pool.map(lambda i: small[i % 2](), range(200)))
report()
"""


def test_the_count_suits_the_call_and_is_put_back(tmp_path):
    command = ["clang-22", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "spy.so"]
    subprocess.run(command, input=SPY, text=True, check=True)
    said = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path, text=True)
    assert said.splitlines() == [
        "1 then 4",
        "1 then 4",
        "3 then 4",
        "4 then 4",
        "2 then 2",
        "1 " * 200 + "then 2",
    ]
