"""Holds and sorts more Map output than fits in memory. docs/shuffle.md has the design."""
