"""A view as text."""

from ferbl_env.cards import HAND_SIZE
from ferbl_env.hands import hand_name
from ferbl_env.moves import event_name
from ferbl_env.rendering.words import ROUNDS, describe_result
from ferbl_env.views import View

HIDDEN = "??"


def render_text(view: View) -> str:
    """Return the table as the seat of `view` sees it. A passed hand lies crosswise, as an X."""
    lines = [headline(view)]
    for seat in range(view.rules.players):
        marker = ">" if seat == view.to_act else " "
        cards = " ".join(visible_cards(view, seat)) if view.live[seat] else "X"
        lines.append(
            f"{marker} {seat_title(view, seat):<13}{cards:<13}paid {view.paid[seat]:<4}"
            f"{seat_remark(view, seat)}".rstrip()
        )
    if view.last_deal:
        lines.append(describe_result(view.last_deal, view.rules))
    return "\n".join(lines)


def headline(view: View) -> str:
    phase = ROUNDS.get(view.phase, "over")
    return f"deal {view.deal + 1} of {view.rules.deals}, {phase}, pot {view.pot}"


def seat_title(view: View, seat: int) -> str:
    return f"seat {seat} (you)" if seat == view.seat else f"seat {seat}"


def visible_cards(view: View, seat: int) -> tuple[str, ...]:
    """Return a live seat's cards, with HIDDEN for those that the viewer cannot see."""
    if seat == view.seat:
        return view.cards
    if view.phase == "over" and view.last_deal and view.last_deal.shown[seat]:
        return view.last_deal.shown[seat]
    phase = view.history[-1].phase if view.phase == "over" else view.phase
    held = HAND_SIZE if phase in ("face_up", "betting") else 2
    return view.face_up[seat] + (HIDDEN,) * (held - len(view.face_up[seat]))


def seat_remark(view: View, seat: int) -> str:
    """Return a seat's last move, and its hand's name where the viewer knows all four cards."""
    own = [event for event in view.history if event.seat == seat and event.kind != "ante"]
    moves = [event_name(event, view.rules) for event in own[-1:]]
    cards = visible_cards(view, seat)
    known = view.live[seat] and len(cards) == HAND_SIZE and HIDDEN not in cards
    return ", ".join(moves + ([hand_name(cards, view.rules.ranking)] if known else []))
