"""The paper's accuracy experiment, with our methods beside its three."""
