"""The benchmark programs. Weights are random, and are passed as arguments."""

from suite import arrays, loops, networks
from suite.registry import WORKLOADS

__all__ = ["WORKLOADS", "arrays", "loops", "networks"]
