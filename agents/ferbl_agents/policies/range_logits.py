"""The logits of all holdings, each as a term for its level plus a term for each hidden card."""

from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.public_features import WIDTH
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.cards import NUM_CARDS
from ferbl_env.jit import inline, unsigned, vector_kernel

_FORBIDDEN = np.float32(-1e30)
_LEAST_LOGIT = np.float32(-30)  # smaller chances would be slow subnormal floats


class Hands(NamedTuple):
    """H holdings at each of n decisions. Before the draw, classes stand in for the levels."""

    levels: Ints  # [n or 1, H]
    hidden: Ints  # [H, cards]: none before the draw, and then 4, or 2 beside face-up cards


class Terms(NamedTuple):
    by_level: Floats  # [n, bets, WIDTH]
    by_card: Floats  # [n, bets, cards]


def logits_from(terms: Terms, hands: Hands, allowed: Bools) -> Floats:
    """Return [n, bets, H], where the largest of each holding's `allowed` moves is 0."""
    logits = np.empty(allowed.shape, np.float32)
    _write_logits(terms, _by_card(hands), allowed, np.empty(allowed.shape[2], np.float32), logits)
    return logits


def softmax(logits: Floats, allowed: Bools) -> Floats:
    """Return the policies [n, bets, H] over the `allowed` moves."""
    policies = np.exp(logits)
    _normalise(allowed, np.empty(allowed.shape[2], np.float32), policies)
    return np.asarray(policies)


def slopes_of_terms(slopes: Floats, hands: Hands) -> Terms:
    """Turn a function's `slopes` [n, bets, H] by the logits into its slopes by the terms."""
    terms = Terms(*(np.zeros((*slopes.shape[:2], n), np.float32) for n in (WIDTH, NUM_CARDS)))
    _add_slopes(slopes, _by_card(hands), terms)
    return terms


class _ByCard(NamedTuple):
    levels: Ints
    cards: Ints  # [cards, H]


def _by_card(hands: Hands) -> _ByCard:
    return _ByCard(*(np.ascontiguousarray(a, np.uint8) for a in (hands.levels, hands.hidden.T)))


@vector_kernel
def _write_logits(terms: Terms, hands: _ByCard, allowed: Bools, best: Floats, out: Floats) -> None:
    for row in range(len(out)):
        best[:] = _FORBIDDEN
        for bet in range(out.shape[1]):
            logits, is_allowed = out[row, bet], allowed[row, bet]
            _write_sums(terms.by_level[row, bet], terms.by_card[row, bet], hands, row, logits)
            for holding in range(len(best)):
                logit = logits[holding] if is_allowed[holding] else _FORBIDDEN
                best[holding] = max(best[holding], logit)
        for logits in out[row]:
            for holding in range(len(best)):
                below = min(logits[holding] - best[holding], np.float32(0))
                logits[holding] = max(below, _LEAST_LOGIT)


@inline
def _write_sums(by_level: Floats, by_card: Floats, hands: _ByCard, row: int, out: Floats) -> None:
    levels = hands.levels[min(row, len(hands.levels) - 1)]
    for holding in range(len(out)):
        out[holding] = by_level[unsigned(levels[holding])]
    for cards in hands.cards:
        for holding in range(len(out)):
            out[holding] += by_card[unsigned(cards[holding])]


@vector_kernel
def _normalise(allowed: Bools, totals: Floats, weights: Floats) -> None:
    for row in range(len(weights)):
        totals[:] = 0
        for bet in range(weights.shape[1]):
            odds, is_allowed = weights[row, bet], allowed[row, bet]
            for holding in range(len(totals)):
                odds[holding] = odds[holding] if is_allowed[holding] else np.float32(0)
                totals[holding] += odds[holding]
        for odds in weights[row]:
            for holding in range(len(totals)):
                odds[holding] /= totals[holding]


@vector_kernel
def _add_slopes(slopes: Floats, hands: _ByCard, out: Terms) -> None:
    for row in range(len(slopes)):
        levels = hands.levels[min(row, len(hands.levels) - 1)]
        for holding in range(len(levels)):
            for bet in range(slopes.shape[1]):  # innermost, so that no sum waits for the last
                slope = slopes[row, bet, holding]
                out.by_level[row, bet, unsigned(levels[holding])] += slope
                for place in range(len(hands.cards)):
                    out.by_card[row, bet, unsigned(hands.cards[place, holding])] += slope
