"""The reducer, which receives Map output and aggregates it by key."""
