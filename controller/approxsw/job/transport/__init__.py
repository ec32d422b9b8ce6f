"""Carries Map output from workers to reducers over UDP, once and in order."""
