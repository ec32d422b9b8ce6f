"""Runs users' commands and functions behind pipes."""
