# ruff: noqa: F821 (lit provides `config` and `lit_config`)
import os
import sys
from pathlib import Path

import lit.formats

here = Path(__file__).parent
build = Path(lit_config.params.get("build", here.parents[1] / "build"))
llvm_tools = lit_config.params.get("llvm_tools", "/usr/lib/llvm-22/bin")

config.name = "Tenon"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.test_source_root = str(here)
config.test_exec_root = str(build / "lit")
config.environment["PATH"] = os.pathsep.join([str(build / "bin"), llvm_tools, os.environ["PATH"]])
config.environment["TENON_CACHE_SIZE"] = "0"
config.substitutions.append(("%python", sys.executable))
config.substitutions.append(("%fixtures", str(build / "bin" / "fixtures")))
