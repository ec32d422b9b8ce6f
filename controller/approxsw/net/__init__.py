"""Mininet, and the BMv2 launcher."""
