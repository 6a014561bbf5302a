"""`ferbl benchmark --adaptation`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ferbl_experiments.cli import output
from ferbl_experiments.cli.stopping import all_or_nothing

if TYPE_CHECKING:
    from ferbl_agents.entrants import Entrant
    from ferbl_env import Rules
    from ferbl_experiments.adaptation.scorecard import AdaptationScore, Comparison


def run_adaptation(
    entrant: "Entrant",
    games: "list[Rules]",
    matches: int | None,
    form: str | None,
    terms: Mapping[str, Any],
) -> None:
    """Make the scorecard with the `terms` that all benchmarks take, and print it in `form`."""
    from ferbl_experiments.adaptation import runner

    out, matches = terms["out"], runner.MATCHES if matches is None else matches
    with output.results_only(), all_or_nothing("scorecard", out and out / runner.JSON_FILE):
        scorecard = runner.benchmark_adaptation(entrant, games, matches=matches, **terms)
    if form:
        output.print_as(form, scorecard)
        return
    output.say(
        f"{scorecard.agent} on adaptation suite {scorecard.suite_version}, seed {scorecard.seed}: "
        f"{scorecard.matches:,} matches of {runner.DEALS} deals"
    )
    output.say("Figures are in visos a deal, with 95% margins")
    for score in scorecard.games:
        _print(score)
    output.say()
    output.say(f"Open {out / runner.PICTURE_FILE}" if out else "--out DIR also draws a picture")


def _print(score: "AdaptationScore") -> None:
    from ferbl_agents.evaluation.result import describe_bounds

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


def _cells(comparison: "Comparison") -> list[str]:
    figures, share = (
        (comparison.winnings, comparison.over_expert, comparison.over_equity),
        comparison.share,
    )
    shares = [f"{share.mean:z.0%} ± {share.ci95[1] - share.mean:.0%}"] if share else []
    return [*(output.figure(each, 3) for each in figures), *shares]
