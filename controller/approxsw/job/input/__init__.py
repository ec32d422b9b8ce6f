"""Finds input files, reads them, and cuts them into splits."""
