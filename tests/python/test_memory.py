import ctypes
import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from programs import binary

import tenon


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


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    library = tmp_path_factory.mktemp("counter") / "count_allocations.so"
    source = Path(__file__).with_name("count_allocations.c")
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
