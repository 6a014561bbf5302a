"""`ferbl exploit` and `ferbl solve`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ferbl_experiments.cli import options, output
from ferbl_experiments.cli.stopping import Stopped, all_or_nothing, resumable

if TYPE_CHECKING:
    from ferbl_agents import Exploitability, Solution

_STORED = {
    "exact": "The best response is stored in {}",
    "bounds": "The response that earns the lower bound is stored in {}",
    "search": "A fitted response, which does not search and so earns less, is stored in {}",
    "sampled": "The fitted response is stored in {}",
}
_TOO_LARGE_TO_STORE = (
    "The best response is too large to keep. A fitted one, which earns less and may even do worse "
    "than a strong agent, is stored in {}"
)


def exploit(
    specs: Annotated[
        list[str],
        typer.Argument(
            metavar="SPEC",
            help=f"Give one agent for all seats, or one for each. {options.SPECS_HELP}",
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Store the best response as an agent.")
    ] = None,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="exact, bounds, search or sampled; auto takes the first that fits."
        ),
    ] = "auto",
    minutes: Annotated[
        float | None,
        typer.Option(
            help="Sample for this long, by the clock.",
            show_default="a fixed amount of work",
        ),
    ] = None,
    samples: Annotated[
        int | None, typer.Option(help="Use the sampled method, fitted on so many deals a seat.")
    ] = None,
    memory: options.MemoryOption = None,
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    seed: options.SeedOption = 0,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
    deals: options.DealsOption = None,
) -> None:
    """Measure what a best response gains against agents, and say where they leak."""
    import ferbl_agents
    from ferbl_agents.entrants import default_rules, resolve
    from ferbl_agents.evaluation.result import InterruptedEvaluation
    from ferbl_agents.storage.files import prepare_new_file

    entrants = [resolve(spec) for spec in specs]
    game = options.chosen_rules(rules, players, changes, lambda: default_rules(entrants), deals)
    if out:
        prepare_new_file(out, overwrite)
    form = options.chosen_form(as_json)
    with all_or_nothing("measurement", out):
        try:
            with output.results_only():
                result = ferbl_agents.exploit(
                    entrants,
                    game,
                    method=method,
                    samples=samples,
                    minutes=minutes,
                    seed=seed,
                    memory=memory,
                    progress=True,
                )
        except InterruptedEvaluation as interruption:
            output.show(interruption.result, form, _print_exploitability)
            unstored = f", and no response was stored in {out}" if out else ""
            raise Stopped(f"only the printed bounds were kept, which hold{unstored}") from None
        if out:
            details = {"response_to": result.as_dict()}
            ferbl_agents.save(result.response, out, details, overwrite=overwrite)
    output.show(result, form, _print_exploitability)
    if out and not as_json:
        is_too_large = result.method == "exact" and result.rules.face_up
        output.say((_TOO_LARGE_TO_STORE if is_too_large else _STORED[result.method]).format(out))
        if not all(result.gain_found or [True]):
            output.say("In a seat where no gain was found, it may do worse than the agent")


def solve(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to store the strategy.")],
    target: Annotated[
        float | None,
        typer.Option(
            metavar="NASH_CONV",
            help="Stop once NashConv, or its upper bound, is this low. "
            "With no limit given, an exact run stops at 0.001.",
        ),
    ] = None,
    iterations: Annotated[
        int | None, typer.Option(help="Stop at this iteration since the run's start.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="Stop at this many minutes since the run's start.")
    ] = None,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="exact or bounds for vector CFR, measured that way; sampled for Monte Carlo CFR; "
            "auto takes the first that fits.",
        ),
    ] = "auto",
    memory: options.MemoryOption = None,
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    seed: options.RunSeedOption = None,
    resume: options.ResumeOption = False,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
    against: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="Find the restricted Nash response to this agent."),
    ] = None,
    belief: Annotated[
        float | None,
        typer.Option(metavar="P", help="The chance, from 0 to 1, that the rivals play --against."),
    ] = None,
) -> None:
    """Approach an equilibrium, or a restricted Nash response. Checkpoints go to FILE.run."""
    import ferbl_agents
    from ferbl_agents.entrants import default_rules, resolve
    from ferbl_agents.solvers.setup import setup_of_run

    rivals = [] if against is None else [resolve(against)]
    own = (lambda: setup_of_run(out).rules) if resume else (lambda: default_rules(rivals))
    game = options.chosen_rules(rules, players, changes, own)
    with output.results_only(), resumable(Path(f"{out}.run"), "checkpoint.safetensors"):
        result = ferbl_agents.solve(
            game,
            out=out,
            target=target,
            iterations=iterations,
            minutes=minutes,
            method=method,
            seed=seed,
            memory=memory,
            resume=resume,
            overwrite=overwrite,
            progress=True,
            against=rivals[0] if rivals else None,
            belief=belief,
        )
    output.show(result, options.chosen_form(as_json), _print_solution, out)


def _print_exploitability(result: "Exploitability") -> None:
    output.say(f"{result.rules}: {result.method}, in visos a deal")
    if result.samples:
        output.say(
            f"A response fitted on {result.samples:,} deals a seat "
            f"and scored on {result.scored_deals:,}, seed {result.seed}"
        )
    elif not result.exact:
        output.say(f"From {result.scored_deals:,} sampled deals, seed {result.seed}")
    columns = {"agent": result.agents, "value": _values(result)}
    if result.values_ci95:
        columns["95% interval"] = [output.interval(each) for each in result.values_ci95]
    _print_seats(result, columns)
    for seat, strategy in enumerate(result.strategies or ()):
        if strategy:
            output.say(f"In whole matches, seat {seat} gained most by: {strategy}")
    if result.leaks:
        output.say()
        rows = [[f"{leak.cost:.3g}", str(leak)] for leak in result.leaks]
        output.print_table(["cost" if result.exact else "about", "costliest leaks"], rows, left=[1])


def _print_solution(result: "Solution", out: Path) -> None:
    output.say(
        f"{result.rules}: {result.iterations:,} iterations of {result.method} "
        f"in {result.seconds:.0f} s, in visos a deal"
    )
    _print_seats(result, {"value" if result.exact else "sampled value": _values(result)})
    if result.restriction:
        output.say(str(result.restriction))
    if result.target and result.reached_target is None:
        output.say(f"A lower bound cannot show that the target of {result.target:g} is reached")
    elif result.reached_target is False:
        output.say(f"The target of {result.target:g} is not reached; --resume with a higher limit")
    elif result.reached_target:
        claim = "Solved to within" if result.rules.players == 2 else "An equilibrium within"
        output.say(f"{claim} {result.target:g}")
    output.say(f"The strategy is stored in {out}")


def _values(result: "Exploitability | Solution") -> list[str]:
    return [f"{value:+z.{6 if result.exact else 4}f}" for value in result.values]


def _print_seats(result: "Exploitability | Solution", columns: Mapping[str, Sequence[str]]) -> None:
    """Print a row for each seat, with its gain after `columns`, and then NashConv."""
    from ferbl_agents.evaluation.result import describe_bounds

    digits, (low, high) = 6 if result.exact else 5, result.nash_conv_bounds
    gains = [describe_bounds(bounds, digits) for bounds in result.gain_bounds]
    rows = zip(map(str, range(len(gains))), *columns.values(), gains, strict=True)
    left = [1] if "agent" in columns else []
    output.print_table(["seat", *columns, "best-response gain"], rows, left)
    verdict = f"NashConv: {describe_bounds((low, high), digits)}"
    if not result.exact:
        verdict += ", with 95% confidence" + "; only a lower bound is known" * (high is None)
    elif result.rules.players == 2:
        verdict += f"; exploitability: {low / 2:.6f}"
    output.say(verdict)
    if result.method == "search":
        output.say(output.SEARCH_SHARE)
    if result.memory_shortage:
        output.say(f"Short of memory: {result.memory_shortage}")
