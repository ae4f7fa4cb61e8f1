"""Write the version script by which libTenon exports only what some headers declare.

It reads the classes and functions that begin in a line's first column, which is where clang-format
and mlir-tblgen put what a namespace declares.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

OPENING = re.compile(r"namespace ([\w:]+) \{$")
CLASS = re.compile(r"(?:class|struct) (\w+)[^;]*$")
FUNCTION = re.compile(r"(?!using |typedef |[#/ }])(?:[^(=]*[ *&>])?(\w+|operator\W+?)\(")
# MLIR compares these by address, so all libraries must share one copy.
SHARED_STATICS = "*mlir::SideEffects::*::instance"


def find_names(header: Path) -> Iterator[tuple[str, bool]]:
    """Each qualified name in the namespace `tenon`, and whether it is a class."""
    scopes: list[str] = []
    for line in header.read_text().splitlines():
        if opening := OPENING.match(line):
            # mlir-tblgen does not mark the end of every namespace of LLVM's.
            scopes = [opening[1]] if opening[1].startswith("tenon") else [*scopes, opening[1]]
        elif line.startswith("} // namespace"):
            scopes.pop()
        elif scopes and scopes[0].startswith("tenon"):
            if found := CLASS.match(line) or FUNCTION.match(line):
                yield "::".join([*scopes, found[1]]), found.re is CLASS


def get_patterns(name: str, is_class: bool) -> list[str]:
    """A pattern cannot hold a space or a bracket, so `?` stands for them."""
    if not is_class:
        return [re.sub(r"[^\w:]", "?", name) + "[!A-Za-z0-9_]*"]
    return [f"{name}::*", f"*?for?{name}", f"mlir::detail::TypeIDResolver?{name}??void?::id"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("headers", type=Path, nargs="+", help="files, or folders of them")
    arguments = parser.parse_args()
    headers = [
        file
        for path in arguments.headers
        for file in ([*path.rglob("*.h"), *path.rglob("*.h.inc")] if path.is_dir() else [path])
    ]
    names = sorted({name for header in headers for name in find_names(header)})
    patterns = [SHARED_STATICS, *(pattern for name in names for pattern in get_patterns(*name))]
    lines = "".join(f"    {pattern};\n" for pattern in patterns)
    arguments.output.write_text(f'{{\n  global: extern "C++" {{\n{lines}  }};\n  local: *;\n}};\n')


if __name__ == "__main__":
    main()
