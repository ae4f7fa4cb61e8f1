"""Random JAX networks under random transformations, judged against float64."""
