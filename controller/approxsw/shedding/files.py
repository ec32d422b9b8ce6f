"""Reads model files. docs/shedding-plans.md describes them."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from approxsw.documents import MAX_FILE_BYTES, DocumentError, parse, without_repeats
from approxsw.errors import InputError
from approxsw.shedding.model import Branch, Model, ModelError, Operator, Stream

VERSION = 1


def load_model(file: str | Path) -> Model:
    """Reads a model file, or raises an `InputError` that names the place of the fault."""
    try:
        with open(file, "rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the model {file}: {error.strerror}") from None
    try:
        return parse(content, _ModelSpec, VERSION).build()
    except (DocumentError, ModelError) as error:
        raise InputError(f"{file}, {error}") from None


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("this should be a number")
    return value


_Number = Annotated[float, BeforeValidator(_no_boolean)]


class _Spec(BaseModel):
    """A part of the file, checked for shape. `Model` checks values, for files and programs."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, value: object) -> object:
        if isinstance(value, dict):
            return without_repeats((key.lower(), item) for key, item in value.items())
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

    def build(self) -> Model:
        capacities = {name: node.capacity for name, node in self.nodes.items()}
        return Model(capacities, [spec.stream() for spec in self.streams])
