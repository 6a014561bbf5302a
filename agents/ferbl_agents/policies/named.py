"""The built-in agents that play any rules, by name."""

import functools
from collections.abc import Callable

from ferbl_agents.policies.baselines import CallAgent, PassAgent, RaiseAgent
from ferbl_agents.policies.heuristics import STYLES, Heuristic
from ferbl_env.policy import Agent, RandomAgent
from ferbl_env.rules import Rules

_BASELINES: dict[type, str] = {
    RandomAgent: "random",
    CallAgent: "call",
    RaiseAgent: "raise",
    PassAgent: "pass",
}


def _baseline(kind: Callable[[], Agent], _: Rules) -> Agent:
    return kind()


ANY_RULES: dict[str, Callable[[Rules], Agent]] = {
    **{name: functools.partial(Heuristic, style=style) for name, style in STYLES.items()},
    **{name: functools.partial(_baseline, kind) for kind, name in _BASELINES.items()},
}


def name_among(agent: object) -> str | None:
    """Return the name in ANY_RULES that gives this agent, if there is one."""
    if type(agent) is Heuristic:
        return next((name for name, style in STYLES.items() if style == agent.style), None)
    return _BASELINES.get(type(agent))
