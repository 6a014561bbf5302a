"""`ferbl train`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ferbl_experiments.cli import options, output
from ferbl_experiments.cli.stopping import resumable

if TYPE_CHECKING:
    from ferbl_experiments.training.result import TrainingResult


def train(
    learner: Annotated[
        str,
        typer.Argument(help="ppo, dqn, nfsp, deep-cfr, psro, range, or FILE.py:ClassName."),
    ],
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
            help="These agents fill the other seats. The default is self-play, or equity for dqn.",
        ),
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A TOML file of settings. Flags override it."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--setting",
            metavar="KEY=VALUE",
            help="Change a setting of the learner, from docs/training.md. It can be repeated.",
        ),
    ] = None,
    rules: options.RulesOption = None,
    players: options.PlayersOption = None,
    changes: options.SetOption = None,
    seed: options.RunSeedOption = None,
    seeds: Annotated[
        str | None,
        typer.Option(metavar="0-4,7", help="Train from each of these seeds, in DIR/seed-N."),
    ] = None,
    workers: options.WorkersOption = 1,
    ray: options.RayOption = None,
    device: Annotated[str | None, typer.Option(help="cpu or cuda.", show_default="cpu")] = None,
    resume: options.ResumeOption = False,
    overwrite: options.OverwriteOption = False,
    as_json: options.JsonOption = False,
    weights: Annotated[
        str | None,
        typer.Option(metavar="W,...", help="Draw the opponents by these weights, in their order."),
    ] = None,
    init: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="Start from this agent's weights, or by imitating it."),
    ] = None,
    deals: options.DealsOption = None,
    assess_every: Annotated[
        int | None,
        typer.Option(
            metavar="STEPS",
            help="Assess by steps, at each multiple of this.",
            show_default="by the clock",
        ),
    ] = None,
) -> None:
    """Train a learning agent, with TensorBoard logs and checkpoints in its folder."""
    from ferbl_agents.entrants import resolve
    from ferbl_env import Rules
    from ferbl_experiments.config_files import parse_assignments, read_config
    from ferbl_experiments.training import runner
    from ferbl_experiments.training.folder import TrainingFolder
    from ferbl_experiments.training.seeds import begun_run, parse_seeds, train_seeds

    given = {**(read_config(config) if config else {}), **parse_assignments(settings or [])}
    flags = {"steps": steps, "minutes": minutes, "seed": seed, "device": device, "rules": rules}
    flags["assess_every"] = assess_every
    if steps is not None or minutes is not None:
        given |= {"steps": None, "minutes": None}
    given |= {name: value for name, value in flags.items() if value is not None}
    if opponents:
        given["opponents"] = [spec for text in opponents for spec in text.split(",") if spec]
    if weights is not None:
        given["weights"] = weights.split(",")
    if init is not None:
        given["init"] = init
    run = {name: given.pop(name) for name in flags if name in given}
    if seeds is None and (workers != 1 or ray is not None):
        raise typer.BadParameter("--workers and --ray share out the runs of --seeds; give that too")
    if seeds is not None and seed is not None:
        raise typer.BadParameter("--seed and --seeds exclude each other")
    many = [] if seeds is None else parse_seeds(seeds)

    def default_rules() -> Rules | str:
        if resume:
            folder = begun_run(out, many) if many else TrainingFolder(out)
            return Rules(**folder.read_setup()["rules"])
        return resolve(given["init"]).rules if given.get("init") else "czech"

    run["rules"] = options.chosen_rules(run.get("rules"), players, changes, default_rules, deals)
    run |= {"out": out, "settings": given, "resume": resume, "overwrite": overwrite}
    with output.results_only(), resumable(out, TrainingFolder.MARKER):
        if many:
            run.pop("seed", None)
            results = train_seeds(
                learner, seeds=many, workers=workers, ray=ray, progress=True, **run
            )
        else:
            results = (runner.train(learner, progress=True, **run),)
    if as_json:
        output.print_json(
            {"runs": [each.as_dict() for each in results]} if many else results[0].as_dict()
        )
    else:
        _print(results, out)


def _print(results: "tuple[TrainingResult, ...]", out: Path) -> None:
    for result in results:
        output.say(
            f"{result.learner} on {result.rules}, seed {result.seed}: "
            f"{result.steps:,} decisions in {result.seconds:.0f} s"
        )
        rows = ([name, f"{value:+.4f}"] for name, value in result.assessment.items())
        output.print_table(["measure", "visos a deal"], rows, left=[0])
        if result.memory_shortage:
            output.say(result.memory_shortage)
        output.say(f"The agent is stored in {result.folder}")
    output.say(f"Draw the curves with: ferbl report {shlex.quote(str(out))}")
    output.say(f"Watch the training with: tensorboard --logdir {out}")
