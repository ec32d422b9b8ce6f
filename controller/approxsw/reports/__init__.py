"""A job's report: its format, its reader and its web page."""
