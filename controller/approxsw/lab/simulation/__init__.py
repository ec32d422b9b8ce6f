"""The real pipeline, controller and hosts under a virtual clock, with faults to order."""
