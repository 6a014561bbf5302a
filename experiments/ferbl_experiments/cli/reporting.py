"""`ferbl report`."""

from pathlib import Path
from typing import Annotated

import typer

from ferbl_experiments.cli import options, output


def report(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder of a tournament, or of training runs.")
    ],
    others: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DIR...]", help="More training runs, to be drawn beside it."),
    ] = None,
    as_json: options.JsonOption = False,
    table: options.TableOption = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The picture of training runs: PNG, SVG or PDF.",
            show_default="a new PNG file under ./runs",
        ),
    ] = None,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Draw the curves of training runs, or make a tournament's HTML report again."""
    from ferbl_experiments.training.folder import runs_in

    form = options.chosen_form(as_json, table)
    if others or out or runs_in(folder):
        _report_training([folder, *(others or [])], form, out, overwrite)
    else:
        _report_tournament(folder, form)


def _report_training(
    folders: list[Path], form: str | None, out: Path | None, overwrite: bool
) -> None:
    from ferbl_agents.storage.files import new_run_path, prepare_new_file
    from ferbl_experiments.training.comparison import compare

    options.check_picture(out)
    comparison, path = compare(folders), out or new_run_path("curves", ".png")
    if out or form in (None, "json"):
        prepare_new_file(path, overwrite)
        comparison.draw(path)
    if form == "json":
        output.print_json({**comparison.as_dict(), "report": str(path)})
    elif form:
        output.print_for_paper(comparison, form)
    else:
        output.say_lines(repr(comparison))
        output.say(f"Open {path}")


def _report_tournament(folder: Path, form: str | None) -> None:
    from ferbl_experiments.tournaments.result_files import read_result, rebuild_report, result_file

    if form == "json":
        output.print_json({"report": str(rebuild_report(folder))})
    elif form:
        output.print_for_paper(read_result(result_file(folder)), form)
    else:
        output.say(f"Open {rebuild_report(folder)}")
