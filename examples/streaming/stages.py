"""What the Python jobs share. With `--files`, name it beside the job's own script."""

import sys
from itertools import groupby
from operator import itemgetter


def run(map_line, reduce_group):
    """Each function yields rows, which are printed with tabs between their fields."""
    lines = (line.rstrip("\n") for line in sys.stdin)
    if sys.argv[1] == "map":
        rows = (row for line in lines for row in map_line(line))
    else:
        groups = groupby((line.split("\t") for line in lines), itemgetter(0))
        rows = (row for key, group in groups for row in reduce_group(key, (f[1:] for f in group)))
    for row in rows:
        print(*row, sep="\t")
