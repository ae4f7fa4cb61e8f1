"""Makes a self-contained wheel in dist/ from what `make build` has compiled."""

import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = Path(sys.executable).parent
# What a package index takes by default.
MAX_BYTES = 100_000_000

# The licence of each package whose code the wheel holds.
LLVM = "Apache-2.0 WITH LLVM-exception"
SHARED_DEBIAN_PACKAGES = {
    "libbsd0": "BSD-3-Clause AND BSD-2-Clause AND ISC AND MIT",
    "libbz2-1.0": "bzip2-1.0.6",
    "libedit2": "BSD-3-Clause",
    "libffi8": "MIT",
    "libicu72": "ICU",
    "libllvm22": LLVM,
    "liblzma5": "LicenseRef-Public-Domain",
    "libmd0": "BSD-3-Clause AND BSD-2-Clause AND ISC AND Beerware",
    "libmlir-22": LLVM,
    "libssl3": "Apache-2.0",
    "libtinfo6": "X11",
    "libxml2": "MIT",
    "libzip4": "BSD-3-Clause",
    "libzstd1": "BSD-3-Clause",
    "llvm-22-dev": LLVM,
}
# Their code is compiled into Tenon's own files, where auditwheel cannot see it.
STATIC_DEBIAN_PACKAGES = {
    "libcli11-dev": "BSD-3-Clause",
    "libflatbuffers-dev": "Apache-2.0",
    "liblld-22-dev": LLVM,
    "libprotozero-dev": "BSD-2-Clause",
}
STATIC_PYTHON_PACKAGES = {
    "jaxlib": "Apache-2.0",
    "nanobind": "BSD-3-Clause",
    "numpy": "BSD-3-Clause",
}
# They must be those of the system's mpirun.
SYSTEM_LIBRARIES = ["libmpi.so.*", "libpmix.so.*"]


def run(module: str, *arguments: str | Path) -> None:
    # auditwheel looks for patchelf on the path.
    environment = os.environ | {"PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([sys.executable, "-m", module, *arguments], env=environment, check=True)


def find_bundled_packages(wheel: Path) -> set[str]:
    """The Debian packages that auditwheel took libraries from. It adds a hash to each name."""
    names = [re.sub(r"-[0-9a-f]{8}\.", ".", file.name) for file in wheel.glob("*.libs/*")]
    patterns = [f"*/{name}" for name in names]
    owners = subprocess.check_output(["dpkg-query", "--search", *patterns], text=True)
    return {line.partition(":")[0] for line in owners.splitlines()}


def remove_solver(wheel: Path) -> None:
    """Z3 is a tenth of the wheel, and LLVM calls it only for Clang's static analyzer."""
    (llvm,) = wheel.glob("*.libs/libLLVM-*")
    (solver,) = wheel.glob("*.libs/libz3-*")
    imports = subprocess.check_output(["nm", "--dynamic", "--undefined-only", llvm], text=True)
    with tempfile.NamedTemporaryFile("w") as names:
        names.writelines(f"{name} abort\n" for name in re.findall(r"\bZ3_\w+", imports))
        names.flush()
        for edit in ["--rename-dynamic-symbols", names.name], ["--remove-needed", solver.name]:
            subprocess.run([TOOLS / "patchelf", *edit, llvm], check=True)
    solver.unlink()
    # auditwheel's list of what it bundled names Z3. The metadata has a list too.
    shutil.rmtree(next(wheel.glob("*.dist-info/sboms")))


def copy_licences(folder: Path, debian_packages: set[str]) -> None:
    (folder / "common-licenses").mkdir(parents=True)
    for package in debian_packages:
        notice = Path("/usr/share/doc", package, "copyright").read_bytes()
        (folder / package).write_bytes(notice)
        # Debian's notices refer to the longer licences by path.
        for common in Path("/usr/share/common-licenses").iterdir():
            if re.search(rf"common-licenses/{re.escape(common.name)}\b".encode(), notice):
                shutil.copy(common, folder / "common-licenses")
    for package in STATIC_PYTHON_PACKAGES:
        files = importlib.metadata.files(package) or []
        licence = min((f for f in files if f.stem == "LICENSE"), key=lambda f: len(f.parts))
        (folder / package).write_bytes(licence.read_binary())


def add_licences(metadata: Path) -> None:
    shared = find_bundled_packages(metadata.parent)
    if unknown := shared - SHARED_DEBIAN_PACKAGES.keys():
        sys.exit(f"add the licences of {', '.join(sorted(unknown))} to {__file__}")
    folder = metadata / "licenses"
    copy_licences(folder / "bundled", shared | STATIC_DEBIAN_PACKAGES.keys())

    licences = [SHARED_DEBIAN_PACKAGES[package] for package in shared]
    licences += [*STATIC_DEBIAN_PACKAGES.values(), *STATIC_PYTHON_PACKAGES.values()]
    files = sorted(file for file in folder.glob("bundled/**/*") if file.is_file())
    listing = "".join(f"\nLicense-File: {file.relative_to(folder)}" for file in files)

    def extend(own: re.Match[str]) -> str:
        terms = {term for licence in [own[1], *licences] for term in licence.split(" AND ")}
        return f"License-Expression: {' AND '.join(sorted(terms))}{listing}"

    text = (metadata / "METADATA").read_text()
    (metadata / "METADATA").write_text(re.sub("License-Expression: (.*)", extend, text, count=1))


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        settings = {
            "build-dir": work / "build",
            "cmake.source-dir": "cmake/wheel",
            "cmake.define.TENON_BUILD": ROOT / "build",
        }
        options = [f"--config-settings={name}={value}" for name, value in settings.items()]
        run("pip", "wheel", "-q", "--no-deps", "--no-build-isolation", *options, "-w", work, ROOT)
        excluded = [f"--exclude={library}" for library in SYSTEM_LIBRARIES]
        run("auditwheel", "repair", "-z0", *excluded, "-w", work / "repaired", *work.glob("*.whl"))
        run("wheel", "unpack", "-d", work / "unpacked", *work.glob("repaired/*.whl"))
        (metadata,) = work.glob("unpacked/*/*.dist-info")
        remove_solver(metadata.parent)
        add_licences(metadata)
        (ROOT / "dist").mkdir(exist_ok=True)
        for earlier in ROOT.glob("dist/*.whl"):
            earlier.unlink()
        run("wheel", "pack", "-d", ROOT / "dist", metadata.parent)
    (wheel,) = ROOT.glob("dist/*.whl")
    if wheel.stat().st_size >= MAX_BYTES:
        sys.exit(f"{wheel} has {wheel.stat().st_size} bytes; expected fewer than {MAX_BYTES}")


if __name__ == "__main__":
    main()
