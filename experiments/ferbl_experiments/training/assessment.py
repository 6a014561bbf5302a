"""How good a learner's agent is, for its logs. Nothing here touches the learner's state."""

import numpy as np

from ferbl_agents.evaluation import methods
from ferbl_agents.evaluation.exploitability import measure
from ferbl_agents.evaluation.narrowing import Request
from ferbl_agents.evaluation.policy_iteration import Field
from ferbl_agents.policies.heuristics import STYLES
from ferbl_agents.specs import load
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules

DEALS = 20_000  # against each heuristic
MAX_EPISODE = 32  # deals; longer episodes are cut to this, since few tables would play slowly
BOUNDING_SECONDS = 10.0  # of work for NashConv, as `evaluation.effort` counts it


def assess(agent: Agent, rules: Rules, seed: int) -> dict[str, float]:
    """Return the visos a deal won alone at a table of each heuristic, and NashConv in self-play.

    Where NashConv is not exact, its lower bound takes its place, with the upper one if it is known.
    """
    rules = rules.replace(deals=min(rules.deals, MAX_EPISODE))
    scalars = {f"winnings/{name}": _winnings(agent, name, rules, seed) for name in STYLES}
    table, memory = [agent] * rules.players, methods.memory_limit(None)
    limits = methods.Limits(memory, BOUNDING_SECONDS, strict=True)
    request = Request(rules, (), table, seed, memory, BOUNDING_SECONDS, brief=True)
    return scalars | measure(request, methods.choose(methods.AUTO, rules, table, limits)).logged()


def _winnings(agent: Agent, heuristic: str, rules: Rules, seed: int) -> float:
    table, rng = Field(rules, [load(heuristic, rules)] * rules.players), np.random.default_rng(seed)
    tables = table.new_tables(max(DEALS // rules.deals // rules.players, 1) * rules.players, rng)
    seats = tables.rows % rules.players
    returns = table.match(tables, agent, seats).play_episodes(rng)
    return float(returns[tables.rows, seats].mean() / rules.deals)
