"""`ferbl replay`."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ferbl_experiments.cli import output
from ferbl_experiments.cli.options import JsonOption
from ferbl_experiments.text import printable

if TYPE_CHECKING:
    from ferbl_experiments.histories.reading import Header

_MAX_WARNINGS = 100  # kept for --json; all are printed


def replay(
    history: Annotated[
        Path, typer.Argument(metavar="FILE", help="A hand history, or a tournament's folder.")
    ],
    hands: Annotated[
        str | None,
        typer.Option(
            metavar="RANGE", help="Show only these hands, counted from 1: 7, 10-20, 500- or 1,4,9."
        ),
    ] = None,
    seat: Annotated[
        int | None,
        typer.Option(help="Show only what this seat saw, from 0.", show_default="all cards open"),
    ] = None,
    html: Annotated[
        Path | None,
        typer.Option(metavar="OUT", help="Write a page that steps through up to 2,000 hands."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that page.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Check recorded hands through the engine, and print them or draw them on a page."""
    from ferbl_agents.storage.files import prepare_new_file, write_text
    from ferbl_env.errors import InputError, whole_number
    from ferbl_env.provenance import UNIT
    from ferbl_experiments.histories import choosing, page, reading
    from ferbl_experiments.histories.story import tell
    from ferbl_experiments.histories.text import story_lines

    file = reading.history_file(history)
    spans = None if hands is None else choosing.parse_spans(hands)
    if html is not None:
        if html.exists() and file.exists() and html.samefile(file):
            raise InputError(f"{html} is the history itself; give the page another name")
        prepare_new_file(html, overwrite)
    warnings: list[str] = []

    def warn(message: str) -> None:
        output.notice(f"warning: {message}")
        if len(warnings) < _MAX_WARNINGS:
            warnings.append(message)

    prints, chosen = not (html or as_json), choosing.checked_hands(file, spans, warn)
    stories, count, first, latest, joined = [], 0, None, None, False
    for count, (number, header, replayed, totals) in enumerate(chosen, 1):
        if header is not latest:
            whole_number("--seat", seat or 0, 0, header.rules.players - 1)
            first, latest = first or header, header
            joined |= header[1:] != first[1:]
            if prints:
                output.say(_source(header, seat))
                output.say()
        if prints:
            for line in (*story_lines(tell(replayed, number, seat)), ""):
                output.say(line)
        elif count <= page.MAX_HANDS:
            stories.append(tell(replayed, number, seat, totals))
        elif count == page.MAX_HANDS + 1:
            warn(f"only the first {page.MAX_HANDS:,} hands are shown; choose others with --hands")

    # Joined histories have no one seed or set of rules, and a result must not claim one.
    shared = None if joined else first
    if html is not None:
        if not stories:
            raise InputError(f"{file} holds no whole hand to draw")
        name = printable(file.name)
        source = f"{name}: {_source(shared, seat) if shared else 'joined histories'}"
        write_text(html, page.replay_page(stories, seat, name, source))
    if as_json:
        output.print_json(
            {
                "checked": count,
                "rules": shared and shared.rules.as_dict(),
                "seed": shared.seed if shared and seat is None else None,
                "versions": shared and shared.versions,
                "unit": UNIT,
                "html": html and str(html),
                "warnings": warnings,
                "hands": [dataclasses.asdict(story) for story in stories],
            }
        )
    else:
        drawn = f" {html} shows {len(stories):,}." if html else ""
        output.say(f"Checked {count:,} hand{'s' * (count != 1)}.{drawn}")


def _source(header: "Header", seat: int | None) -> str:
    """Say where hands come from. A seat's view leaves out the seed, which gives all cards."""
    parts = [str(header.rules)]
    if seat is not None:
        parts.append(f"as seat {seat} saw it")
    elif header.seed is not None:
        parts.append(f"seed {header.seed}")
    if "ferbl" in header.versions:
        parts.append(f"Ferbl {str(header.versions['ferbl'])[:40]}")
    return printable("; ".join([*parts, "in visos"]))
