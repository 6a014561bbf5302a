"""How good a learner's agent is, for its logs. Nothing here touches the learner's state."""

import numpy as np

from ferbl_agents.evaluation import methods
from ferbl_agents.evaluation.exact import ExactResponse
from ferbl_agents.evaluation.exploitability import exploit_by_sampling
from ferbl_agents.evaluation.policy_iteration import Field
from ferbl_agents.policies.heuristics import STYLES
from ferbl_agents.specs import load
from ferbl_agents.tree.public_tree import tree_size
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules

DEALS = 20_000  # against each heuristic
MAX_EPISODE = 32  # deals; longer episodes are cut to this, since few tables would play slowly
SAMPLED_DEALS = 120_000  # for a sampled response, over all seats
# By seats, the trees whose exact NashConv takes no more than a few seconds.
QUICK_TREE = {2: 3000, 3: 600}


def assess(agent: Agent, rules: Rules, seed: int) -> dict[str, float]:
    """Return the visos a deal won alone at a table of each heuristic, and NashConv in self-play."""
    rules = rules.replace(deals=min(rules.deals, MAX_EPISODE))
    scalars = {f"winnings/{name}": _winnings(agent, name, rules, seed) for name in STYLES}
    table = [agent] * rules.players
    possible = not methods.obstacle_to_exact(rules, methods.EXPLOITING, methods.memory_limit(None))
    if possible and tree_size(rules).decisions <= QUICK_TREE[rules.players]:
        return {**scalars, "nash_conv": sum(ExactResponse(rules, table).gains)}
    found = exploit_by_sampling(rules, (), table, SAMPLED_DEALS // rules.players, seed)
    return {**scalars, "nash_conv_lower_bound": found.nash_conv}


def _winnings(agent: Agent, heuristic: str, rules: Rules, seed: int) -> float:
    table, rng = Field(rules, [load(heuristic, rules)] * rules.players), np.random.default_rng(seed)
    tables = table.new_tables(max(DEALS // rules.deals // rules.players, 1) * rules.players, rng)
    seats = tables.rows % rules.players
    returns = table.match(tables, agent, seats).play_episodes(rng)
    return float(returns[tables.rows, seats].mean() / rules.deals)
