"""What reducers hand back, and how that is merged into one result."""
