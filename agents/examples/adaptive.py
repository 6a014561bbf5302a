"""A bot that learns how its rivals play over a match. It needs matches of many deals:

ferbl tournament agents/examples/adaptive.py:Profiler tight bluffer --rules heads-up --set deals=100
"""

import bisect
import functools
import math
import random

from ferbl_env import CALL, PASS, DealResult, Rules, View, strength


class Profiler:
    """Bluffs those who often give up, and calls those who often bet."""

    def __init__(self, rules: Rules) -> None:
        typical_strengths(rules)  # fills the cache once, before any process is forked

    def start_match(self, rules: Rules, seat: int) -> None:
        # By seat. The counts start as a guess, which a few deals outweigh.
        self.bets, self.turns = [1] * rules.players, [4] * rules.players
        self.passes, self.bets_faced = [1] * rules.players, [4] * rules.players

    def end_deal(self, result: DealResult) -> None:
        for event in result.history:
            if event.phase != "entry" and event.kind in ("pass", "check", "call", "bet", "raise"):
                self.turns[event.seat] += 1
                self.bets[event.seat] += event.kind in ("bet", "raise")
                self.bets_faced[event.seat] += event.kind in ("pass", "call", "raise")
                self.passes[event.seat] += event.kind == "pass"

    def act(self, view: View) -> int:
        legal, hand = view.legal_actions, percentile(view)
        if view.phase == "face_up":
            return legal[0]
        if view.phase == "entry":
            return CALL if hand > 0.5 else PASS
        rivals = [seat for seat, live in enumerate(view.live) if live and seat != view.seat]
        chance = math.prod(self.chance_to_beat(rival, hand, view) for rival in rivals)
        if chance > 0.65:
            return legal[-1]
        all_pass = math.prod(self.passes[rival] / self.bets_faced[rival] for rival in rivals)
        if not view.to_call and CALL + 1 in legal and all_pass * view.pot > 1 - all_pass:
            return CALL + 1  # a bet of one viso pays even with a hand that cannot win
        stays = chance * (view.pot + view.to_call) >= view.to_call
        return CALL if stays and CALL in legal else legal[0]

    def chance_to_beat(self, rival: int, hand: float, view: View) -> float:
        """A rival who bets on a third of its turns is taken to bet the best third of its hands."""
        bets = sum(event.seat == rival and event.kind in ("bet", "raise") for event in view.history)
        share = (self.bets[rival] / self.turns[rival]) ** bets
        return max(1 - (1 - hand) / share, 0)


def percentile(view: View) -> float:
    """Return roughly the share of hands that this one beats."""
    if len(view.cards) == 2:
        return 0.7 if view.cards[0][1] == view.cards[1][1] else 0.45
    others = typical_strengths(view.rules)
    return bisect.bisect_left(others, strength(view.cards, view.rules.ranking)) / len(others)


@functools.cache
def typical_strengths(rules: Rules) -> list[int]:
    deck = [rank + suit for rank in "AKOUT987"[: rules.ranks] for suit in "hbla"[: rules.suits]]
    rng = random.Random(0)
    return sorted(strength(rng.sample(deck, 4), rules.ranking) for _ in range(2000))
