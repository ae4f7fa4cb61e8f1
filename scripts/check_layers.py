"""Check every include against the order of the compiler's folders in compiler/layers.toml."""

import argparse
import posixpath
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

RULES = "compiler/layers.toml"
INCLUDE = re.compile(r'\s*#?\s*include\s*["<]([^">]+)[">]')
SUFFIXES = {".c", ".cc", ".cpp", ".h", ".in", ".td"}


def is_within(path: str, folders: list[str]) -> bool:
    return any(path == folder or path.startswith(folder + "/") for folder in folders)


class Layers:
    """Paths are relative to the repository's root, and layers to compiler/."""

    def __init__(self, root: Path) -> None:
        rules = tomllib.loads((root / RULES).read_text())
        self.root = root
        self.order: list[str] = rules["order"]
        self.apart: list[str] = rules["apart"]
        self.never: dict[str, list[str]] = rules["never"]
        self.public: dict[str, str] = rules["public"]
        self.outside: dict[str, list[str]] = rules["outside"]
        self.exceptions = {
            (entry["file"], header) for entry in rules["exception"] for header in entry["includes"]
        }

    def list_sources(self) -> list[str]:
        tops = {"compiler", "include", *(name.split("/")[0] for name in self.outside)}
        files = (file for top in tops for file in (self.root / top).rglob("*"))
        return sorted(str(file.relative_to(self.root)) for file in files if file.suffix in SUFFIXES)

    def resolve(self, path: str, header: str) -> str | None:
        """The path that `header` has, or would have if it were not generated. None if not ours."""
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(path), header))
        if (self.root / beside).is_file():
            return beside
        for base in ("compiler", "include", "."):
            if (self.root / base / header.split("/")[0]).exists():
                return posixpath.normpath(posixpath.join(base, header))
        return None

    def find_layer(self, path: str) -> str | None:
        """None for a file that is no part of the compiler, or a public header with no owner."""
        if path.startswith("compiler/"):
            return posixpath.dirname(path.removeprefix("compiler/")) or "."
        name = path.removeprefix("include/tenon/").split(".")[0]
        owners = (layer for stem, layer in self.public.items() if is_within(name, [stem]))
        return next(owners, None) if path.startswith("include/") else None

    def judge_inside(self, layer: str, header: str, target: str | None) -> str | None:
        other = self.find_layer(target) if target else None
        for wing, banned in self.never.items():
            if is_within(layer, [wing]) and is_within(other or header, banned):
                return f"{wing} includes nothing of {' or '.join(banned)}"
        if other is None or other not in self.order:
            return None
        if self.order.index(other) > self.order.index(layer):
            return f"{other} comes after {layer}"
        mine, theirs = layer.split("/")[:2], other.split("/")[:2]
        if mine[0] == theirs[0] and mine[0] in self.apart and len(theirs) > 1 and mine != theirs:
            return f"the folders of {mine[0]} do not include each other"
        return None

    def judge_outside(self, path: str, target: str | None) -> str | None:
        if target is None or not target.startswith("compiler/"):
            return None
        allowed = [
            wing
            for name, wings in self.outside.items()
            if is_within(path, [name])
            for wing in wings
        ]
        if is_within(target.removeprefix("compiler/"), allowed):
            return None
        return f"it may include only {', '.join(['include/tenon', *allowed])}"

    def find_faults(self) -> Iterator[str]:
        unused = set(self.exceptions)
        seen = set()
        for path in self.list_sources():
            layer = self.find_layer(path)
            seen.add(layer)
            if path.startswith(("compiler/", "include/")) and layer not in self.order:
                yield f"{path}: {RULES} does not list its {'folder' if layer else 'owner'}"
                continue
            for number, line in enumerate((self.root / path).read_text().splitlines(), 1):
                if not (match := INCLUDE.match(line)):
                    continue
                header = match[1]
                target = self.resolve(path, header)
                if layer:
                    reason = self.judge_inside(layer, header, target)
                else:
                    reason = self.judge_outside(path, target)
                if reason and (path, header) in self.exceptions:
                    unused.discard((path, header))
                elif reason:
                    yield f"{path}:{number}: cannot include {header}: {reason}"
        for path, header in sorted(unused):
            yield f"{RULES}: {path} needs no exception for {header}"
        for layer in self.order:
            if layer not in seen:
                yield f"{RULES}: the folder {layer} has no sources"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, nargs="?", default=Path(__file__).parents[1])
    faults = list(Layers(parser.parse_args().root).find_faults())
    for fault in faults:
        print(fault, file=sys.stderr)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
