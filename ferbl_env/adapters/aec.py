"""The PettingZoo environment."""

import random
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from ferbl_env.adapters import common
from ferbl_env.arrays import Array
from ferbl_env.errors import InputError, brief, unknown
from ferbl_env.game import Game
from ferbl_env.global_state import state_high
from ferbl_env.rules import PASS, Rules
from ferbl_env.views import View


class FerblAECEnv(common.Adapter, AECEnv):  # type: ignore[misc]
    """Every seat is an agent, `player_0` and so on, until the episode ends.

    `env` makes one, and explains `rules`, `render_mode` and `strict`.
    """

    metadata: ClassVar[dict[str, Any]] = {
        **common.METADATA,
        "name": "ferbl_v0",
        "is_parallelizable": False,
    }

    def __init__(
        self, rules: Rules | str = "czech", *, render_mode: str | None = None, strict: bool = False
    ) -> None:
        super().__init__(rules, render_mode, strict)
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self.agents: list[str] = []
        self.agent_selection = self.possible_agents[0]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces: dict[str, spaces.Space[Any]] = {}
        self.observation_spaces: dict[str, spaces.Dict] = {}
        for agent in self.possible_agents:
            seen, self.action_spaces[agent] = self._spaces()
            mask = spaces.Box(0, 1, (self.rules.num_actions,), np.int8)
            self.observation_spaces[agent] = spaces.Dict(observation=seen, action_mask=mask)
        self.state_space = spaces.Box(0, state_high(self.rules), dtype=np.float32)
        self._seeds = random.Random()
        self._game: Game | None = None

    @property
    def game(self) -> Game:
        """The `Game` that is being played."""
        return common.started(self._game)

    def observation_space(self, agent: str) -> spaces.Dict:
        """Return the space of what `observe` gives `agent`."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Return the space of the `A` actions of `agent`."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start an episode from `seed`, or with the "cards" in `options`, as in `Game`."""
        cards = common.option(options, "cards")
        self._game = Game(
            self.rules, self._seeds.getrandbits(64) if seed is None else seed, cards=cards
        )
        if seed is not None:
            self._seeds.seed(int(seed))
        self.agents = agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(agents, False)
        self.truncations = self.terminations.copy()
        self.infos = {agent: {"illegal": False} for agent in agents}
        self.agent_selection = agents[self._game.seat]
        self._just_paid = False
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        """Return the "observation" `[D]` of `agent`, and its "action_mask" `[A]`."""
        game, seat = self.game, self._seat_of(agent)
        if seat == game.seat:
            mask = game.mask().view(np.int8)
        else:
            mask = np.zeros(self.rules.num_actions, np.int8)
            mask[PASS] = game.done  # some libraries draw an action from the last mask too
        return {"observation": game.observe(seat), "action_mask": mask}

    def state(self) -> Array:
        """Return the whole table, hidden cards included, as `state_layout` lays it out."""
        return self.game.state()

    def view(self, agent: str) -> View:
        """Return the `View` of `agent`, which is all that its seat knows."""
        return self.game.view(self._seat_of(agent))

    def step(self, action: int | None) -> None:
        """Play the selected agent's `action`, which is None once the episode is over."""
        game = self.game
        if game.done:
            self._retire(action)
            return
        agent = self.agent_selection
        action, illegal = self._refereed(game, game.seat, action)
        rewards = game.apply(action)
        self.infos[agent] = {"illegal": illegal}
        self._cumulative_rewards[agent] = 0.0
        if rewards:
            self.rewards = dict(zip(self.agents, rewards, strict=True))
            self._accumulate_rewards()
        elif self._just_paid:
            self.rewards = dict.fromkeys(self.agents, 0.0)
        self._just_paid = bool(rewards)
        if game.done:
            self.terminations = dict.fromkeys(self.agents, True)
        self.agent_selection = self.agents[0 if game.done else game.seat]
        if self.render_mode == "human":
            self.render()

    def render(self) -> str | Array | None:
        """Draw the table as the selected agent sees it."""
        return self._rendered(self.view(self.agent_selection))

    def close(self) -> None:
        """Do nothing, since nothing is held open."""

    def _seat_of(self, agent: str) -> int:
        try:
            return self._seats[agent]
        except (KeyError, TypeError):
            raise unknown("agent", agent, self._seats) from None

    def _retire(self, action: int | None) -> None:
        """Step a terminated agent as PettingZoo asks. All end together, so they leave in order."""
        if not self.agents:
            raise InputError("the episode is over; call reset()")
        if action is not None:
            raise InputError(
                f"the episode is over, so the action must be None, not {brief(action)}"
            )
        agent = self.agents.pop(0)
        del self.terminations[agent], self.truncations[agent]
        del self.infos[agent], self._cumulative_rewards[agent]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        if self.agents:
            self.agent_selection = self.agents[0]


def env(
    rules: Rules | str = "czech", *, render_mode: str | None = None, strict: bool = False
) -> FerblAECEnv:
    """Return Ferbl as a PettingZoo AEC environment, whose agents are `player_0` and so on.

    Args:
        rules: The rules, or the name of a preset.
        render_mode: "ansi" returns text, "human" prints it, and "rgb_array" returns a picture.
        strict: Whether an illegal action raises. Otherwise the lowest legal one replaces it.
    """
    return FerblAECEnv(rules, render_mode=render_mode, strict=strict)
