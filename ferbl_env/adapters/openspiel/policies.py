"""Agents as OpenSpiel's policies, and its policies as agents."""

from typing import Any

import numpy as np

from ferbl_env.actions import actions_in, mask_of
from ferbl_env.adapters.openspiel.decoding import histories_of
from ferbl_env.adapters.openspiel.game import NAME, FerblGame
from ferbl_env.adapters.openspiel.nodes import observe
from ferbl_env.arrays import Bools, Floats
from ferbl_env.errors import InputError, brief
from ferbl_env.extras import extra
from ferbl_env.layout import observation_layout
from ferbl_env.policy import Agent, ask, check_own_rules
from ferbl_env.rules import Rules, check_playable

with extra("openspiel"):
    from open_spiel.python.policy import Policy

_REMEMBERED = 50_000  # observations; a walk of the tree meets each one many times


class AgentPolicy(Policy):  # type: ignore[misc]
    """Plays a Ferbl agent as an OpenSpiel policy for every seat.

    Args:
        game: What `load_game` gave.
        agent: An object with `probabilities`. Its answers are cached, so make a new policy if it
            changes.
    """

    def __init__(self, game: FerblGame, agent: Agent) -> None:
        self._rules = _rules_of(game)
        if isinstance(agent, type) or not isinstance(agent, Agent):
            raise InputError(
                f"a policy needs an object with a probabilities method, not {brief(agent)}"
            )
        check_own_rules(agent, self._rules)
        super().__init__(game, list(range(self._rules.players)))
        self._agent = agent
        self._answers: dict[bytes, dict[int, float]] = {}

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        """Return each legal action's chance in `state`, or none if `player_id` is not to act."""
        node = state.node
        if not node.legal or player_id not in (None, node.seat):
            return {}
        observation = observe(self._rules, node.states, node.seat)
        key = observation.tobytes()
        if key not in self._answers:
            if len(self._answers) == _REMEMBERED:
                self._answers.clear()
            mask = mask_of(node.legal, self._rules.num_actions)
            (chances,) = ask(
                self._agent,
                observation[None],
                mask[None],
                lambda _: brief(state.observation_string()),
            ).tolist()
            self._answers[key] = {action: chances[action] for action in actions_in(node.legal)}
        return self._answers[key].copy()


class PolicyAgent:
    """Plays an OpenSpiel policy as a Ferbl agent, far more slowly than Ferbl's own agents play.

    The policy is shown one state at a time, with the seat's own information and made-up hidden
    cards. If two face-up choices show equivalent cards, it may be told the one that was not made.

    Args:
        game: What `load_game` gave. It must have `deals=1`, since an observation holds nothing
            about earlier deals.
        policy: A policy in Python or C++. The `average_policy()` of a C++ solver points into the
            solver, so keep the solver alive.
    """

    def __init__(self, game: FerblGame, policy: Any) -> None:
        self.rules = _rules_of(game)
        if self.rules.deals > 1:
            raise InputError(
                "an OpenSpiel policy can be an agent only with deals=1: "
                "it recalls earlier deals, which an observation lacks"
            )
        if isinstance(policy, type) or not hasattr(policy, "action_probabilities"):
            raise InputError(
                f"a policy is an object with an action_probabilities method, not {brief(policy)}"
            )
        if isinstance(getattr(policy, "game", None), FerblGame):
            check_playable("the policy", policy.game.rules, self.rules)
        self._game, self._policy = game, policy

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        """Return the chances `[B, A]` for `observations` and `masks`, as any `Agent` does."""
        observations = np.asarray(observations, np.float32)
        size = observation_layout(self.rules).size
        if observations.shape[1:] != (size,):
            raise InputError(
                f"an agent for {self.rules} takes observations of shape (B, {size}), "
                f"not {observations.shape}"
            )
        distinct, copies = np.unique(observations, axis=0, return_inverse=True)
        answers = [self._answer(history) for history in histories_of(self.rules, distinct)]
        return np.reshape(answers, (-1, self.rules.num_actions))[copies.ravel()]

    def _answer(self, history: list[int]) -> Floats:
        state = self._game.new_initial_state()
        for move in history:
            state.apply_action(move)
        chances = np.zeros(self.rules.num_actions)
        for action, chance in self._policy.action_probabilities(state).items():
            chances[action] = chance
        return chances


def _rules_of(game: object) -> Rules:
    if not isinstance(game, FerblGame):
        raise InputError(f"the game must be OpenSpiel's {NAME}, not {brief(game)}")
    return game.rules
