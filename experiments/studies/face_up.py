"""Face-up cards: the time of the exact method, and the experts' NashConv in the last round alone.

Run it on an idle machine: `python experiments/studies/face_up.py`.
"""

import json

import numpy as np

from ferbl_agents import exploit, load
from ferbl_agents.evaluation.methods.last_round import search
from ferbl_agents.evaluation.statistics import RunningMean
from ferbl_agents.expert import GAMES
from ferbl_agents.play.rollout import Rollout, draws_in_turn
from ferbl_agents.ranges.tree_reach import subgame_at
from ferbl_agents.tree.shared_cards import SharedCards
from ferbl_env import Agent, Rules
from ferbl_env.core import BETTING, Batch
from ferbl_env.provenance import UNIT
from machine import Figures, apart, describe_machine

SEED, DEALS = 0, 400


def exactly(spec: str, rules: Rules) -> Figures:
    return {"nash_conv": exploit(spec, rules, method="exact").nash_conv}


def last_round_alone(spec: str, rules: Rules) -> Figures:
    """Return what the seats gain in all by a best response from the start of the last round on."""
    agent, rng, model = load(spec, rules), np.random.default_rng(SEED), SharedCards()
    assert isinstance(agent, Agent)
    tables, gains = Batch.draw(rules, DEALS, rng), np.zeros((DEALS, 1))
    rollout = Rollout.between(tables, [agent], np.zeros((DEALS, rules.players), np.int64))
    rollout.play(draws_in_turn(rng), until=lambda rows: tables.phases[rows] == BETTING)
    rounds = np.flatnonzero(tables.phases == BETTING)
    for row in rounds.tolist():
        table = tables.take(np.array([row]))
        subgame = subgame_at(table, [agent] * rules.players, rng)
        gains[row] = sum(
            search(table, subgame, at, model, rng)[0] for at in table.live_positions(0)
        )
    mean = RunningMean.empty(1)
    mean.add(gains)
    return {"mean": mean.mean[0], "margin": mean.margins[0], "last rounds": len(rounds)}


def main() -> None:
    print(json.dumps({"unit": UNIT, "seed": SEED, **describe_machine()}))
    for spec in ("expert-v2", "expert-v3"):
        print(spec, json.dumps(last_round_alone(spec, GAMES["austrian-3"])), flush=True)
    for spec, ranks in (("equity", 5), ("expert-v3", 8)):
        figures = apart(exactly, spec, GAMES["austrian-2"].replace(ranks=ranks))
        print(f"{spec}, {ranks} ranks", json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
