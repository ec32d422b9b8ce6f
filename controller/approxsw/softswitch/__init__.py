"""The embedded switch: p4c's output as C, its ports, and a P4Runtime server."""
