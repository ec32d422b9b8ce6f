"""p4c's output, and the names in it."""
