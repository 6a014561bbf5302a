"""The options that several subcommands share."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from ferbl_agents.bots.faults import BotLimits
    from ferbl_env import Rules

RULES_PANEL = "Rules"
_BOTS, _SCALE = "Limits on bots", "Scale"

RulesOption = Annotated[
    str | None,
    typer.Option(
        "--rules",
        metavar="PRESET|FILE",
        help="czech, austrian, hungarian, heads-up or a TOML file. "
        "The default is czech, unless an agent or a run has its own.",
        rich_help_panel=RULES_PANEL,
    ),
]
PlayersOption = Annotated[
    int | None,
    typer.Option("--players", help="Seats at the table, 2 to 8.", rich_help_panel=RULES_PANEL),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change one of the options that `ferbl rules --json` lists. It can be repeated.",
        rich_help_panel=RULES_PANEL,
    ),
]
DealsOption = Annotated[
    int | None, typer.Option(help="Play matches of this many deals, with a moving dealer.")
]
CompetitionOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Take the rules, format, size and limits from this TOML file. Flags override it.",
        show_default="competition.toml beside the entries",
    ),
]
SeedOption = Annotated[int, typer.Option("--seed", help="The same seed gives the same result.")]
RunSeedOption = Annotated[
    int | None, typer.Option("--seed", help="The same seed gives the same run.", show_default="0")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
TableOption = Annotated[
    str | None,
    typer.Option(metavar="latex|markdown", help="Print a table for a paper instead of text."),
]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace what --out holds, once the new work is done.")
]
ResumeOption = Annotated[bool, typer.Option("--resume", help="Go on from the last checkpoint.")]
MemoryOption = Annotated[
    float | None, typer.Option(metavar="GB", help="Stay within this much memory.", show_default="4")
]
TimeLimitOption = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        help="A bot may take this long for one call.",
        show_default="2",
        rich_help_panel=_BOTS,
    ),
]
TimeBudgetOption = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        help="A bot may take this long for a move on average, over a shard.",
        show_default="0.01 in a competition, or else none",
        rich_help_panel=_BOTS,
    ),
]
MemoryLimitOption = Annotated[
    float | None,
    typer.Option(
        metavar="GB",
        help="A bot's process may use this much memory.",
        show_default="2",
        rich_help_panel=_BOTS,
    ),
]
FaultLimitOption = Annotated[
    int | None,
    typer.Option(
        help="After this many faults, or one hang, a bot is retired for the rest of the shard.",
        show_default="100",
        rich_help_panel=_BOTS,
    ),
]
WorkersOption = Annotated[
    int,
    typer.Option(
        help="Use this many local processes. The result is the same.", rich_help_panel=_SCALE
    ),
]
RayOption = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="Use the Ray cluster at HOST:PORT, auto or local. This needs the extra 'ray'.",
        rich_help_panel=_SCALE,
    ),
]
SPECS_HELP = (
    "A built-in name (expert, expert-search, expert-vN, adaptive, population, population-N, tight, "
    "loose, bluffer, equity, random, call, raise, pass), a run's folder, a stored agent's file, "
    "FILE.onnx, FILE.py, FILE.py:ClassName, a bot's folder or cmd:COMMAND. "
    "Write label=spec to name it."
)
SpecArgument = Annotated[str, typer.Argument(metavar="SPEC", help=SPECS_HELP)]


def check_picture(out: Path | None) -> None:
    if out and out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise typer.BadParameter(f"--out must end in .png, .svg or .pdf, unlike {out.name!r}")


def chosen_form(as_json: bool, table: str | None = None) -> str | None:
    """Return the form that `output.show` takes, or None for plain text."""
    if table not in (None, "latex", "markdown"):
        raise typer.BadParameter(f"--table is latex or markdown, not {table!r}")
    if as_json and table:
        raise typer.BadParameter("--json and --table exclude each other")
    return "json" if as_json else table


def bot_limits(
    seconds: float | None,
    gigabytes: float | None,
    faults: int | None,
    budget: float | None = None,
    usual: "BotLimits | None" = None,
) -> "BotLimits":
    """Return the `usual` limits, with those that the flags give."""
    from ferbl_agents.bots.faults import BotLimits

    flags = {"seconds": seconds, "gigabytes": gigabytes, "faults": faults, "budget": budget}
    given: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    return dataclasses.replace(usual or BotLimits(), **given)


def chosen_terms(
    file: Path | None,
    source: str | None,
    players: int | None,
    changes: list[str] | None,
    default: "Callable[[], Rules]",
    deals: int | None,
) -> dict[str, Any]:
    """Return the `rules` that the flags ask for, with the other terms of a competition's `file`."""
    from ferbl_experiments.tournaments.terms import read_terms

    terms = read_terms(file, source, players, deals) if file else {"rules": source}
    return terms | {"rules": chosen_rules(terms["rules"], players, changes, default, deals)}


def chosen_rules(
    source: Any,
    players: int | None,
    changes: list[str] | None,
    default: "Callable[[], Rules | str]" = lambda: "czech",
    deals: int | None = None,
) -> "Rules":
    """Return the rules that the flags ask for. `default` is called only without `--rules`."""
    from ferbl_experiments.config_files import make_rules, parse_assignments

    overrides = parse_assignments(changes or [])
    for name, value in (("players", players), ("deals", deals)):
        if value is not None and overrides.setdefault(name, value) != value:
            raise typer.BadParameter(f"--{name} and --set {name} disagree")
    return make_rules(default() if source is None else source, overrides)
