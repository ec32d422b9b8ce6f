"""Fixed-layout payloads, declared as dataclasses."""

import struct
from dataclasses import dataclass, fields
from typing import ClassVar, Self

from approxsw.wire.packet import MalformedPacketError


@dataclass(frozen=True)
class Payload:
    """A subclass lists its fields in the order of its `LAYOUT`."""

    LAYOUT: ClassVar[struct.Struct]

    def pack(self) -> bytes:
        return self.LAYOUT.pack(*(getattr(self, field.name) for field in fields(self)))

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        """Ignores bytes past the layout, so that a later version can append fields."""
        try:
            return cls(*cls.LAYOUT.unpack_from(data))
        except (struct.error, ValueError) as error:
            raise MalformedPacketError(f"bad {cls.__name__}: {error}") from None
