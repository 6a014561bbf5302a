"""`ferbl benchmark`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ferbl_experiments.cli import options, output
from ferbl_experiments.cli.adaptation import run_adaptation
from ferbl_experiments.cli.stopping import all_or_nothing

if TYPE_CHECKING:
    from ferbl_env import Rules
    from ferbl_experiments.tournaments.scorecard import GameScore, Scorecard


def benchmark(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help=options.SPECS_HELP)],
    everything: Annotated[
        bool, typer.Option("--all", help="Play all 18 games of the suite, not just the core ones.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder for the scorecard's files.")
    ] = None,
    rules: Annotated[
        str | None,
        typer.Option(
            metavar="PRESET|FILE",
            help="Play only this game of the suite, as a stored agent does with its own.",
            rich_help_panel=options.RULES_PANEL,
        ),
    ] = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    time_limit: options.TimeLimitOption = None,
    memory_limit: options.MemoryLimitOption = None,
    fault_limit: options.FaultLimitOption = None,
    workers: options.WorkersOption = 1,
    seed: options.SeedOption = 0,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
    suite: Annotated[
        int, typer.Option(metavar="N", help="The version of the suite; 1 meets expert-v1.")
    ] = 2,
    table: options.TableOption = None,
    adaptation: Annotated[
        bool,
        typer.Option(
            "--adaptation", help="Play matches against held-out players, whom it has to learn."
        ),
    ] = False,
    matches: Annotated[
        int | None,
        typer.Option(help="The matches of --adaptation in each game.", show_default="1,600"),
    ] = None,
) -> None:
    """Score one agent on a fixed suite: the heuristics, expert and a best response."""
    from ferbl_agents.entrants import default_rules, resolve
    from ferbl_experiments.tournaments import benchmark as suites
    from ferbl_experiments.tournaments.scorecard import SUITE_VERSION

    form, entrant = options.chosen_form(as_json, table), resolve(spec)
    games: list[Rules] = list(suites.SUITE_GAMES.values()) if everything else []
    if rules is not None or players is not None or changes:
        if everything:
            raise typer.BadParameter("--all excludes --rules, --players and --set")
        games = [options.chosen_rules(rules, players, changes, lambda: default_rules([entrant]))]
    limits = options.bot_limits(time_limit, memory_limit, fault_limit)
    terms: dict[str, Any] = {"seed": seed, "out": out, "limits": limits, "workers": workers}
    terms |= {"overwrite": overwrite, "progress": True}
    if adaptation:
        if suite != SUITE_VERSION:
            raise typer.BadParameter("--suite chooses among the other suites, not --adaptation's")
        run_adaptation(entrant, games, matches, form, terms)
        return
    if matches is not None:
        raise typer.BadParameter("--matches needs --adaptation")
    with output.results_only(), all_or_nothing("scorecard", out and out / suites.SCORECARD_FILE):
        scorecard = suites.benchmark(entrant, games, suite=suite, **terms)
    if form:
        output.print_as(form, scorecard)
    else:
        _print(scorecard)


def _print(scorecard: "Scorecard") -> None:
    from ferbl_experiments.tournaments.scorecard import spec_in

    suite = scorecard.suite_version
    output.say(
        f"{scorecard.agent} on suite {suite}, seed {scorecard.seed}; visos a deal, with 95% margins"
    )
    for score in scorecard.games:
        output.say()
        output.say(f"{score.game}: {_nash_conv(score)}")
        if score.memory_shortage:
            output.say(f"Take care: {score.memory_shortage}")
        output.print_table(
            ["opponent", "wins at its table", "concedes to it"],
            (
                [spec_in(suite, name), output.figure(won), output.figure(score.concedes[name])]
                for name, won in score.against.items()
            ),
            left=[0],
        )
    if any(score.method == "sampled" for score in scorecard.games):
        output.say()
        output.say("A sampled lower bound can be far below NashConv; `ferbl exploit` comes closer")
    if any(score.method == "search" for score in scorecard.games):
        output.say()
        output.say(output.SEARCH_SHARE)


def _nash_conv(score: "GameScore") -> str:
    from ferbl_agents.evaluation.result import describe_bounds

    if score.nash_conv_bounds is None and not score.faults:
        return "no NashConv, for lack of memory"
    if score.nash_conv_bounds is None:
        return f"no NashConv, because of faults ({score.faults:,}). The first: {score.first_fault}"
    if score.exact:
        return f"NashConv {score.nash_conv:.4f}, exact"
    return f"NashConv {describe_bounds(score.nash_conv_bounds)}, with 95% confidence"


COMMANDS = (benchmark,)
