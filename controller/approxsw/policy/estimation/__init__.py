"""Estimates what proxied tasks would have added to each sum. docs/accuracy.md has the method."""
