"""The help of a command, as other programs write it."""

import re
import sys
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperOption

# The bounds that typer puts last in an option's help: `[x>=1]`, or as in `[default: 0; 0<=x<=65535]`.
_BOUNDS = re.compile(r"  \[x>=[\d.]+\]$|; (\d+<=)?x[<>]=[\d.]+(?=\]$)")

# export takes one TARGET. It is declared as a list only so that no error repeats a surplus argument.
_NEVER_REPEATED = "TARGET"


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """typer would put braces around a required argument, and no dots after one that repeats."""
        arguments = [param for param in self.get_params(ctx) if isinstance(param, TyperArgument)]
        return ["[OPTIONS]", *map(_usage, arguments)]

    def get_short_help_str(self, limit: int = 0) -> str:
        """The whole first sentence, which the list of commands wraps. typer would cut it off."""
        return super().get_short_help_str(sys.maxsize)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """As typer's, but without the bounds of numbers, which the error for a wrong one tells."""
        for title, sort in ("Arguments", TyperArgument), ("Options", TyperOption):
            rows = [param.get_help_record(ctx) for param in self.get_params(ctx) if isinstance(param, sort)]
            if rows:
                with formatter.section(title):
                    formatter.write_dl([(name, _BOUNDS.sub("", text)) for name, text in filter(None, rows)])


def _usage(argument: TyperArgument) -> str:
    name = str(argument.metavar) if argument.required else f"[{argument.metavar}]"
    return name if argument.nargs == 1 or argument.metavar == _NEVER_REPEATED else f"{name}..."
