"""The command line: argument parsing and display only."""

import time

# The clock is read before the slow imports, since a user's time limit includes them.
BEGAN_AT = time.monotonic()
