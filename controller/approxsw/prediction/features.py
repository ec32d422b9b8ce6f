"""What a model is told of a task. A tree cannot divide, so the useful quotients are given too."""

from dataclasses import asdict, fields

from approxsw.wire.glimpse import Glimpse

STATIC = ("size", "files")
_QUOTIENTS = ("relative_rate", "bytes_a_rate", "records_a_key", "seconds_by_input")
ALL = (*STATIC, *(field.name for field in fields(Glimpse)), *_QUOTIENTS)

Features = dict[str, float]


def features(size: int, files: int, glimpse: Glimpse | None) -> Features:
    static: Features = {"size": size, "files": files}
    if glimpse is None:
        return static
    rate = glimpse.records / max(glimpse.seconds, 0.001)
    quotients = (
        rate / glimpse.peer_rate if glimpse.peer_rate else 1.0,
        size / max(glimpse.rate, 1.0),
        glimpse.records / max(glimpse.keys, 1),
        glimpse.seconds / glimpse.consumed if glimpse.consumed else 0.0,
    )
    return static | asdict(glimpse) | dict(zip(_QUOTIENTS, quotients, strict=True))
