"""Runs tasks on a Dask cluster. docs/clusters.md has the design."""
