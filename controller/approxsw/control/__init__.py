"""The control loop. A module named after a P4 stage owns that stage's tables and registers."""
