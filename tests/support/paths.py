"""Where the checkout is, and the native sources that tests compile."""

from pathlib import Path

SUPPORT = Path(__file__).parent
ROOT = SUPPORT.parents[1]
