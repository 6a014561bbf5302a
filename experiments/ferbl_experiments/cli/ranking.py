"""`ferbl rank`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ferbl_experiments.cli import options, output
from ferbl_experiments.cli.stopping import all_or_nothing

if TYPE_CHECKING:
    from ferbl_experiments.ranking.result import Ranking

_MOST_COLUMNS = 8  # of payoffs that fit a terminal


def rank(
    specs: Annotated[list[str], typer.Argument(metavar="SPEC", help=options.SPECS_HELP)],
    samples: Annotated[
        int | None,
        typer.Option(
            help="Sample each payoff on this many deals.", show_default="exact, or else 200,000"
        ),
    ] = None,
    alpha: Annotated[float, typer.Option(help="Alpha-rank's selection intensity.")] = 100.0,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder for the JSON and a picture.")
    ] = None,
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    seed: options.SeedOption = 0,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
    table: options.TableOption = None,
    deals: options.DealsOption = None,
) -> None:
    """Rate a population by its payoff table, with Nash averaging and alpha-rank."""
    from ferbl_agents.entrants import default_rules, resolve
    from ferbl_experiments.ranking import runner

    form, entrants = options.chosen_form(as_json, table), [resolve(spec) for spec in specs]
    game = options.chosen_rules(rules, players, changes, lambda: default_rules(entrants), deals)
    with output.results_only(), all_or_nothing("ranking", out and out / runner.JSON_FILE):
        ranking = runner.rank(
            entrants,
            game,
            deals=samples,
            alpha=alpha,
            seed=seed,
            out=out,
            overwrite=overwrite,
            progress=True,
        )
    output.show(ranking, form, _print, out and out / runner.PICTURE_FILE)


def _print(ranking: "Ranking", picture: Path | None) -> None:
    order, ratings = ranking.order, ranking.ratings()
    margin = max(map(max, ranking.margins))
    how = "exact" if ranking.exact else f"each within ± {margin:.4f} at 95%, seed {ranking.seed}"
    output.say(f"{ranking.rules}: payoffs in visos a deal, {how}")
    if ranking.memory_shortage:
        output.say(f"They are sampled, as {ranking.memory_shortage}")
    output.print_table(
        ["rank", "agent", *ratings],
        (
            [str(place), ranking.agents[own], *(each[own].text() for each in ratings.values())]
            for place, own in enumerate(order, start=1)
        ),
        left=[1],
    )
    for first in range(0, len(order), _MOST_COLUMNS):
        others = order[first : first + _MOST_COLUMNS]
        output.say()
        output.say("What the agent in each row wins alone at a table of the one in each column:")
        output.print_table(
            ["rank", *(str(order.index(other) + 1) for other in others)],
            (
                [str(place), *(f"{ranking.payoffs[own][other]:+z.3f}" for other in others)]
                for place, own in enumerate(order, start=1)
            ),
            left=[],
        )
    output.say()
    output.say(f"Open {picture}" if picture else "--out DIR also draws a picture")
