"""`ferbl grade`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ferbl_experiments.cli import options, output
from ferbl_experiments.cli.stopping import if_stopped, resumable

if TYPE_CHECKING:
    from ferbl_experiments.app.grading.result import Grade


def grade(
    spec: Annotated[
        str,
        typer.Argument(metavar="SPEC|HISTORY", help=f"A hand history. Or: {options.SPECS_HELP}"),
    ],
    decisions: Annotated[
        int | None, typer.Option(help="Ask for about this many moves.", show_default="600")
    ] = None,
    player: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Whom to grade in a history.",
            show_default="you, or the only one that is not the reference",
        ),
    ] = None,
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="SPEC",
            help="The agent that fills the other seats and sets the standard.",
            show_default="expert, or else expert-search",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A folder for the answers.", show_default="a new one under ./runs"
        ),
    ] = None,
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    deals: options.DealsOption = None,
    time_limit: options.TimeLimitOption = None,
    memory_limit: options.MemoryLimitOption = None,
    fault_limit: options.FaultLimitOption = None,
    seed: options.RunSeedOption = None,
    resume: options.ResumeOption = False,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
    table: options.TableOption = None,
) -> None:
    """Measure a slow player by what each of its moves costs, in a few hundred decisions."""
    from ferbl_agents.entrants import resolve
    from ferbl_agents.storage.files import new_run_path
    from ferbl_experiments.app.grading import runner
    from ferbl_experiments.app.grading.folder import GradeFolder

    form, is_history = options.chosen_form(as_json, table), runner.is_history(spec)
    game = None
    if changes or (rules, players, deals) != (None, None, None):
        own = (lambda: "czech") if is_history else (lambda: resolve(spec).rules)
        game = options.chosen_rules(rules, players, changes, own, deals)
    if is_history:
        if out or resume or overwrite or decisions is not None:
            raise typer.BadParameter(
                "a history is graded whole and needs no folder, so leave out "
                "--decisions, --out, --resume and --overwrite"
            )
        with output.results_only(), if_stopped("the history is as it was"):
            found = runner.grade_history(
                spec, player, game, reference=reference, seed=seed or 0, progress=True
            )
    elif player is not None:
        raise typer.BadParameter(f"--player chooses from a history, and {spec!r} is none")
    else:
        out = out if out or resume else new_run_path("grade")
        with output.results_only(), resumable(out or Path(), GradeFolder.MARKER):
            found = runner.grade(
                spec,
                game,
                decisions=decisions,
                reference=reference,
                seed=seed,
                out=out,
                limits=options.bot_limits(time_limit, memory_limit, fault_limit),
                resume=resume,
                overwrite=overwrite,
                progress=True,
            )
    output.show(found, form, print_grade)
    if out and not form:
        output.say(f"The answers, the hands and this result are in {out}")


def print_grade(found: "Grade") -> None:
    from ferbl_env.rendering.words import ROUNDS
    from ferbl_experiments.app.grading.result import MISTAKES

    loss, reference = found.loss, found.reference
    output.say(
        f"{found.agent} in {found.rules}: {loss.decisions:,} decisions, {found.deals:,} deals"
    )
    figure = f"{loss.mean:z.3f}" + (f" ± {loss.ci95[1] - loss.mean:.3f}" if loss.ci95 else "")
    output.say(f"Loss against the play of {reference}: {figure} visos a deal, with its 95% margin")
    if not found.among_reference:
        output.say(f"Its rivals were not all {reference}, but it is judged as if they were")
    parts = ("round", found.by_round, ROUNDS), ("kind of mistake", found.by_mistake, MISTAKES)
    for title, losses, names in parts:
        output.say()
        rows = ([names[key], n.figure().text(), f"{n.decisions:,}"] for key, n in losses.items())
        output.print_table([title, "loss a deal", "decisions"], rows, left=[0])
    if found.costliest:
        output.say()
        output.say("The costliest decisions, in visos against the best move:")
    for mistake in found.costliest:
        output.say(f"{mistake.cost:7.2f}  {mistake.words}")
        output.say(f"         {mistake.link}")
    output.say()
    if found.costliest:
        output.say("The links open while `ferbl play --web` runs.")
    output.say("A grade does not show how far a player can be exploited; `ferbl exploit` does.")
