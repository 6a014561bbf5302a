"""From observations back to the public course of their deals."""

import numpy as np

from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.batch import Batch
from ferbl_env.cards import HAND_SIZE, NUM_CARDS, deck
from ferbl_env.engine.betting import BETTING, ENTRY, FACE_UP, OVER
from ferbl_env.engine.play import FIRST_RAISE
from ferbl_env.errors import InputError
from ferbl_env.layout import (
    PASSED_AT_ENTRY,
    PASSED_AT_FIRST_BET,
    PASSED_UNOPENED,
    VISO,
    observation_layout,
)
from ferbl_env.rules import CALL, PASS, Rules


def public_tables(rules: Rules, observations: Floats) -> Batch:
    """Return a table at each decision of `observations` [B, D], whose own cards are not read.

    A position's face-up cards are its first two. All other cards are stand-ins that may repeat.
    """
    layout = observation_layout(rules)
    public = slice(layout.live.start, layout.face_up.start)
    tables = Batch.on_cards(rules, _stand_ins(rules, observations))
    rows = tables.rows
    while True:
        if (tables.phases[rows] == OVER).any():
            raise impossible(rules)
        rows = rows[(tables.observe(rows)[0][:, public] != observations[rows, public]).any(axis=1)]
        if not len(rows):
            break
        tables.act(rows, _next_actions(tables.take(rows), observations[rows]))
    deals_left = np.rint(observations[:, layout.deals_left.start] * rules.deals)
    carried = np.rint(observations[:, layout.pot.start] / VISO) - tables.pots
    tables.move_to_deal(rules.deals - 1 - deals_left.astype(np.int64), carried.astype(np.int64))
    return tables


def impossible(rules: Rules) -> InputError:
    return InputError(f"this observation belongs to no decision of {rules}")


def _stand_ins(rules: Rules, observations: Floats) -> Ints:
    """Return cards [B, positions, 4] that begin with those that lie face up."""
    shape = len(observations), rules.players, NUM_CARDS
    order = np.zeros(shape)
    order[..., deck(rules.ranks, rules.suits)] = -1
    if rules.face_up:
        order -= 2 * observations[:, observation_layout(rules).face_up].reshape(shape)
    return np.argsort(order, axis=2, kind="stable")[..., :HAND_SIZE]


def _next_actions(tables: Batch, observations: Floats) -> Ints:
    """Return the actions whose marks the observations bear. Only a call leaves none."""
    rules, layout, rows = tables.rules, observation_layout(tables.rules), tables.rows

    def is_marked(field: slice, row: Ints) -> Bools:
        places = np.minimum(field.start + row * rules.players + tables.actors, field.stop - 1)
        return np.asarray(observations[rows, places] > 0)

    first_slots = rules.early_bets * (tables.phases == BETTING)
    slots = first_slots + np.bitwise_count(tables.used_slots >> first_slots)
    passes = np.where(slots > first_slots, PASSED_AT_FIRST_BET + slots - 1, PASSED_UNOPENED)
    passes[tables.phases == ENTRY] = PASSED_AT_ENTRY
    sizes = observations[:, layout.bet_size].reshape(len(rows), -1, rules.max_raise).argmax(axis=2)
    raises = FIRST_RAISE + sizes[rows, np.minimum(slots, sizes.shape[1] - 1)]

    actions = np.full(len(rows), CALL)
    for action, marked in (
        (PASS, is_marked(layout.passed, passes)),
        (raises, is_marked(layout.bettor, slots)),
    ):
        actions = np.where(marked & (tables.legal >> action & 1 == 1), action, actions)
    actions[tables.phases == FACE_UP] = FIRST_RAISE + rules.max_raise
    if not (tables.legal >> actions & 1).all():
        raise impossible(rules)
    return actions
