"""How long rollouts take: by the table of costs, or by a timing where the clock sets the limit."""

import time
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from ferbl_agents.evaluation import costs
from ferbl_agents.evaluation.methods.policy_iteration import ROUNDS, fit_response
from ferbl_agents.evaluation.seating import CHUNK, MIN_EPISODES, Seating
from ferbl_agents.play.rollout import draws_in_turn
from ferbl_agents.progress import silent

_TRIAL_SHARE = 0.005  # of the time; a trial that takes so long is large enough


class Pace(NamedTuple):
    """The seconds for playing one episode, and for fitting a response on one deal."""

    episode: float
    fitted_deal: float

    @classmethod
    def estimated(cls, seating: Seating, rng: np.random.Generator) -> Self:
        """Count the moves of some deals, and return their work."""
        rules, tables = seating.rules, seating.new_tables(256, rng)
        seating.rollout(tables).play(draws_in_turn(rng))
        moves = float(tables.decisions.mean())
        # A fit plays out each action, of four at most, at one seat's decisions: half a deal each.
        lines = 2 * moves / rules.players * min(rules.num_actions, 4)
        deal = moves * costs.SECONDS_A_MOVE
        return cls(rules.deals * deal, deal * (1 + lines / 2))

    @classmethod
    def timed(cls, seating: Seating, rng: np.random.Generator, seconds: float) -> Self:
        """Time these players on this computer, in a small share of `seconds`."""
        responder = next(fit_response(seating, ROUNDS, rng, silent))  # this also loads the code

        def play(episodes: int) -> None:
            tables = seating.new_tables(episodes, rng)
            seats = tables.rows % seating.rules.players
            seating.rollout(tables, responder, seats).play_episodes(rng)

        def fit(deals: int) -> None:
            next(fit_response(seating, ROUNDS * deals, rng, silent))

        return cls(_timed(play, _TRIAL_SHARE * seconds), _timed(fit, _TRIAL_SHARE * seconds))

    def episodes(self, seconds: float, passes: int) -> int:
        """Return how many episodes can be played `passes` times each."""
        return max(int(seconds / (passes * self.episode)), MIN_EPISODES)


def _timed(work: Callable[[int], None], enough: float) -> float:
    """Return the seconds for one unit of `work`, from trials that grow until one takes `enough`."""
    size = 8
    while True:
        began = time.monotonic()
        work(size)
        seconds = max(time.monotonic() - began, 1e-6)
        if seconds >= enough or size >= CHUNK:
            return seconds / size
        size *= 4
