"""Run clang-tidy on each C and C++ file whose contents have not passed it on this machine.

A header is checked as part of a source that includes it. A file that passes leaves an empty file,
named by a hash of its path, its contents, the checks and clang-tidy's version.
"""

import argparse
import hashlib
import importlib.util
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-22"
# These include a header that Clang does not have: GCC's omp.h, or one written for a model.
UNCHECKED = {
    "benchmarks/limits.c",
    "benchmarks/overhead.c",
    "examples/cmake/main.c",
    "examples/pytorch/classify.c",
    "examples/pytorch/generate.c",
}


def read_output(*command: str) -> str:
    return subprocess.check_output(command, text=True)


class Record:
    """The files that have passed."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.checks = (
            read_output(TIDY, "--version").splitlines()[0] + Path(".clang-tidy").read_text()
        )

    def locate(self, file: str) -> Path:
        contents = f"{self.checks}\0{file}\0".encode() + Path(file).read_bytes()
        return self.folder / hashlib.sha256(contents).hexdigest()


def find_includes(sources: list[str]) -> dict[str, set[str]]:
    """The headers that each source reads: by the build's record, or else those of its name."""
    includes = {source: {str(Path(source).with_suffix(".h"))} for source in sources}
    root = f"{Path.cwd()}/"
    for entry in read_output("ninja", "-C", "build", "-t", "deps").split("\n\n"):
        paths = (line.strip() for line in entry.splitlines()[1:])
        files = {os.path.normpath(p.removeprefix(root)) for p in paths if p.startswith(root)}
        for source in files & includes.keys():
            includes[source] |= files
    return includes


def choose_sources(new: set[str], includes: dict[str, set[str]]) -> list[str]:
    """The new sources, and for each new header that they do not read, one source that does."""
    chosen = sorted(new & includes.keys())
    for header in sorted(new - includes.keys()):
        if not any(header in includes[source] for source in chosen):
            chosen += [source for source in includes if header in includes[source]][:1]
    return chosen


def get_flags(source: str, built: set[str]) -> list[str]:
    """Tests and examples compile some sources themselves, against LLVM's and XLA's headers."""
    if source in built:
        return ["-p", "build"]
    jaxlib = importlib.util.find_spec("jaxlib")
    assert jaxlib and jaxlib.origin
    llvm = read_output("llvm-config-22", "--includedir").strip()
    systems = ["build/include", llvm, f"{Path(jaxlib.origin).parent}/include"]
    standard = "-std=gnu17" if source.endswith(".c") else "-std=c++20"
    return ["--", standard, "-Iinclude", *(f"-isystem{folder}" for folder in systems)]


def main() -> None:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", type=Path, default=cache / "tenon-tidy")
    record = Record(parser.parse_args().record)

    files = set(read_output("git", "ls-files", "*.c", "*.cc", "*.cpp", "*.h").splitlines())
    marks = {file: record.locate(file) for file in files - UNCHECKED}
    new = {file for file, mark in marks.items() if not mark.exists()}
    includes = find_includes(sorted(file for file in marks if not file.endswith(".h")))
    commands = json.loads(Path("build/compile_commands.json").read_text())
    built = {os.path.relpath(command["file"]) for command in commands}

    def check(source: str) -> bool:
        command = [TIDY, "--quiet", source, *get_flags(source, built)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            print(done.stdout, done.stderr, sep="", end="", flush=True)
            return False
        for file in new & {source, *includes[source]}:
            marks[file].touch()
        return True

    sources = choose_sources(new, includes)
    print(f"{TIDY} on {len(sources)} of {len(includes)} sources", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit(not all(list(pool.map(check, sources))))


if __name__ == "__main__":
    main()
