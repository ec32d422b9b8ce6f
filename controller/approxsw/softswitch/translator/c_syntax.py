"""Writes the smallest pieces of C: types, masks, names and blocks."""

import re
from collections.abc import Iterable, Iterator


def c_type(width: int) -> str:
    """Returns the smallest unsigned C type that holds `width` bits."""
    return f"uint{next(size for size in (8, 16, 32, 64) if width <= size)}_t"


def mask(width: int) -> str:
    """Returns a C literal with the low `width` bits set."""
    return f"UINT64_C({(1 << width) - 1:#x})"


def identifier(name: str) -> str:
    """Returns a P4 name as a C identifier."""
    return re.sub(r"\W", "_", name, flags=re.ASCII)


def block(opening: str, body: Iterable[str], closing: str = "}") -> Iterator[str]:
    """Yields a C block, with its body indented."""
    yield f"{opening} {{"
    yield from (f"    {line}" for line in body)
    yield closing
