"""Finds the entry of a Feasible Input Table that is worth most at given rates."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from approxsw.shedding.network import Floats

_SMALLEST_LEAF = 256
_SEARCHED_SINGLY = 3
_TIE = 1 + 1e-9


class PointQuadtree:
    """An index of a table's frontier, for finding the entry that is worth most.

    An entry is worth what the rates fill of it, so it may exceed them and the frontier is enough.
    Only the leaves are kept: NumPy bounds them all in less time than Python takes to descend.
    """

    def __init__(self, entries: Floats, gains: Floats) -> None:
        leaves = list(_leaves(entries, max(_SMALLEST_LEAF, math.isqrt(len(entries)))))
        self._gains = gains
        # Axes come before entries, so that NumPy's inner loops are the long ones.
        self._leaves = [np.ascontiguousarray(leaf.T) for leaf in leaves]
        self._corners = np.array([leaf.max(axis=0) for leaf in leaves]).T.copy()
        self._most = np.array([(leaf @ gains).max() for leaf in leaves])

    def best(self, rates: Sequence[float]) -> list[float]:
        """Returns the entry worth most at these rates, searching the likeliest leaves first."""
        limits = np.array(rates)[:, None]
        bounds = np.minimum(self._gains.dot(np.minimum(self._corners, limits)), self._most)
        entry, worth, searched = self._leaves[0][:, 0], 0.0, 0
        while bounds[number := bounds.argmax()] > worth * _TIE:
            if (searched := searched + 1) <= _SEARCHED_SINGLY:
                bounds[number], leaf = 0, self._leaves[number]
            else:  # Many are nearly tied, and one long pass is faster than many short ones.
                rivals = (bounds > worth * _TIE).nonzero()[0].tolist()
                bounds[:], leaf = 0, np.concatenate([self._leaves[n] for n in rivals], axis=1)
            worths = self._gains.dot(np.minimum(leaf, limits))
            if worths[best := worths.argmax()] > worth:
                entry, worth = leaf[:, best], worths[best]
        flows: list[float] = entry.tolist()
        return flows


def _leaves(entries: Floats, size: int) -> Iterator[Floats]:
    """Divides the entries into the orthants round their most central one, until few are left."""
    if len(entries) <= size:
        yield entries
        return
    spans = np.ptp(entries, axis=0)
    varied = entries[:, spans > 0] / spans[spans > 0]
    pivot = varied[np.abs(varied - np.median(varied, axis=0)).sum(axis=1).argmin()]
    # A pivot on an axis's lower edge goes below it, so that every axis parts some entries.
    upper = np.where(pivot > varied.min(axis=0), varied >= pivot, varied > pivot)
    orthants = upper @ (1 << np.arange(len(pivot)))
    order = orthants.argsort(kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(orthants[order])) + 1):
        yield from _leaves(entries[members], size)
