"""The entry point: the subcommands, and how their failures reach the user."""

import io
import sys
from collections.abc import Sequence
from importlib import metadata
from typing import Annotated

import typer

from ferbl_experiments.cli import (
    benchmarking,
    equilibria,
    playing,
    replaying,
    tournaments,
    training,
)
from ferbl_experiments.cli.output import printable

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
for module in (tournaments, benchmarking, training, equilibria, playing, replaying):
    for command in module.COMMANDS:
        app.command()(command)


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


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = app(arguments, prog_name="ferbl", standalone_mode=False) or 0
    except typer.TyperException as error:
        return _fail(error.format_message(), BAD_INPUT)
    except (typer.Abort, KeyboardInterrupt):
        status = INTERRUPTED
    except (OSError, MemoryError) as error:
        return _fail(str(error) or "out of memory", FAILED)
    except Exception as error:
        from ferbl_env.errors import InputError
        from ferbl_experiments.training.runner import TrainingError

        if not isinstance(error, InputError | TrainingError):
            raise
        return _fail(str(error), BAD_INPUT if isinstance(error, InputError) else FAILED)
    if status == INTERRUPTED:
        return _fail("interrupted; train, solve and tournament go on with --resume", status)
    return int(status)


def _fail(message: str, status: int) -> int:
    print(f"ferbl: {printable(message)}", file=sys.stderr)
    return status
