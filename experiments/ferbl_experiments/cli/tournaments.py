"""`ferbl demo` and `ferbl tournament`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ferbl_experiments.cli import options, output
from ferbl_experiments.cli.stopping import if_stopped
from ferbl_experiments.text import printable

if TYPE_CHECKING:
    from ferbl_experiments.demo import Demo
    from ferbl_experiments.tournaments.results import TournamentResult
    from ferbl_experiments.tournaments.standings import Standing

_DEMO_DEALS = 2_000_000
_SPECS = f"These agents play. {options.SPECS_HELP} A folder of entries stands for all of them."


def tournament(
    context: typer.Context,
    specs: Annotated[list[str], typer.Argument(metavar="SPEC", help=_SPECS)],
    competition: options.CompetitionOption = None,
    episodes: Annotated[
        int | None,
        typer.Option(
            help="Play this many episodes in all, rounded up to whole duplicate blocks. "
            "An episode is one deal, or one match of several.",
            show_default="200,000; in matches, 2M deals at most",
        ),
    ] = None,
    form: Annotated[
        str,
        typer.Option(
            "--format",
            metavar="mixed|pairs",
            help="With mixed, the agents share the tables in balanced seatings. "
            "With pairs, each agent sits alone at a table of each other agent.",
        ),
    ] = "mixed",
    deals: options.DealsOption = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Write the report, the results as JSON and CSV, and the bots' logs into this "
            "folder. Without it, nothing is kept.",
        ),
    ] = None,
    histories: Annotated[
        bool,
        typer.Option(
            "--histories", help="Also write every hand to hands.jsonl, in the folder of --out."
        ),
    ] = False,
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    time_limit: options.TimeLimitOption = None,
    time_budget: options.TimeBudgetOption = None,
    memory_limit: options.MemoryLimitOption = None,
    fault_limit: options.FaultLimitOption = None,
    pilot_deals: Annotated[
        int | None,
        typer.Option(
            help="Play this many unscored deals first, to fit AIVAT, which takes some of the luck "
            "out of the results. With 0, its values are plain shares of the pot.",
            show_default="as many as are worth their time",
        ),
    ] = None,
    workers: options.WorkersOption = 1,
    ray: options.RayOption = None,
    seed: Annotated[
        int | None,
        typer.Option(
            help="Draw the cards and the seatings from this seed. "
            "The same seed gives the same result.",
            show_default="0, or a secret one in a competition",
        ),
    ] = None,
    resume: options.ResumeOption = False,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
    table: options.TableOption = None,
) -> None:
    """Rank agents by their winnings on duplicate deals."""
    from ferbl_experiments.tournaments import entries, runner, terms
    from ferbl_experiments.tournaments.field import gather

    printed = options.chosen_form(as_json, table)
    field = gather(specs, out)
    file = competition or next(filter(None, map(entries.terms_in, field.folders)), None)
    given = options.chosen_terms(file, rules, players, changes, field.default_rules, deals)
    usual = given.get("limits", terms.LIMITS if field.folders else None)
    if (source := context.get_parameter_source("form")) and source.name == "DEFAULT":
        form = given.get("format", form)
    with output.results_only(), if_stopped(lambda: _what_is_kept(out)):
        result = runner.tournament(
            field,
            given["rules"],
            episodes=given.get("episodes") if episodes is None else episodes,
            format=form,
            seed=runner.AUTO if seed is None and not file else seed,
            out=out,
            histories=histories,
            limits=options.bot_limits(time_limit, memory_limit, fault_limit, time_budget, usual),
            workers=workers,
            ray=ray,
            resume=resume,
            overwrite=overwrite,
            progress=True,
            pilot_deals=pilot_deals,
        )
    _warn_of(result)
    output.show(result, printed, _print, out)


def demo(
    steps: Annotated[int, typer.Option(help="Train PPO for this many decisions.")] = 6_000_000,
    episodes: Annotated[
        int | None,
        typer.Option(
            help="Play this many episodes in the first tournament, rounded up to whole duplicate "
            "blocks. The matches get a ninth as many deals, and are left out if that is too few.",
            show_default="as many as make 2M deals",
        ),
    ] = None,
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    seed: options.SeedOption = 0,
    as_json: options.JsonOption = False,
) -> None:
    """Train PPO, and see who wins most, who is hard to beat, and who wins in matches.

    PPO trains against the built-in agents, and then meets them in a tournament. The best of them
    get bounds on their NashConv. Last, adaptive joins them all in matches, if the rules have an
    expert. The agent and the reports go into a new folder under ./runs.
    """
    from ferbl_experiments.demo import MATCHES_FOLDER, TOURNAMENT_FOLDER, is_large_enough, run_demo
    from ferbl_experiments.tournaments.results import REPORT_FILE

    game = options.chosen_rules(rules, players, changes)
    episodes = max(_DEMO_DEALS // game.deals, 1) if episodes is None else episodes
    with if_stopped("what the demonstration had saved is in ./runs; run it again to start anew"):
        shown = run_demo(game, steps, episodes, seed)
    if as_json:
        added = {
            "nash_conv_bounds": shown.nash_conv_bounds,
            "matches": shown.matches.as_dict() if shown.matches else None,
            "findings": shown.findings(),
        }
        output.print_json(shown.tournament.as_dict() | added)
        return

    def print_part(question: str, result: "TournamentResult") -> None:
        output.say_lines(f"\n{question}")
        if not is_large_enough(result):
            _warn_of(result)
        _print(result)

    print_part("Who wins in the field that ppo trained against?", shown.tournament)
    output.say_lines("\nWho is hard to beat?")
    _print_bounds(shown)
    if shown.matches:
        print_part("Who wins in matches, where adaptive can learn its rivals?", shown.matches)
    output.say_lines("\n".join(["", *shown.findings()]))
    output.say_lines(f"\nOpen {shown.folder / TOURNAMENT_FOLDER / REPORT_FILE}")
    if shown.matches:
        output.say(f"Open {shown.folder / MATCHES_FOLDER / REPORT_FILE}")


def _what_is_kept(out: Path | None) -> str:
    from ferbl_experiments.tournaments.folder import TournamentFolder

    if out and TournamentFolder(out, (), histories=False).has_begun():
        return f"--resume goes on from the checkpoint in {out}"
    return "play had not begun" if out else "without --out, nothing was kept"


def _warn_of(result: "TournamentResult") -> None:
    from ferbl_agents.progress import notify

    for warning in result.warnings:
        notify(printable(warning))


def _print(result: "TournamentResult", folder: Path | None = None) -> None:
    from ferbl_experiments.tournaments.results import REPORT_FILE
    from ferbl_experiments.tournaments.seatings import PAIRS
    from ferbl_experiments.tournaments.verdicts import separation

    output.say(
        f"{result.rules}: {result.episodes:,} episodes in {result.blocks:,} duplicate blocks, "
        f"seed {result.seed}"
    )
    if result.ranked:
        output.print_table(
            ["rank", "agent", "visos a deal", "95% interval", "faults"],
            ([str(rank), *_cells(agent)] for rank, agent in enumerate(result.ranked, start=1)),
            left=[1],
        )
    if sentence := separation(result):
        output.say(sentence)
    if result.retired:
        output.say_lines("\nRetired, and so not ranked:")
    for agent in result.retired:
        output.say(f"  {agent.name}: {agent.retired}; {agent.mean:+z.4f} visos a deal")
    if result.absent:
        output.say_lines("\nLeft out, because they did not load:")
    for absentee in result.absent:
        output.say(f"  {absentee.name}: {absentee.cause}")
    if result.seating == PAIRS:
        output.say()
        output.print_table(
            ["agent", "at a table of", "wins", "95% interval"],
            (
                [agent.name, opponent, f"{won.mean:+z.4f}", output.interval(won.ci95)]
                for agent in result.agents
                for opponent, won in agent.against.items()
            ),
            left=[0, 1],
        )
    if folder:
        output.say(f"Open {folder / REPORT_FILE}")


def _print_bounds(shown: "Demo") -> None:
    from ferbl_agents.evaluation.result import describe_bounds

    bounds, ranked = shown.nash_conv_bounds, [agent.name for agent in shown.tournament.ranked]
    output.say("NashConv sums what each seat could gain against a table of one agent")
    output.print_table(
        ["agent", "rank in the field", "NashConv, with 95% confidence"],
        ([name, str(ranked.index(name) + 1), describe_bounds(bounds[name], 3)] for name in bounds),
        left=[0, 2],
    )


def _cells(agent: "Standing") -> list[str]:
    return [agent.name, f"{agent.mean:+z.4f}", output.interval(agent.ci95), str(agent.faults)]
