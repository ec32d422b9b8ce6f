"""Turns declared options into Typer's, and lays out `--help`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from inspect import Parameter
from typing import Annotated, Any, TypeVar, get_args, get_origin

from typer import Option, Typer
from typer.core import TyperCommand

from approxsw.options.run import EVERYDAY, RunOptions

_F = TypeVar("_F", bound=Callable[..., Any])
_FIELDS = {field.name: field for field in fields(RunOptions) if field.metadata}


def declared(name: str) -> Any:
    """Returns an option of `approxsw run`, for another command to take too."""
    return _option(name, None)


def run_parameters() -> Iterator[Parameter]:
    """Yields every declared option, with the everyday ones first and the rest under headings."""
    for name in dict.fromkeys([*EVERYDAY, *_FIELDS]):
        group = next(group for group in RunOptions.__mro__ if name in vars(group))
        heading = None if name in EVERYDAY else str(group.__doc__).rstrip(".")
        kind, default = _typed_as(_FIELDS[name].type), _FIELDS[name].default
        # Other defaults, such as a size in bytes, are not what one types. The API fills them in.
        default = (
            kind(default) if kind in (bool, int, float, str) and isinstance(default, kind) else None
        )
        annotation: Any = Annotated[kind | None, _option(name, heading)]
        yield Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _option(name: str, heading: str | None) -> Any:
    usage = dict(_FIELDS[name].metadata)
    flags = usage.pop("flags") or [f"--{name.replace('_', '-')}"]
    return Option(*flags, **usage, rich_help_panel=heading)


def _typed_as(annotation: Any) -> Any:
    """Returns the type that the command line reads a field as. An iterable's flag may repeat."""
    kinds = get_args(annotation) or [annotation]
    if any(get_origin(kind) is Iterable for kind in kinds):
        return list[str]
    return str if str in kinds else next((k for k in (bool, int, float) if k in kinds), str)


class _Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            name, text = parameter.get_help_record(ctx) or ("", "")
            if parameter.param_type_name == "argument":  # Typer adds its Python type to its name.
                heading, name = "Arguments", parameter.metavar or name
            else:
                heading = getattr(parameter, "rich_help_panel", None) or "Options"
            sections.setdefault(heading, []).append((name, text))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


class Commands(Typer):
    """A group of commands whose help has headings, and no Python types."""

    def command(self, *arguments: Any, **keywords: Any) -> Callable[[_F], _F]:
        return super().command(*arguments, cls=_Command, **keywords)
