"""The Gymnasium vector environment: many learners' tables in one compiled batch."""

import warnings
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ferbl_env.actions import as_actions
from ferbl_env.adapters import common
from ferbl_env.adapters.opponents import Opponents, Turns
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.batch import Batch
from ferbl_env.engine.betting import NOBODY
from ferbl_env.engine.results import observe_results
from ferbl_env.engine.streams import checked_seed, make_streams
from ferbl_env.errors import InputError, brief, whole_number
from ferbl_env.game import parse_deals
from ferbl_env.moves import illegal_move
from ferbl_env.rules import PASS, Rules
from ferbl_env.tables import MAX_TABLES
from ferbl_env.views import DealResult, View


class FerblVectorEnv(common.LearnerAdapter, VectorEnv[Floats, Ints, Array]):
    """Runs many copies of `FerblEnv` as one compiled batch.

    Args:
        num_envs: The number of tables, `B`.
        rules, opponents, seat, strict, render_mode: These are as in `FerblEnv`.
        autoreset_mode: An ended table restarts in Gymnasium's `NEXT_STEP` or `SAME_STEP`.
        max_episode_steps: The number of steps after which an episode is truncated.
    """

    metadata = common.METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        rules: Rules | str = "czech",
        opponents: Opponents = None,
        seat: int | None = None,
        strict: bool = False,
        render_mode: str | None = None,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_TABLES)
        super().__init__(rules, opponents, seat, strict, render_mode, self.num_envs)
        self.single_observation_space, self.single_action_space = self._spaces()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.metadata = self.metadata | {"autoreset_mode": _checked_mode(autoreset_mode)}
        self._max_steps = np.inf
        if max_episode_steps is not None:
            self._max_steps = whole_number("max_episode_steps", max_episode_steps, 1)
        self._started: Batch | None = None
        self._ended: Bools = np.zeros(self.num_envs, np.bool_)

    @property
    def _batch(self) -> Batch:
        return common.started(self._started)

    def reset(
        self, *, seed: int | list[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Start a new episode at every table, and return the observations `[B, D]` and the infos.

        Args:
            seed: One number, from which each table draws a stream of its own.
            options: Its entry "cards" gives the hands for all tables. "reset_mask" is refused.
        """
        if common.option(options, "reset_mask") is not None:
            raise InputError("reset_mask is not supported: tables restart by themselves")
        if isinstance(seed, list):
            raise InputError("give one seed: each table draws a stream of its own from it")
        cards = common.option(options, "cards")
        self._cards = None if cards is None else parse_deals(self.rules, cards)
        super().reset(seed=None if seed is None else checked_seed(seed))
        streams = make_streams(int(self.np_random.integers(2**63)), self.num_envs)
        self._started = Batch.start(self.rules, streams)
        self._on_cards = np.full(self.num_envs, cards is not None)
        if self._cards is not None:
            self._batch.replace_cards(self._batch.rows, self._cards[0])
        self._seats, self._steps = np.zeros((2, self.num_envs), np.int64)
        self._owed = np.zeros(self.num_envs)
        self._returns = np.zeros((self.num_envs, self.rules.players))  # for the views of bots
        self._last_deals: dict[int, DealResult] = {}
        self._unreported.forget(self._batch.rows)
        self._begin(self._batch.rows)
        return self._look(np.zeros(self.num_envs, np.bool_))

    def step(self, actions: Ints) -> tuple[Floats, Floats, Bools, Bools, dict[str, Any]]:
        """Play `actions` `[B]`, and return what `FerblEnv.step` does, with a row for each table."""
        batch, restarting = self._batch, self._ended
        actions, illegal = self._all_refereed(actions)
        acting = np.flatnonzero((batch.seats(batch.rows) != NOBODY) & ~restarting)
        self._unreported.forget(batch.rows)
        with self._lineup.seeding(self.np_random):
            self._play(acting, actions[acting])
        self._steps += 1
        self._restart(restarting)

        # A fresh episode pays nothing and never ends in the step that starts it.
        rewards = np.where(restarting, 0.0, self._owed)
        self._owed -= rewards
        terminated = (batch.seats(batch.rows) == NOBODY) & ~restarting
        truncated = self._steps >= self._max_steps
        self._ended = ended = terminated | truncated
        observations, infos = self._look(illegal)
        if self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP and ended.any():
            final = _final(observations, infos, ended)
            self._restart(ended)
            observations, infos = self._look(illegal & ~ended)
            infos |= final
        return observations, rewards, terminated, truncated, infos

    def restart_ended(self) -> tuple[Floats, dict[str, Any]]:
        """Restart at once the tables that the last step ended, and return what `reset` does."""
        common.started(self._started)
        if self._ended.any():
            warnings.warn(
                "Gymnasium's wrappers do not see restart_ended(), and drop the reward of the step "
                "after it; pass autoreset_mode=AutoresetMode.SAME_STEP instead",
                stacklevel=2,
            )
        self._restart(self._ended)
        return self._look(np.zeros(self.num_envs, np.bool_))

    def action_masks(self) -> Bools:
        """Return the legal actions [num_envs, A]. Where an episode is over, only pass is legal."""
        common.started(self._started)
        return self._masks.copy()

    def render(self) -> tuple[Any, ...]:
        """Draw each table's current deal as its learner sees it."""
        views = (self._batch.view(row, int(self._seats[row])) for row in range(self.num_envs))
        return tuple(self._rendered(view) for view in views)

    def _restart(self, restarting: Bools) -> None:
        """Start new episodes where `restarting`, and play on to every learner's turn."""
        self._batch.deal(rows := np.flatnonzero(restarting))
        self._steps[rows], self._on_cards[rows], self._returns[rows] = 0, False, 0
        self._unreported.forget(rows)
        self._begin(rows)

    def _begin(self, rows: Ints) -> None:
        if self._fixed_seat is None:
            self._seats[rows] = self.np_random.integers(self.rules.players, size=len(rows))
        else:
            self._seats[rows] = self._fixed_seat
        self._lineup.start_episodes(rows, self._seats[rows], self.np_random)
        self._ended = np.zeros(self.num_envs, np.bool_)
        with self._lineup.seeding(self.np_random):
            self._let_opponents_play()

    def _all_refereed(self, given: Ints) -> tuple[Ints, Bools]:
        """Return the actions with the illegal ones replaced, and where those were."""
        actions = as_actions(given, self.num_envs)
        outside = (actions < 0) | (actions >= self.rules.num_actions)
        if outside.any():
            raise self._objection(actions, int(outside.argmax()))
        illegal = ~self._masks[self._batch.rows, actions] & ~self._ended
        if illegal.any():
            self._object_to(lambda: self._objection(actions, int(illegal.argmax())))
            actions = np.where(illegal, self._masks.argmax(axis=1), actions)
        return actions, illegal

    def _objection(self, actions: Ints, row: int) -> InputError:
        view = self._batch.view(row, int(self._seats[row]))
        return illegal_move(view, int(actions[row]), f" at table {row}")

    def _play(self, rows: Ints, actions: Ints) -> None:
        batch = self._batch
        rewards, over = batch.act(rows, actions)
        self._owed[rows] += rewards[np.arange(len(rows)), self._seats[rows]]
        ended = rows[over]
        if self._lineup.has_bots:
            self._tell_bots(ended, rewards[over])
        if self.rules.deals > 1:
            results = observe_results(self.rules, batch.states.take(ended), self._seats[ended])
            self._unreported.add(ended, results)
            batch.deal(dealt := ended[batch.deal_numbers[ended] + 1 < self.rules.deals])
            if self._cards is not None:
                dealt = dealt[self._on_cards[dealt]]
                batch.replace_cards(dealt, self._cards[batch.deal_numbers[dealt]])

    def _tell_bots(self, rows: Ints, rewards: Floats) -> None:
        self._returns[rows] += rewards
        for row, paid in zip(rows.tolist(), rewards.tolist(), strict=True):
            self._last_deals[row] = self._batch.result(row, paid)
        self._lineup.end_deals(rows, self._last_deals.__getitem__)

    def _opponents_view(self, row: int, seat: int) -> View:
        last_deal = self._last_deals.get(row) if self._batch.deal_numbers[row] else None
        return self._batch.view(row, seat, tuple(self._returns[row].tolist()), last_deal)

    def _let_opponents_play(self) -> None:
        batch = self._batch
        rows: Ints = batch.rows
        while True:
            seats = batch.seats(rows)
            theirs = (seats != NOBODY) & (seats != self._seats[rows])
            if not len(rows := rows[theirs]):
                return
            turns = Turns(rows, seats[theirs], batch.observe, self._opponents_view)
            self._play(rows, self._lineup.actions(turns, self.np_random))

    def _look(self, illegal: Bools) -> tuple[Floats, dict[str, Any]]:
        observations, self._masks = self._batch.observe(self._batch.rows, self._seats)
        self._masks[:, PASS] |= self._batch.seats(self._batch.rows) == NOBODY
        if self.render_mode == "human":
            self.render()
        infos = {
            "action_mask": self._masks.astype(np.int8),
            "illegal": illegal,
            "seat": self._seats.copy(),
            **self._unreported.infos(),
        }
        everywhere = {f"_{key}": np.ones(self.num_envs, np.bool_) for key in infos}
        return observations, infos | everywhere


def _checked_mode(mode: AutoresetMode | str) -> AutoresetMode:
    for offered in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP):
        if mode in (offered, offered.name, offered.value):
            return offered
    raise InputError(f"autoreset_mode must be NEXT_STEP or SAME_STEP, not {brief(mode)}")


def _final(observations: Floats, infos: dict[str, Any], ended: Bools) -> dict[str, Any]:
    """Return the infos in which Gymnasium keeps the ends of episodes that restart at once."""
    last = np.full(len(ended), None, object)
    for row in np.flatnonzero(ended).tolist():
        last[row] = observations[row]
    last_infos = {key: ended.copy() if key[0] == "_" else value for key, value in infos.items()}
    marks = {"_final_obs": ended.copy(), "_final_info": ended.copy()}
    return {"final_obs": last, "final_info": last_infos, **marks}
