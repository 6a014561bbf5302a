"""Making a table's state from cards and moves, where no game is at hand."""

from collections.abc import Iterable, Sequence

import numpy as np

from ferbl_env.actions import actions_in
from ferbl_env.arrays import Array, Ints
from ferbl_env.cards import HAND_SIZE, NAMES, deck
from ferbl_env.engine import kernels
from ferbl_env.engine.betting import FACE_UP, OVER
from ferbl_env.engine.records import STATE, configure
from ferbl_env.errors import InputError
from ferbl_env.layout import observation_layout
from ferbl_env.rules import Rules


def states_on_cards(rules: Rules, cards: Ints, deal: int, carried: int) -> Array:
    """Start deal number `deal` on `cards` [tables, seats, 4], with `carried` in the pot."""
    states = np.zeros(len(cards), STATE)
    states["cards"][:, : rules.players] = cards[
        :, (np.arange(rules.players) + deal) % rules.players
    ]
    if deal:  # the engine deals on from the end of the deal before
        states["phase"], states["deal"], states["pot"] = OVER, deal - 1, carried
    kernels.deal_rows(configure(rules), states, np.arange(len(cards)), False)
    return states


def whole_hands(
    rules: Rules, known: Sequence[list[int]], seat: int, rng: np.random.Generator | None
) -> Ints:
    """Return hands [seats, 4] that hold the `known` cards, and others from the rest of the deck.

    With `rng` the others are random, and so is the order of every hand but that of `seat`.
    """
    unseen = deck(rules.ranks, rules.suits)
    for card in (card for hand in known for card in hand):
        if card not in unseen:
            raise InputError(f"the card {NAMES[card]} is repeated, or is not in the deck")
        unseen.remove(card)
    if rng:
        rng.shuffle(unseen)
    hands = np.array([hand + [unseen.pop() for _ in range(len(hand), HAND_SIZE)] for hand in known])
    if rng:
        own, hands = hands[seat], rng.permuted(hands, axis=1)
        hands[seat] = own
    return hands


def play_on(rules: Rules, states: Array, moves: Iterable[int | list[int]]) -> None:
    """Play `moves` at the one table of `states`. A move is an action, or two cards to turn up."""
    config, state, turning_up = configure(rules), states[0], np.empty(1, np.int64)
    rewards, unread = np.empty(rules.players), np.empty(observation_layout(rules).size, np.float32)
    for number, move in enumerate(moves, start=1):
        if isinstance(move, list) and len(move) == 2 and state["phase"] == FACE_UP:
            kernels.actions_turning_up(config, states, move[0], move[1], turning_up)
            move = int(turning_up[0])
        if move not in actions_in(int(state["legal"])):
            raise InputError(f"move {number} of its history is not legal")
        kernels.act_one(config, states, move, rewards, unread)
