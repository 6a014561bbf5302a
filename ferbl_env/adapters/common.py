"""What the adapters share: settings, spaces, rendering, and the handling of illegal actions."""

import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from gymnasium import spaces

from ferbl_env.actions import as_action
from ferbl_env.adapters.opponents import Lineup, Opponents
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.errors import InputError, brief, unknown, whole_number
from ferbl_env.game import Game
from ferbl_env.layout import observation_high, result_layout
from ferbl_env.moves import illegal_move
from ferbl_env.rendering.text import render_text
from ferbl_env.rules import PASS, Rules, as_rules
from ferbl_env.views import View

RENDER_MODES = ["ansi", "human", "rgb_array"]
METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 2}

_Started = TypeVar("_Started")


class Adapter:
    """Holds the settings that every environment has, and draws and referees by them."""

    def __init__(self, rules: Rules | str, render_mode: str | None, strict: bool) -> None:
        super().__init__()
        self.rules = as_rules(rules)
        if render_mode is not None and render_mode not in RENDER_MODES:
            raise unknown("render mode", render_mode, RENDER_MODES)
        self.render_mode, self._strict, self._has_warned = render_mode, strict, False

    def _spaces(self) -> tuple[spaces.Box, spaces.Space[Any]]:
        """Return new spaces for one seat's observations and actions."""
        return observation_space(self.rules), spaces.Discrete(self.rules.num_actions)

    def _refereed(self, game: Game, seat: int, given: object) -> tuple[int, bool]:
        """Return the action to play for `seat`, and whether the `given` one was illegal.

        The lowest legal action replaces an illegal one, since a flat penalty could pay better than
        passing. Once the episode is over, a pass collects its result.
        """
        action, legal = as_action(given), game.legal_actions() or [PASS]
        if action in legal:
            return action, False
        if not 0 <= action < self.rules.num_actions:
            raise illegal_move(game.view(seat), action)
        self._object_to(lambda: illegal_move(game.view(seat), action))
        return legal[0], True

    def _object_to(self, error: Callable[[], InputError]) -> None:
        """Raise or warn. The error is made only if it is needed, since naming moves is slow."""
        if self._strict:
            raise error()
        if not self._has_warned:
            warnings.warn(
                f"{error()}. Illegal actions are replaced by the lowest legal one and flagged in "
                "info['illegal']; strict=True raises instead. This warning is given once.",
                stacklevel=4,
            )
            self._has_warned = True

    def _rendered(self, view: View) -> str | Array | None:
        if self.render_mode == "rgb_array":
            from ferbl_env.rendering.image import render_image  # Pillow is slow to import

            return render_image(view)
        if self.render_mode == "ansi":
            return render_text(view)
        if self.render_mode == "human":
            print(render_text(view), end="\n\n")
        else:
            warnings.warn("render() needs a render_mode", stacklevel=3)
        return None


class LearnerAdapter(Adapter):
    """Adds the settings of an environment in which one learner meets opponents."""

    def __init__(
        self,
        rules: Rules | str,
        opponents: Opponents,
        seat: int | None,
        strict: bool,
        render_mode: str | None,
        tables: int = 1,
    ) -> None:
        super().__init__(rules, render_mode, strict)
        self._lineup = Lineup(self.rules, opponents, tables)
        last = self.rules.players - 1
        self._fixed_seat = None if seat is None else whole_number("seat", seat, 0, last)
        self._unreported = UnreportedResults(self.rules, tables)


class UnreportedResults:
    """Holds the results of the deals that have ended since each learner was last asked.

    A single deal needs no report, since the end of its episode tells of it.
    """

    def __init__(self, rules: Rules, tables: int) -> None:
        self.are_kept = rules.deals > 1
        # Some position acts in every deal, and each seat has it once in so many deals.
        shape = (tables, rules.players, result_layout(rules).size * self.are_kept)
        self._counts, self._results = np.zeros(tables, np.int64), np.zeros(shape, np.float32)

    def add(self, rows: Ints, results: Floats) -> None:
        self._results[rows, self._counts[rows]] = results
        self._counts[rows] += 1

    def forget(self, rows: Ints) -> None:
        self._counts[rows], self._results[rows] = 0, 0

    def infos(self) -> dict[str, Array]:
        """Return the entries of `info`, each with a row for each table."""
        if not self.are_kept:
            return {}
        return {"deals_ended": self._counts.copy(), "results": self._results.copy()}


def started(made_by_reset: _Started | None) -> _Started:
    if made_by_reset is None:
        raise InputError("call reset() before using the environment")
    return made_by_reset


def observation_space(rules: Rules) -> spaces.Box:
    return spaces.Box(0, observation_high(rules), dtype=np.float32)


def option(options: dict[str, Any] | None, name: str) -> Any:
    """Return one of `reset`'s options. Unknown ones are ignored, as libraries' checkers expect."""
    if not isinstance(options, dict | None):
        raise InputError(f"options must be a dict, not {brief(options)}")
    return options.get(name) if options else None
