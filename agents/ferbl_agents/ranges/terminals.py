"""The terminal values below a spot, for the seat to act: exact, or in batches of sampled deals."""

import itertools
from collections.abc import Sequence

import numpy as np

from ferbl_agents.ranges.hidden_cards import deal_apart
from ferbl_agents.ranges.move_values import BATCHES
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.holdings import class_holdings
from ferbl_agents.tree.public_tree import Tree, build_tree
from ferbl_agents.tree.sampled_deals import SampledDeals, given_values
from ferbl_agents.tree.sequence_form import reach_of
from ferbl_agents.tree.shared_cards import SharedCards
from ferbl_agents.tree.subgame import Payoffs, Subgame, unit_payoffs
from ferbl_agents.tree.two_rivals import exact_terminal_values
from ferbl_env.arrays import Floats, Ints
from ferbl_env.hand_arrays import card_masks
from ferbl_env.threads import Scratch, in_order

EARLY_DEALS = 50_000  # in all the batches together
_LATE_DEALS = 240_000  # on the smallest tree
_HALVING_DECISIONS = 100  # in a tree on which a deal takes twice as long
_FACE_UP_DEALS = 400  # of all the rivals but one, over whose cards the sums are exact
_PARTS = 16  # of an exact sum, for the threads
_LEAST_DEALS = 4  # for a leaf that is reached, in each batch
_OWN_FLOOR = 0.1  # the seat's own rare lines get at least this share of the usual deals


def at_spot(
    subgame: Subgame,
    position: int,
    payoffs: Sequence[Payoffs],
    is_exact: bool,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Value a subgame on four cards, with the `payoffs` of each batch or of them all.

    Return the values [batches, own sequences, H], and [batches, H]: what those would add up to
    under any play, if every terminal paid one.
    """
    rules, scratch = subgame.tree.rules, Scratch()
    if rules.face_up and rules.players > 2:
        return _beside_face_up_cards(subgame, position, payoffs, None if is_exact else rng)
    if is_exact:
        sums, root = exact_terminal_values(rules), subgame.unplayed()
        chances = sums.values(root, position, unit_payoffs(root.tree)).repeat(len(payoffs), axis=0)
        return np.array([sums.values(subgame, position, each) for each in payoffs]), chances

    def batch(job: tuple[Payoffs, np.random.Generator]) -> tuple[Floats, Floats]:
        deals = deal_apart(subgame, position, late_deals(subgame.tree) // BATCHES, job[1])
        return given_values(subgame, position, job[0], deals, int(job[1].integers(2**63)), scratch)

    jobs = zip(itertools.cycle(payoffs), rng.spawn(BATCHES), strict=False)
    values, chances = map(np.array, zip(*in_order(batch, jobs), strict=True))
    return values, chances


def late_deals(tree: Tree) -> int:
    """Return how many deals to sample for a spot on four cards, so that all take about as long."""
    return int(_LATE_DEALS / (1 + len(tree.decisions) / _HALVING_DECISIONS))


def _beside_face_up_cards(
    subgame: Subgame, position: int, payoffs: Sequence[Payoffs], rng: np.random.Generator | None
) -> tuple[Floats, Floats]:
    """Fix the hidden pairs of all the rivals but one, for whom the shared-cards model is exact.

    Without `rng`, sum over all those pairs.
    """
    model, root = SharedCards(), subgame.unplayed()
    live = subgame.tree.root.live_positions(0)
    *fixed, last = sorted(set(range(len(subgame.ranges))) - {position}, key=live.__contains__)
    masks = card_masks(subgame.holdings.cards[:, :, 2:])

    def given(pairs: Ints, weight: float, paid: Payoffs) -> Floats:
        """Return the values, and after them the chances as one more row."""
        ranges, gone = np.zeros(subgame.ranges.shape), np.bitwise_or.reduce(masks[fixed, pairs])
        ranges[fixed, pairs], ranges[last] = 1, subgame.ranges[last] * (masks[last] & gone == 0)
        values = model.values(subgame._replace(ranges=ranges), position, paid)
        chances = model.values(root._replace(ranges=ranges), position, unit_payoffs(root.tree))
        return weight * np.vstack([values, chances])

    def batch(job: tuple[Payoffs, tuple[Ints, Floats]]) -> Floats:
        return np.asarray(sum(given(*deal, job[0]) for deal in zip(*job[1], strict=True)))

    if rng is None:
        parts = np.array_split(np.arange(masks.shape[1]), min(_PARTS, masks.shape[1]))
        every = [(part[:, None], subgame.ranges[fixed[0], part]) for part in parts]
        sums = [sum(in_order(batch, [(paid, part) for part in every])) for paid in payoffs]
        found = np.array(sums)
    else:
        count = _FACE_UP_DEALS // BATCHES
        deals = [_pairs(subgame.ranges[fixed], masks[fixed], count, rng) for _ in range(BATCHES)]
        found = np.array(list(in_order(batch, zip(itertools.cycle(payoffs), deals, strict=False))))
    return found[:, :-1], found[:, -1]


def _pairs(
    ranges: Floats, masks: Ints, count: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Deal hidden pairs [count, rivals] from what is left of each range, with their weights."""
    gone, weights, pairs = np.zeros(count, np.int64), np.ones(count), []
    for chances, cards in zip(ranges, masks, strict=True):
        bounds = (chances * (cards & gone[:, None] == 0)).cumsum(axis=1)
        draws = (rng.permutation(count) + rng.random(count)) / count
        pairs.append((bounds <= (draws * bounds[:, -1])[:, None]).sum(axis=1))
        gone, weights = gone | cards[pairs[-1]], weights * bounds[:, -1]
    return np.column_stack(pairs), weights


class Leaves:
    """Values the subgames after the draw, for a spot on two cards.

    `ranges` [leaves, positions, P] are the rivals', and `policy` is the seat's own on `early`.
    """

    def __init__(
        self,
        early: Tree,
        position: int,
        ranges: Floats,
        policy: Floats,
        is_exact: bool,
        rng: np.random.Generator,
    ) -> None:
        self._position, self._early = position, early
        self._sums = exact_terminal_values(early.rules) if is_exact else None
        self.dtype = np.float64 if is_exact else np.float32
        self.batches = 1 if is_exact else BATCHES
        self._seeds, self._scratch = rng.integers(2**63, size=(len(ranges) + 1, BATCHES)), Scratch()
        masses = np.delete(ranges, position, axis=1) @ hand_classes(early.rules).pair_chances
        self._masses = masses.prod(axis=1)
        own = reach_of(early.own_decisions[position][1:], policy, np.ones(policy.shape)).max(axis=1)
        rows = early.terminals["sequences"][:, position] - early.rows[position].start
        is_live = early.terminals["live"] >> position & 1
        shares = self._masses * np.maximum(own[rows] * is_live, _OWN_FLOOR)
        self._deals = np.maximum(shares / shares.sum() * EARLY_DEALS / BATCHES, _LEAST_DEALS)

    def reached(self) -> list[int]:
        return np.flatnonzero(self._masses).tolist()

    def values(self, leaf: int, subgame: Subgame, payoffs: Sequence[Payoffs]) -> list[Floats]:
        """Return each batch's values [own sequences, C]. Several threads may call this at once."""
        return self._batches(int(self._deals[leaf]), self._seeds[leaf], subgame, payoffs)

    def chances(self, ranges: Floats) -> list[Floats]:
        """Return each batch's [C]: the chance of a hand, and that the rivals come to the spot."""
        classes, any_leaf = hand_classes(self._early.rules), np.zeros(1, np.int64)
        tree = build_tree(self._early.terminal_states().take(any_leaf), until_draw=True)
        holdings, lifted = class_holdings(classes, self.dtype), classes.lift(ranges)
        reach = np.ones((tree.num_sequences, lifted.shape[1]), self.dtype)
        root = Subgame(tree, holdings, lifted.astype(self.dtype), reach, ranges)
        deals, units = EARLY_DEALS // 4 // BATCHES, [unit_payoffs(tree)]
        return [each[0] for each in self._batches(deals, self._seeds[-1], root, units)]

    def _batches(
        self, deals: int, seeds: Ints, subgame: Subgame, payoffs: Sequence[Payoffs]
    ) -> list[Floats]:
        if self._sums:
            return [self._sums.values(subgame, self._position, payoffs[0])]
        return [
            SampledDeals(deals, seed, self._scratch).values(subgame, self._position, paid)
            for seed, paid in zip(seeds.tolist(), itertools.cycle(payoffs), strict=False)
        ]
