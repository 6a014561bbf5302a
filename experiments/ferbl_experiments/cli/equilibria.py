"""`ferbl exploit` and `ferbl solve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ferbl_experiments.cli import options, output

if TYPE_CHECKING:
    from ferbl_agents import Exploitability, Solution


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
    method: options.MethodOption = "auto",
    samples: Annotated[
        int | None, typer.Option(help="Fit a sampled response on this many deals a seat.")
    ] = None,
    memory: options.MemoryOption = None,
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    seed: options.SeedOption = 0,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Measure what a best response gains against agents, and say where they leak."""
    import ferbl_agents
    from ferbl_agents.specs import default_rules
    from ferbl_agents.storage.files import prepare_new_file

    game = options.chosen_rules(rules, players, changes, lambda: default_rules(specs))
    if out:
        prepare_new_file(out, overwrite)
    with output.results_only():
        result = ferbl_agents.exploit(
            specs, game, method=method, samples=samples, seed=seed, memory=memory, progress=True
        )
    if out:
        ferbl_agents.save(
            result.response, out, {"response_to": result.as_dict()}, overwrite=overwrite
        )
    if as_json:
        output.print_json(result.as_dict())
        return
    _print_exploitability(result)
    if out:
        output.say(f"The {'best' if result.exact else 'fitted'} response is stored in {out}")
        if not all(result.gain_found or [True]):
            output.say("In a seat where no gain was found, it may do worse than the agent")


def solve(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to store the strategy.")],
    target: Annotated[
        float | None,
        typer.Option(
            metavar="NASH_CONV",
            help="Stop at this NashConv. With no limit given, an exact run stops at 0.001.",
        ),
    ] = None,
    iterations: Annotated[
        int | None, typer.Option(help="Stop at this iteration since the run's start.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="Stop at this many minutes since the run's start.")
    ] = None,
    method: options.MethodOption = "auto",
    memory: options.MemoryOption = None,
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    seed: options.RunSeedOption = None,
    resume: options.ResumeOption = False,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Approach an equilibrium of a one-deal game. Logs and checkpoints go to FILE.run."""
    import ferbl_agents
    from ferbl_agents.solvers.solve import setup_of_run

    game = options.chosen_rules(
        rules, players, changes, lambda: setup_of_run(out).rules if resume else "czech"
    )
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
    )
    if as_json:
        output.print_json(result.as_dict())
    else:
        _print_solution(result, out)


def _print_exploitability(result: "Exploitability") -> None:
    output.say(f"{result.rules}: {'exact' if result.exact else 'sampled'}, in visos a deal")
    if not result.exact:
        output.say(
            f"A response fitted on {result.samples:,} deals a seat "
            f"and scored on {result.scored_deals:,}, seed {result.seed}"
        )
    rows = [[str(seat), name] for seat, name in enumerate(result.agents)]
    if result.values_ci95 and result.gains_ci95 and result.gain_found:
        headers = ["value", "95% interval", "gain at least", "95% interval"]
        for seat, row in enumerate(rows):
            row += [f"{result.values[seat]:+.4f}", output.interval(result.values_ci95[seat])]
            cells = [f"{result.gains[seat]:.4f}", output.interval(result.gains_ci95[seat], "")]
            row += cells if result.gain_found[seat] else ["none found", ""]
    else:
        headers = ["value", "best-response gain"]
        for row, value, gain in zip(rows, result.values, result.gains, strict=True):
            row += [f"{value:+.6f}", f"{gain:.6f}"]
    output.print_table(["seat", "agent", *headers], rows, left=[1])
    output.say(_verdict(result))
    if result.leaks:
        output.say()
        rows = [[f"{leak.cost:.3g}", str(leak)] for leak in result.leaks]
        output.print_table(["cost" if result.exact else "about", "costliest leaks"], rows, left=[1])


def _print_solution(result: "Solution", out: Path) -> None:
    output.say(
        f"{result.rules}: {result.iterations:,} iterations of {result.method} "
        f"in {result.seconds:.0f} s, in visos a deal"
    )
    digits = 6 if result.exact else 4
    rows = (
        [str(seat), f"{value:+.{digits}f}", f"{gain:.{digits}f}"]
        for seat, (value, gain) in enumerate(zip(result.values, result.gains, strict=True))
    )
    headers = (
        ["value", "best-response gain"] if result.exact else ["sampled value", "gain at least"]
    )
    output.print_table(["seat", *headers], rows, left=[])
    output.say(_verdict(result))
    if result.target and not result.exact:
        output.say(f"A lower bound cannot show that the target of {result.target:g} is reached")
    elif result.reached_target is False:
        output.say(f"The target of {result.target:g} is not reached; --resume with a higher limit")
    elif result.reached_target:
        claim = "Solved to within" if result.rules.players == 2 else "An equilibrium within"
        output.say(f"{claim} {result.target:g}")
    output.say(f"The strategy is stored in {out}")


def _verdict(result: "Exploitability | Solution") -> str:
    if result.nash_conv_ci95:
        bounds = output.interval(result.nash_conv_ci95, "")
        return f"NashConv: at least {result.nash_conv:.4f}, a lower bound (95% interval {bounds})"
    half = f"; exploitability: {result.nash_conv / 2:.6f}" if result.rules.players == 2 else ""
    return f"NashConv: {result.nash_conv:.6f}{half}"


COMMANDS = (exploit, solve)
