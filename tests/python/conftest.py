import os
from pathlib import Path

import tenon

# The tools of the build that `tenon` comes from.
os.environ["PATH"] = f"{Path(tenon.__file__).parents[2] / 'bin'}{os.pathsep}{os.environ['PATH']}"
os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ.setdefault("TENON_VERIFY_EACH", "1")
