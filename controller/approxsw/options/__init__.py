"""A job's options. Each is declared once, for both the command line and the Python API."""
