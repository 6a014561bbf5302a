"""The learners' baselines by steps, and what seeing the cards is worth to a network.

Name the parts to run: `python experiments/studies/baselines.py heads-up range austrian imitation`.
All of them take about half an hour on two cores. Runs that are in `runs/baselines` already go on.
"""

import itertools
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ferbl_agents import exploit, load
from ferbl_agents.learners.choosing import learner_class
from ferbl_agents.progress import silent
from ferbl_env import Rules
from ferbl_env.provenance import UNIT
from ferbl_experiments import TrainingResult, tournament, train_seeds
from ferbl_experiments.training.comparison import compare
from machine import Figures, describe_machine

FOLDER = Path("runs/baselines")
PICTURE = Path(__file__).parents[2] / "docs/images/learners.png"
SEEDS = (11, 12)  # neither was used for tuning
LEARNERS, INPUTS = ("ppo", "deep-cfr", "nfsp"), ("cards", "strength")
IMITATED_DEALS, COMPARED_DEALS = (4_000_000, 8_000_000), 200_000


def trained(name: str, learner: str, preset: str, **options: Any) -> tuple[TrainingResult, ...]:
    out = FOLDER / name
    return train_seeds(
        learner, preset, seeds=SEEDS, out=out, workers=2, resume=out.exists(), **options
    )


def exploitability(runs: tuple[TrainingResult, ...]) -> Figures:
    return {f"seed {r.seed}": {p["steps"]: p["nash_conv"] / 2 for p in r.curve} for r in runs}


def heads_up() -> Figures:
    limits = {"steps": 30_000_000, "assess_every": 5_000_000}
    found = {each: exploitability(trained(each, each, "heads-up", **limits)) for each in LEARNERS}
    compare([FOLDER / learner for learner in LEARNERS]).draw(PICTURE)
    return found


def ranges() -> Figures:
    return exploitability(trained("range", "range", "heads-up", minutes=10, assess_every=1_000_000))


def austrian() -> Figures:
    """Train PPO with and without the cards for equal steps, and seat each among others."""
    runs = {
        inputs: trained(
            inputs,
            "ppo",
            "austrian",
            steps=8_000_000,
            assess_every=8_000_000,
            settings={"inputs": inputs},
        )
        for inputs in INPUTS
    }
    found: Figures = {}
    for seed, *pair in zip(SEEDS, *runs.values(), strict=True):
        agents = {inputs: run.agent for inputs, run in zip(INPUTS, pair, strict=True)}
        result = tournament(
            {**agents, "expert": "expert-v2"}, "austrian", episodes=COMPARED_DEALS, format="pairs"
        )
        against = {standing.name: standing.against for standing in result.agents}
        for inputs, run in zip(INPUTS, pair, strict=True):
            wins = {rival: [won.mean, won.ci95] for rival, won in against[inputs].items()}
            found[f"{inputs}, seed {seed}"] = {"alone among": wins, **run.assessment}
    return found


def imitation() -> Figures:
    """Return the exploitability of PPO's network when it imitates `expert` on `heads-up`."""
    rules, kind, found = Rules.preset("heads-up"), learner_class("ppo"), {}
    for inputs, deals in itertools.product(INPUTS, IMITATED_DEALS):
        settings = kind.SETTINGS.from_dict({"inputs": inputs, "init_deals": deals})
        learner = kind(rules, settings, SEEDS[0])
        learner.start_from(load("expert-v2", rules), silent)
        found[f"{inputs}, {deals:,} deals"] = exploit(learner.agent()).exploitability
    return found


PARTS: dict[str, Callable[[], Figures]] = {
    "heads-up": heads_up,
    "range": ranges,
    "austrian": austrian,
    "imitation": imitation,
}

if __name__ == "__main__":
    results = {name: PARTS[name]() for name in sys.argv[1:]}
    print(json.dumps({**results, "unit": UNIT, **describe_machine("torch")}, indent=2))
