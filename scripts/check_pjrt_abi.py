"""Compare the structs, enums and table of pjrt/Abi with XLA's own headers.

Only TensorFlow's wheel has those. It is downloaded once (274 MB), and just the headers are kept.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
WHEEL = "tensorflow-cpu==2.21.0"
WHEEL_HASH = "2b847d217b02ee7731ed91431daf3250daa0196c3c94614d23be27232e6e5b6c"
HEADERS = (
    "xla/pjrt/c/pjrt_c_api.h",
    "xla/pjrt/c/pjrt_c_api_ffi_extension.h",
    "xla/pjrt/c/pjrt_c_api_profiler_extension.h",
    "xla/backends/profiler/plugin/profiler_c_api.h",
)
CLANG = "clang++-22", "-std=c++20", "-fsyntax-only", "-w", "-ferror-limit=0", f"-I{ROOT}", "-xc++"
OURS = "".join(
    [
        "#include <cstddef>\n#include <cstdint>\nnamespace ours {\n",
        *(f'#include "pjrt/Abi/{file.name}"\n' for file in sorted(ROOT.glob("pjrt/Abi/*.h"))),
        "}\nconstexpr int kMajor = ours::PJRT_API_MAJOR, kMinor = ours::PJRT_API_MINOR;\n",
    ]
)
# Headers of a later version may have longer structs, which they must start alike.
RULES = """
#include <type_traits>
static_assert(kMajor == PJRT_API_MAJOR && kMinor <= PJRT_API_MINOR);
constexpr bool fits(size_t ours, size_t theirs) {
  return kMinor == PJRT_API_MINOR ? ours == theirs : ours <= theirs;
}
template <typename A, typename B>
constexpr bool isAlike() {
  if constexpr (std::is_pointer_v<A> && std::is_pointer_v<B>)
    return std::is_same_v<A, void *> ||
           isAlike<std::remove_pointer_t<A>, std::remove_pointer_t<B>>();
  else if constexpr (std::is_enum_v<A> && std::is_enum_v<B>)
    return sizeof(A) == sizeof(B);
  else
    return std::is_same_v<A, B> || (std::is_class_v<A> && std::is_class_v<B>) ||
           (std::is_function_v<A> && std::is_function_v<B>);
}
"""

Node = dict[str, Any]


def fetch_headers() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tenon-pjrt"
    headers = cache / WHEEL_HASH
    if headers.exists():
        return headers
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as name:
        folder = Path(name)
        (folder / "wheel.txt").write_text(f"{WHEEL} --hash=sha256:{WHEEL_HASH}\n")
        pip = sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"
        wanted = "--no-deps", "--python-version=3.11", "--platform=manylinux_2_27_x86_64"
        subprocess.run([*pip, *wanted, "-r", "wheel.txt"], cwd=folder, check=True)
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            wheel.extractall(folder, [f"tensorflow/include/{header}" for header in HEADERS])
        (folder / "tensorflow/include").rename(headers)
    return headers


def read_declarations() -> list[Node]:
    dump = "-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=ours"
    tree = subprocess.check_output([*CLANG, *dump, "-"], input=OURS, text=True)
    nodes: list[Node] = json.loads(tree)["inner"]
    return [node for node in nodes if node.get("name", "").startswith(("PJRT_", "PLUGIN_"))]


def list_members(node: Node, *kinds: str) -> list[str]:
    return [each["name"] for each in node["inner"] if each["kind"] in kinds and "name" in each]


def list_struct_claims(struct: Node) -> Iterator[str]:
    name = struct["name"]
    fields = list_members(struct, "FieldDecl", "IndirectFieldDecl")
    if "bases" in struct:
        fields += ["struct_size", "extension_start"]
        yield f"fits(ours::getStructSize<ours::{name}>(), {name}_STRUCT_SIZE)"
    yield f"fits(sizeof(ours::{name}), sizeof({name}))"
    for field in fields:
        yield f"offsetof(ours::{name}, {field}) == offsetof({name}, {field})"
        yield f"isAlike<decltype(ours::{name}::{field}), decltype({name}::{field})>()"


def list_claims() -> Iterator[str]:
    for node in read_declarations():
        if node["kind"] == "EnumDecl":
            for value in list_members(node, "EnumConstantDecl"):
                yield f"int(ours::{value}) == int({value})"
        elif node.get("completeDefinition"):
            yield from list_struct_claims(node)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--headers", type=Path, help="a folder with xla/pjrt/c, of any version")
    headers = parser.parse_args().headers or fetch_headers()
    claims = [f"static_assert({claim});\n" for claim in list_claims()]
    theirs = [f"#include <{header}>\n" for header in HEADERS]
    source = "".join([OURS, *theirs, RULES, *claims])
    if status := subprocess.run([*CLANG, f"-I{headers}", "-"], input=source, text=True).returncode:
        return status
    print(f"pjrt/Abi agrees with XLA's headers on {len(claims)} sizes, offsets, types and values")
    return 0


if __name__ == "__main__":
    sys.exit(main())
