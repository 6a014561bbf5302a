"""`ferbl check`."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from ferbl_experiments.cli import options, output

if TYPE_CHECKING:
    from ferbl_experiments.tournaments.check import Check


def check(
    spec: options.SpecArgument,
    competition: options.CompetitionOption = None,
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    deals: options.DealsOption = None,
    changes: options.SetOption = None,
    time_limit: options.TimeLimitOption = None,
    time_budget: options.TimeBudgetOption = None,
    memory_limit: options.MemoryLimitOption = None,
    seed: options.SeedOption = 0,
    as_json: options.JsonOption = False,
) -> None:
    """Try one bot under a competition's rules and limits. Exit status 0 is a pass, and 1 a fail."""
    from ferbl_agents.entrants import default_rules, resolve
    from ferbl_experiments.tournaments import check, entries, terms

    entrant, error = check.entry_named(spec)
    beside = check.folder_beside(entrant)
    file = competition or entries.terms_in(beside) or entries.terms_in(Path())
    given = options.chosen_terms(
        file, rules, players, changes, lambda: default_rules([] if error else [entrant]), deals
    )
    usual = given.get("limits", terms.LIMITS)
    limits = options.bot_limits(time_limit, memory_limit, None, time_budget, usual)
    with output.results_only():
        found = check.check(resolve(entrant, given["rules"]), limits, seed, error)
    output.show(found, options.chosen_form(as_json), _print, file)
    raise typer.Exit(found.fault is not None)


def _print(found: "Check", file: Path | None) -> None:
    limits = found.limits
    terms = f"by {file}" if file else "with no competition file"
    output.say(f"Checked {found.name} in {found.rules}, {terms}.")
    if found.deals:
        output.say(f"  played        {found.deals:,} deals, with {found.moves:,} moves")
    if found.slowest_seconds is not None:
        slowest = f"{_milliseconds(found.slowest_seconds)} (limit {limits.seconds:g} s)"
        output.say(f"  slowest move  {slowest}, {found.slowest_spot}")
    if found.seconds_a_move is not None and limits.budget:
        mean, budget = _milliseconds(found.seconds_a_move), _milliseconds(limits.budget)
        output.say(f"  mean move     {mean} (budget {budget})")
    if found.seconds_a_start is not None:
        start = _milliseconds(found.seconds_a_start)
        output.say(f"  mean start    {start} of waiting (limit {limits.start_seconds:g} s)")
    if found.peak_megabytes is not None:
        output.say(
            f"  peak memory   {found.peak_megabytes:,.0f} MB (limit {limits.gigabytes:g} GB)"
        )
    if found.score:
        output.say(
            f"  first score   {found.score.mean:+z.4f} visos a deal against the four heuristics "
            f"(95% interval {output.interval(found.score.ci95)})"
        )
    if found.fault is None:
        output.say("PASS")
        return
    if found.printed.strip() and found.printed.strip()[-200:] not in (found.traceback or ""):
        output.say_lines(f"\nThe bot printed:\n{found.printed}")
    if found.traceback:
        output.say_lines(f"\n{found.traceback}")
    output.say(f"FAIL: {found.fault}")


def _milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.0f} ms" if seconds >= 0.01 else f"{1000 * seconds:.2g} ms"
