"""The worker, which runs a mapper and sends its output."""
