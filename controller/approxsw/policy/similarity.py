"""Similarity worked out on a host, by its definition. The switch's own is tested against it."""

from collections.abc import Iterable, Mapping

from approxsw.wire.constants import KEY_CELL_BITS


def shared_keys(key_hashes: Mapping[int, Iterable[int]]) -> dict[int, dict[int, int]]:
    """Returns S, where S[a][b] counts the key table's cells in which both tasks have a key."""
    cells = {task: cell_bits(hashes) for task, hashes in key_hashes.items()}
    return {a: {b: (cells[a] & cells[b]).bit_count() for b in cells} for a in cells}


def cell_bits(key_hashes: Iterable[int]) -> int:
    """Returns the bitmap of the key table's cells that these hashes fall in."""
    return sum(1 << cell for cell in {key_hash % (1 << KEY_CELL_BITS) for key_hash in key_hashes})
