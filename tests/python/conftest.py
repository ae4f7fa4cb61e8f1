import os
import subprocess
from pathlib import Path

import jax
import pytest

import tenon
from tests.support.paths import ROOT, SUPPORT

# The tools of the build that `tenon` comes from.
os.environ["PATH"] = f"{Path(tenon.__file__).parents[2] / 'bin'}{os.pathsep}{os.environ['PATH']}"
os.environ["TENON"] = str(ROOT)
# For the tests that run their own file in a new process.
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
os.environ.setdefault("CMAKE_CXX_COMPILER_LAUNCHER", "ccache")
jax.config.update("jax_platforms", os.environ.setdefault("JAX_PLATFORMS", "cpu"))
jax.config.update("jax_num_cpu_devices", 4)
os.environ.setdefault("TENON_VERIFY_EACH", "1")
# Every compilation is fresh, and the user's cache is left alone.
os.environ["TENON_CACHE_SIZE"] = "0"
# mpirun may run as root and on few cores. It keeps to this machine's shared memory and loopback.
os.environ |= {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_if_base_do_not_resolve": "1",
    "HWLOC_COMPONENTS": "-gl,-opencl",
    # By default it waits a second between the signals with which it ends a job.
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


@pytest.fixture(scope="session")
def relu_kernels(tmp_path_factory):
    """The path of the library built from relu_kernels.c."""
    import jaxlib

    library = tmp_path_factory.mktemp("kernels") / "librelu.so"
    source, include = SUPPORT / "relu_kernels.c", f"-I{jaxlib.__path__[0]}/include"
    subprocess.run(["clang-22", "-shared", "-fPIC", include, source, "-o", library], check=True)
    return library
