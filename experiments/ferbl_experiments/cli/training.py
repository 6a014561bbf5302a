"""`ferbl train`."""

from pathlib import Path
from typing import Annotated

import typer

from ferbl_experiments.cli import options, output


def train(
    learner: Annotated[str, typer.Argument(help="ppo, dqn, nfsp or deep-cfr.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run's folder.")],
    steps: Annotated[
        int | None, typer.Option(help="Stop at this many decisions since the run's start.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="Stop at this many minutes since the run's start.")
    ] = None,
    opponents: Annotated[
        list[str] | None,
        typer.Option(
            "--opponents",
            "--opponent",
            metavar="SPEC,...",
            help="Agents that fill the other seats. By default self-play, or equity for dqn.",
        ),
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A TOML file of settings. Flags override it."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--setting", metavar="KEY=VALUE", help="A setting of the learner. Repeatable."
        ),
    ] = None,
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    seed: options.RunSeedOption = None,
    device: Annotated[str | None, typer.Option(help="cpu or cuda.", show_default="cpu")] = None,
    resume: options.ResumeOption = False,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Train a learning agent, with TensorBoard logs and checkpoints in its folder."""
    from ferbl_experiments.config_files import parse_assignments, read_config
    from ferbl_experiments.training import runner
    from ferbl_experiments.training.folder import read_plan

    given = {**(read_config(config) if config else {}), **parse_assignments(settings or [])}
    flags = {"steps": steps, "minutes": minutes, "seed": seed, "device": device, "rules": rules}
    if steps is not None or minutes is not None:
        given |= {"steps": None, "minutes": None}
    given |= {name: value for name, value in flags.items() if value is not None}
    if opponents:
        given["opponents"] = [spec for specs in opponents for spec in specs.split(",") if spec]
    run = {name: given.pop(name) for name in flags if name in given}
    run["rules"] = options.chosen_rules(
        run.get("rules"), players, changes, lambda: read_plan(out).rules if resume else "czech"
    )
    with output.results_only():
        result = runner.train(
            learner,
            out=out,
            settings=given,
            resume=resume,
            overwrite=overwrite,
            progress=True,
            **run,
        )
    if as_json:
        output.print_json(result.as_dict())
        return
    output.say(f"{learner} on {result.rules}: {result.steps:,} decisions in {result.seconds:.0f} s")
    rows = ([name, f"{value:+.4f}"] for name, value in result.assessment.items())
    output.print_table(["measure", "visos a deal"], rows, left=[0])
    output.say(f"The agent is stored in {out}; watch the run with: tensorboard --logdir {out}")


COMMANDS = (train,)
