import ctypes
import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tenon
from tests.support.paths import SUPPORT
from tests.support.programs import binary


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def test_loads_and_drops_leave_memory_flat(tmp_path):
    tenon.compile(binary()).save(path := tmp_path / "model.so")
    x = np.ones(4, np.float32)

    def load_and_drop(times):
        for _ in range(times):
            tenon.load(path)(x, x)
        return resident_bytes(), len(os.listdir("/proc/self/fd"))

    memory, files = load_and_drop(500)
    memory_after, files_after = load_and_drop(20_000)
    assert memory_after - memory < 1 << 20
    assert files_after == files


def compile_sort(count):
    """The program sorts in its workspace, and returns two elements."""
    x = f"tensor<{count}xf32>"
    f = tenon.compile(f"""func.func @main(%x: {x}) -> tensor<2xf32> {{
      %0 = "stablehlo.sort"(%x) ({{ ^bb0(%a: tensor<f32>, %b: tensor<f32>):
        %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
        stablehlo.return %less : tensor<i1>
      }}) : ({x}) -> {x}
      %1 = stablehlo.slice %0 [0:{count}:{count - 1}] : ({x}) -> tensor<2xf32>
      return %1 : tensor<2xf32>
    }}""")
    assert f.workspace_bytes >= 4 * count
    return f, np.arange(count, 0, -1, dtype=np.float32)


def test_thousands_of_live_libraries_share_threads_and_a_workspace(tmp_path):
    f, x = compile_sort(1 << 18)
    f.save(path := tmp_path / "model.so")
    f(x)

    def count():
        return [len(os.listdir(f"/proc/self/{what}")) for what in ("fd", "task")]

    files_and_threads = count()
    libraries = [tenon.load(path) for _ in range(3000)]
    memory = resident_bytes()
    assert all(library(x).tolist() == [1, len(x)] for library in libraries[::30])
    assert resident_bytes() - memory < 10 << 20
    assert count() == files_and_threads


def test_a_workspace_goes_with_the_library_that_needed_it():
    # In this process, some other library might have needed more.
    script = """if True:
        from test_memory import compile_sort, resident_bytes
        f, x = compile_sort(1 << 23)
        f(x)
        memory = resident_bytes()
        del f
        print(memory - resident_bytes())"""
    freed = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parent)
    assert int(freed) >= 4 << 23


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    library = tmp_path_factory.mktemp("counter") / "count_allocations.so"
    source = SUPPORT / "count_allocations.c"
    subprocess.run(["clang-22", "-shared", "-fPIC", source, "-o", library], check=True)
    return library


# A small result comes from malloc, and a large one reuses the memory of the last.
@pytest.mark.parametrize("rows, allocations", [(16, 1), (4096, 0)])
def test_repeated_call_allocates_only_its_results(counter, rows, allocations):
    environment = os.environ | {"LD_PRELOAD": str(counter)}
    output = subprocess.check_output([sys.executable, __file__, str(rows)], env=environment)
    assert int(output) == 100 * allocations


def count_allocations(rows):
    """Prints how often 100 calls allocate."""
    x, w = f"tensor<{rows}x64xf32>", "tensor<64x64xf32>"
    f = tenon.compile(f"""func.func @main(%x: {x}, %w: {w}) -> {x} {{
      %0 = stablehlo.dot %x, %w : ({x}, {w}) -> {x}
      %1 = stablehlo.dot %0, %w : ({x}, {w}) -> {x}
      return %1 : {x}
    }}""")
    assert f.workspace_bytes > 0
    arguments = np.ones((rows, 64), np.float32), np.ones((64, 64), np.float32)
    process = ctypes.CDLL(None)
    count = ctypes.c_long.in_dll(process, "allocation_count")
    for calls in 3, 100:
        count.value = 0
        for _ in range(calls):
            f(*arguments)
    print(count.value)


if __name__ == "__main__":
    count_allocations(int(sys.argv[1]))
