"""The canonical names of the suits, as tables.

A player's suits are sorted by the ranks that it holds in them, first pair before second, and then
by those that lie face up, the latest first. Suits that tie on all that are interchangeable. An
*order* has a bit for each two suits, which is set if the later of them comes first.
"""

import itertools

import numpy as np

from ferbl_env.arrays import Ints
from ferbl_env.cards import NUM_CARDS, NUM_RANKS, NUM_SUITS

_EARLIER, _LATER = np.transpose([*itertools.combinations(range(NUM_SUITS), 2)])
_RANKS, _SUITS = np.divmod(np.arange(NUM_CARDS), NUM_SUITS)
_BITS = 1 << np.arange(len(_LATER))

_RANK_BITS = 1 << NUM_RANKS - 1 - _RANKS  # by card; an ace has the highest


def _orders_of_pairs(kind: type) -> tuple[Ints, Ints]:
    """Return [cards, cards] twice: the order that two cards give, and the bits that they decide."""
    held = _RANK_BITS[:, None] * (_SUITS[:, None] == np.arange(NUM_SUITS))
    ranks = (held[:, None] | held).astype(kind)
    earlier, later = ranks[..., _EARLIER], ranks[..., _LATER]
    return ((later > earlier) @ _BITS).astype(np.uint8), ((later != earlier) @ _BITS).astype(
        np.uint8
    )


def _renamed() -> Ints:
    """Return [orders, cards]: each card with its suit's canonical name."""
    later_leads = np.arange(1 << len(_LATER))[:, None] & _BITS > 0
    behind = np.asarray(np.where(later_leads, _EARLIER, _LATER))
    names = (behind[..., None] == np.arange(NUM_SUITS)).sum(axis=1)
    return np.ascontiguousarray(_RANKS * NUM_SUITS + names[:, _SUITS], np.uint8)


ORDERS, DECIDED = _orders_of_pairs(np.uint8)
# By position. The observation's version 1 puts last a suit in which the eighth shows an ace.
SHOWN_ORDERS = np.stack([*[ORDERS] * 7, _orders_of_pairs(np.int8)[0]])
RENAMED = _renamed()
