"""Reading the explorer's addresses, and what can be said of their spots without an agent."""

import contextlib
from collections.abc import Mapping
from typing import Any

from ferbl_env.cards import card_names, parse_cards
from ferbl_env.errors import InputError, whole_number
from ferbl_env.hands import group_value
from ferbl_env.moves import named_action, parse_moves
from ferbl_experiments.app.advice.addresses import Place
from ferbl_experiments.app.advice.spots import Spot, find_spot, with_hand
from ferbl_experiments.app.web import choices
from ferbl_experiments.app.web.refusals import Refusal, refusing
from ferbl_experiments.histories.replay import most_carried

# An address has these beside the rules.
_FIELDS = ("moves", "deal", "carried", "agent", "hand", "cards", "leak", "marked", "ticket")


def place_in(fields: Mapping[str, str]) -> Place:
    """Return the place of an address, once it is known to have a spot."""
    rules = choices.rules_in({name: fields[name] for name in fields if name not in _FIELDS})
    with refusing("deal", most=rules.deals):
        deal = whole_number("deal", number_in(fields.get("deal", "0")), 0, rules.deals - 1)
    with refusing("carried", most=(most := most_carried(rules, deal))):
        carried = whole_number("carried", number_in(fields.get("carried", "0")), 0, most)
    place = Place(rules, fields.get("moves", ""), deal, carried)
    try:
        place.spot()
    except InputError as error:
        raise Refusal(str(error), {"cause": "moves", **_first_fault(place)}) from None
    return place


def _first_fault(place: Place) -> dict[str, Any]:
    """Return the `text` at which a place's moves go wrong, and the moves that are `legal` there."""
    facts: dict[str, Any] = {"text": place.moves, "legal": []}
    with contextlib.suppress(InputError):
        moves = parse_moves(place.moves)
        for count, move in enumerate(moves):
            view = find_spot(place.rules, moves[:count], place.deal, place.carried).view
            legal = [named_action(view, action) for action in view.legal_actions]
            facts = {"text": move.text, "legal": legal[: 1 if view.phase == "face_up" else None]}
    return facts


def cards_in(fields: Mapping[str, str], spot: Spot) -> list[int]:
    """Return the hand that an address has chosen, or no cards."""
    with refusing("cards", text=(text := fields.get("cards", ""))):
        if cards := parse_cards(text.replace(",", " ")):
            with_hand(spot, cards)
    return cards


def number_in(text: str) -> int | str:
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 20 else text


def betting(fields: Mapping[str, str]) -> dict[str, Any]:
    """Return the way to an address's spot, and the moves out of it."""
    place = place_in(fields)
    spot, rules = place.spot(), place.rules
    view, table, cards = spot.view, spot.line.table, cards_in(fields, spot)
    options = [
        {
            "move": named_action(view, action),
            "ends": bool(table.take(table.rows).act(table.rows, [action])[1][0]),
        }
        for action in (view.legal_actions if view.phase != "face_up" else ())
    ]
    return {
        **choices.describe(rules),
        "path": spot.path(),
        "seat": view.seat,
        "phase": view.phase,
        "pot": view.pot,
        "to_call": view.to_call,
        "deal": place.deal,
        "carried": place.carried,
        "forced": [event.seat for event in view.history if event.kind == "forced viso"],
        "moves": options,
        "unshown": card_names(spot.unshown),
        "hand": group_value(cards, rules.ranking).name if cards else None,
    }
