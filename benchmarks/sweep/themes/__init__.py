"""The families, by theme. Importing a theme declares them."""

from sweep.themes import (  # noqa: F401
    convolutions,
    elements,
    fourier,
    indexing,
    linalg,
    loops,
    ordering,
    products,
    reductions,
    sampling,
    shapes,
    trees,
    windows,
)
