"""`ferbl tournament` and `ferbl demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ferbl_experiments.cli import options, output

if TYPE_CHECKING:
    from ferbl_experiments.tournaments.results import TournamentResult

FEW_BLOCKS = 30

EpisodesOption = Annotated[int, typer.Option(help="Episodes in all, rounded up to whole blocks.")]


def tournament(
    specs: Annotated[list[str], typer.Argument(metavar="SPEC...", help=options.SPECS_HELP)],
    episodes: EpisodesOption = 200_000,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder for JSON and CSV.")
    ] = None,
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    seed: options.SeedOption = 0,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Rank agents by their winnings on duplicate deals."""
    from ferbl_agents.specs import default_rules
    from ferbl_experiments.tournaments import runner

    game = options.chosen_rules(rules, players, changes, lambda: default_rules(specs))
    with output.results_only():
        result = runner.tournament(
            specs, game, episodes=episodes, seed=seed, out=out, overwrite=overwrite, progress=True
        )
    _print(result, out, as_json)


def demo(
    steps: Annotated[int, typer.Option(help="Decisions to train for.")] = 6_000_000,
    episodes: EpisodesOption = 2_000_000,
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    seed: options.SeedOption = 0,
    as_json: options.JsonOption = False,
) -> None:
    """Train PPO from nothing, then play it against the built-in agents. Writes under ./runs."""
    from ferbl_experiments.demo import run_demo

    result, folder = run_demo(options.chosen_rules(rules, players, changes), steps, episodes, seed)
    _print(result, folder, as_json)


def _print(result: "TournamentResult", folder: Path | None, as_json: bool) -> None:
    from ferbl_agents.progress import notify

    if result.blocks < FEW_BLOCKS:
        notify(f"{result.blocks} blocks are too few to trust the intervals; raise --episodes")
    for agent in result.agents:
        if agent.faults:
            notify(output.printable(f"first fault of {agent.name}: {agent.first_fault}"))
    if as_json:
        output.print_json(result.as_dict())
        return
    output.say(
        f"{result.rules}: {result.episodes:,} episodes in {result.blocks:,} duplicate blocks, "
        f"seed {result.seed}"
    )
    output.print_table(
        ["rank", "agent", "visos a deal", "95% interval", "faults"],
        (
            [
                str(rank),
                agent.name,
                f"{agent.mean:+.4f}",
                output.interval(agent.ci95),
                str(agent.faults),
            ]
            for rank, agent in enumerate(result.agents, start=1)
        ),
        left=[1],
    )
    if folder:
        output.say(f"Written to {folder}")


COMMANDS = (demo, tournament)
