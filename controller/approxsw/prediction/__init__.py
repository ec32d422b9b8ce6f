"""Delayed, dynamic and selective (DDS) prediction of long tasks. See docs/prediction.md."""
