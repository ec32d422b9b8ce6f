"""Loads the compiled core, and declares its functions. See `native/core.h`."""

import ctypes
import importlib.util
from ctypes import (
    POINTER,
    c_bool,
    c_char_p,
    c_int,
    c_size_t,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)
from functools import cache
from typing import Any

from approxsw.errors import SwitchError


class PortStruct(ctypes.Structure):
    _fields_ = (
        ("number", c_int),
        ("socket", c_int),
        ("loopback_ip", c_uint32),
        ("capture_in", c_int),
        ("capture_out", c_int),
        ("is_gateway", c_bool),
        ("token", c_uint64),
    )


_Words = POINTER(c_uint64)
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "core_config_sha256": (c_char_p,),
    "core_new": (c_void_p,),
    "core_free": (None, c_void_p),
    "core_reset": (c_bool, c_void_p),
    "core_put_entry": (c_bool, c_void_p, c_int, _Words, c_uint64, _Words, c_size_t),
    "core_remove_entry": (None, c_void_p, c_int, _Words),
    "core_put_group": (c_bool, c_void_p, c_uint16, POINTER(c_uint16), c_size_t),
    "core_read_counter": (None, c_void_p, c_int, c_size_t, _Words),
    "core_process_batch": (c_size_t, c_void_p, c_char_p, c_size_t, c_uint64, c_void_p, c_size_t),
    "core_serve": (c_int, c_void_p, c_int, POINTER(PortStruct), c_size_t),
}


@cache
def load(target: str) -> ctypes.CDLL:
    spec = importlib.util.find_spec(f"approxsw.softswitch._{target}")
    if spec is None:
        raise SwitchError("the embedded switch has not been built: install the package with pip")
    library = ctypes.CDLL(spec.origin)
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype = result
        function.argtypes = arguments
    return library
