"""Entities as P4Runtime messages, and back. Both the controller and the embedded switch use it."""

from collections.abc import Sequence
from typing import Any

import grpc
from google.protobuf import text_format
from p4.config.v1 import p4info_pb2
from p4.v1 import p4runtime_pb2
from p4runtime_sh.bytes_utils import to_canonical_bytes
from p4runtime_sh.context import Context, P4Type

from approxsw.errors import RejectedWriteError
from approxsw.pipeline.entities import Entity, Entry, Group, Replica

# The P4Runtime stubs have no types.
Message = Any

INVALID = grpc.StatusCode.INVALID_ARGUMENT


class RefusalError(Exception):
    """A request that a P4Runtime server answers with an error code."""

    def __init__(self, code: grpc.StatusCode, reason: str) -> None:
        super().__init__(reason)
        self.code = code


class Codec:
    """Encodes and decodes entities, with the names and ids in one program's P4Info."""

    def __init__(self, p4info_text: str) -> None:
        self.p4info = text_format.Parse(p4info_text, p4info_pb2.P4Info(), allow_unknown_field=True)
        self._context = Context()
        self._context.set_p4info(self.p4info)

    def named(self, kind: str, name: str) -> Message:
        found = self._context.get_obj(P4Type[kind], name)
        if found is None:
            raise RejectedWriteError(
                f"the P4 program has no {kind} named {name}, which ApproxSW needs"
            )
        return found

    def numbered(self, kind: str, id_: int) -> Message:
        for _, candidate in self._context.get_objs(P4Type[kind]):
            if candidate.preamble.id == id_:
                return candidate
        raise RefusalError(INVALID, f"there is no {kind} with id {id_}")

    def encode(self, entity: Entity) -> Message:
        message = p4runtime_pb2.Entity()
        if isinstance(entity, Group):
            group = message.packet_replication_engine_entry.multicast_group_entry
            group.multicast_group_id = entity.id
            for port, instance in sorted(entity.replicas):
                group.replicas.add(egress_port=port, instance=instance)
            return message

        table = self.named("table", entity.table)
        _check_shape(table, table.match_fields, entity.key)
        entry = message.table_entry
        entry.table_id = table.preamble.id
        for field, value in zip(table.match_fields, entity.key, strict=True):
            entry.match.add(field_id=field.id).exact.value = _to_bytes(value)
        if entity.action:
            action = self.named("action", entity.action)
            _check_shape(action, action.params, entity.arguments)
            entry.action.action.action_id = action.preamble.id
            for parameter, value in zip(action.params, entity.arguments, strict=True):
                entry.action.action.params.add(param_id=parameter.id, value=_to_bytes(value))
        return message

    def decode(self, message: Message) -> Entity:
        kind = message.WhichOneof("entity")
        if kind == "table_entry":
            return self._decode_entry(message.table_entry)
        if message.packet_replication_engine_entry.HasField("multicast_group_entry"):
            return _decode_group(message.packet_replication_engine_entry.multicast_group_entry)
        raise RefusalError(grpc.StatusCode.UNIMPLEMENTED, f"a {kind} is not supported")

    def _decode_entry(self, entry: Message) -> Entry:
        table = self.numbered("table", entry.table_id)
        if entry.is_default_action:
            raise RefusalError(grpc.StatusCode.PERMISSION_DENIED, "the default action is constant")
        if entry.priority:
            raise RefusalError(INVALID, "an exact match takes no priority")
        key = _values(table.match_fields, [(m.field_id, m.exact.value) for m in entry.match])
        if not entry.HasField("action"):
            return Entry(table.preamble.alias, key)

        call = entry.action.action
        action = self.numbered("action", call.action_id)
        scopes = {reference.id: reference.scope for reference in table.action_refs}
        if call.action_id not in scopes:
            raise RefusalError(INVALID, f"{action.preamble.alias} is not an action of this table")
        if scopes[call.action_id] == p4info_pb2.ActionRef.DEFAULT_ONLY:
            raise RefusalError(grpc.StatusCode.PERMISSION_DENIED, "the action is only a default")
        arguments = _values(action.params, [(p.param_id, p.value) for p in call.params])
        return Entry(table.preamble.alias, key, action.preamble.alias, arguments)


def _check_shape(owner: Message, declared: Sequence[Message], values: Sequence[int]) -> None:
    if len(declared) != len(values):
        raise RejectedWriteError(
            f"{owner.preamble.alias} has {len(declared)} fields in the P4 program, "
            f"and the controller writes {len(values)}"
        )


def _decode_group(group: Message) -> Group:
    replicas = frozenset(Replica(r.egress_port, r.instance) for r in group.replicas)
    if len(replicas) != len(group.replicas):
        raise RefusalError(INVALID, "a replica is listed twice")
    return Group(group.multicast_group_id, replicas)


def _values(declared: Sequence[Message], given: Sequence[tuple[int, bytes]]) -> tuple[int, ...]:
    by_id = dict(given)
    if sorted(id_ for id_, _ in given) != sorted(field.id for field in declared):
        names = ", ".join(field.name for field in declared)
        raise RefusalError(INVALID, f"expected one value for each of: {names}")
    for field in declared:
        if not by_id[field.id] or int.from_bytes(by_id[field.id]) >> field.bitwidth:
            raise RefusalError(INVALID, f"{field.name} takes a value of {field.bitwidth} bits")
    return tuple(int.from_bytes(by_id[field.id]) for field in declared)


def _to_bytes(value: int) -> bytes:
    return bytes(to_canonical_bytes(value.to_bytes(8)))
