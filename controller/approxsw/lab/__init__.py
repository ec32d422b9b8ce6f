"""The demo, the experiments and the simulator."""
