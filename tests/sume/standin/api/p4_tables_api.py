"""Like the flow's: statuses are printed, the C library chatters, and bad input ends the process."""

import os
import sys

from board_link import ask

FAULT = os.environ.get("STANDIN_FAULT")


def numbers(values):
    if any(type(value) not in (int, str) for value in values):
        sys.stderr.write("ERROR: a value is neither int nor str\n")
        sys.exit(1)
    return [int(value, 0) if type(value) is str else value for value in values]


def run(*request):
    os.write(1, b"CAM_Init_ValidateContext() - done\n")
    if FAULT == "ioctl":
        os.write(2, b"python2: ioctl: Operation not supported\n")
        os._exit(1)
    if FAULT == "other program" and request[0] == "add":
        sys.stderr.write("ERROR: " + request[3] + " is not a recognized action\n")
        sys.exit(1)
    refused = FAULT == "full" and request[0] == "add"
    answer = None if refused else ask(*request)
    sys.stdout.write("Miscellaneous device access error\n" if refused else "success\n")
    return answer


def table_cam_add_entry(table, keys, action, data):
    run("add", table, numbers(keys), action, numbers(data))


def table_cam_delete_entry(table, keys):
    run("delete", table, numbers(keys))


def table_cam_read_entry(table, keys):
    return str(run("holds", table, numbers(keys))), "0"
