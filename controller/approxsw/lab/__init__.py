"""Experiments, simulations and benchmarks."""
