"""State records with only what one seat may know, and the views that they give."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from ferbl_env.arrays import Array, Ints
from ferbl_env.cards import NAMES, NUM_CARDS
from ferbl_env.core import Batch
from ferbl_env.engine import kernels
from ferbl_env.engine.records import MAX_DECISIONS, MAX_PLAYERS, NO_CARD, SHOWDOWN, STATE, configure
from ferbl_env.narration import make_view
from ferbl_env.rules import CALL, Rules
from ferbl_env.views import DealResult, Event, View

# A field that is not named here is sent as zeros, so a new one in STATE cannot leak.
_PUBLIC = ("first_seat", "deal", "phase", "pot", "paid", "live", "up", "decisions", "actions")
_OF_A_TURN = ("actor", "legal", "stake", "drawn", "up_ranks")
_OF_AN_END = ("outcome", "winners")
_MAX_REMEMBERED = 50_000
_PAIR_NAMES = (*itertools.product(NAMES, NAMES), ())


def redact_turns(batch: Batch, rows: Ints) -> Array:
    """[rows]: states that hold no more than the view of the seat to act."""
    whole = batch.states.take(rows)
    states, index = _public(batch.rules, whole, _OF_A_TURN), np.arange(len(rows))
    positions = whole["actor"]
    own = whole["cards"][index, positions]
    own[whole["drawn"] >> positions & 1 == 0, 2:] = 0
    states["cards"][index, positions] = own
    return states


def redact_ends(batch: Batch, rows: Ints) -> Array:
    """[rows]: states of finished deals that hold no more than their `DealResult`."""
    whole = batch.states.take(rows)
    states = _public(batch.rules, whole, _OF_AN_END)
    showing = whole["live"] * (whole["outcome"] == SHOWDOWN)
    shown = showing[:, None] >> np.arange(MAX_PLAYERS) & 1 == 1
    # Their order would tell which two cards came first.
    states["cards"][shown] = np.sort(whole["cards"][shown])
    return states


def _public(rules: Rules, whole: Array, more: tuple[str, ...]) -> Array:
    states = np.zeros(len(whole), STATE)
    for name in (*_PUBLIC, *more):
        states[name] = whole[name]
    # Every face-up action gets the same number, since the real one tells of the hidden cards.
    # Past `decisions` lie the actions of earlier deals.
    played = np.arange(MAX_DECISIONS, dtype=np.int16) < whole["decisions"][:, None]
    states["actions"] = np.minimum(whole["actions"], CALL + rules.max_raise + 1) * played
    return states


class Viewer:
    """Makes views in bulk. What follows from the actions alone is worked out once for each line."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._alike: dict[bytes, View] = {}

    def views(
        self,
        states: Array,
        seat: int,
        returns: Iterable[tuple[float, ...]],
        last_deals: Iterable[DealResult | None],
    ) -> Iterator[View]:
        """The view of `seat`, which is to act, in each of `states`."""
        rules, config = self._rules, configure(self._rules)
        if len(self._alike) > _MAX_REMEMBERED:
            self._alike.clear()
        deals, pots = states["deal"].tolist(), states["pot"].tolist()
        pairs = self._face_up_pairs(states) if rules.face_up else None
        rows = zip(self._lines(states), deals, pots, returns, last_deals, strict=False)
        for index, (line, deal, pot, so_far, last_deal) in enumerate(rows):
            state = states[index : index + 1]
            if (alike := self._alike.get(line)) is None:
                alike = self._alike[line] = make_view(rules, state, seat, (), None)
            face_up, history = alike.face_up, alike.history
            if pairs and any(face_up):
                face_up = tuple([_PAIR_NAMES[pair] for pair in pairs[index]])
                history = tuple([_showing(e, face_up[e.seat]) if e.cards else e for e in history])
            (a, b, c, d), held, to_call = kernels.look_one(config, state, seat)
            yield View(
                rules=rules,
                seat=seat,
                position=alike.position,
                cards=(NAMES[a], NAMES[b], NAMES[c], NAMES[d])[:held],
                legal_actions=alike.legal_actions,
                to_act=seat,
                phase=alike.phase,
                deal=deal,
                pot=pot,
                to_call=to_call,
                live=alike.live,
                paid=alike.paid,
                face_up=face_up,
                history=history,
                returns=so_far,
                last_deal=last_deal,
            )

    def _lines(self, states: Array) -> list[bytes]:
        """For each state, who was first and what has been done since."""
        actions = states["actions"][:, : self._rules.max_decisions]
        keys = np.column_stack([states["first_seat"], states["decisions"].astype(np.int8), actions])
        lines: list[bytes] = keys.view(f"V{keys.shape[1]}").ravel().tolist()
        return lines

    def _face_up_pairs(self, states: Array) -> list[list[int]]:
        """[states, seats]: places in `_PAIR_NAMES`."""
        players = self._rules.players
        positions = (np.arange(players) - states["first_seat"][:, None]) % players
        low, high = states["up"][np.arange(len(states))[:, None], positions].T.astype(np.int64)
        pairs: list[list[int]] = np.where(low == NO_CARD, -1, low * NUM_CARDS + high).T.tolist()
        return pairs


def _showing(event: Event, cards: tuple[str, ...]) -> Event:
    return Event(*event[:-1], cards)
