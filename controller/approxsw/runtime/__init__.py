"""Runs a job in real time: the Python API, and the processes and networks that it starts."""
