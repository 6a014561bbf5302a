"""From the engine's state records to views.

A state keeps only the numbers of its actions. Its public history comes from replaying them
through the engine and watching what each one changes, so no rule is written a second time.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from ferbl_env.actions import actions_in
from ferbl_env.arrays import Array
from ferbl_env.cards import NAMES, PAIRS, card_names
from ferbl_env.engine import kernels
from ferbl_env.engine.betting import ENTRY, FACE_UP, SHOWDOWN
from ferbl_env.engine.records import STATE, State, configure
from ferbl_env.errors import InputError
from ferbl_env.layout import OUTCOMES, PHASES
from ferbl_env.rules import CALL, FACE_UP_PAIRS, PASS, Rules
from ferbl_env.views import FORCED, DealResult, Event, View

_ONLY_ROW = np.zeros(1, np.int64)
_PHASE_NAMES = (*PHASES, "over")
_PAIR_NAMES = {bytes(pair): card_names(pair) for pair in PAIRS.tolist()}

# A bot gets a view for every move, and slicing a record's bytes is much quicker than indexing it.
_FIELDS: Any = STATE.fields
_ACTIONS_AT, _UP_AT = _FIELDS["actions"][1], _FIELDS["up"][1]


class _Replay(NamedTuple):
    """What follows from a deal's actions alone, whatever the cards."""

    states: Array
    events: tuple[Event, ...]
    live: tuple[bool, ...]  # by seat, as is `paid`
    paid: tuple[int, ...]


def make_view(
    rules: Rules,
    states: Array,
    seat: int,
    returns: tuple[float, ...],
    last_deal: DealResult | None,
) -> View:
    """Return what `seat` may know of the one state in `states`."""
    record, players = states.tobytes(), rules.players
    (a, b, c, d), held, to_call, to_act, table = kernels.look_one(configure(rules), states, seat)
    first_seat, deal, phase, pot, legal, decisions = table
    replay = _replay(rules, first_seat, record[_ACTIONS_AT : _ACTIONS_AT + decisions])
    face_up, history = _with_face_up_cards(rules, record, first_seat, replay.events)
    return View(  # by position, since keywords cost a tenth of the time
        rules,
        seat,
        (seat - first_seat) % players,
        (NAMES[a], NAMES[b], NAMES[c], NAMES[d])[:held],
        actions_in(legal) if seat == to_act else (),
        to_act,
        _PHASE_NAMES[phase],
        deal,
        pot,
        to_call,
        replay.live,
        replay.paid,
        face_up,
        history,
        returns,
        last_deal,
    )


def make_result(rules: Rules, state: State, rewards: tuple[float, ...]) -> DealResult:
    """Return the public record of a state whose deal is over."""
    record, first_seat = state.tobytes(), int(state["first_seat"])
    actions = record[_ACTIONS_AT : _ACTIONS_AT + int(state["decisions"])]
    events = _replay(rules, first_seat, actions).events
    positions = _positions(rules, first_seat)
    showing = int(state["live"]) if state["outcome"] == SHOWDOWN else 0
    winners, cards = int(state["winners"]), state["cards"].tolist()
    return DealResult(
        deal=int(state["deal"]),
        history=_with_face_up_cards(rules, record, first_seat, events)[1],
        outcome=OUTCOMES[state["outcome"]],
        pot=int(state["pot"]),
        winners=tuple(seat for seat, at in enumerate(positions) if winners >> at & 1),
        shown=tuple(card_names(sorted(cards[at])) if showing >> at & 1 else () for at in positions),
        rewards=rewards,
    )


def next_event(view: View, action: int) -> Event:
    """Return the event that a legal action of the seat to act would add to the history.

    Cards that it turns up are in the order in which the view lists them.
    """
    rules, first_pair = view.rules, CALL + view.rules.max_raise + 1
    chosen = (event.action for event in view.history if event.kind not in FORCED)
    actions = bytes([*(first_pair if each is None else each for each in chosen), action])
    events = _replay(rules, (view.seat - view.position) % rules.players, actions).events
    event = next(event for event in reversed(events) if event.kind not in FORCED)
    places = FACE_UP_PAIRS[action - first_pair] if event.kind == "turn up" else ()
    return event._replace(cards=tuple(view.cards[place] for place in places))


def _positions(rules: Rules, first_seat: int) -> list[int]:
    return [(seat - first_seat) % rules.players for seat in range(rules.players)]


def _seats(rules: Rules, first_seat: int) -> list[int]:
    return [(first_seat + position) % rules.players for position in range(rules.players)]


def _with_face_up_cards(
    rules: Rules, record: bytes, first_seat: int, events: tuple[Event, ...]
) -> tuple[tuple[tuple[str, ...], ...], tuple[Event, ...]]:
    """Return the face-up cards by seat, and `events` with those cards filled in."""
    face_up: list[tuple[str, ...]] = [()] * rules.players
    if not rules.face_up:
        return tuple(face_up), events
    history = list(events)
    for index, event in enumerate(events):
        if event.kind == "turn up":
            at = _UP_AT + 2 * ((event.seat - first_seat) % rules.players)
            face_up[event.seat] = cards = _PAIR_NAMES[record[at : at + 2]]
            history[index] = Event(*event[:-1], cards)
    return tuple(face_up), tuple(history)


@functools.lru_cache(maxsize=50_000)
def _replay(rules: Rules, first_seat: int, actions: bytes) -> _Replay:
    """Play a deal's actions on arbitrary cards."""
    if actions:
        earlier = _replay(rules, first_seat, actions[:-1])
        if actions[-1] not in actions_in(int(earlier.states[0]["legal"])):
            raise InputError(f"the view is impossible: its move {len(actions)} is not legal")
        states, last = earlier.states.copy(), np.array([actions[-1]])
        rewards, over = np.empty((1, rules.players)), np.empty(1, np.bool_)
        kernels.act_rows(configure(rules), states, _ONLY_ROW, last, rewards, over)
        events = earlier.events
        events += _events(rules, first_seat, earlier.states[0], actions[-1], states[0])
    else:
        states, events = _opening(rules, first_seat)
    live, paid = int(states[0]["live"]), states[0]["paid"].tolist()
    positions = _positions(rules, first_seat)
    return _Replay(
        states,
        events,
        tuple([bool(live >> position & 1) for position in positions]),
        tuple([paid[position] for position in positions]),
    )


def _opening(rules: Rules, first_seat: int) -> tuple[Array, tuple[Event, ...]]:
    states = np.zeros(1, STATE)
    kernels.deal_rows(configure(rules), states, _ONLY_ROW, True)
    seats = _seats(rules, first_seat)
    forced = (states[0]["paid"] - rules.ante).tolist()
    events = [Event(seat, "entry", "ante", rules.ante) for seat in seats if rules.ante]
    events += [Event(s, "entry", "forced viso", forced[at]) for at, s in enumerate(seats)]
    return states, tuple(event for event in events if event.paid)


def _events(
    rules: Rules, first_seat: int, before: State, action: int, after: State
) -> tuple[Event, ...]:
    """Return the event of a decision, and then those of the payments that it forced."""
    actor, phase = int(before["actor"]), _PHASE_NAMES[before["phase"]]
    payments = (after["paid"] - before["paid"]).tolist()[: rules.players]
    chosen = 0 if action == PASS else payments[actor]
    payments[actor] -= chosen
    size = int(after["stake"] - before["stake"])
    seats = _seats(rules, first_seat)
    event = Event(seats[actor], phase, _kind(rules, before, action), chosen, size)
    forced = [
        Event(seats[at], phase, "forced viso" if after["live"] >> at & 1 else "penalty", visos)
        for at, visos in enumerate(payments)
        if visos
    ]
    return (event, *sorted(forced, key=lambda each: each.kind == "penalty"))


def _kind(rules: Rules, before: State, action: int) -> str:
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
    return "close" if configure(rules)["nodes"][0, before["node"]]["closing"] else "call"
