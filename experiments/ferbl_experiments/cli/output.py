"""Printing results."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ferbl_experiments.text import printable

if TYPE_CHECKING:
    from ferbl_experiments.tournaments.standings import Estimate

SEARCH_SHARE = "Where a strong agent's NashConv is known, the search finds half to nine tenths"


def results_only() -> contextlib.AbstractContextManager[object]:
    """Send whatever users' bots print to standard error, so that standard output stays a result."""
    return contextlib.redirect_stdout(sys.stderr)


def say(text: str = "") -> None:
    print(printable(text))


def notice(text: str) -> None:
    print(f"ferbl: {printable(text)}", file=sys.stderr, flush=True)


def say_lines(text: str) -> None:
    for line in text.expandtabs().splitlines():
        say(line)


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def show(result: Any, form: str | None, print_text: Callable[..., None], *more: object) -> None:
    """Print a result as "json", "latex" or "markdown", or else as `print_text(result, *more)`."""
    if form is None:
        print_text(result, *more)
    elif form == "json":
        print_json(result.as_dict())
    else:
        print_for_paper(result, form)


def print_for_paper(result: Any, form: str) -> None:
    print(result.to_latex() if form == "latex" else result.to_markdown(), end="")


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int]) -> None:
    """Print a table whose columns are right-aligned, except those numbered in `left`."""
    from rich import box, console, table

    grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for number, header in enumerate(headers):
        grid.add_column(header, justify="left" if number in left else "right", overflow="fold")
    for row in rows:
        grid.add_row(*map(printable, row))
    console.Console(markup=False, highlight=False, emoji=False).print(grid)


def figure(estimate: "Estimate", digits: int = 4) -> str:
    return f"{estimate.mean:+z.{digits}f} ± {estimate.ci95[1] - estimate.mean:.{digits}f}"


def interval(bounds: tuple[float, float], sign: str = "+") -> str:
    return f"{bounds[0]:{sign}z.4f} to {bounds[1]:{sign}z.4f}"
