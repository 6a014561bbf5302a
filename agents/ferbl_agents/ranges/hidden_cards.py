"""Dealing the cards that one seat cannot see, at random or as the rivals' moves imply them."""

import math
from typing import NamedTuple

import numpy as np

from ferbl_agents.ranges.line import Line
from ferbl_agents.tree.hand_classes import hand_classes, pair_numbers, renamed_hands
from ferbl_agents.tree.sampled_deals import Deals
from ferbl_agents.tree.subgame import Subgame
from ferbl_env.arrays import Floats, Ints
from ferbl_env.cards import HAND_SIZE, deck
from ferbl_env.core import NO_CARD, Batch
from ferbl_env.hand_arrays import card_masks, card_sets
from ferbl_env.jit import inline, kernel, threaded_kernel
from ferbl_env.policy import Agent

DOUBT = 1e-10  # so that a move which the agent never makes says nothing, and breaks nothing
MIN_DEALS, MAX_DEALS = 4000, 20_000
_WORK = 1e8  # hands looked at
_LARGEST_WEIGHT = 2**44  # weights are whole numbers, whose sums the compiler can put in any order
_DRAW_BITS = 32
_BLOCK = 256  # hands
_TRIES = (1, 1, 1.7, 4, 12)  # deals for one without a clash, at most, by the rivals who drew


class Posterior(NamedTuple):
    """A weighted sample of the deals that the seat to act cannot tell apart."""

    tables: Batch  # all at the same decision
    weights: Floats  # [tables], which sum to 1
    reach: dict[int, float]  # by rival's position: the chance that a random hand plays as it has


class _Range(NamedTuple):
    hands: Ints  # [orders, n, 2 or 4]
    reach: Floats  # [orders, n]


def deal_posterior(
    line: Line, agent: Agent, rng: np.random.Generator, own_hands: Ints | None = None
) -> Posterior:
    """Deal the cards that the seat to act cannot see, if its rivals have played as `agent` does.

    Each rival in turn draws from its range, without the cards that are gone. A deal's weight is the
    product of the shares of those ranges that were left, which makes the sample one from the true
    posterior (sequential importance sampling).

    With `own_hands` [deals, 2 or 4], the seat to act holds one of those in each deal, in place of
    its cards at the table.
    """
    rules, table, own = line.rules, line.table, int(line.table.actors[0])
    held = table.cards[0, own, : HAND_SIZE if table.drawn[0] else 2]
    ranges = {}
    for rival in range(rules.players):
        if rival != own:
            hands = line.possible_hands(rival, without=held.tolist() if own_hands is None else ())
            ranges[rival] = _Range(hands, line.reach(agent, rival, hands, DOUBT))
    reach = {rival: float(each.reach.mean()) for rival, each in ranges.items()}
    # The narrowest range draws first, which keeps the weights even.
    order = sorted(ranges, key=reach.__getitem__)
    if own_hands is None:
        work = sum(ranges[rival].hands.shape[1] for rival in order[1:])
        count = int(np.clip(_WORK / (work + 1), MIN_DEALS, MAX_DEALS))
        gone: Ints = np.zeros(count, np.int64)  # since no range holds the seat's own cards
    else:
        count, gone = len(own_hands), card_masks(own_hands)
    cards, weights = np.full((count, rules.players, HAND_SIZE), NO_CARD), np.ones(count)
    cards[:, own, : len(held)] = held if own_hands is None else own_hands
    for rival in order:
        hands = _draw(ranges[rival], gone, weights, rng)
        cards[:, rival, : hands.shape[1]] = hands
    deal_at_random(cards, deck(rules.ranks, rules.suits), rng)
    return Posterior(line.on_cards(cards), weights / weights.sum(), reach)


def deal_apart(subgame: Subgame, position: int, count: int, rng: np.random.Generator) -> Deals:
    """Deal the rivals of `position` hands from their ranges of classes, about `count` times.

    Those who drew are dealt to apart, and a deal in which two share a card is dropped. That is far
    quicker than drawing from what is left. The others get two cards, with a weight. Each rival's
    draws are spread evenly over its range, in order of strength (a Latin hypercube).
    """
    rules, drawn = subgame.tree.rules, int(subgame.tree.root.drawn[0])
    classes, rivals = hand_classes(rules), [at for at in range(rules.players) if at != position]
    with_four = [rival for rival in rivals if drawn >> rival & 1]
    count = int(count * _TRIES[len(with_four)])
    hands, gone = np.zeros((count, rules.players), np.int64), np.zeros(count, np.int64)
    for rival in with_four:
        bounds = (subgame.ranges[rival] * classes.hand_chances).cumsum()
        draws = (np.arange(len(gone)) + rng.random(len(gone))) / len(gone) * bounds[-1]
        hands[:, rival] = rng.permutation(np.searchsorted(bounds[:-1], draws, side="right"))
        renamed = renamed_hands(classes)
        cards = renamed[hands[:, rival], rng.integers(renamed.shape[1], size=len(gone))]
        hands, gone = hands[cards & gone == 0], (gone | cards)[cards & gone == 0]
    weights, pairs = np.ones(len(gone)), card_sets(deck(rules.ranks, rules.suits), 2)
    for rival in sorted({*rivals} - {*with_four}):
        assert subgame.pair_ranges is not None
        reach = subgame.pair_ranges[rival, classes.class_of_pair[pair_numbers(pairs)]]
        _draw(_Range(pairs[None], reach[None]), gone, weights, rng)
    return Deals(hands, gone, weights)


def deal_at_random(cards: Ints, source: list[int], rng: np.random.Generator) -> None:
    """Fill the places of `cards` [deals, hands, 4] that hold NO_CARD, the same in every deal.

    Each deal draws from the cards of `source` that it does not hold yet.
    """
    places = cards.reshape(len(cards), -1)
    empty = np.flatnonzero(places[0] == NO_CARD)
    draws = rng.integers(2**_DRAW_BITS, size=(len(cards), len(empty)), dtype=np.uint32)
    _fill(places, empty, np.array(source), draws, np.empty(len(source), np.int64))


def _draw(source: _Range, gone: Ints, weights: Floats, rng: np.random.Generator) -> Ints:
    """Return a hand for each deal, in dealt order, and update that deal's `gone` and `weights`."""
    totals, chosen = source.reach.sum(axis=0), np.empty(len(gone), np.int64)
    whole = np.ceil(totals / totals.max() * _LARGEST_WEIGHT).astype(np.int64).clip(1)
    masks = card_masks(source.hands[0])
    if gone.any():
        sums = np.empty(math.ceil(len(masks) / _BLOCK), np.int64)
        _choose(masks, whole, gone, rng.random(len(gone)), chosen, weights, sums)
    else:
        chosen = rng.choice(len(masks), len(gone), p=whole / whole.sum())
    gone |= masks[chosen]
    bounds = source.reach[:, chosen].cumsum(axis=0)
    orders = (bounds[:-1] < rng.random(len(gone)) * bounds[-1]).sum(axis=0)
    return np.asarray(source.hands[orders, chosen])


@threaded_kernel
def _choose(
    masks: Ints, whole: Ints, gone: Ints, draws: Floats, chosen: Ints, weights: Floats, sums: Ints
) -> None:
    """Choose each deal's hand by the weights `whole`, among those with no card that is gone.

    Adding is much quicker than searching, so only one block of hands is searched, by the `sums`.
    """
    for deal in range(len(gone)):
        total, cards = 0, gone[deal]
        for block in range(len(sums)):
            start, stop = block * _BLOCK, (block + 1) * _BLOCK
            sums[block] = _weight_left(masks[start:stop], whole[start:stop], cards)
            total += sums[block]
        weights[deal] *= total / _LARGEST_WEIGHT
        left, block = min(int(draws[deal] * total), total - 1), 0
        while left >= sums[block]:
            left, block = left - sums[block], block + 1
        hand = block * _BLOCK - 1
        while left >= 0:
            hand += 1
            left -= whole[hand] * (masks[hand] & cards == 0)
        chosen[deal] = hand


@inline
def _weight_left(masks: Ints, whole: Ints, gone: int) -> int:
    total = 0
    for hand in range(len(masks)):
        total += whole[hand] * (masks[hand] & gone == 0)
    return total


@kernel
def _fill(places: Ints, empty: Ints, source: Ints, draws: Ints, left: Ints) -> None:
    """List each deal's free cards in `left`, and draw from those without replacement."""
    for deal in range(len(places)):
        held, count = 0, 0
        for card in places[deal]:
            if card != NO_CARD:
                held |= 1 << card
        for card in source:
            left[count] = card
            count += 1 - (held >> card & 1)
        for index in range(len(empty)):
            chosen = np.int64(draws[deal, index]) * count >> _DRAW_BITS
            count -= 1
            places[deal, empty[index]], left[chosen] = left[chosen], left[count]
