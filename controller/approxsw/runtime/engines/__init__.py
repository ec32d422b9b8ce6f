"""Where a job's workers come from: this machine, other machines, or Dask."""
