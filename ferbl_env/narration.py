"""From the engine's state records to views.

A state keeps only the numbers of its actions. Its public history comes from replaying them
through the engine and watching what each one changes, so no rule is written a second time.
"""

import functools
from typing import NamedTuple

import numpy as np

from ferbl_env.actions import actions_in
from ferbl_env.arrays import Array
from ferbl_env.cards import card_names
from ferbl_env.engine import kernels
from ferbl_env.engine.records import (
    ENTRY,
    FACE_UP,
    NO_CARD,
    OUTCOMES,
    OVER,
    SHOWDOWN,
    STATE,
    State,
    configure,
)
from ferbl_env.engine.seats import NOBODY
from ferbl_env.layout import PHASES, observation_layout
from ferbl_env.rules import CALL, PASS, Rules
from ferbl_env.views import DealResult, Event, View

_PHASE_NAMES = (*PHASES, "over")


class _Replay(NamedTuple):
    states: Array
    events: tuple[Event, ...]


def make_view(
    rules: Rules,
    states: Array,
    seat: int,
    returns: tuple[float, ...],
    last_deal: DealResult | None,
) -> View:
    """What `seat` may know of the one state in `states`."""
    state = states[0]
    cards, held, to_call = kernels.look_one(configure(rules), states, seat)
    positions = _positions(rules, state)
    phase, live, paid = int(state["phase"]), int(state["live"]), state["paid"].tolist()
    to_act = NOBODY if phase == OVER else positions.index(state["actor"])
    face_up = _face_up(state, positions)
    return View(
        rules=rules,
        seat=seat,
        position=positions[seat],
        cards=card_names(cards[:held]),
        legal_actions=actions_in(int(state["legal"])) if seat == to_act else (),
        to_act=to_act,
        phase=_PHASE_NAMES[phase],
        deal=int(state["deal"]),
        pot=int(state["pot"]),
        to_call=to_call,
        live=tuple([bool(live >> position & 1) for position in positions]),
        paid=tuple([paid[position] for position in positions]),
        face_up=face_up,
        history=_history(rules, state, face_up),
        returns=returns,
        last_deal=last_deal,
    )


def make_result(rules: Rules, state: State, rewards: tuple[float, ...]) -> DealResult:
    """The public record of a state whose deal is over."""
    positions = _positions(rules, state)
    showing = int(state["live"]) if state["outcome"] == SHOWDOWN else 0
    winners, cards = int(state["winners"]), state["cards"].tolist()
    return DealResult(
        deal=int(state["deal"]),
        history=_history(rules, state, _face_up(state, positions)),
        outcome=OUTCOMES[state["outcome"]],
        pot=int(state["pot"]),
        winners=tuple(seat for seat, at in enumerate(positions) if winners >> at & 1),
        shown=tuple(card_names(sorted(cards[at])) if showing >> at & 1 else () for at in positions),
        rewards=rewards,
    )


def _positions(rules: Rules, state: State) -> list[int]:
    first_seat = int(state["first_seat"])
    return [(seat - first_seat) % rules.players for seat in range(rules.players)]


def _face_up(state: State, positions: list[int]) -> tuple[tuple[str, ...], ...]:
    up = state["up"].tolist()
    return tuple([() if NO_CARD in up[at] else card_names(up[at]) for at in positions])


def _history(rules: Rules, state: State, face_up: tuple[tuple[str, ...], ...]) -> tuple[Event, ...]:
    actions = state["actions"][: state["decisions"]].tobytes()
    events = _replay(rules, int(state["first_seat"]), actions).events
    if not rules.face_up:
        return events
    return tuple(
        event._replace(cards=face_up[event.seat]) if event.kind == "turn up" else event
        for event in events
    )


@functools.lru_cache(maxsize=20_000)
def _replay(rules: Rules, first_seat: int, actions: bytes) -> _Replay:
    """The events of a deal, on arbitrary cards."""
    if not actions:
        return _opening(rules, first_seat)
    earlier = _replay(rules, first_seat, actions[:-1])
    states = earlier.states.copy()
    kernels.act_one(configure(rules), states, actions[-1], np.empty(rules.players), _unread(rules))
    events = _events(rules, first_seat, earlier.states[0], actions[-1], states[0])
    return _Replay(states, earlier.events + events)


def _unread(rules: Rules) -> Array:
    """Room for an observation that a replay has no use for."""
    return np.empty(observation_layout(rules).size, np.float32)


def _opening(rules: Rules, first_seat: int) -> _Replay:
    states = np.zeros(1, STATE)
    kernels.deal_one(configure(rules), states, True, _unread(rules))
    seats = [(first_seat + position) % rules.players for position in range(rules.players)]
    forced = (states[0]["paid"] - rules.ante).tolist()
    events = [Event(seat, "entry", "ante", rules.ante) for seat in seats if rules.ante]
    events += [Event(s, "entry", "forced viso", forced[at]) for at, s in enumerate(seats)]
    return _Replay(states, tuple(event for event in events if event.paid))


def _events(
    rules: Rules, first_seat: int, before: State, action: int, after: State
) -> tuple[Event, ...]:
    """A decision, and then the payments that it forced."""
    actor, phase = int(before["actor"]), _PHASE_NAMES[before["phase"]]
    payments = (after["paid"] - before["paid"]).tolist()[: rules.players]
    chosen = 0 if action == PASS else payments[actor]
    payments[actor] -= chosen
    size = int(after["stake"] - before["stake"])
    events = [
        Event((first_seat + actor) % rules.players, phase, _kind(before, action), chosen, size)
    ]
    forced = [
        Event(
            (first_seat + position) % rules.players,
            phase,
            "forced viso" if after["live"] >> position & 1 else "penalty",
            visos,
        )
        for position, visos in enumerate(payments)
        if visos
    ]
    return (*events, *sorted(forced, key=lambda event: event.kind == "penalty"))


def _kind(before: State, action: int) -> str:
    if before["phase"] == FACE_UP:
        return "turn up"
    if action == PASS:
        return "pass"
    if before["phase"] == ENTRY:
        return "viso"
    if action > CALL:
        return "raise" if before["bets"] else "bet"
    if not before["bets"]:
        return "check"
    return "close" if before["closing"] else "call"
