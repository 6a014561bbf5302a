"""What an agent does with one hand in one spot."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from ferbl_agents.entrants import Entrant, versions_of
from ferbl_agents.ranges.odds import showdown_odds
from ferbl_env.cards import HAND_SIZE, parse_cards
from ferbl_env.core import checked_seed
from ferbl_env.hands import strength, value_so_far
from ferbl_env.moves import move_name, parse_moves
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules
from ferbl_env.threads import one_library_thread
from ferbl_experiments.app.advice.reading import read_betting, reader_for
from ferbl_experiments.app.advice.spots import filled, find_spot, with_hand

BOT_ASKS = 500  # a bot gives one action at a time, so its probabilities are frequencies
RARE_REACH = 0.01  # below it, an answer comes with a warning


class Advice:
    """What `entrant` does as the seat that is to act after `moves`, holding `cards` as dealt."""

    def __init__(self, entrant: Entrant, cards: str, moves: str = "", seed: int = 0) -> None:
        self.entrant, self.seed, hand = entrant, checked_seed(seed), parse_cards(cards)
        spot = with_hand(find_spot(entrant.rules, parse_moves(moves)), hand)
        self.view = view = spot.view
        self.asks = BOT_ASKS if entrant.agent is None else 0
        self.reader = reader_for(entrant)  # the agent that every seat is taken to play as
        hands = np.tile(filled(entrant.rules, hand), (self.asks or 1, 1))
        with one_library_thread():
            reach, answers = spot.line.choices(entrant.player, hands)
        chances = answers.mean(axis=0)
        self.probabilities = {action: float(chances[action]) for action in view.legal_actions}
        self.reach = float(reach.mean())  # the chance of its earlier moves with these cards
        self.odds = showdown_odds(view, self.seed)
        self.reading = read_betting(spot.line, cast(Agent, self.reader.player), self.seed)

    def as_dict(self) -> dict[str, Any]:
        view, whole = self.view, len(self.view.cards) == HAND_SIZE
        return {
            "agent": self.entrant.name,
            "seat": view.seat,
            "phase": view.phase,
            "history": [str(event) for event in view.history],
            "pot": view.pot,
            "to_call": view.to_call,
            "cards": list(view.cards),
            "hand": describe_hand(view.cards, view.rules),
            "strength": strength(view.cards, view.rules.ranking) if whole else None,
            "actions": [
                {
                    "action": action,
                    "move": move_name(view, action),
                    "probability": chance,
                    "value": self.reading.values[action].value,
                    "value_margin": self.reading.values[action].margin,
                }
                for action, chance in self.probabilities.items()
            ],
            "asks": self.asks,
            "reach": self.reach,
            "win_chance": self.odds.win,
            "split_chance": self.odds.split,
            "rivals": self.odds.rivals,
            "exact": not self.odds.samples,
            "samples": self.odds.samples,
            "margin": self.odds.margin,
            "reading": {"agent": self.reader.name, **self.reading.as_dict()},
            "unit": "visos",
            "rules": view.rules.as_dict(),
            "seed": self.seed,
            "versions": versions_of([self.reader]),
        }


def describe_hand(cards: Sequence[str], rules: Rules) -> str:
    """Return a whole hand's name, or what two cards are worth so far."""
    return value_so_far(parse_cards(cards), rules.ranking).name
