"""Like the flow's: reads come back signed, and a failed one is 0xdeadbeef."""

import ctypes
import os
import sys

from board_link import ask

sys.stdout.write("loading libsume..\n")


def reg_read(name, index):
    failed = os.environ.get("STANDIN_FAULT") == "deadbeef"
    return ctypes.c_int32(0xDEADBEEF if failed else ask("register", name, index)).value
