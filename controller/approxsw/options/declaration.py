"""How an option is declared. The command line and `approxsw.run` are both made from these."""

from dataclasses import dataclass, field, fields
from typing import Any, Self


class Unset(float):
    """A default number that can be told from the same number given by the user."""


def option(default: object, metavar: str | None, help: str, *flags: str) -> Any:
    """Declares a field as an option. `flags` replace the spelling that its name would give."""
    return field(default=default, metadata={"metavar": metavar, "help": help, "flags": flags})


@dataclass(frozen=True)
class OptionGroup:
    """Options that belong together. A group's docstring is its heading in `--help`."""

    def __post_init__(self) -> None:
        """Tidies and checks the values. Each group calls the next one's first."""

    @classmethod
    def within(cls, options: "OptionGroup") -> Self:
        """Returns this group alone, out of a set of options that includes it."""
        return cls(**{each.name: getattr(options, each.name) for each in fields(cls)})

    def _tidy(self, **values: object) -> None:
        vars(self).update(values)
