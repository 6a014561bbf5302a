"""The options that several subcommands share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from ferbl_env import Rules

_RULES = "Rules"

RulesOption = Annotated[
    str | None,
    typer.Option(
        "--rules",
        metavar="PRESET|FILE",
        help="czech, austrian, hungarian, heads-up or a TOML file. "
        "By default a stored agent's or run's own rules, or else czech.",
        rich_help_panel=_RULES,
    ),
]
PlayersOption = Annotated[
    int | None,
    typer.Option("--players", help="Seats at the table, 2 to 8.", rich_help_panel=_RULES),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a rule option. Repeatable.",
        rich_help_panel=_RULES,
    ),
]
SeedOption = Annotated[int, typer.Option("--seed", help="The same seed gives the same result.")]
RunSeedOption = Annotated[
    int | None, typer.Option("--seed", help="The same seed gives the same run.", show_default="0")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace what --out holds.")]
ResumeOption = Annotated[bool, typer.Option("--resume", help="Go on from the last checkpoint.")]
MethodOption = Annotated[
    str, typer.Option(metavar="auto|exact|sampled", help="auto is exact wherever that is possible.")
]
MemoryOption = Annotated[
    float | None, typer.Option(metavar="GB", help="Memory to stay within.", show_default="4")
]
SPECS_HELP = (
    "A built-in name (expert, tight, loose, bluffer, equity, random, call, raise, pass), a run's "
    "folder, a stored agent's file or path/to/bot.py:ClassName. Write label=spec to name it."
)


def chosen_rules(
    source: Any,
    players: int | None,
    changes: list[str] | None,
    default: "Callable[[], Rules | str]" = lambda: "czech",
) -> "Rules":
    """The rules that the three flags ask for. `default` is asked only without `--rules`."""
    from ferbl_experiments.config_files import make_rules, parse_assignments

    overrides = parse_assignments(changes or [])
    if players is not None and overrides.setdefault("players", players) != players:
        raise typer.BadParameter("--players and --set players disagree")
    return make_rules(default() if source is None else source, overrides)
