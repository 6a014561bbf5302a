"""Evidence of strength where no exact figure exists. A small lower bound on NashConv is none."""

import numpy as np

from ferbl_agents import load
from ferbl_env import PASS, Tables, observation_layout
from ferbl_env.core import BETTING
from ferbl_env.policy import draw_actions
from ferbl_experiments import tournament


def passing_rates(agent, rules):
    """Return how often `agent` passes against a bet on four cards, with the best and worst hands.

    The decisions come from play that is half the agent's own and half `bluffer`'s.
    """
    tables, rng, layout = (
        Tables(rules, 1000, seed=0),
        np.random.default_rng(0),
        observation_layout(rules),
    )
    step, rival, wins, passes = tables.reset(), load("bluffer", rules), [], []
    for _ in range(40):
        seen, chances = step.observation, agent.probabilities(*step[:2])
        asked = (seen[:, layout.phase][:, BETTING] > 0) & (seen[:, layout.to_call][:, 0] > 0)
        wins.append(seen[asked, layout.win_chance.start])
        passes.append(chances[asked, PASS])
        step = tables.step(draw_actions((chances + rival.probabilities(*step[:2])) / 2, rng))
    wins, passes = np.concatenate(wins), np.concatenate(passes)
    best, worst = wins >= np.quantile(wins, 0.95), wins <= np.quantile(wins, 0.05)
    return passes[best].mean(), passes[worst].mean()


def least_winnings(agent, rival, rules, deals=20_000):
    """Return the low end of the 95% interval of what `agent` wins alone at a table of `rival`."""
    entrants = {"agent": agent, "rival": rival}
    result = tournament(entrants, rules, episodes=deals // rules.deals, format="pairs")
    return result.standing("agent").against["rival"].ci95[0]
