"""Packet formats."""
