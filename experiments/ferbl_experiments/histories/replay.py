"""Playing recorded hands again through the engine, which checks every part of them."""

import math
from typing import NamedTuple

import numpy as np

from ferbl_env.cards import NAMES, deck, parse_hand
from ferbl_env.core import Batch
from ferbl_env.errors import InputError, brief, whole_number
from ferbl_env.rules import Rules
from ferbl_experiments.histories.hands import Hand

# Shares such as a third of a viso may have been through float32, or a tool that rounds.
REWARD_TOLERANCE = 1e-4


class Replay(NamedTuple):
    """A replay is a hand that the engine has checked."""

    rules: Rules
    hand: Hand
    cards: list[list[int]]  # by seat, in the order dealt
    table: Batch  # at the deal's end
    rewards: tuple[float, ...]  # the engine's own

    @property
    def leftover(self) -> int:
        """This is the part of the pot that no winner took."""
        return int(self.table.leftovers()[0])


def replay_hand(rules: Rules, hand: Hand) -> Replay:
    """Play a hand again, or raise an `InputError` that says why it cannot have happened.

    Args:
        rules: The rules to play it by, such as its header's.
        hand: The recorded `Hand`.

    Returns:
        The replay, whose `rewards` are the engine's own.
    """
    for name in ("players", "cards", "rewards"):
        if (count := len(getattr(hand, name))) != rules.players:
            raise InputError(f"{name} lists {count} seats, but the rules have {rules.players}")
    cards = _dealt_cards(rules, hand)
    table = _dealt(rules, hand, cards)
    rewards = table.replay(hand.actions)
    for seat, (recorded, true) in enumerate(zip(hand.rewards, rewards, strict=True)):
        if not math.isclose(recorded, true, rel_tol=0, abs_tol=REWARD_TOLERANCE):
            raise InputError(
                f"the reward of seat {seat} is recorded as {recorded:.10g}, "
                f"but the hand pays it {true:.10g}"
            )
    return Replay(rules, hand, cards, table, rewards)


def check_sequel(earlier: Replay, hand: Hand) -> None:
    """Check that `hand`, if it is the deal after `earlier`, starts with the pot left over."""
    follows = (hand.episode, hand.deal) == (earlier.hand.episode, earlier.hand.deal + 1)
    if follows and hand.carried != earlier.leftover:
        raise InputError(
            f"carried is {hand.carried}, but the deal before left {earlier.leftover} in the pot"
        )


def most_carried(rules: Rules, deal: int) -> int:
    """Return a bound on the visos that the deals before this one can leave in the pot."""
    return deal * rules.players * rules.max_cost * rules.can_carry


def _dealt_cards(rules: Rules, hand: Hand) -> list[list[int]]:
    by_seat = [parse_hand(cards) for cards in hand.cards]
    in_deck, holders = deck(rules.ranks, rules.suits), dict[int, int]()
    for seat, cards in enumerate(by_seat):
        for card in cards:
            if holders.setdefault(card, seat) != seat:
                raise InputError(
                    f"the card {NAMES[card]} is repeated, at seats {holders[card]} and {seat}"
                )
            if card not in in_deck:
                raise InputError(
                    f"seat {seat} holds {NAMES[card]}, which a deck of {rules.ranks} ranks "
                    f"and {rules.suits} suits lacks"
                )
    return by_seat


def _dealt(rules: Rules, hand: Hand, cards: list[list[int]]) -> Batch:
    """Return a table at the start of `hand`."""
    deal = whole_number("deal", hand.deal, 0, rules.deals - 1)
    most = most_carried(rules, deal)
    if not 0 <= hand.carried <= most:
        raise InputError(
            f"carried is {brief(hand.carried)}, but these rules cannot leave "
            f"{f'more than {most:,}' if most else 'anything'} in the pot for deal {deal}"
        )
    return Batch.on_cards(rules, np.array([cards]), deal, hand.carried)
