"""What makes a wheel self-contained. scripts/check-install.sh runs these with LLVM hidden."""

import importlib.metadata
import os
import re
import subprocess
from pathlib import Path

import tenon

SITE = Path(tenon.__file__).parents[1]
BUNDLED = set(SITE.glob("tenon_compiler.libs/*"))
# A part of what the manylinux policy lets a wheel take from the system.
SYSTEM = {"libc.so.6", "libgcc_s.so.1", "libm.so.6", "libstdc++.so.6", "libz.so.1"}


def find_libraries(file):
    listing = subprocess.check_output(["ldd", file], text=True)
    assert "not found" not in listing
    return {Path(os.path.normpath(path)) for path in re.findall(r"=> (\S+)", listing)}


def test_the_system_has_no_llvm():
    assert not list(Path("/usr/lib").glob("llvm-*/*"))
    assert not any(file.is_file() for file in Path("/usr/lib").glob("*/libLLVM*.so*"))


def test_all_parts_share_one_copy_of_each_library():
    names = [re.match(r"[^-.]+", library.name)[0] for library in BUNDLED]
    assert len(set(names)) == len(names) and {"libLLVM", "libMLIR"} <= set(names)
    parts = [
        SITE / "tenon" / name for name in ("bin/tenon", "bin/tenon-opt", "lib/libTenonPjrt.so")
    ]
    for file in tenon._native.__file__, *parts:
        own = {library for library in find_libraries(file) if library.name not in SYSTEM}
        assert own == BUNDLED | {SITE / "tenon/lib/libTenon.so"}


def test_mpi_is_the_systems():
    own = find_libraries(SITE / "tenon/lib/libtenon_mpi.so")
    assert "libmpi.so.40" in {library.name for library in own - BUNDLED}
    assert not any(re.match("lib(mpi|pmix|open-)", library.name) for library in BUNDLED)


def test_the_licences_are_included():
    (folder,) = SITE.glob("tenon_compiler-*.dist-info/licenses")
    assert "Apache License" in (folder / "LICENSE").read_text()
    assert "LLVM Exceptions" in (folder / "bundled/libllvm22").read_text()
    assert (folder / "bundled/common-licenses/Apache-2.0").exists()
    assert len(list(folder.glob("bundled/lib*"))) >= len(BUNDLED)
    metadata = importlib.metadata.metadata("tenon-compiler")
    files = {str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file()}
    assert set(metadata.get_all("License-File")) == files
    assert "Apache-2.0 WITH LLVM-exception" in metadata["License-Expression"].split(" AND ")
