"""Estimates a reducer's sums when tasks were proxied or output was shed."""
