"""Reads the options that follow Hadoop Streaming, given as ours or as its own `-D` settings."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from approxsw.errors import InputError
from approxsw.files import PathName, names_of
from approxsw.job.records.keys import BY_TAB, KeyFormat
from approxsw.job.spec import shipping
from approxsw.job.spec.commands import Command, Function, MapFunction, Mapper
from approxsw.job.spec.streaming import Streaming
from approxsw.options.declaration import OptionGroup, option
from approxsw.wire.constants import MAX_REDUCERS

Pairs = Mapping[str, str] | Iterable[str]
"""Names with their values, or texts such as `NAME=VALUE`."""

MAX_RETRIES = 100
_MAX_FIELDS = 1000

_SEPARATOR = "stream.map.output.field.separator"
_REDUCER_SEPARATOR = "stream.reduce.input.field.separator"
_PARTITION = "mapreduce.partition.keypartitioner.options"
_OLD_PARTITION = "mapred.text.key.partitioner.options"
_ATTEMPTS = ("mapreduce.map.maxattempts", "mapred.map.max.attempts")
_NUMBERS = {
    "stream.num.map.output.key.fields": "key_fields",
    "num.key.fields.for.partition": "partition_fields",
    "mapreduce.job.reduces": "reducers",
    "mapred.reduce.tasks": "reducers",
}
_KNOWN = {_SEPARATOR, _REDUCER_SEPARATOR, *_NUMBERS}
# Ignoring one of these would change a result.
_UNSUPPORTED = re.compile(r"stream\..*|.*comparator.*")


class Stages(NamedTuple):
    """A job's checked commands, with the files and counts that go with them."""

    mapper: Mapper | None
    streaming: Streaming
    reducers: int
    retries: int
    shipped: shipping.ShippedFiles


@dataclass(frozen=True, kw_only=True)
class StreamingOptions(OptionGroup):
    """Hadoop Streaming."""

    # Reports store these as the user gave them, for `complete`, so their names are fixed.
    reducer: str | None = option(
        None, "CMD", "Reads lines sorted by key. NONE is map-only. [default: sum]"
    )
    combiner: str | None = option(None, "CMD", "Shrinks a mapper's sorted lines for the reducer.")
    reducers: int | None = option(None, "N", "Share the keys among N reducers. [default: 1]")
    retries: int | None = option(None, "N", "Run a failed task up to N more times. [default: 0]")
    cmdenv: Pairs = option((), "NAME=VALUE", "Set a variable for the commands.")
    files: PathName | Iterable[PathName] = option(
        (), "PATH[#NAME],...", "Run the commands in a folder with these files."
    )
    separator: str | None = option(None, "TEXT", "Separates a mapper's fields. [default: tab]")
    key_fields: int | None = option(None, "N", "The key is a line's first N fields. [default: 1]")
    partition_fields: int | None = option(None, "N", "Keys alike in N fields share a reducer.")
    define: Pairs = option((), "NAME=VALUE", "A Hadoop setting.", "-D", "--define")

    def __post_init__(self) -> None:
        super().__post_init__()
        cmdenv, define = pairs(self.cmdenv, "--cmdenv"), pairs(self.define, "-D")
        self._tidy(cmdenv=cmdenv, define=define, files=tuple(names_of(self.files)))

    @property
    def _definitions(self) -> dict[str, str]:
        return pairs(self.define, "-D")

    def stages(
        self, mapper: str | MapFunction | None, scratch: Path, *, here: bool = True
    ) -> Stages:
        """Checks the commands, and copies `--files` into `scratch`. Mappers may not run `here`."""
        options = StreamingOptions.within(self)._with_definitions()
        options._check_numbers()
        map_only = options.reducers == 0 or self.reducer == "NONE"
        if map_only and (options.reducers or 0) > 1:
            raise InputError("--reducer NONE has no reducers, so it does not go with --reducers")
        reduces = self.reducer is not None and not map_only

        named = shipping.named_files(names_of(self.files))
        texts = {
            "mapper": mapper if isinstance(mapper, str) else None,
            "combiner": self.combiner if reduces else None,
            "reducer": self.reducer if reduces else None,
        }
        commands = {
            role: _command(text, role, named, check=here or role == "reducer")
            for role, text in texts.items()
            if text is not None
        }
        files = shipping.mentioned_files(commands.values()) | named
        if folder := str(scratch / "files") if named else None:
            shipping.stage(files, Path(folder))

        streaming = Streaming(
            commands.get("reducer"),
            map_only,
            commands.get("combiner"),
            *options._key_formats(map_only=map_only, reduces=reduces),
            variables={re.sub(r"\W", "_", k): v for k, v in self._definitions.items()}
            | pairs(self.cmdenv, "--cmdenv"),
            folder=folder,
        )
        return Stages(
            Function(mapper) if callable(mapper) else commands.get("mapper"),
            streaming,
            options.reducers or 1,
            options.retries or 0,
            shipping.ShippedFiles.of(folder or os.getcwd(), files),
        )

    def _with_definitions(self) -> Self:
        """Fills unset options from Hadoop's `-D` settings."""
        found: dict[str, Any] = {}
        for name, value in self._definitions.items():
            if name in _NUMBERS:
                found[_NUMBERS[name]] = _number(name, value, r"(\d{1,9})", "a whole number")
            elif name in _ATTEMPTS:
                found["retries"] = _number(name, value, r"([1-9]\d{0,8})", "1 or more") - 1
            elif name in (_PARTITION, _OLD_PARTITION):
                found["partition_fields"] = _number(name, value, r"-k1,(\d{1,9})", "as -k1,2")
            elif _UNSUPPORTED.fullmatch(name) and name not in _KNOWN:
                raise InputError(
                    f"-D {name} is not supported, and ignoring it would alter the result"
                )
        return replace(self, **{n: v for n, v in found.items() if getattr(self, n) is None})

    def _check_numbers(self) -> None:
        ranges = (
            ("--reducers", self.reducers, 0, MAX_REDUCERS),
            ("--retries", self.retries, 0, MAX_RETRIES),
            ("--key-fields", self.key_fields, 1, _MAX_FIELDS),
            ("--partition-fields", self.partition_fields, 1, self.key_fields or 1),
        )
        for name, value, least, most in ranges:
            if value is not None and not least <= value <= most:
                hint = ", the number of --key-fields" if name == "--partition-fields" else ""
                raise InputError(f"{name} must be from {least} to {most}{hint}")

    def _key_formats(
        self, *, map_only: bool, reduces: bool
    ) -> tuple[KeyFormat, KeyFormat, KeyFormat]:
        """Returns the key formats for sorting, for partitioning, and for the mapper's lines."""
        text = self._definitions.get(_SEPARATOR, "\t") if self.separator is None else self.separator
        separator = os.fsencode(text.replace("\\t", "\t"))
        if not separator or b"\n" in separator:
            raise InputError("--separator must be at least one character, and no newline")
        keys = KeyFormat(separator, self.key_fields or 1)
        partition = replace(keys, fields=self.partition_fields or keys.fields)
        if map_only:
            return BY_TAB, BY_TAB, BY_TAB
        if not reduces:
            if separator == b"\t" and keys.fields > 1:
                raise InputError("a key that is summed cannot hold a tab. Give a --reducer")
            return BY_TAB, BY_TAB, keys

        # Hadoop hands a reducer its keys with a tab after them, unless it is told otherwise.
        handed = self._definitions.get(_REDUCER_SEPARATOR, "\t" if self.separator is None else text)
        if handed not in (text, "\t", "\\t"):
            raise InputError(f"-D {_REDUCER_SEPARATOR} must be a tab, or the mapper's separator")
        if handed == text or separator == b"\t":
            return keys, partition, BY_TAB
        return BY_TAB, BY_TAB if partition == keys else partition, keys


def pairs(given: Pairs, flag: str) -> dict[str, str]:
    """Returns `NAME=VALUE` texts, or a mapping, as a checked dict. Errors name `flag`."""
    texts = [given] if isinstance(given, str) else given
    if isinstance(texts, Mapping):
        texts = [f"{name}={value}" for name, value in texts.items()]
    found = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not (name and equals) or "\0" in text:
            raise InputError(f"{flag} {text} is not NAME=VALUE")
        found[name] = value
    return found


def _command(text: str, role: str, files: Mapping[str, str], *, check: bool) -> Command:
    command = Command.split(text, role)
    program, *arguments = command.arguments
    if (name := os.path.normpath(program)) in files:  # Hadoop finds these without a path.
        return replace(command, arguments=(os.path.join(os.curdir, name), *arguments))
    return command.checked() if check else command


def _number(name: str, value: str, pattern: str, expected: str) -> int:
    if (match := re.fullmatch(pattern, value.strip())) is None:
        raise InputError(f"-D {name}={value} is not supported. Give it {expected}")
    return int(match[1])
