"""Lets a Typer command take whole groups of options, so that each option is declared once."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

import typer
from typer.core import TyperCommand

Command = Callable[..., None]


def command(app: typer.Typer, name: str | None = None) -> Callable[[Command], Command]:
    """Add a function to `app`. A parameter that is a dataclass stands for all of its fields."""

    def add(function: Command) -> Command:
        parts = {key: _expanded(each) for key, each in signature(function).parameters.items()}

        @wraps(function)
        def gather(**given: Any) -> None:
            function(
                **{
                    key: group(**{each.name: given[each.name] for each in fields})
                    if group
                    else given[key]
                    for key, (group, fields) in parts.items()
                }
            )

        flat = [
            each.replace(kind=Parameter.KEYWORD_ONLY)
            for _, fields in parts.values()
            for each in fields
        ]
        gather.__signature__ = Signature(flat)  # type: ignore[attr-defined]
        gather.__annotations__ = {each.name: each.annotation for each in flat}
        app.command(name, cls=_Sectioned, no_args_is_help=True)(gather)
        return function

    return add


def _expanded(parameter: Parameter) -> tuple[type | None, list[Parameter]]:
    group = parameter.annotation
    if isinstance(group, type) and is_dataclass(group):
        return group, list(signature(group).parameters.values())
    return None, [parameter]


class _Sectioned(TyperCommand):
    """Help in sections, without the time that it takes to load Rich."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
                sections[getattr(parameter, "rich_help_panel", None) or usual].append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=22)
