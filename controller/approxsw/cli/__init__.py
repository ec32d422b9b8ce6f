"""The command line: argument parsing and display only."""

import time

# Before the slow imports, which a user's time limit includes.
BEGAN_AT = time.monotonic()
