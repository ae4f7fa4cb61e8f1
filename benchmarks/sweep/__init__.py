"""Ordinary JAX expressions at sizes drawn from a seed. run_sweep.py times them."""
