"""Reads model files. docs/shedding-plans.md describes them."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from approxsw.errors import InputError
from approxsw.policy.shedding.model import Branch, Model, ModelError, Operator, Stream

VERSION = 1
_MAX_FILE_BYTES = 1 << 20
_PLAINER = {
    "extra_forbidden": "there is no such setting",
    "missing": "this setting is missing",
    "model_type": "this should be an object in braces",
    "recursion_loop": "the splits are nested too deeply",
    "too_short": "this cannot be empty",
}


def load_model(file: str | Path) -> Model:
    try:
        with open(file, "rb") as stream:
            content = stream.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the model {file}: {error.strerror}") from None
    try:
        return _parse(content).build()
    except ModelError as error:
        raise InputError(f"{file}, {error}") from None


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("this should be a number")
    return value


_Number = Annotated[float, BeforeValidator(_no_boolean)]


class _Spec(BaseModel):
    """The shape alone. `Model` checks the values, for files and programs alike."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, value: object) -> object:
        if isinstance(value, dict):
            return _without_repeats((key.lower(), item) for key, item in value.items())
        return value


class _NodeSpec(_Spec):
    capacity: _Number


class _OperatorSpec(_Spec):
    node: str
    cost: _Number
    selectivity: _Number = 1.0


class _BranchSpec(_Spec):
    name: str
    weight: _Number | None = None
    path: list[_OperatorSpec] = []
    split: list["_BranchSpec"] = []

    def branch(self) -> Branch:
        path = [Operator(step.node, step.cost, step.selectivity) for step in self.path]
        return Branch(self.name, path, self.weight, [arm.branch() for arm in self.split])


class _StreamSpec(_BranchSpec):
    weight: _Number = 1.0
    path: list[_OperatorSpec]
    max_rate: _Number
    mean_rate: _Number | None = None

    def stream(self) -> Stream:
        top = self.branch()
        return Stream(self.name, top.path, self.max_rate, self.weight, top.split, self.mean_rate)


class _ModelSpec(_Spec):
    version: int = VERSION
    nodes: dict[str, _NodeSpec]
    streams: Annotated[list[_StreamSpec], Field(min_length=1)]

    @model_validator(mode="before")
    @classmethod
    def _of_our_version(cls, value: object) -> object:
        """Comes first, since a later version's settings would read as mistakes."""
        for key, version in value.items() if isinstance(value, dict) else ():
            if key.lower() == "version" and version not in (VERSION, str(VERSION)):
                raise ModelError(key, f"this release reads version {VERSION}. Upgrade ApproxSW")
        return value

    def build(self) -> Model:
        capacities = {name: node.capacity for name, node in self.nodes.items()}
        return Model(capacities, [spec.stream() for spec in self.streams])


def _parse(content: bytes) -> _ModelSpec:
    if len(content) > _MAX_FILE_BYTES:
        raise ModelError("size", "a model file has at most 1 MiB")
    try:
        document = json.loads(content, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise ModelError(place, f"this is not JSON ({error.msg})") from None
    except (ValueError, RecursionError):
        raise ModelError("content", "this is not JSON in UTF-8") from None
    try:
        return _ModelSpec.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        problem = _PLAINER.get(first["type"], first["msg"]).removeprefix("Value error, ")
        raise ModelError("".join(steps).lstrip(".") or "content", problem) from None


def _without_repeats(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ModelError(key, "this name appears twice in one object")
        members[key] = value
    return members
