"""Which of the rivals' hands one's own cards rule out."""

from typing import Any, NamedTuple

import numpy as np

from ferbl_agents.ranges.hidden_cards import DOUBT
from ferbl_agents.ranges.line import Line
from ferbl_env.arrays import Floats, Ints
from ferbl_env.hand_arrays import card_masks, hand_levels
from ferbl_env.hands import ranking_table
from ferbl_env.policy import Agent

_NAMED = 2  # of the hands that are blocked


class _Range(NamedTuple):
    seat: int
    masks: Ints  # [n]: a bit for each card of a hand
    levels: Ints
    reach: Floats
    wins_ties: bool


class Blockers:
    """Holds the range of each live rival on four cards, whatever the other rivals hold."""

    def __init__(self, line: Line, agent: Agent) -> None:
        self._rules, own = line.rules, int(line.table.actors[0])
        self._ranges = []
        for position in sorted(set(line.table.live_positions(0)) - {own}):
            seat = int(position + line.table.first_seats[0]) % line.rules.players
            hands = line.whole_hands(position)
            reach = line.reach(agent, position, hands, DOUBT).mean(axis=0)
            masks, levels = card_masks(hands[0]), hand_levels(self._rules.ranking, hands[0])
            wins_ties = self._rules.ties == "first" and position < own
            self._ranges.append(_Range(seat, masks, levels, reach / reach.sum(), wins_ties))

    def of(self, cards: Ints) -> dict[str, Any]:
        """Return each rival's chance to beat four cards, and the better hands that they block most.

        Each of those comes with the share of its combinations that the cards rule out.
        """
        values, mask = ranking_table(self._rules.ranking).values, int(card_masks(cards))
        level, beaten = hand_levels(self._rules.ranking, cards[None])[0], []
        better, blocked = np.zeros((2, len(values)))
        for seat, masks, levels, reach, wins_ties in self._ranges:
            whole = np.bincount(levels, reach, len(values))
            left = np.bincount(levels, reach * (masks & mask == 0), len(values))
            beats = np.arange(len(values)) + wins_ties > level
            beaten.append({"seat": seat, "chance": float(left[beats].sum() / left.sum())})
            better, blocked = better + whole * beats, blocked + (whole - left) * beats
        # Any four cards rule out some share of all hands, so only what goes beyond that is news.
        excess = blocked - better * np.mean([r.reach @ (r.masks & mask != 0) for r in self._ranges])
        most = [at for at in np.argsort(-excess)[:_NAMED] if excess[at] > 1e-3]
        blocks = [{"hand": values[at], "share": blocked[at] / better[at]} for at in most]
        return {"beaten": beaten, "blocks": blocks}
