"""A job's report as a web page."""
