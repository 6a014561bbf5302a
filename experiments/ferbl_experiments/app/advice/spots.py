"""A spot is a deal's moves up to a decision, whatever the cards."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ferbl_agents.play.seats import describe_without_cards
from ferbl_agents.ranges.line import Line
from ferbl_env.cards import HAND_SIZE, NAMES, NUM_SUITS, card_names, deck, parse_cards
from ferbl_env.core import Batch
from ferbl_env.errors import InputError, brief
from ferbl_env.moves import Move, action_of, named_event
from ferbl_env.rules import Rules
from ferbl_env.views import FORCED, View


class Spot:
    """A spot, whose hidden cards are stand-ins that may repeat, since it has no showdown."""

    def __init__(self, table: Batch) -> None:
        self.rules, self.view, self.line = table.rules, table.view_to_act(), Line(table)

    @property
    def shown(self) -> list[int]:
        """These are the cards that the seat to act has turned up."""
        return parse_cards(self.view.face_up[self.view.seat])

    @property
    def unshown(self) -> list[int]:
        """These are the cards of the deck that nobody has turned up."""
        face_up = parse_cards(card for cards in self.view.face_up for card in cards)
        return [card for card in deck(self.rules.ranks, self.rules.suits) if card not in face_up]

    def path(self) -> list[dict[str, Any]]:
        """Return the decisions that led here, each with its `seat` and its `move`."""
        chosen = (event for event in self.view.history if event.kind not in FORCED)
        return [{"seat": event.seat, "move": named_event(event, self.rules)} for event in chosen]

    def __str__(self) -> str:
        return describe_without_cards(self.view)


def find_spot(rules: Rules, moves: Sequence[Move], deal: int = 0, carried: int = 0) -> Spot:
    """Return the spot that `moves` lead to. Forced payments are not among them."""
    stand_ins = np.tile(filled(rules, []), (1, rules.players, 1))
    batch = Batch.on_cards(rules, stand_ins, deal, carried)
    for number, move in enumerate(moves, start=1):
        view = batch.view_to_act()
        try:
            if move.cards and view.phase == "face_up":
                cards = parse_cards(move.cards)
                _check_unshown(view, cards)
                batch.cards[0, view.position] = filled(rules, cards)
                view = batch.view_to_act()
            action = action_of(move, view)
        except InputError as error:
            forced = move.kind == "viso" and any(e.kind == "forced viso" for e in view.history)
            note = ". A forced viso is not a move, so leave it out" if forced else ""
            raise InputError(f"move {number}, by seat {view.seat}: {error}{note}") from None
        if batch.act(batch.rows, [action])[1][0]:
            raise InputError(
                f"the deal is over after move {number}, {brief(move.text)}, so nobody is to act"
            )
    return Spot(batch)


def with_hand(spot: Spot, cards: Sequence[int]) -> Spot:
    """Return the spot in which the seat to act was dealt `cards`, if it can hold them."""
    seat, held = spot.view.seat, len(spot.view.cards)
    if len(cards) != held:
        names = " ".join(NAMES[card] for card in cards)
        raise InputError(f"{held} cards are held by {spot}, but {brief(names)} has {len(cards)}")
    _check_unshown(spot.view, [card for card in cards if card not in spot.shown])
    for card in spot.shown:
        if card not in cards:
            raise InputError(f"seat {seat} turned up {NAMES[card]}, which is not among its cards")
    hands = spot.line.table.cards[:, : spot.rules.players].copy()
    hands[0, spot.view.position] = filled(spot.rules, cards)
    return Spot(spot.line.on_cards(hands))


def filled(rules: Rules, cards: Sequence[int]) -> list[int]:
    """Return `cards`, made up to a whole hand with stand-ins."""
    others = [card for card in deck(rules.ranks, rules.suits) if card not in cards]
    return [*cards, *others][:HAND_SIZE]


def poor_cards(spot: Spot) -> tuple[str, ...]:
    """Return the lowest card left, and if possible the next of another rank and suit."""
    lowest, *others = spot.unshown[::-1]
    rank, suit = divmod(lowest, NUM_SUITS)
    unlike = (card for card in others if card // NUM_SUITS != rank and card % NUM_SUITS != suit)
    return card_names([next(unlike, others[0]), lowest])


def _check_unshown(view: View, cards: Iterable[int]) -> None:
    rules = view.rules
    for card in cards:
        if card not in deck(rules.ranks, rules.suits):
            raise InputError(
                f"the card {NAMES[card]} is not in a deck of {rules.ranks} ranks "
                f"and {rules.suits} suits"
            )
        for seat, shown in enumerate(view.face_up):
            if NAMES[card] in shown:
                raise InputError(f"the card {NAMES[card]} lies face up before seat {seat}")
