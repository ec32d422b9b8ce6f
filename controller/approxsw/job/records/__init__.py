"""Map output's records: their keys, and how their values are aggregated."""
