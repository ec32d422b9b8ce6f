"""Keeps a switch's entries and groups equal to what their owners declare."""

from collections.abc import Hashable, Iterable, Iterator

from approxsw.control.driver import Driver
from approxsw.pipeline.entities import Entity, Group, Update, Verb


class Tables:
    """Writes the difference from each owner's last declaration, so that nothing is left behind."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._owned: dict[Hashable, dict[Hashable, Entity]] = {}

    def adopt(self, owner: Hashable, entities: Iterable[Entity]) -> None:
        """Takes over entities that are on the switch already."""
        self._owned.setdefault(owner, {}).update((entity.identity, entity) for entity in entities)

    def declare(self, owner: Hashable, entities: Iterable[Entity]) -> None:
        """Sets an owner's entities. Put first what others refer to: deletions go in reverse."""
        old = self._owned.pop(owner, {})
        new: dict[Hashable, Entity] = {entity.identity: entity for entity in entities}
        if new:
            self._owned[owner] = new

        updates: list[Update] = []
        for identity, entity in new.items():
            if identity not in old:
                updates += _insertion(entity)
            elif old[identity] != entity:
                updates.append(Update(Verb.MODIFY, entity))
        updates += (Update(Verb.DELETE, old[key]) for key in reversed(old) if key not in new)
        if updates:
            self._driver.write(updates)


def _insertion(entity: Entity) -> Iterator[Update]:
    # After another client's pipeline push, BMv2 may still hold this group's replicas unseen, and
    # would add ours to them. Deleting the group once clears them.
    if isinstance(entity, Group):
        yield Update(Verb.INSERT, Group(entity.id))
        yield Update(Verb.DELETE, Group(entity.id))
    yield Update(Verb.INSERT, entity)
