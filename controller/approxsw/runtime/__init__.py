"""Puts a switch, a controller and an engine together."""
