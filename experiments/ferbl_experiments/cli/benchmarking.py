"""`ferbl benchmark`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ferbl_experiments.cli import options, output
from ferbl_experiments.cli.stopping import all_or_nothing

if TYPE_CHECKING:
    from ferbl_experiments.adaptation.scorecard import AdaptationScorecard, Comparison
    from ferbl_experiments.tournaments.scorecard import GameScore, Scorecard


def benchmark(
    spec: options.SpecArgument,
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
    games = list(suites.SUITE_GAMES.values()) if everything else []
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
        from ferbl_experiments.adaptation import runner

        matches = runner.MATCHES if matches is None else matches
        with output.results_only(), all_or_nothing("scorecard", out and out / runner.JSON_FILE):
            adapted = runner.benchmark_adaptation(entrant, games, matches=matches, **terms)
        output.show(adapted, form, _print_adaptation, out)
        return
    if matches is not None:
        raise typer.BadParameter("--matches needs --adaptation")
    with output.results_only(), all_or_nothing("scorecard", out and out / suites.SCORECARD_FILE):
        scorecard = suites.benchmark(entrant, games, suite=suite, **terms)
    output.show(scorecard, form, _print)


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


def _print_adaptation(scorecard: "AdaptationScorecard", out: Path | None) -> None:
    from ferbl_agents.evaluation.result import describe_bounds
    from ferbl_experiments.adaptation import runner

    output.say(
        f"{scorecard.agent} on adaptation suite {scorecard.suite_version}, seed {scorecard.seed}: "
        f"{scorecard.matches:,} matches of {runner.DEALS} deals"
    )
    output.say("Figures are in visos a deal, with 95% margins")
    for score in scorecard.games:
        headers = [score.game, "wins", "over expert-v2", "over equity"]
        headers += ["share of gap"] * bool(score.held_out.share)
        output.say()
        rows = ([family, *_cells(each)] for family, each in score.comparisons().items())
        output.print_table(headers, rows, left=[0])
        output.say(f"Alone against expert-v2, it wins {output.figure(score.against_expert, 3)}")
        if score.nash_conv_bounds:
            names = ", or ".join(dict.fromkeys(filter(None, score.strategies or ())))
            output.say(
                f"NashConv: {describe_bounds(score.nash_conv_bounds, 3)}"
                + f", by {names}" * bool(names)
            )
        if score.faults:
            output.say(f"It made faults ({score.faults:,}). The first: {score.first_fault}")
        if score.memory_shortage:
            output.say(f"Take care: {score.memory_shortage}")
    output.say()
    output.say(f"Open {out / runner.PICTURE_FILE}" if out else "--out DIR also draws a picture")


def _cells(comparison: "Comparison") -> list[str]:
    figures = comparison.winnings, comparison.over_expert, comparison.over_equity
    share = comparison.share
    shares = [f"{share.mean:z.0%} ± {share.ci95[1] - share.mean:.0%}"] if share else []
    return [*(output.figure(each, 3) for each in figures), *shares]
