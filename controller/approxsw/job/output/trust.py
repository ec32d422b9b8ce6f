"""What an estimate rests on, and the reasons for which it may have no interval."""

import re
from collections.abc import Set
from enum import Enum

from approxsw.job.records.sums import parse

REMEDY = "Use --method backup, or approxsw complete."
_STUCK_REMEDY = "Mend the mapper or those lines, or wait for them with approxsw complete."
_BOUNDS_AND_ARRIVED = re.compile(rb"\t([^\t\n]*)\t([^\t\n]*)\t([^\t\n]*)\n")


class Basis(Enum):
    """Where an estimate comes from. Each value is the assumption that its interval makes."""

    FEW_KEYS = (
        "The estimate and its interval assume that each proxied task is like its peers, or "
        "quieter. One had sent so few different keys that it may have been quiet rather than slow."
    )
    PEERS = "The estimate and its interval assume that each proxied task is like its peers."
    TASKS = (
        "The sample is of whole tasks or of some files, not of all files' lines. The estimate and "
        "its interval assume that the tasks that were left out are like those that ran."
    )
    PARTS = (
        "The estimate is from a random sample of lines. It misses any key, and any rare large "
        "value, that the sample has not met."
    )


class Doubt(Enum):
    """Why the missing output cannot be bounded. The most telling reason comes first."""

    STUCK = "The mapper hung or was very slow on some lines, and no others can stand in for them"
    NO_DONORS = "No task has finished, so nothing stands in for the missing output"
    FEW_PARTS = "Too few parts have finished to be a sample of the rest"
    MISSED = "An unfinished attempt had sent far more of some key than the sample accounts for"
    SILENT = "A proxied task had sent nothing, so nothing shows that it is like its peers"
    UNLIKE = "A proxied task's output and its peers' differ too much for theirs to stand in"
    OUTGROWN = "A proxied task had already sent more than its peers led us to expect in all"


def assumption_of(bases: Set[Basis]) -> str | None:
    """Returns the strongest assumption that any of the estimates makes."""
    return next((basis.value for basis in Basis if basis in bases), None)


def warning_for(doubts: Set[Doubt]) -> str:
    """Returns the warning for a result that has no upper bound."""
    reason = next(doubt.value for doubt in Doubt if doubt in doubts)
    remedy = _STUCK_REMEDY if Doubt.STUCK in doubts else REMEDY
    return f"{reason}. The true sums may be far larger. {remedy}"


def settle_bounds(lines: bytes, *, bounded: bool, signed: bool, may_be_all: bool) -> bytes:
    """Turns reducers' lines, which end in low, high and what has arrived, into the output's.

    No reducer can do this, since another may hold the keys that show a task to be unusual.
    With `may_be_all`, each interval reaches to what has arrived.
    """
    if not bounded:
        unbounded = rb"\t-Infinity\tInfinity\n" if signed else rb"\t\3\tInfinity\n"
        return _BOUNDS_AND_ARRIVED.sub(unbounded, lines)
    if may_be_all:
        return _BOUNDS_AND_ARRIVED.sub(_widest, lines)
    return _BOUNDS_AND_ARRIVED.sub(rb"\t\1\t\2\n", lines)


def _widest(numbers: re.Match[bytes]) -> bytes:
    low, _, high = sorted(numbers.groups(), key=parse)
    return b"\t%s\t%s\n" % (low, high)
