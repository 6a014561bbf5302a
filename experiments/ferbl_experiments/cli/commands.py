"""The subcommands, and how their failures reach the user."""

import contextlib
import functools
import io
import logging
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from importlib import metadata
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from ferbl_experiments.cli import output
from ferbl_experiments.cli.benchmarking import benchmark
from ferbl_experiments.cli.checking import check
from ferbl_experiments.cli.equilibria import exploit, solve
from ferbl_experiments.cli.grading import grade
from ferbl_experiments.cli.playing import advise, chart, play, rules
from ferbl_experiments.cli.ranking import rank
from ferbl_experiments.cli.replaying import replay
from ferbl_experiments.cli.reporting import report
from ferbl_experiments.cli.tournaments import demo, tournament
from ferbl_experiments.cli.training import train

FAILED, BAD_INPUT = 1, 2

_MEASURING = demo, tournament, report, check, rank, benchmark, grade
_MAKING = train, exploit, solve
_PLAYING = play, advise, chart, rules, replay


def _with_plain_flags(parameters: list[Any]) -> list[Any]:
    """Keep Typer's help from writing `<bool>` after a flag, as if it took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_plain_flags(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a count such as 500.000, which Typer would take for 500."""
        typed, rest = self.make_parser(ctx).parse_args(list(args))[0], super().parse_args(ctx, args)
        for parameter in self.params:
            text = str(typed.get(parameter.name or ""))
            if type(ctx.params.get(parameter.name)) is int and re.fullmatch(r"\d+\.000", text):
                both = f"{text[:-4]} or {text.replace('.', '')}"
                raise typer.BadParameter(f"{parameter.opts[0]} {text} is ambiguous: write {both}")
        return rest


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_plain_flags(super().get_params(ctx))


app = typer.Typer(cls=_Group, add_completion=False, pretty_exceptions_enable=False)
for command in (*_MEASURING, *_MAKING, *_PLAYING):
    app.command(cls=_Command)(command)


@app.callback(invoke_without_command=True)
def ferbl(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Train, rank and exploit agents for Ferbl, the Austro-Hungarian betting game."""
    if version:
        print(f"ferbl {metadata.version('ferbl')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: Sequence[str] | None) -> int:
    """Run a command and return its exit status, which Typer makes 130 after an interrupt."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _notices_as_lines():
            return int(app(arguments, prog_name="ferbl", standalone_mode=False) or 0)
    except typer.TyperException as error:
        return _fail(error.format_message(), BAD_INPUT)
    except typer.Abort:
        raise KeyboardInterrupt from None
    except (OSError, MemoryError) as error:
        return _fail(str(error) or "out of memory", FAILED)
    except Exception as error:
        from ferbl_env.errors import InputError
        from ferbl_experiments.training.runner import TrainingError

        if not isinstance(error, InputError | TrainingError):
            raise
        return _fail(str(error), BAD_INPUT if isinstance(error, InputError) else FAILED)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        output.notice(record.getMessage())


@contextlib.contextmanager
def _notices_as_lines() -> Iterator[None]:
    """Show what the library logs, and each different warning once, without its place."""
    logger, handler = logging.getLogger("ferbl"), _Notices()
    warn_once = functools.cache(lambda words: output.notice(f"warning: {words}"))
    with warnings.catch_warnings(), contextlib.ExitStack() as stack:
        warnings.showwarning = lambda text, *_, **__: warn_once(" ".join(str(text).split()))
        stack.callback(logger.setLevel, logger.level)
        stack.callback(logger.removeHandler, handler)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        yield


def _fail(message: str, status: int) -> int:
    output.notice(message)
    return status
