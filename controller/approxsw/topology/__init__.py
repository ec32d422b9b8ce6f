"""Topologies, and the routes through them."""
