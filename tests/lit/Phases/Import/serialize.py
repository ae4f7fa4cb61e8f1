"""serialize.py TEXT PREFIX VERSION... writes jaxlib's portable artifacts as PREFIX.VERSION."""

import sys
from pathlib import Path

from jaxlib.mlir.dialects import stablehlo

source, prefix, *versions = sys.argv[1:]
for version in versions:
    artifact = stablehlo.serialize_portable_artifact_str(Path(source).read_text(), version)
    Path(f"{prefix}.{version}").write_bytes(artifact)
