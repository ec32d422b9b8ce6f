"""The master's process, which joins its state machine to sockets, workers and the clock."""
