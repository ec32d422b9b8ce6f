"""The switch's and the controller's own processes."""
