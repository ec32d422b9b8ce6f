"""Experiments on the shedding planners."""
