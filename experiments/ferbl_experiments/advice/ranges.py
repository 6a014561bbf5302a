"""What an agent does in a spot with every hand that it can hold there."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ferbl_agents.play.bots import Player
from ferbl_agents.tree.hand_classes import DRAW_ORDERS
from ferbl_env.arrays import Floats, Ints
from ferbl_env.cards import HAND_SIZE, NUM_SUITS, RANKS
from ferbl_env.hands import ranking_table
from ferbl_env.moves import move_name
from ferbl_env.policy import Agent
from ferbl_experiments.advice.odds import hand_levels
from ferbl_experiments.advice.spots import Spot, filled, walk

BOT_ASKS = 8  # for each two-card hand
_CHUNK = 20_000  # tables at a time


@dataclass(frozen=True, eq=False)
class Range:
    """A range groups two cards by their cell in a grid of ranks, and four by their strength."""

    spot: Spot
    groups: Ints  # [groups]: a cell's number, or a strength
    hands: Floats  # [groups]: the share of all possible hands
    reach: Floats  # [groups]: the chance that the agent takes such a hand this far
    strategy: Floats  # [groups, legal actions], weighted by reach where the group has any
    sampled: bool  # whether it counts a bot's answers

    @property
    def on_two_cards(self) -> bool:
        return len(self.spot.view.cards) < HAND_SIZE

    @property
    def moves(self) -> list[str]:
        return [move_name(self.spot.view, action) for action in self.spot.view.legal_actions]

    @property
    def names(self) -> list[str]:
        if not self.on_two_cards:
            return [ranking_table(self.spot.rules.ranking).names[level] for level in self.groups]
        return [
            RANKS[min(row, column)] + RANKS[max(row, column)] + " suited" * (row < column)
            for row, column in (divmod(cell, len(RANKS)) for cell in self.groups.tolist())
        ]

    @property
    def shares(self) -> Floats:
        """Each group's share of the hands that get here, or of all if the agent brings none."""
        weights = self.hands * self.reach if self.reach.any() else self.hands
        return np.asarray(weights / weights.sum())

    @property
    def overall(self) -> Floats:
        """The chance of each legal action, over all the hands that get here."""
        return np.asarray(self.shares @ self.strategy)

    def as_dict(self) -> dict[str, Any]:
        rows = zip(self.names, self.shares, self.reach, self.strategy.tolist(), strict=True)
        return {
            "seat": self.spot.view.seat,
            "history": [str(event) for event in self.spot.view.history],
            "moves": self.moves,
            "sampled": self.sampled,
            "overall": self.overall.tolist(),
            "hands": [
                {"hand": name, "share": share, "reach": reach, "probabilities": chances}
                for name, share, reach, chances in rows
            ],
        }


def measure_range(spot: Spot, player: Player, rng: np.random.Generator) -> Range:
    """Ask `player` about every hand in `spot`. `rng` orders the cards of a bot's hands."""
    legal, sampled = list(spot.view.legal_actions), not isinstance(player, Agent)
    if len(spot.view.cards) == HAND_SIZE:
        hands = _four_card_hands(spot, rng if sampled else None)
        keys = hand_levels(spot.rules.ranking, hands)
    else:
        pairs = [filled(spot.rules, pair) for pair in itertools.combinations(spot.unshown, 2)]
        hands = np.tile(pairs, (BOT_ASKS if sampled else 1, 1))
        (high, low), (suit, other_suit) = np.divmod(hands.T[:2], NUM_SUITS)
        keys = np.where(suit == other_suit, high * len(RANKS) + low, low * len(RANKS) + high)
    reach, strategy = np.empty(len(hands)), np.empty((len(hands), len(legal)))
    for start in range(0, len(hands), _CHUNK):
        rows = slice(start, start + _CHUNK)
        _, reach[rows], answers = walk(spot, player, hands[rows])
        strategy[rows] = answers[:, legal]

    groups, group_of, counts = np.unique(keys, return_inverse=True, return_counts=True)
    reached = np.bincount(group_of, reach)
    weights = np.where(reached[group_of] > 0, reach, 1.0)
    sums = np.array([np.bincount(group_of, weights * column) for column in strategy.T]).T
    means = sums / sums.sum(axis=1, keepdims=True)
    return Range(spot, groups, counts / len(hands), reached / counts, means, sampled)


def _four_card_hands(spot: Spot, rng: np.random.Generator | None) -> Ints:
    """Return the possible hands [n, 4] in every order of dealing, or with `rng` in a random one."""
    shown = spot.shown
    hidden = itertools.combinations(spot.unshown, HAND_SIZE - len(shown))
    hands = np.array([(*shown, *cards) for cards in hidden])
    if rng is None:
        return hands[:, DRAW_ORDERS].reshape(-1, HAND_SIZE)
    return rng.permuted(hands, axis=1)
