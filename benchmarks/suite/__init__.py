"""The benchmark programs. Weights are random, and are passed as arguments."""

from suite import arrays, language, learning, loops, media, networks, science
from suite.registry import WORKLOADS

__all__ = ["WORKLOADS", "arrays", "language", "learning", "loops", "media", "networks", "science"]
