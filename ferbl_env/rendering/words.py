"""A view in plain words, for a person or a language model."""

from ferbl_env.cards import HAND_SIZE
from ferbl_env.errors import InputError, brief
from ferbl_env.hands import hand_name
from ferbl_env.moves import event_name, move_name
from ferbl_env.rules import Rules
from ferbl_env.views import DealResult, Event, View

ROUNDS = {
    "entry": "entry",
    "early": "betting on two cards",
    "face_up": "turning cards up",
    "betting": "betting on four cards",
}


def describe(view: View) -> str:
    """Return all that the seat of `view` knows, in a few lines of English.

    Two views have the same text only if they are the same. The moves have the names that
    `move_name` gives, and `read_move` reads those that the last line offers.
    """
    if not isinstance(view, View):
        raise InputError(f"describe takes a View, such as game.view(seat), not {brief(view)}")
    rules, first = view.rules, (view.seat - view.position) % view.rules.players
    lines = [
        f"The game is Ferbl ({rules}). You are seat {view.seat} of {rules.players} seats, "
        "which count from 0."
    ]
    if rules.deals > 1:
        lines.append(f"This is deal {view.deal + 1} of {rules.deals}, and seat {first} is first.")
    if view.last_deal and view.phase != "over":
        lines += ["The deal before:", *(f"  {line}" for line in _past(view.last_deal, rules))]
    lines.append(_holding(view))
    if view.phase == "over" and view.last_deal:
        lines += _past(view.last_deal, rules)
    else:
        lines += [*_rounds(view.history, rules), _stakes(view)]
    if view.last_deal:
        lines.append(f"Totals: {_by_seat(view.returns)}.")
    return "\n".join([*lines, _turn(view)])


def describe_result(result: DealResult, rules: Rules) -> str:
    if not result.winners:
        where = "shared by all" if result.deal + 1 == rules.deals else "carried"
        return f"deal {result.deal + 1}: the pot of {result.pot} is {where}"
    winners = " and ".join(f"seat {seat}" for seat in result.winners)
    verb = "takes" if len(result.winners) == 1 else "split"
    ending = "at the showdown" if result.outcome == "showdown" else "without showing"
    return f"deal {result.deal + 1}: {winners} {verb} {result.pot} {ending}"


def _holding(view: View) -> str:
    dealt = f"You were dealt {' '.join(view.cards[:2])}"
    if len(view.cards) < HAND_SIZE:
        return f"{dealt}."
    name = hand_name(view.cards, view.rules.ranking)
    return f"{dealt} and then {' '.join(view.cards[2:])}, which makes {name}."


def _rounds(history: tuple[Event, ...], rules: Rules) -> list[str]:
    antes = [event for event in history if event.kind == "ante"]
    rounds: dict[str, list[str]] = {}
    for event in history[len(antes) :]:
        rounds.setdefault(event.phase, []).append(f"seat {event.seat} {event_name(event, rules)}")
    lines = [f"{ROUNDS[phase].capitalize()}: {', '.join(each)}." for phase, each in rounds.items()]
    return [f"Each seat paid an ante of {rules.ante}."] * bool(antes) + lines


def _stakes(view: View) -> str:
    carried = view.pot - sum(view.paid)
    live = ", ".join(f"seat {seat}" for seat, is_live in enumerate(view.live) if is_live)
    return (
        f"The pot is {view.pot}{f', of which {carried} came from earlier deals' * bool(carried)}. "
        f"You have paid {view.paid[view.seat]}. Still in: {live}."
    )


def _past(result: DealResult, rules: Rules) -> list[str]:
    shown = [f"seat {seat} {' '.join(cards)}" for seat, cards in enumerate(result.shown) if cards]
    return [
        *_rounds(result.history, rules),
        *([f"Shown: {', '.join(shown)}."] if shown else []),
        f"In {describe_result(result, rules).replace(':', ',', 1)}.",
    ]


def _by_seat(amounts: tuple[float, ...]) -> str:
    return ", ".join(f"seat {seat} {amount:+z.10g}" for seat, amount in enumerate(amounts))


def _turn(view: View) -> str:
    if view.phase == "over":
        return "The game is over."
    if not view.legal_actions:
        return f"Seat {view.to_act} is to act, in the {ROUNDS[view.phase]}."
    moves = ", ".join(move_name(view, action) for action in view.legal_actions)
    return f"It is your turn. Your moves: {moves}."
