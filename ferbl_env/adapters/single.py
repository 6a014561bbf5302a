"""The Gymnasium environment: one learner, and opponents in the other seats."""

from typing import Any, cast

import gymnasium
import numpy as np

from ferbl_env.adapters import common
from ferbl_env.adapters.opponents import Opponents, Turns
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.engine.streams import checked_seed
from ferbl_env.errors import InputError
from ferbl_env.game import Game
from ferbl_env.rules import PASS, Rules
from ferbl_env.views import DealResult, View

_ONLY_ROW = np.zeros(1, np.int64)


class FerblEnv(common.LearnerAdapter, gymnasium.Env[Array, np.int64]):
    """The Gymnasium environment `Ferbl-v0`, in which one learner meets fixed opponents.

    An episode that ends before the learner acts is not dealt again, which would bias returns. Its
    one legal action, pass, collects the result.

    Args:
        rules: The rules, or the name of a preset.
        opponents: One agent or bot, a list for the seats after the learner's, or a dictionary of
            weights by which each seat is drawn for each episode. By default they play at random.
        seat: The learner's seat. By default it is drawn for each episode.
        strict: Whether an illegal action raises. Otherwise the lowest legal one replaces it.
        render_mode: "ansi" returns text, "human" prints it, and "rgb_array" returns a picture.
    """

    metadata = common.METADATA.copy()

    def __init__(
        self,
        rules: Rules | str = "czech",
        opponents: Opponents = None,
        seat: int | None = None,
        strict: bool = False,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(rules, opponents, seat, strict, render_mode)
        self.observation_space, self.action_space = self._spaces()
        self._game: Game | None = None

    @property
    def game(self) -> Game:
        """The `Game` that is being played, hidden cards included."""
        return common.started(self._game)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Start an episode, and return the learner's observation `[D]` and the info.

        Args:
            seed: It fixes the cards, the learner's seat and the opponents' random choices.
            options: Its entry "cards" gives the hands to deal, as `Game` takes them.
        """
        super().reset(seed=None if seed is None else checked_seed(seed))
        cards = common.option(options, "cards")
        self._game = Game(self.rules, int(self.np_random.integers(2**63)), cards=cards)
        drawn = int(self.np_random.integers(self.rules.players))
        self._seat = drawn if self._fixed_seat is None else self._fixed_seat
        self._collected = 0.0
        self._terminated = False
        self._lineup.start_episodes(_ONLY_ROW, np.array([self._seat]), self.np_random)
        with self._lineup.seeding(self.np_random):
            self._let_opponents_play()
        return self._game.observe(self._seat), self._info(illegal=False)

    def step(self, action: np.int64 | int) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        """Play `action`, and let the opponents play until the learner's next turn.

        Returns:
            The observation `[D]`, the reward in visos, whether the episode is over, False, and an
            info with `action_mask`, `illegal` and `seat`.
        """
        game = self.game
        if self._terminated:
            raise InputError("the episode is over; call reset()")
        action, illegal = self._refereed(game, self._seat, action)
        paid = None if game.done else game.apply(action)
        with self._lineup.seeding(self.np_random):
            if paid is not None:
                self._end_deal()
            self._let_opponents_play()
        reward = game.returns[self._seat] - self._collected
        self._collected = game.returns[self._seat]
        self._terminated = game.done
        return game.observe(self._seat), reward, game.done, False, self._info(illegal)

    def action_masks(self) -> Bools:
        """Return the legal actions [A]. Once the episode is over, only pass is legal."""
        mask = self.game.mask()
        mask[PASS] |= self.game.done
        return mask

    def view(self) -> View:
        """Return the learner's `View`."""
        return self.game.view(self._seat)

    def render(self) -> Any:
        """Draw the table as the learner sees it."""
        return self._rendered(self.view())

    def _let_opponents_play(self) -> None:
        game, lineup = self.game, self._lineup

        def observe(_: Ints) -> tuple[Floats, Bools]:
            return game.observe(game.seat)[None], game.mask()[None]

        while not game.done and game.seat != self._seat:
            turns = Turns(_ONLY_ROW, np.array([game.seat]), observe, lambda _, s: game.view(s))
            if game.apply(int(lineup.actions(turns, self.np_random)[0])) is not None:
                self._end_deal()
        if self.render_mode == "human":
            self.render()

    def _end_deal(self) -> None:
        if self._unreported.are_kept or self._lineup.has_bots:
            result = cast(DealResult, self.view().last_deal)
            self._lineup.end_deals(_ONLY_ROW, lambda _: result)
            if self._unreported.are_kept:
                self._unreported.add(_ONLY_ROW, result.observation(self.rules, self._seat))

    def _info(self, illegal: bool) -> dict[str, Any]:
        mask = self.action_masks().astype(np.int8)
        results = {name: rows[0] for name, rows in self._unreported.infos().items()}
        self._unreported.forget(_ONLY_ROW)
        return {"action_mask": mask, "illegal": illegal, "seat": self._seat, **results}
